"""A proxy in front of a real Ollama: it records the prompt that Ollama renders, and answers from a script."""

import json
import select
import socket
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import requests

from tests.support.host import EVERYONE
from tests.support.provider import Call, Provider

GENERATE = object()  # An answer that leaves the call to the real model.


@dataclass
class OllamaCall(Call):
    """A request to /api/chat. `rendered` is its prompt after Ollama has dropped the messages that do not fit."""

    rendered: str = ""
    abandoned: bool = False  # The client left before the real model had finished.


class OllamaProxy(Provider):
    """`with OllamaProxy(ollama.url) as proxy:` is an Ollama at `proxy.url`, scripted as a Provider is.

    Any answer may be GENERATE. All but /api/chat goes straight to Ollama. Rendering loads the model as a real call
    does, and takes time: `render=False` leaves it out.
    """

    def __init__(self, ollama_url, render=True):
        super().__init__(models=())
        self._server.RequestHandlerClass = _Handler
        self.ollama_url, self.render = ollama_url, render
        self.url = self.url.removesuffix("/v1")

    def generate_everything(self):
        self.respond = self.expand = self.aptitude = self.notice = self.draft = self.check = self.task = _generate
        self.cache = _generate

    def reads(self, call, text):
        """Whether the model reads `text`. Ollama's runner cuts the front off a rendered prompt that is too long."""
        start = call.rendered.rfind(text)
        is_whole = call.rendered.count("<|im_start|>user") > 1  # Ollama keeps an earlier turn only if all fits.
        return start >= 0 and (is_whole or self.fits(call, call.rendered[start:]))

    def fits(self, call, text):
        """Whether `text` fits this call's window, by Ollama's own count: it keeps an earlier message only if it does.

        The model's tokenizer from Hugging Face counts 3% fewer tokens in the host's tools than Ollama's copy of it.
        """
        messages = [{"role": "user", "content": text}, {"role": "assistant", "content": "."}]
        response = self.ask_to_render({"model": call.model, "options": call.body.get("options"), "messages": messages})
        return text in response.json()["_debug_info"]["rendered_template"]

    def ask_to_render(self, body):
        only_render = {**body, "stream": False, "_debug_render_only": True}
        return requests.post(f"{self.ollama_url}/api/chat", json=only_render, timeout=600)


def _generate(call):
    return GENERATE


@contextmanager
def connected(host, url):
    """Give a Host the Ollama at `url` for the length of a `with` block. Its models are open to everyone, and otherwise
    at the host's defaults, with the built-in tools on. `host.add_model(name, base=model)` makes one without them.
    """
    before = host.admin.get("/ollama/config")
    connection = {"ENABLE_OLLAMA_API": True, "OLLAMA_BASE_URLS": [url], "OLLAMA_API_CONFIGS": {}}
    host.admin.post("/ollama/config/update", connection)
    try:
        for name, model in host.refresh_models().items():
            if model["owned_by"] == "ollama" and not model.get("info"):
                form = {"id": name, "name": name, "meta": {}, "params": {}, "access_grants": EVERYONE}
                host.admin.post("/api/v1/models/create", form)
        host.refresh_models()
        yield
    finally:
        for name, model in host.refresh_models().items():
            if model["owned_by"] == "ollama" and model.get("info"):
                host.admin.post("/api/v1/models/model/delete", {"id": name})
        host.admin.post("/ollama/config/update", before)
        host.refresh_models()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._relay(b"")

    def do_POST(self):
        proxy, data = self.server.provider, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/api/chat":
            self._relay(data)
            return
        call = OllamaCall({"stream": True, **json.loads(data)})
        if proxy.render:
            response = proxy.ask_to_render(call.body)
            if not response.ok:
                self._send([response.json()], response.status_code)
                return
            call.rendered = response.json()["_debug_info"]["rendered_template"]
        answer = proxy.answer(call)
        if answer is GENERATE:
            call.abandoned = not self._relay(data)
            return
        if answer.hold:
            answer.hold.wait(120)
        if answer.status >= 400:
            self._send([{"error": answer.text}], answer.status)
        else:
            self._complete(call, answer)

    def _complete(self, call, answer):
        tools = [{"function": {"name": name, "arguments": arguments}} for name, arguments in answer.tools]
        message = {"role": "assistant", **({"content": "", "tool_calls": tools} if tools else {"content": answer.text})}
        whole = {"model": call.model, "message": message, "done": True, "done_reason": answer.finish_reason or "stop"}
        if call.body["stream"]:
            first = {"model": call.model, "message": message, "done": False}
            self._send([first, {**whole, "message": {"role": "assistant", "content": ""}}], kind="application/x-ndjson")
        else:
            self._send([whole])

    def _send(self, lines, status=200, kind="application/json"):
        data = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
        with suppress(ConnectionError):  # The host may have stopped waiting.
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def _relay(self, data):
        """Pass the request on and the response back. If the client leaves first, leave too, and return False."""
        ollama = urlsplit(self.server.provider.ollama_url)
        head = f"{self.command} {self.path} HTTP/1.1\r\nHost: {ollama.netloc}\r\nConnection: close\r\n"
        with socket.create_connection((ollama.hostname, ollama.port)) as upstream, suppress(ConnectionError):
            upstream.sendall(f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data)
            while upstream in select.select([upstream, self.connection], [], [], 1800)[0]:
                if not (chunk := upstream.recv(65536)):
                    return True
                self.wfile.write(chunk)
        return False
