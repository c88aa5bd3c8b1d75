"""Queries on users' interface languages."""

from sqlalchemy import Connection, func, select

from lessonbook.store.tables import LANGUAGES


def most_used_languages(connection: Connection, since: float, limit: int) -> list[str]:
    query = select(LANGUAGES.c.language).where(LANGUAGES.c.at >= since).group_by(LANGUAGES.c.language)
    order = func.count().desc(), func.min(LANGUAGES.c.at), LANGUAGES.c.language
    return list(connection.scalars(query.order_by(*order).limit(limit)))


def renew_language(connection: Connection, user: str, language: str, now: float, seconds: float) -> bool:
    """False if this user's was noted less than `seconds` ago."""
    connection.execute(LANGUAGES.delete().where(LANGUAGES.c.user_id == user, LANGUAGES.c.at < now - seconds))
    if connection.scalar(select(LANGUAGES.c.at).filter_by(user_id=user)) is not None:
        return False
    connection.execute(LANGUAGES.insert(), {"user_id": user, "language": language, "shown": language, "at": now})
    return True


def language_row(connection: Connection, user: str) -> tuple[str, float]:
    """The language of the user's interface, and when one was last counted for them."""
    row = connection.execute(select(LANGUAGES).filter_by(user_id=user)).first()
    return (row.shown, row.at) if row else ("en", 0.0)


def show_language(connection: Connection, user: str, language: str) -> None:
    connection.execute(LANGUAGES.update().filter_by(user_id=user), {"shown": language})
