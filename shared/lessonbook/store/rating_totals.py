"""Queries on totals: one person's ratings of one model on a topic."""

from sqlalchemy import Connection, bindparam, select

from lessonbook.scoring.rating_totals import RatingTotal
from lessonbook.store.tables import RATING_TOTALS

# A topic is this, or a prefix with a lesson's id or a domain's name.
ALL_TOPICS = "all"
LESSON_TOPIC = "lesson:"
DOMAIN_TOPIC = "domain:"

_TOTALS_ON_TOPIC = select(RATING_TOTALS).where(RATING_TOTALS.c.topic == bindparam("on"))
_TOTALS_OF_MODELS = _TOTALS_ON_TOPIC.where(RATING_TOTALS.c.model.in_(bindparam("models", expanding=True)))
_THIS_TOTAL = (
    (RATING_TOTALS.c.topic == bindparam("on"))
    & (RATING_TOTALS.c.model == bindparam("of"))
    & (RATING_TOTALS.c.user_id == bindparam("by"))
)
_READ_TOTAL = select(RATING_TOTALS).where(_THIS_TOTAL)
_UPDATE_TOTAL = RATING_TOTALS.update().where(_THIS_TOTAL)
_INSERT_TOTAL = RATING_TOTALS.insert()


def read_rating_totals(
    connection: Connection, topic: str, models: list[str] | None = None
) -> dict[tuple[str, str], RatingTotal]:
    """A topic's totals by model and user."""
    query = _TOTALS_ON_TOPIC if models is None else _TOTALS_OF_MODELS
    rows = connection.execute(query, {"on": topic, "models": models})
    return {(row[1], row[2]): RatingTotal(*row[3:]) for row in rows}


def change_rating_total(
    connection: Connection, topic: str, model: str, user: str, up: bool, at: float, half_life_days: float, times: int
) -> None:
    key = {"on": topic, "of": model, "by": user}
    row = connection.execute(_READ_TOTAL, key).first()
    thumbs = (RatingTotal(*row[3:]) if row else RatingTotal()).counting(up, at, half_life_days, times)
    if thumbs.ups + thumbs.downs <= 0:
        connection.execute(RATING_TOTALS.delete().where(_THIS_TOTAL), key)
    elif row:
        connection.execute(_UPDATE_TOTAL, {**key, **thumbs._asdict()})
    else:
        connection.execute(_INSERT_TOTAL, {"topic": topic, "model": model, "user_id": user, **thumbs._asdict()})
