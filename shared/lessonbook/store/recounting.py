"""Keeps the cached totals in step with the ratings: one rating at a time, or one person's anew."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import Connection, bindparam, func, select

from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Lesson
from lessonbook.records.ratings import Rating, Reply, Vote
from lessonbook.scoring.rating_totals import RatingTotal
from lessonbook.scoring.votes import votes_of
from lessonbook.settings import Settings
from lessonbook.store.backlog import (
    BacklogKind,
    add_raters_to_backlog,
    add_to_backlog,
    backlog_of,
    clear_backlog,
    renew_if_owed,
)
from lessonbook.store.evidence import put_evidence, refresh_evidence
from lessonbook.store.meta import read_meta, read_settings, write_meta
from lessonbook.store.rating_totals import (
    ALL_TOPICS,
    DOMAIN_TOPIC,
    LESSON_TOPIC,
    TOTALS_BY_MODEL,
    TOTALS_BY_RATER,
    has_many_totals,
    summed_by_model,
    take_totals_of,
)
from lessonbook.store.ratings import REPLY_OF_RATING, rating_from_row
from lessonbook.store.replies import outdate_replies, reply_from_row
from lessonbook.store.tables import LESSONS, MODEL_TOTALS, RATING_TOTALS, RATINGS, REPLIES, VOTES

# How much one step of a recount may do, in ratings. Reading one total costs about a twentieth of counting one.
RECOUNT_STEP = 100
_TOTALS_PER_RATING = 20
_COST_OF_A_RATER = 10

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
    renew_if_owed(connection, "domain", reply.domain)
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
    """The half-life with which the totals were added up."""
    return float(read_meta(connection, "totals_half_life") or read_settings(connection).half_life_days)


def prepare_totals(connection: Connection, settings: Settings, user: str) -> None:
    """Before a rating of this user's changes. It can be taken out only with the half-life that it went in with."""
    if read_meta(connection, "totals_half_life") != settings.half_life_days:
        write_meta(connection, "totals_half_life", settings.half_life_days)
        recount_everyone(connection)
    if clear_backlog(connection, "rater", [user]):
        _recount_people(connection, settings.half_life_days, [user])


def recount_raters(connection: Connection, users: Collection[str]) -> None:
    """Call after writing or removing these people's ratings in bulk. What one step cannot do goes into the backlog."""
    write_meta(connection, "totals_half_life", counted_half_life(connection))
    add_to_backlog(connection, "rater", users)
    recount_step(connection)


def recount_everyone(connection: Connection) -> None:
    add_raters_to_backlog(connection, ALL_TOPICS)
    recount_raters(connection, ())


def forget_rater(connection: Connection, user: str) -> None:
    """Call after removing all of a person's ratings. Their own totals go at once, whatever else is in the backlog."""
    clear_backlog(connection, "rater", [user])
    _recount_people(connection, counted_half_life(connection), [user])
    recount_step(connection)


def recount_step(connection: Connection) -> None:
    """Work off as many raters, lessons and small domains as fit into a short transaction. No rater is split."""
    half_life, left, users = counted_half_life(connection), RECOUNT_STEP, []
    for owed in backlog_of(connection, "rater", RECOUNT_STEP // _COST_OF_A_RATER + 1):
        if left > 0:
            users.append(owed.subject)
            left -= _COST_OF_A_RATER + (
                connection.scalar(select(func.count()).where(RATINGS.c.user_id == owed.subject)) or 0
            )
    if users:
        clear_backlog(connection, "rater", users)
        _recount_people(connection, half_life, users)
    while left > 0 and (ids := [owed.subject for owed in backlog_of(connection, "lesson", 20)]):
        clear_backlog(connection, "lesson", ids)
        left -= len(ids) + refresh_evidence(connection, half_life, ids) // _TOTALS_PER_RATING
    for owed in backlog_of(connection, "domain"):
        if left > 0 and not has_many_totals(connection, DOMAIN_TOPIC + owed.subject):
            totals = summed_by_model(connection, half_life, owed.subject)
            put_domain_totals(connection, owed.subject, totals)
            left -= 1 + sum(thumbs.ups + thumbs.downs for thumbs in totals.values()) // _TOTALS_PER_RATING


def put_domain_totals(connection: Connection, domain: str, totals: Mapping[tuple[str, ...], RatingTotal]) -> None:
    clear_backlog(connection, "domain", [domain])
    connection.execute(MODEL_TOTALS.delete().where(MODEL_TOTALS.c.domain == domain))
    TOTALS_BY_MODEL.add(connection, totals)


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


def _recount_people(connection: Connection, half_life: float, users: Sequence[str]) -> None:
    rows = connection.execute(_COUNTED_RATINGS.where(RATINGS.c.user_id.in_(users)))
    rated = [(rating_from_row(row), reply_from_row(row)) for row in rows]
    connection.execute(VOTES.delete().where(VOTES.c.user_id.in_(users)))
    topics = take_totals_of(connection, users)
    ids = list({given.lesson_id for _, reply in rated for given in reply.given})
    topics |= _store_count(connection, half_life, rated, ids)
    kind: BacklogKind
    for kind, prefix in (("lesson", LESSON_TOPIC), ("domain", DOMAIN_TOPIC)):
        add_to_backlog(connection, kind, [name.removeprefix(prefix) for name in topics if name.startswith(prefix)])


def drop_lesson_totals(connection: Connection, lesson_ids: list[str]) -> None:
    connection.execute(VOTES.delete().where(VOTES.c.lesson_id.in_(lesson_ids)))
    connection.execute(
        RATING_TOTALS.delete().where(RATING_TOTALS.c.topic.in_([LESSON_TOPIC + name for name in lesson_ids]))
    )
    put_evidence(connection, dict.fromkeys(lesson_ids))


def rejudge(connection: Connection, lesson: Lesson) -> None:
    """Call after saving a lesson whose `judged_since` has moved: the replies until now no longer count for it."""
    outdate_replies(connection, lesson.id, lesson.judged_since)
    drop_lesson_totals(connection, [lesson.id])
    rows = connection.execute(_COUNTED_RATINGS.where(REPLIES.c.rated.in_([True]), REPLIES.c.at >= lesson.judged_since))
    rated, half_life = [(rating_from_row(row), reply_from_row(row)) for row in rows], counted_half_life(connection)
    if _store_count(connection, half_life, rated, [lesson.id], LESSON_TOPIC):
        refresh_evidence(connection, half_life, [lesson.id])
