"""Reads a chat as the host passes it: for the Filter before a reply, and for the thumbs after one."""

from dataclasses import replace
from typing import Any

from lessonbook.app.injection.candidates import InjectionRequest
from lessonbook.matching.messages import chat_in, prompt_and_previous, user_turns
from lessonbook.matching.tokens import text_tokens, tool_tokens
from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.host.calls import attached_texts, is_temporary_chat
from lessonbook.openwebui.host.places import place_of_chat
from lessonbook.openwebui.host.versions import host_has
from lessonbook.records.actors import User
from lessonbook.records.blocks import Chat
from lessonbook.records.limits import MAX_NAME_CHARS
from lessonbook.records.ratings import Conversation
from lessonbook.records.text import clipped

# Open WebUI 0.12.4's, as `tool_tokens` counts them.
_BUILT_IN_TOOL_TOKENS = 7_000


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
    place = await place_of_chat(chat_id, user_id)
    return replace(conversation_of(messages, chat_id, reply_id, model), place=place)


def typed_turn(body: dict[str, Any], metadata: dict[str, Any]) -> dict[str, Any]:
    """The user's side of a chat, before the host wraps it in templates. Plain data, to go into the host's metadata."""
    typed = metadata.get("user_message")
    prompt, previous = prompt_and_previous(body["messages"], typed)
    # The body lists the files of the whole chat, and the user's message only those of this turn.
    files = typed.get("files") if isinstance(typed, dict) else body.get("files")
    return {"prompt": prompt, "previous": previous, "turns": user_turns(body["messages"], typed), "files": files}


def _unseen_tokens(body: dict[str, Any], metadata: dict[str, Any], model: dict[str, Any]) -> int:
    """Of the tools, and of what the host adds after our last hook."""
    tokens = tool_tokens(body.get("tools")) + text_tokens(str(metadata.get("base_system_prompt") or ""))
    capabilities = ((model.get("info") or {}).get("meta") or {}).get("capabilities") or {}
    tools_follow = in_host() and not host_has("request hook") and metadata.get("session_id")
    return tokens + (_BUILT_IN_TOOL_TOKENS if tools_follow and capabilities.get("builtin_tools", True) else 0)


def measured_chat(body: dict[str, Any], turns: list[str], metadata: dict[str, Any], model: dict[str, Any]) -> Chat:
    messages, typed = body["messages"], metadata.get("user_message")
    if metadata.get("base_system_prompt"):  # It holds the system message and the model's own prompt.
        messages = [one for one in messages if not isinstance(one, dict) or one.get("role") != "system"]
    return replace(
        chat_in(messages, turns, _unseen_tokens(body, metadata, model)),
        parent_id=plain_id(typed.get("parentId")) if isinstance(typed, dict) else "",
        temporary=is_temporary_chat(plain_id(metadata.get("chat_id"))),
    )


async def read_request(
    body: dict[str, Any], turn: dict[str, Any], user_id: str, metadata: dict[str, Any], model: dict[str, Any]
) -> InjectionRequest:
    """The user's own groups are left out, since asking the host for them is slow and few books need them."""
    chat_id = plain_id(metadata.get("chat_id"))
    place = await place_of_chat(chat_id, user_id, metadata.get("folder_id"), sub_agent=bool(metadata.get("internal")))
    return InjectionRequest(
        plain_id(metadata.get("message_id")),
        turn["prompt"],
        place.readers(User(user_id)),
        plain_id(body.get("model") or model.get("id")),
        plain_id((model.get("info") or {}).get("base_model_id")),
        previous=turn["previous"],
        chat_id=chat_id,
        attachments=await attached_texts(turn["files"], user_id),
        projects=list(place.folders),
    )
