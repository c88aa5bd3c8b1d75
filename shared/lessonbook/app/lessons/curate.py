"""Editing, pausing, restoring, deleting and muting a lesson. Each returns the lesson, or a proposal for an admin."""

from dataclasses import replace
from typing import Any

from lessonbook.app.context import Context, Transaction
from lessonbook.app.lessons.describing import handed_out
from lessonbook.app.lessons.replacing import bridge_links, reopen_links, undo_replacement
from lessonbook.app.lessons.revising import needs_fresh_start, revise
from lessonbook.app.lessons.saving import (
    check_lesson_room,
    refuse_duplicate,
    refuse_new_credential,
    renew_expansion,
    save_change,
)
from lessonbook.app.sharing.access import changes_by_proposal, lesson_to, restores_by_proposal, role_of
from lessonbook.app.sharing.notices import tell_author
from lessonbook.app.sharing.proposals import drop_proposal_of, remove_proposal
from lessonbook.app.sharing.review import submit, wanted_form
from lessonbook.errors import ConflictError, InvalidInputError
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import DRAFT_REASONS, Lesson, LessonStatus, Reason, with_status
from lessonbook.records.scope import same_project
from lessonbook.records.text import quoted
from lessonbook.records.wording import LessonFields, is_reworded, same_scope, typed_part, with_changes
from lessonbook.store.cues import set_muted
from lessonbook.store.jobs import cancel_job
from lessonbook.store.lessons import lessons_saying

_FIELD_NAMES = {
    "text": "words",
    "when": "when phrase",
    "near_misses": "near misses",
    "always": "always setting",
    "until": "end date",
    "project": "folder",
}


def _intended_changes(
    actor: Actor, current: Lesson, shown: Lesson, changes: LessonFields, seen: LessonFields | None
) -> dict[str, Any]:
    """A form sends every field. Those that still have the value which it showed are no change, and undo nothing."""
    zone = (actor.wrote(current) and actor.zone) or current.zone
    was, typed, given = seen.in_zone(zone) if seen else {}, typed_part(current), changes.in_zone(zone)
    wanted = {name: value for name, value in given.items() if value != was.get(name, getattr(shown, name))}
    for name in wanted.keys() & was.keys():
        # What a model has filled in meanwhile is no conflict.
        if not {getattr(current, name), getattr(typed, name)} & {was[name], wanted[name]}:
            now = f" It now reads {quoted(current.text, 200)}" if name == "text" else ""
            raise ConflictError(
                f"Someone has changed its {_FIELD_NAMES.get(name, name)} since you opened it.{now}"
                " Copy what you typed, and open the lesson again."
            )
    # New words may say "tomorrow", which is their author's.
    return {**wanted, "zone": zone} if "until" in wanted or ("text" in wanted and not current.until) else wanted


def edit(
    tx: Transaction, actor: Actor, lesson_id: str, changes: LessonFields, seen: LessonFields | None = None
) -> Lesson:
    before = lesson_to("edit", tx, actor, lesson_id)
    if changes_by_proposal(actor, before):
        waiting = wanted_form(tx, before)
        if not (wanted := _intended_changes(actor, waiting, before, changes, seen)):
            return waiting if waiting.source_id else before
        refuse_new_credential(tx, after := with_changes(waiting, wanted), waiting)
        return submit(tx, actor, before, after)
    after = with_changes(before, _intended_changes(actor, before, before, changes, seen))
    refuse_new_credential(tx, after, before)
    if before.status == "proposed":
        return _edit_proposal(tx, actor, before, after)
    if after == before:
        return before
    if is_reworded(before, after) or not same_project(before.project, after.project):
        refuse_duplicate(tx, after)
    if is_reworded(before, after) and before.status == "draft":  # It waits for just this. A paused lesson stays paused.
        after = with_status(after, "active")
    after = revise(tx, actor, before, after, "edited")
    renew_expansion(tx, actor.account, after, before)
    return after


def _edit_proposal(tx: Transaction, actor: Actor, before: Lesson, after: Lesson) -> Lesson:
    if actor.manages(before.audience):  # Saving an outdated proposal, even unchanged, says that it stands.
        after = with_status(after, "proposed", "", after.earlier_reason)
    if after == before:
        return before
    after = save_change(tx, before, after, "edited", role_of(actor, before))
    renew_expansion(tx, actor.account, after, before)
    if not actor.wrote(after):
        tell_author(tx, after, "{who} edited the lesson that you proposed. It now reads {lesson}", actor)
    return after


def edit_lesson(
    context: Context, actor: Actor, lesson_id: str, changes: LessonFields, seen: LessonFields | None = None
) -> Lesson:
    """`seen` holds the fields as a form showed them. An author's edit of a shared lesson builds on one that waits."""
    with context.writing() as tx:
        return handed_out(tx, actor, edit(tx, actor, lesson_id, changes, seen))


