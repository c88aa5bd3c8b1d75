"""Queries on the errors that are on models' records."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from lessonbook.records.actors import Actor
from lessonbook.records.lessons import NOBODY
from lessonbook.records.ratings import ErrorRecord
from lessonbook.records.scope import project_is_among
from lessonbook.records.tools import EVERY_TOOL
from lessonbook.store.lessons import addressed_to, lesson_in_place_of
from lessonbook.store.tables import ERRORS, LESSONS

KEEP_ERRORS_DAYS = 365

_LOGGED_BY_PROGRAMS = ERRORS.c.source == "library"
# A tool's error has the words of one conversation. Without a user, the next conversation may be someone else's.
_QUOTABLE = (ERRORS.c.message != "") & ((ERRORS.c.user_id != NOBODY) | (ERRORS.c.call == ""))


def _error_from_row(row: Row[Any]) -> ErrorRecord:
    values = {name: value for name, value in row._asdict().items() if name != "chat_id"}
    return ErrorRecord(user=values.pop("user_id"), **values)


def get_error(connection: Connection, error_id: str) -> ErrorRecord | None:
    row = connection.execute(select(ERRORS).where(ERRORS.c.id == error_id)).first()
    return _error_from_row(row) if row else None


def _errors_in(connection: Connection, projects: Sequence[str], *among: ColumnElement[bool]) -> ColumnElement[bool]:
    """Those of no project too. Names are compared here, since SQLite folds the case of ASCII only."""
    spellings = connection.scalars(select(ERRORS.c.project).where(*among).distinct()).all() if projects else ()
    return ERRORS.c.project.in_(["", *(name for name in spellings if project_is_among(name, projects))])


def _newest_errors(connection: Connection, limit: int, *conditions: ColumnElement[bool]) -> list[ErrorRecord]:
    query = select(ERRORS).where(_LOGGED_BY_PROGRAMS, *conditions).order_by(ERRORS.c.at.desc()).limit(limit)
    return [_error_from_row(row) for row in connection.execute(query)]


def recent_errors(
    connection: Connection, model: str, limit: int, user: str, projects: Sequence[str] = ()
) -> list[ErrorRecord]:
    """What programs logged for a model, as this user, in these projects or in none. Newest first."""
    place = ERRORS.c.user_id == user, ERRORS.c.model == model
    return _newest_errors(connection, limit, *place, _QUOTABLE, _errors_in(connection, projects, *place))


def own_errors(
    connection: Connection, model: str, domain: str, limit: int, user: str, projects: Sequence[str]
) -> list[ErrorRecord]:
    """Only this user's. Newest first."""
    place = ERRORS.c.user_id == user, ERRORS.c.domain == domain, ERRORS.c.model == model
    return _newest_errors(connection, limit, *place, _QUOTABLE, _errors_in(connection, projects, *place))


def resolved_errors(
    connection: Connection, domain: str, limit: int, user: str, projects: Sequence[str]
) -> list[ErrorRecord]:
    """Of any model, logged as this user or as none. Newest first.

    They are of these projects, or of another one and have a lesson that holds everywhere.
    """
    general = select(LESSONS.c.id).where(LESSONS.c.id == ERRORS.c.lesson_id, LESSONS.c.project.is_(None)).exists()
    resolved = (ERRORS.c.resolution != "") | ERRORS.c.lesson_id.is_not(None)
    place = ERRORS.c.user_id.in_([NOBODY, user]), ERRORS.c.domain == domain
    return _newest_errors(connection, limit, *place, resolved, _errors_in(connection, projects, *place) | general)


def lessons_from_errors(
    connection: Connection, receiver: Actor, tools: Collection[str], projects: Sequence[str]
) -> list[str]:
    """The ids of the lessons that came from errors of these tools, or have replaced one. The latest error first."""
    columns = LESSONS.c.id, LESSONS.c.project, LESSONS.c.reason
    in_use = (LESSONS.c.status == "active") | (LESSONS.c.reason == "replaced")
    query = select(*columns).join(ERRORS, ERRORS.c.lesson_id == LESSONS.c.id).where(in_use, addressed_to(receiver))
    if tools != EVERY_TOOL:
        query = query.where(ERRORS.c.domain.in_(tools))
    rows = connection.execute(query.group_by(*columns).order_by(func.max(ERRORS.c.at).desc(), LESSONS.c.id)).all()
    return [
        lesson_in_place_of(connection, row.id) if row.reason == "replaced" else row.id
        for row in rows
        if project_is_among(row.project, projects)
    ]


def save_error(connection: Connection, error: ErrorRecord, chat_id: str) -> None:
    row = {name: value for name, value in vars(error).items() if name != "user"}
    connection.execute(ERRORS.insert(), {**row, "user_id": error.user, "chat_id": chat_id})


def save_resolution(connection: Connection, error_id: str, resolution: str, lesson_id: str | None) -> None:
    connection.execute(ERRORS.update().filter_by(id=error_id), {"resolution": resolution, "lesson_id": lesson_id})
