"""Lets the chats of a burst work a few at a time. If all worked at once, all would finish late."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

# A chat keeps its thread while it waits for the embedder. Threads start as they are needed.
MAX_CHATS_AT_ONCE = 256
# Set by benchmarks/burst.py. With one, the wait for PostgreSQL's answers would go unused.
_WORKING_AT_ONCE = 2

_Chosen = TypeVar("_Chosen")


class Turns:
    """Those that have begun go before new ones, so that a burst that is too large does not leave all half done."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_CHATS_AT_ONCE, "lessonbook-chat")
        self._lock = threading.Lock()
        self._free = _WORKING_AT_ONCE  # places
        self._new: dict[Future[Any], Callable[[], Any]] = {}  # the oldest first
        self._returning: deque[threading.Event] = deque()

    def submit(self, work: Callable[[], _Chosen]) -> Future[_Chosen]:
        """Until its turn comes, the work has no thread, and can be cancelled."""
        future: Future[_Chosen] = Future()
        with self._lock:
            self._new[future] = work
        future.add_done_callback(self._forget)
        self._call_thread()
        return future

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """For submitted work: another chat has its place while it waits."""
        self._leave_place()
        try:
            with suppress(RuntimeError):  # No thread can be started, so this one serves them afterwards.
                self._call_thread()
            yield
        finally:
            self._return_to_place()

    def _forget(self, future: Future[Any]) -> None:
        with self._lock:
            self._new.pop(future, None)

    def _call_thread(self) -> None:
        if self._free and self._new:
            self._threads.submit(self._serve)

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not (self._free and self._new):
                    return
                self._free -= 1
                work = self._new.pop(future := next(iter(self._new)))
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(work())
            except Exception as error:
                future.set_exception(error)
            finally:
                self._leave_place()

    def _leave_place(self) -> None:
        with self._lock:
            if self._returning:
                self._returning.popleft().set()
            else:
                self._free += 1

    def _return_to_place(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            self._returning.append(called := threading.Event())
        called.wait()
