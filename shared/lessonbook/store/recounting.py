"""Keeps the cached totals in step with the ratings: one rating at a time, or all of them anew."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, bindparam, select

from lessonbook.records.lessons import Lesson
from lessonbook.records.ratings import Rating, Reply, Vote
from lessonbook.scoring.rating_totals import RatingTotal, summed_totals
from lessonbook.scoring.votes import reined_in, votes_of
from lessonbook.settings import Settings
from lessonbook.store.meta import read_meta, read_settings, write_meta
from lessonbook.store.rating_totals import (
    ALL_TOPICS,
    DOMAIN_TOPIC,
    LESSON_TOPIC,
    change_rating_total,
    read_rating_totals,
)
from lessonbook.store.ratings import REPLY_OF_RATING, rating_from_row
from lessonbook.store.replies import outdate_replies, reply_from_row
from lessonbook.store.tables import CACHE_TABLES, EVIDENCE, LESSONS, RATING_TOTALS, RATINGS, REPLIES, VOTES

_VOTES_OF_RATING = (VOTES.c.user_id == bindparam("user")) & (VOTES.c.reply_id == bindparam("reply"))
_DROP_EVIDENCE = EVIDENCE.delete().where(EVIDENCE.c.lesson_id == bindparam("lesson"))


def _topics_of(rating: Rating, reply: Reply, votes: Iterable[Vote]) -> list[tuple[str, bool]]:
    lessons = [(LESSON_TOPIC + vote.lesson_id, vote.up) for vote in votes]
    return [(ALL_TOPICS, rating.up), (DOMAIN_TOPIC + reply.domain, rating.up), *lessons]


def add_to_totals(
    connection: Connection, half_life: float, rating: Rating, reply: Reply, judged_since: Mapping[str, float]
) -> dict[str, bool]:
    """Count a rating, and return its vote on each lesson. Their evidence is then due for `refresh_evidence`."""
    if votes := votes_of(rating, reply, judged_since):
        connection.execute(VOTES.insert(), [vote._asdict() for vote in votes])
    for topic, up in _topics_of(rating, reply, votes):
        change_rating_total(connection, topic, reply.model, rating.user, up, reply.at, half_life, 1)
    return {vote.lesson_id: vote.up for vote in votes}


def take_from_totals(connection: Connection, half_life: float, rating: Rating, reply: Reply) -> dict[str, bool]:
    """The reverse of `add_to_totals`."""
    key = {"user": rating.user, "reply": reply.id}
    votes = [Vote(*row) for row in connection.execute(select(VOTES).where(_VOTES_OF_RATING), key)]
    connection.execute(VOTES.delete().where(_VOTES_OF_RATING), key)
    for topic, up in _topics_of(rating, reply, votes):
        change_rating_total(connection, topic, reply.model, rating.user, up, reply.at, half_life, -1)
    return {vote.lesson_id: vote.up for vote in votes}


def refresh_evidence(connection: Connection, half_life: float, lesson_ids: Iterable[str]) -> None:
    for lesson_id in lesson_ids:
        connection.execute(_DROP_EVIDENCE, {"lesson": lesson_id})
        if totals := read_rating_totals(connection, LESSON_TOPIC + lesson_id):
            latest = max(thumbs.as_of for thumbs in totals.values())
            totals = {key: thumbs.faded(latest, half_life) for key, thumbs in totals.items()}
            total, shared = summed_totals(totals.values()), summed_totals(reined_in(totals).values())
            weights = {"shared_up_weight": shared.up_weight, "shared_down_weight": shared.down_weight}
            connection.execute(EVIDENCE.insert(), {"lesson_id": lesson_id, **total._asdict(), **weights})


def counted_half_life(connection: Connection) -> float:
    """The half-life with which the totals were added up."""
    return float(read_meta(connection, "totals_half_life") or read_settings(connection).half_life_days)


def adopt_half_life(connection: Connection, settings: Settings) -> None:
    """A rating can be taken out only with the half-life that it went in with, so a new one means a recount."""
    if read_meta(connection, "totals_half_life") != settings.half_life_days:
        rebuild_totals(connection, settings.half_life_days)


def rebuild_totals(connection: Connection, half_life: float, lesson_id: str | None = None) -> None:
    """Add up everything, or one lesson, from the replies and their ratings."""
    rated = (
        select(REPLIES, RATINGS).join(RATINGS, REPLY_OF_RATING).where(RATINGS.c.counted, REPLIES.c.rated.in_([True]))
    )
    lessons = select(LESSONS.c.id, LESSONS.c.judged_since)
    if lesson_id is None:
        judged_since = dict(connection.execute(lessons).tuples().all())
        for table in CACHE_TABLES:
            connection.execute(table.delete())
        write_meta(connection, "totals_half_life", half_life)
    else:
        judged_since = dict(connection.execute(lessons.where(LESSONS.c.id == lesson_id)).tuples().all())
        rated = rated.where(REPLIES.c.at >= judged_since.get(lesson_id, float("inf")))
        drop_lesson_totals(connection, [lesson_id])
    totals: dict[tuple[str, str, str], RatingTotal] = defaultdict(RatingTotal)
    all_votes = []
    for row in connection.execute(rated):
        reply, rating = reply_from_row(row), rating_from_row(row)
        votes = votes_of(rating, reply, judged_since)
        all_votes += votes
        for topic, up in _topics_of(rating, reply, votes):
            if lesson_id is None or topic.startswith(LESSON_TOPIC):
                key = topic, reply.model, rating.user
                totals[key] = totals[key].counting(up, reply.at, half_life)
    if all_votes:
        connection.execute(VOTES.insert(), [vote._asdict() for vote in all_votes])
    if totals:
        rows = [dict(zip(RATING_TOTALS.c.keys(), (*key, *thumbs), strict=True)) for key, thumbs in totals.items()]
        connection.execute(RATING_TOTALS.insert(), rows)
    refresh_evidence(connection, half_life, {vote.lesson_id for vote in all_votes})


def drop_lesson_totals(connection: Connection, lesson_ids: list[str]) -> None:
    for table in (VOTES, EVIDENCE):
        connection.execute(table.delete().where(table.c.lesson_id.in_(lesson_ids)))
    connection.execute(
        RATING_TOTALS.delete().where(RATING_TOTALS.c.topic.in_([LESSON_TOPIC + name for name in lesson_ids]))
    )


def rejudge(connection: Connection, lesson: Lesson) -> None:
    """Call after saving a lesson whose `judged_since` has moved: the replies until now no longer count for it."""
    outdate_replies(connection, lesson.id, lesson.judged_since)
    rebuild_totals(connection, counted_half_life(connection), lesson.id)


def recount(connection: Connection) -> None:
    """Rebuild every cached total from RATING_FACT_TABLES."""
    rebuild_totals(connection, counted_half_life(connection))
