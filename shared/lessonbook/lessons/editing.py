"""Changing, pausing, restoring, muting and deleting a lesson."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lessonbook.errors import InvalidInputError
from lessonbook.learning.confidence import rejudge
from lessonbook.lessons.access import changeable_lesson, visible_lesson
from lessonbook.lessons.sharing import SharingMode, announce_queue, drop_proposals, submit_proposal
from lessonbook.lessons.teaching import check_lesson_room, checked_lesson, same_lesson, wants_expansion
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import Lesson
from lessonbook.records.text import text_key
from lessonbook.store.cues import set_muted
from lessonbook.store.database import Connection
from lessonbook.store.jobs import cancel_job, queue_job
from lessonbook.store.lessons import find_lessons, remove_lesson_rows, save_lesson
from lessonbook.store.notices import withdraw_notice
from lessonbook.store.schema import LESSONS

EDITABLE_FIELDS = ("text", "when", "examples", "near_misses", "always", "models")


def edit_lesson(
    connection: Connection, now: float, actor: Actor, lesson_id: str, changes: Mapping[str, Any], mode: SharingMode
) -> Lesson:
    """Returns the changed lesson, or a proposal where the change needs approval. The old text stays in its history.

    New words are judged afresh, and make a paused lesson or a draft active.
    """
    before = changeable_lesson(connection, actor, lesson_id)
    if unknown := sorted(set(changes) - set(EDITABLE_FIELDS)):
        raise InvalidInputError(f"{unknown[0]!r} cannot be edited; these can: {', '.join(EDITABLE_FIELDS)}.")
    if before.status in ("deleted", "declined"):
        raise InvalidInputError(f"This lesson is {before.status}, so it cannot be edited.")
    lesson = checked_lesson(replace(before, **changes))
    if lesson == before:
        return before
    proposed = before.status == "proposed"
    if before.shared and not proposed and not actor.is_admin:
        return submit_proposal(connection, now, actor, lesson, mode)
    lesson = replace(lesson, updated_at=now)
    reworded = text_key(lesson.text) != text_key(before.text)
    if reworded and not proposed:
        if (twin := same_lesson(connection, lesson)) and twin.status == "active":
            raise InvalidInputError("Another lesson already says this. Delete one of the two instead.")
        lesson = replace(lesson, status="active", note="", taught_at=now, judged_since=now)
    save_lesson(connection, lesson, "edited")
    if not before.shared:
        _update_proposals(connection, now, actor, lesson)
    if reworded:
        rejudge(connection, lesson)
    _requeue(connection, now, actor, lesson)
    return lesson


def _update_proposals(connection: Connection, now: float, actor: Actor, lesson: Lesson) -> None:
    """Approval writes a proposal over its lesson, so one that waits must follow its author's edits."""
    for old in find_lessons(connection, LESSONS.c.source_id == lesson.id, LESSONS.c.status == "proposed"):
        followed = {name: getattr(lesson, name) for name in ("text", "when", "always", "models")}
        proposal = replace(old, **followed, updated_at=now)
        save_lesson(connection, proposal, "edited")
        _requeue(connection, now, actor, proposal)


def _requeue(connection: Connection, now: float, actor: Actor, lesson: Lesson) -> None:
    if wants_expansion(lesson):
        queue_job(connection, now, lesson.id, actor.account)
    else:
        cancel_job(connection, lesson.id)


def pause_lesson(connection: Connection, now: float, actor: Actor, lesson_id: str) -> Lesson:
    lesson = changeable_lesson(connection, actor, lesson_id)
    if lesson.status not in ("active", "paused"):
        raise InvalidInputError(f"Only an active lesson can be paused; this one is {lesson.status}.")
    if lesson.status == "active":
        note = "Paused by its author." if actor.wrote(lesson) else "Paused by an admin."
        lesson = replace(lesson, status="paused", note=note, updated_at=now)
        save_lesson(connection, lesson, "paused")
    return lesson


def restore_lesson(connection: Connection, now: float, actor: Actor, lesson_id: str, mode: SharingMode) -> Lesson:
    """Make a paused, deleted or draft lesson active. A shared one needs approval again, so this may give a proposal."""
    before = changeable_lesson(connection, actor, lesson_id)
    if before.status in ("proposed", "declined"):
        raise InvalidInputError("This is a proposal; only an admin's approval makes it active.")
    if before.status == "active":
        return before
    if before.status == "deleted":
        check_lesson_room(connection, before.user or "")
    if before.shared and not actor.is_admin and not before.note.endswith("by its author."):
        return submit_proposal(connection, now, actor, before, mode)
    # The ratings that paused it must not pause it again at once.
    afresh = not before.note.endswith(("by its author.", "by an admin.", "Deleted."))
    lesson = replace(
        before, status="active", note="", updated_at=now, judged_since=now if afresh else before.judged_since
    )
    save_lesson(connection, lesson, "restored")
    if afresh:
        rejudge(connection, lesson)
    withdraw_notice(connection, lesson.user or "", lesson.id)
    if actor.is_admin or not lesson.shared:
        _requeue(connection, now, actor, lesson)
    return lesson


def delete_lesson(connection: Connection, now: float, actor: Actor, lesson_id: str) -> Lesson:
    """It can be restored until tidying removes it for good. A proposal is withdrawn at once."""
    before = changeable_lesson(connection, actor, lesson_id)
    if before.status == "deleted":
        return before
    # An author's undo is free only where they could have restored the lesson anyway.
    own = actor.wrote(before) and (before.status == "active" or before.note.endswith("by its author."))
    lesson = replace(before, status="deleted", note="Deleted by its author." if own else "Deleted.", updated_at=now)
    if before.status in ("proposed", "declined"):
        remove_lesson_rows(connection, [lesson.id])
        announce_queue(connection)
    else:
        drop_proposals(connection, lesson.id)
        cancel_job(connection, lesson.id)
        save_lesson(connection, lesson, "deleted")
    return lesson


def mute_lesson(connection: Connection, actor: Actor, lesson_id: str, muted: bool = True) -> Lesson:
    """Keep a lesson out of this user's prompts, or let it back in."""
    lesson = visible_lesson(connection, actor, lesson_id)
    set_muted(connection, actor.account, lesson.id, muted)
    return lesson
