"""Queries on lessons, their history and the change counter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, select

from lessonbook.records.actors import Actor
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import NOBODY, Lesson
from lessonbook.records.text import text_key
from lessonbook.store.schema import CHANGES, CUES, HISTORY, JOBS, LESSONS, MUTES

_LESSONS_BY_ID = select(LESSONS).where(LESSONS.c.id.in_(bindparam("ids", expanding=True)))
_LATEST_CHANGE = select(func.max(CHANGES.c.number))


@dataclass(frozen=True)
class HistoryEntry:
    at: float
    event: str
    text: str


def lesson_from_row(row: Row[Any]) -> Lesson:
    return Lesson(
        id=row.id,
        text=row.text,
        user=row.user_id or None,
        audience=row.audience,
        status=row.status,
        note=row.note,
        when=row.applies_when,
        examples=tuple(row.examples),
        near_misses=tuple(row.near_misses),
        always=row.always,
        models=tuple(row.models),
        source_id=row.source_id,
        created_at=row.created_at,
        updated_at=row.updated_at,
        taught_at=row.taught_at,
        judged_since=row.judged_since,
    )


def lesson_to_row(lesson: Lesson) -> dict[str, Any]:
    renamed = {"text_key": text_key(lesson.text), "user_id": lesson.user or NOBODY, "applies_when": lesson.when}
    return {name: renamed[name] if name in renamed else getattr(lesson, name) for name in LESSONS.c.keys()}  # noqa: SIM118


def get_lessons(connection: Connection, ids: Sequence[str]) -> dict[str, Lesson]:
    """Those of `ids` that exist, in any status, without their derived fields."""
    return {
        row.id: lesson_from_row(row)
        for batch in in_batches(ids)
        for row in connection.execute(_LESSONS_BY_ID, {"ids": batch})
    }


def get_lesson(connection: Connection, lesson_id: str) -> Lesson | None:
    return get_lessons(connection, [lesson_id]).get(lesson_id)


def find_lessons(connection: Connection, *conditions: ColumnElement[bool]) -> list[Lesson]:
    query = select(LESSONS).where(*conditions).order_by(LESSONS.c.created_at, LESSONS.c.id)
    return [lesson_from_row(row) for row in connection.execute(query)]


def count_lessons(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).select_from(LESSONS).where(*conditions)) or 0


def save_lesson(connection: Connection, lesson: Lesson, event: str = "") -> None:
    """Insert or replace a lesson. An `event`, such as "edited", enters its history at `lesson.updated_at`."""
    row = lesson_to_row(lesson)
    if not connection.execute(LESSONS.update().where(LESSONS.c.id == lesson.id), row).rowcount:
        connection.execute(LESSONS.insert(), row)
    if event:
        last = connection.scalar(select(func.max(HISTORY.c.position)).where(HISTORY.c.lesson_id == lesson.id)) or 0
        entry = {"lesson_id": lesson.id, "position": last + 1, "at": lesson.updated_at, "event": event}
        private_to = NOBODY if lesson.shared else row["user_id"]
        connection.execute(HISTORY.insert(), {**entry, "text": lesson.text, "private_to": private_to})
    mark_changed(connection, [lesson.id])


def remove_lesson_rows(connection: Connection, ids: Sequence[str]) -> None:
    for batch in in_batches(ids):
        for table in (CUES, MUTES, HISTORY, JOBS):
            connection.execute(table.delete().where(table.c.lesson_id.in_(batch)))
        connection.execute(LESSONS.delete().where(LESSONS.c.id.in_(batch)))
    mark_changed(connection, ids)


def lesson_history(connection: Connection, lesson_id: str, user: str) -> list[HistoryEntry]:
    """Oldest first, without the entries that are private to someone else."""
    visible = (HISTORY.c.lesson_id == lesson_id) & HISTORY.c.private_to.in_([NOBODY, user])
    rows = connection.execute(select(HISTORY).where(visible).order_by(HISTORY.c.position))
    return [HistoryEntry(row.at, row.event, row.text) for row in rows]


def hide_earlier_wordings(connection: Connection, lesson: Lesson, text: str) -> None:
    """For a change of audience: what the old one read must not pass to the new one, apart from `text`."""
    earlier = HISTORY.c.lesson_id == lesson.id, HISTORY.c.private_to == NOBODY, HISTORY.c.text != text
    hidden = HISTORY.update().values(private_to=lesson.user) if lesson.user else HISTORY.delete()
    connection.execute(hidden.where(*earlier))


def latest_change(connection: Connection) -> int:
    return connection.scalar(_LATEST_CHANGE) or 0


def mark_changed(connection: Connection, ids: Sequence[str]) -> None:
    """Tell every index to read these lessons again, with their cues and vectors."""
    for batch in in_batches(list(dict.fromkeys(ids))):
        numbered = enumerate(batch, start=latest_change(connection) + 1)
        connection.execute(CHANGES.delete().where(CHANGES.c.lesson_id.in_(batch)))
        connection.execute(CHANGES.insert(), [{"lesson_id": name, "number": number} for number, name in numbered])


def changes_since(connection: Connection, number: int, limit: int) -> list[tuple[int, str]]:
    """The number and lesson id of the changes after `number`, in order."""
    query = select(CHANGES.c.number, CHANGES.c.lesson_id).where(CHANGES.c.number > number)
    return [(row.number, row.lesson_id) for row in connection.execute(query.order_by(CHANGES.c.number).limit(limit))]


def active_lesson_ids(connection: Connection, receiver: Actor | None = None) -> Sequence[str]:
    """Of all active lessons, or of those that one actor receives. The latest change comes first."""
    query = select(LESSONS.c.id).where(LESSONS.c.status == "active").order_by(LESSONS.c.updated_at.desc())
    if receiver:
        query = query.where(LESSONS.c.audience.in_(receiver.audiences) | _written_by(receiver))
    return connection.scalars(query).all()


def _written_by(actor: Actor) -> ColumnElement[bool]:
    return LESSONS.c.user_id == actor.person
