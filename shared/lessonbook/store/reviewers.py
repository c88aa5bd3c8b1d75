"""Queries on who reviews for which audience."""

from sqlalchemy import Connection, func, select

from lessonbook.store.tables import LESSONS, REVIEWERS


def all_reviewers(connection: Connection) -> list[tuple[str, str]]:
    """Each user with an audience."""
    return list(connection.execute(select(REVIEWERS).order_by(REVIEWERS.c.audience, REVIEWERS.c.user_id)).tuples())


def audiences_reviewed_by(connection: Connection, user: str) -> tuple[str, ...]:
    return tuple(connection.scalars(select(REVIEWERS.c.audience).filter_by(user_id=user).order_by("audience")))


def set_reviewer(connection: Connection, user: str, audience: str, reviews: bool) -> None:
    connection.execute(REVIEWERS.delete().filter_by(user_id=user, audience=audience))
    if reviews:
        connection.execute(REVIEWERS.insert(), {"user_id": user, "audience": audience})


def proposals_by_reviewer(connection: Connection) -> dict[str, int]:
    """How many wait for each, also where none does."""
    waiting = (LESSONS.c.audience == REVIEWERS.c.audience) & (LESSONS.c.status == "proposed")
    query = select(REVIEWERS.c.user_id, func.count(LESSONS.c.id)).outerjoin(LESSONS, waiting)
    return dict(connection.execute(query.group_by(REVIEWERS.c.user_id)).tuples().all())
