"""Queries on lessons, and the change counter from which indexes catch up."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, select

from lessonbook.records.actors import Actor
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import NOBODY, Lesson, LessonStatus, Origin
from lessonbook.records.text import text_key
from lessonbook.store.tables import CHANGES, LESSONS

_LESSONS_BY_ID = select(LESSONS).where(LESSONS.c.id.in_(bindparam("ids", expanding=True)))
_LATEST_CHANGE = select(func.max(CHANGES.c.number))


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
        reason=row.reason,
        earlier_reason=row.earlier_reason,
        origin=row.origin,
        model_written=tuple(row.model_written),
        typed_entries=tuple(row.typed_entries),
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


def _find_lessons(connection: Connection, *conditions: ColumnElement[bool]) -> list[Lesson]:
    query = select(LESSONS).where(*conditions).order_by(LESSONS.c.created_at, LESSONS.c.id)
    return [lesson_from_row(row) for row in connection.execute(query)]


def count_lessons(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).select_from(LESSONS).where(*conditions)) or 0


def find_lessons(
    connection: Connection, statuses: Collection[LessonStatus] | None = None, author: str | None = None
) -> list[Lesson]:
    """Oldest first."""
    conditions = [] if statuses is None else [LESSONS.c.status.in_(statuses)]
    return _find_lessons(connection, *conditions, *([] if author is None else [LESSONS.c.user_id == author]))


def lessons_saying(connection: Connection, text: str) -> list[Lesson]:
    """The active, paused and draft lessons whose text is the same, apart from its capitals and punctuation."""
    same = _find_lessons(connection, LESSONS.c.text_key == text_key(text))
    return [lesson for lesson in same if lesson.status in ("active", "paused", "draft")]


def proposals_for(connection: Connection, lesson_ids: Sequence[str]) -> dict[str, Lesson]:
    """The waiting or declined proposal of each lesson that has one."""
    found = (
        one for batch in in_batches(lesson_ids) for one in _find_lessons(connection, LESSONS.c.source_id.in_(batch))
    )
    return {str(proposal.source_id): proposal for proposal in found}


def discarded_lesson_ids(connection: Connection, before: float) -> Sequence[str]:
    """Of the lessons that were deleted, and the proposals that were declined, before that time."""
    old = LESSONS.c.status.in_(["deleted", "declined"]), LESSONS.c.updated_at < before
    return connection.scalars(select(LESSONS.c.id).where(*old)).all()


def count_proposals(connection: Connection) -> int:
    return count_lessons(connection, LESSONS.c.status == "proposed")


def count_kept_lessons(connection: Connection, author: str) -> int:
    return count_lessons(connection, LESSONS.c.user_id == author, LESSONS.c.status != "deleted")


def count_new_lessons(connection: Connection, author: str, since: float, origins: Collection[Origin]) -> int:
    recent = LESSONS.c.user_id == author, LESSONS.c.created_at > since, LESSONS.c.source_id.is_(None)
    return count_lessons(connection, *recent, LESSONS.c.origin.in_(origins))


def save_lesson(connection: Connection, lesson: Lesson) -> None:
    """Insert or replace a lesson."""
    row = lesson_to_row(lesson)
    if not connection.execute(LESSONS.update().where(LESSONS.c.id == lesson.id), row).rowcount:
        connection.execute(LESSONS.insert(), row)
    mark_changed(connection, [lesson.id])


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
        query = query.where(LESSONS.c.audience.in_(receiver.audiences) | written_by(receiver))
    return connection.scalars(query).all()


def written_by(actor: Actor) -> ColumnElement[bool]:
    return LESSONS.c.user_id == actor.person
