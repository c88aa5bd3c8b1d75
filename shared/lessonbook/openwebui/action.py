"""
title: Lessonbook Feedback
description: Thumbs that teach, reinforce and correct lessons, and the Lessons page.
required_open_webui_version: 0.10.0
"""

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from lessonbook.errors import InvalidInputError, LessonbookError, NotAllowedError
from lessonbook.learning.ratings import rate
from lessonbook.learning.replies import get_reply
from lessonbook.learning.trust import better_model
from lessonbook.lessons.feedback import Corrected, Correction, apply_correction
from lessonbook.lessons.teaching import Occasion
from lessonbook.openwebui.chores import embed_promptly, start_action_chores
from lessonbook.openwebui.form import FOCUS_FORM_SCRIPT, FormAnswer, ask_for_correction
from lessonbook.openwebui.host import Emitter, host_app, host_groups, host_version, usable_models
from lessonbook.openwebui.icons import BOOK_ICON, DOWN_ICON, UP_ICON
from lessonbook.openwebui.occasion import occasion_of
from lessonbook.openwebui.page.routes import PAGE_PATH, mount_page
from lessonbook.openwebui.runtime import Runtime, toast
from lessonbook.openwebui.toasts import corrected_toast, rated_up_toast
from lessonbook.records.actors import Actor, User
from lessonbook.records.checks import checked_name
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson
from lessonbook.records.ratings import Rated
from lessonbook.store.database import Store
from lessonbook.store.lessons import get_lessons
from lessonbook.store.meta import read_settings

_DOUBLE_CLICK_SECONDS = 2
_DIALOG_TRIES = 4


@dataclass(frozen=True)
class _Click:
    body: dict[str, Any]
    reply_id: str
    actor: Actor
    groups: dict[str, str]
    request: Any
    emit: Emitter | None


def _save_thumb(click: _Click, up: bool, store: Store) -> tuple[Rated, Occasion, list[Lesson]]:
    """Also returns the lessons that the reply was given and that this user can still see."""
    user, chat_id = click.actor.account, str(click.body.get("chat_id") or "")
    with store.write() as connection:
        settings, reply = read_settings(connection), get_reply(connection, click.reply_id, user)
        # The record has the real model, where the click only says "arena".
        model = reply.model if reply else str(click.body.get("model") or "")
        occasion = occasion_of(click.body.get("messages") or [], chat_id, click.reply_id, model, settings, up)
        rated = rate(
            connection,
            settings,
            store.now(),
            click.reply_id,
            user,
            up,
            prompt=occasion.prompt,
            chat_id=occasion.chat_id,
        )
        used = get_lessons(
            connection, [given.lesson_id for given in reply.given if not given.withheld] if reply else []
        )
    return rated, occasion, [old for old in used.values() if old.status != "deleted" and click.actor.receives(old)]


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
            self.runtime.spawn(start_action_chores(self.runtime, app, request, user))
        except Exception as error:
            self.runtime.trouble(error)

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
            user = checked_name((__user__ or {}).get("id") or "", "The user's id")
            groups = await host_groups(user)
            actor = User(user, tuple(groups), (__user__ or {}).get("role") == "admin")
            reply_id = checked_name(body.get("id") or "", "The reply's id")
            click = _Click(body, reply_id, actor, groups, __request__, __event_emitter__)
            button = (__id__ or "").rpartition(".")[2]
            if button == "up":
                rated, _, _ = await self.runtime.call(partial(_save_thumb, click, True))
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

    def _cause(self, error: Exception) -> str:
        """A user's own mistake is not trouble for the log."""
        return str(error) if isinstance(error, InvalidInputError | NotAllowedError) else self.runtime.trouble(error)

    async def _thumbs_down(self, click: _Click, call: Emitter | None) -> None:
        key, now = (click.actor.account, click.reply_id), time.monotonic()
        if key in self._open_dialogs and now - self._open_dialogs[key] < _DOUBLE_CLICK_SECONDS:
            return
        self._open_dialogs[key] = now
        try:
            rated, occasion, given = await self.runtime.call(partial(_save_thumb, click, False))
            corrected, regenerate = await self._teach(click, call, occasion, given) if call else (Corrected(), False)
        finally:
            self._open_dialogs.pop(key, None)
        await toast(click.emit, "success" if corrected.lesson else "info", corrected_toast(corrected, click.groups))
        try:  # It is saved, so nothing that goes wrong from here on may say otherwise.
            if corrected.lesson:
                await embed_promptly(self.runtime, getattr(click.request, "app", None), corrected.lesson.id)
            if regenerate:
                reply = f"document.getElementById({json.dumps('message-' + click.reply_id)})"
                await _run_in_browser(click, f"{reply}?.querySelector('.regenerate-response-button')?.click();")
            await self._mention_better_model(click, rated)
        except Exception as error:
            self.runtime.trouble(error)

    async def _teach(
        self, click: _Click, call: Emitter, occasion: Occasion, given: list[Lesson]
    ) -> tuple[Corrected, bool]:
        """Ask for the correction and save it. What cannot be saved is offered back with the cause."""
        mode = self.valves.sharing
        audiences = {PRIVATE: "Only me"}
        if mode != "off":
            review = ", once an admin approves" if mode == "review" and not click.actor.is_admin else ""
            audiences[EVERYONE] = f"Everyone{review}"
            audiences |= {f"group:{group}": f"The group {name}{review}" for group, name in click.groups.items()}

        def save(correction: Correction, store: Store) -> Corrected:
            with store.write() as connection:
                settings = read_settings(connection)
                return apply_correction(connection, settings, store.now(), click.actor, occasion, correction, mode)

        draft, problem = FormAnswer(Correction()), ""
        for _ in range(_DIALOG_TRIES):
            if host_version() >= (0, 12):
                await _run_in_browser(click, FOCUS_FORM_SCRIPT)
            answer = await ask_for_correction(call, given, audiences, draft, problem)
            if answer is None:
                break
            try:
                return await self.runtime.call(partial(save, answer.correction)), answer.regenerate
            except LessonbookError as error:
                draft, problem = answer, f"The lesson was not saved. {self._cause(error)}"
                await toast(click.emit, "error", problem)
        return Corrected(), False

    async def _mention_better_model(self, click: _Click, rated: Rated) -> None:
        reply = rated.reply
        if reply is None or not (names := await usable_models(click.request, click.actor.account)):
            return

        def find(store: Store) -> str | None:
            with store.read() as connection:
                better = better_model(
                    connection, read_settings(connection), store.now(), reply.model, reply.domain, names
                )
            return better.model if better else None

        if model := await self.runtime.call(find):
            await toast(
                click.emit, "info", f"{names[model]} is rated better for this kind of request ({reply.domain})."
            )
