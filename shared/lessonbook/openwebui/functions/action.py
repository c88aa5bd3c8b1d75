"""
title: Lessonbook Feedback
description: Thumbs that teach and reinforce lessons, the Lessons page, and the engine behind all three functions.
required_open_webui_version: 0.10.0
"""

import sys
from typing import Any, Literal

from pydantic import BaseModel, Field

from lessonbook.openwebui.dialogs.icons import BOOK_ICON, DOWN_ICON, UP_ICON
from lessonbook.openwebui.engine import LessonEngine
from lessonbook.openwebui.functions.link import LOADED_ACTION, in_host
from lessonbook.openwebui.host.calls import Emitter
from lessonbook.openwebui.host.functions import BUTTON_NAMES


class Action:
    class Valves(BaseModel):
        sharing: Literal["review", "everyone", "off"] = Field(
            default="review",
            description="**review**: each lesson is approved before it reaches others. "
            "**everyone**: users share without review. **off**: no new lessons are shared.",
        )

    def __init__(self) -> None:
        self.valves = self.Valves()
        icons = {"up": UP_ICON, "down": DOWN_ICON, "lessons": BOOK_ICON}
        self.actions = [
            {"id": button, "name": name, "icon_url": icons[button]} for button, name in BUTTON_NAMES.items()
        ]
        self.engine = LessonEngine()
        if in_host():
            self.engine.start()
        else:
            sys.modules[LOADED_ACTION] = self  # type: ignore[assignment]

    async def action(
        self,
        body: dict[str, Any],
        __id__: str | None = None,
        __user__: dict[str, Any] | None = None,
        __request__: Any = None,
        __event_emitter__: Emitter | None = None,
        __event_call__: Emitter | None = None,
    ) -> None:
        button = (__id__ or "").rpartition(".")[2]
        tab = __request__, __event_emitter__, __event_call__
        await self.engine.buttons.press(button, body, __user__ or {}, self.valves.sharing, *tab)
