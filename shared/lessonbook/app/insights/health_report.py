"""The facts about the store, the jobs and the task models from which `health_checks.py` judges their health."""

import os
import shutil
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from lessonbook.app.context import Context, Transaction
from lessonbook.app.injection.windows import window_notes
from lessonbook.app.insights.observing import recent_shortfalls
from lessonbook.app.jobs.aptitude import APTITUDE_TESTS, aptitude_of, is_being_tested
from lessonbook.app.jobs.model_calls import calls_left, day_of, most_calls_of_a_user
from lessonbook.app.retention.known_chats import is_disputed
from lessonbook.app.sharing.access import require_admin
from lessonbook.errors import StoreError
from lessonbook.records.actors import Actor
from lessonbook.records.jobs import Aptitude, TaskModel
from lessonbook.store.jobs import count_jobs, due_queues, latest_error_of, next_job_retry
from lessonbook.store.meta import read_meta
from lessonbook.store.task_models import all_task_models, model_calls_on

PASTED_FILES = ("filter_lessons.py", "action_feedback.py", "event_sync.py")


@dataclass(frozen=True)
class Health:
    at: float
    versions: dict[str, str]  # of each pasted file that has run
    last_error: dict[str, Any] | None
    chats_today: dict[str, int]  # that fell short, by the reason
    chats_this_week: dict[str, int]
    expansions_waiting: int
    expansions_given_up: int
    expansion_problem: str  # why they wait, or blank
    expansions_wait_for: str  # the paused model, if that is why
    next_retry_at: float | None
    calls_today: int
    most_calls_of_a_user: int
    daily_model_calls: int
    test_problem: str  # why an aptitude test was put off, or blank
    task_models: list[tuple[TaskModel, list[Aptitude]]]
    testing: list[Aptitude]  # those whose test is queued or running
    windows: dict[str, dict[str, Any]]  # by chat model
    max_chars: int
    disputed: bool  # two hosts with one identity have lately used the store


def _expansion_problem(
    tx: Transaction, models: list[tuple[TaskModel, list[Aptitude]]], spent: Mapping[str, int]
) -> tuple[str, str]:
    queues = [queue for queue in due_queues(tx.connection, tx.now) if queue.kind == "expansion"]
    if not tx.settings.expansion:
        return "", ""
    named = tx.settings.expansion_model.strip()
    asked = [pair for pair in models if queues and named in ("", pair[0].model)]
    for state, aptitudes in sorted(asked, key=lambda pair: -pair[0].failed_at):
        if state.is_failing(tx.now):
            now = "is paused" if state.retry_at > tx.now else "failed when last asked"
            return f"{state.model} {now}: {state.error}", state.model
        if any(one.task == "expansion" and one.overrule == "auto" and one.decided and not one.apt for one in aptitudes):
            return f"{state.model} failed the aptitude test for writing examples, so it is not asked.", ""
    if any(calls_left(tx.settings.daily_model_calls, spent, queue) <= 0 for queue in queues):
        return "Today's share of daily_model_calls is spent, so the rest wait for midnight UTC.", ""
    return latest_error_of(tx.connection, "expansion"), ""


def read_health(context: Context, actor: Actor) -> Health:
    require_admin(actor)
    with context.snapshot() as tx:
        connection = tx.connection
        models = [
            (state, [aptitude_of(tx, state.model, task) for task in APTITUDE_TESTS])
            for state in all_task_models(connection)
        ]
        spent, days = model_calls_on(connection, day_of(tx.now)), recent_shortfalls(tx)
        retries = [next_job_retry(connection, tx.now), *(state.retry_at for state, _ in models)]
        return Health(
            tx.now,
            {name: version for name in PASTED_FILES if (version := read_meta(connection, f"version:{name}"))},
            read_meta(connection, "last_error"),
            days.get(str(day_of(tx.now)), {}),
            dict(sum(map(Counter, days.values()), Counter[str]())),
            *count_jobs(connection, "expansion"),
            *_expansion_problem(tx, models, spent),
            min((at for at in retries if at and at > tx.now), default=None),
            sum(spent.values()),
            most_calls_of_a_user(spent),
            tx.settings.daily_model_calls,
            latest_error_of(connection, "aptitude"),
            models,
            [one for _, aptitudes in models for one in aptitudes if is_being_tested(tx, one.model, one.task)],
            window_notes(tx),
            tx.settings.max_chars,
            is_disputed(tx),
        )


def _write_problem(context: Context) -> str:
    """It has to be tried: a store that takes no writes cannot be told that it takes none."""
    path = context.store.path
    if path and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        return "The file or its directory is read-only."
    try:
        with context.writing():
            return ""
    except StoreError as error:
        return str(error)


def store_report(context: Context, actor: Actor) -> dict[str, Any]:
    """As plain data, which is how `doctor` gets a host's."""
    health, store = read_health(context, actor), context.store
    models = [
        {
            **vars(state),
            "failing": state.is_failing(health.at),
            "aptitudes": [{**asdict(one), "apt": one.apt, "testing": one in health.testing} for one in aptitudes],
        }
        for state, aptitudes in health.task_models
    ]
    return {
        **{name: value for name, value in vars(health).items() if name != "testing"},
        "task_models": models,
        "filter_has_run": "filter_lessons.py" in health.versions,
        "store": {"kind": "sqlite" if store.sqlite else "postgresql", "location": store.location},
        "write_problem": _write_problem(context),
        "free_bytes": shutil.disk_usage(store.path.parent).free if store.path else None,
    }
