"""Queries on ratings: one for each person and reply."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, case, func, select

from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.ratings import Rating
from lessonbook.store.tables import RATINGS, REPLIES, VOTES

_THIS_RATING = (RATINGS.c.reply_id == bindparam("reply")) & (RATINGS.c.user_id == bindparam("user"))
_RATING_OF_USER = select(RATINGS).where(_THIS_RATING)


def rating_from_row(row: Row[Any]) -> Rating:
    values = row._mapping
    fields = {name: values[column] for name, column in RATINGS.c.items()}
    user, muted = fields.pop("user_id"), tuple(fields.pop("muted"))
    return Rating(user=user, muted=muted, **fields)


def get_rating(connection: Connection, reply_id: str, user: str) -> Rating | None:
    row = connection.execute(_RATING_OF_USER, {"reply": reply_id, "user": user}).first()
    return rating_from_row(row) if row else None


REPLY_OF_RATING = (REPLIES.c.id == RATINGS.c.reply_id) & (REPLIES.c.user_id == RATINGS.c.user_id)


def put_rating(connection: Connection, reply_id: str, user: str, rating: Rating | None) -> None:
    """In place of this person's earlier rating of the reply. None only removes that."""
    connection.execute(RATINGS.delete().where(_THIS_RATING), {"reply": reply_id, "user": user})
    if rating:
        row = {name: value for name, value in vars(rating).items() if name != "user"}
        connection.execute(RATINGS.insert(), {**row, "user_id": user})


def host_ratings(connection: Connection, feedback_id: str | None, user: str | None) -> list[Rating]:
    """The ratings that came from the host's own thumbs: one by its id, all of one user's, or all."""
    query = select(RATINGS).where(RATINGS.c.feedback_id != "")
    if feedback_id is not None:
        query = query.where(RATINGS.c.feedback_id == feedback_id)
    if user is not None:
        query = query.where(RATINGS.c.user_id == user)
    return [rating_from_row(row) for row in connection.execute(query)]


def early_ratings(connection: Connection, since: float) -> list[Rating]:
    """The ratings that were not counted for want of their reply's record, which has arrived since."""
    query = select(RATINGS).join(REPLIES, REPLY_OF_RATING).where(~RATINGS.c.counted, RATINGS.c.at > since)
    return [rating_from_row(row) for row in connection.execute(query)]


def ratings_calling_wrong(connection: Connection, lesson_id: str, user: str) -> list[Rating]:
    """This person's ratings that count against the lesson as wrong."""
    votes = select(VOTES.c.reply_id).where(VOTES.c.lesson_id == lesson_id, VOTES.c.user_id == user, VOTES.c.wrong)
    query = select(RATINGS).where(RATINGS.c.user_id == user, RATINGS.c.reply_id.in_(votes))
    return [rating_from_row(row) for row in connection.execute(query)]


def trial_chats(connection: Connection) -> dict[str, list[tuple[int, int]]]:
    """For each arm of the holdout trial, each chat's number of ups and of ratings."""
    arms: dict[str, list[tuple[int, int]]] = {"given": [], "withheld": []}
    # A reply outside any chat had a draw of its own.
    draw = case((RATINGS.c.chat_id == "", RATINGS.c.reply_id), else_=RATINGS.c.chat_id).label("draw")
    trial = select(RATINGS.c.arm, RATINGS.c.up, draw).where(RATINGS.c.arm.in_(list(arms))).subquery()
    query = select(trial.c.arm, func.count(case((trial.c.up, 1))), func.count()).group_by(trial.c.arm, trial.c.draw)
    for arm, ups, ratings in connection.execute(query):
        arms[arm].append((ups, ratings))
    return arms


_CHART_DAYS = 30
_THUMBS = select(func.count(case((RATINGS.c.up, 1))), func.count())
_THUMBS_OF_DAY = _THUMBS.where(RATINGS.c.at >= bindparam("start"), RATINGS.c.at < bindparam("end"))


def count_thumbs(connection: Connection, day_from: float | None = None) -> dict[str, int]:
    """The ups and downs of one day, or of all time."""
    day = None if day_from is None else {"start": day_from, "end": day_from + SECONDS_PER_DAY}
    ups, ratings = connection.execute(_THUMBS_OF_DAY if day else _THUMBS, day).one()
    return {"ups": ups, "downs": ratings - ups}


def ratings_by_day(connection: Connection, now: float) -> list[dict[str, int]]:
    """The last days in UTC, oldest first."""
    starts = [(int(now // SECONDS_PER_DAY) - age) * SECONDS_PER_DAY for age in reversed(range(_CHART_DAYS))]
    return [{"at": start, **count_thumbs(connection, start)} for start in starts]
