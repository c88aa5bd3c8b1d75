"""Records what a reply was given, and shows its status line. The chat goes on meanwhile, even on a locked store."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from typing import Any, TypeVar

from lessonbook.app.context import Context
from lessonbook.app.host_state import publish_settings
from lessonbook.app.injection.candidates import record_injection
from lessonbook.app.injection.turn import ChatInjection
from lessonbook.app.injection.windows import note_window
from lessonbook.app.retention.erase import expire_unrated
from lessonbook.errors import StoreBusyError, StoreError
from lessonbook.openwebui.host.calls import Emitter
from lessonbook.openwebui.host.versions import host_has
from lessonbook.openwebui.runtime import Runtime, toast
from lessonbook.records.actors import User
from lessonbook.records.language import say
from lessonbook.settings import Settings

# A write that has waited so long is dropped. That bounds the queue, which must be empty before the host can exit.
_STALE_SECONDS = 60
# A later write leaves the user's notices for their next chat, since they may have left.
_NOTICE_SECONDS = 5
# How long the host may take over a status line or a toast.
_TAB_SECONDS = 60
# The host saves a status line by rewriting the whole chat, which would hold up its request to the model.
_STATUS_DELAY_SECONDS = 0.05

_Recorded = TypeVar("_Recorded")


def status_line(chosen: ChatInjection) -> str:
    """One phrase on what the model can read. It holds counts only, because it travels with a shared chat.

    Blank if this turn has nothing to do with lessons.
    """
    reply, issues = chosen.reply, len(chosen.injection.known_issues)
    given = Counter(one.placement for one in reply.given if not one.withheld)
    used = given["match"] and given["match"] + given["earlier"]
    if reply.left_out:
        return say("Using {used} of {count} lesson(s)", used=used, count=used + len(reply.left_out))
    if used and issues:
        return say("Using {count} lesson(s) and {issues} known issue(s)", count=used, issues=issues)
    if used or issues:
        return say("Using {count} lesson(s)" if used else "Using {count} known issue(s)", count=used or issues)
    if chosen.new_book:
        return say("Reading {count} lesson(s)", count=given.total())
    return say("Keeping {count} earlier lesson(s)", count=given["earlier"]) if given["earlier"] else ""


class Recorder:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._thread = ThreadPoolExecutor(1, "lessonbook-recorder")
        self._pending: dict[asyncio.Task[Any], str] = {}  # with the reply's id
        self._published: Settings | None = None

    def report(
        self,
        chosen: ChatInjection,
        settings: Settings,
        line: str,
        emit: Emitter | None,
        reader: User | None,
        watched: bool,
    ) -> None:
        """`reader` gets the notices that wait for them. Only a `watched` chat tells what its model's window is."""
        reply, began = chosen.reply, time.monotonic()
        if self._runtime.due("expire unrated", 3600):
            self._published = None  # In case the store was replaced.
            self._runtime.run_in_background(
                "expire unrated", lambda one: expire_unrated(replace(one, settings=settings))
            )

        def record(context: Context) -> list[str]:
            if settings != self._published:
                publish_settings(context, settings)
                self._published = settings
            if watched:
                note_window(context, reply.model, chosen.use)
            in_time = time.monotonic() - began < _NOTICE_SECONDS
            return record_injection(context, reply, chosen.state, reader if in_time else None)

        async def record_and_tell() -> None:
            for notice in await self._in_turn(record):
                await asyncio.wait_for(toast(emit, "info", notice), _TAB_SECONDS)

        async def show_line(emit: Emitter) -> None:
            await asyncio.sleep(_STATUS_DELAY_SECONDS if host_has("chat lock") else 0)
            await asyncio.wait_for(emit({"type": "status", "data": {"description": line, "done": True}}), _TAB_SECONDS)

        if reply.id or chosen.state or settings != self._published:
            self._start(reply.id, record_and_tell())
        if emit and line:
            self._start(reply.id, show_line(emit))

    def write(self, reply_id: str, work: Callable[[Context], object]) -> None:
        self._start(reply_id, self._in_turn(work))

    async def finish(self, reply_id: str, seconds: float) -> None:
        """Wait so long at most for what was started for this reply."""
        if tasks := [task for task, name in self._pending.items() if name == reply_id]:
            await asyncio.wait(tasks, timeout=seconds)

    def _start(self, reply_id: str, work: Coroutine[Any, Any, Any]) -> None:
        task = self._runtime.spawn(work)
        self._pending[task] = reply_id
        task.add_done_callback(self._pending.pop)

    async def _in_turn(self, work: Callable[[Context], _Recorded]) -> _Recorded:
        stale_at = time.monotonic() + _STALE_SECONDS

        def write() -> _Recorded:
            while time.monotonic() < stale_at:
                try:
                    return work(self._runtime.context())
                except StoreBusyError:
                    time.sleep(0.1)
            raise StoreError("The store has taken no writes for a while, so replies are not being recorded.")

        # Shielded, so that the record is still written if the event loop ends first.
        # The context carries the language in which notices are worded.
        return await asyncio.shield(asyncio.get_running_loop().run_in_executor(self._thread, copy_context().run, write))
