"""Who may see and who may change a lesson."""

from lessonbook.errors import NotAllowedError, NotFoundError
from lessonbook.records.actors import OWNER, Actor
from lessonbook.records.checks import checked_name
from lessonbook.records.lessons import Lesson
from lessonbook.store.database import Connection
from lessonbook.store.lessons import get_lesson


def may_see(actor: Actor, lesson: Lesson) -> bool:
    if actor is OWNER or actor.wrote(lesson):
        return True
    if actor.is_admin:
        return lesson.shared
    return lesson.status in ("active", "paused") and actor.receives(lesson)


def may_change(actor: Actor, lesson: Lesson) -> bool:
    return actor is OWNER or actor.wrote(lesson) or (actor.is_admin and lesson.shared)


def visible_lesson(connection: Connection, actor: Actor, lesson_id: str) -> Lesson:
    """The same error whether the lesson is missing or someone else's."""
    lesson = get_lesson(connection, checked_name(lesson_id, "The lesson's id"))
    if lesson is None or not may_see(actor, lesson):
        raise NotFoundError(f"There is no lesson with the id {lesson_id!r}.")
    return lesson


def changeable_lesson(connection: Connection, actor: Actor, lesson_id: str) -> Lesson:
    lesson = visible_lesson(connection, actor, lesson_id)
    if not may_change(actor, lesson):
        raise NotAllowedError("Only its author or an admin can change a shared lesson. You can mute it for yourself.")
    return lesson
