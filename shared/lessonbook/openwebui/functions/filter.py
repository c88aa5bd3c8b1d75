"""
title: Lessonbook Filter
description: Puts the lessons that fit a prompt, and the model's known issues, before the question.
required_open_webui_version: 0.10.0
"""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field

from lessonbook.openwebui.functions.link import our_engine
from lessonbook.openwebui.functions.valves import FilterValves

_REMIND_SECONDS = 600


class Filter:
    """Hands each hook to the engine in action_feedback.py. No failure in here may fail a chat."""

    class Valves(FilterValves):
        pass

    class UserValves(BaseModel):
        enabled: bool = Field(True, description="Use lessons and known issues in my chats.")
        offers: bool = Field(
            True,
            description="Have a model read my chats and lessons in the background, to offer rules and check replies.",
        )

    def __init__(self) -> None:
        self.valves = self.Valves()
        self._told_at: dict[str, float] = {}  # by the admin's id, or blank for the log

    async def inlet(
        self,
        body: dict[str, Any],
        __user__: dict[str, Any] | None = None,
        __metadata__: dict[str, Any] | None = None,
        __model__: dict[str, Any] | None = None,
        __request__: Any = None,
        __event_emitter__: Any = None,
    ) -> dict[str, Any]:
        """Note what the user typed, before the host wraps it in templates."""
        return await self._hand_over("inlet", body, __user__, __metadata__, __model__, __request__, __event_emitter__)

    async def request(
        self,
        body: dict[str, Any],
        __metadata__: dict[str, Any] | None = None,
        __user__: dict[str, Any] | None = None,
        __model__: dict[str, Any] | None = None,
        __request__: Any = None,
        __event_emitter__: Any = None,
    ) -> dict[str, Any]:
        """Choose the lessons and attach them. This runs after the host's own searches, before every provider call."""
        return await self._hand_over("request", body, __user__, __metadata__, __model__, __request__, __event_emitter__)

    async def outlet(
        self,
        body: dict[str, Any],
        __user__: dict[str, Any] | None = None,
        __metadata__: dict[str, Any] | None = None,
        __model__: dict[str, Any] | None = None,
        __request__: Any = None,
        __event_emitter__: Any = None,
        __event_call__: Any = None,
    ) -> dict[str, Any]:
        """Have the user's message read for a correction, and the reply checked."""
        given = __user__, __metadata__, __model__, __request__, __event_emitter__, __event_call__
        return await self._hand_over("outlet", body, *given)

    async def _hand_over(
        self,
        hook: str,
        body: dict[str, Any],
        user: Any,
        metadata: Any,
        model: Any,
        request: Any,
        emit: Any,
        call: Any = None,
    ) -> dict[str, Any]:
        """The engine changes `body` in place."""
        try:
            engine = await our_engine(getattr(request, "app", None), "filter_lessons.py")
            await engine.filter_hook(hook, body, self.valves.model_dump(), user, metadata, model, request, emit, call)
        except Exception as error:
            await self._tell_admin(f"Lessonbook gives no lessons. {error}", user or {}, emit)
        return body

    async def _tell_admin(self, text: str, user: dict[str, Any], emit: Any) -> None:
        if self._is_due(""):
            logging.getLogger("lessonbook").warning(text)
        if emit and user.get("role") == "admin" and self._is_due(str(user.get("id"))):
            with suppress(Exception):  # A closed tab is no reason to fail.
                await asyncio.wait_for(emit({"type": "notification", "data": {"type": "warning", "content": text}}), 1)

    def _is_due(self, listener: str) -> bool:
        if listener in self._told_at and time.monotonic() - self._told_at[listener] < _REMIND_SECONDS:
            return False
        self._told_at[listener] = time.monotonic()
        return True
