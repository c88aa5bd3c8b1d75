"""The Filter's care of the embedder: making the vectors that lessons lack, and reporting how it answers."""

import asyncio
from contextlib import suppress
from typing import Any

from lessonbook.app.lesson_index import LessonIndex
from lessonbook.errors import EmbedderError
from lessonbook.openwebui.embedder import ChatEmbedder, ObservedEmbedder, host_embedder
from lessonbook.openwebui.runtime import Runtime
from lessonbook.records.health import EmbedderState

_BACKLOG_RETRY_SECONDS = 30
_PROBE_TEXT = "Lessonbook asks whether you work"


class EmbedderCare:
    def __init__(self, runtime: Runtime, chat_embedder: ChatEmbedder) -> None:
        self._runtime, self._chat_embedder = runtime, chat_embedder
        self._backlog_failed = False
        self._probing: asyncio.Task[None] | None = None

    def after_chat(self, app: Any, index: LessonIndex, embedder: ObservedEmbedder, seconds: float, alone: bool) -> None:
        """`seconds` is the time that a chat gives the embedder. `alone` says that no other chat is under way."""
        runtime = self._runtime
        pause = _BACKLOG_RETRY_SECONDS if self._backlog_failed else 0
        if index.lacks_vectors and not runtime.busy_with("embed") and runtime.due("embed", pause):
            runtime.spawn(self._start_embedding(app, index))
        # A chat that left it too little time cannot tell whether it is slow. Nor could a probe in a burst.
        in_doubt = runtime.embedder_troubled or (embedder.failed and alone)
        if embedder.state:
            self._report(app, index, embedder.state)
        elif in_doubt and (self._probing is None or self._probing.done()):
            self._probing = runtime.spawn(self._probe(app, index, seconds))

    async def retry(self, app: Any, index: LessonIndex | None, seconds: float) -> None:
        """Returns once the store knows how the embedder answered."""
        self._backlog_failed = False
        self._chat_embedder.forget_overdue()
        await self._probe(app, index, seconds)
        await self._runtime.call(self._runtime.publish)
        if index and index.lacks_vectors:
            await self._start_embedding(app, index)

    def _report(self, app: Any, index: LessonIndex | None, state: EmbedderState) -> None:
        """One that takes a prompt may still refuse a batch, so it has not recovered until lessons get their vectors."""
        if state.problem or not (self._backlog_failed and index and index.lacks_vectors):
            self._runtime.note_embedder(state)
        elif self._runtime.due("embed again", _BACKLOG_RETRY_SECONDS):
            self._runtime.spawn(self._start_embedding(app, index))

    async def _probe(self, app: Any, index: LessonIndex | None, seconds: float) -> None:
        if embedder := await self._chat_embedder.get(app, seconds):
            with suppress(EmbedderError):
                await asyncio.to_thread(embedder.embed, [_PROBE_TEXT])
            if embedder.state:
                self._report(app, index, embedder.state)

    async def _start_embedding(self, app: Any, index: LessonIndex) -> None:
        if embedder := await host_embedder(app):
            observed = ObservedEmbedder(embedder, hurried=False)
            self._runtime.run_in_background("embed", lambda _: self._embed(index, observed))

    def _embed(self, index: LessonIndex, embedder: ObservedEmbedder) -> None:
        try:
            index.make_vectors(embedder)
        except EmbedderError as error:
            embedder.note_failure(error)  # Not for the log: many hosts have no embedder, and words go on matching.
            self._backlog_failed = True
        else:
            self._backlog_failed = False
        if embedder.state:
            self._runtime.note_embedder(embedder.state)
