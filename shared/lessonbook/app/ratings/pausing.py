"""Pausing and muting a lesson that its ratings show to do harm, and undoing both when those ratings change."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial

from lessonbook.app.context import Transaction
from lessonbook.app.lessons.revising import revise
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import RATING_REASONS, Lesson, Reason, with_status
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.scoring.harm import blame_rank, suspicion_of, total_without
from lessonbook.scoring.rating_totals import RatingTotal, TotalsByRater
from lessonbook.store.cues import muted_lessons, set_muted
from lessonbook.store.evidence import latest_votes
from lessonbook.store.history import lesson_history
from lessonbook.store.lessons import get_lessons
from lessonbook.store.rating_totals import ALL_TOPICS, LESSON_TOPIC, read_rating_totals
from lessonbook.store.ratings import ratings_calling_wrong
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


def _muted_by_a_rating(tx: Transaction, lesson_id: str, user: str) -> bool:
    return any(lesson_id in rating.muted for rating in ratings_calling_wrong(tx.connection, lesson_id, user))


def mute_as_wrong(tx: Transaction, lesson_id: str, user: str) -> bool:
    """Mute a lesson. False if the user had done so by hand, since that mute must outlast the rating."""
    if lesson_id in muted_lessons(tx.connection, user):
        return _muted_by_a_rating(tx, lesson_id, user)
    set_muted(tx.connection, user, lesson_id, True)
    return True


def unmute_unless_wrong(tx: Transaction, lesson_id: str, user: str) -> None:
    if not _muted_by_a_rating(tx, lesson_id, user):
        set_muted(tx.connection, user, lesson_id, False)


def follow_ratings(tx: Transaction, lesson: Lesson, objector: Actor | None, *, relieved: bool) -> Lesson | None:
    """Bring a lesson's status in line with its ratings, and return it if that paused it.

    `objector` is its author, if they have just called it wrong. `relieved` says that a vote against it has just been
    withdrawn, which alone can end a pause.
    """
    if lesson.status != "active" and not ((relieved or objector) and lesson.reason in RATING_REASONS):
        return None
    reason: Reason = "marked_wrong" if objector else _reason_to_pause(tx, lesson)
    if reason == lesson.reason:
        return None
    after = with_status(lesson, "paused" if reason else "active", reason)
    after = revise(tx, objector or "ratings", lesson, after, "paused" if reason else "resumed")
    return after if reason and lesson.status == "active" else None


def _reason_to_pause(tx: Transaction, lesson: Lesson) -> Reason:
    """Blank if its ratings give none."""
    paused = lesson.reason in RATING_REASONS
    if paused and lesson.user and ratings_calling_wrong(tx.connection, lesson.id, lesson.user):
        return "marked_wrong"
    # A pause is weighed as of its own time, or the fading of its evidence would end it.
    return "rated_down" if is_harmful(tx, _paused_at(tx, lesson) if paused else tx.now, lesson) else ""


def _paused_at(tx: Transaction, lesson: Lesson) -> float:
    history = lesson_history(tx.connection, lesson.id, lesson.user)
    return max((entry.at for entry in history if entry.event == "paused"), default=lesson.updated_at)
