"""What a host needs to find the chats and users that it has deleted without our hearing of it.

Two hosts with one identity, such as a server and its copy, would take each other's chats for deleted. So a host counts
its visits both here and in its own database. If it finds the count here ahead of its own, another has been here.
"""

from collections.abc import Collection, Sequence

from lessonbook.app.context import Context, Transaction
from lessonbook.app.steps import ROWS_PER_STEP, short_step
from lessonbook.records.batches import in_batches
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.store.known_chats import (
    HeldKind,
    chats_answered,
    chats_with_cues_of,
    chats_with_words,
    mark_seen,
    seen_on_host,
    users_with_records,
)
from lessonbook.store.meta import read_meta, write_meta

# For so long after two hosts last met here, nothing is erased.
DISPUTE_SECONDS = 7 * SECONDS_PER_DAY


def held_by_us(context: Context) -> tuple[list[str], list[str]]:
    """The chats from which we hold a prompt, an error's text or an offer, and the users of whom we hold anything."""
    with context.reading() as tx:
        return chats_with_words(tx.connection), users_with_records(tx.connection)


def unseen_of_user(context: Context, host: str, user: str, chat_ids: Sequence[str]) -> tuple[list[str], list[str]]:
    """Of these chats, those with the user's prompts, and the user: what this host has not been seen to have."""
    with context.reading() as tx:
        chats = [*chat_ids, *chats_with_cues_of(tx.connection, user)]
        unseen = set(chats) - seen_on_host(tx.connection, host, "chat", chats)
        return sorted(unseen), [] if seen_on_host(tx.connection, host, "user", [user]) else [user]


def chats_once_on(context: Context, host: str, chat_ids: Sequence[str]) -> list[str]:
    """Those that this host is known to have had, which leaves out the chats that only an import named."""
    with context.reading() as tx:
        return sorted(seen_on_host(tx.connection, host, "chat", chat_ids) | chats_answered(tx.connection, chat_ids))


def note_present(
    context: Context, host: str, kind: HeldKind, asked: Sequence[str], present: Collection[str]
) -> list[str]:
    """Remember which the host has. Returns those of `asked` that it had before, and has no longer.

    One that it never had may be imported, a channel, an agent, an API client's invention, or another host's.
    """
    with context.reading() as tx:
        seen = seen_on_host(tx.connection, host, kind, asked)
    for batch in in_batches(sorted(set(present) - seen), ROWS_PER_STEP):
        with short_step(context) as tx:
            for name in batch:
                mark_seen(tx.connection, host, kind, name)
    return sorted(seen.difference(present))


def visit_number(context: Context, host: str) -> int:
    with context.reading() as tx:
        return int(read_meta(tx.connection, f"visits:{host}", 0))


def is_disputed(tx: Transaction) -> bool:
    return bool(abs(tx.now - read_meta(tx.connection, "disputed_at", -DISPUTE_SECONDS)) < DISPUTE_SECONDS)


def note_visit(context: Context, host: str, number: int, *, met_another: bool) -> bool:
    """Returns whether the host may erase."""
    with context.writing() as tx:
        write_meta(tx.connection, f"visits:{host}", max(number, read_meta(tx.connection, f"visits:{host}", 0)))
        if met_another:
            write_meta(tx.connection, "disputed_at", tx.now)
        return not is_disputed(tx)


def last_sweep(context: Context, host: str) -> float:
    with context.reading() as tx:
        return float(read_meta(tx.connection, f"swept:{host}", 0))


def note_sweep(context: Context, host: str, began_at: float) -> None:
    with context.writing(durable=False) as tx:
        write_meta(tx.connection, f"swept:{host}", began_at)
