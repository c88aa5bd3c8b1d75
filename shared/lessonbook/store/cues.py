"""Queries on what is personal about a lesson: its cues, and who muted it."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, select

from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import NOBODY, Cue, CueKind, new_id
from lessonbook.records.limits import MAX_CUES
from lessonbook.store.lessons import mark_changed
from lessonbook.store.tables import CUES, MUTES
from lessonbook.store.vectors import drop_cue_vectors

_CUES_BY_LESSON = select(CUES).where(CUES.c.lesson_id.in_(bindparam("ids", expanding=True))).order_by(CUES.c.position)
_MUTED_BY_USER = select(MUTES.c.lesson_id).where(MUTES.c.user_id == bindparam("user"))
_CUES_OF_RATING = (
    (CUES.c.user_id == bindparam("user")) & (CUES.c.reply_id == bindparam("reply")) & (CUES.c.kind != "trigger")
)


def _cue_from_row(row: Row[Any]) -> Cue:
    return Cue(row.id, row.lesson_id, row.user_id, row.kind, row.text, row.chat_id, row.public)


def get_cues(connection: Connection, lesson_ids: Sequence[str]) -> dict[str, list[Cue]]:
    """Every user's cues for each lesson that has any, oldest first."""
    found: dict[str, list[Cue]] = {}
    for batch in in_batches(lesson_ids):
        for row in connection.execute(_CUES_BY_LESSON, {"ids": batch}):
            found.setdefault(row.lesson_id, []).append(_cue_from_row(row))
    return found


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
    """Remove cues, and every vector made from them."""
    rows = connection.execute(select(CUES).where(condition))
    cues = [_cue_from_row(row) for row in rows]
    if cues:
        connection.execute(CUES.delete().where(condition))
        drop_cue_vectors(connection, cues)
        mark_changed(connection, [cue.lesson_id for cue in cues])
    return cues


def rating_cues(connection: Connection, user: str, reply_id: str) -> list[Cue]:
    """What one rating taught about where its lessons apply."""
    rows = connection.execute(select(CUES).where(_CUES_OF_RATING), {"user": user, "reply": reply_id})
    return [_cue_from_row(row) for row in rows]


def drop_rating_cues(connection: Connection, user: str, reply_id: str) -> None:
    drop_cues(connection, CUES.c.id.in_([cue.id for cue in rating_cues(connection, user, reply_id)]))


def muted_lessons(connection: Connection, user: str) -> set[str]:
    return set(connection.scalars(_MUTED_BY_USER, {"user": user}))


def set_muted(connection: Connection, user: str, lesson_id: str, muted: bool) -> None:
    connection.execute(MUTES.delete().where(MUTES.c.user_id == user, MUTES.c.lesson_id == lesson_id))
    if muted:
        connection.execute(MUTES.insert(), {"user_id": user, "lesson_id": lesson_id})
