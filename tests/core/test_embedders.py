import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from lessonbook.embedders import LocalEmbedder, OpenAIEmbedder
from lessonbook.errors import EmbedderError, InvalidInputError


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers["Authorization"]
        self.server.seen.append((self.path, key))
        if body["model"] == "slow":
            self.server.over.wait(30)
            return
        data = [{"index": at, "embedding": [len(text), 1]} for at, text in enumerate(body["input"])][::-1]
        answers = {"good": (200, {"data": data}), "short": (200, {"data": []}), "locked": (401, f"Bad key: {key}")}
        busy = body["model"].startswith("busy for ") and len(self.server.seen) < 3
        status, answer = (429, "Slow down") if busy else answers.get(body["model"], answers["good"])
        self.send_response(status)
        self.send_header("Retry-After", body["model"].removeprefix("busy for "))
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.seen, server.over, server.url = [], threading.Event(), f"http://127.0.0.1:{server.server_port}/v1/"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.over.set()
        server.shutdown()


def test_an_endpoints_rows_come_back_in_order_across_batches(endpoint):
    texts = ["x" * length for length in range(1, 101)]
    assert OpenAIEmbedder("good", base_url=endpoint.url, api_key="k").embed(texts) == [[len(t), 1] for t in texts]
    assert endpoint.seen == [("/v1/embeddings", "Bearer k")] * 2


def test_openais_key_is_not_sent_to_another_endpoint(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    OpenAIEmbedder("good", base_url=endpoint.url).embed(["a"])
    assert endpoint.seen == [("/v1/embeddings", None)]


@pytest.mark.parametrize(
    ("model", "timeout", "cause"),
    [("short", 30, "one embedding per text"), ("locked", 30, r"401.*Bearer \[key\]"), ("slow", 0.1, "within 0.1 s")],
)
def test_an_endpoints_failure_names_the_cause(endpoint, model, timeout, cause):
    with pytest.raises(EmbedderError, match=cause):
        OpenAIEmbedder(model, base_url=endpoint.url, api_key="made-up", timeout=timeout).embed(["a"])


def test_an_address_without_a_scheme_is_refused():
    with pytest.raises(InvalidInputError, match="http"):
        OpenAIEmbedder("good", base_url="v1")


def test_a_folder_without_a_model_says_what_it_needs(tmp_path):
    with pytest.raises(EmbedderError, match=r"needs tokenizer\.json"):
        LocalEmbedder(tmp_path).embed(["a"])


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(EmbedderError, match=r"\[embeddings\] extra"):
        LocalEmbedder(tmp_path).embed(["a"])


def test_a_busy_endpoint_is_asked_again_when_it_says_and_in_batches_of_the_given_size(endpoint, monkeypatch):
    monkeypatch.setattr("lessonbook.endpoints.time", SimpleNamespace(sleep=(waits := []).append))
    assert len(OpenAIEmbedder("busy for 7", base_url=endpoint.url, batch_size=2).embed(["a"] * 3)) == 3
    assert (waits, len(endpoint.seen)) == ([7, 7], 4)


@pytest.mark.parametrize(("model", "retries"), [("busy for 0", 0), ("busy for 3600", 2)])
def test_no_wait_is_longer_than_the_timeout_and_retries_can_be_turned_off(endpoint, model, retries):
    with pytest.raises(EmbedderError, match="429"):
        OpenAIEmbedder(model, base_url=endpoint.url, retries=retries).embed(["a"])
    assert len(endpoint.seen) == 1
