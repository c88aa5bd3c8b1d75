"""Keeps the cached totals in step with the ratings, in the transaction that changes those."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import Connection, bindparam, select

from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Lesson
from lessonbook.records.ratings import Rating, Reply, Vote
from lessonbook.scoring.rating_totals import RatingTotal
from lessonbook.scoring.votes import votes_of
from lessonbook.settings import Settings
from lessonbook.store.evidence import refresh_evidence
from lessonbook.store.meta import read_meta, read_settings, write_meta
from lessonbook.store.rating_totals import (
    ALL_TOPICS,
    DOMAIN_TOPIC,
    LESSON_TOPIC,
    TOTALS_BY_MODEL,
    TOTALS_BY_RATER,
    refresh_domain_totals,
    take_totals_of,
)
from lessonbook.store.ratings import REPLY_OF_RATING, rating_from_row
from lessonbook.store.replies import outdate_replies, reply_from_row
from lessonbook.store.tables import CACHE_TABLES, EVIDENCE, LESSONS, RATING_TOTALS, RATINGS, REPLIES, VOTES

# So many people's ratings are in memory at once.
_RATERS_AT_ONCE = 50

_VOTES_OF_RATING = (VOTES.c.user_id == bindparam("user")) & (VOTES.c.reply_id == bindparam("reply"))
_COUNTED_RATINGS = select(REPLIES, RATINGS).join(RATINGS, REPLY_OF_RATING).where(RATINGS.c.counted)


def _topics_of(rating: Rating, reply: Reply, votes: Iterable[Vote]) -> list[tuple[str, bool]]:
    lessons = [(LESSON_TOPIC + vote.lesson_id, vote.up) for vote in votes]
    return [(ALL_TOPICS, rating.up), (DOMAIN_TOPIC + reply.domain, rating.up), *lessons]


def _count_votes(
    connection: Connection, half_life: float, rating: Rating, reply: Reply, votes: Sequence[Vote], times: int
) -> dict[str, bool]:
    for topic, up in _topics_of(rating, reply, votes):
        TOTALS_BY_RATER.count(connection, (topic, reply.model, rating.user), up, reply.at, half_life, times)
    TOTALS_BY_MODEL.count(connection, (reply.domain, reply.model), rating.up, reply.at, half_life, times)
    return {vote.lesson_id: vote.up for vote in votes}


def add_to_totals(
    connection: Connection, half_life: float, rating: Rating, reply: Reply, judged_since: Mapping[str, float]
) -> dict[str, bool]:
    """Count a rating, and return its vote on each lesson. Their evidence is then due for `refresh_evidence`."""
    if votes := votes_of(rating, reply, judged_since):
        connection.execute(VOTES.insert(), [vote._asdict() for vote in votes])
    return _count_votes(connection, half_life, rating, reply, votes, 1)


def take_from_totals(connection: Connection, half_life: float, rating: Rating, reply: Reply) -> dict[str, bool]:
    """The reverse of `add_to_totals`."""
    key = {"user": rating.user, "reply": reply.id}
    votes = [Vote(*row) for row in connection.execute(select(VOTES).where(_VOTES_OF_RATING), key)]
    connection.execute(VOTES.delete().where(_VOTES_OF_RATING), key)
    return _count_votes(connection, half_life, rating, reply, votes, -1)


def counted_half_life(connection: Connection) -> float:
    """The half-life with which the totals were added up. A rating can be taken out only with that one."""
    return float(read_meta(connection, "totals_half_life") or read_settings(connection).half_life_days)


def prepare_totals(connection: Connection, settings: Settings) -> float:
    """Before a rating changes: recount if the half-life has changed, and return it.

    On a host's store its valve decides, or a script with another value would cause a recount with every rating.
    """
    half_life = float(read_meta(connection, "settings", {}).get("half_life_days", settings.half_life_days))
    if read_meta(connection, "totals_half_life") != half_life:
        write_meta(connection, "totals_half_life", half_life)
        recount_everyone(connection)
    return half_life


def recount_if_unknown(connection: Connection) -> None:
    """After the migrations, which cannot count for themselves and remove `totals_half_life` to ask for it."""
    if read_meta(connection, "totals_half_life") is None:
        recount_everyone(connection)


def recount_everyone(connection: Connection) -> None:
    for table in CACHE_TABLES:
        connection.execute(table.delete())
    recount_raters(connection, connection.scalars(select(RATINGS.c.user_id).distinct()).all())


def recount_raters(connection: Connection, users: Collection[str]) -> None:
    """Call after writing or removing these people's ratings in bulk."""
    half_life, topics = counted_half_life(connection), set[str]()
    write_meta(connection, "totals_half_life", half_life)
    for batch in in_batches(sorted(users), _RATERS_AT_ONCE):
        rows = connection.execute(_COUNTED_RATINGS.where(RATINGS.c.user_id.in_(batch)))
        rated = [(rating_from_row(row), reply_from_row(row)) for row in rows]
        connection.execute(VOTES.delete().where(VOTES.c.user_id.in_(batch)))
        topics |= take_totals_of(connection, batch)
        ids = list({given.lesson_id for _, reply in rated for given in reply.given})
        topics |= _store_count(connection, half_life, rated, ids)
    refresh_evidence(connection, half_life, _subjects_of(topics, LESSON_TOPIC))
    for domain in _subjects_of(topics, DOMAIN_TOPIC):
        refresh_domain_totals(connection, half_life, domain)


