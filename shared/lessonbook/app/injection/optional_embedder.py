"""A book's embedder, which may be absent or failing. Either way, matching goes on with words."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from lessonbook.app.awaiting import call_and_wait
from lessonbook.errors import EmbedderError, LessonbookError, StoreError
from lessonbook.matching.terms import Floats
from lessonbook.matching.vectors import embed_texts
from lessonbook.records.models import Embedder

EMBEDDER_RETRY_SECONDS = 30
_Embedded = TypeVar("_Embedded")


@dataclass(frozen=True)
class _BlockingEmbedder:
    """Waits for an embedder that may be async."""

    embedder: Embedder

    @property
    def name(self) -> str:
        return self.embedder.name

    def embed(self, texts: list[str], /) -> Any:
        return call_and_wait(getattr(self.embedder, "embed_queries", self.embedder.embed), texts)


@dataclass(frozen=True)
class _WatchedEmbedder:
    """Reports a failure even where the caller passes over it."""

    embedder: Embedder
    failed: Callable[[LessonbookError], None]

    @property
    def name(self) -> str:
        return self.embedder.name

    def embed(self, texts: list[str], /) -> Floats:
        try:
            return embed_texts(_BlockingEmbedder(self.embedder), texts)
        except EmbedderError as error:
            self.failed(error)
            raise


class OptionalEmbedder:
    def __init__(self, embedder: Embedder | None, clock: Callable[[], float]) -> None:
        self._embedder, self._clock = embedder, clock
        self._failed_at: float | None = None

    @property
    def name(self) -> str | None:
        return None if self._embedder is None else self._embedder.name

    @property
    def ready(self) -> Embedder | None:
        """None for a while after a failure, so that every call does not wait for the same timeout."""
        resting = self._failed_at is not None and 0 <= self._clock() - self._failed_at < EMBEDDER_RETRY_SECONDS
        return None if resting or self._embedder is None else _WatchedEmbedder(self._embedder, self._rest)

    def attempt(self, work: Callable[[Embedder], _Embedded]) -> _Embedded | None:
        """Vectors can be made again later, so failing to make or to store them fails no call."""
        if embedder := self.ready:
            try:
                return work(embedder)
            except (EmbedderError, StoreError) as error:
                self._rest(error)
        return None

    def _rest(self, error: LessonbookError) -> None:
        if self.ready:
            self._failed_at = self._clock()
            logging.getLogger("lessonbook").warning("Matching on words for now. %s", error)
