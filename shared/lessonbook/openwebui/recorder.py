"""The Filter's writes. They queue on one thread, so a locked store delays the record of a reply and not the chat."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from lessonbook.app.context import Context
from lessonbook.errors import StoreBusyError, StoreError
from lessonbook.openwebui.chat_clock import ChatClock
from lessonbook.openwebui.runtime import Runtime

_MOST_WAITING = 2_000
_LONGEST_WAIT_SECONDS = 0.25
_STALE_SECONDS = 60
# With more chats than this under way, their records wait, though only for so long.
_BURST_CHATS = 8
_LONGEST_LULL_WAIT_SECONDS = 2
_NOT_RECORDING = "The store has taken no writes for a while, so replies are not being recorded."


class Recorder:
    def __init__(self, runtime: Runtime, clock: ChatClock) -> None:
        self._runtime, self._clock = runtime, clock
        self._thread = ThreadPoolExecutor(1, "lessonbook-recorder")
        self._room = threading.Semaphore(_MOST_WAITING)

    async def write(self, work: Callable[[Context, Callable[[], bool]], list[str] | None], seconds: float) -> list[str]:
        """Returns the toasts that `work` returns, if it ends in time. `work` can ask whether anyone still waits."""
        if not self._room.acquire(blocking=False):
            raise StoreError(_NOT_RECORDING)
        seconds = min(seconds, _LONGEST_WAIT_SECONDS)
        deadline = time.monotonic() + seconds

        def run() -> list[str] | Exception:
            try:
                while self._clock.under_way > _BURST_CHATS and time.monotonic() < deadline + _LONGEST_LULL_WAIT_SECONDS:
                    time.sleep(0.02)
                while time.monotonic() < deadline + _STALE_SECONDS:  # The host cannot exit until this queue is empty.
                    with suppress(StoreBusyError):
                        return work(self._runtime.context(), lambda: time.monotonic() < deadline - 0.02) or []
                    time.sleep(0.1)
                raise StoreError(_NOT_RECORDING)
            except Exception as error:
                self._runtime.report_error(error)
                return error
            finally:
                self._room.release()

        future = asyncio.get_running_loop().run_in_executor(self._thread, run)
        await asyncio.wait([future], timeout=max(seconds, 0))
        result = future.result() if future.done() else []
        if isinstance(result, Exception):
            raise result
        return result
