"""Each example runs its real SDK: offline as it comes, and with --live against an endpoint on loopback."""

import importlib
import re
import runpy
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest

from lessonbook import Lessonbook

EXAMPLES = Path(__file__).parents[2] / "examples"
each_example = pytest.mark.parametrize("name", ["with_openai", "with_anthropic", "with_langchain"])


@pytest.fixture
def run(monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(variable, "key-from-the-environment")

    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run_example


@pytest.fixture
def endpoint(run):
    answer, requests = importlib.import_module("offline").answer, []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            requests.append((str(self.headers), body.decode()))
            content = answer(httpx.Request("POST", self.path, content=body)).content
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", requests
        server.shutdown()


@each_example
def test_an_example_learns_injects_and_reinforces_offline(run, name, tmp_path):
    printed = run(name, "--db", tmp_path / "kept.db")
    assert re.findall(r"^(PASS|FAIL): ", printed, re.M) == ["FAIL", "PASS"]
    before, after = map(float, re.findall(r"confidence ([\d.]+)", printed))
    assert after > before
    with Lessonbook(tmp_path / "kept.db", create=False) as book:
        assert [(lesson.uses, lesson.ups) for lesson in book.lessons()] == [(1, 1)]


@each_example
def test_an_example_calls_the_endpoint_that_its_flags_name(run, endpoint, name):
    url, requests = endpoint
    assert "PASS: " in run(name, "--live", "--base-url", url, "--model", "my-model")
    assert ["Invoices are in EUR" in body for _, body in requests] == [False, True]
    assert all("key-from-the-environment" in headers and "my-model" in body for headers, body in requests)
