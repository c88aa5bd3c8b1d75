"""Running totals of ratings, in which each rating's weight fades with its age."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple


def fading(seconds: float, half_life_days: float) -> float:
    """The share of its weight that a rating keeps after so long."""
    return float(0.5 ** (max(seconds, 0) / (half_life_days * 86_400)))


class RatingTotal(NamedTuple):
    """Plain counts, and the same ratings' weights at the time `as_of`."""

    ups: int = 0
    downs: int = 0
    up_weight: float = 0.0
    down_weight: float = 0.0
    as_of: float = 0.0

    @property
    def weight(self) -> float:
        return self.up_weight + self.down_weight

    def scaled(self, share: float) -> "RatingTotal":
        return RatingTotal(self.ups, self.downs, self.up_weight * share, self.down_weight * share, self.as_of)

    def faded(self, now: float, half_life_days: float) -> "RatingTotal":
        kept = fading(now - self.as_of, half_life_days)
        return RatingTotal(self.ups, self.downs, self.up_weight * kept, self.down_weight * kept, max(now, self.as_of))

    def counting(self, up: bool, at: float, half_life_days: float, times: int = 1) -> "RatingTotal":
        """With one more rating, of a reply made at `at`; or without it, if `times` is -1."""
        ups, downs, up_weight, down_weight, as_of = self.faded(at, half_life_days)
        weight = times * fading(as_of - at, half_life_days)
        if up:
            return RatingTotal(ups + times, downs, max(up_weight + weight, 0) if ups + times else 0, down_weight, as_of)
        return RatingTotal(ups, downs + times, up_weight, max(down_weight + weight, 0) if downs + times else 0, as_of)


def summed_totals(totals: Iterable[RatingTotal]) -> RatingTotal:
    """The sum of totals that are faded to the same time."""
    ups, downs, up_weights, down_weights, times = zip(RatingTotal(), *totals, strict=True)
    return RatingTotal(sum(ups), sum(downs), sum(up_weights), sum(down_weights), max(times))


TotalsByRater = Mapping[tuple[str, str], RatingTotal]  # by model and user
