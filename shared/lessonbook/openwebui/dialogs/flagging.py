"""Tells a user that a reply seems to break a lesson, and answers again if they ask. Nothing here repeats by itself."""

import json

from lessonbook.app.checks.check import Flagged, overrule_checks
from lessonbook.openwebui.dialogs.cards import AGAIN_OPTION, FINE_OPTION, flag_card
from lessonbook.openwebui.dialogs.form_draft import run_in_browser
from lessonbook.openwebui.dialogs.offering import Offering
from lessonbook.openwebui.host.calls import Emitter, may_regenerate, model_name_of
from lessonbook.openwebui.host.versions import host_has
from lessonbook.openwebui.runtime import toast
from lessonbook.records.language import say
from lessonbook.records.text import quoted


def _reply_element(reply_id: str) -> str:
    return f"document.getElementById({json.dumps('message-' + reply_id)})"


async def answer_again(emit: Emitter | None, reply_id: str) -> None:
    """By the host's own button, which keeps the first reply beside the new one.

    The click does not bubble: side by side, the column around the button would select the old reply again.
    """
    button = f"{_reply_element(reply_id)}?.querySelector('.regenerate-response-button')"
    await run_in_browser(emit, f"{button}?.dispatchEvent(new MouseEvent('click'));")


async def show_findings(emit: Emitter | None, flagged: int) -> None:
    """The line holds a count only, because it travels with a shared chat."""
    line = say(
        "This reply seems to break {count} lesson(s)" if flagged else "Checked, and marked as fine", count=flagged
    )
    if emit:
        await emit({"type": "status", "data": {"description": line, "done": True}})


async def offer_fix(offering: Offering, flagged: Flagged) -> None:
    emit, rule = offering.emit, quoted(flagged.lessons[0].text)
    if offering.call is None:
        return
    if flagged.again:
        await toast(
            emit,
            "warning",
            say("This answer seems to break {lesson} too. Try another model, or reword the lesson.", lesson=rule),
        )
    elif not host_has("cards"):
        await toast(
            emit,
            "warning",
            say("This reply seems to break {lesson} Regenerate it to have that lesson stressed.", lesson=rule),
        )
    else:
        # The card takes room from the chat, and may push the reply out of sight.
        scroll = f"{_reply_element(flagged.reply.id)}?.scrollIntoView({{ block: 'nearest' }})"
        await run_in_browser(emit, f"setTimeout(() => {scroll}, 500);")
        model, may = (
            model_name_of(offering.app, flagged.reply.model),
            await may_regenerate(offering.app, offering.actor),
        )
        answer = await offering.ask(flag_card(flagged.lessons, model, may))
        if answer and answer[0] == say(AGAIN_OPTION):
            await answer_again(emit, flagged.reply.id)
        elif answer and answer[0] == say(FINE_OPTION):
            await offering.run(overrule_checks, flagged.reply.id, [lesson.id for lesson in flagged.lessons])
            await show_findings(emit, 0)
