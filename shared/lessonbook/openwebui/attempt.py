"""One chat's time budget, and how its choice of lessons went."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from lessonbook.errors import LessonbookError, StoreError
from lessonbook.openwebui.chat_clock import ChatClock
from lessonbook.openwebui.embedder import ObservedEmbedder
from lessonbook.records.health import Shortfall

# Shares of the budget. Half for the embedder and a fifth for the index leave time to match on words instead.
EMBEDDER_SHARE = 0.5
INDEX_SHARE = 0.2
# For Ollama to say how much a model can read, which is asked once in a while.
WINDOW_SHARE = 0.3
# For a user's own cues on shared lessons. Those that take longer are loaded in their next chats.
CUES_SHARE = 0.1
# A chat that is still waiting for its turn by then gets only the lessons that always apply.
QUEUE_SHARE = 0.75
CHOICE_SHARE = 0.9
# After the choice: for the record and the status line, or else for a toast about the failure.
REPORT_SHARE = 0.05


class OutOfTimeError(LessonbookError):
    pass


class Attempt:
    def __init__(self, clock: ChatClock, budget: float) -> None:
        self._clock, self.budget = clock, budget
        self.began_at, self.arrived = time.time(), time.monotonic()
        self._began, self._spent_on_host = clock.now(), 0.0
        self.embedder: ObservedEmbedder | None = None
        self.index_current, self.crowded_out, self.chosen = True, False, False
        self.given_up = False  # its work goes on, and nobody waits for it
        self.error: Exception | None = None

    def spent(self) -> float:
        return self._clock.now() - self._began - self._spent_on_host

    def left_of(self, share: float) -> float:
        return share * self.budget - self.spent()

    def out_of_time(self, what: str = "Choosing lessons") -> OutOfTimeError:
        return OutOfTimeError(f"{what} took over time_budget_ms ({1000 * self.budget:g}).")

    async def wait(self, future: asyncio.Future[Any], share: float) -> bool:
        """Until it is done, or that share of the budget is spent. Returns whether it is done."""
        while not future.done() and (left := self.left_of(share)) > 0:
            await asyncio.wait([future], timeout=left)
        return future.done()

    @asynccontextmanager
    async def asking_host(self) -> AsyncIterator[None]:
        """The host's database has a budget of its own. In a burst it is slow, and would leave us no time."""
        began = self._clock.now()
        try:
            async with self._clock.timeout(CHOICE_SHARE * self.budget - self._spent_on_host):
                yield
        except TimeoutError:
            raise self.out_of_time("Open WebUI's own database") from None
        finally:
            self._spent_on_host += self._clock.now() - began

    @property
    def shortfall(self) -> Shortfall | None:
        if not self.chosen:
            if isinstance(self.error, OutOfTimeError):
                return "time"
            return "store" if isinstance(self.error, StoreError) else "error"
        if self.crowded_out:
            return "crowd"
        if self.embedder and self.embedder.failed:
            return "embedder"
        return None if self.index_current else "loading"
