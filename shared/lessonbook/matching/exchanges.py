"""Finds, in OpenAI-style messages, the exchange that a correction or a check is about."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

import regex

from lessonbook.matching.messages import message_text, own_words, user_positions
from lessonbook.matching.small_talk import is_small_talk
from lessonbook.matching.typed_words import leans_on_chat, words_to_remember
from lessonbook.records.offers import EarlierTurn, Exchange, Way
from lessonbook.records.scope import date_of
from lessonbook.records.text import clipped
from lessonbook.records.verdicts import Answered

# The host keeps reasoning and tool results inside a reply's text.
_HIDDEN_PARTS = regex.compile(r"(?s)<details\b.*?(?:</details>|\Z)|<think>.*?(?:</think>|\Z)")
_READ_REPLY_CHARS = 200_000
_EARLIER_REQUESTS = 3
_EARLIER_TURNS = 6
# A longer text is read from its two ends, where people put their own words around what they paste.
MAX_MESSAGE_CHARS = 6_000
MAX_EDITED_CHARS = 20_000
_SENTENCE_GAP = regex.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


def reply_text(reply: dict[str, Any]) -> str:
    """Open WebUI 0.10 leaves `content` blank, and has the words among the items of `output`."""
    if (text := message_text(reply)) or not isinstance(output := reply.get("output"), list):
        return text
    said = (item.get("content") for item in output if isinstance(item, dict) and item.get("type") == "message")
    parts = (part for content in said if isinstance(content, list) for part in content if isinstance(part, dict))
    return "\n".join(str(part.get("text") or "") for part in parts)


def visible_text(reply: dict[str, Any]) -> str:
    return _HIDDEN_PARTS.sub("", reply_text(reply)[:_READ_REPLY_CHARS]).strip()


def _last_reply(messages: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return next((one for one in reversed(messages) if one.get("role") == "assistant"), {})


def _turn_of(messages: Sequence[dict[str, Any]]) -> EarlierTurn:
    reply = _last_reply(messages)
    request = clipped(own_words(messages[0]), MAX_MESSAGE_CHARS)
    return EarlierTurn(request, visible_text(reply), str(reply.get("id") or ""))


def exchange_after(
    messages: Sequence[dict[str, Any]], message: str, at: float | None, zone: str = "", way: Way = "message"
) -> Exchange:
    """`messages` end at the reply that `message`, written `at` that time, is about. Only their words are read."""
    spans = list(pairwise([*user_positions(list(messages)), len(messages)]))
    turns = [_turn_of(messages[start:end]) for start, end in dict.fromkeys(spans[:1] + spans[-_EARLIER_TURNS - 1 :])]
    last = turns.pop() if turns else EarlierTurn("", visible_text(_last_reply(messages)))
    today = None if at is None else date_of(at, zone)
    return Exchange(clipped(message, MAX_MESSAGE_CHARS), last.request, last.reply, tuple(turns), today, zone, way)


def _sentences_of(text: str) -> list[str]:
    return [" ".join(sentence.split()) for sentence in _SENTENCE_GAP.split(text) if sentence.strip()]


def changes_between(before: str, after: str) -> str:
    """The sentences that an edit changed. Blank if it changed only spacing, or a text is too long to compare."""
    if max(len(before), len(after)) > MAX_EDITED_CHARS or "".join(before.split()) == "".join(after.split()):
        return ""
    old, new = _sentences_of(before), _sentences_of(after)
    return "\n".join(
        f"“{' '.join(old[start:end])}” → “{' '.join(new[new_start:new_end])}”"
        for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    )


def exchange_of_edit(
    messages: Sequence[dict[str, Any]], edited: str, way: Way, at: float | None, zone: str = ""
) -> Exchange | None:
    """`messages` end at the reply, as they were before the edit. `edited` is the new request or the new reply."""
    if not (positions := user_positions(list(messages))) or not (reply := _last_reply(messages[positions[-1] :])):
        return None
    changes = changes_between(
        visible_text(reply) if way == "edited reply" else own_words(messages[positions[-1]]), edited
    )
    return exchange_after(messages, changes, at, zone, way) if changes else None


def last_answered(messages: Sequence[dict[str, Any]]) -> Answered | None:
    """The last request, with what was pasted into it, and its reply. None if there is no reply in words."""
    positions = user_positions(list(messages))
    if not positions or not (reply := visible_text(_last_reply(messages[positions[-1] :]))):
        return None
    *earlier, request = (own_words(messages[at]) for at in positions[-_EARLIER_REQUESTS - 1 :])
    return Answered(request, reply, "\n".join(earlier))


def last_exchange(messages: Sequence[dict[str, Any]], at: float | None = None, zone: str = "") -> Exchange | None:
    """That of the user's last message. None if it plainly is no correction, so that no model need be asked."""
    if not (positions := user_positions(list(messages))):
        return None
    exchange = exchange_after(messages[: positions[-1]], own_words(messages[positions[-1]]), at, zone)
    answers = exchange.reply and not is_small_talk(exchange.message)
    return exchange if answers or words_to_remember(exchange.message) else None


def trigger_of(exchange: Exchange) -> str:
    """The request that a correction is about. Something to remember may have nothing to do with the last one."""
    words = words_to_remember(exchange.message)
    return "" if words and not leans_on_chat(words) else exchange.request
