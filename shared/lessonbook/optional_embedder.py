"""A book's embedder, which may be absent or failing. Either way, matching goes on with words."""

import logging
from collections.abc import Callable
from typing import TypeVar

from lessonbook.errors import EmbedderError
from lessonbook.records import Embedder

EMBEDDER_RETRY_SECONDS = 30
_Embedded = TypeVar("_Embedded")


class OptionalEmbedder:
    def __init__(self, embedder: Embedder | None, clock: Callable[[], float]) -> None:
        self._embedder, self._clock = embedder, clock
        self._retry_at = 0.0

    @property
    def name(self) -> str | None:
        return None if self._embedder is None else self._embedder.name

    @property
    def ready(self) -> Embedder | None:
        """None for a while after a failure, so that every call does not wait for the same timeout."""
        return self._embedder if self._clock() >= self._retry_at else None

    def attempt(self, work: Callable[[Embedder], _Embedded]) -> _Embedded | None:
        if (embedder := self.ready) is None:
            return None
        try:
            return work(embedder)
        except EmbedderError as error:
            self._retry_at = self._clock() + EMBEDDER_RETRY_SECONDS
            logging.getLogger("lessonbook").warning("Matching on words for now. %s", error)
            return None
