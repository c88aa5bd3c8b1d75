"""
title: Lessonbook Feedback
description: Thumbs that teach, reinforce and correct lessons, and the Lessons page.
required_open_webui_version: 0.10.0
"""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from lessonbook.app.context import Context
from lessonbook.app.correct import Corrected
from lessonbook.app.insights import better_rated
from lessonbook.app.rate import rate_reply
from lessonbook.errors import InvalidInputError
from lessonbook.openwebui.background import embed_promptly, start_background_tasks
from lessonbook.openwebui.capturing import Capturer
from lessonbook.openwebui.conversation import placed_conversation
from lessonbook.openwebui.flagging import answer_again
from lessonbook.openwebui.form_draft import run_in_browser
from lessonbook.openwebui.host import ChatTab, Emitter, host_app, host_groups, host_security_policy, usable_models
from lessonbook.openwebui.icons import BOOK_ICON, DOWN_ICON, UP_ICON
from lessonbook.openwebui.page.mounting import PAGE_PATH, mount_page
from lessonbook.openwebui.runtime import Runtime, toast
from lessonbook.openwebui.thumbs_down import Click, cause_of, run_dialog
from lessonbook.openwebui.toasts import corrected_toast, rated_up_toast
from lessonbook.records.actors import User
from lessonbook.records.checks import Name, checked
from lessonbook.records.content_policy import refuses_eval
from lessonbook.records.lessons import SharingPolicy
from lessonbook.records.ratings import Rated

_DOUBLE_CLICK_SECONDS = 2
_NEW_ANSWER_SECONDS = 3

_Saved = TypeVar("_Saved")


async def _open_lessons_page(emit: Emitter | None, reply_id: str) -> None:
    path = f"{PAGE_PATH}?{urlencode({'reply': reply_id})}"
    if refuses_eval(host_security_policy()):
        await toast(emit, "warning", f"This server's content security policy disables this button. Go to {PAGE_PATH}.")
    else:
        url = json.dumps(path)
        await run_in_browser(emit, f"if (!window.open({url}, '_blank')) location.assign({url});")


