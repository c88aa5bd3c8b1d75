"""Finds the chats, messages and users that the host has deleted, and erases what we hold of them."""

import time
from functools import partial

from lessonbook.app.retention.erase import erase_chats, erase_messages, erase_user
from lessonbook.app.retention.known_chats import (
    held_by_us,
    last_sweep,
    note_present,
    note_sweep,
    note_visit,
    unseen_of_user,
    visit_number,
)
from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.host.chats import chat_messages, saved_chats_among, users_among
from lessonbook.openwebui.host.identity import host_identity, swap_visit_number
from lessonbook.openwebui.runtime import Runtime

# The host's times are in whole seconds, and its replicas' clocks may differ.
_CLOCK_SLACK_SECONDS = 60


async def may_erase(runtime: Runtime) -> bool:
    """Counts a visit of this host. False while another one that has its identity uses the store."""
    if not in_host():
        return True
    host = await host_identity()
    # In this order, the host's own number is never behind, even when its replicas come at once.
    in_store = await runtime.call(partial(visit_number, host=host))
    in_host_database = await swap_visit_number(in_store + 1)
    return await runtime.call(
        partial(note_visit, host=host, number=in_store + 1, met_another=in_host_database < in_store)
    )


async def note_new_chats(runtime: Runtime, user: str, *chat_ids: str) -> None:
    """Right after a click, since the chat or its user may not last until the next sweep."""
    host = await host_identity()
    chats, users = await runtime.call(partial(unseen_of_user, host=host, user=user, chat_ids=chat_ids))
    present_chats, present_users = await saved_chats_among(chats), await users_among(users)
    if present_chats or present_users:
        await may_erase(runtime)  # A copy of the host that lacks these must find that it is behind.
        await runtime.call(partial(note_present, host=host, kind="chat", asked=chats, present=present_chats))
        await runtime.call(partial(note_present, host=host, kind="user", asked=users, present=present_users))


async def erase_deleted_messages(runtime: Runtime, chat_id: str) -> None:
    as_of = time.time()
    if chat_id and (remaining := await chat_messages(chat_id)):  # None at all may be a failure of the host's database.
        await runtime.call(partial(erase_messages, chat_id=chat_id, remaining=set(remaining), as_of=as_of))


async def sweep(runtime: Runtime) -> None:
    began_at, host = time.time(), await host_identity()
    chats, users = await runtime.call(held_by_us)
    present_chats, present_users = await saved_chats_among(chats), await users_among(users)
    allowed = await may_erase(runtime)
    gone_chats = await runtime.call(partial(note_present, host=host, kind="chat", asked=chats, present=present_chats))
    gone_users = await runtime.call(partial(note_present, host=host, kind="user", asked=users, present=present_users))
    if not allowed:
        return
    if gone_chats:
        await runtime.call(partial(erase_chats, chat_ids=gone_chats))
    for user in gone_users:
        await runtime.call(partial(erase_user, user=user))
    since = await runtime.call(partial(last_sweep, host=host)) - _CLOCK_SLACK_SECONDS
    for chat_id in (name for name, changed_at in present_chats.items() if changed_at >= since):
        await erase_deleted_messages(runtime, chat_id)
    await runtime.call(partial(note_sweep, host=host, began_at=began_at))
