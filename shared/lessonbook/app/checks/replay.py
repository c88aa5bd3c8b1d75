"""Replay: which lessons are tried on which models, at what cost, the jobs that do it, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lessonbook.app.context import Context, JobOutcome, Transaction
from lessonbook.app.jobs.tools import JobTools
from lessonbook.app.lessons.describing import described
from lessonbook.app.sharing.access import visible_lesson
from lessonbook.errors import InvalidInputError
from lessonbook.matching.blocks import block_entry
from lessonbook.records.actors import Actor, Audience
from lessonbook.records.jobs import Job, JobQueue
from lessonbook.records.lessons import Lesson
from lessonbook.records.replays import Replay
from lessonbook.records.scope import has_expired
from lessonbook.store.cues import muted_lessons
from lessonbook.store.jobs import add_jobs, holds_lease
from lessonbook.store.lessons import get_lesson
from lessonbook.store.replays import lessons_to_replay, put_replays, replays_of, standing_replays, update_trials
from lessonbook.tasks.replaying import answer_trial, judge_trial, trials_of


@dataclass(frozen=True)
class ReplayPlan:
    replays: list[Replay]  # that are still to be answered or judged, the most used lessons first
    finished: list[Replay]  # that stand as they are
    lessons: dict[str, Lesson]
    without_examples: int  # lessons that cannot be tried
    kept_private: int = 0  # lessons that some model may not be sent

    @property
    def calls(self) -> int:
        return sum(replay.calls_left for replay in self.replays)


def is_private_replay(replay: Replay, lesson: Lesson) -> bool:
    """Whether it sends a private lesson, or a prompt that its user taught on."""
    return not lesson.shared or not {one.prompt for one in replay.trials} <= {*lesson.examples, *lesson.near_misses}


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
    waiting, finished = ([one for one in replays if bool(one.calls_left) == wanted] for wanted in (True, False))
    return ReplayPlan(waiting, finished, triable, len(lessons) - len(triable))


def list_replays(context: Context, actor: Actor) -> list[tuple[Lesson, list[Replay]]]:
    """The actor's own, of the lessons that they could replay now, and that have not been changed since."""
    with context.reading() as tx:
        replays = standing_replays(tx.connection, actor.account)
        lessons = lessons_to_replay(tx.connection, actor, tried=True)
    found: dict[str, tuple[Lesson, list[Replay]]] = {lesson.id: (lesson, []) for lesson in lessons}
    for replay in replays:
        if replay.lesson_id in found and is_current(replay, found[replay.lesson_id][0]):
            found[replay.lesson_id][1].append(replay)
    return [pair for pair in found.values() if pair[1]]


def queue_replay(tx: Transaction, owner: str, replay: Replay, total: str, private: bool) -> None:
    """Store it, with the job for its next step if it has one. `total` counts the replays of its run."""
    put_replays(tx.connection, owner, [replay])
    answered = all(trial.answer is not None for trial in replay.trials)
    queue = JobQueue(
        "judging" if answered else "replay", owner, replay.judge if answered else replay.model, False, private
    )
    payload = {"replayed": replay.lesson_id, "model": replay.model, "of": total}
    if replay.calls_left:
        add_jobs(tx.connection, tx.now, [Job(queue, f"{owner}:{replay.lesson_id}:{replay.model}", payload)])


def advance_replay(context: Context, job: Job, tools: JobTools) -> JobOutcome:
    """Nothing is asked about a lesson that has changed since the run was started."""
    owner, wanted = job.queue.owner, {"lesson_id": job.payload["replayed"], "model": job.payload["model"]}
    with context.reading() as tx:
        found, lesson = replays_of(tx.connection, owner, **wanted), get_lesson(tx.connection, wanted["lesson_id"])
    if not (found and lesson and is_current(found[0], lesson)):
        return lambda tx: None
    step, replay = answer_trial if job.queue.kind == "replay" else judge_trial, found[0]
    for number, trial in enumerate(replay.trials):
        trials = (*replay.trials[:number], step(trial, lesson, tools.ask), *replay.trials[number + 1 :])
        replay = replace(replay, trials=trials)
        with context.writing(durable=False) as tx:  # At once, so that no answer is paid for twice.
            if not (holds_lease(tx.connection, job) and update_trials(tx.connection, owner, replay)):
                return lambda tx: None

    def queue_next_step(tx: Transaction) -> None:
        if replays_of(tx.connection, owner, **wanted):
            queue_replay(tx, owner, replay, job.payload["of"], job.queue.private)

    return queue_next_step
