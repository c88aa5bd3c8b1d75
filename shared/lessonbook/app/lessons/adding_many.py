"""Many new lessons in one transaction, written as an import writes them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from lessonbook.app.context import Context, current_settings
from lessonbook.app.lessons.describing import described
from lessonbook.app.lessons.saving import check_lesson_room, refuse_new_credential
from lessonbook.app.lessons.teach import Taught, in_place_of
from lessonbook.app.sources.import_plan import ImportPlan
from lessonbook.app.sources.importing import check_import_size, write_plan
from lessonbook.formats.rows import errors_at
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson
from lessonbook.records.limits import MAX_OWNERS_IMPORT_RECORDS
from lessonbook.records.privacy import redact
from lessonbook.records.wording import LessonFields


class LessonToAdd(NamedTuple):
    fields: LessonFields
    trigger: str
    replaces: str | None


def add_lessons(context: Context, actor: Actor, wanted: Sequence[LessonToAdd]) -> list[Lesson]:
    """For each, the stored lesson. One that is there already stays as it is."""
    check_import_size(len(wanted), MAX_OWNERS_IMPORT_RECORDS, "lessons")
    settings, audience = current_settings(context), PRIVATE if actor.person else EVERYONE
    lessons = [
        Lesson("", user=actor.person, audience=audience, origin="script", **one.fields.in_zone("")) for one in wanted
    ]
    triggers = [[redact(one.trigger, settings)] if one.trigger else [] for one in wanted]
    with context.reading() as tx:
        for number, lesson in enumerate(lessons, 1):
            with errors_at(f"Lesson {number}"):
                refuse_new_credential(tx, lesson)
    with context.writing() as tx:
        plan = ImportPlan(tx.connection, actor, tx.now, False, ())
        stored = [found[0] for found in plan.add_lessons(list(zip(lessons, triggers, strict=True))) if found]
        plan.add_tables(defaultdict(list))
        plan.finish()
        check_lesson_room(tx, actor.person, len(plan.added))
        write_plan(tx, plan, lambda share: None)
        for at, one in enumerate(wanted):
            if one.replaces:
                stored[at] = in_place_of(tx, actor, Taught(stored[at], True), one.replaces).lesson
        return described(tx, actor, stored)
