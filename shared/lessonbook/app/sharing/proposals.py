"""A proposal beside its lesson.

A proposal is a second row, so the lesson goes on working while it waits. A lesson has at most one. When the lesson
changes, the proposal follows; when the proposal goes, its wordings pass into the lesson's history.
"""

from lessonbook.app.context import Transaction
from lessonbook.app.lessons.saving import renew_expansion, save_change
from lessonbook.app.sharing.notices import announce_queue
from lessonbook.records.lessons import NOBODY, Changer, HistoryEntry, Lesson, with_status
from lessonbook.records.wording import EDITABLE_FIELDS, replaced_details, shareable_part, typed_part, with_changes
from lessonbook.store.erasing import purge_lessons
from lessonbook.store.history import add_history, lesson_history
from lessonbook.store.lessons import get_lesson, proposals_for

_PROPOSED_FIELDS = (*EDITABLE_FIELDS, "audience")


def waiting_proposal(tx: Transaction, lesson: Lesson) -> Lesson | None:
    proposal = proposals_for(tx.connection, [lesson.id]).get(lesson.id)
    return proposal if proposal and proposal.status == "proposed" else None


def asks_nothing(proposal: Lesson, lesson: Lesson) -> bool:
    return not proposal.earlier_reason and all(
        getattr(proposal, name) == getattr(lesson, name) for name in _PROPOSED_FIELDS
    )


def remove_proposal(tx: Transaction, proposal: Lesson, withdrawn_by: Changer = "") -> None:
    """Its wordings were never approved, so in the lesson's history they are for the author alone."""
    entries = lesson_history(tx.connection, proposal.id, proposal.user)
    typed = replaced_details(proposal, Lesson("", ""))
    if withdrawn_by:
        entries.append(HistoryEntry(tx.now, "withdrawn", proposal.text, withdrawn_by, typed))
    elif typed and proposal.status == "declined":
        entries.append(HistoryEntry(tx.now, "details not used", proposal.text, "author", typed))
    if proposal.source_id and proposal.user and get_lesson(tx.connection, proposal.source_id):
        for entry in entries:
            if entry.event != "examples written":
                add_history(tx.connection, proposal.source_id, entry, proposal.user)
    purge_lessons(tx.connection, [proposal.id])
    announce_queue(tx)


def drop_proposal_of(tx: Transaction, lesson: Lesson, changer: Changer) -> None:
    """The waiting or declined one, if there is any."""
    if proposal := proposals_for(tx.connection, [lesson.id]).get(lesson.id):
        remove_proposal(tx, proposal, changer)


def follow_lesson(tx: Transaction, before: Lesson, after: Lesson, changer: Changer) -> None:
    """Approval writes a proposal over its lesson, so a change to the lesson is made to the proposal too.

    Only the fields that changed follow. Where an admin has changed a field that the proposal changes too, neither
    wins: the proposal is marked as outdated, and cannot be approved until someone has looked at both.
    """
    if (proposal := waiting_proposal(tx, after)) is None:
        return
    old, new = shareable_part(before), shareable_part(after)
    waiting = proposal if before.shared else typed_part(proposal)
    changed = {name: value for name in _PROPOSED_FIELDS if (value := getattr(new, name)) != getattr(old, name)}
    disputed = [name for name in changed if getattr(waiting, name) not in (getattr(old, name), changed[name])]
    if changer == "author":
        disputed = []
    followed = with_changes(proposal, {name: changed[name] for name in changed if name not in disputed})
    reason = "outdated" if disputed else proposal.reason
    followed = with_status(followed, "proposed", reason, "" if after.status == "active" else proposal.earlier_reason)
    if asks_nothing(followed, after):
        remove_proposal(tx, proposal)
    elif followed != proposal:
        followed = save_change(tx, proposal, followed, "edited", changer)
        renew_expansion(tx, followed.user or NOBODY, followed, proposal)
