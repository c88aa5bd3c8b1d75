"""The store's own idea of the time, and the repair of times that a fast clock wrote."""

from collections.abc import Sequence

from sqlalchemy import Connection, Table, bindparam, func, select

from lessonbook.records.clock import CLOCK_SLACK_SECONDS, ClockReadings
from lessonbook.store.lessons import mark_changed
from lessonbook.store.meta import read_meta, write_meta
from lessonbook.store.tables import CHECKS, HABITS, HISTORY, LESSONS

_LESSONS_AHEAD = (
    select(LESSONS.c.id, LESSONS.c.judged_since)
    .where((LESSONS.c.judged_since > bindparam("limit")) | (LESSONS.c.taught_at > bindparam("limit")))
    .order_by(LESSONS.c.taught_at.desc())
)
_LESSONS_AHEAD_AMONG = _LESSONS_AHEAD.where(LESSONS.c.id.in_(bindparam("ids", expanding=True)))


def clock_readings(connection: Connection, now: float) -> ClockReadings:
    """Until any are stored, the latest change to a lesson stands in."""
    if stored := read_meta(connection, "clock"):
        return ClockReadings(*stored)
    return ClockReadings(connection.scalar(select(func.max(LESSONS.c.updated_at))) or now)


def save_clock_readings(connection: Connection, readings: ClockReadings) -> None:
    write_meta(connection, "clock", readings)


def lessons_ahead_of(connection: Connection, at: float, ids: Sequence[str] | None = None) -> dict[str, float]:
    """The `judged_since` of lessons that seem to have been taught or restored well after `at`, the latest first."""
    query = _LESSONS_AHEAD if ids is None else _LESSONS_AHEAD_AMONG
    return dict(connection.execute(query, {"limit": at + CLOCK_SLACK_SECONDS, "ids": ids}).tuples().all())


def _no_later_than(connection: Connection, at: float, table: Table, name: str, **row: str) -> None:
    connection.execute(table.update().filter_by(**row).where(table.c[name] > at), {name: at})


def judge_from(connection: Connection, lesson_id: str, since: float, instead_of: float) -> None:
    """Move `judged_since` back. Checks from between the two times were about earlier words."""
    for table in (CHECKS, HABITS):
        earlier = table.c.at >= since, table.c.at < instead_of
        connection.execute(table.delete().where(table.c.lesson_id == lesson_id, *earlier))
    _no_later_than(connection, since, LESSONS, "judged_since", id=lesson_id)
    mark_changed(connection, [lesson_id])


def backdate_lesson(connection: Connection, lesson_id: str, at: float) -> None:
    """So that what is taught from now on counts as newer."""
    for name in ("created_at", "updated_at", "taught_at"):
        _no_later_than(connection, at, LESSONS, name, id=lesson_id)
    _no_later_than(connection, at, HISTORY, "at", lesson_id=lesson_id)
    mark_changed(connection, [lesson_id])
