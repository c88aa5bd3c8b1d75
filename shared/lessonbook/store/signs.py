"""Queries on each model's run of failures and successes, from which known issues follow."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from lessonbook.store.rating_tables import SIGNS

# Only so many of the latest signs are read, so that a long history costs a chat nothing.
SIGNS_WINDOW = 100

_SIGNS_OF_MODEL = (SIGNS.c.model == bindparam("model")) & (SIGNS.c.domain == bindparam("domain"))
_LAST_TURN = select(func.max(SIGNS.c.turn)).where(_SIGNS_OF_MODEL, SIGNS.c.at == bindparam("at"))
_NEWEST_FIRST = SIGNS.c.at.desc(), SIGNS.c.turn.desc()
_USERS_SIGN = SIGNS.c.user_id == bindparam("user")
_LATEST_SIGNS = (
    select(SIGNS.c.kind, SIGNS.c.reach, SIGNS.c.user_id)
    .where(_SIGNS_OF_MODEL, SIGNS.c.at >= bindparam("since"), (SIGNS.c.reach != "own") | _USERS_SIGN)
    .order_by(*_NEWEST_FIRST)
    .limit(SIGNS_WINDOW)
)
_SPENT_OWN_SIGNS = (
    select(SIGNS.c.id)
    .where(_SIGNS_OF_MODEL, _USERS_SIGN, SIGNS.c.reach == "own")
    .order_by(*_NEWEST_FIRST)
    .offset(SIGNS_WINDOW)
)


def add_sign(
    connection: Connection, sign_id: str, user: str, model: str, domain: str, at: float, kind: str, reach: str
) -> None:
    """`reach` is "everyone", "reporters" (everyone, once two people agree) or "own" (`kind` is someone's words)."""
    place = {"model": model, "domain": domain, "at": at}
    turn = (connection.scalar(_LAST_TURN, place) or 0) + 1
    sign = {"id": sign_id, "user_id": user, "turn": turn, "kind": kind, "reach": reach}
    connection.execute(SIGNS.insert(), {**place, **sign})
    if reach == "own":  # Other people's chats must pass over these, so none is kept that could never be read again.
        for spent in connection.scalars(_SPENT_OWN_SIGNS, {"model": model, "domain": domain, "user": user}).all():
            drop_sign(connection, spent, user)


def drop_sign(connection: Connection, sign_id: str, user: str) -> None:
    connection.execute(SIGNS.delete().where(SIGNS.c.user_id == user, SIGNS.c.id == sign_id))


def latest_signs(connection: Connection, model: str, domain: str, since: float, user: str | None) -> Sequence[Row[Any]]:
    """Kind, reach and user, oldest first. Signs that hold someone else's words are left out."""
    wanted = {"model": model, "domain": domain, "since": since, "user": user}
    return connection.execute(_LATEST_SIGNS, wanted).all()[::-1]
