"""Which rows have had their time. They are found without the write lock, and changed a few at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, bindparam, false, select

from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.offers import KEEP_OFFER_DAYS
from lessonbook.records.verdicts import KEEP_CHECKS_DAYS
from lessonbook.store.error_log import KEEP_ERRORS_DAYS
from lessonbook.store.offers import NOTHING_TO_ANSWER
from lessonbook.store.tables import CHAT_STATES, CHECKS, ERRORS, HABITS, OFFERS, REPEATS, REPLAYS, REPLIES, UNDOS
from lessonbook.store.undos import KEEP_UNDO_DAYS

# The primary key of a row. Each column's name has "key_" before it.
RowKey = Mapping[str, Any]


@dataclass(frozen=True)
class RowChange:
    """The rows that meet `condition` are deleted, or get `values` with which they no longer meet it."""

    table: Table
    condition: ColumnElement[bool]
    values: Mapping[str, Any] | None = None


def rows_to_change(connection: Connection, change: RowChange, limit: int) -> list[RowKey]:
    keys = select(*(key.label(f"key_{key.name}") for key in change.table.primary_key))
    return [dict(row) for row in connection.execute(keys.where(change.condition).limit(limit)).mappings()]


def change_rows(connection: Connection, change: RowChange, keys: Sequence[RowKey]) -> None:
    """Those of `rows_to_change` that still meet the condition."""
    table = change.table
    statement = table.update().values(**change.values) if change.values else table.delete()
    same_row = (key == bindparam(f"key_{key.name}") for key in table.primary_key)
    connection.execute(statement.where(*same_row, change.condition), keys)


def _older_than(table: Table, now: float, days: float) -> ColumnElement[bool]:
    return table.c.at < now - days * SECONDS_PER_DAY


def unrated_expiry(now: float, days: float) -> list[RowChange]:
    return [
        RowChange(REPLIES, (REPLIES.c.rated == false()) & _older_than(REPLIES, now, days)),
        RowChange(CHAT_STATES, _older_than(CHAT_STATES, now, days)),
    ]


def record_expiry(now: float, keep_read_days: float) -> list[RowChange]:
    """An error that was resolved stays, since it tells where a fix or a lesson came from."""
    unresolved = (ERRORS.c.resolution == "") & ERRORS.c.lesson_id.is_(None)
    return [
        *(RowChange(UNDOS, (UNDOS.c.kind == kind) & _older_than(UNDOS, now, n)) for kind, n in KEEP_UNDO_DAYS.items()),
        RowChange(ERRORS, unresolved & _older_than(ERRORS, now, KEEP_ERRORS_DAYS)),
        RowChange(OFFERS, (OFFERS.c.status == "open") & _older_than(OFFERS, now, KEEP_OFFER_DAYS), NOTHING_TO_ANSWER),
        RowChange(OFFERS, (OFFERS.c.status == "read") & _older_than(OFFERS, now, keep_read_days)),
        *(RowChange(table, _older_than(table, now, KEEP_CHECKS_DAYS)) for table in (CHECKS, HABITS, REPEATS, REPLAYS)),
    ]
