"""The counts behind Insights.

An admin's are of all users. Anyone else's are of their own replies and lessons, and of the lessons that they review.
"""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, Table, case, func, select, true

from lessonbook.records.actors import Actor
from lessonbook.records.lessons import PRIVATE, Lesson
from lessonbook.store.lessons import (
    IS_SHARED,
    UNINDEXED_STATUS,
    lesson_from_row,
    managed_by,
    seen_by,
    shared_with,
    written_by,
)
from lessonbook.store.replies import reply_from_row
from lessonbook.store.tables import CHECKS, LESSONS, REPEATS, REPLIES, USES

Neglect = Literal["expired", "unused"]


def _counted_for(actor: Actor, table: Table) -> ColumnElement[bool]:
    return true() if actor.is_admin else (table.c.user_id == actor.account) | managed_by(actor)


def _is_shown_to(actor: Actor) -> ColumnElement[bool]:
    return (shared_with(actor) | written_by(actor)) & (LESSONS.c.status == "active")


def _how_many(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return func.sum(case((condition, 1), else_=0))


def check_counts(connection: Connection, actor: Actor, since: float) -> Sequence[Row[Any]]:
    """By lesson and model, for the lesson's present words. `shown` is false for one that may only be counted."""
    found_broken = CHECKS.c.finding == "broken"
    query = select(
        LESSONS.c.id.label("lesson_id"),
        CHECKS.c.model,
        _is_shown_to(actor).label("shown"),
        (LESSONS.c.status == "active").label("active"),
        _how_many((CHECKS.c.finding == "followed") | (found_broken & CHECKS.c.overruled)).label("followed"),
        _how_many(found_broken & ~CHECKS.c.overruled).label("broken"),
        _how_many(found_broken & CHECKS.c.overruled).label("overruled"),
        _how_many(CHECKS.c.finding == "unsure").label("unsure"),
    ).join(LESSONS, LESSONS.c.id == CHECKS.c.lesson_id)
    wanted = _counted_for(actor, CHECKS), CHECKS.c.at >= since, CHECKS.c.at >= LESSONS.c.judged_since
    return connection.execute(query.where(*wanted).group_by(LESSONS.c.id, CHECKS.c.model)).all()


def repeats_since(connection: Connection, actor: Actor, since: float) -> Sequence[Row[Any]]:
    query = select(REPEATS, _is_shown_to(actor).label("shown")).join(LESSONS, LESSONS.c.id == REPEATS.c.lesson_id)
    return connection.execute(query.where(_counted_for(actor, REPEATS), REPEATS.c.at >= since)).all()


def corrections_since(connection: Connection, actor: Actor, moments: Sequence[float]) -> Sequence[int]:
    """How many lessons were made from chats since each of these moments."""
    from_chats = LESSONS.c.origin.in_(["form", "comment", "chat"]), LESSONS.c.source_id.is_(None)
    counts = select(*(func.count().filter(LESSONS.c.created_at >= moment) for moment in moments))
    wanted = *from_chats, _counted_for(actor, LESSONS), LESSONS.c.created_at >= min(moments)
    return connection.execute(counts.select_from(LESSONS).where(*wanted)).one()


def neglected_lessons(
    connection: Connection, actor: Actor, now: float, unused_since: float, limit: int
) -> dict[Neglect, tuple[list[Lesson], int, int]]:
    """For each kind: the oldest that the actor can mend, how many of those there are, and how many private ones."""
    current = func.coalesce(LESSONS.c.until, now) >= now
    was_used = select(USES).where(USES.c.lesson_id == LESSONS.c.id).exists()
    conditions: dict[Neglect, Sequence[ColumnElement[bool]]] = {
        "expired": [LESSONS.c.until < now],
        "unused": [LESSONS.c.created_at < unused_since, current, ~was_used],
    }
    counts = select(func.count().filter(_is_shown_to(actor)), func.count()).select_from(LESSONS)
    oldest = select(LESSONS).where(seen_by(actor), _is_shown_to(actor)).order_by(LESSONS.c.created_at, LESSONS.c.id)
    found = {}
    for why, condition in conditions.items():
        wanted = UNINDEXED_STATUS == "active", _counted_for(actor, LESSONS), *condition
        shown, total = connection.execute(counts.where(*wanted)).one()
        listed = connection.execute(oldest.where(*wanted).limit(limit)) if shown else ()
        found[why] = [lesson_from_row(row) for row in listed], shown, total - shown
    return found


def lessons_taught_since(connection: Connection, actor: Actor, since: float) -> tuple[int, int]:
    """How many were not imported and are in use, and how many of those are shared."""
    counts = select(func.count(), func.count().filter(LESSONS.c.audience != PRIVATE)).select_from(LESSONS)
    taught = LESSONS.c.created_at >= since, LESSONS.c.origin != "import", UNINDEXED_STATUS == "active"
    total, shared = connection.execute(counts.where(*taught, _counted_for(actor, LESSONS))).one()
    return total, shared


def colleagues_chats_since(connection: Connection, actor: Actor, since: float) -> int:
    """Those in which a prompt matched a shared lesson that someone else wrote, and that the actor wrote or reviews."""
    shared = select(LESSONS.c.id, LESSONS.c.user_id).where(IS_SHARED, _counted_for(actor, LESSONS))
    authors = dict(connection.execute(shared).tuples().all())
    replies = select(REPLIES).where(REPLIES.c.at >= since, REPLIES.c.chat_id != "", REPLIES.c.given != "[]")
    return len(
        {
            reply.chat_id
            for reply in map(reply_from_row, connection.execute(replies) if authors else ())
            for given in reply.given
            if given.placement == "match"
            and not given.withheld
            and authors.get(given.lesson_id, reply.user) != reply.user
        }
    )
