"""Pausing and muting on account of ratings, and undoing both when those ratings change."""

from dataclasses import replace

from sqlalchemy import select

from lessonbook.learning.harm import is_harmful
from lessonbook.records.lessons import Lesson
from lessonbook.settings import Settings
from lessonbook.store.cues import muted_lessons, set_muted
from lessonbook.store.database import Connection
from lessonbook.store.lessons import save_lesson
from lessonbook.store.notices import ANY_ADMIN, leave_notice, withdraw_notice
from lessonbook.store.rating_tables import RATINGS, VOTES

# A pause with any other note is somebody's decision, which no rating undoes.
CALLED_WRONG_NOTE = "Its author marked it as wrong."
RATED_DOWN_NOTE = "Replies with it were rated clearly worse than replies without it."


def _wrong_votes(connection: Connection, lesson_id: str, user: str) -> list[str]:
    """The replies on which this person calls the lesson wrong."""
    theirs = VOTES.c.lesson_id == lesson_id, VOTES.c.user_id == user, VOTES.c.wrong
    return list(connection.scalars(select(VOTES.c.reply_id).where(*theirs)))


def _muted_by_a_rating(connection: Connection, lesson_id: str, user: str) -> bool:
    theirs = RATINGS.c.user_id == user, RATINGS.c.reply_id.in_(_wrong_votes(connection, lesson_id, user))
    return any(lesson_id in muted for muted in connection.scalars(select(RATINGS.c.muted).where(*theirs)))


def mute_as_wrong(connection: Connection, lesson_id: str, user: str) -> bool:
    """Mute a lesson. False if the user had done so by hand, since that mute must outlast the rating."""
    if lesson_id in muted_lessons(connection, user):
        return _muted_by_a_rating(connection, lesson_id, user)
    set_muted(connection, user, lesson_id, True)
    return True


def unmute_unless_wrong(connection: Connection, lesson_id: str, user: str) -> None:
    if not _muted_by_a_rating(connection, lesson_id, user):
        set_muted(connection, user, lesson_id, False)


def review_lesson(
    connection: Connection, settings: Settings, now: float, lesson: Lesson, *, author_objects: bool, relieved: bool
) -> Lesson | None:
    """Bring a lesson's status in line with its ratings, and return it if that paused it.

    `relieved` says that a vote against it has just been withdrawn, which alone can end a pause.
    """
    paused = lesson.status == "paused" and lesson.note in (CALLED_WRONG_NOTE, RATED_DOWN_NOTE)
    if lesson.status != "active" and not (paused and (relieved or author_objects)):
        return None
    if author_objects or (paused and lesson.user and _wrong_votes(connection, lesson.id, lesson.user)):
        note = CALLED_WRONG_NOTE
    else:
        # A pause is weighed as of its own time, or the fading of its evidence would end it.
        note = RATED_DOWN_NOTE if is_harmful(connection, settings, lesson.updated_at if paused else now, lesson) else ""
    if note == (lesson.note if paused else ""):
        return None
    lesson = replace(lesson, status="paused" if note else "active", note=note, updated_at=now)
    save_lesson(connection, lesson, "paused" if note else "resumed")
    if note == RATED_DOWN_NOTE:
        start = lesson.text if len(lesson.text) <= 80 else lesson.text[:79] + "…"
        notice = f"The lesson “{start}” is paused. {note} You can restore it on the Lessons page."
        leave_notice(connection, lesson.user or ANY_ADMIN, lesson.id, notice)
    elif paused:
        withdraw_notice(connection, lesson.user or ANY_ADMIN, lesson.id)
    return lesson if note and not paused else None
