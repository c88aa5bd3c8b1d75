"""The state of the store, the jobs and the task models, for the page's Health section and for `lessonbook doctor`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lessonbook.app.access import require_admin
from lessonbook.app.aptitude import APTITUDE_TESTS, aptitude_of, is_being_tested
from lessonbook.app.context import Context, Transaction
from lessonbook.app.model_calls import calls_left, day_of
from lessonbook.records.actors import Actor
from lessonbook.records.jobs import Aptitude, TaskModel
from lessonbook.store.jobs import count_jobs, due_queues, latest_job_error
from lessonbook.store.meta import read_meta
from lessonbook.store.task_models import all_task_models, model_calls_on

PASTED_FILES = ("filter_lessons.py", "action_feedback.py", "event_sync.py")


@dataclass(frozen=True)
class Health:
    versions: dict[str, str]  # of each pasted file that has run
    embedder: dict[str, str]  # the `name` of the one that the Filter last used, and its `problem`
    last_error: dict[str, Any] | None
    expansions_waiting: int
    expansions_given_up: int
    expansion_problem: str  # why they wait, or blank
    calls_today: int
    daily_model_calls: int
    task_models: list[tuple[TaskModel, list[Aptitude]]]
    testing: list[Aptitude]  # those whose test is queued or running


def _expansion_problem(
    tx: Transaction, models: list[tuple[TaskModel, list[Aptitude]]], spent: Mapping[str, int]
) -> str:
    queues = [queue for queue in due_queues(tx.connection, tx.now) if queue.kind == "expansion"]
    if not tx.settings.expansion:
        return ""
    for state, aptitudes in models if queues else []:
        if state.failures:
            return f"{state.model} is paused: {state.error}"
        if any(one.task == "expansion" and one.overrule == "auto" and one.decided and not one.apt for one in aptitudes):
            return f"{state.model} failed the aptitude test for writing examples, so it is not asked."
    if any(calls_left(tx.settings.daily_model_calls, spent, queue) <= 0 for queue in queues):
        return "Today's share of daily_model_calls is spent, so the rest wait for midnight UTC."
    return latest_job_error(tx.connection)


def read_health(context: Context, actor: Actor) -> Health:
    require_admin(actor)
    with context.snapshot() as tx:
        connection = tx.connection
        models = [
            (state, [aptitude_of(tx, state.model, task) for task in APTITUDE_TESTS])
            for state in all_task_models(connection)
        ]
        spent = model_calls_on(connection, day_of(tx.now))
        return Health(
            {name: version for name in PASTED_FILES if (version := read_meta(connection, f"version:{name}"))},
            read_meta(connection, "embedder", {}),
            read_meta(connection, "last_error"),
            *count_jobs(connection, "expansion"),
            _expansion_problem(tx, models, spent),
            sum(spent.values()),
            tx.settings.daily_model_calls,
            models,
            [one for _, aptitudes in models for one in aptitudes if is_being_tested(tx, one.model, one.task)],
        )


def check_write_lock(context: Context) -> None:
    """Raise if the store cannot be written to."""
    with context.writing():
        pass
