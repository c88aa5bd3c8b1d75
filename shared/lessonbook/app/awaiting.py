"""Where blocking use cases meet coroutines: a program's async model or embedder, and an async program's calls."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, NamedTuple, TypeVar

_Given = TypeVar("_Given")
_Result = TypeVar("_Result")
_LOOP_CHECK_SECONDS = 1.0


class CallCancelled(BaseException):
    """Unwinds a use case whose caller has left. Not an Exception, so that it is not taken for a failing embedder."""


class _Caller(NamedTuple):
    loop: asyncio.AbstractEventLoop  # on which its coroutines run
    left: Future[None]


_ASYNC_CALLER: ContextVar[_Caller | None] = ContextVar("lessonbook_async_caller", default=None)
_STARTING_LOOP = threading.Lock()


async def run_in_thread(executor: Executor, work: Callable[[], _Result]) -> _Result:
    """If cancelled, `work` does not start, or ends at its next `call_and_wait`."""
    caller, context = _Caller(asyncio.get_running_loop(), Future()), copy_context()
    context.run(_ASYNC_CALLER.set, caller)
    try:
        return await caller.loop.run_in_executor(executor, context.run, work)
    finally:
        caller.left.set_result(None)


@cache
def _background_loop(process_id: int) -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    """One for each process, forked ones too. It lasts, since an async client keeps its connections on one loop."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="lessonbook-loop", daemon=True)
    thread.start()
    return loop, thread


def _result_in_background(awaitable: Awaitable[Any]) -> Any:
    with _STARTING_LOOP:
        loop, thread = _background_loop(os.getpid())
    if thread is threading.current_thread():
        if inspect.iscoroutine(awaitable):
            awaitable.close()
        raise RuntimeError("An async chat or embedder cannot wait for another in a Lessonbook. Use AsyncLessonbook.")
    return _result_of(awaitable, _Caller(loop, Future()))


def _result_of(awaitable: Awaitable[Any], caller: _Caller) -> Any:
    # `wait_for` makes a coroutine of any awaitable.
    answer = asyncio.run_coroutine_threadsafe(asyncio.wait_for(awaitable, None), caller.loop)
    try:
        while not wait([answer, caller.left], _LOOP_CHECK_SECONDS, FIRST_COMPLETED).done:
            if not caller.loop.is_running():  # A thread that waited on would keep the process from ending.
                raise RuntimeError("The event loop stopped before the answer came.")
        if caller.left.done():
            raise CallCancelled
        return answer.result()
    finally:
        answer.cancel()


def call_and_wait(function: Callable[[_Given], Any], argument: _Given) -> Any:
    """Call a program's function, which may be async, and block until it has a result."""
    caller = _ASYNC_CALLER.get()
    if caller and caller.left.done():
        raise CallCancelled
    hidden = _ASYNC_CALLER.set(None)  # The function may start work of its own, which outlives this call.
    try:
        result = function(argument)
        if not inspect.isawaitable(result):
            return result
        return _result_of(result, caller) if caller else _result_in_background(result)
    finally:
        _ASYNC_CALLER.reset(hidden)
