"""Reads a chat as the host passes it: for the Filter before a reply, and for the thumbs after one."""

from dataclasses import replace
from typing import Any

from lessonbook.app.inject import InjectionRequest
from lessonbook.matching.messages import chat_in, prompt_and_previous
from lessonbook.openwebui.host import attached_texts, host_groups, is_temporary_chat, several_people_read
from lessonbook.openwebui.host_chats import day_in, folder_names, host_actor
from lessonbook.records.actors import Audience, User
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


async def placed_conversation(
    messages: list[dict[str, Any]], chat_id: str, reply_id: str, user_id: str, model: str = ""
) -> Conversation:
    """With its folder and its user's date, from which a lesson's scope may follow."""
    folders, (_, zone) = await folder_names(chat_id, user_id), await host_actor(user_id)
    conversation = conversation_of(messages, chat_id, reply_id, model)
    return replace(conversation, project=next(iter(folders), None), today=day_in(zone))


async def with_places(request: InjectionRequest, folder_id: object) -> InjectionRequest:
    """With the user's groups and the chat's folders."""
    actor = request.actor
    if isinstance(actor, User):
        actor = User(actor.id, tuple(await host_groups(actor.id)))
    return replace(request, actor=actor, projects=await folder_names(request.chat_id, actor.account, folder_id))


async def read_turn(
    body: dict[str, Any], user_id: str, metadata: dict[str, Any], model: dict[str, Any]
) -> tuple[InjectionRequest, Chat]:
    """Groups and folders are left out, since asking the host for them is slow and few books need them."""
    typed, chat_id = metadata.get("user_message"), plain_id(metadata.get("chat_id"))
    # The body lists the files of the whole chat, and the user's message only those of this turn.
    files = typed.get("files") if isinstance(typed, dict) else body.get("files")
    several = not user_id or await several_people_read(chat_id, user_id, metadata)
    actor, attachments = Audience(user_id) if several else User(user_id), await attached_texts(files, user_id)
    prompt, previous = prompt_and_previous(body["messages"], typed)
    model_id, base = (
        plain_id(body.get("model") or model.get("id")),
        plain_id((model.get("info") or {}).get("base_model_id")),
    )
    request = InjectionRequest(
        plain_id(metadata.get("message_id")), prompt, actor, model_id, base, None, previous, chat_id, attachments
    )
    return request, chat_in(body["messages"], typed, plain_id(typed.get("parentId")) if isinstance(typed, dict) else "")
