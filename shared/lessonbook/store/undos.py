"""Queries on the records from which an import, or a change to many lessons, can be undone."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Connection, Row, func, select

from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import new_id
from lessonbook.records.limits import KEEP_DELETED_DAYS
from lessonbook.store.tables import HISTORY, UNDOS

UndoKind = Literal["import", "many"]
# The record of a change holds lessons' words, so it stays no longer than a page may stand open.
KEEP_UNDO_DAYS: dict[UndoKind, int] = {"import": KEEP_DELETED_DAYS, "many": 1}


def put_undo(
    connection: Connection, user: str, kind: UndoKind, label: str, at: float, content: object, undo_id: str = ""
) -> str:
    row = {"id": undo_id or new_id(), "user_id": user, "kind": kind, "label": label, "at": at, "content": content}
    connection.execute(UNDOS.insert(), row)
    return str(row["id"])


def latest_undos(connection: Connection, user: str, kind: UndoKind) -> Sequence[Row[Any]]:
    query = select(UNDOS.c.id, UNDOS.c.label, UNDOS.c.at).filter_by(user_id=user, kind=kind)
    return connection.execute(query.order_by(UNDOS.c.at.desc())).all()


def read_undo(connection: Connection, user: str, kind: UndoKind, undo_id: str) -> Any:
    """Its content, or None."""
    return connection.scalar(select(UNDOS.c.content).filter_by(id=undo_id, user_id=user, kind=kind))


def steps_of_change(connection: Connection, user: str, change_id: str) -> Sequence[str]:
    """The ids of the records of a change to many lessons, which are labelled with its id. The latest comes first."""
    query = select(UNDOS.c.id).filter_by(user_id=user, kind="many", label=change_id)
    return connection.scalars(query.order_by(UNDOS.c.id.desc())).all()


def latest_step(connection: Connection, user: str) -> Any:
    """The content of this user's latest record of a change to many lessons, or None."""
    query = select(UNDOS.c.content).filter_by(user_id=user, kind="many")
    return connection.scalar(query.order_by(UNDOS.c.at.desc(), UNDOS.c.id.desc()).limit(1))


def drop_undo(connection: Connection, undo_id: str) -> None:
    connection.execute(UNDOS.delete().filter_by(id=undo_id))


def rewrite_undo(connection: Connection, undo_id: str, content: object) -> None:
    connection.execute(UNDOS.update().filter_by(id=undo_id), {"content": content})


def history_lengths(connection: Connection, lesson_ids: Sequence[str]) -> dict[str, int]:
    """While a lesson's stays the same, nobody but a model has changed it."""
    query = select(HISTORY.c.lesson_id, func.count()).where(HISTORY.c.made_by != "model").group_by(HISTORY.c.lesson_id)
    batches = (connection.execute(query.where(HISTORY.c.lesson_id.in_(batch))) for batch in in_batches(lesson_ids))
    return {name: count for rows in batches for name, count in rows}
