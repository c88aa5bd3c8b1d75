"""The status line over a reply. It holds counts only, because it travels with a shared chat."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from weakref import WeakValueDictionary

from lessonbook.app.chat import ChatInjection
from lessonbook.openwebui.host import Emitter, host_version
from lessonbook.openwebui.runtime import Runtime
from lessonbook.records.text import counted

# Time for the host to send its request, which saving the line would hold up. Nobody notices a line that is this late.
_STATUS_DELAY_SECONDS = 0.05


def status_line(chosen: ChatInjection) -> str:
    """One phrase on what the model can read. Blank if this turn has nothing to do with lessons."""
    reply, issues = chosen.reply, len(chosen.injection.known_issues)
    given = Counter(one.placement for one in reply.given if not one.withheld)
    used = given["match"] and given["match"] + given["earlier"]
    if reply.left_out:
        return f"Using {used} of {counted(used + len(reply.left_out), 'lesson')}"
    if used or issues:
        counts = ((used, "lesson"), (issues, "known issue"))
        return f"Using {' and '.join(counted(number, noun) for number, noun in counts if number)}"
    if chosen.new_book:
        return f"Reading {counted(given.total(), 'lesson')}"
    return f"Keeping {counted(given['earlier'], 'earlier lesson')}" if given["earlier"] else ""


class StatusSender:
    """The host saves a line by rewriting the whole chat. From 0.12 it locks the chat for that, so we need not wait."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._pending: WeakValueDictionary[str, asyncio.Task[None]] = WeakValueDictionary()  # by reply

    def start(self, emit: Emitter | None, reply_id: str, line: str) -> Callable[[], Awaitable[None]]:
        """Returns what is left for the chat to await. From 0.12 that is nothing, so one with no time has its line."""

        async def send_after(seconds: float) -> None:
            if emit and line:
                await asyncio.sleep(seconds)
                await emit({"type": "status", "data": {"description": line, "done": True}})

        if line and host_version() >= (0, 12):
            self._pending[reply_id] = self._runtime.spawn(send_after(_STATUS_DELAY_SECONDS))
            return partial(asyncio.sleep, 0)
        return partial(send_after, 0)

    async def finish(self, reply_id: str) -> None:
        """So that a very quick reply does not end without its line."""
        if task := self._pending.get(reply_id):
            await asyncio.wait([task], timeout=1)
