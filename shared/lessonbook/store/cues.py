"""Queries on what is personal about a lesson: its cues, and who muted it."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, select

from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import NOBODY, PRIVATE, Cue, CueKind, new_id
from lessonbook.records.limits import MAX_CUES
from lessonbook.store.lessons import mark_changed
from lessonbook.store.replays import drop_replays_quoting
from lessonbook.store.tables import CUES, LESSONS, MUTES, VECTORS
from lessonbook.store.vectors import drop_cue_vectors

# Positions count within one user's cues of one kind. Ties must fall alike on every worker.
_CUE_ORDER = CUES.c.position, CUES.c.user_id, CUES.c.kind
_CUES_BY_LESSON = select(CUES).where(CUES.c.lesson_id.in_(bindparam("ids", expanding=True))).order_by(*_CUE_ORDER)
_CUES_BY_USER = _CUES_BY_LESSON.where(CUES.c.user_id.in_(bindparam("users", expanding=True)))
_CUES_WITH_LESSON = (
    select(CUES)
    .join(LESSONS, LESSONS.c.id == CUES.c.lesson_id)
    .where(LESSONS.c.id.in_(bindparam("ids", expanding=True)))
    .order_by(*_CUE_ORDER)
)
_IS_OWN_CUE = CUES.c.user_id.in_([NOBODY, LESSONS.c.user_id])
_IS_GENERAL_CUE = (CUES.c.user_id == NOBODY) | (LESSONS.c.audience == PRIVATE)
_OWN_CUES = _CUES_WITH_LESSON.where(_IS_OWN_CUE, _IS_GENERAL_CUE | (CUES.c.kind == "trigger"))
_GENERAL_CUES = _CUES_WITH_LESSON.where(_IS_OWN_CUE, _IS_GENERAL_CUE)
_MUTED_BY_USER = select(MUTES.c.lesson_id).where(MUTES.c.user_id == bindparam("user"))
_CUES_OF_RATING = (
    (CUES.c.user_id == bindparam("user")) & (CUES.c.reply_id == bindparam("reply")) & (CUES.c.kind != "trigger")
)


def _cue_from_row(row: Row[Any]) -> Cue:
    cue_id, lesson_id, user, kind, text, chat_id, _, _, public = row  # Ten times faster than by name.
    return Cue(cue_id, lesson_id, user, kind, text, chat_id, public)


def _cues_by_lesson(
    connection: Connection, query: Select[Any], lesson_ids: Sequence[str], **values: object
) -> dict[str, list[Cue]]:
    found: dict[str, list[Cue]] = {}
    for batch in in_batches(lesson_ids):
        for cue in map(_cue_from_row, connection.execute(query, {"ids": batch, **values}).all()):
            found.setdefault(cue.lesson_id, []).append(cue)
    return found


def get_cues(
    connection: Connection,
    lesson_ids: Sequence[str],
    users: Collection[str] | None = None,
    kind: CueKind | None = None,
) -> dict[str, list[Cue]]:
    """The cues of each lesson that has any, oldest first. Without `users` they are everyone's, so maybe thousands."""
    query = _CUES_BY_LESSON if users is None else _CUES_BY_USER
    query = query.where(CUES.c.kind == kind) if kind else query
    return _cues_by_lesson(connection, query, lesson_ids, users=list(users or ()))


def own_cues(connection: Connection, lesson_ids: Sequence[str]) -> dict[str, list[Cue]]:
    """As `get_cues`, but only everyone's and the author's. Of a shared lesson, only triggers count as its author's."""
    return _cues_by_lesson(connection, _OWN_CUES, lesson_ids)


def general_cues(connection: Connection, lesson_ids: Sequence[str]) -> dict[str, list[Cue]]:
    """As `get_cues`, but only those that hold for all who receive the lesson. For a private one that is its author."""
    return _cues_by_lesson(connection, _GENERAL_CUES, lesson_ids)


