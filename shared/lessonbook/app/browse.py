"""Lessons as a person sees them: each with what that person can do to it, and what they should know first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import get_args

from lessonbook.app.access import (
    LessonAction,
    action_obstacle,
    changes_by_proposal,
    may_see,
    needs_review,
    open_audiences,
    visible_lesson,
)
from lessonbook.app.context import Context, Transaction
from lessonbook.app.describing import described
from lessonbook.app.review import approval_obstacle, approval_resumes
from lessonbook.errors import NotAllowedError, NotFoundError
from lessonbook.records.actors import Actor, User
from lessonbook.records.lessons import (
    PRIVATE,
    REASON_NOTES,
    HistoryEntry,
    Lesson,
    LessonFilter,
    LessonOrder,
    LessonStatus,
)
from lessonbook.records.ratings import Rating, Reply
from lessonbook.records.wording import is_reworded
from lessonbook.scoring.votes import judged_lessons
from lessonbook.store.cues import muted_lessons
from lessonbook.store.history import lesson_history
from lessonbook.store.jobs import untroubled_subjects
from lessonbook.store.lesson_list import LESSONS_PER_PAGE, page_of_lessons
from lessonbook.store.lessons import count_proposals, find_lessons, get_lessons, lessons_saying, proposals_for
from lessonbook.store.ratings import get_rating
from lessonbook.store.replies import get_reply


@dataclass(frozen=True)
class LessonView:
    lesson: Lesson
    actions: tuple[LessonAction, ...]
    audiences: tuple[str, ...]  # that the share action offers
    muted: bool
    expanding: bool  # a model is still to write its examples
    proposal: Lesson | None  # that waits for this lesson, or was declined
    source: Lesson | None  # that this proposal would be written over
    editable: Lesson  # what an edit starts from: the lesson, or the author's waiting edit
    warnings: tuple[str, ...]  # for the admin who reviews a proposal


def _audience_choices(tx: Transaction, actor: Actor, lesson: Lesson, proposal: Lesson | None) -> tuple[str, ...]:
    current = [lesson.audience, *([proposal.audience] if proposal and proposal.status == "proposed" else [])]
    others = open_audiences(actor, tx.policy) if lesson.status == "active" else []
    return tuple(dict.fromkeys([*([PRIVATE] if lesson.user else []), *others, *current]))


def _offered_actions(
    tx: Transaction, actor: Actor, lesson: Lesson, muted: bool, can_share: bool, proposed: bool
) -> list[LessonAction]:
    """Those that are allowed, and that would change something."""
    status, in_use = lesson.status, lesson.status in ("active", "paused")
    useful: dict[LessonAction, bool] = {
        "mute": in_use and not muted,
        "unmute": in_use and muted,
        "edit": True,
        "share": in_use and can_share,
        "pause": status == "active",
        "restore": status != "active",
        "delete": status != "deleted" and not lesson.is_proposal,
        "withdraw": proposed and actor.wrote(lesson),
        "decline": True,
        "approve": True,
    }
    return [action for action in useful if useful[action] and not action_obstacle(action, actor, lesson, tx.policy)]


def _review_warnings(tx: Transaction, actor: Actor, proposal: Lesson, source: Lesson | None) -> Iterator[str]:
    """What approval would do that the proposal's own words do not show."""
    if obstacle := action_obstacle("approve", actor, proposal, tx.policy) or approval_obstacle(proposal, source):
        yield str(obstacle)
    elif source and source.status != "active":
        why = " ".join(filter(None, [source.note, REASON_NOTES.get(source.earlier_reason)]))
        effect = "puts it back in use" if approval_resumes(proposal, source) else "leaves it so"
        words = "with new words" if is_reworded(source, proposal) else "with the same words"
        yield f"The lesson is {source.status}. {why} Approving {effect}, {words}."
    history = lesson_history(tx.connection, proposal.id, actor.person)
    edits = [
        entry.text for before, entry in pairwise(history) if entry.made_by == "admin" and entry.text != before.text
    ]
    if edits and edits[-1] != proposal.text:
        yield f"Its author has reworded it since an admin's edit, which read: {edits[-1]}"
    twins = lessons_saying(tx.connection, proposal.text)
    if any(twin.audience == proposal.audience and twin.id != proposal.source_id for twin in twins):
        yield "A lesson with the same words is shared already."


