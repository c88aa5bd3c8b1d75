"""How far the clock is believed. A machine's can be wrong by an hour or by years, and then be put right."""

from typing import NamedTuple

from lessonbook.records.limits import SECONDS_PER_DAY

# A stored time that is further ahead than this came from another clock. A reply's record may wait half as long.
CLOCK_SLACK_SECONDS = 120
# A clock that leaps by more than this is believed only once it has run on for as long.
CLOCK_LEAP_SECONDS = 7 * SECONDS_PER_DAY


class ClockReadings(NamedTuple):
    believed: float
    doubted: float | None = None  # the first reading since a leap

    def with_reading(self, now: float) -> "ClockReadings":
        believed, doubted = self
        if doubted is not None and now >= doubted + CLOCK_LEAP_SECONDS and not self.agrees_with(now):
            believed, doubted = doubted + CLOCK_LEAP_SECONDS, None
        if ClockReadings(believed).agrees_with(now):
            return ClockReadings(now)
        return ClockReadings(believed, now if doubted is None else min(doubted, now))

    def agrees_with(self, now: float) -> bool:
        return abs(now - self.believed) <= CLOCK_LEAP_SECONDS
