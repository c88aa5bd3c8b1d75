"""Which chats and users we hold words from, and which host has been seen to have each of them."""

import json
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection, select

from lessonbook.records.batches import in_batches
from lessonbook.store.meta import write_meta
from lessonbook.store.tables import CHAT_STATES, CUES, ERRORS, LESSONS, META, OFFERS, RATINGS, REPLAYS, REPLIES

# What a host may delete.
HeldKind = Literal["chat", "user"]


def chats_with_words(connection: Connection) -> list[str]:
    sources = ((CUES, CUES.c.text != ""), (ERRORS, ERRORS.c.message != ""), (OFFERS, OFFERS.c.status == "open"))
    first, *others = (select(table.c.chat_id).where(table.c.chat_id != "", has_words) for table, has_words in sources)
    return list(connection.scalars(first.union(*others)))


def users_with_records(connection: Connection) -> list[str]:
    first, *others = (
        select(table.c.user_id).distinct() for table in (LESSONS, CUES, REPLIES, RATINGS, OFFERS, REPLAYS)
    )
    return [user for user in connection.scalars(first.union(*others)) if user]


def chats_with_cues_of(connection: Connection, user: str) -> list[str]:
    return list(
        connection.scalars(select(CUES.c.chat_id).where(CUES.c.user_id == user, CUES.c.chat_id != "").distinct())
    )


def seen_on_host(connection: Connection, host: str, kind: HeldKind, ids: Sequence[str]) -> set[str]:
    query = select(META.c.key).where(META.c.value == json.dumps(host))
    batches = in_batches([f"{kind}:{name}" for name in ids])
    keys = (key for batch in batches for key in connection.scalars(query.where(META.c.key.in_(batch))))
    return {key.removeprefix(f"{kind}:") for key in keys}


def chats_answered(connection: Connection, chat_ids: Sequence[str]) -> set[str]:
    """Those in which a Filter has chosen lessons lately. No import brings these records."""
    queries = (select(CHAT_STATES.c.scope).where(CHAT_STATES.c.scope.in_(batch)) for batch in in_batches(chat_ids))
    return {chat_id for query in queries for chat_id in connection.scalars(query.distinct())}


def mark_seen(connection: Connection, host: str, kind: HeldKind, name: str) -> None:
    write_meta(connection, f"{kind}:{name}", host)


def forget_seen(connection: Connection, kind: HeldKind, name: str) -> None:
    connection.execute(META.delete().where(META.c.key == f"{kind}:{name}"))
