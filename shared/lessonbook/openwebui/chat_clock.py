"""The clock by which chats spend their time budget. It runs slow while the host's event loop is behind.

A crowded host takes seconds over its own steps, and over our questions to it. Giving up a chat's lessons would not
shorten that.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

_TICK_SECONDS = 0.01
# No round of the event loop counts for more.
_LONGEST_ROUND_SECONDS = 0.02


class ChatClock:
    """Any thread may read it. All else is for the event loop."""

    def __init__(self) -> None:
        self.under_way = 0  # chats
        self._timer: asyncio.TimerHandle | None = None
        # How far it is behind real time, and the real time at which it stands still unless it has ticked again.
        self._state = 0.0, float("inf")

    def now(self) -> float:
        behind, stops_at = self._state
        return min(time.monotonic(), stops_at) - behind

    def _wind(self, seconds: float) -> None:
        (behind, stops_at), real = self._state, time.monotonic()
        self._state = behind + max(real - stops_at, 0), real + seconds

    def _tick(self) -> None:
        self._wind(_LONGEST_ROUND_SECONDS)
        self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)

    @contextmanager
    def timing_chat(self) -> Iterator[None]:
        """It watches the event loop only while some chat is under way."""
        self.under_way += 1
        if self.under_way == 1:
            self._tick()
        try:
            yield
        finally:
            self.under_way -= 1
            if self._timer and not self.under_way:
                self._timer.cancel()
                self._wind(float("inf"))

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        """As `asyncio.timeout`."""
        loop, moment = asyncio.get_running_loop(), self.now() + seconds
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            if (left := moment - self.now()) > 0:
                timer = loop.call_later(left, check)
            else:
                timeout.reschedule(loop.time())

        async with asyncio.timeout(None) as timeout:
            timer = loop.call_later(seconds, check)
            try:
                yield
            finally:
                timer.cancel()
