"""Living with a clock that is wrong, and repairing what it wrote once it is right again."""

from collections.abc import Sequence
from datetime import UTC, datetime

from lessonbook.app.catching_up import catch_up
from lessonbook.app.context import Context, Transaction
from lessonbook.app.steps import change_in_steps, short_step
from lessonbook.records.clock import CLOCK_LEAP_SECONDS, ClockReadings
from lessonbook.store.clock import clock_readings, lessons_ahead_of, save_clock_readings
from lessonbook.store.expiring import RowKey, record_backdating, reply_backdating
from lessonbook.store.recounting import recount_raters
from lessonbook.store.replies import bring_lessons_back


def _read_clock(context: Context) -> tuple[float, ClockReadings]:
    """A script's clock may run ahead, and must not expire what others keep here. Scripts cannot pin `datetime`."""
    with context.writing(durable=False) as tx:
        now = min(tx.now, datetime.now(UTC).timestamp())
        readings = clock_readings(tx.connection, now).with_reading(now)
        save_clock_readings(tx.connection, readings)
    return now, readings


def expiry_time(context: Context) -> float:
    """The time as of which things may be removed. After a leap of the clock, it stands still for a while."""
    now, readings = _read_clock(context)
    return min(now, readings.believed)


def _recount_raters_of(tx: Transaction, replies: Sequence[RowKey]) -> None:
    recount_raters(tx.connection, {reply["key_user_id"] for reply in replies})
    tx.afterwards.add(catch_up)


def repair_future_times(context: Context) -> None:
    """Date today what is dated far ahead. A smaller error passes by itself."""
    _, readings = _read_clock(context)
    if readings.doubted is not None:  # This clock may be the one that is wrong.
        return
    now = max(context.store.now(), datetime.now(UTC).timestamp())
    with context.reading() as tx:
        ahead = lessons_ahead_of(tx.connection, now + CLOCK_LEAP_SECONDS)
    for lesson_id in reversed(ahead):
        with short_step(context) as tx:
            bring_lessons_back(tx.connection, [lesson_id], max(now, tx.now))
    now = max(now, context.store.now())  # A reply counts for none of those lessons if it is dated before them.
    change_in_steps(context, record_backdating(now))
    change_in_steps(context, [reply_backdating(now)], _recount_raters_of)
