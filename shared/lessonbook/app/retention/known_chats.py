"""What a host needs to find the chats that it has deleted without our hearing of it."""

from collections.abc import Sequence

from lessonbook.app.context import Context
from lessonbook.app.steps import short_step
from lessonbook.store.known_chats import (
    chats_answered,
    chats_seen_on,
    chats_with_cues_of,
    chats_with_words,
    mark_chat_seen,
)


def chats_to_check(context: Context) -> list[str]:
    """All from which we hold a prompt, an error's text or an offer."""
    with context.reading() as tx:
        return chats_with_words(tx.connection)


def unseen_chats_of(context: Context, host: str, user: str) -> list[str]:
    """Those from which we hold this user's prompts, and that this host has not been seen to have."""
    with context.reading() as tx:
        held = chats_with_cues_of(tx.connection, user)
        return sorted(set(held) - chats_seen_on(tx.connection, host, held))


def chats_once_on(context: Context, host: str, chat_ids: Sequence[str]) -> list[str]:
    """Those that this host is known to have had, which leaves out the chats that only an import named."""
    with context.reading() as tx:
        return sorted(chats_seen_on(tx.connection, host, chat_ids) | chats_answered(tx.connection, chat_ids))


def note_host_chats(context: Context, host: str, asked: Sequence[str], present: set[str]) -> list[str]:
    """Remember which chats the host has. Returns those of `asked` that it had before, and has no longer.

    One that it never had may be imported, a channel, an API client's invention, or another host's.
    """
    with context.reading() as tx:
        seen = chats_seen_on(tx.connection, host, asked)
    if new := present - seen:
        with short_step(context) as tx:
            for chat_id in new:
                mark_chat_seen(tx.connection, host, chat_id)
    return sorted(seen - present)
