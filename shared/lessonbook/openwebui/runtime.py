"""What each function keeps while it is loaded: its store, its threads and its short background tasks.

All of it hangs off the function's instance, so it goes when the host replaces that instance.
"""

import asyncio
import logging
import threading
import time
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from lessonbook.app.context import Context, check_store_format, open_context
from lessonbook.app.host_state import publish_news
from lessonbook.errors import LessonbookError, describe_error
from lessonbook.openwebui.host import Emitter, store_target, wake_action
from lessonbook.version import __version__

LOG = logging.getLogger("lessonbook")
_REPEAT_ERROR_SECONDS = 3600

_Result = TypeVar("_Result")


async def toast(emit: Emitter | None, kind: str, text: str) -> None:
    """`kind` is success, info, warning or error. The host shows `text` as plain text."""
    if emit:
        with suppress(Exception):  # A closed tab is no reason to fail.
            await emit({"type": "notification", "data": {"type": kind, "content": text}})


class Runtime:
    def __init__(self, file_name: str) -> None:
        self.file_name = file_name
        self._target = store_target()
        self._context: Context | None = None
        self._lock = threading.Lock()
        self._opening = threading.Lock()
        # Our own threads: a stuck store must not use up the host's, which its embedder needs.
        self._threads = ThreadPoolExecutor(8, "lessonbook")
        self._tasks: set[asyncio.Task[None]] = set()
        self._background_tasks: dict[str, Callable[[Context], object] | None] = {}
        self._alarm: asyncio.TimerHandle | None = None
        self._last_time: dict[str, float] = {}
        self._news: dict[str, object] = {f"version:{file_name}": __version__}

    def context(self) -> Context:
        """Blocks. A store that fails to open is tried again at the next call."""
        with self._opening:
            if self._context is None:
                self._context = open_context(self._target, program=f"the function {self.file_name}")
            return self._context

    async def call(self, work: Callable[[Context], _Result], **given: Any) -> _Result:
        """Run a use case off the event loop. `given` sets fields of its context."""

        def run() -> _Result:
            context = self.context()
            check_store_format(context)
            return work(replace(context, **given))

        return await asyncio.get_running_loop().run_in_executor(self._threads, run)

    def due(self, name: str, seconds: float) -> bool:
        """True at most once in `seconds`."""
        now = time.monotonic()
        with self._lock:
            if now - self._last_time.get(name, -seconds - now) < seconds:
                return False
            if len(self._last_time) > 200:
                self._last_time.clear()
            self._last_time[name] = now
            return True

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run a coroutine without waiting for it."""

        def done(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self.report_error(error)

        task = asyncio.get_running_loop().create_task(work)
        self._tasks.add(task)
        task.add_done_callback(done)

    def run_in_background(self, name: str, work: Callable[[Context], object]) -> None:
        """Run slow work in a thread that ends with it. If `name` is running, it runs once more afterwards."""
        with self._lock:
            running = name in self._background_tasks
            self._background_tasks[name] = work
        if not running:
            threading.Thread(
                target=self._run_background_task, args=[name], name=f"lessonbook-{name}", daemon=True
            ).start()

    def wake_later(self, app: Any, seconds: float | None) -> None:
        """Have the Action woken after so long, in place of an earlier such wish. Call it on the event loop."""
        if self._alarm:
            self._alarm.cancel()
        alive = weakref.ref(self)  # A waiting timer must not keep a function that was replaced.

        def ring() -> None:
            if runtime := alive():
                runtime.spawn(wake_action(app))

        self._alarm = None if seconds is None else asyncio.get_running_loop().call_later(max(seconds, 1), ring)

    def busy_with(self, name: str) -> bool:
        return name in self._background_tasks

    def _run_background_task(self, name: str) -> None:
        while True:
            with self._lock:
                work = self._background_tasks.pop(name)
                if work is None:
                    return
                self._background_tasks[name] = None
            try:
                work(self.context())
            except Exception as error:
                self.report_error(error, record=name != "announce")

    def announce(self) -> None:
        """Record this file's version and last failure for the page's health section, once the store takes them."""
        if self._news and self.due("announce", 60):
            self.run_in_background("announce", self._write_news)

    def _write_news(self, context: Context) -> None:
        news = dict(self._news)
        publish_news(context, news)
        with self._lock:
            self._news = {key: value for key, value in self._news.items() if value is not news.get(key)}

    def report_error(self, error: BaseException, *, record: bool = True) -> str:
        """Log a failure, once an hour for each cause, and keep it for the page. Returns the cause."""
        cause = describe_error(error)
        if self.due(f"log {cause}", _REPEAT_ERROR_SECONDS):
            LOG.warning("%s: %s", self.file_name, cause, exc_info=None if isinstance(error, LessonbookError) else error)
            with self._lock:
                self._news["last_error"] = {"at": time.time(), "file": self.file_name, "cause": cause}
            if record:
                self.run_in_background("announce", self._write_news)
        return cause
