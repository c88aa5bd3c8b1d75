"""Weighs a lesson's ratings, and those of the lessons that came with it, to tell whether it does harm."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial

from lessonbook.app.context import Transaction
from lessonbook.records.lessons import Lesson
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.scoring.harm import blame_rank, suspicion_of, total_without
from lessonbook.scoring.rating_totals import RatingTotal, TotalsByRater
from lessonbook.store.evidence import latest_votes
from lessonbook.store.lessons import get_lessons
from lessonbook.store.rating_totals import ALL_TOPICS, LESSON_TOPIC, read_rating_totals
from lessonbook.store.replies import unrated_per_rating

# So many of a suspect's latest ratings are searched for another lesson that explains them.
_BLAME_WINDOW = 500
# Until a lesson has so many ratings, the replies that it shares with another suspect count against neither.
_RATINGS_TO_TELL_APART = 20


def _evidence_of(tx: Transaction, now: float, lesson: Lesson) -> tuple[TotalsByRater, TotalsByRater]:
    """A lesson's totals, and those of all the replies without it from the same models."""

    def faded(topic: str, models: list[str] | None = None) -> TotalsByRater:
        totals = read_rating_totals(tx.connection, topic, models)
        return {key: thumbs.faded(now, tx.settings.half_life_days) for key, thumbs in totals.items()}

    own = faded(LESSON_TOPIC + lesson.id)
    overall = faded(ALL_TOPICS, sorted({model for model, _ in own}))
    return own, {key: total_without(thumbs, own.get(key, RatingTotal())) for key, thumbs in overall.items()}


def _silence_on(tx: Transaction, now: float, lesson: Lesson, evidence: TotalsByRater) -> Callable[[], float]:
    """Counted at most once, over the time for which unrated replies are on record."""
    since = max(lesson.judged_since, now - tx.settings.keep_unrated_days * SECONDS_PER_DAY)
    return cache(partial(unrated_per_rating, tx.connection, lesson.id, {user for _, user in evidence}, since))


def is_harmful(tx: Transaction, now: float, lesson: Lesson) -> bool:
    """Whether we are `pause_certainty` sure of harm, even without the replies that another lesson may have spoiled."""
    settings = tx.settings
    evidence, elsewhere = _evidence_of(tx, now, lesson)
    unrated = _silence_on(tx, now, lesson, evidence)
    if suspicion_of(lesson, evidence, elsewhere, unrated) <= settings.pause_certainty:
        return False
    votes = latest_votes(tx.connection, lesson.id, _BLAME_WINDOW)
    beside = [
        [
            given
            for given in reply.given
            if given.placement == "match" and not given.withheld and given.lesson_id != lesson.id
        ]
        for _, reply in votes
    ]
    companions = get_lessons(tx.connection, sorted({given.lesson_id for others in beside for given in others}))
    if not companions:
        return True

    def may_be_to_blame(other: Lesson) -> bool:
        if other.status != "active":
            return True
        theirs, without = _evidence_of(tx, now, other)
        ahead = len(votes) < _RATINGS_TO_TELL_APART or blame_rank(other, theirs) > blame_rank(lesson, evidence)
        return ahead and suspicion_of(other, theirs, without, _silence_on(tx, now, other, theirs)) > 0.5

    culprits = {other.id for other in companions.values() if may_be_to_blame(other)}
    clean: dict[tuple[str, str], RatingTotal] = defaultdict(RatingTotal)
    for (vote, reply), others in zip(votes, beside, strict=True):
        spoiled = any(
            given.lesson_id in culprits or given.outdated or vote.at < companions[given.lesson_id].judged_since
            for given in others
            if given.lesson_id in companions
        )
        if vote.wrong or not spoiled:
            key = reply.model, vote.user_id
            clean[key] = clean[key].counting(vote.up, vote.at, settings.half_life_days)
    unspoiled = {key: thumbs.faded(now, settings.half_life_days) for key, thumbs in clean.items()}
    return suspicion_of(lesson, unspoiled, elsewhere, unrated) > settings.pause_certainty
