"""Reading the user's words from a request, and putting our block into it."""

from dataclasses import dataclass
from typing import Any

from lessonbook.matching.views import MAX_EARLIER_TURNS
from lessonbook.openwebui.host import is_temporary_chat
from lessonbook.records.ratings import Conversation

_ANCHOR_CHARS = 200


@dataclass(frozen=True)
class Turn:
    """Finds a user message again after the host has wrapped it in a template or added messages after it."""

    number: int  # among the user's messages
    ending: str


def _is_text_part(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") == "text" and isinstance(part.get("text"), str)


def message_text(message: dict[str, Any]) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if _is_text_part(part))
    return content if isinstance(content, str) else ""


def own_words(message: dict[str, Any]) -> str:
    """A message's text without the list of attachments that the host puts first."""
    text = message_text(message)
    if text.startswith("<attached_files>"):
        text = text.partition("</attached_files>")[2]
    return text.strip()


def user_positions(messages: object) -> list[int]:
    listed = messages if isinstance(messages, list) else []
    return [at for at, message in enumerate(listed) if isinstance(message, dict) and message.get("role") == "user"]


def prompt_and_previous(messages: list[dict[str, Any]], typed: object = None) -> tuple[str, list[str]]:
    """The prompt and the user's turns before it. `typed` is the host's clean copy of the prompt, if it has one."""
    turns = [own_words(messages[at]) for at in user_positions(messages)[-MAX_EARLIER_TURNS - 1 :]]
    last = turns.pop() if turns else ""
    prompt = (own_words(typed) if isinstance(typed, dict) else "") or last
    if prompt != last and turns and turns[-1] == prompt:
        turns.pop()  # A guided regeneration: the last turn is only "More Concise" or the like.
    return prompt, [turn for turn in turns if turn]


def latest_turn(messages: list[dict[str, Any]]) -> Turn:
    positions = user_positions(messages)
    return Turn(len(positions) - 1, own_words(messages[positions[-1]])[-_ANCHOR_CHARS:])


def with_block(messages: list[dict[str, Any]], turn: Turn, block: str) -> list[dict[str, Any]]:
    """`messages` with `block` at the start of that turn, once. What was passed in is not changed."""
    positions = user_positions(messages)
    if not positions:
        return messages
    expected = positions[min(turn.number, len(positions) - 1)]
    at = next((at for at in (expected, *reversed(positions)) if turn.ending in message_text(messages[at])), expected)
    if block in message_text(messages[at]):
        return messages
    content = messages[at].get("content")
    if isinstance(content, list):
        # Into the first text part, not a new one: the host takes that part for the whole message when it resets it.
        content = list(content)
        first = next((index for index, part in enumerate(content) if _is_text_part(part)), None)
        if first is None:
            content.insert(0, {"type": "text", "text": block})
        else:
            content[first] = {**content[first], "text": f"{block}\n\n{content[first]['text']}"}
    else:
        content = f"{block}\n\n{content}" if content else block
    return [*messages[:at], {**messages[at], "content": content}, *messages[at + 1 :]]


def conversation_of(messages: list[dict[str, Any]], chat_id: str, reply_id: str, model: str = "") -> Conversation:
    """`messages` end at the reply. Nothing of a temporary chat is passed on, so that nothing of it is kept."""
    if is_temporary_chat(chat_id):
        return Conversation(reply_id, model=model)
    return Conversation(reply_id, chat_id, model, *prompt_and_previous(messages))
