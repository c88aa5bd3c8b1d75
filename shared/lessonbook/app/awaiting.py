"""Where blocking use cases meet coroutines: a program's async model or embedder, and an async program's calls."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future, InvalidStateError, wait
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

_Given = TypeVar("_Given")
_Result = TypeVar("_Result")
_LOOP_CHECK_SECONDS = 1.0


class CallCancelled(BaseException):
    """Unwinds a use case whose caller has left. Not an Exception, so that it is not taken for a failing embedder."""


def _discard(awaitable: Awaitable[Any]) -> None:
    if inspect.iscoroutine(awaitable):
        awaitable.close()


class _WaitingTask:
    """A task that waits for a use case in another thread, and meanwhile awaits whatever that use case hands it.

    The program's coroutines thus run on its own loop, with its context variables, timeouts and cancellation.
    """

    def __init__(self) -> None:
        self._loop, self._woken = asyncio.get_running_loop(), asyncio.Event()
        self._lock = threading.Lock()  # so that nothing is handed to a task that has left
        self._handed: tuple[Awaitable[Any], Future[Any]] | None = None
        self.has_left = False

    def _wake(self, *_: object) -> None:
        with suppress(RuntimeError):  # The loop is closed.
            self._loop.call_soon_threadsafe(self._woken.set)

    def result_of(self, awaitable: Awaitable[_Result]) -> _Result:
        """Called in the use case's thread."""
        answer: Future[_Result] = Future()
        with self._lock:
            if self.has_left:
                _discard(awaitable)
                raise CallCancelled
            self._handed = awaitable, answer
        self._wake()
        while not wait([answer], _LOOP_CHECK_SECONDS).done:
            if not self._loop.is_running():  # A thread that waited on would keep the process from ending.
                raise RuntimeError("The event loop stopped before the answer came.")
        return answer.result()

    async def serve(self, job: Future[_Result]) -> _Result:
        job.add_done_callback(self._wake)
        try:
            while not job.done():
                await self._woken.wait()
                self._woken.clear()
                if self._handed and not self._handed[1].done():
                    awaitable, answer = self._handed
                    try:
                        answer.set_result(await awaitable)
                    except Exception as error:
                        answer.set_exception(error)
            return job.result()
        finally:
            job.cancel()
            self._leave()

    def _leave(self) -> None:
        with self._lock:
            self.has_left = True
        if self._handed:
            awaitable, answer = self._handed
            _discard(awaitable)
            with suppress(InvalidStateError):  # It had its answer.
                answer.set_exception(CallCancelled())


_WAITING_TASK: ContextVar[_WaitingTask | None] = ContextVar("lessonbook_waiting_task", default=None)


async def run_in_thread(executor: Executor, work: Callable[[], _Result]) -> _Result:
    """If cancelled, `work` does not start, or ends at its next `call_and_wait`."""
    task, context = _WaitingTask(), copy_context()
    context.run(_WAITING_TASK.set, task)
    return await task.serve(executor.submit(context.run, work))


_STARTING_LOOP = threading.Lock()


@cache
def _background_loop(process_id: int) -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    """One for each process, forked ones too. It lasts, since an async client keeps its connections on one loop."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="lessonbook-loop", daemon=True)
    thread.start()
    return loop, thread


async def _awaiting(awaitable: Awaitable[_Result]) -> _Result:
    return await awaitable


def _result_in_background(awaitable: Awaitable[_Result]) -> _Result:
    with _STARTING_LOOP:
        loop, thread = _background_loop(os.getpid())
    if thread is threading.current_thread():
        _discard(awaitable)
        raise RuntimeError("An async chat or embedder cannot wait for another in a Lessonbook. Use AsyncLessonbook.")
    answer = asyncio.run_coroutine_threadsafe(_awaiting(awaitable), loop)
    try:
        return answer.result()
    finally:
        answer.cancel()  # After Ctrl-C.


def call_and_wait(function: Callable[[_Given], Any], argument: _Given) -> Any:
    """Call a program's function, which may be async, and block until it has a result."""
    task = _WAITING_TASK.get()
    if task and task.has_left:
        raise CallCancelled
    hidden = _WAITING_TASK.set(None)  # The function may start work of its own, which outlives this call.
    try:
        result = function(argument)
    finally:
        _WAITING_TASK.reset(hidden)
    if not inspect.isawaitable(result):
        return result
    return task.result_of(result) if task else _result_in_background(result)
