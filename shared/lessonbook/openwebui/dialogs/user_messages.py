"""Finds what may be a correction in a saved chat: a message, an edit, or a wish for a regeneration."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lessonbook.matching.exchanges import exchange_after, exchange_of_edit, last_exchange
from lessonbook.matching.messages import own_words
from lessonbook.matching.typed_words import typed_line, words_to_remember
from lessonbook.openwebui.chat.conversation import plain_id
from lessonbook.openwebui.host.chats import MessageTree, branch_to, own_chat_messages
from lessonbook.openwebui.host.places import place_of_chat
from lessonbook.records.actors import User
from lessonbook.records.offers import Exchange, Said


async def private_messages(chat_id: str, user_id: str) -> MessageTree:
    """Empty once someone else has written in the chat, since their words are not this user's to learn from."""
    tree = await own_chat_messages(chat_id, user_id)
    return {} if any(one.get("user_id") not in (None, user_id) for one in tree.values()) else tree


def _time_of(message: Mapping[str, Any]) -> float:
    """The client sets it, and some count in milliseconds."""
    at = message.get("timestamp")
    return float(at / 1000 if at > 1e11 else at) if isinstance(at, int | float) and 0 < at < 1e14 else 0.0


def _children_of(tree: MessageTree, message_id: str | None) -> list[dict[str, Any]]:
    return sorted((one for one in tree.values() if one.get("parentId") == message_id), key=_time_of)


def answer_to(tree: MessageTree, reply_id: str) -> str:
    """What the user typed next. Blank if it was a question, or more than a line."""
    typed = [typed_line(own_words(one)) for one in _children_of(tree, reply_id) if one.get("role") == "user"]
    return typed[-1] if typed and not typed[-1].endswith(("?", "？")) else ""


def _exchange_at(
    tree: MessageTree, message: dict[str, Any], model: str, at: float, zone: str
) -> tuple[Exchange | None, str]:
    """With the id of the reply that it is about. The host keeps an edited message beside its earlier wording.

    That wording counts only if the same model answered it: words may have been taken out to keep them from this one.
    """
    wordings, words = _children_of(tree, message.get("parentId")), own_words(message)
    for earlier in () if words_to_remember(words) else reversed(wordings[: wordings.index(message)]):
        for reply in [one for one in _children_of(tree, earlier["id"]) if one.get("model") == model][-1:]:
            if edit := exchange_of_edit(branch_to(tree, reply["id"]), words, "edited request", at, zone):
                return edit, reply["id"]
    return last_exchange(branch_to(tree, message["id"]), at, zone), plain_id(message.get("parentId"))


def _said_of(tree: MessageTree, message_id: str, speaker: User, chat_id: str) -> Said | None:
    message = tree.get(message_id, {})
    if message.get("role") != "user" or (message.get("meta") or {}).get("internal"):
        return None
    at = _time_of(message) or time.time()
    # The model that answered it has read this chat already.
    answer = next(iter(_children_of(tree, message_id)), {})
    model = plain_id(answer.get("model"))
    exchange, reply_id = _exchange_at(tree, message, model, at, speaker.zone)
    if exchange is None or not model:
        return None
    return Said(plain_id(message_id), speaker, exchange, chat_id, model, reply_id, plain_id(answer.get("id")), at=at)


async def in_project(found: Sequence[Said]) -> list[Said]:
    """They are of one chat."""
    project = (await place_of_chat(found[0].chat_id, found[0].speaker.id)).project if found else None
    return [replace(said, project=project) for said in found]


async def said_in(chat_id: str, speaker: User, ids: Sequence[str] | None = None) -> list[Said]:
    """Of those messages, or of all. Nothing, unless the speaker alone has written in the chat."""
    tree = await private_messages(chat_id, speaker.id)
    wanted = list(tree) if ids is None else ids
    found = await asyncio.to_thread(lambda: [_said_of(tree, name, speaker, chat_id) for name in wanted])
    return await in_project(list(filter(None, found)))


async def wish_in(chat_id: str, speaker: User, wish: str, old_id: str, new_id: str) -> list[Said]:
    """What was typed under "Suggest a change". An older host does not say which reply that was about."""
    tree = await private_messages(chat_id, speaker.id)
    if new_id not in tree:
        return []
    others = [one["id"] for one in _children_of(tree, tree[new_id].get("parentId")) if one["id"] != new_id]
    if not others:
        return []
    old_id, now = old_id if old_id in others else others[-1], time.time()
    exchange = exchange_after(branch_to(tree, old_id), wish, now, speaker.zone, "regeneration")
    model = plain_id(tree[new_id].get("model"))
    return await in_project([Said(new_id, speaker, exchange, chat_id, model, old_id, new_id, at=now)])
