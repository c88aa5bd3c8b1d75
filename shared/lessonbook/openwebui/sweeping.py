"""Finds the chats that were deleted while the store or the Event function was away."""

from collections.abc import Sequence
from functools import partial

from lessonbook.app.erase import erase_chats
from lessonbook.app.known_chats import chats_to_check, note_host_chats, unseen_chats_of
from lessonbook.openwebui.host_chats import host_identity, saved_chats_among
from lessonbook.openwebui.runtime import Runtime
from lessonbook.records.batches import in_batches

_CHATS_PER_QUESTION = 100


async def check_chats(runtime: Runtime, chat_ids: Sequence[str]) -> None:
    """Note those that the host has, and erase our text from those that it has lost since."""
    host = await host_identity()
    for asked in in_batches(chat_ids, _CHATS_PER_QUESTION):
        present = await saved_chats_among(asked)
        if gone := await runtime.call(partial(note_host_chats, host=host, asked=asked, present=present)):
            await runtime.call(partial(erase_chats, chat_ids=gone))


async def check_new_chats(runtime: Runtime, user: str) -> None:
    """Right after a click, since the chat may not last until the next sweep."""
    await check_chats(runtime, await runtime.call(partial(unseen_chats_of, host=await host_identity(), user=user)))


async def sweep_chats(runtime: Runtime) -> None:
    await check_chats(runtime, await runtime.call(chats_to_check))
