"""Proposing a lesson for others, and the admin's review.

A proposal is a second row: a copy without the author's triggers or the examples made from them. The author's own
lesson goes on working meanwhile. Approval writes the copy over it, so the lesson keeps its id, ratings and history.
"""

from dataclasses import replace
from typing import Literal

from lessonbook.errors import InvalidInputError, NotAllowedError
from lessonbook.learning.confidence import rejudge
from lessonbook.lessons.access import changeable_lesson, visible_lesson
from lessonbook.lessons.teaching import wants_expansion
from lessonbook.records.actors import Actor
from lessonbook.records.checks import checked_name, checked_text
from lessonbook.records.lessons import EVERYONE, NOBODY, PRIVATE, Lesson, new_id
from lessonbook.records.limits import MAX_WHEN_CHARS
from lessonbook.records.text import quoted, text_key
from lessonbook.store.database import Connection
from lessonbook.store.jobs import cancel_job, queue_job
from lessonbook.store.lessons import (
    count_lessons,
    find_lessons,
    get_lesson,
    hide_earlier_wordings,
    remove_lesson_rows,
    save_lesson,
)
from lessonbook.store.notices import ANY_ADMIN, leave_notice, withdraw_notice
from lessonbook.store.schema import LESSONS

SharingMode = Literal["review", "everyone", "off"]


def announce_queue(connection: Connection) -> None:
    """Keep the admins' notice in step with the review queue."""
    if waiting := count_lessons(connection, LESSONS.c.status == "proposed"):
        lessons = "1 lesson waits" if waiting == 1 else f"{waiting:,} lessons wait"
        leave_notice(connection, ANY_ADMIN, "review", f"{lessons} for your review on the Lessons page.")
    else:
        withdraw_notice(connection, ANY_ADMIN, "review")


def drop_proposals(connection: Connection, source_id: str) -> None:
    if ids := [proposal.id for proposal in find_lessons(connection, LESSONS.c.source_id == source_id)]:
        remove_lesson_rows(connection, ids)
        announce_queue(connection)


def submit_proposal(
    connection: Connection, now: float, actor: Actor, wanted: Lesson, mode: SharingMode, model: str = ""
) -> Lesson:
    """InjectionRequest for the lesson to become `wanted`. Returns the proposal, or the shared lesson if no review is needed."""
    if mode == "off":
        raise NotAllowedError("Sharing is turned off on this server.")
    if not actor.is_admin and wanted.audience not in actor.audiences:
        raise NotAllowedError("You can share only with everyone or with a group that you belong to.")
    drop_proposals(connection, wanted.id)
    result = replace(
        wanted, id=new_id(), source_id=wanted.id, status="proposed", note="", created_at=now, updated_at=now
    )
    if actor.is_admin or mode == "everyone":
        result = _publish(connection, now, result, "shared")
    else:
        save_lesson(connection, result, "proposed")
        announce_queue(connection)
    if wants_expansion(result):
        queue_job(connection, now, result.id, actor.account, model)
    return result


def propose(
    connection: Connection,
    now: float,
    actor: Actor,
    lesson_id: str,
    audience: str,
    mode: SharingMode,
    model: str = "",
) -> Lesson:
    """Share a lesson with everyone or with one of the actor's groups."""
    lesson = changeable_lesson(connection, actor, lesson_id)
    if checked_name(audience, "The audience") != EVERYONE and not audience.startswith("group:"):
        raise InvalidInputError(f'The audience must be "everyone" or "group:" and a group\'s id, not {audience!r}.')
    if lesson.status != "active":
        raise InvalidInputError(f"Only an active lesson can be shared; this one is {lesson.status}.")
    if lesson.audience == audience:
        return lesson
    if not lesson.shared:
        lesson = replace(lesson, examples=(), near_misses=())
    return submit_proposal(connection, now, actor, replace(lesson, audience=audience), mode, model)


def _publish(connection: Connection, now: float, proposal: Lesson, event: str) -> Lesson:
    lesson = replace(proposal, status="active", note="", source_id=None, updated_at=now)
    source = get_lesson(connection, proposal.source_id) if proposal.source_id else None
    if source is not None:
        remove_lesson_rows(connection, [proposal.id])
        if source.audience != lesson.audience:
            hide_earlier_wordings(connection, source, lesson.text)
        lesson = replace(lesson, id=source.id, created_at=source.created_at, judged_since=source.judged_since)
    fresh = source is None or source.status != "active" or text_key(source.text) != text_key(lesson.text)
    if fresh:
        lesson = replace(lesson, judged_since=now, taught_at=now)
    # What was approved is what runs: an expansion that is still to come must not change its reach.
    cancel_job(connection, lesson.id)
    save_lesson(connection, lesson, event)
    if fresh:
        rejudge(connection, lesson)
    return lesson


def _under_review(connection: Connection, actor: Actor, proposal_id: str) -> Lesson:
    proposal = visible_lesson(connection, actor, proposal_id)
    if not actor.is_admin:
        raise NotAllowedError("Only an admin can review lessons.")
    if proposal.status != "proposed":
        raise InvalidInputError("This lesson is not waiting for review.")
    return proposal


def approve(connection: Connection, now: float, actor: Actor, proposal_id: str, seen_at: float | None = None) -> Lesson:
    """`seen_at` is the `updated_at` of the version that the admin read; a proposal that changed since is refused."""
    proposal = _under_review(connection, actor, proposal_id)
    if seen_at is not None and seen_at != proposal.updated_at:
        raise InvalidInputError("This proposal has changed since you opened it. Read it again before you approve.")
    source = get_lesson(connection, proposal.source_id) if proposal.source_id else None
    if source and source.status == "paused" and source.updated_at > proposal.created_at:
        raise InvalidInputError(f"The lesson has been paused since it was proposed. {source.note}")
    lesson = _publish(connection, now, proposal, "approved")
    announce_queue(connection)
    if lesson.user and not actor.wrote(lesson):
        leave_notice(connection, lesson.user, lesson.id, f"Your lesson {quoted(lesson.text)} is now shared.")
    return lesson


def decline(connection: Connection, now: float, actor: Actor, proposal_id: str, reason: str = "") -> Lesson:
    proposal = _under_review(connection, actor, proposal_id)
    reason = checked_text(reason, "The reason", MAX_WHEN_CHARS, blank=True)
    declined = replace(proposal, status="declined", note=reason, updated_at=now)
    cancel_job(connection, declined.id)
    save_lesson(connection, declined, "declined")
    announce_queue(connection)
    if declined.user:
        notice = f"An admin declined to share {quoted(declined.text)}. {reason}".strip()
        leave_notice(connection, declined.user, declined.source_id or declined.id, notice)
    return declined


def unshare(connection: Connection, now: float, actor: Actor, lesson_id: str) -> Lesson:
    """Withdraw a lesson's proposal, and make it private to its author again."""
    lesson = changeable_lesson(connection, actor, lesson_id)
    if lesson.status in ("proposed", "declined"):
        raise InvalidInputError("This is a proposal. Delete it to withdraw it.")
    if (lesson.user or NOBODY) == NOBODY:
        raise InvalidInputError("This lesson has no author to go back to. Pause or delete it instead.")
    drop_proposals(connection, lesson.id)
    if lesson.shared:
        lesson = replace(lesson, audience=PRIVATE, updated_at=now)
        save_lesson(connection, lesson, "made private")
    return lesson
