"""Sharing a lesson, and its review. The words that were approved are the words that run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from lessonbook.app.context import Context, Transaction
from lessonbook.app.lessons.describing import described, handed_out
from lessonbook.app.lessons.replacing import decide_link, keep_both, older_in_use, reopen_links, undo_replacement
from lessonbook.app.lessons.revising import needs_fresh_start, revise
from lessonbook.app.lessons.saving import (
    expansion_job,
    refuse_duplicate,
    refuse_new_credential,
    renew_expansion,
    save_change,
    save_new,
    wants_expansion,
)
from lessonbook.app.sharing.access import (
    lesson_to,
    may_change,
    may_see,
    needs_review,
    require_admin,
    require_reviewer,
    role_of,
    sharing_obstacle,
)
from lessonbook.app.sharing.notices import announce_queue, tell_author
from lessonbook.app.sharing.proposals import asks_nothing, drop_proposal_of, remove_proposal, waiting_proposal
from lessonbook.errors import (
    ConflictError,
    InvalidInputError,
    LessonbookError,
    NotAllowedError,
    NotFoundError,
    StoreError,
)
from lessonbook.records.actors import Actor
from lessonbook.records.batches import in_batches
from lessonbook.records.checks import Name, TrimmedText, checks_arguments
from lessonbook.records.lessons import EVERYONE, PRIVATE, RATING_REASONS, HistoryEvent, Lesson, new_id, with_status
from lessonbook.records.limits import MAX_CUES
from lessonbook.records.wording import WhenPhrase, is_reworded, shareable_part, with_changes, with_content_of
from lessonbook.store.cues import add_cue, get_cues
from lessonbook.store.history import hide_earlier_wordings, lesson_history
from lessonbook.store.jobs import add_jobs, cancel_job
from lessonbook.store.lessons import find_lessons, get_lesson

DeclineReason = Annotated[TrimmedText, Field(max_length=300)]
_APPROVAL_BATCH = 100


def submit(tx: Transaction, actor: Actor, lesson: Lesson, wanted: Lesson, chat_model: str = "") -> Lesson:
    """Ask for the lesson to have the content of `wanted`, and to lift its `earlier_reason`.

    Returns the proposal, or the lesson if no review is needed or nothing is left to ask for.
    """
    if obstacle := sharing_obstacle(actor, wanted.audience, tx.policy):
        raise obstacle
    if is_reworded(lesson, wanted) or wanted.audience != lesson.audience or wanted.earlier_reason:
        refuse_duplicate(tx, with_content_of(lesson, wanted))
    changer, waiting = role_of(actor, lesson), waiting_proposal(tx, lesson)
    if asks_nothing(wanted, lesson):
        drop_proposal_of(tx, lesson, changer)
        return lesson
    if not needs_review(tx, actor, wanted.audience):
        drop_proposal_of(tx, lesson, "")
        event: HistoryEvent = (
            "shared" if wanted.audience != lesson.audience else "restored" if wanted.earlier_reason else "edited"
        )
        result = _publish(tx, actor, lesson, wanted, event, resume=bool(wanted.earlier_reason))
    elif waiting:
        result = with_status(with_content_of(waiting, wanted), "proposed", wanted.reason, wanted.earlier_reason)
        if result == waiting:
            return waiting
        result = save_change(tx, waiting, result, "edited", changer)
    else:
        drop_proposal_of(tx, lesson, "")
        copy = replace(with_content_of(lesson, wanted), id=new_id(), source_id=lesson.id, older_id=None, relation="")
        result = save_new(tx, with_status(copy, "proposed", "", wanted.earlier_reason), "proposed", changer)
        announce_queue(tx, grown=[result.audience])
    renew_expansion(tx, actor.account, result, waiting or lesson, chat_model)
    return result


def wanted_form(tx: Transaction, lesson: Lesson) -> Lesson:
    """What the author has asked for so far: the proposal that waits, or else what may be shared of the lesson."""
    return waiting_proposal(tx, lesson) or with_status(shareable_part(lesson), "proposed")


def _publish(
    tx: Transaction, actor: Actor, lesson: Lesson, wanted: Lesson, event: HistoryEvent, resume: bool
) -> Lesson:
    after = with_content_of(lesson, wanted)
    resumed = resume and lesson.status != "active"
    if resumed:
        after = with_status(after, "active")
    # An expansion that is still to come may have read private prompts.
    cancel_job(tx.connection, "expansion", lesson.id)
    after = revise(tx, actor, lesson, after, event, afresh=resumed and needs_fresh_start(lesson))
    if event == "approved" and wants_expansion(after):
        add_jobs(tx.connection, tx.now, [expansion_job(after, actor.account)])
    if resumed and "replaced" in (lesson.reason, lesson.earlier_reason):
        reopen_links(tx, after)
    if lesson.user and not lesson.shared:
        _keep_findable(tx, lesson.user, lesson, after)
    widened = after.replaces and after.audience != lesson.audience and older_in_use(tx, actor, after)
    return decide_link(tx, actor, after, replacing=True) if widened else after


def _keep_findable(tx: Transaction, author: str, private: Lesson, shared: Lesson) -> None:
    """The examples that sharing leaves behind go on finding the lesson for its author, as far as there is room."""
    cues = get_cues(tx.connection, [private.id]).get(private.id, ())
    known = [cue.text for cue in cues if (cue.user, cue.kind) == (author, "widen")]
    left = [
        text for text in (*private.examples, private.when) if text not in ("", shared.when, *shared.examples, *known)
    ]
    for text in left[: MAX_CUES - len(known)]:
        add_cue(tx.connection, private.id, author, "widen", text)


def share(
    tx: Transaction,
    actor: Actor,
    lesson_id: str,
    audience: str,
    typed: Mapping[str, Any] | None = None,
    chat_model: str = "",
) -> Lesson:
    """`typed` holds fields that were typed in order to be shared. A waiting edit stays, with the new audience."""
    lesson = lesson_to("share", tx, actor, lesson_id)
    if audience == PRIVATE:
        return _make_private(tx, actor, lesson)
    # An admin decides who gets the approved words, and does not thereby approve somebody's waiting edit.
    wanted = wanted_form(tx, lesson) if actor.wrote(lesson) else with_status(shareable_part(lesson), "proposed")
    if wanted.audience == audience and not (typed and wanted.source_id):
        return wanted if wanted.source_id else lesson
    if lesson.status != "active" and audience != lesson.audience:
        raise InvalidInputError(f"Only an active lesson can be shared; this one is {lesson.status}.")
    # Where no reviewer would be warned, its author is asked again before others can read a credential.
    unreviewed = tx.attended and not lesson.shared and not needs_review(tx, actor, audience)
    refuse_new_credential(tx, with_changes(lesson, typed or {}), None if unreviewed else lesson)
    wanted = replace(with_changes(wanted, typed or {}), audience=audience)
    if actor.wrote(lesson):
        return submit(tx, actor, lesson, wanted, chat_model)
    if obstacle := sharing_obstacle(actor, audience, tx.policy):
        raise obstacle
    if not actor.manages(audience):
        raise NotAllowedError("You do not review for those readers. Its author can propose it to them.")
    refuse_duplicate(tx, with_content_of(lesson, wanted))
    return _publish(tx, actor, lesson, wanted, "shared", resume=False)


def _make_private(tx: Transaction, actor: Actor, lesson: Lesson) -> Lesson:
    """The author's waiting edit needs no approval any more, so it takes effect."""
    if lesson.user is None:
        raise InvalidInputError("This lesson has no author to go back to. Pause or delete it instead.")
    waiting = waiting_proposal(tx, lesson)
    drop_proposal_of(tx, lesson, "" if lesson.shared else role_of(actor, lesson))
    if not lesson.shared:
        return lesson
    private = replace(
        with_content_of(lesson, waiting if waiting and may_see(actor, waiting) else lesson), audience=PRIVATE
    )
    # An admin is not told of the author's private lessons, not even by a refusal.
    if actor.wrote(lesson) and lesson.status != "deleted":
        refuse_duplicate(tx, private)
    private = revise(tx, actor, lesson, private, "made private")
    renew_expansion(tx, lesson.user, private, lesson)
    if lesson.status == "active":
        undo_replacement(tx, actor, lesson)
    return private


