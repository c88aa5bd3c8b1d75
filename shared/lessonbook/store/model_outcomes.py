"""Queries on each model's run of failures and successes, from which known issues follow."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, func, select

from lessonbook.records.ratings import Sign
from lessonbook.store.tables import SIGNS

# Only so many of the latest signs are read, so that a long history costs a chat nothing.
SIGNS_WINDOW = 100

_SIGNS_OF_MODEL = (SIGNS.c.model == bindparam("model")) & (SIGNS.c.domain == bindparam("domain"))
_LAST_TURN = select(func.max(SIGNS.c.turn)).where(_SIGNS_OF_MODEL, SIGNS.c.at == bindparam("at"))
_NEWEST_SIGNS_FIRST = SIGNS.c.at.desc(), SIGNS.c.turn.desc()
_USERS_SIGN = SIGNS.c.user_id == bindparam("user")
_LATEST_SIGNS = (
    select(SIGNS.c.kind, SIGNS.c.reach, SIGNS.c.user_id)
    .where(_SIGNS_OF_MODEL, SIGNS.c.at >= bindparam("since"), (SIGNS.c.reach != "own") | _USERS_SIGN)
    .order_by(*_NEWEST_SIGNS_FIRST)
    .limit(SIGNS_WINDOW)
)
_LATEST_SIGNS_IN_PROJECTS = _LATEST_SIGNS.where(SIGNS.c.project.in_(bindparam("projects", expanding=True)))
_SPENT_OWN_SIGNS = (
    select(SIGNS.c.id)
    .where(_SIGNS_OF_MODEL, _USERS_SIGN, SIGNS.c.reach == "own")
    .order_by(*_NEWEST_SIGNS_FIRST)
    .offset(SIGNS_WINDOW)
)


def add_sign(
    connection: Connection, sign_id: str, model: str, domain: str, at: float, sign: Sign, project: str = ""
) -> None:
    place = {"model": model, "domain": domain, "at": at}
    turn = (connection.scalar(_LAST_TURN, place) or 0) + 1
    row = {"id": sign_id, "user_id": sign.reporter, "turn": turn, "kind": sign.kind, "reach": sign.scope}
    connection.execute(SIGNS.insert(), {**place, **row, "project": project.casefold()})
    if sign.scope == "own":
        # Only their reporter reads these rows, and only the latest SIGNS_WINDOW. Older ones are dropped, because
        # every other user's chat has to skip over them to find its own.
        theirs = {"model": model, "domain": domain, "user": sign.reporter}
        for spent in connection.scalars(_SPENT_OWN_SIGNS, theirs).all():
            drop_sign(connection, spent, sign.reporter)


def drop_sign(connection: Connection, sign_id: str, user: str) -> None:
    connection.execute(SIGNS.delete().where(SIGNS.c.user_id == user, SIGNS.c.id == sign_id))


def latest_signs(
    connection: Connection,
    model: str,
    domain: str,
    since: float,
    reporter: str | None,
    projects: Sequence[str] | None = None,
) -> list[Sign]:
    """Oldest first. Signs that hold the words of anyone but `reporter` are left out, as are other projects'."""
    wanted = {"model": model, "domain": domain, "since": since, "user": reporter}
    query = _LATEST_SIGNS if projects is None else _LATEST_SIGNS_IN_PROJECTS
    found = connection.execute(query, {**wanted, "projects": ["", *map(str.casefold, projects or ())]})
    return [Sign(*row) for row in found][::-1]


def failing_domains(connection: Connection, model: str, domains: Sequence[str]) -> Sequence[str]:
    """Those of `domains` in which the model has failed."""
    failed = SIGNS.c.model == model, SIGNS.c.domain.in_(domains), SIGNS.c.kind != ""
    return connection.scalars(select(SIGNS.c.domain).where(*failed).distinct().order_by(SIGNS.c.domain)).all()


def signed_places(connection: Connection) -> Sequence[tuple[str, str]]:
    """Each model and domain that has signs."""
    places = select(SIGNS.c.model, SIGNS.c.domain).distinct().order_by(SIGNS.c.model, SIGNS.c.domain)
    return connection.execute(places).tuples().all()
