"""Chooses a chat's lessons within its time budget: the store's part on one executor, and the embedder outside it."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from lessonbook.app.context import Context, check_store_format
from lessonbook.app.injection.candidates import InjectionRequest
from lessonbook.app.injection.chat import begin_turn, finish_turn
from lessonbook.app.injection.embedding import EMBEDDER_CHECK_SECONDS, forget_if_changed
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.injection.turn import ChatInjection
from lessonbook.errors import EmbedderError, LessonbookError
from lessonbook.openwebui.host.calls import host_groups
from lessonbook.openwebui.host.embedder import HostEmbedder, PromptEmbedder, host_embedder
from lessonbook.openwebui.runtime import Runtime
from lessonbook.records.actors import User
from lessonbook.records.blocks import Chat
from lessonbook.records.privacy import REDACTED, redact
from lessonbook.settings import Settings

# Shares of the budget. Half for the embedder leaves time to match on words instead, and the last tenth is for the
# reply's record and its status line.
EMBEDDER_SHARE = 0.5
CHOICE_SHARE = 0.9
# After a slow start the embedder gets less, so that words still have their time.
_EMBEDDER_SHARE_OF_REST = 0.6
# Threads for chats alone, so that none waits behind a click that waits for the write lock.
CHAT_THREADS = 4
_EMBED_AGAIN_SECONDS = 30

_Stepped = TypeVar("_Stepped")


class OutOfTimeError(LessonbookError):
    pass


@dataclass
class _TimeBudget:
    """Only our own steps spend it. A crowded host takes seconds over its own, and lessons must not be lost to those."""

    seconds: float
    spent: float = 0.0

    @property
    def left(self) -> float:
        return max(CHOICE_SHARE * self.seconds - self.spent, 0)


class Chooser:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._threads = ThreadPoolExecutor(CHAT_THREADS, "lessonbook-chat")
        self._index: LessonIndex | None = None
        self._making_index = threading.Lock()
        self.prompts = PromptEmbedder()
        self.vectors_problem = ""  # why lessons got no vectors at the last try

    def index_of(self, context: Context) -> LessonIndex:
        with self._making_index:
            self._index = self._index or LessonIndex(context.store)
            return self._index

    def forget_index(self) -> None:
        self._index = None

    async def choose(
        self, app: Any, settings: Settings, request: InjectionRequest, chat: Chat, seconds: float
    ) -> tuple[ChatInjection, bool]:
        """Also returns whether the embedder failed or was late, so that the prompt was matched on words."""
        budget, embedder = _TimeBudget(seconds), await self.prompts.embedder(app)
        step = partial(self._step, budget, settings)
        index = await step(partial(self._current_index, embedder=embedder))
        self._make_missing_vectors(index, embedder)
        if index.has_group_lessons and (user := request.actor.person):
            request = replace(request, actor=User(user, tuple(await host_groups(user))))
        turn = await step(lambda context: begin_turn(context, index, request, chat, api_client=not request.chat_id))
        vectors, asks_embedder = None, bool(embedder and turn.texts_to_embed)
        if embedder and asks_embedder:
            texts = turn.texts_to_embed
            if embedder.is_remote:
                texts = await step(lambda _: [redact(text, settings) or REDACTED for text in turn.texts_to_embed])
            began, allowed = time.monotonic(), min(EMBEDDER_SHARE * seconds, _EMBEDDER_SHARE_OF_REST * budget.left)
            vectors = await self.prompts.vectors(embedder, texts, allowed)
            budget.spent += min(time.monotonic() - began, allowed)
        return await step(lambda context: finish_turn(context, turn, vectors)), asks_embedder and vectors is None

    async def _step(self, budget: _TimeBudget, settings: Settings, work: Callable[[Context], _Stepped]) -> _Stepped:
        began = time.monotonic()

        def run() -> tuple[_Stepped, float]:
            return work(replace(self._runtime.context(), settings=settings)), time.monotonic() - began

        future = self._threads.submit(run)
        waiter = asyncio.wrap_future(future)
        try:
            await asyncio.wait([waiter], timeout=budget.left)
        finally:
            waiter.cancel()
        # Not `waiter`: a busy event loop hears late of work that has ended in time.
        if not future.done() or future.cancelled():
            raise OutOfTimeError(f"Choosing lessons took over time_budget_ms ({1000 * budget.seconds:g}).")
        result, seconds = future.result()
        budget.spent += seconds
        return result

    def _current_index(self, context: Context, embedder: HostEmbedder | None) -> LessonIndex:
        check_store_format(context)
        index = self.index_of(context)
        index.refresh(embedder.name if embedder else None)
        return index

    def _make_missing_vectors(self, index: LessonIndex, embedder: HostEmbedder | None) -> None:
        runtime = self._runtime
        if not (embedder and index.lacks_vectors) or runtime.busy_with("embed"):
            return
        if not self.vectors_problem or runtime.due("embed", _EMBED_AGAIN_SECONDS):
            runtime.run_in_background("embed", partial(self._embed_lessons, embedder=embedder))

    def _embed_lessons(self, context: Context, embedder: HostEmbedder | None) -> None:
        index = self._current_index(context, embedder)
        try:
            # The host makes a new function whenever an admin saves the embedder's settings.
            is_due = embedder and self._runtime.due(f"probe {id(embedder.function)}", EMBEDDER_CHECK_SECONDS)
            if embedder and is_due and forget_if_changed(context.store, embedder):
                index.refresh(embedder.name)
            if embedder and index.lacks_vectors:
                index.make_vectors(embedder)
                index.refresh(embedder.name)
            self.vectors_problem = ""
        except EmbedderError as error:  # Not for the log: many hosts have no embedder, and words go on matching.
            self.vectors_problem = str(error)

    async def catch_up(self, app: Any) -> None:
        """Load and embed the lessons in the background, so that the chat which first needs one need not."""
        self._runtime.run_in_background("embed", partial(self._embed_lessons, embedder=await host_embedder(app)))

    async def embedder_state(self, app: Any, seconds: float) -> dict[str, Any] | None:
        """For Health, given a chat's time budget. An embedder that takes prompts may still refuse lessons' batches."""
        state = await self.prompts.state(app, EMBEDDER_SHARE * seconds)
        return state and {**state, "problem": state["problem"] or self.vectors_problem}
