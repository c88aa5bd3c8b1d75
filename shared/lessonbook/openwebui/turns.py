"""Lets the chats of a burst work a few at a time. If all worked at once, all would finish late."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lessonbook.errors import LessonbookError

# Set by benchmarks/burst.py. With one, the wait for PostgreSQL's answers would go unused.
_WORKING_AT_ONCE = 2
# With more chats than this under way, there is no time for anything that can wait.
_BURST_CHATS = 8
_LONGEST_LULL_WAIT_SECONDS = 2


class OutOfTimeError(LessonbookError):
    pass


class Turns:
    def __init__(self) -> None:
        self._places = threading.Semaphore(_WORKING_AT_ONCE)
        self.under_way = 0  # changed on the event loop alone

    def wait_for_lull(self, since: float) -> None:
        while self.under_way > _BURST_CHATS and time.monotonic() < since + _LONGEST_LULL_WAIT_SECONDS:
            time.sleep(0.02)

    def of_chat(self, budget: float, deadline: float) -> "ChatTurn":
        return ChatTurn(self._places, budget, deadline)


class ChatTurn:
    """One chat's place, used by its thread alone. A chat whose time is up does no more work."""

    def __init__(self, places: threading.Semaphore, budget: float, deadline: float) -> None:
        self._places, self._deadline, self._held = places, deadline, False
        self.late = OutOfTimeError(f"Choosing lessons took over time_budget_ms ({1000 * budget:g}).")

    def __enter__(self) -> None:
        left = self._deadline - time.monotonic()
        self._held = left > 0 and self._places.acquire(timeout=left)
        if not self._held:
            raise self.late

    def __exit__(self, *exception: object) -> None:
        if self._held:
            self._held = False
            self._places.release()

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """While it waits for the embedder."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()
