"""Finds the messages of saved chats that may be corrections."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from typing import Any

from lessonbook.matching.exchanges import last_exchange
from lessonbook.matching.messages import own_words
from lessonbook.matching.typed_words import PASTED_MARK, says_something, typed_words
from lessonbook.openwebui.chat.conversation import plain_id
from lessonbook.openwebui.host.chats import MessageTree, branch_to, own_chat_messages
from lessonbook.openwebui.host.places import place_of_chat
from lessonbook.records.actors import User
from lessonbook.records.offers import Said


async def private_messages(chat_id: str, user_id: str) -> MessageTree:
    """Empty once someone else has written in the chat, since their words are not this user's to learn from."""
    tree = await own_chat_messages(chat_id, user_id)
    return {} if any(one.get("user_id") not in (None, user_id) for one in tree.values()) else tree


def _time_of(message: Mapping[str, Any]) -> float:
    """The client sets it, and some count in milliseconds."""
    at = message.get("timestamp")
    return float(at / 1000 if at > 1e11 else at) if isinstance(at, int | float) and 0 < at < 1e14 else 0.0


def _children_of(tree: MessageTree, message_id: str) -> list[dict[str, Any]]:
    return sorted((one for one in tree.values() if one.get("parentId") == message_id), key=_time_of)


def answer_to(tree: MessageTree, reply_id: str) -> str:
    """What the user typed next, on one line. Blank if it was a question, or came with pasted text."""
    typed = [typed_words(own_words(one)) for one in _children_of(tree, reply_id) if one.get("role") == "user"]
    words = " ".join(typed[-1].split()) if typed else ""
    return words if says_something(words) and PASTED_MARK not in words and not words.endswith(("?", "？")) else ""


def _said_of(tree: MessageTree, message_id: str, speaker: User, chat_id: str, project: str | None) -> Said | None:
    message = tree.get(message_id, {})
    at, reply_id = _time_of(message) or time.time(), plain_id(message.get("parentId"))
    if message.get("role") != "user" or (message.get("meta") or {}).get("internal"):
        return None
    if (exchange := last_exchange(branch_to(tree, message_id), at, speaker.zone)) is None:
        return None
    # The model that answered it has read all of this exchange already.
    answer = next(iter(_children_of(tree, message_id)), {})
    model = plain_id(answer.get("model"))
    return (
        Said(plain_id(message_id), speaker, exchange, chat_id, model, reply_id, plain_id(answer.get("id")), project, at)
        if model
        else None
    )


async def said_in(chat_id: str, speaker: User, ids: Sequence[str] | None = None) -> list[Said]:
    """Of those messages, or of all that follow a reply. Nothing, unless the speaker alone has written in the chat."""
    if not (tree := await private_messages(chat_id, speaker.id)):
        return []
    project = (await place_of_chat(chat_id, speaker.id)).project
    wanted = [name for name, one in tree.items() if one.get("parentId")] if ids is None else ids
    found = await asyncio.to_thread(lambda: [_said_of(tree, name, speaker, chat_id, project) for name in wanted])
    return list(filter(None, found))
