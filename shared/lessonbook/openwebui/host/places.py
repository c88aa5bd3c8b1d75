"""Where a chat is in Open WebUI: its folders, and who can read it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.host.calls import host_groups, host_rows, is_temporary_chat
from lessonbook.openwebui.host.versions import host_has, newer_host_function
from lessonbook.records.actors import User
from lessonbook.records.batches import in_batches
from lessonbook.records.limits import MAX_NAME_CHARS
from lessonbook.records.places import FOLDER_PREFIX, Place, is_folder
from lessonbook.records.text import clipped

_MAX_PARENT_CHATS = 8
# The host's id for all users. It also stands for readers who cannot be found.
_ANYONE = "*"


@dataclass
class _Readers:
    """As the host's grants name them. A group is not resolved, since its later members can read the chat too."""

    users: set[str] = field(default_factory=set)
    groups: set[str] = field(default_factory=set)
    admins: bool = False  # as well as these

    def add(self, grants: Iterable[Any]) -> None:
        for grant in grants:
            (self.groups if grant.principal_type == "group" else self.users).add(grant.principal_id)


async def _grants(kind: str, resource_id: str) -> list[Any]:
    from open_webui.models.access_grants import AccessGrants

    return list(await AccessGrants.get_grants_by_resource(kind, resource_id))


async def _with_outer_groups(group: str) -> set[str]:
    from open_webui.models.groups import Groups

    return {group, *(await Groups.get_ancestor_ids(group) if host_has("nested groups") else ())}


async def _common_groups(readers: _Readers, user_id: str) -> tuple[str, ...] | None:
    """None if nobody but that user reads. Admins see every shared lesson, so they keep none from the others."""
    if not (readers.groups or readers.admins) and readers.users <= {user_id}:
        return None
    if _ANYONE in readers.users:
        return ()
    from open_webui.models.users import Users

    people = await Users.get_users_by_user_ids([user_id, *readers.users])
    members = [one for one in people if one.role != "admin"]
    groups = [await _with_outer_groups(group) for group in readers.groups]
    groups += [set(await host_groups(one.id)) for one in (members if members or groups else people)]
    # The groups that were named come first.
    return tuple(sorted(set.intersection(*groups or [set()]), key=lambda group: (group not in readers.groups, group)))


async def _add_folder(folder_id: object, readers: _Readers) -> dict[str, str]:
    """Returns the names of that folder and those around it. Whoever can read one of them can read the chat."""
    from open_webui.models.folders import Folder

    # The host's own look-up takes a failed query for a missing folder, which would leave its readers out.
    query = Folder.__table__.select().with_only_columns(Folder.name, Folder.user_id, Folder.parent_id)
    names: dict[str, str] = {}
    while isinstance(folder_id, str) and FOLDER_PREFIX + folder_id not in names:
        if not (found := await host_rows(query.where(Folder.id == folder_id))):
            break
        [(name, owner, parent_id)] = found
        names[FOLDER_PREFIX + folder_id] = clipped(name, MAX_NAME_CHARS)
        readers.users.add(owner)
        readers.add(await _grants("folder", folder_id))
        folder_id = parent_id
    return names


async def _add_channel(channel_id: str, readers: _Readers) -> None:
    from open_webui.models.channels import Channels

    channel, readers.admins = await Channels.get_channel_by_id(channel_id), True
    if channel and channel.type not in ("group", "dm"):
        readers.users.add(channel.user_id)
        readers.add(await _grants("channel", channel_id))
    else:
        members = await Channels.get_members_by_channel_id(channel_id) if channel else ()
        readers.users.update([member.user_id for member in members] or [_ANYONE])


async def _add_saved_chat(chat_id: str, readers: _Readers) -> str | None:
    """Returns its folder's id. A link that is not live shows a copy, which its owner has read before sharing it."""
    from open_webui.models.chats import Chat

    query = Chat.__table__.select().with_only_columns(Chat.user_id, Chat.folder_id, Chat.share_id)
    if not (found := await host_rows(query.where(Chat.id == chat_id))):
        return None
    [(owner, folder_id, share_id)] = found
    readers.users.add(owner)
    if share_id and host_has("shared replies"):
        from open_webui.models.shared_chats import SharedChats

        shared = await SharedChats.get_by_chat_id(chat_id)
        if shared and shared.chat.get("share_mode") == "continue":
            readers.add(grants := await _grants("shared_chat", chat_id))
            readers.users.update(() if grants else [_ANYONE])
    return str(folder_id) if folder_id else None


