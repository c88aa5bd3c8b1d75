"""An OpenAI-compatible provider on loopback that answers from a script and records what it is sent."""

import json
import re
import threading
import uuid
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

from lessonbook.tasks.checking import CHECKING_FIRST_LINE, MISUSE_FIRST_LINE
from lessonbook.tasks.comparing import COMPARING_FIRST_LINE
from lessonbook.tasks.distilling import DISTILLING_FIRST_LINE
from lessonbook.tasks.drafting import DRAFTING_FIRST_LINE
from lessonbook.tasks.expansion import EXPANSION_FIRST_LINE
from lessonbook.tasks.noticing import NOTICING_FIRST_LINE
from tests.support.aptitude import apt_answer, expansion_case_of
from tests.support.capture import NOTHING_NOTICED, STANDS_ALONE
from tests.support.checking import judged_by_words
from tests.support.comparing import pairs_answer

# Like some real chat templates, each of these models refuses a shape of conversation.
STRICT_MODELS = {
    "no-system": lambda roles: "system" in roles,
    "one-system": lambda roles: "system" in roles[1:],
    "alternating": lambda roles: any(first == second for first, second in pairwise(roles)),
}
MODELS = ("alpha", "beta", *STRICT_MODELS)
OUR_TASKS = {
    COMPARING_FIRST_LINE: "comparing",
    DISTILLING_FIRST_LINE: "drafting",
    EXPANSION_FIRST_LINE: "expansion",
    NOTICING_FIRST_LINE: "noticing",
    DRAFTING_FIRST_LINE: "drafting",
    CHECKING_FIRST_LINE: "checking",
    MISUSE_FIRST_LINE: "checking",
}
DEFAULT_TEXT = "A scripted reply."


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


@dataclass
class Answer:
    """What the model does. `tools` is [(name, arguments)]; a `status` of 400 or more makes `text` the error."""

    text: str = DEFAULT_TEXT
    tools: list = field(default_factory=list)
    finish_reason: str | None = None
    status: int = 200
    hold: threading.Event | None = None  # The answer waits until this is set.
    headers: dict = field(default_factory=dict)  # of an error
    drop: bool = False  # The connection is closed without an answer.


@dataclass
class Call:
    """One chat completion request.

    `kind` is "chat", "task" (the host's own, as for search queries), "expansion", "noticing", "drafting", "checking",
    "comparing", "aptitude" (a built-in case) or "cache" (a chat that Ollama is to read again).
    """

    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def text(self):
        """All that the model reads."""
        return "\n".join(map(text_of, self.messages))

    @property
    def prompt(self):
        """The latest user message."""
        return next((text_of(message) for message in reversed(self.messages) if message["role"] == "user"), "")

    @property
    def kind(self):
        if not self.body.get("stream") and self.body.get("options", {}).get("num_predict") == 1:
            return "cache"
        if not self.body.get("stream") and apt_answer(self.prompt) is not None:
            return "aptitude"
        if not self.body.get("stream") and (task := OUR_TASKS.get(self.prompt.partition("\n")[0])):
            return task
        return "task" if not self.body.get("stream") and self.prompt.startswith("### Task:") else "chat"


