"""Lessons as they are handed out: with their confidence, their counts and the triggers that the actor may read."""

from collections.abc import Sequence
from dataclasses import replace

from lessonbook.learning.confidence import with_evidence
from lessonbook.records.actors import OWNER, Actor
from lessonbook.records.lessons import NOBODY, Lesson
from lessonbook.settings import Settings
from lessonbook.store.cues import get_cues
from lessonbook.store.database import Connection


def described(
    connection: Connection, settings: Settings, now: float, actor: Actor, lessons: Sequence[Lesson]
) -> list[Lesson]:
    cues = get_cues(connection, [lesson.id for lesson in lessons])

    def triggers(lesson: Lesson) -> tuple[str, ...]:
        taught_on = (cue for cue in cues.get(lesson.id, ()) if cue.kind == "trigger")
        return tuple(cue.text for cue in taught_on if actor is OWNER or cue.user in (NOBODY, actor.account))

    return [replace(lesson, triggers=triggers(lesson)) for lesson in with_evidence(connection, settings, now, lessons)]
