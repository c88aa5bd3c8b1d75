"""The two jobs of a replay in the host: one gets a model's answers on a lesson, and the next has them judged."""

from collections.abc import Callable
from dataclasses import replace

from lessonbook.app.context import Context, JobOutcome, Transaction
from lessonbook.app.replay import calls_for, is_current
from lessonbook.records.jobs import Job, JobQueue
from lessonbook.records.lessons import Cue
from lessonbook.records.models import AskModel
from lessonbook.records.replays import Replay
from lessonbook.store.jobs import add_jobs, holds_lease
from lessonbook.store.lessons import get_lesson
from lessonbook.store.replays import put_replays, replays_of, update_trials
from lessonbook.tasks.replaying import answer_trial, judge_trial


def queue_replay(tx: Transaction, owner: str, replay: Replay, total: str) -> None:
    """Store it, with the job for its next step if it has one. `total` counts the replays of its run."""
    put_replays(tx.connection, owner, [replay])
    answered = all(trial.answer is not None for trial in replay.trials)
    queue = JobQueue("judging", owner, replay.judge) if answered else JobQueue("replay", owner, replay.model)
    payload = {"replayed": replay.lesson_id, "model": replay.model, "of": total}
    if calls_for(replay):
        add_jobs(tx.connection, tx.now, [Job(queue, f"{owner}:{replay.lesson_id}:{replay.model}", payload)])


def advance_replay(context: Context, job: Job, ask: AskModel, may_send: Callable[[Cue], bool]) -> JobOutcome:
    """Nothing is asked about a lesson that has changed since the run was started."""
    owner, wanted = job.queue.owner, {"lesson_id": job.payload["replayed"], "model": job.payload["model"]}
    with context.reading() as tx:
        found, lesson = replays_of(tx.connection, owner, **wanted), get_lesson(tx.connection, wanted["lesson_id"])
    if not (found and lesson and is_current(found[0], lesson)):
        return lambda tx: None
    step, replay = answer_trial if job.queue.kind == "replay" else judge_trial, found[0]
    for number, trial in enumerate(replay.trials):
        trials = (*replay.trials[:number], step(trial, lesson, ask), *replay.trials[number + 1 :])
        replay = replace(replay, trials=trials)
        with context.writing(durable=False) as tx:  # At once, so that no answer is paid for twice.
            if not (holds_lease(tx.connection, job) and update_trials(tx.connection, owner, replay)):
                return lambda tx: None

    def queue_next_step(tx: Transaction) -> None:
        if replays_of(tx.connection, owner, **wanted):
            queue_replay(tx, owner, replay, job.payload["of"])

    return queue_next_step
