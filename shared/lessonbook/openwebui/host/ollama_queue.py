"""Fits our background calls between the chats on Ollama, which answers one request at a time and caches one prompt.

The queue hangs off the host's app, so an engine that is being replaced shares it with the new one.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, TypeVar

from lessonbook.openwebui.host.calls import listed_model
from lessonbook.openwebui.host.versions import host_has

# Ollama loads a model anew for a request that differs in one of these. The last says how long it stays loaded.
_LOAD_OPTIONS = ("num_ctx", "num_batch", "num_gpu", "main_gpu", "num_thread", "use_mmap", "use_mlock", "keep_alive")
# Requests that follow each other closely, as a program's do, are not parted.
_QUIET_SECONDS = 1.0
_QUIET_POLL_SECONDS = 0.1
_NEXT_CALL_SECONDS = 0.3
_QUERY_POLL_SECONDS = 0.005
# A chat that has not ended by then is waiting for something else, such as a person's consent to a tool.
_LONGEST_CHAT_SECONDS = 900
# By default, Ollama unloads a model and its cache after so long.
_CACHE_SECONDS = 300

_Answered = TypeVar("_Answered")
# Sends a request in that user's name.
_SendChat = Callable[[str, dict[str, Any]], Coroutine[Any, Any, None]]


@dataclass
class _CachedChat:
    """A request whose prompt Ollama holds until it gets another."""

    task: object
    base_model: str
    user_id: str
    form: dict[str, Any]


@dataclass
class _OllamaQueue:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    call: asyncio.Task[Any] | None = None  # ours, under way
    chats: dict[asyncio.Task[Any], float] = field(default_factory=dict)  # under way, with the time that each began
    chat_ended_at: float = 0.0
    load_options: dict[str, dict[str, Any]] = field(default_factory=dict)  # of each base model's latest chat
    cached: _CachedChat | None = None
    cache_timer: asyncio.TimerHandle | None = None


def _ollama_queue(app: Any) -> _OllamaQueue:
    """It outlives a function that is saved again, so a change to its fields needs a new name here."""
    if not hasattr(app.state, "lessonbook_ollama"):
        app.state.lessonbook_ollama = _OllamaQueue()
    queue: _OllamaQueue = app.state.lessonbook_ollama
    return queue


def ollama_model_of(app: Any, model: dict[str, Any]) -> str:
    """Ollama's own model behind this entry of the host's list. Blank if it runs elsewhere."""
    return str(listed_model(app, model)["id"]) if app is not None and model.get("owned_by") == "ollama" else ""


def _is_querying(task: asyncio.Task[Any]) -> bool:
    awaited: Any = task.get_coro()
    while frame := getattr(awaited, "cr_frame", None):
        if frame.f_globals.get("__name__", "").startswith("sqlalchemy."):
            return True
        awaited = awaited.cr_await
    return False


def _stop_call(call: asyncio.Task[Any] | None) -> None:
    """Never during a query: its connection would return to the host's pool with an old view of the host's SQLite.

    The next requests on that connection would then fail, with a new chat or model "not found".
    """
    if call and _is_querying(call):
        call.get_loop().call_later(_QUERY_POLL_SECONDS, _stop_call, call)
    elif call:
        call.cancel()


def give_way_to_chat(app: Any, model: dict[str, Any], body: dict[str, Any]) -> None:
    """For `inlet`. Its task lasts until the reply is done, stopped or has failed, and has its tags and follow-ups."""
    if not (base := ollama_model_of(app, model)) or (task := asyncio.current_task()) is None:
        return
    queue, options = _ollama_queue(app), body.get("options") or {}

    def chat_ends(_: object) -> None:
        queue.chats.pop(task, None)
        queue.chat_ended_at = time.monotonic()
        if queue.cache_timer:
            queue.cache_timer.cancel()
        queue.cache_timer = task.get_loop().call_later(_CACHE_SECONDS, setattr, queue, "cached", None)

    _stop_call(queue.call)
    queue.chats[task] = time.monotonic()
    task.add_done_callback(chat_ends)
    queue.load_options[base] = {name: options[name] for name in _LOAD_OPTIONS if options.get(name) is not None}


def note_chat_prompt(app: Any, model: dict[str, Any], user_id: str, body: dict[str, Any]) -> None:
    """For `request`. Only a turn's first request is kept: to later ones the host has added the system prompt."""
    base = ollama_model_of(app, model)
    if not (base and host_has("request hook")) or base.endswith("cloud"):  # Ollama's hosted models are paid for.
        return
    # Another filter's `request` may run after ours and redact the prompt, which we must not send as it was before.
    if sum(hasattr(function, "request") for function in getattr(app.state, "FUNCTIONS", {}).values()) > 1:
        return
    queue, task, metadata = _ollama_queue(app), asyncio.current_task(), body.get("metadata") or {}
    if queue.cached and queue.cached.task is task:
        return
    form: dict[str, Any] = deepcopy({name: body[name] for name in ("model", "messages", "tools") if name in body})
    variables = {name: metadata[name] for name in ("variables", "chat_variables") if name in metadata}
    form["options"], form["stream"] = {**(body.get("options") or {}), "num_predict": 1}, False
    form["options"].pop("max_tokens", None)
    form["metadata"] = {"task": "lessonbook_cache", **variables}
    queue.cached = _CachedChat(task, base, user_id, form)


def note_chat_reply(app: Any, reply: str) -> None:
    """For `outlet`. The next turn begins with the reply too."""
    if app is not None and reply and (cached := _ollama_queue(app).cached) and cached.task is asyncio.current_task():
        cached.form["messages"].append({"role": "assistant", "content": reply})


def with_chat_options(app: Any, base_model: str, options: dict[str, Any]) -> dict[str, Any]:
    """So that the model stays loaded as its latest chat had it."""
    of_chat = _ollama_queue(app).load_options.get(base_model)
    if of_chat is None:
        return options
    return {name: value for name, value in options.items() if name not in _LOAD_OPTIONS} | of_chat


def _is_quiet(queue: _OllamaQueue) -> bool:
    now = time.monotonic()
    chatting = any(now - began < _LONGEST_CHAT_SECONDS for began in queue.chats.values())
    return not chatting and now - queue.chat_ended_at >= _QUIET_SECONDS


async def _restore_cache(queue: _OllamaQueue, base_model: str, send: _SendChat) -> None:
    """Have Ollama read the latest chat again now, or that chat's next reply would have to wait for it."""
    await asyncio.sleep(_NEXT_CALL_SECONDS)  # Our next call, if there is one, cancels this.
    if (cached := queue.cached) and cached.base_model == base_model:
        await send(cached.user_id, deepcopy(cached.form))


async def between_chats(
    app: Any, base_model: str, call: Callable[[], Coroutine[Any, Any, _Answered]], send: _SendChat
) -> _Answered:
    """Make the call while no chat and no other call runs. If a chat begins, it is cancelled and made again later."""
    queue = _ollama_queue(app)
    while True:
        async with queue.turn:
            while not _is_quiet(queue):  # noqa: ASYNC110 - time ends the wait too, and sets no event
                await asyncio.sleep(_QUIET_POLL_SECONDS)
            _stop_call(queue.call)
            queue.call = task = asyncio.create_task(call())
            try:
                await asyncio.wait([task])
            finally:
                _stop_call(task)
            if not task.cancelled():
                if _is_quiet(queue):
                    queue.call = asyncio.create_task(_restore_cache(queue, base_model, send))
                return task.result()
