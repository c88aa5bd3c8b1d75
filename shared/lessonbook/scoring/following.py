"""How often a model follows its lessons, by the checks, and whether one model is clearly ahead."""

from collections.abc import Mapping
from dataclasses import dataclass

from lessonbook.scoring.beta import beta_interval, chance_below

_CLEARLY_AHEAD = 0.95


@dataclass(frozen=True)
class FollowRate:
    """Of the replies that either followed a lesson or broke it, with a 95% interval."""

    followed: int
    count: int
    low: float
    high: float

    @property
    def posterior(self) -> tuple[int, int]:
        return 1 + self.followed, 1 + self.count - self.followed


def follow_rate(followed: int, broken: int) -> FollowRate:
    return FollowRate(followed, followed + broken, *beta_interval(1 + followed, 1 + broken))


def clear_leader(rates: Mapping[str, FollowRate]) -> str | None:
    """The model that very probably follows more than each of the others, if there are others."""
    best = max(rates, key=lambda model: rates[model].low, default="")
    chances = [chance_below(rate.posterior, rates[best].posterior) for name, rate in rates.items() if name != best]
    return best if chances and min(chances) >= _CLEARLY_AHEAD else None
