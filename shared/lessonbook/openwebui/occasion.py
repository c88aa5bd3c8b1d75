"""What we keep of the conversation in which a reply was rated."""

from typing import Any

from lessonbook.lessons.teaching import Occasion
from lessonbook.matching.views import prompt_views
from lessonbook.openwebui.host import is_temporary_chat
from lessonbook.openwebui.messages import prompt_and_previous
from lessonbook.records.privacy import redact
from lessonbook.settings import Settings


def occasion_of(
    messages: list[dict[str, Any]], chat_id: str, reply_id: str, model: str, settings: Settings, up: bool = False
) -> Occasion:
    """`messages` end at the rated reply. Nothing of a temporary chat is kept."""
    if is_temporary_chat(chat_id):
        return Occasion("", "", reply_id, model)
    prompt, previous = prompt_and_previous(messages)
    # A follow-up such as "now in German" does not name its subject, so the turn that does is kept with it.
    # Redacted first: a view is a cut of its turn, and half of a key would go unrecognised.
    earlier = [redact(turn, settings) for turn in previous]
    if subject := next((view.text for view in prompt_views(prompt, earlier) if view.carried), None):
        # A thumbs-up on "shorter" must not widen a lesson to every "shorter".
        prompt = subject if up else f"{subject}\n{prompt}"
    return Occasion(redact(prompt, settings), chat_id, reply_id, model)