@checks_arguments
def share_lesson(context: Context, actor: Actor, lesson_id: str, audience: Name, when: WhenPhrase = "") -> Lesson:
    """Share with everyone or a group, or make private. Returns the proposal where that needs an admin.

    `when` says what the lesson is about, for words that do not.
    """
    with context.writing() as tx:
        return handed_out(tx, actor, share(tx, actor, lesson_id, audience, {"when": when} if when else None))


def approval_resumes(proposal: Lesson, lesson: Lesson) -> bool:
    """Whether approval puts a lesson back in use: on request, or with other words than those that ratings paused."""
    return bool(proposal.earlier_reason) or (lesson.reason in RATING_REASONS and is_reworded(lesson, proposal))


def approval_obstacle(proposal: Lesson, lesson: Lesson | None) -> LessonbookError | None:
    if lesson and not lesson.shared and lesson.status != "active" and not approval_resumes(proposal, lesson):
        return InvalidInputError(f"The lesson has been paused since it was proposed. {lesson.note}")
    return None


def _authors_words(tx: Transaction, proposal: Lesson) -> str:
    history = lesson_history(tx.connection, proposal.id, proposal.user)
    return next((entry.text for entry in reversed(history) if entry.made_by == "author"), proposal.text)


def _approve(
    tx: Transaction, actor: Actor, proposal_id: str, seen_at: float | None, replacing: bool | None = None
) -> Lesson:
    proposal = lesson_to("approve", tx, actor, proposal_id)
    if seen_at is not None and seen_at != proposal.updated_at:
        raise ConflictError("This proposal has changed since you opened it. Read it again before you approve.")
    lesson = get_lesson(tx.connection, proposal.source_id or "")
    if obstacle := approval_obstacle(proposal, lesson):
        raise obstacle
    refuse_duplicate(tx, with_content_of(lesson or proposal, proposal))
    if lesson is None:  # It was imported for review.
        hide_earlier_wordings(tx.connection, proposal, proposal.text)
        approved = _publish(tx, actor, replace(proposal, source_id=None), proposal, "approved", resume=True)
        announce_queue(tx)
        return approved
    rewritten = proposal.text != _authors_words(tx, proposal)
    remove_proposal(tx, proposal)
    asked, older = lesson.older_id, older_in_use(tx, actor, lesson)
    if older and not may_change(actor, older):  # The question stays open for those who review both.
        replacing = None
    if replacing is False and older:
        lesson = keep_both(tx, lesson, older)
    lesson = _publish(tx, actor, lesson, proposal, "approved", approval_resumes(proposal, lesson))
    if rewritten and not actor.wrote(lesson):
        tell_author(tx, lesson, "{who} has shared your lesson in other words: {lesson}", actor)
    return (
        decide_link(tx, actor, lesson, True)
        if replacing and lesson.older_id == asked and older_in_use(tx, actor, lesson)
        else lesson
    )


