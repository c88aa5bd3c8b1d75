"""The generated files, loaded and called the way Open WebUI does it, with no host around them."""

import asyncio
import copy
import functools
import inspect
import sys
import types
import uuid
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CURRENT_HOST = (0, 12, 4)


@functools.lru_cache(maxsize=8)
def _compiled(text):
    return compile(text, "<string>", "exec")


def load_function(file_name, text=None):
    """Returns the function's instance. Its store is the one that LESSONBOOK_DATABASE_URL names at this moment."""
    name = f"function_{file_name.removesuffix('.py')}_{uuid.uuid4().hex}"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = "deleted.py"
    try:
        exec(_compiled(text or (ROOT / file_name).read_text(encoding="utf-8")), module.__dict__)
    finally:
        del sys.modules[name]
    instance = next(getattr(module, kind) for kind in ("Pipe", "Filter", "Action", "Event") if hasattr(module, kind))()
    instance.module = module
    return instance


async def call_hook(hook, body, **offered):
    """Pass a hook only the arguments that it names."""
    wanted = inspect.signature(hook).parameters
    return await hook(body, **{name: value for name, value in offered.items() if name in wanted})


def request_with(embedding_function=None, model="test-embedder"):
    """A `__request__` that carries an embedder: `async (texts, prefix=None, user=None) -> rows`."""
    config = types.SimpleNamespace(RAG_EMBEDDING_ENGINE="", RAG_EMBEDDING_MODEL=model)
    state = types.SimpleNamespace(EMBEDDING_FUNCTION=embedding_function, config=config)
    return types.SimpleNamespace(app=types.SimpleNamespace(state=state))


@dataclass
class Sent:
    """One turn: what was asked, what the provider would get, and what the user was shown."""

    id: str
    user: dict
    metadata: dict
    original: dict
    body: dict
    events: list = field(default_factory=list)

    @property
    def text(self):
        return str([m for m in self.body["messages"] if m["role"] == "user"][-1]["content"])

    @property
    def untouched(self):
        return self.body == self.original


def toasts(events):
    return [event["data"]["content"] for event in events if event["type"] == "notification"]


class Worker:
    """One worker's Filter and Action on one event loop. `ask` and `click` block; `send` and `press` are coroutines."""

    def __init__(self, request=None, host_version=CURRENT_HOST):
        self.request, self.host_version = request, host_version
        self.runner = asyncio.Runner()
        self.dialogs = []
        self.load()

    def load(self):
        """As when an admin saves the files."""
        self.filter = load_function("filter_lessons.py")
        self.action = load_function("action_feedback.py")
        self.engine, self.module = self.action.engine, self.action.module
        self.module.host_version, self.module._STATUS_DELAY_SECONDS = lambda: self.host_version, 0
        self.pair(self.filter)

    def pair(self, function):
        """A process may hold several workers, and each function must reach its own worker's engine."""

        async def own_engine(app):
            return self.engine

        function.module.any_engine = own_engine
        return function

    def close_store(self):
        if context := self.engine.runtime._context:
            context.store.close()

    def close(self):
        self.runner.close()

    def set_valves(self, **values):
        self.filter.valves = self.filter.Valves(**values)

    async def send(
        self,
        content,
        user="ann",
        *,
        history=(),
        model="alpha",
        role="user",
        valves=None,
        listed=(),
        extra=(),
        **metadata,
    ):
        """`listed` is what the back end says of the model, and `extra` holds the request's tools and parameters."""
        metadata = {"chat_id": str(uuid.uuid4()), "message_id": str(uuid.uuid4()), "session_id": "tab", **metadata}
        body = {"model": model, "messages": [*history, {"role": "user", "content": content}], **dict(extra)}
        who = {"id": user, "role": role, "valves": self.filter.UserValves(**(valves or {}))}
        sent = Sent(metadata["message_id"], who, metadata, copy.deepcopy(body), body)

        async def emit(event):
            sent.events.append(event)

        offered = {"__user__": who, "__metadata__": metadata, "__request__": self.request, "__event_emitter__": emit}
        for hook in (self.filter.inlet, self.filter.request)[: 1 + self.module.host_has("request hook")]:
            sent.body = await call_hook(hook, sent.body, __model__={"id": model, **dict(listed)}, **offered)
        # The reply's record and its status line come while the model answers.
        await self.engine._chats._recorder.finish(sent.id or "", self.filter.valves.time_budget_ms / 20_000)
        return sent

    async def press(self, button, sent, *answers, user=None, model=None):
        """`answers` are what the dialog returns each time that it opens; after them it is cancelled."""
        events, answers = [], list(answers)

        async def emit(event):
            events.append(event)

        async def dialog(event):
            self.dialogs.append(event)
            answer = answers.pop(0) if answers else False
            return await answer() if callable(answer) else answer

        messages = [*sent.original["messages"], {"id": sent.id, "role": "assistant", "content": "A reply."}]
        body = {"model": model or sent.original["model"], "messages": messages, "id": sent.id}
        await call_hook(
            self.action.action,
            {**body, "chat_id": sent.metadata["chat_id"], "session_id": "tab"},
            __id__=button,
            __user__={"id": user, "role": "user"} if user else sent.user,
            __request__=self.request,
            __event_emitter__=emit,
            __event_call__=dialog,
        )
        return events

    def ask(self, *arguments, **options):
        return self.runner.run(self.send(*arguments, **options))

    def click(self, *arguments, **options):
        return self.runner.run(self.press(*arguments, **options))

    def teach(self, prompt, lesson, user="ann", **options):
        return self.click("down", self.ask(prompt, user, **options), lesson)


def form(**content):
    """The answer of a submitted form."""
    return {"action": "accept", "content": content}


class Conversation:
    """A chat as a client keeps it. A "saved" or "temporary" one has ids, and an "api" one has none."""

    def __init__(self, worker, kind="saved", user="ann", reply="A reply.", **options):
        self.worker, self.user, self.kind, self.sent = worker, user, kind, []
        self.reply, self.options = reply, options
        self.id = {"saved": str(uuid.uuid4()), "temporary": "temporary:tab", "api": ""}[kind]

    def say(self, text, at=None, files=(), history=None, **options):
        """With `at`, a new branch from that turn on, as after Regenerate or Edit."""
        self.sent = self.sent[:at]
        last = self.sent[-1] if self.sent else None
        if history is None:
            history = [*last.original["messages"], {"role": "assistant", "content": self.reply}] if last else []
        typed = {"role": "user", "content": text, "parentId": last and last.id, "files": list(files)}
        ids = {"message_id": None} if self.kind == "api" else {"user_message": typed}
        options = {"chat_id": self.id, **ids, **self.options, **options}
        self.sent.append(self.worker.ask(text, options.pop("user", self.user), history=history, **options))
        return self.sent[-1]

    def is_one_growing_request(self):
        requests = [one.body["messages"] for one in self.sent]
        return all(later[: len(earlier)] == earlier for earlier, later in pairwise(requests))


def whole(sent):
    return str(sent.body["messages"])


def status(sent):
    return " ".join(event["data"]["description"] for event in sent.events if event["type"] == "status")
