"""Lessons as they are handed out: with their confidence, their counts and the triggers that the viewer may read."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from lessonbook.learning.confidence import with_evidence
from lessonbook.lessons.access import HOLDER
from lessonbook.records import NOBODY, Lesson, Viewer
from lessonbook.settings import Settings
from lessonbook.store.cues import get_cues


def described(
    connection: Connection, settings: Settings, now: float, viewer: Viewer, lessons: Sequence[Lesson]
) -> list[Lesson]:
    cues = get_cues(connection, [lesson.id for lesson in lessons])

    def triggers(lesson: Lesson) -> tuple[str, ...]:
        taught_on = (cue for cue in cues.get(lesson.id, ()) if cue.kind == "trigger")
        return tuple(cue.text for cue in taught_on if viewer is HOLDER or cue.user in (NOBODY, viewer.user))

    return [replace(lesson, triggers=triggers(lesson)) for lesson in with_evidence(connection, settings, now, lessons)]