def _subjects_of(topics: Iterable[str], prefix: str) -> list[str]:
    return sorted(topic.removeprefix(prefix) for topic in topics if topic.startswith(prefix))


def _store_count(
    connection: Connection,
    half_life: float,
    rated: Sequence[tuple[Rating, Reply]],
    ids: Sequence[str],
    prefix: str = "",
) -> set[str]:
    """Store the ratings' votes on the lessons with `ids`, and their totals on topics with `prefix`. Returns those."""
    judged_since: dict[str, float] = {}
    for batch in in_batches(ids):
        found = connection.execute(select(LESSONS.c.id, LESSONS.c.judged_since).where(LESSONS.c.id.in_(batch)))
        judged_since.update(found.tuples().all())
    totals: dict[tuple[str, ...], RatingTotal] = defaultdict(RatingTotal)
    all_votes = []
    for rating, reply in rated:
        votes = votes_of(rating, reply, judged_since)
        all_votes += votes
        for topic, up in _topics_of(rating, reply, votes):
            if topic.startswith(prefix):
                key = topic, reply.model, rating.user
                totals[key] = totals[key].counting(up, reply.at, half_life)
    if all_votes:
        connection.execute(VOTES.insert(), [vote._asdict() for vote in all_votes])
    TOTALS_BY_RATER.add(connection, totals)
    return {key[0] for key in totals}


def drop_lesson_totals(connection: Connection, lesson_ids: list[str]) -> None:
    connection.execute(VOTES.delete().where(VOTES.c.lesson_id.in_(lesson_ids)))
    connection.execute(
        RATING_TOTALS.delete().where(RATING_TOTALS.c.topic.in_([LESSON_TOPIC + name for name in lesson_ids]))
    )
    connection.execute(EVIDENCE.delete().where(EVIDENCE.c.lesson_id.in_(lesson_ids)))


def rejudge(connection: Connection, lesson: Lesson) -> None:
    """Call after saving a lesson whose `judged_since` has moved: the replies until now no longer count for it."""
    outdate_replies(connection, lesson.id, lesson.judged_since)
    drop_lesson_totals(connection, [lesson.id])
    rows = connection.execute(_COUNTED_RATINGS.where(REPLIES.c.rated.in_([True]), REPLIES.c.at >= lesson.judged_since))
    rated, half_life = [(rating_from_row(row), reply_from_row(row)) for row in rows], counted_half_life(connection)
    if _store_count(connection, half_life, rated, [lesson.id], LESSON_TOPIC):
        refresh_evidence(connection, half_life, [lesson.id])
