"""Queries on each model's run of failures and successes, from which known issues follow."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from lessonbook.store.rating_tables import SIGNS

# Only so many of the latest signs are read, so that a long history costs a chat nothing.
SIGNS_WINDOW = 100

_SIGNS_OF_MODEL = (SIGNS.c.model == bindparam("model")) & (SIGNS.c.domain == bindparam("domain"))
_LAST_TURN = select(func.max(SIGNS.c.turn)).where(_SIGNS_OF_MODEL, SIGNS.c.at == bindparam("at"))
_LATEST_SIGNS = (
    select(SIGNS.c.kind, SIGNS.c.reach, SIGNS.c.user_id)
    .where(_SIGNS_OF_MODEL, SIGNS.c.at >= bindparam("since"))
    .order_by(SIGNS.c.at.desc(), SIGNS.c.turn.desc())
    .limit(SIGNS_WINDOW)
)


def add_sign(
    connection: Connection, sign_id: str, user: str, model: str, domain: str, at: float, kind: str, reach: str
) -> None:
    """`reach` is "everyone", "reporters" (everyone, once two people agree) or "own" (`kind` is someone's words)."""
    place = {"model": model, "domain": domain, "at": at}
    turn = (connection.scalar(_LAST_TURN, place) or 0) + 1
    sign = {"id": sign_id, "user_id": user, "turn": turn, "kind": kind, "reach": reach}
    connection.execute(SIGNS.insert(), {**place, **sign})


def drop_sign(connection: Connection, sign_id: str, user: str) -> None:
    connection.execute(SIGNS.delete().where(SIGNS.c.user_id == user, SIGNS.c.id == sign_id))


def latest_signs(connection: Connection, model: str, domain: str, since: float) -> Sequence[Row[Any]]:
    """Kind, reach and user, oldest first."""
    return connection.execute(_LATEST_SIGNS, {"model": model, "domain": domain, "since": since}).all()[::-1]
