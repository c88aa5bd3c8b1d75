"""Serves a small Hugging Face chat model on loopback as an OpenAI-compatible endpoint.

    .venv/bin/python scripts/model_server.py --port 8001

A streaming request has a person waiting, so all others pause, between two steps, until it is done.
Decoding is greedy unless a request gives a temperature.
"""

import argparse
import json
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
DEFAULT_MAX_TOKENS = 512
# Prompt tokens read in one step. It bounds how long a chat waits for a background request to pause.
STEP_TOKENS = 128


class Turns:
    """Gives the CPU to one request at a time, one step at a time, and to background requests only when no chat runs."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running: Counter[bool] = Counter()
        self._busy = False

    @contextmanager
    def request(self, urgent: bool) -> Iterator[None]:
        with self._changed:
            self._running[urgent] += 1
        try:
            yield
        finally:
            with self._changed:
                self._running[urgent] -= 1
                self._changed.notify_all()

    @contextmanager
    def step(self, urgent: bool) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._busy and (urgent or not self._running[True]))
            self._busy = True
        try:
            yield
        finally:
            with self._changed:
                self._busy = False
                self._changed.notify_all()


@dataclass
class Completion:
    prompt: list[int]
    max_tokens: int
    temperature: float
    urgent: bool
    generated: int = 0
    finish_reason: str = "length"


def has_fast_bfloat16() -> bool:
    """Without the CPU's own instructions for it, bfloat16 is slower than float32."""
    return any(getattr(torch.cpu, f"_is_{name}_supported", bool)() for name in ("avx512_bf16", "amx_tile"))


class ChatModel:
    def __init__(self, name: str, dtype: str = "auto") -> None:
        self.name = name
        if dtype == "auto":
            dtype = "bfloat16" if has_fast_bfloat16() else "float32"
        self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
        self._model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=getattr(torch, dtype))
        stops = self._model.generation_config.eos_token_id
        self._stops = {*(stops if isinstance(stops, list) else [stops]), self._tokenizer.eos_token_id}
        self._turns = Turns()

    def prepare(self, body: dict[str, Any]) -> Completion:
        messages = [{"role": message["role"], "content": plain_text(message)} for message in body["messages"]]
        prompt = self._tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
        room = self._model.config.max_position_embeddings - len(prompt)
        if room < 1:
            raise ValueError(f"the prompt's {len(prompt)} tokens do not fit in the model's context")
        wanted = int(body.get("max_tokens") or body.get("max_completion_tokens") or DEFAULT_MAX_TOKENS)
        return Completion(prompt, min(wanted, room), float(body.get("temperature") or 0), bool(body.get("stream")))

    def generate(self, completion: Completion) -> Iterator[str]:
        """The reply, piece by piece."""
        cache = DynamicCache(config=self._model.config)
        written: list[int] = []
        unread, sent = completion.prompt, 0
        with self._turns.request(completion.urgent):
            while len(written) < completion.max_tokens:
                step, unread = unread[:STEP_TOKENS], unread[STEP_TOKENS:]
                with self._turns.step(completion.urgent), torch.inference_mode():
                    output = self._model(torch.tensor([step]), past_key_values=cache, logits_to_keep=1)
                if unread:
                    continue
                token = pick_token(output.logits[0, -1].float(), completion.temperature)
                if token in self._stops:
                    completion.finish_reason = "stop"
                    break
                written.append(token)
                unread, completion.generated = [token], len(written)
                # A token may end in the middle of a character.
                text = self._tokenizer.decode(written, skip_special_tokens=True).rstrip("\ufffd")
                yield text[sent:]
                sent = max(sent, len(text))


def plain_text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def pick_token(logits: torch.Tensor, temperature: float) -> int:
    return int(torch.multinomial((logits / temperature).softmax(-1), 1) if temperature > 0 else logits.argmax())


class Handler(BaseHTTPRequestHandler):
    model: ChatModel

    def do_GET(self) -> None:
        if self.path in ("/health", "/v1/models"):
            self._send({"object": "list", "data": [{"id": self.model.name, "object": "model", "owned_by": "local"}]})
        else:
            self._send({"error": {"message": f"There is nothing at {self.path}."}}, 404)

    def do_POST(self) -> None:
        if self.path != "/v1/chat/completions":
            self._send({"error": {"message": f"There is nothing at {self.path}."}}, 404)
            return
        try:
            completion = self.model.prepare(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            self._send({"error": {"message": f"Bad request: {error}"}}, 400)
            return
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": self.model.name}
        with suppress(ConnectionError):  # The client has left, which ends the generation too.
            (self._stream if completion.urgent else self._complete)(completion, head)

    def _complete(self, completion: Completion, head: dict[str, Any]) -> None:
        message = {"role": "assistant", "content": "".join(self.model.generate(completion))}
        choice = {"index": 0, "message": message, "finish_reason": completion.finish_reason}
        read, written = len(completion.prompt), completion.generated
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        self._send({**head, "object": "chat.completion", "choices": [choice], "usage": usage})

    def _stream(self, completion: Completion, head: dict[str, Any]) -> None:
        def send(delta: dict[str, str], finish_reason: str | None = None) -> None:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            chunk = json.dumps({**head, "object": "chat.completion.chunk", "choices": [choice]})
            self.wfile.write(f"data: {chunk}\n\n".encode())

        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        send({"role": "assistant"})
        for piece in self.model.generate(completion):
            send({"content": piece})
        send({}, completion.finish_reason)
        self.wfile.write(b"data: [DONE]\n\n")

    def _send(self, content: object, status: int = 200) -> None:
        data = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a Hugging Face name or a folder (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8001, help="default: %(default)s")
    parser.add_argument("--dtype", choices=["auto", "bfloat16", "float32"], default="auto")
    options = parser.parse_args()
    Handler.model = ChatModel(options.model, options.dtype)
    with ThreadingHTTPServer(("127.0.0.1", options.port), Handler) as server, suppress(KeyboardInterrupt):
        print(f"Serving {options.model} at http://127.0.0.1:{server.server_port}/v1", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
