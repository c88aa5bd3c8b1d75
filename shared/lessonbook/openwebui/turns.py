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
        self._working: set[Future[Any]] = set()  # those that have a place
        self._new: dict[Future[Any], Callable[[], Any]] = {}  # the oldest first
        self._returning: deque[tuple[Future[Any], threading.Event]] = deque()
        self._this_thread = threading.local()

    def submit(self, work: Callable[[], _Chosen]) -> Future[_Chosen]:
        """Until its turn comes, the work has no thread, and can be cancelled."""
        future: Future[_Chosen] = Future()
        with self._lock:
            self._new[future] = work
        future.add_done_callback(self._forget)
        self._call_thread()
        return future

    def give_up(self, future: Future[Any]) -> None:
        """Its place goes to another chat, since work that has begun may be stuck on a dead connection."""
        if not future.cancel() and not future.done():
            self._pass_place_on(future)

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """For submitted work: another chat has its place while it waits."""
        future = self._this_thread.future
        self._pass_place_on(future)
        try:
            yield
        finally:
            self._return_to_place(future)

    def _forget(self, future: Future[Any]) -> None:
        with self._lock:
            self._new.pop(future, None)

    @property
    def _has_room(self) -> bool:
        return len(self._working) < _WORKING_AT_ONCE

    def _call_thread(self) -> None:
        if self._has_room and self._new:
            self._threads.submit(self._serve)

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not (self._has_room and self._new):
                    return
                future = self._this_thread.future = next(iter(self._new))
                work = self._new.pop(future)
                self._working.add(future)
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(work())
            except Exception as error:
                future.set_exception(error)
            finally:
                self._leave_place(future)

    def _leave_place(self, future: Future[Any]) -> None:
        with self._lock:
            self._working.discard(future)
            if self._has_room and self._returning:
                following, called = self._returning.popleft()
                self._working.add(following)
                called.set()

    def _pass_place_on(self, future: Future[Any]) -> None:
        self._leave_place(future)
        with suppress(RuntimeError):  # No thread can be started, so those that there are serve the rest.
            self._call_thread()

    def _return_to_place(self, future: Future[Any]) -> None:
        with self._lock:
            if self._has_room:
                self._working.add(future)
                return
            self._returning.append((future, called := threading.Event()))
        called.wait()
