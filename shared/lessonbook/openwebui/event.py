"""
title: Lessonbook Sync
description: Makes the host's own thumbs, provider errors and deletions count in Lessonbook.
required_open_webui_version: 0.10.0
"""

from typing import Any

from lessonbook.openwebui.host import wake_action
from lessonbook.openwebui.runtime import Runtime


class Event:
    def __init__(self) -> None:
        self._runtime = Runtime("event_sync.py")

    async def event(self, event: dict[str, Any], __app__: Any = None) -> None:
        self._runtime.announce()
        if self._runtime.due("wake", 60):
            await wake_action(__app__)
