"""The thumbs-down dialog from opening to saving."""

from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from lessonbook.app.lessons.browse import abilities_of
from lessonbook.app.lessons.correct import Corrected, Correction, correct_reply, open_form, withdraw_answers
from lessonbook.errors import CredentialError, InvalidInputError, LessonbookError, NotAllowedError
from lessonbook.openwebui.dialogs.form import FeedbackForm, FormAnswer, ask_for_correction, audience_labels
from lessonbook.openwebui.dialogs.form_draft import forget_draft, keeping_draft
from lessonbook.openwebui.dialogs.toasts import (
    SHARED_PLACE_NOTE,
    Teacher,
    audience_name,
    corrected_toast,
    withdrawn_toast,
)
from lessonbook.openwebui.dialogs.user_messages import answer_to, private_messages
from lessonbook.openwebui.host.calls import Emitter, may_regenerate
from lessonbook.openwebui.host.functions import filter_user_valves
from lessonbook.openwebui.host.versions import host_has
from lessonbook.openwebui.runtime import Runtime, toast
from lessonbook.records.actors import User
from lessonbook.records.language import say
from lessonbook.records.lessons import EVERYONE
from lessonbook.records.ratings import Conversation

_DIALOG_TRIES = 5
_LESSONS_OFF = "You have lessons turned off, so none reaches your chats until you turn them on in the Filter's valves."
_FORM_LOST = "The form got no answer; press the thumb again to go on with what you typed."


@dataclass(frozen=True)
class Click:
    conversation: Conversation
    chat_id: str  # also of a temporary chat
    actor: User
    groups: Mapping[str, str]
    request: Any
    emit: Emitter | None
    runtime: Runtime
    run: Callable[..., Coroutine[Any, Any, Any]]  # a use case

    @property
    def teacher(self) -> Teacher:
        return Teacher(self.actor, self.groups, self.conversation.place)


def cause_of(runtime: Runtime, error: Exception) -> str:
    """A user's own mistake does not go into the log."""
    return say(str(error)) if isinstance(error, InvalidInputError | NotAllowedError) else runtime.report_error(error)


async def _first_form(click: Click) -> tuple[FeedbackForm, Correction]:
    actor, where = click.actor, click.conversation
    state, abilities = await click.run(
        lambda context: (open_form(context, actor, where.reply_id), abilities_of(context, actor))
    )
    saved = state.saved if host_has("form") else None  # A plain box can only add a lesson.
    teams = [one for one in abilities.teams if one != EVERYONE] or abilities.teams  # Of several, none is the default.
    team = teams[0] if len(teams) == 1 and host_has("form") and not (saved and saved.text) else None
    start, hint = saved or Correction(), say("Add a lesson and it will remember.")
    if not start.text and (
        said := state.offered or answer_to(await private_messages(where.chat_id, actor.id), where.reply_id)
    ):
        start, hint = replace(start, text=said), say("The lesson below comes from your correction.")
    notes = (
        [say("This is what you saved for this reply.")]
        if saved and saved.text
        else [say("Your thumbs-down is saved."), hint]
    )
    if team and team in abilities.needing_review:
        notes.append(say("Reviewers see a shared lesson before the others do."))
    if not (await filter_user_valves(actor.id)).get("enabled", True):
        notes.append(say(_LESSONS_OFF))
    if where.place.is_shared:
        notes.append(say(SHARED_PLACE_NOTE))
    form = FeedbackForm(
        state,
        audience_labels(abilities, click.teacher),
        where.place,
        " ".join(notes),
        full=saved is not None,
        may_regenerate=await may_regenerate(click.request and click.request.app, actor),
        team=(team, audience_name(team, click.groups)) if team else None,
    )
    return form, replace(start, audience=team or start.audience)


async def run_dialog(click: Click, call: Emitter) -> tuple[Corrected, bool]:
    """Returns what was saved, and whether to answer again. What cannot be saved is offered back with the cause."""
    actor, where = click.actor, click.conversation
    form, start = await _first_form(click)
    answer, corrected = FormAnswer(start), Corrected()
    for _ in range(_DIALOG_TRIES):
        async with keeping_draft(click.emit, where.reply_id):
            answer = await ask_for_correction(call, form, answer)
        if answer.step == "lost" and host_has("form"):
            await toast(click.emit, "info", f"{corrected_toast(corrected, click.teacher)} {say(_FORM_LOST)}")
            return corrected, False
        if answer.step in ("lost", "cancel"):
            break
        if answer.step == "more":
            form = replace(form, full=True)
            continue
        try:
            if answer.step == "withdraw":
                lessons = await click.run(partial(withdraw_answers, actor=actor, reply_id=where.reply_id))
                await forget_draft(click.emit, where.reply_id)
                await toast(click.emit, "info", withdrawn_toast(lessons))
                return corrected, False
            corrected = await click.run(
                partial(correct_reply, actor=actor, conversation=where, correction=answer.correction),
                credential_confirmed=answer.confirms_credential,
            )
        except LessonbookError as error:
            message = f"{say('The lesson was not saved.')} {cause_of(click.runtime, error)}"
            form = replace(form, message=message, asks_about_credential=isinstance(error, CredentialError))
            await toast(click.emit, "error", form.message)
        else:
            await forget_draft(click.emit, where.reply_id)
            break
    in_use = corrected.taught and corrected.taught.lesson.status == "active"
    await toast(click.emit, "success" if in_use else "info", corrected_toast(corrected, click.teacher))
    return corrected, answer.step == "again"
