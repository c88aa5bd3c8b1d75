"""Queries on the errors that are on models' records."""

from typing import Any

from sqlalchemy import Connection, Row, select

from lessonbook.records.lessons import NOBODY
from lessonbook.records.ratings import ErrorRecord
from lessonbook.store.tables import ERRORS


def _error_from_row(row: Row[Any]) -> ErrorRecord:
    return ErrorRecord(*row[:-1])


def get_error(connection: Connection, error_id: str) -> ErrorRecord | None:
    row = connection.execute(select(ERRORS).where(ERRORS.c.id == error_id)).first()
    return _error_from_row(row) if row else None


def recent_errors(connection: Connection, model: str, limit: int, user: str | None = None) -> list[ErrorRecord]:
    """The errors that programs logged for a model, newest first. With a `user`, only theirs and those of no user."""
    query = select(ERRORS).where(ERRORS.c.model == model, ERRORS.c.source == "library", ERRORS.c.message != "")
    if user is not None:
        query = query.where(ERRORS.c.user_id.in_([NOBODY, user]))
    return [_error_from_row(row) for row in connection.execute(query.order_by(ERRORS.c.at.desc()).limit(limit))]


def save_error(connection: Connection, error: ErrorRecord, chat_id: str) -> None:
    row = {name: value for name, value in vars(error).items() if name != "user"}
    connection.execute(ERRORS.insert(), {**row, "user_id": error.user, "chat_id": chat_id})


def save_resolution(connection: Connection, error_id: str, resolution: str, lesson_id: str | None) -> None:
    connection.execute(ERRORS.update().filter_by(id=error_id), {"resolution": resolution, "lesson_id": lesson_id})
