"""What we keep of the conversation in which a reply was rated."""

from typing import Any

from lessonbook.lessons.teaching import Occasion
from lessonbook.matching.views import MAX_VIEW_CHARS, subject_turn
from lessonbook.openwebui.host import is_temporary_chat
from lessonbook.openwebui.messages import prompt_and_previous
from lessonbook.records.privacy import redact
from lessonbook.records.text import clipped
from lessonbook.settings import Settings


def occasion_of(
    messages: list[dict[str, Any]], chat_id: str, reply_id: str, model: str, settings: Settings, up: bool = False
) -> Occasion:
    """`messages` end at the rated reply. Nothing of a temporary chat is kept."""
    if is_temporary_chat(chat_id):
        return Occasion("", "", reply_id, model)
    prompt, previous = prompt_and_previous(messages)
    # A follow-up such as "now in German" does not name its subject, so the turn that does is kept with it.
    if turn := subject_turn(prompt, previous):
        # Redacted before it is cut, since half of a key would go unrecognised.
        subject = clipped(redact(turn, settings), MAX_VIEW_CHARS)
        # A thumbs-up on "shorter" must not widen a lesson to every "shorter".
        prompt = subject if up else f"{subject}\n{prompt}"
    return Occasion(redact(prompt, settings), chat_id, reply_id, model)
