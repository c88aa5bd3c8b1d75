"""The host's asynchronous embedder, as the synchronous one that the core expects."""

import asyncio
from concurrent.futures import Future
from typing import Any

from lessonbook.errors import EmbedderError, describe_error
from lessonbook.openwebui.host import embedding_setup

_OVERDUE_SECONDS = 30


class OverdueCall:
    """The last embedder call that ran out of time. While it hangs, chats do not queue up behind it."""

    future: Future[Any] | None = None


class HostEmbedder:
    """Made on the event loop, and used from other threads."""

    def __init__(
        self, app: Any, setup: tuple[str, str | None, str | None], seconds: float, overdue: OverdueCall
    ) -> None:
        self.name, self._query_prefix, self._content_prefix = setup
        self._function = app.state.EMBEDDING_FUNCTION
        self._loop = asyncio.get_running_loop()
        self._seconds = seconds
        self._overdue = overdue

    def embed(self, texts: list[str]) -> Any:
        return self._call(texts, self._content_prefix)

    def embed_queries(self, texts: list[str]) -> Any:
        return self._call(texts, self._query_prefix)

    def _call(self, texts: list[str], prefix: str | None) -> Any:
        if (self._overdue.future and not self._overdue.future.done()) or self._loop.is_closed():
            raise EmbedderError("The embedder has not answered an earlier call.")

        async def call() -> Any:
            return await asyncio.wait_for(self._function(texts, prefix=prefix), self._seconds + _OVERDUE_SECONDS)

        future = asyncio.run_coroutine_threadsafe(call(), self._loop)
        try:
            return future.result(self._seconds)
        except TimeoutError:
            self._overdue.future = future
            raise EmbedderError(f"The embedder took over {self._seconds:g} s.") from None
        except Exception as error:
            raise EmbedderError(f"The embedder failed: {describe_error(error)}") from error


async def host_embedder(app: Any, seconds: float = 120, overdue: OverdueCall | None = None) -> HostEmbedder | None:
    """An embedder whose every call ends within `seconds`, or None if the host has none."""
    setup = await embedding_setup(app)
    return HostEmbedder(app, setup, seconds, overdue or OverdueCall()) if setup else None