def approve_proposals(
    context: Context, actor: Actor, ids: Sequence[str], seen_at: float | None = None, replacing: bool | None = None
) -> list[Lesson]:
    """All or none. `seen_at` is the `updated_at` of the version that the admin read; a later one is refused.

    `replacing` decides about the older lesson that each is linked to. Without it, that goes as its author asked.
    """
    require_reviewer(actor)
    with context.writing() as tx:
        return described(tx, actor, [_approve(tx, actor, name, seen_at, replacing) for name in dict.fromkeys(ids)])


def _approve_batch(context: Context, actor: Actor, ids: Sequence[str], refused: dict[str, str]) -> list[Lesson]:
    with context.writing() as tx:
        done = []
        for name in ids:
            try:
                done.append(_approve(tx, actor, name, None))
            except (InvalidInputError, NotFoundError) as error:  # Raised before anything is written.
                refused[name] = str(error)
        return described(tx, actor, done)


def approve_queue(context: Context, actor: Actor) -> tuple[list[Lesson], dict[str, str]]:
    """Returns the approved lessons, and for each proposal that must stay in the queue, why."""
    require_admin(actor)
    with context.reading() as tx:
        if obstacle := sharing_obstacle(actor, EVERYONE, tx.policy):
            raise obstacle
        queue = [proposal.id for proposal in find_lessons(tx.connection, ["proposed"])]
    approved, refused = list[Lesson](), dict[str, str]()
    for batch in in_batches(queue, _APPROVAL_BATCH):  # In small transactions, so that chats can write in between.
        try:
            approved += _approve_batch(context, actor, batch, refused)
        except StoreError as error:
            raise StoreError(
                f"{len(approved):,} of {len(queue):,} were approved, and the rest still wait. {error}"
            ) from None
    return approved, refused


@checks_arguments
def decline_proposal(context: Context, actor: Actor, proposal_id: str, reason: DeclineReason = "") -> Lesson:
    require_reviewer(actor)
    with context.writing() as tx:
        proposal = lesson_to("decline", tx, actor, proposal_id)
        cancel_job(tx.connection, "expansion", proposal.id)
        declined = replace(with_status(proposal, "declined", "declined"), note=reason)
        declined = save_change(tx, proposal, declined, "declined", role_of(actor, proposal))
        announce_queue(tx)
        notice = "{who} declined to share {lesson} {note}"
        if (lesson := get_lesson(tx.connection, proposal.source_id or "")) and lesson.shared:
            notice = "{who} declined your change to {lesson} The lesson stays as it was. {note}"
        tell_author(tx, declined, notice, actor)
        return handed_out(tx, actor, declined)
