"""Running totals of ratings, in which each rating's weight fades with its age."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from lessonbook.store.rating_tables import TALLIES

# A topic is this, or a prefix with a lesson's id or a domain's name.
ALL_TOPICS = "all"
LESSON_TOPIC = "lesson:"
DOMAIN_TOPIC = "domain:"

_TALLIES_ON_TOPIC = select(TALLIES).where(TALLIES.c.topic == bindparam("on"))
_TALLIES_OF_MODELS = _TALLIES_ON_TOPIC.where(TALLIES.c.model.in_(bindparam("models", expanding=True)))
_THIS_TALLY = (
    (TALLIES.c.topic == bindparam("on")) & (TALLIES.c.model == bindparam("of")) & (TALLIES.c.user_id == bindparam("by"))
)
_READ_TALLY = select(TALLIES).where(_THIS_TALLY)
_UPDATE_TALLY = TALLIES.update().where(_THIS_TALLY)
_INSERT_TALLY = TALLIES.insert()


def fading(seconds: float, half_life_days: float) -> float:
    """The share of its weight that a rating keeps after so long."""
    return float(0.5 ** (max(seconds, 0) / (half_life_days * 86_400)))


class Tally(NamedTuple):
    """Plain counts, and the same ratings' weights at the time `as_of`."""

    ups: int = 0
    downs: int = 0
    up_weight: float = 0.0
    down_weight: float = 0.0
    as_of: float = 0.0

    @property
    def weight(self) -> float:
        return self.up_weight + self.down_weight

    def scaled(self, share: float) -> "Tally":
        return Tally(self.ups, self.downs, self.up_weight * share, self.down_weight * share, self.as_of)

    def faded(self, now: float, half_life_days: float) -> "Tally":
        kept = fading(now - self.as_of, half_life_days)
        return Tally(self.ups, self.downs, self.up_weight * kept, self.down_weight * kept, max(now, self.as_of))

    def counting(self, up: bool, at: float, half_life_days: float, times: int = 1) -> "Tally":
        """With one more rating, of a reply made at `at`; or without it, if `times` is -1."""
        ups, downs, up_weight, down_weight, as_of = self.faded(at, half_life_days)
        weight = times * fading(as_of - at, half_life_days)
        if up:
            return Tally(ups + times, downs, max(up_weight + weight, 0) if ups + times else 0, down_weight, as_of)
        return Tally(ups, downs + times, up_weight, max(down_weight + weight, 0) if downs + times else 0, as_of)


def summed_tallies(tallies: Iterable[Tally]) -> Tally:
    """The total of tallies that are faded to the same time."""
    ups, downs, up_weights, down_weights, times = zip(Tally(), *tallies, strict=True)
    return Tally(sum(ups), sum(downs), sum(up_weights), sum(down_weights), max(times))


def read_tallies(connection: Connection, topic: str, models: list[str] | None = None) -> dict[tuple[str, str], Tally]:
    """A topic's tallies by model and user."""
    query = _TALLIES_ON_TOPIC if models is None else _TALLIES_OF_MODELS
    rows = connection.execute(query, {"on": topic, "models": models})
    return {(row[1], row[2]): Tally(*row[3:]) for row in rows}


def change_tally(
    connection: Connection, topic: str, model: str, user: str, up: bool, at: float, half_life_days: float, times: int
) -> None:
    key = {"on": topic, "of": model, "by": user}
    row = connection.execute(_READ_TALLY, key).first()
    tally = (Tally(*row[3:]) if row else Tally()).counting(up, at, half_life_days, times)
    if tally.ups + tally.downs <= 0:
        connection.execute(TALLIES.delete().where(_THIS_TALLY), key)
    elif row:
        connection.execute(_UPDATE_TALLY, {**key, **tally._asdict()})
    else:
        connection.execute(_INSERT_TALLY, {"topic": topic, "model": model, "user_id": user, **tally._asdict()})
