"""Keeps the cached totals in step with the ratings: one rating at a time, or all of them anew."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import bindparam, select

from lessonbook.learning.replies import rating_from_row, reply_from_row
from lessonbook.records.lessons import NOBODY
from lessonbook.records.ratings import Rating, Reply
from lessonbook.settings import Settings
from lessonbook.store.database import Connection
from lessonbook.store.meta import read_meta, read_settings, write_meta
from lessonbook.store.rating_tables import CACHE_TABLES, EVIDENCE, RATINGS, REPLIES, TALLIES, VOTES
from lessonbook.store.schema import LESSONS
from lessonbook.store.tallies import (
    ALL_TOPICS,
    DOMAIN_TOPIC,
    LESSON_TOPIC,
    Tally,
    change_tally,
    read_tallies,
    summed_tallies,
)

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
        change_tally(connection, topic, reply.model, rating.user, up, reply.at, half_life, 1)
    return {vote.lesson_id: vote.up for vote in votes}


def take_from_totals(connection: Connection, half_life: float, rating: Rating, reply: Reply) -> dict[str, bool]:
    """The reverse of `add_to_totals`."""
    key = {"user": rating.user, "reply": reply.id}
    votes = [Vote(*row) for row in connection.execute(select(VOTES).where(_VOTES_OF_RATING), key)]
    connection.execute(VOTES.delete().where(_VOTES_OF_RATING), key)
    for topic, up in _topics_of(rating, reply, votes):
        change_tally(connection, topic, reply.model, rating.user, up, reply.at, half_life, -1)
    return {vote.lesson_id: vote.up for vote in votes}


def refresh_evidence(connection: Connection, half_life: float, lesson_ids: Iterable[str]) -> None:
    for lesson_id in lesson_ids:
        connection.execute(_DROP_EVIDENCE, {"lesson": lesson_id})
        if tallies := read_tallies(connection, LESSON_TOPIC + lesson_id):
            latest = max(tally.as_of for tally in tallies.values())
            tallies = {key: tally.faded(latest, half_life) for key, tally in tallies.items()}
            total, shared = summed_tallies(tallies.values()), summed_tallies(reined_in(tallies).values())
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
    rated = select(REPLIES, RATINGS).join(RATINGS, REPLY_OF_RATING).where(RATINGS.c.counted, REPLIES.c.rated.in_([True]))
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
    tallies: dict[tuple[str, str, str], Tally] = defaultdict(Tally)
    all_votes = []
    for row in connection.execute(rated):
        reply, rating = reply_from_row(row), rating_from_row(row)
        votes = votes_of(rating, reply, judged_since)
        all_votes += votes
        for topic, up in _topics_of(rating, reply, votes):
            if lesson_id is None or topic.startswith(LESSON_TOPIC):
                key = topic, reply.model, rating.user
                tallies[key] = tallies[key].counting(up, reply.at, half_life)
    if all_votes:
        connection.execute(VOTES.insert(), [vote._asdict() for vote in all_votes])
    if tallies:
        rows = [dict(zip(TALLIES.c.keys(), (*key, *tally), strict=True)) for key, tally in tallies.items()]
        connection.execute(TALLIES.insert(), rows)
    refresh_evidence(connection, half_life, {vote.lesson_id for vote in all_votes})


def drop_lesson_totals(connection: Connection, lesson_ids: list[str]) -> None:
    for table in (VOTES, EVIDENCE):
        connection.execute(table.delete().where(table.c.lesson_id.in_(lesson_ids)))
    connection.execute(TALLIES.delete().where(TALLIES.c.topic.in_([LESSON_TOPIC + name for name in lesson_ids])))



def rejudge(connection: Connection, lesson: Lesson) -> None:
    """Call after saving a lesson whose `judged_since` has moved: the replies until now no longer count for it."""
    outdate_replies(connection, lesson.id, lesson.judged_since)
    rebuild_totals(connection, counted_half_life(connection), lesson.id)



def recount(connection: Connection) -> None:
    """Rebuild every cached total from RATING_FACT_TABLES."""
    rebuild_totals(connection, counted_half_life(connection))
