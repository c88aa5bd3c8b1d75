"""What we keep of the conversation in which a reply was rated."""

from typing import Any

from lessonbook.lessons.teaching import Occasion
from lessonbook.openwebui.host import is_temporary_chat
from lessonbook.openwebui.messages import prompt_and_previous
from lessonbook.privacy import redact
from lessonbook.settings import Settings

# A prompt as short as "and in German?" does not name its subject; the turn before it does. In UTF-8 bytes, which
# weigh a Chinese character about as three letters.
_FOLLOW_UP_BYTES = 20


def occasion_of(
    messages: list[dict[str, Any]], chat_id: str, reply_id: str, model: str, settings: Settings
) -> Occasion:
    """`messages` end at the rated reply. Nothing of a temporary chat is kept."""
    if is_temporary_chat(chat_id):
        return Occasion("", "", reply_id, model)
    prompt, previous = prompt_and_previous(messages)
    if previous and len(prompt[:_FOLLOW_UP_BYTES].encode(errors="replace")) < _FOLLOW_UP_BYTES:
        prompt = f"{previous[-1]}\n{prompt}"
    return Occasion(redact(prompt, settings), chat_id, reply_id, model)
