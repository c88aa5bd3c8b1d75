"""
title: Lessonbook Sync
description: Makes the host's own thumbs, provider errors and deletions count in Lessonbook.
required_open_webui_version: 0.10.0
"""

import asyncio
import logging
from copy import deepcopy
from typing import Any

from lessonbook.openwebui.functions.link import our_engine

# The host does not send an event twice, so we wait out a store that is away, or an Action that is being replaced.
_EVENT_WAITS_SECONDS = (0, 2, 5, 15, 60, 120, 300, 600)
# Any other event only wakes the engine, as the next one will.
_AWAITED_EVENTS = ("feedback.", ".deleted", "chat.failed")


class Event:
    """Hands each of the host's events to the engine in action_feedback.py."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    async def event(self, event: dict[str, Any], __app__: Any = None) -> None:
        """Returns at once, since the host's next Event function waits for us. That one gets the same dict."""
        task = asyncio.create_task(self._see_through(deepcopy(event), __app__))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _see_through(self, event: dict[str, Any], app: Any) -> None:
        name, subject = str(event.get("event")), (event.get("subject") or {}).get("id")
        for seconds in _EVENT_WAITS_SECONDS:
            await asyncio.sleep(seconds)
            try:
                engine = await our_engine(app, "event_sync.py")
                await engine.host_event(event, app, first=not seconds)
                return
            except Exception as error:
                cause = error
            if not any(word in name for word in _AWAITED_EVENTS):
                return
        logging.getLogger("lessonbook").warning(
            "event_sync.py: gave up on the event %s of %s. %s", name, subject, cause
        )