def lesson_views(tx: Transaction, actor: Actor, lessons: Sequence[Lesson]) -> list[LessonView]:
    """Of lessons that the actor may see."""
    connection, ids = tx.connection, [lesson.id for lesson in lessons]
    muted = muted_lessons(connection, actor.person) if actor.person else set()
    proposals = proposals_for(connection, ids)
    sources = get_lessons(connection, [lesson.source_id for lesson in lessons if lesson.source_id])
    expanding = untroubled_subjects(connection, "expansion", ids) if tx.settings.expansion else set()

    def view(lesson: Lesson) -> LessonView:
        proposal, source = proposals.get(lesson.id), sources.get(lesson.source_id or "")
        audiences = _audience_choices(tx, actor, lesson, proposal)
        actions = _offered_actions(
            tx, actor, lesson, lesson.id in muted, len(audiences) > 1, lesson.is_proposal or bool(proposal)
        )
        reviewing = actor.is_admin and lesson.status == "proposed"
        if "approve" in actions and approval_obstacle(lesson, source):
            actions.remove("approve")
        waiting = proposal if proposal and proposal.status == "proposed" and actor.wrote(lesson) else None
        return LessonView(
            lesson,
            tuple(actions),
            audiences if "share" in actions else (),
            lesson.id in muted,
            lesson.id in expanding,
            proposal if proposal and may_see(actor, proposal) else None,
            source if source and may_see(actor, source) else None,
            waiting if waiting and changes_by_proposal(actor, lesson) else lesson,
            tuple(_review_warnings(tx, actor, lesson, source)) if reviewing else (),
        )

    return [view(lesson) for lesson in described(tx, actor, lessons)]


def view_lessons(context: Context, actor: Actor, lessons: Sequence[Lesson]) -> list[LessonView]:
    with context.reading() as tx:
        return lesson_views(tx, actor, lessons)


def open_lesson(context: Context, actor: Actor, lesson_id: str) -> tuple[LessonView, list[HistoryEntry]]:
    with context.reading() as tx:
        lesson = visible_lesson(tx, actor, lesson_id)
        return lesson_views(tx, actor, [lesson])[0], lesson_history(
            tx.connection, lesson.id, actor.person, actor.is_admin
        )


@dataclass(frozen=True)
class LessonPage:
    lessons: list[LessonView]
    total: int
    page: int
    start: int  # how many lessons are on earlier pages


def browse_lessons(
    context: Context, actor: Actor, view: LessonFilter, words: str, order: LessonOrder, page: int
) -> LessonPage:
    if view == "review" and not actor.is_admin:
        raise NotAllowedError("Only an admin can review lessons.")
    with context.reading() as tx:
        lessons, total, page = page_of_lessons(tx.connection, actor, view, words, order, page)
        return LessonPage(lesson_views(tx, actor, lessons), total, page, page * LESSONS_PER_PAGE)


def list_lessons(
    context: Context, actor: Actor, status: LessonStatus | None = None, author: str | None = None
) -> list[Lesson]:
    """Oldest first. With no `status`, all but the deleted."""
    statuses = [status] if status else [one for one in get_args(LessonStatus) if one != "deleted"]
    with context.snapshot() as tx:
        return described(
            tx, actor, [one for one in find_lessons(tx.connection, statuses, author) if may_see(actor, one)]
        )


@dataclass(frozen=True)
class Abilities:
    """What an actor can do besides acting on a lesson."""

    actions: tuple[str, ...]
    audiences: tuple[str, ...]  # of a new lesson
    needs_review: bool
    waiting: int  # proposals that this actor could review


def abilities_of(context: Context, actor: Actor) -> Abilities:
    with context.reading() as tx:
        audiences = open_audiences(actor, tx.policy)
        actions = ("review", "insights", "health", *(["import_shared"] if audiences else [])) if actor.is_admin else ()
        waiting = count_proposals(tx.connection) if actor.is_admin else 0
        return Abilities(actions, (PRIVATE, *audiences), needs_review(tx, actor), waiting)


@dataclass(frozen=True)
class ReplyView:
    """What a reply was given, as far as its user can still see it."""

    reply: Reply
    rating: Rating | None
    lessons: dict[str, LessonView]
    judged: list[str]  # the lessons that are still as the reply had them


def open_reply(context: Context, actor: User, reply_id: str) -> ReplyView:
    with context.reading() as tx:
        reply = get_reply(tx.connection, reply_id, actor.id)
        if reply is None:
            raise NotFoundError("Lessonbook has no record of giving you this reply.")
        found = get_lessons(tx.connection, [given.lesson_id for given in reply.given]).values()
        visible = [lesson for lesson in found if may_see(actor, lesson)]
        views = {view.lesson.id: view for view in lesson_views(tx, actor, visible)}
        judged = judged_lessons(reply, {lesson.id: lesson.judged_since for lesson in visible})
        return ReplyView(reply, get_rating(tx.connection, reply_id, actor.id), views, judged)
