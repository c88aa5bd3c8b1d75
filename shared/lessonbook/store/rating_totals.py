"""Queries on totals: one person's ratings of one model on a topic, and everyone's in a domain."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, Table, bindparam, select

from lessonbook.scoring.rating_totals import RatingTotal, summed_totals
from lessonbook.store.tables import MODEL_TOTALS, RATING_TOTALS

# A topic is this, or a prefix with a lesson's id or a domain's name.
ALL_TOPICS = "all"
LESSON_TOPIC = "lesson:"
DOMAIN_TOPIC = "domain:"

_ON_TOPIC = RATING_TOTALS.c.topic == bindparam("on")
_TOTALS_ON_TOPIC = select(RATING_TOTALS).where(_ON_TOPIC)
_TOTALS_OF_MODELS = _TOTALS_ON_TOPIC.where(RATING_TOTALS.c.model.in_(bindparam("models", expanding=True)))
_TOTALS_ON_TOPICS = select(RATING_TOTALS).where(RATING_TOTALS.c.topic.in_(bindparam("topics", expanding=True)))


class _TotalsTable:
    """Statements on one row of a table whose key is followed by a RatingTotal."""

    def __init__(self, table: Table) -> None:
        self._keys = [column.name for column in table.primary_key]
        row = [table.c[name] == bindparam(f"its_{name}") for name in self._keys]
        self._read = select(*table.c[len(self._keys) :]).where(*row)
        self._insert, self._update, self._delete = (
            table.insert(),
            table.update().where(*row),
            table.delete().where(*row),
        )

    def count(
        self, connection: Connection, key: tuple[str, ...], up: bool, at: float, half_life: float, times: int
    ) -> None:
        which = {f"its_{name}": value for name, value in zip(self._keys, key, strict=True)}
        row = connection.execute(self._read, which).first()
        thumbs = RatingTotal(*row or ()).counting(up, at, half_life, times)
        if thumbs.ups + thumbs.downs <= 0:
            connection.execute(self._delete, which)
        elif row:
            connection.execute(self._update, {**which, **thumbs._asdict()})
        else:
            self.add(connection, {key: thumbs})

    def add(self, connection: Connection, totals: Mapping[tuple[str, ...], RatingTotal]) -> None:
        if rows := [dict(zip(self._keys, key, strict=True), **thumbs._asdict()) for key, thumbs in totals.items()]:
            connection.execute(self._insert, rows)


TOTALS_BY_RATER = _TotalsTable(RATING_TOTALS)  # by topic, model and user
TOTALS_BY_MODEL = _TotalsTable(MODEL_TOTALS)  # by domain and model


def read_rating_totals(
    connection: Connection, topic: str, models: list[str] | None = None
) -> dict[tuple[str, str], RatingTotal]:
    """A topic's totals by model and user."""
    query = _TOTALS_ON_TOPIC if models is None else _TOTALS_OF_MODELS
    rows = connection.execute(query, {"on": topic, "models": models}).all()
    return {(row[1], row[2]): RatingTotal(*row[3:]) for row in rows}


def totals_by_lesson(connection: Connection, ids: Sequence[str]) -> dict[str, dict[tuple[str, str], RatingTotal]]:
    """As `read_rating_totals`, for each of these lessons that has any."""
    found: dict[str, dict[tuple[str, str], RatingTotal]] = defaultdict(dict)
    for row in connection.execute(_TOTALS_ON_TOPICS, {"topics": [LESSON_TOPIC + name for name in ids]}).all():
        found[row[0].removeprefix(LESSON_TOPIC)][row[1], row[2]] = RatingTotal(*row[3:])
    return found


def take_totals_of(connection: Connection, users: Collection[str]) -> set[str]:
    """Remove these people's totals, and return the topics."""
    theirs = RATING_TOTALS.delete().where(RATING_TOTALS.c.user_id.in_(users))
    return set(connection.scalars(theirs.returning(RATING_TOTALS.c.topic)))


def refresh_domain_totals(connection: Connection, half_life: float, domain: str) -> None:
    """Add up each model's total in a domain from those of its raters."""
    found = defaultdict(list)
    for (model, _), thumbs in read_rating_totals(connection, DOMAIN_TOPIC + domain).items():
        found[model].append(thumbs)
    connection.execute(MODEL_TOTALS.delete().where(MODEL_TOTALS.c.domain == domain))
    for model, totals in found.items():
        latest = max(thumbs.as_of for thumbs in totals)
        total = summed_totals(thumbs.faded(latest, half_life) for thumbs in totals)
        TOTALS_BY_MODEL.add(connection, {(domain, model): total})
