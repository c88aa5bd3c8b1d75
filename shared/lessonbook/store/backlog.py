"""Queries on the backlog: counting that waits for a transaction of its own."""

import secrets
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from sqlalchemy import Connection, TextClause, bindparam, select

from lessonbook.store.tables import BACKLOG

# In the order in which they are worked off, since each rests on those before it.
BacklogKind = Literal[
    "rater",  # one person's votes and totals
    "lesson",  # a lesson's evidence
    "domain",  # the models' totals in a domain
    "popular",  # the evidence of a lesson with so many raters that it is added up outside the write lock
    "harm",  # whether a lesson is to be paused
    "relief",  # whether its pause is to end
]

_ASK_FOR_COUNT = TextClause(
    "INSERT INTO lessonbook_backlog (kind, subject, token) VALUES (:kind, :subject, :token)"
    " ON CONFLICT (kind, subject) DO UPDATE SET token = :token"
)
_ASK_FOR_ALL_RATERS = TextClause(
    "INSERT INTO lessonbook_backlog (kind, subject, token) SELECT DISTINCT 'rater', user_id, :token"
    " FROM lessonbook_tallies WHERE topic = :topic ON CONFLICT (kind, subject) DO UPDATE SET token = excluded.token"
)
_CLEAR_BACKLOG = BACKLOG.delete().where(
    BACKLOG.c.kind == bindparam("of"), BACKLOG.c.subject.in_(bindparam("subjects", expanding=True))
)
_RENEW_BACKLOG = BACKLOG.update().where(BACKLOG.c.kind == bindparam("of"), BACKLOG.c.subject == bindparam("about"))
_ANY_BACKLOG = select(BACKLOG.c.kind).limit(1)


class Owed(NamedTuple):
    kind: BacklogKind
    subject: str
    token: str


def add_to_backlog(connection: Connection, kind: BacklogKind, subjects: Iterable[str]) -> None:
    token = secrets.token_hex(8)
    if rows := [{"kind": kind, "subject": subject, "token": token} for subject in subjects]:
        connection.execute(_ASK_FOR_COUNT, rows)


def add_raters_to_backlog(connection: Connection, topic: str) -> None:
    """All who have a total on the topic, in one statement."""
    connection.execute(_ASK_FOR_ALL_RATERS, {"topic": topic, "token": secrets.token_hex(8)})


def renew_if_owed(connection: Connection, kind: BacklogKind, subject: str) -> None:
    """Calls off a sum that is being made outside the write lock."""
    connection.execute(_RENEW_BACKLOG, {"of": kind, "about": subject, "token": secrets.token_hex(8)})


def has_backlog(connection: Connection) -> bool:
    return connection.scalar(_ANY_BACKLOG) is not None


def backlog_of(connection: Connection, kind: BacklogKind, limit: int | None = None) -> list[Owed]:
    query = select(BACKLOG).where(BACKLOG.c.kind == kind).order_by(BACKLOG.c.subject).limit(limit)
    return [Owed(*row) for row in connection.execute(query)]


def clear_backlog(connection: Connection, kind: BacklogKind, subjects: Collection[str]) -> bool:
    """Says whether any of them was there."""
    return bool(connection.execute(_CLEAR_BACKLOG, {"of": kind, "subjects": list(subjects)}).rowcount)


def clear_if_unchanged(connection: Connection, owed: Owed) -> bool:
    """False if it has been asked for again, or done, since it was read."""
    same = (BACKLOG.c[name] == value for name, value in owed._asdict().items())
    return bool(connection.execute(BACKLOG.delete().where(*same)).rowcount)
