"""Chooses a chat's lessons within its time budget, among however many other chats."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from lessonbook.app.chat import ChatInjection, inject_into_chat
from lessonbook.app.context import Context, check_store_format
from lessonbook.app.crowded_out import inject_always_lessons
from lessonbook.app.inject import InjectionRequest
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.openwebui.attempt import CHOICE_SHARE, CUES_SHARE, EMBEDDER_SHARE, INDEX_SHARE, QUEUE_SHARE, Attempt
from lessonbook.openwebui.conversation import with_places
from lessonbook.openwebui.embedder import ChatEmbedder
from lessonbook.openwebui.runtime import Runtime
from lessonbook.openwebui.turns import Turns
from lessonbook.records.blocks import Chat
from lessonbook.settings import Settings


class Chooser:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._turns = runtime, Turns()
        self.embedder = ChatEmbedder()
        self.index: LessonIndex | None = None
        self._current: tuple[float, str | None] = (-1.0, None)  # when the index last was, and for which embedder
        self._crowded_out: dict[asyncio.Future[ChatInjection], tuple[InjectionRequest, Chat]] = {}
        self._serving: asyncio.Task[None] | None = None

    def index_of(self, context: Context) -> LessonIndex:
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
            attempt.index_current, patience = current, CUES_SHARE * attempt.budget
            return inject_into_chat(context, index, request, chat, api_client=not request.chat_id, patience=patience)

        turn = self._turns.submit(work)
        result = asyncio.wrap_future(turn)
        try:
            async with attempt.choosing():
                while not result.done() and (left := attempt.left_of(QUEUE_SHARE)) > 0:
                    await asyncio.wait([result], timeout=left)
                if self.index and turn.cancel():
                    attempt.crowded_out = True
                    return await self._always_only(self.index, settings, request, chat)
                return await result
        finally:
            result.cancel()

    def _refresh(self, context: Context, request: InjectionRequest, attempt: Attempt, may_wait: bool) -> bool:
        """Whether the index is current. A look at the store that began after the chat came serves for it too."""
        index, name = self.index_of(context), attempt.embedder.name if attempt.embedder else None
        (looked_at, looked_for), now = self._current, time.monotonic()
        if looked_at > attempt.arrived and looked_for == name:
            return True
        check_store_format(context)
        current = index.refresh(name, wait=0)
        if may_wait and not current:
            with self._waiting(attempt):
                current = index.refresh(name, wait=INDEX_SHARE * attempt.budget, first_for=request.actor)
        if current:
            self._current = now, name
        return current

    @contextmanager
    def _waiting(self, attempt: Attempt) -> Iterator[None]:
        """A chat whose time is up afterwards does no more work."""
        with self._turns.set_aside():
            yield
        if attempt.left_of(CHOICE_SHARE) < 0:
            raise attempt.out_of_time()

    async def _always_only(
        self, index: LessonIndex, settings: Settings, request: InjectionRequest, chat: Chat
    ) -> ChatInjection:
        async def serve_all() -> None:
            while batch := dict(self._crowded_out):
                self._crowded_out.clear()
                work = partial(inject_always_lessons, index=index, chats=list(batch.values()))
                for waiter, chosen in zip(batch, await self._runtime.call(work, settings=settings), strict=True):
                    if not waiter.done():
                        waiter.set_result(chosen)

        result: asyncio.Future[ChatInjection] = asyncio.get_running_loop().create_future()
        self._crowded_out[result] = request, chat
        if self._serving is None or self._serving.done():
            self._serving = self._runtime.spawn(serve_all())
        try:
            return await result
        finally:
            self._crowded_out.pop(result, None)
