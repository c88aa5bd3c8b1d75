"""Chooses a chat's lessons within its time budget, among however many other chats."""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from lessonbook.app.chat import ChatInjection, inject_into_chat
from lessonbook.app.context import Context, check_store_format
from lessonbook.app.crowded_out import inject_always_lessons
from lessonbook.app.inject import InjectionRequest
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.openwebui.attempt import (
    CHOICE_SHARE,
    EMBEDDER_SHARE,
    QUEUE_SHARE,
    Attempt,
    OutOfTimeError,
)
from lessonbook.openwebui.conversation import with_places
from lessonbook.openwebui.embedder import ChatEmbedder
from lessonbook.openwebui.runtime import Runtime
from lessonbook.openwebui.turns import Turns
from lessonbook.records.blocks import Chat
from lessonbook.settings import Settings

# So many crowded-out chats are served at a time, so that the first need not wait for the last.
_CROWDED_OUT_AT_ONCE = 50


class _TooLate(BaseException):
    """Ends a chat's work. The matcher would take an Exception for the embedder's, and go on."""


def _ended_in_time(result: asyncio.Future[Any]) -> bool:
    return result.done() and not isinstance(result.exception(), OutOfTimeError)


def _discard(future: asyncio.Future[Any]) -> None:
    """asyncio logs an exception that nobody has looked at."""
    if not future.cancel() and not future.cancelled():
        future.exception()


class Chooser:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._turns = runtime, Turns()
        self.embedder = ChatEmbedder()
        self.index: LessonIndex | None = None
        self._making_index = threading.Lock()
        self._current: tuple[float, str | None] = (-1.0, None)  # when the index last was, and for which embedder
        self._crowded_out: dict[asyncio.Future[ChatInjection], tuple[InjectionRequest, Chat]] = {}
        self._serving: asyncio.Task[None] | None = None

    def index_of(self, context: Context) -> LessonIndex:
        with self._making_index:
            self.index = self.index or LessonIndex(context.store)
            return self.index

    async def choose(
        self, app: Any, settings: Settings, request: InjectionRequest, chat: Chat, folder_id: object, attempt: Attempt
    ) -> ChatInjection:
        seconds, waiting = EMBEDDER_SHARE * attempt.budget, partial(self._waiting, attempt)
        async with attempt.asking_host():
            attempt.embedder = await self.embedder.get(app, seconds, waiting, attempt.spent)
        chosen = None
        if self.index and not self.index.depends_on_place:
            chosen = await self._in_turn(settings, request, chat, attempt, knows_place=False)
        while chosen is None:
            async with attempt.asking_host():
                placed = await with_places(request, folder_id)
            chosen = await self._in_turn(settings, placed, chat, attempt, knows_place=True)
        return chosen

    async def _in_turn(
        self, settings: Settings, request: InjectionRequest, chat: Chat, attempt: Attempt, *, knows_place: bool
    ) -> ChatInjection | None:
        """None if the chat's place is needed after all."""

        def work() -> ChatInjection | None:
            context = Context(self._runtime.context().store, settings, attempt.embedder)
            index = self.index_of(context)
            current = self._refresh(context, request, attempt, knows_place)
            if not knows_place and (index.depends_on_place or not current):
                return None
            attempt.index_current = current
            return inject_into_chat(context, index, request, chat, api_client=not request.chat_id)

        def work_in_time() -> ChatInjection | None:
            try:
                return work()
            except _TooLate:
                raise attempt.out_of_time() from None

        turn = self._turns.submit(work_in_time)
        result, fallback = asyncio.wrap_future(turn), None
        try:
            await attempt.wait(result, QUEUE_SHARE)
            if self.index and not _ended_in_time(result):
                fallback = self._always_only(self.index, settings, request, chat)
            if not (fallback and turn.cancel()) and await attempt.wait(result, CHOICE_SHARE) and _ended_in_time(result):
                return result.result()
            if fallback and await attempt.wait(fallback, CHOICE_SHARE):
                attempt.crowded_out = True
                return fallback.result()
            raise attempt.out_of_time()
        finally:
            attempt.given_up = not turn.done()
            self._turns.give_up(turn)
            _discard(result)
            if fallback:
                self._crowded_out.pop(fallback, None)
                _discard(fallback)

    def _refresh(self, context: Context, request: InjectionRequest, attempt: Attempt, may_wait: bool) -> bool:
        """Whether the index is current. A look at the store that began after the chat came serves for it too."""
        index, name = self.index_of(context), attempt.embedder.name if attempt.embedder else None
        (looked_at, looked_for), now = self._current, time.monotonic()
        if looked_at > attempt.arrived and looked_for == name:
            return True
        check_store_format(context)
        index.refresh(name)
        self._current = now, name
        return True

    @contextmanager
    def _waiting(self, attempt: Attempt) -> Iterator[None]:
        """A chat that gets its place back too late does no more work."""
        try:
            with self._turns.set_aside():
                yield
        finally:
            if attempt.given_up or attempt.left_of(QUEUE_SHARE) < 0:
                raise _TooLate

    def _always_only(
        self, index: LessonIndex, settings: Settings, request: InjectionRequest, chat: Chat
    ) -> asyncio.Future[ChatInjection]:
        result: asyncio.Future[ChatInjection] = asyncio.get_running_loop().create_future()
        self._crowded_out[result] = request, chat
        if self._serving is None or self._serving.done():
            self._serving = self._runtime.spawn(self._serve_crowded_out(index, settings))
        return result

    async def _serve_crowded_out(self, index: LessonIndex, settings: Settings) -> None:
        while waiters := list(islice(self._crowded_out, _CROWDED_OUT_AT_ONCE)):
            chats = [self._crowded_out.pop(one) for one in waiters]
            work = partial(inject_always_lessons, index=index, chats=chats)
            read = asyncio.create_task(self._runtime.call(work, settings=settings))
            all_gone: asyncio.Future[Any] = asyncio.gather(*waiters, return_exceptions=True)
            await asyncio.wait([read, all_gone], return_when=asyncio.FIRST_COMPLETED)
            if read.cancel():  # It may be stuck on a dead connection, and later chats must not wait behind it.
                continue
            for at, waiter in enumerate(waiters):
                if waiter.done():
                    continue
                if error := read.exception():
                    waiter.set_exception(error)
                else:
                    waiter.set_result(read.result()[at])
            _discard(read)
