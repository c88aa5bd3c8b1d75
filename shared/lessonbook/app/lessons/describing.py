"""Lessons as they are handed out: with their confidence, their counts and the triggers that the reader may read."""

from collections.abc import Sequence
from dataclasses import replace

from lessonbook.app.context import Transaction
from lessonbook.app.sharing.access import may_read_cue
from lessonbook.records.actors import Actor, StoreOwner
from lessonbook.records.lessons import NOBODY, Lesson
from lessonbook.store.cues import get_cues
from lessonbook.store.evidence import with_evidence


def described(tx: Transaction, reader: Actor, lessons: Sequence[Lesson]) -> list[Lesson]:
    users = None if isinstance(reader, StoreOwner) else {NOBODY, reader.person or NOBODY}
    cues = get_cues(tx.connection, [lesson.id for lesson in lessons], users, "trigger")

    def triggers(lesson: Lesson) -> tuple[str, ...]:
        return tuple(cue.text for cue in cues.get(lesson.id, ()) if may_read_cue(reader, cue))

    with_counts = with_evidence(tx.connection, tx.settings, tx.now, lessons)
    return [replace(lesson, triggers=triggers(lesson)) for lesson in with_counts]


def handed_out(tx: Transaction, reader: Actor, lesson: Lesson) -> Lesson:
    return described(tx, reader, [lesson])[0]
