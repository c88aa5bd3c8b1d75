"""Pausing and muting on account of ratings, and undoing both when those ratings change."""

from lessonbook.app.context import Transaction
from lessonbook.app.harm import is_harmful
from lessonbook.app.revising import revise
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import RATING_REASONS, Lesson, Reason, with_status
from lessonbook.store.cues import muted_lessons, set_muted
from lessonbook.store.history import lesson_history
from lessonbook.store.ratings import ratings_calling_wrong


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
