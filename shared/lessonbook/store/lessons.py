"""Queries on lessons, and the change counter from which indexes catch up."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import JSON, ColumnElement, Connection, Row, bindparam, func, select, true, union_all

from lessonbook.records.actors import OWNER, Actor, StoreOwner
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import NOBODY, PRIVATE, Lesson, LessonStatus, Origin, new_id
from lessonbook.records.text import text_key
from lessonbook.store.meta import write_meta
from lessonbook.store.tables import CHANGES, CUES, LESSONS, META

_LESSONS_BY_ID = select(LESSONS).where(LESSONS.c.id.in_(bindparam("ids", expanding=True)))
_LATEST_CHANGE = select(func.max(CHANGES.c.number))
_INDEX_POSITION = select(select(META.c.value).filter_by(key="epoch").scalar_subquery(), func.max(CHANGES.c.number))
_LESSON_FIELDS = tuple({"user_id": "user", "applies_when": "when"}.get(one.name, one.name) for one in LESSONS.c)
_LIST_FIELDS = tuple(one.name for one in LESSONS.c if isinstance(one.type, JSON))
# SQLite keeps no statistics, and would find one user's lessons by reading all that are active. No index fits this form.
UNINDEXED_STATUS = LESSONS.c.status + ""
# An index serves two ranges, and not "unequal".
_SHARED_RANGES = LESSONS.c.audience < PRIVATE, LESSONS.c.audience > PRIVATE
IS_SHARED = LESSONS.c.id.in_(union_all(*(select(LESSONS.c.id).where(part).correlate(None) for part in _SHARED_RANGES)))


def lesson_from_row(row: Row[Any]) -> Lesson:
    """Of a row that begins with the table's columns. By position, which is ten times faster than by name."""
    fields = dict(zip(_LESSON_FIELDS, row, strict=False))
    del fields["text_key"]
    for name in _LIST_FIELDS:
        fields[name] = tuple(fields[name])
    fields["user"] = fields["user"] or None
    return Lesson(**fields)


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
    connection: Connection,
    statuses: Collection[LessonStatus] | None = None,
    author: str | None = None,
    reader: Actor | None = None,
) -> list[Lesson]:
    """Oldest first. With a `reader`, only those that they may see."""
    conditions = [] if author is None else [LESSONS.c.user_id == author]
    conditions += [] if reader is None else [seen_by(reader)]
    if statuses is not None:
        conditions.append((UNINDEXED_STATUS if conditions else LESSONS.c.status).in_(statuses))
    return _find_lessons(connection, *conditions)


def received_lessons(connection: Connection, receiver: Actor) -> list[Lesson]:
    """The active ones, oldest first."""
    return _find_lessons(connection, active_for(receiver))


def lessons_saying(connection: Connection, text: str, deleted: bool = False) -> list[Lesson]:
    """The active, paused and draft lessons whose text is the same, apart from its capitals and punctuation."""
    same = _find_lessons(connection, LESSONS.c.text_key == text_key(text))
    return [lesson for lesson in same if lesson.status in ("active", "paused", "draft", "deleted" * deleted)]


def proposals_for(connection: Connection, lesson_ids: Sequence[str]) -> dict[str, Lesson]:
    """The waiting or declined proposal of each lesson that has one."""
    found = (
        one for batch in in_batches(lesson_ids) for one in _find_lessons(connection, LESSONS.c.source_id.in_(batch))
    )
    return {str(proposal.source_id): proposal for proposal in found}


def lessons_linked_to(connection: Connection, older_id: str) -> list[Lesson]:
    return _find_lessons(connection, LESSONS.c.older_id == older_id)


def lesson_in_place_of(connection: Connection, lesson_id: str) -> str:
    """The id of the lesson that has replaced this one, or has replaced that. Its own id if it was not replaced."""
    replaced = select(LESSONS.c.id).where(LESSONS.c.reason == "replaced", LESSONS.c.id == bindparam("id"))
    seen = [lesson_id]
    while connection.scalar(replaced, {"id": seen[-1]}):
        newer = [one.id for one in lessons_linked_to(connection, seen[-1]) if one.relation == "replaces"]
        if not newer or newer[-1] in seen:
            break
        seen.append(newer[-1])
    return seen[-1]


def lessons_taught_on(connection: Connection, user: str, prompt: str) -> list[Lesson]:
    """Those that have this trigger, as that user's own or as one that all may read. Oldest first."""
    cues = CUES.c.user_id.in_([user, NOBODY]), (CUES.c.user_id == user) | CUES.c.public, CUES.c.text == prompt
    return _find_lessons(connection, LESSONS.c.id.in_(select(CUES.c.lesson_id).where(CUES.c.kind == "trigger", *cues)))


