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
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from lessonbook.app.browse import abilities_of
from lessonbook.app.context import Context
from lessonbook.app.correct import Corrected, Correction, correct_reply, lessons_of_reply
from lessonbook.app.insights import better_rated
from lessonbook.app.rate import rate_reply
from lessonbook.errors import InvalidInputError, LessonbookError, NotAllowedError
from lessonbook.openwebui.background import embed_promptly, start_background_tasks
from lessonbook.openwebui.conversation import conversation_of
from lessonbook.openwebui.form import FOCUS_FORM_SCRIPT, FormAnswer, ask_for_correction, audience_labels, host_has_form
from lessonbook.openwebui.host import Emitter, host_app, host_groups, usable_models
from lessonbook.openwebui.icons import BOOK_ICON, DOWN_ICON, UP_ICON
from lessonbook.openwebui.page.mounting import PAGE_PATH, mount_page
from lessonbook.openwebui.runtime import Runtime, toast
from lessonbook.openwebui.toasts import corrected_toast, rated_up_toast
from lessonbook.records.actors import User
from lessonbook.records.checks import Name, checked
from lessonbook.records.lessons import SharingPolicy
from lessonbook.records.ratings import Conversation, Rated

_DOUBLE_CLICK_SECONDS = 2
_DIALOG_TRIES = 4

_Saved = TypeVar("_Saved")


@dataclass(frozen=True)
class _Click:
    conversation: Conversation
    actor: User
    groups: dict[str, str]
    request: Any
    emit: Emitter | None


async def _run_in_browser(click: _Click, code: str) -> None:
    if click.emit:
        await click.emit({"type": "execute", "data": {"code": code}})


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
            conversation = conversation_of(body.get("messages") or [], chat_id, reply_id, model)
            click = _Click(conversation, actor, groups, __request__, __event_emitter__)
            button = (__id__ or "").rpartition(".")[2]
            if button == "up":
                rated = await self._run(lambda context: rate_reply(context, actor, conversation, True))
                await toast(click.emit, "success", rated_up_toast(rated))
            elif button == "down":
                await self._thumbs_down(click, __event_call__)
            elif button == "lessons":
                mount_page(app, self)
                url = json.dumps(f"{PAGE_PATH}?{urlencode({'reply': reply_id})}")
                await _run_in_browser(click, f"if (!window.open({url}, '_blank')) location.assign({url});")
            else:
                raise InvalidInputError(f"There is no button named {__id__!r}.")
            self.wake_lessonbook(app, __request__, user)
        except Exception as error:
            await toast(__event_emitter__, "error", f"Not saved. {self._cause(error)}")

    async def _run(self, use_case: Callable[[Context], _Saved]) -> _Saved:
        return await self.runtime.call(use_case, policy=SharingPolicy(self.valves.sharing), attended=True)

    def _cause(self, error: Exception) -> str:
        """A user's own mistake does not go into the log."""
        return (
            str(error) if isinstance(error, InvalidInputError | NotAllowedError) else self.runtime.report_error(error)
        )

    async def _thumbs_down(self, click: _Click, call: Emitter | None) -> None:
        key, now = (click.actor.id, click.conversation.reply_id), time.monotonic()
        if key in self._open_dialogs and now - self._open_dialogs[key] < _DOUBLE_CLICK_SECONDS:
            return
        self._open_dialogs[key] = now
        try:
            rated = await self._run(lambda context: rate_reply(context, click.actor, click.conversation, False))
            corrected, regenerate = await self._teach(click, call) if call else (Corrected(), False)
        finally:
            self._open_dialogs.pop(key, None)
        in_use = corrected.taught and corrected.taught.lesson.status == "active"
        await toast(click.emit, "success" if in_use else "info", corrected_toast(corrected, click.groups))
        try:  # It is saved, so nothing that goes wrong from here on may say otherwise.
            if corrected.taught:
                await embed_promptly(self.runtime, getattr(click.request, "app", None), corrected.taught.lesson.id)
            if regenerate:
                reply = f"document.getElementById({json.dumps('message-' + click.conversation.reply_id)})"
                await _run_in_browser(click, f"{reply}?.querySelector('.regenerate-response-button')?.click();")
            await self._mention_better_model(click, rated)
        except Exception as error:
            self.runtime.report_error(error)

    async def _teach(self, click: _Click, call: Emitter) -> tuple[Corrected, bool]:
        """Ask for the correction and save it. What cannot be saved is offered back with the cause."""
        actor, conversation = click.actor, click.conversation
        given, abilities = await self._run(
            lambda context: (lessons_of_reply(context, actor, conversation.reply_id), abilities_of(context, actor))
        )
        audiences = audience_labels(abilities, click.groups)
        draft, problem = FormAnswer(Correction()), ""
        for _ in range(_DIALOG_TRIES):
            if host_has_form():
                await _run_in_browser(click, FOCUS_FORM_SCRIPT)
            answer = await ask_for_correction(call, given, audiences, draft, problem)
            if answer is None:
                break
            try:
                save = partial(correct_reply, actor=actor, conversation=conversation, correction=answer.correction)
                return await self._run(save), answer.regenerate
            except LessonbookError as error:
                draft, problem = answer, f"The lesson was not saved. {self._cause(error)}"
                await toast(click.emit, "error", problem)
        return Corrected(), False

    async def _mention_better_model(self, click: _Click, rated: Rated) -> None:
        reply = rated.reply
        if reply is None or not (names := await usable_models(click.request, click.actor.id)):
            return
        if better := await self._run(lambda context: better_rated(context, reply, names)):
            hint = f"{names[better.model]} is rated better for this kind of request ({reply.domain})."
            await toast(click.emit, "info", hint)
