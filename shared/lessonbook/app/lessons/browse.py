"""Lessons as a person sees them: each with what that person can do to it, and what they should know first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import get_args

from lessonbook.app.conflicts.settling import undecided_pairs
from lessonbook.app.context import Context, Transaction
from lessonbook.app.lessons.describing import described
from lessonbook.app.lessons.replacing import may_decide_link, older_in_use
from lessonbook.app.lessons.saving import credentials_of
from lessonbook.app.sharing.access import (
    LessonAction,
    action_obstacle,
    changes_by_proposal,
    may_change,
    may_see,
    needs_review,
    open_audiences,
    require_reviewer,
    teams_of,
    visible_lesson,
)
from lessonbook.app.sharing.review import approval_obstacle, approval_resumes
from lessonbook.app.suggestions.offers import lacks_subject, offer_views
from lessonbook.errors import NotFoundError
from lessonbook.records.actors import Actor, User
from lessonbook.records.lessons import (
    DECIDERS,
    PRIVATE,
    REASON_NOTES,
    HistoryEntry,
    Lesson,
    LessonFilter,
    LessonOrder,
    LessonStatus,
    Relation,
)
from lessonbook.records.ratings import Rating, Reply
from lessonbook.records.scope import has_expired
from lessonbook.records.verdicts import Check
from lessonbook.records.wording import is_reworded, same_scope
from lessonbook.scoring.votes import judged_lessons
from lessonbook.store.checks import checks_of
from lessonbook.store.cues import muted_lessons
from lessonbook.store.history import lesson_history
from lessonbook.store.jobs import untroubled_subjects
from lessonbook.store.lesson_list import LESSONS_PER_PAGE, page_of_lessons
from lessonbook.store.lessons import (
    count_proposals,
    find_lessons,
    get_lessons,
    lessons_saying,
    projects_seen_by,
    proposals_for,
)
from lessonbook.store.pairs import comparisons_of, pairs_of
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
    older: Lesson | None  # in use, and linked to it or to its source
    relation: Relation  # to that one
    expired: bool
    lacks_subject: bool  # its author must say what it is about before sharing it
    compared: bool  # with its neighbours, by a model
    rivals: list[Lesson]  # in use, and found to contradict it


def _audience_choices(tx: Transaction, actor: Actor, lesson: Lesson, proposal: Lesson | None) -> tuple[str, ...]:
    current = [lesson.audience, *([proposal.audience] if proposal and proposal.status == "proposed" else [])]
    others = open_audiences(actor, tx.policy) if lesson.status == "active" else []
    allowed = [audience for audience in (*others, *current) if actor.wrote(lesson) or actor.manages(audience)]
    return tuple(dict.fromkeys([*([PRIVATE] if lesson.user else []), *allowed]))


def _offered_actions(
    tx: Transaction, actor: Actor, lesson: Lesson, muted: bool, can_share: bool, proposed: bool, undecided: bool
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
        "settle": undecided,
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
        entry.text for before, entry in pairwise(history) if entry.made_by in DECIDERS and entry.text != before.text
    ]
    if edits and edits[-1] != proposal.text:
        yield f"Its author has reworded it since a reviewer's edit, which read: {edits[-1]}"
    if source and source.relation == "conflict":  # The older lesson may be private, but its proposal is not.
        for rival in proposals_for(tx.connection, [source.older_id or ""]).values():
            if rival.status == "proposed" and may_see(actor, rival):
                yield f"It may contradict another proposal: {rival.text}"
    pairs = pairs_of(tx.connection, [proposal.id]).get(proposal.id, {})
    for other in get_lessons(tx.connection, list(pairs)).values():
        verb = {"contradicts": "contradicts", "same": "says the same as"}.get(pairs[other.id])
        if (
            verb
            and other.status in ("active", "proposed")
            and other.shared
            and may_see(actor, other)
            and other.id != (source or proposal).older_id
        ):
            yield f"It {verb} {'another proposal' if other.is_proposal else 'a shared lesson'}: {other.text}"
    if credentials_of(proposal):
        yield "It seems to hold a key or a password, which all who get it could read."
    if lacks_subject(proposal):
        yield "These words may not say what they are about. Edit it, and fill in when it applies."
    twins = lessons_saying(tx.connection, proposal.text)
    if any(
        twin.audience == proposal.audience
        and twin.id != proposal.source_id
        and twin.reason != "replaced"
        and same_scope(proposal, twin)
        for twin in twins
    ):
        yield "A lesson with the same words is shared already."


def lesson_views(tx: Transaction, actor: Actor, lessons: Sequence[Lesson]) -> list[LessonView]:
    """Of lessons that the actor may see."""
    connection, ids = tx.connection, [lesson.id for lesson in lessons]
    muted = muted_lessons(connection, actor.person) if actor.person else set()
    proposals = proposals_for(connection, ids)
    sources = get_lessons(connection, [lesson.source_id for lesson in lessons if lesson.source_id])
    expanding = untroubled_subjects(connection, "expansion", ids) if tx.settings.expansion else set()

    comparisons, pairs = comparisons_of(connection, ids), pairs_of(connection, ids)

    def rivals(lesson: Lesson) -> list[Lesson]:
        found = get_lessons(
            connection, [name for name, kind in pairs.get(lesson.id, {}).items() if kind == "contradicts"]
        )
        return [one for one in found.values() if one.status == "active" and may_see(actor, one)]

    def view(lesson: Lesson) -> LessonView:
        proposal, source = proposals.get(lesson.id), sources.get(lesson.source_id or "")
        audiences = _audience_choices(tx, actor, lesson, proposal)
        linked = source if source and lesson.is_proposal else lesson
        older = older_in_use(tx, actor, linked)
        undecided = (
            older is not None
            and may_decide_link(tx, actor, lesson, older)
            and (
                linked.relation in ("same_question", "conflict")
                or (linked.relation == "overrides" and lesson.shared and may_change(actor, older))
            )
        )
        actions = _offered_actions(
            tx, actor, lesson, lesson.id in muted, len(audiences) > 1, lesson.is_proposal or bool(proposal), undecided
        )
        reviewing = actor.manages(lesson.audience) and lesson.status == "proposed"
        warnings = list(_review_warnings(tx, actor, lesson, source)) if reviewing else []
        if reviewing and older and not may_change(actor, older):
            warnings.append(f"It may contradict a lesson that you do not review: {older.text}")
            older = None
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
            tuple(warnings),
            older,
            linked.relation if older else "",
            has_expired(lesson, tx.now),
            not lesson.shared and lacks_subject(lesson),
            comparisons.get(lesson.id) == "",
            [one for one in rivals(lesson) if one != older and one.replaces != lesson.id and not lesson.is_proposal],
        )

    return [view(lesson) for lesson in described(tx, actor, lessons)]


def view_lessons(context: Context, actor: Actor, lessons: Sequence[Lesson]) -> list[LessonView]:
    with context.reading() as tx:
        return lesson_views(tx, actor, lessons)


def view_lessons_by_id(context: Context, actor: Actor, ids: Sequence[str]) -> list[LessonView]:
    with context.reading() as tx:
        found = get_lessons(tx.connection, ids)
        return lesson_views(tx, actor, [found[name] for name in ids if name in found and may_see(actor, found[name])])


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
    at: float  # when it was read


def browse_lessons(
    context: Context, actor: Actor, view: LessonFilter, words: str, order: LessonOrder, page: int, source: str = ""
) -> LessonPage:
    if view == "review":
        require_reviewer(actor)
    with context.reading() as tx:
        lessons, total, page = page_of_lessons(tx.connection, actor, view, words, order, page, source)
        return LessonPage(lesson_views(tx, actor, lessons), total, page, page * LESSONS_PER_PAGE, tx.now)


def list_lessons(
    context: Context, actor: Actor, status: LessonStatus | None = None, author: str | None = None
) -> list[Lesson]:
    """Oldest first. With no `status`, all but the deleted."""
    statuses = [status] if status else [one for one in get_args(LessonStatus) if one != "deleted"]
    with context.snapshot() as tx:
        return described(tx, actor, find_lessons(tx.connection, statuses, author, actor))


def projects_in_sight(context: Context, actor: Actor) -> Sequence[str]:
    with context.reading() as tx:
        return projects_seen_by(tx.connection, actor)


@dataclass(frozen=True)
class Abilities:
    """What an actor can do besides acting on a lesson."""

    actions: tuple[str, ...]
    audiences: tuple[str, ...]  # of a new lesson
    needing_review: tuple[str, ...]  # those of them
    reviews: tuple[str, ...]  # the audiences for which this actor can import
    teams: tuple[str, ...]  # those to which a new lesson goes unless it is personal
    waiting: int  # proposals that this actor could review
    offers: int  # that wait for this actor's answer
    conflicts: int  # that wait for this actor's decision
    captures: bool  # whether the `capture` valve lets chats be read


def abilities_of(context: Context, actor: Actor) -> Abilities:
    with context.reading() as tx:
        audiences = open_audiences(actor, tx.policy)
        managed = tuple(filter(actor.manages, audiences))
        actions = (*["review"] * actor.is_reviewer, *["insights", "health", "name_reviewers"] * actor.is_admin)
        waiting = count_proposals(tx.connection, actor) if actor.is_reviewer else 0
        offers = len(offer_views(tx, actor)) if isinstance(actor, User) else 0
        conflicts = sum(pair.finding == "contradicts" for pair in undecided_pairs(tx, actor))
        counts = waiting, offers, conflicts
        reviewed = tuple(audience for audience in audiences if needs_review(tx, actor, audience))
        return Abilities(
            actions,
            (PRIVATE, *audiences),
            reviewed,
            managed,
            teams_of(tx, actor),
            *counts,
            tx.settings.capture != "off",
        )


@dataclass(frozen=True)
class ReplyView:
    """What a reply was given, as far as its user can still see it."""

    reply: Reply
    rating: Rating | None
    lessons: dict[str, LessonView]
    judged: list[str]  # the lessons that are still as the reply had them
    checks: dict[str, Check]


def open_reply(context: Context, actor: User, reply_id: str) -> ReplyView:
    with context.reading() as tx:
        reply = get_reply(tx.connection, reply_id, actor.id)
        if reply is None:
            raise NotFoundError("Lessonbook has no record of giving you this reply.")
        found = get_lessons(tx.connection, [*(given.lesson_id for given in reply.given), *reply.left_out]).values()
        visible = [lesson for lesson in found if may_see(actor, lesson)]
        views = {view.lesson.id: view for view in lesson_views(tx, actor, visible)}
        judged = judged_lessons(reply, {lesson.id: lesson.judged_since for lesson in visible})
        rating = get_rating(tx.connection, reply_id, actor.id)
        return ReplyView(reply, rating, views, judged, checks_of(tx.connection, reply))
