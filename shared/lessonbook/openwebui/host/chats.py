"""Saved chats as Open WebUI has them, and their users."""

from collections.abc import Sequence
from typing import Any

from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.host.calls import host_groups, host_rows, is_temporary_chat
from lessonbook.openwebui.host.versions import newer_host_function
from lessonbook.records.actors import User
from lessonbook.records.batches import in_batches
from lessonbook.records.limits import MAX_NAME_CHARS
from lessonbook.records.text import clipped

# A chat's messages by id, each with its `parentId`.
MessageTree = dict[str, dict[str, Any]]


async def chat_messages(chat_id: str) -> MessageTree:
    from open_webui.models.chats import Chats

    # Newer hosts keep a reply's text in its output.
    output_text = newer_host_function("utils.misc", "get_output_text") or (lambda output: "")
    found = await Chats.get_messages_map_by_chat_id(chat_id) or {}
    return {
        name: {**one, "id": name, "content": one.get("content") or output_text(one.get("output"))}
        for name, one in found.items()
    }


async def own_chat_messages(chat_id: str, user_id: str) -> MessageTree:
    """Empty unless the chat is saved and is this user's."""
    if not in_host() or is_temporary_chat(chat_id):
        return {}
    from open_webui.models.chats import Chats

    return await chat_messages(chat_id) if await Chats.is_chat_owner(chat_id, user_id) else {}


async def text_before_function(chat_id: str, reply_id: str) -> object:
    """The host notes it when a Filter or an Action replaces a reply. For a person's edit of its parts, it does not."""
    from open_webui.models.chats import Chats

    chat = await Chats.get_chat_by_id(chat_id)
    reply = (chat.chat.get("history", {}).get("messages", {}).get(reply_id) if chat else None) or {}
    return reply.get("output") and reply.get("originalContent")


def branch_to(tree: MessageTree, message_id: str) -> list[dict[str, Any]]:
    if message_id not in tree:
        return []
    from open_webui.utils.misc import get_message_list

    return list(get_message_list(tree, message_id))


async def saved_chats_among(chat_ids: Sequence[str]) -> dict[str, float]:
    """With the time of each one's last change. Raises if the host's database fails."""
    from open_webui.models.chats import Chat

    query = Chat.__table__.select().with_only_columns(Chat.id, Chat.updated_at)
    batches = [await host_rows(query.where(Chat.id.in_(batch))) for batch in in_batches(chat_ids)]
    return {chat_id: changed_at or 0 for rows in batches for chat_id, changed_at in rows}


async def users_among(user_ids: Sequence[str]) -> set[str]:
    """Raises if the host's database fails."""
    from open_webui.models import users

    query = users.User.__table__.select().with_only_columns(users.User.id)
    batches = [await host_rows(query.where(users.User.id.in_(batch))) for batch in in_batches(user_ids)]
    return {user_id for rows in batches for (user_id,) in rows}


async def latest_chat_ids(user_id: str, limit: int) -> list[str]:
    from open_webui.models.chats import Chats

    everything = {"include_archived": True, "include_folders": True, "include_pinned": True}
    return [chat.id for chat in await Chats.get_chat_title_id_list_by_user_id(user_id, limit=limit, **everything)]


async def host_actor(user_id: str) -> User:
    """With their groups, and their time zone if the host knows it."""
    if not in_host():
        return User(user_id)
    from open_webui.models.users import Users

    user = await Users.get_user_by_id(user_id)
    admin, zone = getattr(user, "role", "") == "admin", getattr(user, "timezone", None) or ""
    return User(user_id, tuple(await host_groups(user_id)), admin, clipped(zone, MAX_NAME_CHARS))
