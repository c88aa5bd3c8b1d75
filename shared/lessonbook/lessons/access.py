"""Who may see and who may change a lesson."""

from sqlalchemy import Connection

from lessonbook.errors import NotAllowedError, NotFoundError
from lessonbook.limits import checked_name
from lessonbook.records import Lesson, Viewer
from lessonbook.store.lessons import get_lesson

# Whoever holds the store, through the library or the command line. Unlike an admin, they may reach private lessons.
HOLDER = Viewer(admin=True)


def may_see(viewer: Viewer, lesson: Lesson) -> bool:
    if viewer is HOLDER or viewer.wrote(lesson):
        return True
    if viewer.admin:
        return lesson.shared
    return lesson.status in ("active", "paused") and viewer.receives(lesson)


def may_change(viewer: Viewer, lesson: Lesson) -> bool:
    return viewer is HOLDER or viewer.wrote(lesson) or (viewer.admin and lesson.shared)


def visible_lesson(connection: Connection, viewer: Viewer, lesson_id: str) -> Lesson:
    """The same error whether the lesson is missing or someone else's."""
    lesson = get_lesson(connection, checked_name(lesson_id, "The lesson's id"))
    if lesson is None or not may_see(viewer, lesson):
        raise NotFoundError(f"There is no lesson with the id {lesson_id!r}.")
    return lesson


def changeable_lesson(connection: Connection, viewer: Viewer, lesson_id: str) -> Lesson:
    lesson = visible_lesson(connection, viewer, lesson_id)
    if not may_change(viewer, lesson):
        raise NotAllowedError("Only its author or an admin can change a shared lesson. You can mute it for yourself.")
    return lesson
