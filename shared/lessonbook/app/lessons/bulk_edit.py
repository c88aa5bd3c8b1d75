"""One change to many lessons, and its undoing. Each lesson goes through the use case that it would alone.

The change is made in short steps. Each is committed with the record that undoes it, and that says how far it has got.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from lessonbook.app.context import Context, Transaction
from lessonbook.app.lessons.curate import delete_lesson, edit_lesson, pause_lesson, restore_lesson
from lessonbook.app.lessons.putting_back import family_of, put_back, record_of_change
from lessonbook.app.sharing.access import require_reviewer, visible_lesson
from lessonbook.app.sharing.notices import announce_queue
from lessonbook.app.sharing.review import approve_proposals, decline_proposal, share_lesson
from lessonbook.app.steps import EDITS_PER_STEP, short_step
from lessonbook.app.suggestions.offers import lacks_subject
from lessonbook.errors import ConflictError, InvalidInputError, LimitError, NotAllowedError, NotFoundError, StoreError
from lessonbook.records.actors import Actor
from lessonbook.records.batches import in_batches
from lessonbook.records.checks import Name, NameOrBlank
from lessonbook.records.lessons import PRIVATE, Lesson, LessonFilter, new_id
from lessonbook.records.text import counted
from lessonbook.records.wording import LessonFields
from lessonbook.store.lesson_list import found_lesson_ids
from lessonbook.store.lessons import get_lessons, proposals_for
from lessonbook.store.undos import drop_undo, latest_step, put_undo, read_undo, steps_of_change

MAX_CHANGED_AT_ONCE = 2_000
_SCOPE_FIELDS = ("always", "models", "until", "project")


class ManyChange(BaseModel):
    action: Literal["pause", "restore", "delete", "share", "approve", "decline", "scope"]
    ids: Annotated[list[Name], Field(max_length=MAX_CHANGED_AT_ONCE)] = []
    view: LessonFilter | None = None  # all that this search finds, apart from `ids`
    q: NameOrBlank = ""
    source: NameOrBlank = ""
    seen_at: float  # when the list was read; what has come or changed since is not taken or approved unseen
    audience: Name = PRIVATE
    scope: LessonFields = Field(default_factory=LessonFields)


@dataclass(frozen=True)
class ManyOutcome:
    action: str
    total: int
    undo: str
    done: int = 0  # how many of the `total` it has come to
    changed: int = 0
    proposed: int = 0  # of those, how many wait for an admin
    refused: dict[str, list[str]] = field(default_factory=dict)  # their ids, by cause
    problem: str = ""  # that stopped it


def _chosen_ids(tx: Transaction, actor: Actor, change: ManyChange) -> list[str]:
    if change.view is None:
        return list(dict.fromkeys(change.ids))
    if change.view == "review":
        require_reviewer(actor)
    ids = found_lesson_ids(tx.connection, actor, change.view, change.q, "oldest", change.source)
    if len(ids) > MAX_CHANGED_AT_ONCE:
        raise LimitError(f"The limit is {MAX_CHANGED_AT_ONCE:,} lessons at a time. Narrow the search.")
    unticked = set(change.ids)
    chosen = get_lessons(tx.connection, [name for name in ids if name not in unticked])
    return [lesson.id for lesson in chosen.values() if lesson.created_at <= change.seen_at]


def _change_one(context: Context, actor: Actor, change: ManyChange, lesson: Lesson) -> Lesson:
    if change.action in ("approve", "decline") and lesson.updated_at > change.seen_at:
        raise ConflictError("It has changed since you opened the list.")
    if change.action == "share" and change.audience != PRIVATE and not lesson.shared and lacks_subject(lesson):
        raise InvalidInputError("It does not say what it is about. Share it by itself.")
    scope = LessonFields(**{name: value for name, value in change.scope.given().items() if name in _SCOPE_FIELDS})
    use_cases: dict[str, Callable[[Context, Actor, str], Lesson]] = {
        "pause": pause_lesson,
        "restore": restore_lesson,
        "delete": delete_lesson,
        "decline": decline_proposal,
        "share": partial(share_lesson, audience=change.audience),
        "scope": partial(edit_lesson, changes=scope),
        "approve": lambda *_: approve_proposals(context, actor, [lesson.id], lesson.updated_at)[0],
    }
    return use_cases[change.action](context, actor, lesson.id)


def _change_step(
    context: Context, actor: Actor, change: ManyChange, ids: Sequence[str], so_far: ManyOutcome
) -> ManyOutcome:
    families, proposed, refused = [], so_far.proposed, dict(so_far.refused)
    with short_step(context, durable=True) as tx:
        for name in ids:
            try:
                before = family_of(tx, lesson := visible_lesson(tx, actor, name))
                result = _change_one(replace(context, connection=tx.connection), actor, change, lesson)
            except (InvalidInputError, NotAllowedError, NotFoundError) as error:
                refused[str(error)] = [*refused.get(str(error), ()), name]
                continue
            after = get_lessons(tx.connection, [one.id for one in before])
            made = proposals_for(tx.connection, [before[0].id]).keys() - {one.source_id for one in before}
            if made or any(after.get(one.id) != one for one in before):
                families.append(
                    [before[0], *(one for one in before[1:] if one.is_proposal or after.get(one.id) != one)]
                )
                proposed += result.status == "proposed" and not actor.manages(result.audience)
        reached = replace(
            so_far, done=so_far.done + len(ids), changed=so_far.changed + len(families), proposed=proposed
        )
        content = {
            "outcome": asdict(replace(reached, refused={})),
            **record_of_change(tx, families),
        }
        put_undo(
            tx.connection, actor.account, "many", reached.undo, tx.now, content, f"{reached.undo}:{reached.done:06}"
        )
    return replace(reached, refused=refused)


def change_many(context: Context, actor: Actor, change: ManyChange) -> ManyOutcome:
    """Those that cannot be changed are counted, and do not hold up the others."""
    with context.reading() as tx:
        ids = _chosen_ids(tx, actor, change)
    outcome = ManyOutcome(change.action, len(ids), new_id())
    try:
        for batch in in_batches(ids, EDITS_PER_STEP):
            outcome = _change_step(context, actor, change, batch, outcome)
    except StoreError as error:
        return replace(outcome, problem=str(error))
    return outcome


def unfinished_change(context: Context, actor: Actor) -> ManyOutcome | None:
    """The actor's latest change to many lessons, if it is still running or was cut off."""
    with context.reading() as tx:
        step = latest_step(tx.connection, actor.account)
    outcome = step and ManyOutcome(**step["outcome"])
    return outcome if outcome and outcome.done < outcome.total else None


def undo_many(context: Context, actor: Actor, undo_id: str) -> str:
    """Puts the lessons and their proposals back as they were, and says how that went.

    If it is cut off, the rest counts as an unfinished change, and can be undone in turn.
    """
    with context.reading() as tx:
        steps = steps_of_change(tx.connection, actor.account, undo_id)
    if not steps:
        raise NotFoundError("That change has been undone already, or can no longer be.")
    results: list[bool] = []
    for step in steps:
        with short_step(context, durable=True) as tx:
            results += put_back(tx, actor, read_undo(tx.connection, actor.account, "many", step) or {})
            drop_undo(tx.connection, step)
            announce_queue(tx)
    left = "" if all(results) else f" Changed again since, and left as they are: {results.count(False):,}."
    return f"Undone for {counted(sum(results), 'lesson')}.{left}"
