"""The one engine of a worker: its store, its index and its background work. All three functions call it."""

import asyncio
from contextlib import suppress
from typing import Any

from fastapi import Request
from starlette.types import ASGIApp

from lessonbook.openwebui.background import start_background_tasks
from lessonbook.openwebui.chat.choosing import Chooser
from lessonbook.openwebui.chat.hooks import ChatHooks, HookCall
from lessonbook.openwebui.dialogs.buttons import Buttons
from lessonbook.openwebui.dialogs.capturing import Capturer
from lessonbook.openwebui.events import HostEvents
from lessonbook.openwebui.functions.valves import FilterValves
from lessonbook.openwebui.host.calls import Emitter, host_app
from lessonbook.openwebui.host.functions import wake_engine
from lessonbook.openwebui.page.mounting import Page, mount_page
from lessonbook.openwebui.runtime import ENGINE_FILE, Runtime
from lessonbook.records.language import speak
from lessonbook.version import __version__

# Time for the host to put an Action that is being saved in the place of the one before.
_START_SECONDS = 0.5


class LessonEngine:
    """A function of another version may call `version`, `wake`, `serve_page` and `set_retired`, so those stay."""

    version = __version__

    def __init__(self) -> None:
        self.runtime = Runtime()
        self.chooser = Chooser(self.runtime)
        capturer = Capturer(self.runtime)
        self.buttons = Buttons(self.runtime, capturer, self.wake)
        self._chats = ChatHooks(self.runtime, self.chooser, capturer, self.wake)
        self._events = HostEvents(self.runtime, capturer, self.wake)
        self._page = Page(self.runtime, self.chooser, capturer, self.wake)

    def start(self) -> None:
        """Mount the page, and soon load the lessons and run the jobs that wait."""
        if app := host_app():
            mount_page(app)
            with suppress(RuntimeError):  # Loaded outside the event loop: the first click or chat wakes us.
                asyncio.get_running_loop().call_later(_START_SECONDS, lambda: self.runtime.spawn(wake_engine(app)))

    def wake(self, app: Any, request: Any = None, user: str = "") -> None:
        """Start what background work is due. `user`'s own jobs go through their `request`."""
        if self.runtime.retired:
            return
        self.runtime.note_version(ENGINE_FILE)
        self.runtime.spawn(self.chooser.catch_up(app))
        self.runtime.spawn(start_background_tasks(self.runtime, self.chooser.index_of, app, request, user))

    def set_retired(self, retired: bool) -> None:
        """While another engine has taken over. What is under way, such as an open form, may still end."""
        self.runtime.set_retired(retired)
        if retired:
            self.chooser.forget_index()

    async def filter_hook(
        self,
        hook: str,
        body: dict[str, Any],
        valves: dict[str, Any],
        user: dict[str, Any] | None,
        metadata: dict[str, Any] | None,
        model: dict[str, Any] | None,
        request: Any,
        emit: Emitter | None,
        call: Emitter | None,
    ) -> None:
        """The valves come as plain data, since each pasted file has classes of its own."""
        self.runtime.note_version("filter_lessons.py")
        given = FilterValves.model_construct(**valves), user or {}, {} if metadata is None else metadata, model or {}
        run = {"inlet": self._chats.inlet, "request": self._chats.request, "outlet": self._chats.outlet}[hook]
        try:
            hook_call = HookCall(*given, request, emit, call)
            speak(hook_call.language)
            await run(body, hook_call)
        except Exception as error:
            self.runtime.report_error(error)

    async def host_event(self, event: dict[str, Any], app: Any, first: bool) -> None:
        """Raises StoreError if the event should come again later."""
        self.runtime.note_version("event_sync.py")
        await self._events.take(event, app, first)

    async def serve_page(self, request: Request) -> ASGIApp:
        return await self._page.serve(request)
