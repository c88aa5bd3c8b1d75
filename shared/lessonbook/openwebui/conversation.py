"""Reads a chat as the host passes it: for the Filter before a reply, and for the thumbs after one."""

import asyncio
from typing import Any

from lessonbook.app.inject import InjectionRequest
from lessonbook.matching.messages import chat_in, prompt_and_previous
from lessonbook.openwebui.host import attached_texts, host_groups, is_temporary_chat, several_people_read
from lessonbook.records.actors import Actor, Audience, User
from lessonbook.records.blocks import Chat
from lessonbook.records.limits import MAX_NAME_CHARS
from lessonbook.records.ratings import Conversation
from lessonbook.records.text import clipped


def conversation_of(messages: list[dict[str, Any]], chat_id: str, reply_id: str, model: str = "") -> Conversation:
    """`messages` end at the reply. Nothing of a temporary chat is passed on, so that nothing of it is kept."""
    if is_temporary_chat(chat_id):
        return Conversation(reply_id, model=model)
    return Conversation(reply_id, chat_id, model, *prompt_and_previous(messages))


def plain_id(value: object) -> str:
    """An id from the request, which an API client can set to anything."""
    return clipped(value, MAX_NAME_CHARS) if isinstance(value, str) else ""


async def _reading_actor(chat_id: str, user_id: str, metadata: dict[str, Any]) -> Actor:
    several, groups = await asyncio.gather(several_people_read(chat_id, user_id, metadata), host_groups(user_id))
    return Audience(user_id) if several or not user_id else User(user_id, tuple(groups))


async def read_turn(
    body: dict[str, Any], user_id: str, metadata: dict[str, Any], model: dict[str, Any]
) -> tuple[InjectionRequest, Chat]:
    typed, chat_id = metadata.get("user_message"), plain_id(metadata.get("chat_id"))
    # The body lists the files of the whole chat, and the user's message only those of this turn.
    files = typed.get("files") if isinstance(typed, dict) else body.get("files")
    actor, attachments = await _reading_actor(chat_id, user_id, metadata), await attached_texts(files, user_id)
    prompt, previous = prompt_and_previous(body["messages"], typed)
    model_id, base = (
        plain_id(body.get("model") or model.get("id")),
        plain_id((model.get("info") or {}).get("base_model_id")),
    )
    request = InjectionRequest(
        plain_id(metadata.get("message_id")), prompt, actor, model_id, base, None, previous, chat_id, attachments
    )
    return request, chat_in(body["messages"], typed, plain_id(typed.get("parentId")) if isinstance(typed, dict) else "")