class Provider:
    """`with Provider() as provider:` serves at `provider.url`.

    A chat gets the next answer queued by `script`, or else `respond(call)`. Our tasks get `expand(call)`,
    `notice(call)`, `draft(call)` and `check(call)`, aptitude cases `aptitude(call)`, which passes for expansions alone,
    and the host's own tasks `task(call)`. Replace any of these; each returns an Answer or a string.
    `reset()` undoes it.
    """

    def __init__(self, models=MODELS):
        self.models = list(models)
        self.redacts = ""  # With a word here, it is also a Pipelines server whose filter takes that word out.
        self._changed = threading.Condition()
        self.reset()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def reset(self):
        with self._changed:
            self.calls, self.embedded, self._queue, self.keys = [], [], [], set()
            self.respond = lambda call: DEFAULT_TEXT
            self.expand = lambda call: json.dumps({"when": "", "examples": [], "near_misses": []})
            self.aptitude = lambda call: apt_answer(call.prompt) if expansion_case_of(call.prompt) else "No idea."
            self.notice = lambda call: NOTHING_NOTICED
            self.compare = lambda call: pairs_answer({})
            self.draft = lambda call: STANDS_ALONE
            self.check = lambda call: judged_by_words(call.prompt)
            self.task = lambda call: json.dumps({"queries": ["scripted search"], "title": "Scripted title"})
            self.cache = lambda call: ""
            self.embed = lambda model, texts: [hashed_words(model, text) for text in texts]

    def script(self, *answers):
        with self._changed:
            self._queue.extend(answers)

    def calls_of(self, kind="chat", containing=""):
        with self._changed:
            return [call for call in self.calls if call.kind == kind and containing in call.text]

    @property
    def last(self):
        """The latest chat call."""
        return self.calls_of()[-1]

    def wait_for(self, kind="chat", containing="", count=1, timeout=60):
        """Wait until `count` such calls have come in since the last reset, and return them all."""
        with self._changed:
            arrived = self._changed.wait_for(lambda: len(self.calls_of(kind, containing)) >= count, timeout)
            assert arrived, f"Expected {count} {kind} calls with {containing!r}, got {self.calls}"
            return self.calls_of(kind, containing)

    def answer(self, call):
        with self._changed:
            self.calls.append(call)
            self._changed.notify_all()
            queued = self._queue.pop(0) if call.kind == "chat" and self._queue else None
            sources = {"chat": self.respond, "task": self.task, "expansion": self.expand, "aptitude": self.aptitude}
            sources |= {"noticing": self.notice, "drafting": self.draft, "checking": self.check, "cache": self.cache}
            sources["comparing"] = self.compare
            source = sources[call.kind]
        refuses = STRICT_MODELS.get(call.model)
        if refuses and refuses([message["role"] for message in call.messages]):
            return Answer("The chat template refuses these roles.", status=400)
        answer = source(call) if queued is None else queued
        return Answer(answer) if isinstance(answer, str) else answer


def hashed_words(model, text, size=256):
    """A bag of words, laid out differently for each model name."""
    vector = [0.0] * size
    for word in re.findall(r"\w+", text.lower()) or [""]:
        vector[zlib.crc32(f"{word} {model}".encode()) % size] += 1.0
    return vector


class _Server(ThreadingHTTPServer):
    request_queue_size = 512  # The host embeds a batch with one request per text, all at once.


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        models = [{"id": name, "object": "model", "owned_by": "openai"} for name in self.server.provider.models]
        if self.server.provider.redacts:
            pipeline = {"type": "filter", "pipelines": ["*"], "priority": 0}
            models.append({"id": "redactor", "name": "Redactor", "object": "model", "pipeline": pipeline})
        self._send({"object": "list", "data": models})

    def do_POST(self):
        provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        provider.keys.add(self.headers["Authorization"])
        if "/filter/" in self.path:
            self._send(json.dumps(body["body"]).replace(provider.redacts, "***"))
            return
        if self.path.endswith("/embeddings"):
            texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
            provider.embedded.append((body["model"], texts))
            rows = [{"index": i, "embedding": row} for i, row in enumerate(provider.embed(body["model"], texts))]
            self._send({"object": "list", "model": body["model"], "data": rows})
            return
        answer = provider.answer(Call(body))
        if answer.hold:
            answer.hold.wait(120)
        if answer.drop:
            return
        if answer.status >= 400:
            self._send({"error": {"message": answer.text, "type": "scripted"}}, answer.status, headers=answer.headers)
        else:
            self._complete(body, answer)

    def _complete(self, body, answer):
        tools = [
            {
                "index": index,
                "id": f"call_{uuid.uuid4().hex[:8]}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(answer.tools)
        ]
        finish = answer.finish_reason or ("tool_calls" if tools else "stop")
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 0, "model": body["model"]}
        if not body.get("stream"):
            message = {"role": "assistant", **({"tool_calls": tools} if tools else {"content": answer.text})}
            choice = {"index": 0, "message": message, "finish_reason": finish}
            self._send({**head, "object": "chat.completion", "choices": [choice]})
            return
        deltas = [{"tool_calls": tools}] if tools else [{"content": w} for w in re.findall(r"\s*\S+", answer.text)]
        choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in [{"role": "assistant"}, *deltas]]
        choices.append({"index": 0, "delta": {}, "finish_reason": finish})
        chunks = [json.dumps({**head, "object": "chat.completion.chunk", "choices": [choice]}) for choice in choices]
        self._send("".join(f"data: {chunk}\n\n" for chunk in [*chunks, "[DONE]"]), kind="text/event-stream")

    def _send(self, content, status=200, kind="application/json", headers=None):
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        with suppress(ConnectionError):  # The host may have stopped waiting.
            self.send_response(status)
            for name, value in {"Content-Type": kind, **(headers or {})}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)
