"""Saved chats as Open WebUI has them, with their folders and their users' clocks."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.host.calls import host_groups, is_temporary_chat
from lessonbook.openwebui.host.versions import newer_host_function
from lessonbook.records.actors import User
from lessonbook.records.batches import in_batches
from lessonbook.records.limits import MAX_NAME_CHARS
from lessonbook.records.text import clipped

_MAX_FOLDER_DEPTH = 8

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


def branch_to(tree: MessageTree, message_id: str) -> list[dict[str, Any]]:
    if message_id not in tree:
        return []
    from open_webui.utils.misc import get_message_list

    return list(get_message_list(tree, message_id))


async def saved_chats_among(chat_ids: Sequence[str]) -> set[str]:
    """Raises if the host's database fails. The host's own look-ups would answer "no such chat" then."""
    from open_webui.internal.db import get_async_db_context
    from open_webui.models.chats import Chat

    found: set[str] = set()
    table = Chat.__table__
    async with get_async_db_context() as session:
        for batch in in_batches(chat_ids):
            found.update(await session.scalars(table.select().with_only_columns(Chat.id).where(Chat.id.in_(batch))))
    return found


async def host_identity() -> str:
    """The same on all replicas, and different for another host. A copy differs only if its database has another URL."""
    from open_webui.env import DATABASE_URL
    from open_webui.models.users import Users

    first, place = await Users.get_first_user(), str(DATABASE_URL).rpartition("@")[2].partition("?")[0]
    return hashlib.sha256(f"{first and first.id} {place}".encode()).hexdigest()[:16]


async def latest_chat_ids(user_id: str, limit: int) -> list[str]:
    from open_webui.models.chats import Chats

    everything = {"include_archived": True, "include_folders": True, "include_pinned": True}
    return [chat.id for chat in await Chats.get_chat_title_id_list_by_user_id(user_id, limit=limit, **everything)]


async def folder_names(chat_id: str, user_id: str, folder_id: object = None) -> list[str]:
    """The chat's folder, and then those that it lies in. `folder_id` serves for a chat that is not saved yet."""
    if not in_host():
        return []
    from open_webui.models.chats import Chats
    from open_webui.models.folders import Folders

    names: list[str] = []
    folder_id = (chat_id and await Chats.get_chat_folder_id(chat_id, user_id)) or folder_id
    while isinstance(folder_id, str) and len(names) < _MAX_FOLDER_DEPTH:
        if (folder := await Folders.get_folder_by_id(folder_id)) is None:
            break
        names.append(clipped(folder.name, MAX_NAME_CHARS))
        folder_id = folder.parent_id
    return names


async def host_actor(user_id: str) -> tuple[User, tzinfo]:
    """With the user's time zone, which is UTC unless the host knows another."""
    zone: tzinfo = UTC
    if not in_host():
        return User(user_id), zone
    from open_webui.models.users import Users

    user = await Users.get_user_by_id(user_id)
    with suppress(LookupError, ValueError, OSError):
        zone = ZoneInfo(getattr(user, "timezone", None) or "UTC")
    return User(user_id, tuple(await host_groups(user_id)), getattr(user, "role", "") == "admin"), zone


def day_in(zone: tzinfo, seconds: float | None = None) -> date:
    return (datetime.now(zone) if seconds is None else datetime.fromtimestamp(seconds, zone)).date()
