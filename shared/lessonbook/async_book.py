"""`AsyncLessonbook`: the calls of a `Lessonbook`, run in threads so that they can be awaited."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from lessonbook.app.awaiting import run_in_thread
from lessonbook.book import Lessonbook, check_options
from lessonbook.errors import StoreError
from lessonbook.records.models import ChatFunction, Embedder
from lessonbook.settings import Settings

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
# Calls beyond these wait their turn. Those that may ask a model have threads apart, so that a slow model holds up no
# injection, and a `chat` may itself search the book.
_STORE_THREADS = 16
_MODEL_THREADS = 32


def _awaited(
    method: Callable[Concatenate[Lessonbook, _Arguments], _Result], *, asks_model: bool = False
) -> Callable[Concatenate["AsyncLessonbook", _Arguments], Coroutine[Any, Any, _Result]]:
    @wraps(method, assigned=("__name__", "__doc__", "__annotations__"))
    async def call(self: "AsyncLessonbook", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        return await self._run(lambda book: method(book, *args, **kwargs), asks_model)

    call.__qualname__ = f"AsyncLessonbook.{method.__name__}"
    return call


class AsyncLessonbook:
    """A `Lessonbook` whose calls are awaited. The store is opened by `async with`, or else by the first call.

    An async `chat` or embedder is awaited on the loop that made the call. A cancelled call asks neither any more, and
    what it had stored by then stays.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] = "lessons.db",
        *,
        embedder: Embedder | None = None,
        clock: Callable[[], float] | None = None,
        chat: ChatFunction | None = None,
        settings: Settings | None = None,
        max_episodes: int | None = None,
        create: bool = True,
    ) -> None:
        check_options(store, embedder, clock, chat, settings, max_episodes, create)
        self._open = partial(
            Lessonbook,
            store,
            embedder=embedder,
            clock=clock,
            chat=chat,
            settings=settings,
            max_episodes=max_episodes,
            create=create,
        )
        self._book: Lessonbook | None = None
        self._opening = threading.Lock()
        self._closing: Future[None] | None = None
        # Not the loop's default executor: a call holds its thread while an async client may need one of those for DNS.
        self._store_threads = ThreadPoolExecutor(_STORE_THREADS, "lessonbook-store")
        self._model_threads = ThreadPoolExecutor(_MODEL_THREADS, "lessonbook-model")

    def _opened(self) -> Lessonbook:
        with self._opening:
            self._book = self._book or self._open()
            return self._book

    def _refuse_if_closed(self) -> None:
        if self._closing:
            raise StoreError("This Lessonbook is closed.")

    async def _run(self, work: Callable[[Lessonbook], _Result], asks_model: bool = False) -> _Result:
        self._refuse_if_closed()
        threads = self._model_threads if asks_model else self._store_threads
        return await run_in_thread(threads, lambda: work(self._opened()))

    def _finish_and_close(self) -> None:
        self._model_threads.shutdown()
        self._store_threads.shutdown()
        if self._book:
            self._book.close()

    async def __aenter__(self) -> Self:
        try:
            await self._run(lambda book: None)
        except asyncio.CancelledError:  # The store may still open, and nobody would close it.
            self._start_closing()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def _start_closing(self) -> Future[None]:
        if self._closing is None:
            closer = ThreadPoolExecutor(1, "lessonbook-close")
            self._closing = closer.submit(self._finish_and_close)
            closer.shutdown(wait=False)
        return self._closing

    async def close(self) -> None:
        """Refuse new calls, wait for those that were made, and release the store."""
        await asyncio.shield(asyncio.wrap_future(self._start_closing()))

    add_lesson = _awaited(Lessonbook.add_lesson, asks_model=True)
    add_lessons = _awaited(Lessonbook.add_lessons, asks_model=True)
    learn_from = _awaited(Lessonbook.learn_from, asks_model=True)
    # mypy objects that `**changes` could hold a "self". It infers the right signature all the same.
    edit_lesson = _awaited(Lessonbook.edit_lesson, asks_model=True)  # type: ignore[arg-type]
    pause_lesson = _awaited(Lessonbook.pause_lesson)
    restore_lesson = _awaited(Lessonbook.restore_lesson, asks_model=True)
    delete_lesson = _awaited(Lessonbook.delete_lesson)
    propose_lesson = _awaited(Lessonbook.propose_lesson, asks_model=True)
    lessons = _awaited(Lessonbook.lessons)
    search = _awaited(Lessonbook.search)
    inject_for = _awaited(Lessonbook.inject_for)
    inject_into = _awaited(Lessonbook.inject_into)
    report_outcome = _awaited(Lessonbook.report_outcome)
    check_reply = _awaited(Lessonbook.check_reply, asks_model=True)
    replay = _awaited(Lessonbook.replay, asks_model=True)
    log_error = _awaited(Lessonbook.log_error)
    fixes_for = _awaited(Lessonbook.fixes_for)
    resolve = _awaited(Lessonbook.resolve, asks_model=True)
    known_issues = _awaited(Lessonbook.known_issues)
    trust = _awaited(Lessonbook.trust)
    best_model = _awaited(Lessonbook.best_model)
    lift = _awaited(Lessonbook.lift)
    remember = _awaited(Lessonbook.remember)
    recall = _awaited(Lessonbook.recall)
    tried_before = _awaited(Lessonbook.tried_before)
    recent = _awaited(Lessonbook.recent)
    forget = _awaited(Lessonbook.forget)
    stats = _awaited(Lessonbook.stats)


def blocking_book(book: Lessonbook | AsyncLessonbook) -> Lessonbook:
    """For an integration that takes either kind of book, in its blocking hooks."""
    if isinstance(book, Lessonbook):
        return book
    book._refuse_if_closed()
    return book._opened()


async def run_on_book(book: Lessonbook | AsyncLessonbook, work: Callable[[Lessonbook], _Result]) -> _Result:
    """For an integration that takes either kind of book, in its async hooks."""
    return await (asyncio.to_thread(work, book) if isinstance(book, Lessonbook) else book._run(work))