def cues_without_vectors(connection: Connection, lesson_ids: Sequence[str], embedder: str) -> dict[str, list[Cue]]:
    """As `get_cues`, but only those of which this embedder has made no vector."""
    same = VECTORS.c.lesson_id == CUES.c.lesson_id, VECTORS.c.embedder == embedder, VECTORS.c.part == CUES.c.id
    return _cues_by_lesson(connection, _CUES_BY_LESSON.where(~select(VECTORS.c.part).where(*same).exists()), lesson_ids)


def cues_with_ids(connection: Connection, ids: Sequence[str]) -> list[Cue]:
    queries = (select(CUES).where(CUES.c.id.in_(batch)) for batch in in_batches(ids))
    return [_cue_from_row(row) for query in queries for row in connection.execute(query)]


def lessons_cued_by(connection: Connection, user: str) -> set[str]:
    """The ids of the lessons on which this user has a cue."""
    return set(connection.scalars(select(CUES.c.lesson_id).filter_by(user_id=user).distinct()))


def add_cue(
    connection: Connection, lesson_id: str, user: str, kind: CueKind, text: str, chat_id: str = "", reply_id: str = ""
) -> None:
    """Tie a prompt, already clipped and redacted, to a lesson. A blank one or a repeated trigger adds nothing."""
    same_kind = (CUES.c.lesson_id == lesson_id) & (CUES.c.user_id == user) & (CUES.c.kind == kind)
    known = connection.execute(select(CUES).where(same_kind).order_by(CUES.c.position)).all()
    if not text or (kind == "trigger" and any(row.text == text for row in known)):
        return
    if len(known) >= MAX_CUES:
        drop_cues(connection, CUES.c.id == known[0].id)
    row = {"lesson_id": lesson_id, "user_id": user, "kind": kind, "text": text, "chat_id": chat_id}
    position = known[-1].position + 1 if known else 0
    public = user == NOBODY and kind == "trigger" and not reply_id  # A reply's prompt or an error is someone's words.
    connection.execute(
        CUES.insert(), {**row, "id": new_id(), "reply_id": reply_id, "position": position, "public": public}
    )
    mark_changed(connection, [lesson_id])


def drop_cues(connection: Connection, condition: ColumnElement[bool]) -> list[Cue]:
    """Remove cues, and every vector and replay made from them."""
    rows = connection.execute(select(CUES).where(condition))
    cues = [_cue_from_row(row) for row in rows]
    if cues:
        connection.execute(CUES.delete().where(condition))
        drop_cue_vectors(connection, cues)
        drop_replays_quoting(connection, cues)
        mark_changed(connection, [cue.lesson_id for cue in cues])
    return cues


def rating_cues(connection: Connection, user: str, reply_id: str) -> list[Cue]:
    """What one rating taught about where its lessons apply."""
    rows = connection.execute(select(CUES).where(_CUES_OF_RATING), {"user": user, "reply": reply_id})
    return [_cue_from_row(row) for row in rows]


def triggered_by(connection: Connection, user: str, reply_id: str) -> Sequence[str]:
    """The ids of the lessons that have this reply's prompt as a trigger."""
    return connection.scalars(select(CUES.c.lesson_id).filter_by(user_id=user, reply_id=reply_id, kind="trigger")).all()


def drop_rating_cues(connection: Connection, user: str, reply_id: str) -> None:
    drop_cues(connection, CUES.c.id.in_([cue.id for cue in rating_cues(connection, user, reply_id)]))


def drop_narrowing_cues(connection: Connection, lesson_id: str, user: str) -> None:
    drop_cues(connection, (CUES.c.lesson_id == lesson_id) & (CUES.c.user_id == user) & (CUES.c.kind == "narrow"))


def muted_lessons(connection: Connection, user: str) -> set[str]:
    return set(connection.scalars(_MUTED_BY_USER, {"user": user}))


def set_muted(connection: Connection, user: str, lesson_id: str, muted: bool) -> None:
    connection.execute(MUTES.delete().where(MUTES.c.user_id == user, MUTES.c.lesson_id == lesson_id))
    if muted:
        connection.execute(MUTES.insert(), {"user_id": user, "lesson_id": lesson_id})