class Action:
    class Valves(BaseModel):
        sharing: Literal["review", "everyone", "off"] = Field(
            default="review",
            description="**review**: an admin approves each lesson before it reaches others. "
            "**everyone**: users share without review. **off**: no new lessons are shared.",
        )

    def __init__(self) -> None:
        self.valves = self.Valves()
        self.actions = [
            {"id": "up", "name": "Good reply: reinforce its lessons", "icon_url": UP_ICON},
            {"id": "down", "name": "Bad reply: teach a lesson", "icon_url": DOWN_ICON},
            {"id": "lessons", "name": "Lessons", "icon_url": BOOK_ICON},
        ]
        self.runtime = Runtime("action_feedback.py")
        self._capturer = Capturer(self.runtime)
        self._open_dialogs: dict[tuple[str, str], float] = {}
        if app := host_app():
            with suppress(RuntimeError):  # Loaded outside the event loop: the first click or chat wakes us.
                asyncio.get_running_loop().call_soon(self.wake_lessonbook, app)

    def wake_lessonbook(self, app: Any, request: Any = None, user: str = "") -> None:
        """Mount the page on this worker and run waiting jobs. The other two functions call this by name."""
        try:
            mount_page(app, self)
            self.runtime.spawn(start_background_tasks(self.runtime, app, self.valves.sharing, request, user))
        except Exception as error:
            self.runtime.report_error(error)

    def follow_reply(self, tab: ChatTab, message_id: str, reply_id: str, messages: list[dict[str, Any]]) -> None:
        """Read that message for a correction, and check that reply. The Filter calls this by name."""
        self.runtime.spawn(self._capturer.after_reply(tab, message_id, reply_id, messages))

    def read_lesson(
        self,
        app: Any,
        user_id: str,
        lesson_id: str,
        chat_id: str = "",
        reply_id: str = "",
        chat_model: str = "",
        emit: Emitter | None = None,
        call: Emitter | None = None,
    ) -> None:
        """Offer fuller words for a new lesson, and look for one that it contradicts. Sync calls this by name."""
        tab = ChatTab(app, None, user_id, chat_id, emit, call)
        self.runtime.spawn(self._capturer.after_teaching(tab, lesson_id, reply_id, chat_model))

    async def action(
        self,
        body: dict[str, Any],
        __id__: str | None = None,
        __user__: dict[str, Any] | None = None,
        __request__: Any = None,
        __event_emitter__: Emitter | None = None,
        __event_call__: Emitter | None = None,
    ) -> None:
        """An exception would leave a lasting error on the reply, so every failure becomes a toast."""
        app = getattr(__request__, "app", None)
        try:
            user = checked(Name, (__user__ or {}).get("id") or "", "The user's id")
            groups = await host_groups(user)
            actor = User(user, tuple(groups), (__user__ or {}).get("role") == "admin")
            reply_id = checked(Name, body.get("id") or "", "The reply's id")
            chat_id, model = (str(body.get(name) or "") for name in ("chat_id", "model"))
            conversation = await placed_conversation(body.get("messages") or [], chat_id, reply_id, user, model)
            click = Click(conversation, chat_id, actor, groups, __request__, __event_emitter__, self.runtime, self._run)
            button = (__id__ or "").rpartition(".")[2]
            if button in ("up", "down"):
                self._capturer.dismiss(user, chat_id)
            if button == "up":
                rated = await self._run(lambda context: rate_reply(context, actor, conversation, True))
                await toast(click.emit, "success", rated_up_toast(rated))
            elif button == "down":
                await self._thumbs_down(click, __event_call__)
            elif button == "lessons":
                mount_page(app, self)
                await _open_lessons_page(click.emit, reply_id)
            else:
                raise InvalidInputError(f"There is no button named {__id__!r}.")
            self.wake_lessonbook(app, __request__, user)
        except Exception as error:
            await toast(__event_emitter__, "error", f"Not saved. {cause_of(self.runtime, error)}")

    async def _run(self, use_case: Callable[[Context], _Saved]) -> _Saved:
        return await self.runtime.call(use_case, policy=SharingPolicy(self.valves.sharing), attended=True)

    async def _thumbs_down(self, click: Click, call: Emitter | None) -> None:
        key, now = (click.actor.id, click.conversation.reply_id), time.monotonic()
        if key in self._open_dialogs and now - self._open_dialogs[key] < _DOUBLE_CLICK_SECONDS:
            return
        self._open_dialogs[key] = now
        try:
            rated = await self._run(lambda context: rate_reply(context, click.actor, click.conversation, False))
            corrected, again = await run_dialog(click, call) if call else (Corrected(), False)
        finally:
            self._open_dialogs.pop(key, None)
        if call is None:
            await toast(click.emit, "info", corrected_toast(corrected, click.groups))
        try:  # It is saved, so nothing that goes wrong from here on may say otherwise.
            app, where = getattr(click.request, "app", None), click.conversation
            if taught := corrected.taught:
                await embed_promptly(self.runtime, app, taught.lesson.id)
            if taught and (taught.new or corrected.replaced or corrected.held):
                tab = ChatTab(app, click.request, click.actor.id, click.chat_id, click.emit, call)
                model, delay = rated.reply.model if rated.reply else where.model, again * _NEW_ANSWER_SECONDS
                self.runtime.spawn(self._capturer.after_teaching(tab, taught.lesson.id, where.reply_id, model, delay))
            if again:
                await answer_again(click.emit, where.reply_id)
            await self._mention_better_model(click, rated)
        except Exception as error:
            self.runtime.report_error(error)

    async def _mention_better_model(self, click: Click, rated: Rated) -> None:
        reply = rated.reply
        if reply is None or not (names := await usable_models(click.request, click.actor.id)):
            return
        if better := await self._run(lambda context: better_rated(context, reply, names)):
            hint = f"{names[better.model]} is rated better for this kind of request ({reply.domain})."
            await toast(click.emit, "info", hint)