async def _add_chat(chat_id: str, folder_id: object, readers: _Readers) -> dict[str, str]:
    """Returns the names of its folders."""
    if chat_id.startswith("channel:"):
        await _add_channel(chat_id.removeprefix("channel:"), readers)
        return {}
    if is_temporary_chat(chat_id):  # It follows its folder's lessons, but is not saved there.
        return await _add_folder(folder_id, _Readers())
    return await _add_folder(await _add_saved_chat(chat_id, readers) or folder_id, readers)


async def _parent_chats(chat_id: str) -> list[str] | None:
    """The chats that a sub-agent's answer flows into, nearest first. None if they cannot all be found."""
    from open_webui.models.chats import Chats

    parents: list[str] = []
    while len(parents) <= _MAX_PARENT_CHATS:
        if chat_id.startswith("channel:") or is_temporary_chat(chat_id):
            return parents or None
        if (chat := await Chats.get_chat_by_id(chat_id)) is None:
            return None
        if not (chat_id := str((chat.meta or {}).get("parent_chat_id") or "")):
            return parents or None
        parents.append(chat_id)
    return None


async def place_of_chat(chat_id: str, user_id: str, folder_id: object = None, *, sub_agent: bool = False) -> Place:
    """`folder_id` serves for a chat that is not saved yet."""
    if not in_host():
        return Place(common_groups=() if chat_id.startswith("channel:") or not user_id else None)
    readers = _Readers(set() if user_id else {_ANYONE})
    folders = await _add_chat(chat_id, folder_id, readers)
    if (parents := await _parent_chats(chat_id) if sub_agent else []) is None:
        readers.users.add(_ANYONE)
    for parent in parents or ():
        of_parent = await _add_chat(parent, folder_id, readers)
        folders = folders or of_parent
    return Place(folders, await _common_groups(readers, user_id))


async def place_of_folder(project: str, user_id: str) -> Place:
    """That of a chat which the user would start there."""
    readers = _Readers()
    folders = await _add_folder(project.removeprefix(FOLDER_PREFIX), readers)
    return Place(folders, await _common_groups(readers, user_id))


async def folders_of(user: User) -> dict[str, list[str]]:
    """By project, the user's own folders and those shared with them: each one's name, after those around it."""
    if not in_host():
        return {}
    from open_webui.models.folders import Folders

    shared_ids = newer_host_function("models.folders", "Folders.get_shared_folder_ids_for_user")
    shared = set(await shared_ids(user.id, set(user.groups))) if shared_ids else set()
    owners = {user.id} | {folder.user_id for name in shared if (folder := await Folders.get_folder_by_id(name))}
    known = {folder.id: folder for owner in owners for folder in await Folders.get_folders_by_user_id(owner)}
    paths = {}
    for folder in known.values():
        chain = [folder]
        while (parent := known.get(chain[0].parent_id)) and parent not in chain:
            chain.insert(0, parent)
        while chain and chain[0].user_id != user.id and chain[0].id not in shared:
            chain.pop(0)
        if chain:
            paths[FOLDER_PREFIX + folder.id] = [one.name for one in chain]
    return paths


async def folder_names(projects: Iterable[str]) -> dict[str, str]:
    """Of those that are folders, and still exist."""
    if not in_host():
        return {}
    from open_webui.models.folders import Folder

    ids = [project.removeprefix(FOLDER_PREFIX) for project in projects if is_folder(project)]
    query = Folder.__table__.select().with_only_columns(Folder.id, Folder.name)
    batches = [await host_rows(query.where(Folder.id.in_(batch))) for batch in in_batches(ids)]
    return {FOLDER_PREFIX + folder_id: name for rows in batches for folder_id, name in rows}
