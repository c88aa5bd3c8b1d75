"""The host's embedder: awaited for a chat's prompt, and called from other threads for lessons."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import regex

from lessonbook.errors import EmbedderError, describe_error
from lessonbook.matching.terms import Floats
from lessonbook.matching.vectors import checked_vectors, has_zero_row
from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.host.calls import embedding_setup
from lessonbook.records.privacy import without_quotations

_BACKGROUND_SECONDS = 120
# A prompt's call that has not ended by then is given up, and the next chat asks again.
_OVERDUE_SECONDS = 30
_SETUP_KEPT_SECONDS = 10
_PROBE_TEXT = "Lessonbook asks whether you work"

# For "Try a prompt" and Health, where no chat is waiting.
TRY_EMBED_SECONDS = 10


def _without_texts(message: str, texts: list[str]) -> str:
    message = without_quotations(message, "\n".join(texts))
    for text in texts:  # One of under three words is still there.
        message = regex.sub(rf"(?<!\w){regex.escape(text)}(?!\w)", "…", message) if text in message else message
    return message


class HostEmbedder:
    """Made on the event loop. `embed` and `embed_queries` block, and so are for other threads."""

    def __init__(self, app: Any, setup: tuple[str, str | None, str | None], seconds: float) -> None:
        self.name, self._query_prefix, self._content_prefix = setup
        self.function, self._seconds, self._loop = app.state.EMBEDDING_FUNCTION, seconds, asyncio.get_running_loop()

    @property
    def is_remote(self) -> bool:
        return self.name.startswith(("openai:", "azure_openai:", "ollama:"))

    def embed(self, texts: list[str]) -> Any:
        return self._wait_for(texts, self._content_prefix)

    def embed_queries(self, texts: list[str]) -> Any:
        return self._wait_for(texts, self._query_prefix)

    async def prompt_vectors(self, texts: list[str], seconds: float) -> Floats:
        """Raises EmbedderError."""
        vectors = checked_vectors(self.name, await self._call(texts, self._query_prefix, seconds), len(texts))
        if has_zero_row(vectors):
            raise EmbedderError(f"The embedder {self.name} returned nothing but zeros for a text.")
        return vectors

    async def _call(self, texts: list[str], prefix: str | None, seconds: float) -> Any:
        try:
            return await asyncio.wait_for(self.function(texts, prefix=prefix), seconds)
        except TimeoutError:
            raise EmbedderError(f"The embedder took over {seconds:.3g} s.") from None
        except Exception as error:
            raise EmbedderError(f"The embedder failed: {_without_texts(describe_error(error), texts)}") from error

    def _wait_for(self, texts: list[str], prefix: str | None) -> Any:
        if self._loop.is_closed():
            raise EmbedderError("Open WebUI is shutting down.")
        call = asyncio.run_coroutine_threadsafe(self._call(texts, prefix, self._seconds), self._loop)
        return call.result(self._seconds + 1)


async def host_embedder(app: Any, seconds: float = _BACKGROUND_SECONDS) -> HostEmbedder | None:
    """An embedder whose every call ends within `seconds`, or None if the host has none."""
    setup = await embedding_setup(app)
    return HostEmbedder(app, setup, seconds) if setup else None


class PromptEmbedder:
    """Embeds chats' prompts, or says at once that it cannot."""

    def __init__(self) -> None:
        self._embedder: HostEmbedder | None = None
        self._stale_at = 0.0
        self._overdue: asyncio.Task[Floats | None] | None = None

    async def embedder(self, app: Any) -> HostEmbedder | None:
        """Its settings are read again when the host replaces it, and now and then."""
        function = getattr(getattr(app, "state", None), "EMBEDDING_FUNCTION", None)
        same = function is (self._embedder and self._embedder.function)
        if not (same and in_host()) or time.monotonic() > self._stale_at:
            self._embedder, self._stale_at = await host_embedder(app), time.monotonic() + _SETUP_KEPT_SECONDS
        return self._embedder

    async def vectors(self, embedder: HostEmbedder, texts: list[str], seconds: float) -> Floats | None:
        """None if the embedder fails or is late. While a late call goes on, no other chat queues up behind it."""

        async def call() -> Floats | None:
            with suppress(EmbedderError):
                return await embedder.prompt_vectors(texts, seconds + _OVERDUE_SECONDS)
            return None

        if self._overdue and not self._overdue.done():
            return None
        await asyncio.wait([task := asyncio.create_task(call())], timeout=seconds)
        if task.done():
            return task.result()
        self._overdue = task
        return None

    async def state(self, app: Any, seconds: float) -> dict[str, Any] | None:
        """For Health: asks the embedder now, for which a chat has `seconds`. None if the host has no embedder."""
        if (embedder := await host_embedder(app)) is None:
            return None
        began = time.monotonic()
        try:
            await embedder.prompt_vectors([_PROBE_TEXT], TRY_EMBED_SECONDS)
        except EmbedderError as error:
            return {"name": embedder.name, "problem": str(error), "late": False}
        self._overdue, late = None, time.monotonic() - began > seconds
        problem = f"The embedder does not answer within {1000 * seconds:g} ms, half of time_budget_ms." if late else ""
        return {"name": embedder.name, "problem": problem, "late": late}
