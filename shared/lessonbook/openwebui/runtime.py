"""What the engine keeps while it is loaded: its store, its threads and its short background tasks."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from lessonbook.app.context import Context, check_store_format, open_context
from lessonbook.app.insights.observing import publish_observations
from lessonbook.app.jobs.model_calls import day_of
from lessonbook.errors import LessonbookError, describe_error
from lessonbook.openwebui.host.calls import Emitter, store_target
from lessonbook.openwebui.host.functions import wake_engine
from lessonbook.records.health import LastError, Observations, Shortfall
from lessonbook.version import __version__

ENGINE_FILE = "action_feedback.py"
LOG = logging.getLogger("lessonbook")
_REPEAT_ERROR_SECONDS = 3600
# The chat gets on its way meanwhile, and those of a burst are reported together.
_REPORT_DELAY_SECONDS = 0.05

_Result = TypeVar("_Result")


class Wake(Protocol):
    """Starts what background work is due. `user`'s own jobs go through their `request`."""

    def __call__(self, app: Any, request: Any = None, user: str = "") -> None: ...


async def toast(emit: Emitter | None, kind: str, text: str) -> None:
    """`kind` is success, info, warning or error. The host shows `text` as plain text."""
    if emit:
        with suppress(Exception):  # A closed tab is no reason to fail.
            await emit({"type": "notification", "data": {"type": kind, "content": text}})


class Runtime:
    def __init__(self) -> None:
        self.retired = False
        self._target = store_target()
        self._context: Context | None = None
        self._lock = threading.Lock()
        self._opening = threading.Lock()
        self._publishing = threading.Lock()
        # Our own threads: a stuck store must not use up the host's, which its embedder needs.
        self._threads = ThreadPoolExecutor(8, "lessonbook")
        # One at a time bounds their memory, and no chat waits for a thread behind them.
        self.import_thread = ThreadPoolExecutor(1, "lessonbook-import")
        self._tasks: set[asyncio.Task[None]] = set()
        self._background_tasks: dict[str, Callable[[Context], object] | None] = {}
        self._alarm: asyncio.TimerHandle | None = None
        self._last_time: dict[str, float] = {}
        self._seen = Observations()
        self._noted_files: set[str] = set()

    def context(self) -> Context:
        """Blocks. A store that fails to open is tried again at the next call."""
        with self._opening:
            if self._context is None:
                self._context = open_context(self._target, program=f"the function {ENGINE_FILE}")
            return self._context

    async def call(
        self, work: Callable[[Context], _Result], threads: ThreadPoolExecutor | None = None, **given: Any
    ) -> _Result:
        """Run a use case off the event loop. `given` sets fields of its context."""

        def run() -> _Result:
            context = self.context()
            check_store_format(context)
            return work(replace(context, **given))

        return await asyncio.get_running_loop().run_in_executor(threads or self._threads, run)

    def due(self, name: str, seconds: float) -> bool:
        """True at most once in `seconds`."""
        now = time.monotonic()
        with self._lock:
            if now - self._last_time.get(name, -seconds - now) < seconds:
                return False
            if len(self._last_time) > 10_000:
                self._last_time.clear()
            self._last_time[name] = now
            return True

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run a coroutine without waiting for it."""

        def done(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self.report_error(error)

        task = asyncio.get_running_loop().create_task(work)
        self._tasks.add(task)
        task.add_done_callback(done)
        return task

    def run_in_background(self, name: str, work: Callable[[Context], object]) -> None:
        """Run slow work in a thread that ends with it. If `name` is running, it runs once more afterwards."""
        with self._lock:
            running = name in self._background_tasks
            self._background_tasks[name] = work
        if not running:
            thread = threading.Thread(
                target=self._run_background_task, args=[name], name=f"lessonbook-{name}", daemon=True
            )
            try:
                thread.start()
            except RuntimeError:
                del self._background_tasks[name]
                raise

    def wake_later(self, app: Any, seconds: float | None) -> None:
        """Have the engine woken after so long, unless it will be sooner. Call it on the event loop."""
        if seconds is None or self.retired:
            return
        loop = asyncio.get_running_loop()
        at = loop.time() + max(seconds, 1)
        if self._alarm:
            if self._alarm.when() <= at:
                return
            self._alarm.cancel()

        def ring() -> None:
            self._alarm = None
            self.spawn(wake_engine(app))

        self._alarm = loop.call_at(at, ring)

    def set_retired(self, retired: bool) -> None:
        """A retired engine takes no further job, and has no timer that would keep it in memory."""
        self.retired = retired
        if self._alarm:
            self._alarm.cancel()
            self._alarm = None

    def busy_with(self, name: str) -> bool:
        return name in self._background_tasks

    async def wait_for_background(self, name: str, seconds: float) -> None:
        """Until that work has ended, or for so long. It goes on either way."""
        for _ in range(int(seconds * 100)):
            if not self.busy_with(name):
                break
            await asyncio.sleep(0.01)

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
                if name == "announce":
                    self._log_error(error)
                else:
                    self.report_error(error)

    def note_version(self, file_name: str) -> None:
        """That file has run."""
        if file_name not in self._noted_files:
            self._noted_files.add(file_name)
            with self._lock:
                self._seen.versions[file_name] = __version__
            self._publish_soon()

    def note_chat(self, began_at: float, shortfall: Shortfall | None, *, failed: bool) -> None:
        with self._lock:
            if shortfall:
                self._seen.shortfalls[day_of(began_at), shortfall] += 1
            if not failed:
                self._seen.good_chat_at = max(self._seen.good_chat_at, began_at)
        self._publish_soon()

    def _publish_soon(self) -> None:
        def publish_after_delay(context: Context) -> None:
            time.sleep(_REPORT_DELAY_SECONDS)
            self.publish(context)

        with suppress(RuntimeError):  # No thread can be started. What was seen stays, and no chat fails for it.
            self.run_in_background("announce", publish_after_delay)

    def publish(self, context: Context) -> None:
        """Blocks. What the store does not take is kept for the next time."""
        with self._publishing:
            with self._lock:
                seen, self._seen = self._seen, Observations()
            try:
                if seen != Observations():
                    publish_observations(context, seen)
            except Exception:
                with self._lock:
                    self._seen.add_earlier(seen)
                raise

    def report_error(self, error: BaseException) -> str:
        """Log a failure, and keep it for the page. Returns the cause."""
        cause = self._log_error(error)
        with self._lock:
            self._seen.error = LastError(time.time(), ENGINE_FILE, cause)
        self._publish_soon()
        return cause

    def _log_error(self, error: BaseException) -> str:
        """Once an hour for each cause."""
        cause = describe_error(error)
        if self.due(f"log {cause}", _REPEAT_ERROR_SECONDS):
            LOG.warning("Lessonbook: %s", cause, exc_info=None if isinstance(error, LessonbookError) else error)
        return cause
