"""The guard against mass expiry: a machine's clock can leap by years, and then be put right."""

from datetime import UTC, datetime

from lessonbook.app.context import Context
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.store.lessons import last_updated_at
from lessonbook.store.meta import read_meta, write_meta

# A clock that leaps by more than this is believed only once it has run on for as long.
_CLOCK_LEAP_SECONDS = 7 * SECONDS_PER_DAY


def _after_reading(now: float, believed: float, doubted: float | None) -> tuple[float, float | None]:
    """The time that we believe, and the first reading since a leap if the clock is in doubt."""
    if doubted is not None and now >= doubted + _CLOCK_LEAP_SECONDS and abs(now - believed) > _CLOCK_LEAP_SECONDS:
        believed, doubted = doubted + _CLOCK_LEAP_SECONDS, None
    if abs(now - believed) <= _CLOCK_LEAP_SECONDS:
        return now, None
    return believed, now if doubted is None else min(doubted, now)


def expiry_time(context: Context) -> float:
    """The time as of which things may be removed. After a leap of the clock, it stands still for a while."""
    with context.writing(durable=False) as tx:
        # A script's clock may run ahead, and must not expire what others keep here. Scripts cannot pin `datetime`.
        now = min(tx.now, datetime.now(UTC).timestamp())
        believed, doubted = read_meta(tx.connection, "clock") or (last_updated_at(tx.connection) or now, None)
        believed, doubted = _after_reading(now, believed, doubted)
        write_meta(tx.connection, "clock", (believed, doubted))
    return min(now, believed)
