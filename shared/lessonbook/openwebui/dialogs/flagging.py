"""Tells a user that a reply seems to break a lesson, and answers again if they ask. Nothing here repeats by itself."""

import json

from lessonbook.app.checks.check import Flagged, overrule_checks
from lessonbook.openwebui.dialogs.cards import AGAIN_OPTION, FINE_OPTION, flag_card
from lessonbook.openwebui.dialogs.form_draft import run_in_browser
from lessonbook.openwebui.dialogs.offering import Offering
from lessonbook.openwebui.host.calls import Emitter, model_name_of
from lessonbook.openwebui.host.versions import host_has
from lessonbook.openwebui.runtime import toast
from lessonbook.records.text import counted, quoted


def _reply_element(reply_id: str) -> str:
    return f"document.getElementById({json.dumps('message-' + reply_id)})"


async def answer_again(emit: Emitter | None, reply_id: str) -> None:
    """By the host's own button, which keeps the first reply beside the new one."""
    await run_in_browser(emit, f"{_reply_element(reply_id)}?.querySelector('.regenerate-response-button')?.click();")


async def show_findings(emit: Emitter | None, flagged: int) -> None:
    """The line holds a count only, because it travels with a shared chat."""
    line = f"This reply seems to break {counted(flagged, 'lesson')}" if flagged else "Checked, and marked as fine"
    if emit:
        await emit({"type": "status", "data": {"description": line, "done": True}})


async def offer_fix(offering: Offering, flagged: Flagged) -> None:
    emit, rule = offering.emit, quoted(flagged.lessons[0].text)
    if offering.call is None:
        return
    if flagged.again:
        await toast(emit, "warning", f"This answer seems to break {rule} too. Try another model, or reword the lesson.")
    elif not host_has("cards"):
        await toast(emit, "warning", f"This reply seems to break {rule} Regenerate it to have that lesson stressed.")
    else:
        # The card takes room from the chat, and may push the reply out of sight.
        scroll = f"{_reply_element(flagged.reply.id)}?.scrollIntoView({{ block: 'nearest' }})"
        await run_in_browser(emit, f"setTimeout(() => {scroll}, 500);")
        answer = await offering.ask(flag_card(flagged.lessons, model_name_of(offering.app, flagged.reply.model)))
        if answer and answer[0] == AGAIN_OPTION:
            await answer_again(emit, flagged.reply.id)
        elif answer and answer[0] == FINE_OPTION:
            await offering.run(overrule_checks, flagged.reply.id, [lesson.id for lesson in flagged.lessons])
            await show_findings(emit, 0)
