"""What the Action's three buttons do."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any
from urllib.parse import urlencode

from lessonbook.app.host_state import publish_policy
from lessonbook.app.insights.trust import better_rated
from lessonbook.app.lessons.correct import Corrected
from lessonbook.app.lessons.languages import interface_language
from lessonbook.app.ratings.rate import rate_reply
from lessonbook.app.sharing.reviewers import with_reviews
from lessonbook.errors import InvalidInputError
from lessonbook.openwebui.background import embed_promptly
from lessonbook.openwebui.chat.conversation import placed_conversation, plain_id
from lessonbook.openwebui.dialogs.capturing import Capturer
from lessonbook.openwebui.dialogs.flagging import answer_again
from lessonbook.openwebui.dialogs.form_draft import run_in_browser
from lessonbook.openwebui.dialogs.thumbs_down import Click, cause_of, run_dialog
from lessonbook.openwebui.dialogs.toasts import corrected_toast, rated_up_toast
from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.host.calls import ChatTab, Emitter, host_groups, host_security_policy, usable_models
from lessonbook.openwebui.page.mounting import PAGE_PATH
from lessonbook.openwebui.runtime import Runtime, Wake, toast
from lessonbook.records.actors import User
from lessonbook.records.checks import Name, checked
from lessonbook.records.content_policy import refuses_eval
from lessonbook.records.language import say, speak
from lessonbook.records.lessons import SharingMode, SharingPolicy
from lessonbook.records.ratings import Rated

_DOUBLE_CLICK_SECONDS = 2
_NEW_ANSWER_SECONDS = 3


async def _open_lessons_page(emit: Emitter | None, reply_id: str) -> None:
    path = f"{PAGE_PATH}?{urlencode({'reply': reply_id})}"
    if refuses_eval(host_security_policy()):
        await toast(
            emit,
            "warning",
            say("This server's content security policy disables this button. Go to {path}.", path=PAGE_PATH),
        )
    else:
        url = json.dumps(path)
        await run_in_browser(emit, f"if (!window.open({url}, '_blank')) location.assign({url});")


class Buttons:
    def __init__(self, runtime: Runtime, capturer: Capturer, wake: Wake) -> None:
        self._runtime, self._capturer, self._wake = runtime, capturer, wake
        self._open_dialogs: dict[tuple[str, str], float] = {}

    async def press(
        self,
        button: str,
        body: dict[str, Any],
        user: dict[str, Any],
        sharing: SharingMode,
        request: Any,
        emit: Emitter | None,
        call: Emitter | None,
    ) -> None:
        app, policy = request and request.app, SharingPolicy(sharing)
        async with self._failure_as_toast(emit):
            click = await self._click_of(body, user, policy, request, emit)
            if button in ("up", "down"):
                self._capturer.dismiss(click.actor.id, click.chat_id)
            if button == "up":
                rated = await click.run(lambda context: rate_reply(context, click.actor, click.conversation, True))
                await toast(emit, "success", rated_up_toast(rated))
            elif button == "down":
                dialog = self._runtime.spawn(self._thumbs_down(click, call))
                if not in_host():  # A proxy in front of a host ends a request that stays open while a person types.
                    await dialog
            elif button == "lessons":
                await _open_lessons_page(emit, click.conversation.reply_id)
            else:
                raise InvalidInputError(f"There is no button named {button!r}.")
            self._wake(app, request, click.actor.id)
            if not in_host():  # In a host, waking does this.
                await click.run(lambda context: publish_policy(context, policy))

    @asynccontextmanager
    async def _failure_as_toast(self, emit: Emitter | None) -> AsyncIterator[None]:
        """An exception would leave a lasting error on the reply."""
        try:
            yield
        except Exception as error:
            await toast(emit, "error", f"{say('Not saved.')} {cause_of(self._runtime, error)}")

    async def _click_of(
        self, body: dict[str, Any], user: dict[str, Any], policy: SharingPolicy, request: Any, emit: Emitter | None
    ) -> Click:
        user_id = checked(Name, user.get("id") or "", "The user's id")
        groups = await host_groups(user_id)
        actor = User(user_id, tuple(groups), user.get("role") == "admin", plain_id(user.get("timezone")))
        actor = await self._runtime.call(partial(with_reviews, user=actor))
        speak(await self._runtime.call(partial(interface_language, user=user_id)))
        reply_id = checked(Name, body.get("id") or "", "The reply's id")
        chat_id, model = (str(body.get(name) or "") for name in ("chat_id", "model"))
        conversation = await placed_conversation(body.get("messages") or [], chat_id, reply_id, user_id, model)
        run = partial(self._runtime.call, policy=policy, attended=True)
        return Click(conversation, chat_id, actor, groups, request, emit, self._runtime, run)

    async def _thumbs_down(self, click: Click, call: Emitter | None) -> None:
        key, now = (click.actor.id, click.conversation.reply_id), time.monotonic()
        if key in self._open_dialogs and now - self._open_dialogs[key] < _DOUBLE_CLICK_SECONDS:
            return
        self._open_dialogs[key] = now
        async with self._failure_as_toast(click.emit):
            try:
                rated = await click.run(lambda context: rate_reply(context, click.actor, click.conversation, False))
                corrected, again = await run_dialog(click, call) if call else (Corrected(), False)
            finally:
                self._open_dialogs.pop(key, None)
            if call is None:
                await toast(click.emit, "info", corrected_toast(corrected, click.teacher))
            try:
                await self._after_dialog(click, call, rated, corrected, again)
            except Exception as error:  # It is saved, so no toast may say otherwise.
                self._runtime.report_error(error)

    async def _after_dialog(
        self, click: Click, call: Emitter | None, rated: Rated, corrected: Corrected, again: bool
    ) -> None:
        app, where = click.request and click.request.app, click.conversation
        if taught := corrected.taught:
            await embed_promptly(self._runtime, app, taught.lesson.id)
        if taught and (taught.new or corrected.replaced or corrected.held):
            tab = ChatTab(app, click.request, click.actor.id, click.chat_id, click.emit, call)
            model, delay = rated.reply.model if rated.reply else where.model, again * _NEW_ANSWER_SECONDS
            self._runtime.spawn(self._capturer.after_teaching(tab, taught.lesson.id, where.reply_id, model, delay))
        self._wake(app, click.request, click.actor.id)
        if again:
            await answer_again(click.emit, where.reply_id)
        await _mention_better_model(click, rated)


async def _mention_better_model(click: Click, rated: Rated) -> None:
    reply = rated.reply
    if reply is None or not (names := await usable_models(click.request, click.actor.id)):
        return
    if better := await click.run(lambda context: better_rated(context, reply, names)):
        hint = say(
            "{model} is rated better for this kind of request ({kind}).", model=names[better.model], kind=reply.domain
        )
        await toast(click.emit, "info", hint)
