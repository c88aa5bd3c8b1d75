"""A change to a lesson, with all that follows from it."""

from lessonbook.app.context import Transaction
from lessonbook.app.lessons.saving import save_change
from lessonbook.app.sharing.access import role_of
from lessonbook.app.sharing.notices import tell_of_change
from lessonbook.app.sharing.proposals import follow_lesson
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import Changer, HistoryEvent, Lesson


def revise(
    tx: Transaction, by: Actor | Changer, before: Lesson, after: Lesson, event: HistoryEvent, *, afresh: bool = False
) -> Lesson:
    """Save it, keep its proposal in step, and tell those who should know. `by` is an actor, "ratings" or "model"."""
    actor, changer = (by, role_of(by, before)) if isinstance(by, Actor) else (None, by)
    after = save_change(tx, before, after, event, changer, afresh=afresh)
    if changer != "model":
        follow_lesson(tx, before, after, changer)
    tell_of_change(tx, before, after, event, changer, actor)
    return after


def needs_fresh_start(lesson: Lesson) -> bool:
    """Unless a person paused it, the ratings that took a lesson out of use must not do so again at once."""
    reason = lesson.earlier_reason if lesson.status == "deleted" else lesson.reason
    return reason not in ("", "paused_by_author", "paused_by_admin", "replaced")