def discarded_lesson_ids(connection: Connection, before: float) -> Sequence[str]:
    """Of the lessons that were deleted, and the proposals that were declined, before that time."""
    old = LESSONS.c.status.in_(["deleted", "declined"]), LESSONS.c.updated_at < before
    return connection.scalars(select(LESSONS.c.id).where(*old)).all()


def projects_seen_by(connection: Connection, reader: Actor) -> Sequence[str]:
    confined = select(LESSONS.c.project).where(seen_by(reader), LESSONS.c.project.is_not(None))
    return connection.scalars(confined.distinct()).all()


def last_updated_at(connection: Connection) -> float | None:
    latest: float | None = connection.scalar(select(func.max(LESSONS.c.updated_at)))
    return latest


def count_proposals(connection: Connection, reviewer: Actor = OWNER) -> int:
    return count_lessons(connection, LESSONS.c.status == "proposed", managed_by(reviewer))


def count_kept_lessons(connection: Connection, author: str) -> int:
    return count_lessons(connection, LESSONS.c.user_id == author, LESSONS.c.status != "deleted")


def kept_lesson_counts(connection: Connection, authors: Sequence[str]) -> dict[str, int]:
    query = select(LESSONS.c.user_id, func.count()).where(LESSONS.c.status != "deleted").group_by(LESSONS.c.user_id)
    batches = (connection.execute(query.where(LESSONS.c.user_id.in_(batch))) for batch in in_batches(authors))
    return {author: count for rows in batches for author, count in rows}


def count_new_lessons(
    connection: Connection, author: str, now: float, seconds: float, origins: Collection[Origin]
) -> int:
    """Those within `seconds` of now. One that a fast clock dated further ahead is not new."""
    recent = LESSONS.c.created_at > now - seconds, LESSONS.c.created_at <= now + seconds
    theirs = LESSONS.c.user_id == author, LESSONS.c.source_id.is_(None), LESSONS.c.origin.in_(origins)
    return count_lessons(connection, *recent, *theirs)


def save_lesson(connection: Connection, lesson: Lesson) -> None:
    """Insert or replace a lesson."""
    row = lesson_to_row(lesson)
    if not connection.execute(LESSONS.update().where(LESSONS.c.id == lesson.id), row).rowcount:
        connection.execute(LESSONS.insert(), row)
    mark_changed(connection, [lesson.id])


def latest_change(connection: Connection) -> int:
    return connection.scalar(_LATEST_CHANGE) or 0


def index_position(connection: Connection) -> tuple[str | None, int]:
    """The store's epoch and its latest change. Changes of different epochs cannot be compared."""
    epoch, latest = connection.execute(_INDEX_POSITION).one()
    return epoch, latest or 0


def begin_epoch(connection: Connection) -> None:
    """Tell every index to start afresh."""
    write_meta(connection, "epoch", new_id())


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


def active_lesson_ids(connection: Connection) -> Sequence[str]:
    """The latest change comes first."""
    active = LESSONS.c.status == "active"
    return connection.scalars(select(LESSONS.c.id).where(active).order_by(LESSONS.c.updated_at.desc())).all()


def written_by(actor: Actor) -> ColumnElement[bool]:
    return LESSONS.c.user_id == actor.person


def shared_with(reader: Actor) -> ColumnElement[bool]:
    """For an admin, all that are shared."""
    return LESSONS.c.audience != PRIVATE if reader.is_admin else LESSONS.c.audience.in_(reader.audiences)


def managed_by(actor: Actor) -> ColumnElement[bool]:
    """The rule of `Actor.manages`, for a query."""
    return LESSONS.c.audience != PRIVATE if actor.is_admin else LESSONS.c.audience.in_(actor.reviewed_audiences)


def _own_or(actor: Actor, *others: ColumnElement[bool]) -> ColumnElement[bool]:
    """A union, so that each part is read through its own index."""
    return LESSONS.c.id.in_(
        union_all(*(select(LESSONS.c.id).where(part).correlate(None) for part in (written_by(actor), *others)))
    )


def addressed_to(receiver: Actor) -> ColumnElement[bool]:
    return _own_or(receiver, LESSONS.c.audience.in_(receiver.audiences))


def active_for(receiver: Actor) -> ColumnElement[bool]:
    return (UNINDEXED_STATUS == "active") & addressed_to(receiver)


def seen_by(reader: Actor) -> ColumnElement[bool]:
    """The rule of `may_see`, for a query."""
    audience = LESSONS.c.audience
    if isinstance(reader, StoreOwner):
        return true()
    if reader.is_admin:
        return _own_or(reader, *_SHARED_RANGES)
    in_use = audience.in_(reader.audiences) & UNINDEXED_STATUS.in_(["active", "paused"])
    return _own_or(reader, in_use, *[managed_by(reader)] * reader.is_reviewer)
