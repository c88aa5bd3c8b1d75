"""How far a user's run of jobs has come, and why the rest wait."""

from collections.abc import Sequence
from dataclasses import dataclass

from lessonbook.app.context import Transaction
from lessonbook.app.jobs.model_calls import calls_left, day_of
from lessonbook.app.jobs.runner import calls_of_job
from lessonbook.records.jobs import REPLAY_JOBS, JobKind
from lessonbook.store.jobs import waiting_jobs_of
from lessonbook.store.task_models import all_task_models, model_calls_on


@dataclass(frozen=True)
class Progress:
    done: int = 0
    total: int = 0  # 0 unless something is running
    problem: str = ""


def progress_of(tx: Transaction, owner: str, kinds: Sequence[JobKind]) -> Progress:
    """Each job's payload says `of` how many it is one."""
    if not (waiting := [found for kind in kinds for found in waiting_jobs_of(tx.connection, kind, owner)]):
        return Progress()
    job, spent = waiting[0][0], model_calls_on(tx.connection, day_of(tx.now))
    problem, models = max(error for _, error in waiting), {one.queue.chat_model for one, _ in waiting}
    paused = [state for state in all_task_models(tx.connection) if state.retry_at > tx.now]
    if job.queue.kind in REPLAY_JOBS:  # Only these name the very model that they ask.
        paused = [state for state in paused if state.model in models]
    if calls_left(tx.settings.daily_model_calls, spent, job.queue) < calls_of_job(job.queue.kind):
        problem = "Today's model calls are used up. It goes on after midnight UTC."
    elif paused and not problem:
        name, cause = (paused[0].model, paused[0].error) if paused[0].model in models else ("A model", "")
        problem = f"{name} is not answering. It goes on when it does. {cause}".strip()
    total = int(job.payload["of"])
    return Progress(max(total - len(waiting), 0), total, problem)
