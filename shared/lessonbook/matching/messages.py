"""Reading the user's words from OpenAI-style or Anthropic-style messages, and putting blocks into them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import regex

from lessonbook.matching.rendering import LESSONS_HEADING, STRESS_HEADING, WARNINGS_HEADING
from lessonbook.matching.small_talk import MAX_EARLIER_TURNS
from lessonbook.matching.tokens import message_tokens
from lessonbook.records.blocks import Chat

_ANCHOR_CHARS = 200
# The last two are the Responses API's.
_TEXT_PARTS = ("text", "input_text", "output_text")
# Only with one of our headings: a user's own text may have such tags too.
_OWN_BLOCK = regex.compile(
    r"(?s)<(lessons|notes-\d+)>\n\L<heading>.*?\n</\1>(?:\n\n|\Z)",
    heading=[LESSONS_HEADING, STRESS_HEADING, WARNINGS_HEADING],
)


@dataclass(frozen=True)
class Turn:
    """Finds a user message again after the host has wrapped it in a template or added messages after it."""

    number: int  # among the user's messages
    ending: str


def _is_text_part(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXT_PARTS and isinstance(part.get("text"), str)


def _text_part(beside: list[Any], text: str) -> dict[str, str]:
    kinds = [part.get("type") for part in beside if isinstance(part, dict)]
    for_responses = any(kind in ("input_text", "input_image", "input_file") for kind in kinds)
    return {"type": "input_text" if for_responses else "text", "text": text}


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


def _tool_results(message: dict[str, Any]) -> list[dict[str, Any]]:
    """Anthropic's API has these as parts of a user message."""
    parts = content if isinstance(content := message.get("content"), list) else []
    return [part for part in parts if isinstance(part, dict) and part.get("type") == "tool_result"]


def _is_user_turn(message: object) -> bool:
    if not isinstance(message, dict) or message.get("role") != "user":
        return False
    return not _tool_results(message) or bool(message_text(message))


def user_positions(messages: object) -> list[int]:
    return [at for at, message in enumerate(messages if isinstance(messages, list) else []) if _is_user_turn(message)]


def prompt_and_previous(messages: list[dict[str, Any]], typed: object = None) -> tuple[str, list[str]]:
    """The prompt and the user's turns before it. `typed` is the host's clean copy of the prompt, if it has one."""
    turns = [own_words(messages[at]) for at in user_positions(messages)[-MAX_EARLIER_TURNS - 1 :]]
    last = turns.pop() if turns else ""
    prompt = (own_words(typed) if isinstance(typed, dict) else "") or last
    if regeneration_wish(messages, typed):
        turns.pop()
    return prompt, [turn for turn in turns if turn]


def regeneration_wish(messages: list[dict[str, Any]], typed: object) -> str:
    """The turn that a guided regeneration adds after the prompt, of which `typed` is the host's clean copy."""
    turns = [own_words(messages[at]) for at in user_positions(messages)[-2:]]
    prompt = own_words(typed) if isinstance(typed, dict) else ""
    return turns[-1] if prompt and turns[-1] != prompt and turns[:-1] == [prompt] else ""


def user_turns(messages: list[dict[str, Any]], typed: object = None) -> list[str]:
    """Without the wish of a guided regeneration."""
    turns = [own_words(messages[at]) for at in user_positions(messages)]
    return turns[:-1] if regeneration_wish(messages, typed) else turns


def turn_in(turns: Sequence[str], number: int) -> Turn:
    return Turn(number, turns[number][-_ANCHOR_CHARS:])


def _position_of(turn: Turn, messages: list[dict[str, Any]], positions: Sequence[int]) -> int:
    expected = positions[min(turn.number, len(positions) - 1)]
    return next(
        (at for at in chain([expected], reversed(positions)) if turn.ending in message_text(messages[at])), expected
    )


def chat_in(messages: list[dict[str, Any]], turns: Sequence[str] = (), more_tokens: int = 0) -> Chat:
    """Measures a request. Give the user's `turns` if the host has wrapped them since, and `more_tokens` for tools."""
    turns, positions = turns or user_turns(messages), user_positions(messages)
    places = [_position_of(turn_in(turns, number), messages, positions) for number in range(len(turns))]
    since = [*reversed([*accumulate(map(message_tokens, reversed(messages)), initial=0)])]
    fixed = more_tokens + since[0] - since[places[0]]
    return Chat(turns, [since[at] for at in places], fixed_tokens=fixed, tokens_after=since[places[-1] + 1])


def _with_texts_changed(message: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """A part that is left empty goes."""
    content = message.get("content")
    if not isinstance(content, list):
        return {**message, "content": change(content)} if isinstance(content, str) else message
    parts = ({**part, "text": change(part["text"])} if _is_text_part(part) else part for part in content)
    return {**message, "content": [new for old, new in zip(content, parts, strict=True) if new == old or new["text"]]}


def without_blocks(messages: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """For a program that keeps the messages which we returned as its history, and passes them in again."""

    def bare(text: str) -> str:
        return text[found.end() :] if (found := _OWN_BLOCK.match(text)) else text

    users = set(user_positions(list(messages)))
    return [_with_texts_changed(one, bare) if at in users else one for at, one in enumerate(messages)]


def without_these_blocks(messages: Sequence[dict[str, Any]], blocks: Sequence[str]) -> list[dict[str, Any]]:
    """For the next round of a tool loop, in which the host may have wrapped them."""

    def bare(text: str) -> str:
        for block in filter(None, blocks):
            text = text.replace(f"{block}\n\n", "").replace(f"\n\n{block}", "").replace(block, "")
        return text

    return [_with_texts_changed(one, bare) if isinstance(one, dict) else one for one in messages]


def with_closing_block(messages: list[dict[str, Any]], block: str) -> list[dict[str, Any]]:
    """`messages` with `block` at the end of the last one that is not the model's own, once."""
    at = max(
        at for at, one in enumerate(messages) if isinstance(one, dict) and one.get("role") not in (None, "assistant")
    )
    if block in message_text(messages[at]):
        return messages
    content = messages[at].get("content") or ""
    ending = f"\n\n{block}"
    content = [*content, _text_part(content, ending)] if isinstance(content, list) else f"{content}{ending}"
    return [*messages[:at], {**messages[at], "content": content}, *messages[at + 1 :]]


def with_block(messages: list[dict[str, Any]], turn: Turn, block: str) -> list[dict[str, Any]]:
    """`messages` with `block` at the start of that turn, once. What was passed in is not changed."""
    positions = user_positions(messages)
    if not positions:
        return messages
    at = _position_of(turn, messages, positions)
    if block in message_text(messages[at]):
        return messages
    content = messages[at].get("content")
    if isinstance(content, list):
        # Into the first text part, not a new one: the host takes that part for the whole message when it resets it.
        content = list(content)
        first = next((index for index, part in enumerate(content) if _is_text_part(part)), None)
        if first is None:
            content.insert(0, _text_part(content, block))
        else:
            content[first] = {**content[first], "text": f"{block}\n\n{content[first]['text']}"}
    else:
        content = f"{block}\n\n{content}" if content else block
    return [*messages[:at], {**messages[at], "content": content}, *messages[at + 1 :]]
