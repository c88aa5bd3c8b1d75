"""The pairs that wait for a person's decision, that decision, and checking a whole book."""

import math
from dataclasses import dataclass
from typing import Literal

from lessonbook.app.conflicts.comparing import LESSONS_PER_COMPARISON, may_meet
from lessonbook.app.conflicts.queueing import request_comparison
from lessonbook.app.context import Context, Transaction
from lessonbook.app.jobs.aptitude import aptitude_of
from lessonbook.app.lessons.curate import edit
from lessonbook.app.lessons.describing import handed_out
from lessonbook.app.lessons.replacing import keep_both, replace_older
from lessonbook.app.lessons.revising import revise
from lessonbook.app.sharing.access import may_relink, may_see, visible_lesson
from lessonbook.errors import InvalidInputError, NotAllowedError
from lessonbook.records.actors import Actor
from lessonbook.records.checks import Name, checks_arguments
from lessonbook.records.lessons import Lesson, with_status
from lessonbook.records.scope import has_expired
from lessonbook.records.wording import LessonFields, LessonText
from lessonbook.store.cues import muted_lessons
from lessonbook.store.lessons import get_lessons
from lessonbook.store.pairs import PairFinding, book_of, comparison_counts, open_pairs, save_pair
from lessonbook.store.task_models import all_task_models
from lessonbook.tasks.comparing import COMPARING_TASK

MAX_LISTED_PAIRS = 50


@dataclass(frozen=True)
class OpenPair:
    finding: PairFinding
    winner: Lesson  # until someone decides
    loser: Lesson


@dataclass(frozen=True)
class BookState:
    """Of the lessons in use whose conflicts an actor can settle."""

    pairs: list[OpenPair]  # the first of them, contradictions before restatements
    conflicts: int
    restatements: int
    lessons: int
    compared: int
    waiting: int
    calls: int  # that checking all of them would take, at the least
    obstacle: str  # to comparing; blank if none is known


def _may_settle(tx: Transaction, actor: Actor, one: Lesson, other: Lesson) -> bool:
    """A private lesson's author decides for their own chats. Between shared lessons it takes both."""
    private = [lesson for lesson in (one, other) if not lesson.shared]
    in_use = all(lesson.status == "active" and not has_expired(lesson, tx.now) for lesson in (one, other))
    seen = may_see(actor, one) and may_see(actor, other)
    return in_use and seen and all(may_relink(tx, actor, lesson) for lesson in private or (one, other))


def undecided_pairs(tx: Transaction, actor: Actor) -> list[OpenPair]:
    found = open_pairs(tx.connection, actor)
    lessons = get_lessons(tx.connection, list({name for one, other, _ in found for name in (one, other)}))
    muted, pairs = muted_lessons(tx.connection, actor.account), {}
    for *ids, finding in found:
        if all(name in lessons for name in ids):
            loser, winner = sorted((lessons[name] for name in ids), key=lambda lesson: (lesson.standing, lesson.id))
            own = not (winner.shared and loser.shared)
            settled = winner.replaces == loser.id or loser.replaces == winner.id or (own and muted & {*ids})
            if not settled and may_meet(winner, loser) and _may_settle(tx, actor, winner, loser):
                pairs[winner.id, loser.id] = OpenPair(finding, winner, loser)
    return sorted(pairs.values(), key=lambda pair: (pair.finding == "same", -pair.winner.taught_at, pair.loser.id))


def comparing_obstacle(tx: Transaction) -> str:
    if not tx.settings.expansion:
        return "The expansion valve is off, so no model is sent lessons."
    tested = [aptitude_of(tx, one.model, COMPARING_TASK) for one in all_task_models(tx.connection)]
    if not any(one.apt for one in tested):
        failed = any(one.decided for one in tested)
        return f"No task model has {'passed' if failed else 'yet taken'} the test of comparing lessons."
    return ""


def book_state(tx: Transaction, actor: Actor) -> BookState:
    pairs, (total, compared, waiting) = undecided_pairs(tx, actor), comparison_counts(tx.connection, actor)
    same, calls = sum(pair.finding == "same" for pair in pairs), math.ceil(total / LESSONS_PER_COMPARISON)
    counts = len(pairs) - same, same, total, compared, waiting, calls
    return BookState(pairs[:MAX_LISTED_PAIRS], *counts, comparing_obstacle(tx))


def open_book(context: Context, actor: Actor) -> BookState:
    with context.reading() as tx:
        return book_state(tx, actor)


def check_book(context: Context, actor: Actor) -> None:
    with context.writing() as tx:
        if not tx.settings.expansion:
            raise InvalidInputError(comparing_obstacle(tx))
        request_comparison(tx, book_of(tx.connection, actor), actor.account, again=True)


def _drop_for(tx: Transaction, actor: Actor, kept: Lesson, other: Lesson) -> None:
    """Its author's private lesson can always give way to a shared one."""
    if kept.shared and not other.shared:
        revise(tx, actor, other, with_status(other, "paused", "replaced"), "replaced")
        save_pair(tx.connection, kept.id, other.id, "replaced")
    else:
        replace_older(tx, actor, kept, other)


@checks_arguments
def settle_pair(
    context: Context,
    actor: Actor,
    kept_id: Name,
    other_id: Name,
    decision: Literal["replace", "merge", "both"],
    text: LessonText | None = None,
) -> Lesson:
    """The kept lesson replaces the other, with the `text` of both if they are merged. Or both stay."""
    with context.writing() as tx:
        kept, other = visible_lesson(tx, actor, kept_id), visible_lesson(tx, actor, other_id)
        if kept.id == other.id or not _may_settle(tx, actor, kept, other):
            raise NotAllowedError("These two are not yours to settle, or one of them is no longer in use.")
        if decision == "both":
            return handed_out(tx, actor, keep_both(tx, kept, other))
        if decision == "merge" and (text is None or not may_relink(tx, actor, kept)):
            raise InvalidInputError("Merging takes the words for a lesson that you can change yourself.")
        _drop_for(tx, actor, kept, other)
        if decision == "merge" and text:
            edit(tx, actor, kept.id, LessonFields(text=text))
        return handed_out(tx, actor, visible_lesson(tx, actor, kept.id))
