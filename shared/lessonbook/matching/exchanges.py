"""Finds, in OpenAI-style messages, the exchange that a correction or a check is about."""

from collections.abc import Sequence
from typing import Any

import regex

from lessonbook.matching.messages import message_text, own_words, user_positions
from lessonbook.matching.typed_words import PASTED_MARK, leans_on_chat, says_something, typed_words, words_to_remember
from lessonbook.records.offers import Exchange
from lessonbook.records.scope import date_of
from lessonbook.records.verdicts import Answered

# The host keeps reasoning and tool results inside a reply's text.
_HIDDEN_PARTS = regex.compile(r"(?s)<details\b.*?(?:</details>|\Z)|<think>.*?(?:</think>|\Z)")
_READ_REPLY_CHARS = 200_000
_EARLIER_REQUESTS = 3


def reply_text(reply: dict[str, Any]) -> str:
    """Open WebUI 0.10 leaves `content` blank, and has the words among the items of `output`."""
    if (text := message_text(reply)) or not isinstance(output := reply.get("output"), list):
        return text
    said = (item.get("content") for item in output if isinstance(item, dict) and item.get("type") == "message")
    parts = (part for content in said if isinstance(content, list) for part in content if isinstance(part, dict))
    return "\n".join(str(part.get("text") or "") for part in parts)


def _last_reply(messages: Sequence[dict[str, Any]]) -> str:
    replies = [one for one in messages if one.get("role") == "assistant"]
    return _HIDDEN_PARTS.sub("", reply_text(replies[-1])[:_READ_REPLY_CHARS]).strip() if replies else ""


def exchange_after(messages: Sequence[dict[str, Any]], message: str, at: float | None, zone: str = "") -> Exchange:
    """`messages` end at the reply that `message`, written `at` that time, is about. Only their words are read."""
    positions = user_positions(list(messages))
    asked = [typed_words(own_words(messages[one])) for one in dict.fromkeys(positions[:1] + positions[-1:])]
    reply = _last_reply(messages[positions[-1] if positions else 0 :])
    today = None if at is None else date_of(at, zone)
    return Exchange(message, asked[-1] if asked else "", reply, asked[0] if len(asked) > 1 else "", today, zone)


def last_answered(messages: Sequence[dict[str, Any]]) -> Answered | None:
    """The last request, with what was pasted into it, and its reply. None if there is no reply in words."""
    positions = user_positions(list(messages))
    if not positions or not (reply := _last_reply(messages[positions[-1] :])):
        return None
    *earlier, request = (own_words(messages[at]) for at in positions[-_EARLIER_REQUESTS - 1 :])
    return Answered(request, reply, "\n".join(earlier))


def last_exchange(messages: Sequence[dict[str, Any]], at: float | None = None, zone: str = "") -> Exchange | None:
    """That of the user's last message. None if it plainly is no correction, so that no model need be asked."""
    if not (positions := user_positions(list(messages))):
        return None
    exchange = exchange_after(messages[: positions[-1]], typed_words(own_words(messages[positions[-1]])), at, zone)
    return (
        exchange
        if (exchange.reply and says_something(exchange.message)) or words_to_remember(exchange.message)
        else None
    )


def trigger_of(exchange: Exchange) -> str:
    """The request that a correction is about. Something to remember may have nothing to do with the last one."""
    words = words_to_remember(exchange.message)
    return "" if words and not leans_on_chat(words) else exchange.request.replace(PASTED_MARK, "").strip()
