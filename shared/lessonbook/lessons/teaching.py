"""Making a lesson."""

from dataclasses import dataclass, replace

from lessonbook.errors import InvalidInputError, LimitError
from lessonbook.learning.confidence import rejudge
from lessonbook.records.checks import checked_text, checked_texts
from lessonbook.records.lessons import NOBODY, Lesson
from lessonbook.records.limits import (
    MAX_EXAMPLE_CHARS,
    MAX_EXAMPLES,
    MAX_LESSON_CHARS,
    MAX_LESSONS_PER_MINUTE,
    MAX_LESSONS_PER_USER,
    MAX_MODELS_PER_LESSON,
    MAX_NAME_CHARS,
    MAX_WHEN_CHARS,
)
from lessonbook.records.text import text_key
from lessonbook.store.cues import add_cue, set_muted
from lessonbook.store.database import Connection
from lessonbook.store.jobs import queue_job
from lessonbook.store.lessons import count_lessons, find_lessons, save_lesson
from lessonbook.store.schema import LESSONS


@dataclass(frozen=True)
class Occasion:
    """Where a lesson was taught. `prompt` is already redacted, and blank for a temporary chat."""

    prompt: str = ""
    chat_id: str = ""
    reply_id: str = ""
    model: str = ""


@dataclass(frozen=True)
class Taught:
    lesson: Lesson
    new: bool  # False: the same text was there already


def checked_lesson(lesson: Lesson) -> Lesson:
    """The lesson with its texts trimmed, or an error that names the field and the cause."""
    if not isinstance(lesson.always, bool):
        raise InvalidInputError(f"always must be true or false, not {lesson.always!r}.")
    return replace(
        lesson,
        text=checked_text(lesson.text, "The lesson", MAX_LESSON_CHARS),
        when=checked_text(lesson.when, "The when phrase", MAX_WHEN_CHARS, blank=True),
        examples=checked_texts(lesson.examples, "The list of examples", MAX_EXAMPLES, MAX_EXAMPLE_CHARS),
        near_misses=checked_texts(lesson.near_misses, "The list of near misses", MAX_EXAMPLES, MAX_EXAMPLE_CHARS),
        models=checked_texts(lesson.models, "The list of models", MAX_MODELS_PER_LESSON, MAX_NAME_CHARS),
    )


def check_teaching_rate(connection: Connection, now: float, user: str) -> None:
    """For lessons typed in Open WebUI. Imports and scripts are not held to it."""
    if count_lessons(connection, LESSONS.c.user_id == user, LESSONS.c.created_at > now - 60) >= MAX_LESSONS_PER_MINUTE:
        raise LimitError(f"The limit is {MAX_LESSONS_PER_MINUTE} new lessons a minute. Try again in a moment.")


def check_lesson_room(connection: Connection, user: str, adding: int = 1) -> None:
    kept = (LESSONS.c.user_id == user, LESSONS.c.status != "deleted")
    if user != NOBODY and count_lessons(connection, *kept) + adding > MAX_LESSONS_PER_USER:
        raise LimitError(f"The limit is {MAX_LESSONS_PER_USER:,} lessons per user. Delete some to make room.")


def same_lesson(connection: Connection, lesson: Lesson) -> Lesson | None:
    """The same author's lesson with the same text. Similar is not enough: "use EUR" and "use USD" are neighbours."""
    for other in find_lessons(connection, LESSONS.c.text_key == text_key(lesson.text)):
        alive = other.status in ("active", "paused", "draft") and other.id != lesson.id
        # Teaching privately must not widen or revive what an admin approved for others.
        reaches = other.status == "active" and other.always >= lesson.always and not other.models
        covers = other.audience == lesson.audience or reaches
        if alive and other.user == lesson.user and covers:
            return other
    return None


def wants_expansion(lesson: Lesson) -> bool:
    return lesson.status in ("active", "proposed") and not lesson.always and not lesson.examples


def teach(connection: Connection, now: float, draft: Lesson, occasion: Occasion, *, screen: bool = False) -> Taught:
    """Store `draft`, or add the occasion's prompt as a trigger to the lesson that already says the same.

    With `screen`, expansion turns the lesson back into a draft if it finds no instruction in it.
    """
    draft = checked_lesson(draft)
    user = draft.user or NOBODY
    known = same_lesson(connection, draft)
    if known is None:
        check_lesson_room(connection, user)
        lesson = replace(draft, created_at=now, updated_at=now, taught_at=now, judged_since=now)
        save_lesson(connection, lesson, "taught")
    elif known.audience != draft.audience or draft.status != "active" or (screen and known.status == "draft"):
        lesson = known
    else:
        lesson = replace(
            known,
            status="active",
            note="",
            always=known.always or draft.always,
            when=draft.when or known.when,
            examples=draft.examples or known.examples,
            near_misses=draft.near_misses or known.near_misses,
            models=tuple(dict.fromkeys(known.models + draft.models)) if known.models and draft.models else (),
            updated_at=now,
            taught_at=now,
            judged_since=known.judged_since if known.status == "active" else now,
        )
        save_lesson(connection, lesson, "taught again")
        if known.status != "active":
            rejudge(connection, lesson)
    if known is not None:
        set_muted(connection, user, lesson.id, False)
    add_cue(connection, lesson.id, user, "trigger", occasion.prompt, occasion.chat_id, occasion.reply_id)
    if wants_expansion(lesson) and lesson.audience == draft.audience:
        queue_job(connection, now, lesson.id, user, occasion.model, screen=screen)
    return Taught(lesson, new=known is None)
