"""Queries on tallies: one person's ratings of one model on a topic."""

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
