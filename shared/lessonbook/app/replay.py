"""Replay: which lessons are to be tried on which models, at what cost, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lessonbook.app.access import visible_lesson
from lessonbook.app.context import Context, Transaction
from lessonbook.app.describing import described
from lessonbook.errors import InvalidInputError
from lessonbook.matching.blocks import block_entry
from lessonbook.records.actors import Actor, Audience
from lessonbook.records.lessons import Lesson
from lessonbook.records.replays import Replay
from lessonbook.records.scope import has_expired
from lessonbook.store.cues import muted_lessons
from lessonbook.store.replays import lessons_to_replay, replays_of
from lessonbook.tasks.replaying import trials_of


@dataclass(frozen=True)
class ReplayPlan:
    replays: list[Replay]  # that are still to be answered or judged, the most used lessons first
    finished: list[Replay]  # that stand as they are
    lessons: dict[str, Lesson]
    without_examples: int  # lessons that cannot be tried

    @property
    def calls(self) -> int:
        return sum(map(calls_for, self.replays))


def calls_for(replay: Replay) -> int:
    return sum((trial.answer is None) + bool(replay.judge and not trial.judged) for trial in replay.trials)


def is_current(replay: Replay, lesson: Lesson) -> bool:
    return lesson.status == "active" and replay.checksum == block_entry(lesson).checksum


def _chosen_lessons(tx: Transaction, actor: Actor, lesson_id: str | None) -> list[Lesson]:
    """With the triggers that the actor may send to a model. The store's owner sends no user's prompts."""
    if lesson_id is None:
        muted = () if actor.is_admin else muted_lessons(tx.connection, actor.account)
        received = lessons_to_replay(tx.connection, actor)
        lessons = [one for one in received if not has_expired(one, tx.now) and one.id not in muted]
    elif (lesson := visible_lesson(tx, actor, lesson_id)).status != "active":
        raise InvalidInputError(f"Only an active lesson can be replayed; this one is {lesson.status}.")
    else:
        lessons = [lesson]
    return described(tx, actor if actor.person else Audience(actor.account), lessons)


def plan_replay(
    context: Context, actor: Actor, models: Sequence[str], judge: str, lesson_id: str | None, resume: bool
) -> ReplayPlan:
    """Of one lesson, or of the book. With `resume`, answers stand that were given to the same lesson and prompts."""
    with context.reading() as tx:
        lessons, now = _chosen_lessons(tx, actor, lesson_id), tx.now
        earlier = {(one.lesson_id, one.model): one for one in replays_of(tx.connection, actor.account) if resume}

    def planned(lesson: Lesson, model: str) -> Replay:
        new = Replay(lesson.id, model, trials_of(lesson), judge, now, block_entry(lesson).checksum)
        old = earlier.get((lesson.id, model), new)
        same = [(one.kind, one.prompt) for one in old.trials] == [(one.kind, one.prompt) for one in new.trials]
        if not (same and is_current(old, lesson)):
            return new
        return old if old.result else replace(old, judge=judge)

    triable = {lesson.id: lesson for lesson in lessons if trials_of(lesson)}
    pairs = ((lesson, model) for lesson in triable.values() for model in models)
    replays = [planned(lesson, model) for lesson, model in pairs if lesson_id or model in (lesson.models or models)]
    waiting, finished = ([one for one in replays if bool(calls_for(one)) == wanted] for wanted in (True, False))
    return ReplayPlan(waiting, finished, triable, len(lessons) - len(triable))


def list_replays(context: Context, actor: Actor) -> list[tuple[Lesson, list[Replay]]]:
    """The actor's own, of the lessons that they could replay now, and that have not been changed since."""
    with context.reading() as tx:
        replays, lessons = replays_of(tx.connection, actor.account), lessons_to_replay(tx.connection, actor, tried=True)
    found: dict[str, tuple[Lesson, list[Replay]]] = {lesson.id: (lesson, []) for lesson in lessons}
    for replay in replays:
        if replay.lesson_id in found and is_current(replay, found[replay.lesson_id][0]):
            found[replay.lesson_id][1].append(replay)
    return [pair for pair in found.values() if pair[1]]