def pause_lesson(context: Context, actor: Actor, lesson_id: str) -> Lesson:
    with context.writing() as tx:
        lesson = lesson_to("pause", tx, actor, lesson_id)
        reason: Reason = "paused_by_author" if actor.wrote(lesson) else "paused_by_admin"
        # An admin's pause takes the place of the author's, which the author could undo.
        if lesson.status == "active" or (lesson.reason, reason) == ("paused_by_author", "paused_by_admin"):
            lesson = revise(tx, actor, lesson, with_status(lesson, "paused", reason), "paused")
        return handed_out(tx, actor, lesson)


def _refuse_second_copy(tx: Transaction, lesson: Lesson) -> None:
    """Its words may have been taught or shared again while it was deleted."""
    check_lesson_room(tx, lesson.user)
    refuse_duplicate(tx, lesson)
    others = lessons_saying(tx.connection, lesson.text) if lesson.shared else []
    if any(
        other.status == "active" and other.audience == lesson.audience and same_scope(lesson, other) for other in others
    ):
        raise InvalidInputError("Another shared lesson already says this. Use that one, or delete it first.")


def restore_lesson(context: Context, actor: Actor, lesson_id: str) -> Lesson:
    """Make a paused, deleted or draft lesson active. If others took a shared one out of use, this asks an admin."""
    with context.writing() as tx:
        lesson = before = lesson_to("restore", tx, actor, lesson_id)
        if before.status == "deleted" or before.reason == "replaced":
            _refuse_second_copy(tx, before)
        if restores_by_proposal(actor, before):
            lifting = before.earlier_reason or before.reason
            lesson = submit(tx, actor, before, replace(wanted_form(tx, before), earlier_reason=lifting))
        elif before.status != "active":
            lesson = revise(
                tx, actor, before, with_status(before, "active"), "restored", afresh=needs_fresh_start(before)
            )
            if "replaced" in (before.reason, before.earlier_reason):
                reopen_links(tx, lesson)
            if not changes_by_proposal(actor, lesson):
                renew_expansion(tx, actor.account, lesson)
        return handed_out(tx, actor, lesson)


def undo_deletion(context: Context, actor: Actor, lesson_id: str) -> Lesson:
    """Put a deleted lesson back as it was: in use, paused for the same reason, or a draft."""
    with context.writing() as tx:
        lesson = lesson_to("delete", tx, actor, lesson_id)
        if lesson.status != "deleted":
            return handed_out(tx, actor, lesson)
        own_doing = actor.manages(lesson.audience) or not lesson.shared or lesson.reason == "deleted_by_author"
        if lesson.earlier_reason and own_doing:
            _refuse_second_copy(tx, lesson)
            status: LessonStatus = "draft" if lesson.earlier_reason in DRAFT_REASONS else "paused"
            back = with_status(lesson, status, lesson.earlier_reason)
            return handed_out(tx, actor, revise(tx, actor, lesson, back, "restored"))
    return restore_lesson(context, actor, lesson_id)


def discard(tx: Transaction, actor: Actor, lesson: Lesson, reason: Reason) -> Lesson:
    drop_proposal_of(tx, lesson, role_of(actor, lesson))
    cancel_job(tx.connection, "expansion", lesson.id)
    bridge_links(tx, lesson)
    return revise(tx, actor, lesson, with_status(lesson, "deleted", reason, lesson.reason), "deleted")


def delete_lesson(context: Context, actor: Actor, lesson_id: str) -> Lesson:
    """It can be restored for KEEP_DELETED_DAYS. What it replaced comes back. A proposal is withdrawn at once."""
    with context.writing() as tx:
        lesson = lesson_to("delete", tx, actor, lesson_id)
        reason: Reason = "deleted_by_author" if actor.wrote(lesson) else "deleted_by_admin"
        if lesson.is_proposal:
            remove_proposal(tx, lesson, role_of(actor, lesson))
            if lesson.status == "proposed" and not actor.wrote(lesson):
                tell_author(tx, lesson, "{who} removed your proposal {lesson}", actor)
            return with_status(lesson, "deleted", reason)
        if lesson.status == "deleted":
            return handed_out(tx, actor, lesson)
        deleted = discard(tx, actor, lesson, reason)
        undo_replacement(tx, actor, lesson)
        return handed_out(tx, actor, deleted)


def mute_lesson(context: Context, actor: Actor, lesson_id: str, muted: bool = True) -> Lesson:
    """Keep a lesson out of this user's prompts, or let it back in."""
    with context.writing() as tx:
        lesson = lesson_to("mute", tx, actor, lesson_id)
        set_muted(tx.connection, actor.account, lesson.id, muted)
        return handed_out(tx, actor, lesson)
