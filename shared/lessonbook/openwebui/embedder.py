"""The host's asynchronous embedder, as the synchronous one that the core expects."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import regex

from lessonbook.errors import EmbedderError, describe_error
from lessonbook.matching.terms import Floats
from lessonbook.matching.vectors import embed_texts, has_zero_row
from lessonbook.openwebui.host import embedding_setup, in_host
from lessonbook.records.health import EmbedderState
from lessonbook.records.privacy import without_quotations

_OVERDUE_SECONDS = 30
_BACKGROUND_SECONDS = 120
_SETUP_KEPT_SECONDS = 10
# Keeps a thread from spinning while the chats' clock stands still.
_LEAST_WAIT_SECONDS = 0.005
# A call that had less than this share of its time does not show that the embedder is slow.
_FAIR_SHARE = 0.9

# For "Try a prompt", where no chat is waiting.
TRY_EMBED_SECONDS = 10


# Entered for as long as a call takes.
_Waiting = Callable[[], AbstractContextManager[object]]


class _LateEmbedderError(EmbedderError):
    pass


class _UnaskedEmbedderError(EmbedderError):
    """The chat's time went elsewhere, which says nothing of the embedder."""


class OverdueCall:
    """The last embedder call that ran out of time. While it hangs, chats do not queue up behind it."""

    future: Future[Any] | None = None
    since = 0.0  # when it has had all of a chat's time for the embedder, of which its own chat may have had less

    @property
    def hangs(self) -> bool:
        return bool(self.future and not self.future.done() and time.monotonic() >= self.since)

    def note(self, future: Future[Any], seconds_owed: float) -> None:
        if self.future is None or self.future.done():
            self.future, self.since = future, time.monotonic() + seconds_owed


class HostEmbedder:
    """Made on the event loop, and used from other threads."""

    def __init__(
        self,
        app: Any,
        setup: tuple[str, str | None, str | None],
        seconds: float,
        overdue: OverdueCall,
        ends_at: float = math.inf,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.name, self._query_prefix, self._content_prefix = setup
        self._function = app.state.EMBEDDING_FUNCTION
        self._loop = asyncio.get_running_loop()
        self.seconds, self._ends_at, self._clock = seconds, ends_at, clock
        self._overdue = overdue

    def embed(self, texts: list[str]) -> Any:
        return self._call(texts, self._content_prefix)

    def embed_queries(self, texts: list[str]) -> Any:
        return self._call(texts, self._query_prefix)

    def _call(self, texts: list[str], prefix: str | None) -> Any:
        if self._overdue.hangs or self._loop.is_closed():
            raise _LateEmbedderError("The embedder has not answered an earlier call.")
        began = self._clock()
        if (seconds := min(self.seconds, self._ends_at - began)) <= 0:
            raise _UnaskedEmbedderError("No time was left for the embedder.")

        async def call() -> Any:
            return await asyncio.wait_for(self._function(texts, prefix=prefix), self.seconds + _OVERDUE_SECONDS)

        future = asyncio.run_coroutine_threadsafe(call(), self._loop)
        while not future.done() and (left := began + seconds - self._clock()) > 0:
            wait([future], max(left, _LEAST_WAIT_SECONDS))
        if not future.done() and seconds < _FAIR_SHARE * self.seconds:
            self._overdue.note(future, self.seconds - seconds)
            raise _UnaskedEmbedderError("Too little time was left for the embedder.")
        try:
            return future.result(0)
        except TimeoutError:
            self._overdue.note(future, 0)
            raise _LateEmbedderError(f"The embedder took over {seconds:.3g} s.") from None
        except Exception as error:
            raise EmbedderError(f"The embedder failed: {describe_error(error)}") from error


class ObservedEmbedder:
    """Keeps how its last call went, since the matcher passes over a failure and goes on with words."""

    def __init__(self, embedder: HostEmbedder, *, hurried: bool, waiting: _Waiting = nullcontext) -> None:
        self._waiting = waiting
        self.name, self._embedder, self._hurried = embedder.name, embedder, hurried
        self.state: EmbedderState | None = None
        self.failed = False
        self._texts: list[str] = []

    def embed(self, texts: list[str]) -> Floats:
        self._texts = texts
        try:
            with self._waiting():
                rows = embed_texts(self._embedder, texts)
        except EmbedderError as error:
            self.note_failure(error)
            raise
        problem = f"The embedder {self.name} returned nothing but zeros for a text." if has_zero_row(rows) else ""
        self.state, self.failed = EmbedderState(self.name, problem, hurried=self._hurried), bool(problem)
        return rows

    def note_failure(self, error: EmbedderError) -> None:
        self.failed = True
        if isinstance(error, _UnaskedEmbedderError):
            return
        if self._hurried and isinstance(error, _LateEmbedderError):
            problem = (
                f"The embedder does not answer within {1000 * self._embedder.seconds:g} ms, half of time_budget_ms."
            )
            self.state = EmbedderState(self.name, problem, late=True)
            return
        problem = without_quotations(str(error), "\n".join(self._texts))
        for text in self._texts:  # One of under three words is still there.
            problem = regex.sub(rf"(?<!\w){regex.escape(text)}(?!\w)", "…", problem) if text in problem else problem
        self.state = EmbedderState(self.name, problem, hurried=self._hurried)


async def host_embedder(app: Any, seconds: float = _BACKGROUND_SECONDS) -> HostEmbedder | None:
    """An embedder whose every call ends within `seconds`, or None if the host has none."""
    setup = await embedding_setup(app)
    return HostEmbedder(app, setup, seconds, OverdueCall()) if setup else None


class ChatEmbedder:
    """The host's embedder for prompts. Its settings are read again when the host replaces it, and now and then."""

    def __init__(self) -> None:
        self._overdue = OverdueCall()
        self._setup: tuple[str, str | None, str | None] | None = None
        self._function: object = None
        self._stale_at = 0.0

    def forget_overdue(self) -> None:
        """Ask again, although an earlier call may still hang."""
        self._overdue.future = None

    async def get(
        self, app: Any, seconds: float, waiting: _Waiting = nullcontext, clock: Callable[[], float] = time.monotonic
    ) -> ObservedEmbedder | None:
        """Its calls end within `seconds` from now by the `clock`, however long they wait for their turn."""
        ends_at, function = clock() + seconds, getattr(getattr(app, "state", None), "EMBEDDING_FUNCTION", None)
        if function is not self._function or time.monotonic() > self._stale_at or not in_host():
            self._setup, self._function = await embedding_setup(app), function
            self._stale_at = time.monotonic() + _SETUP_KEPT_SECONDS
        if not self._setup:
            return None
        embedder = HostEmbedder(app, self._setup, seconds, self._overdue, ends_at, clock)
        return ObservedEmbedder(embedder, hurried=True, waiting=waiting)
