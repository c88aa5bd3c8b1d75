"""Calls to a task model: each is counted toward the day's cap, and a failure pauses the model as a whole."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from lessonbook.app.access import require_admin
from lessonbook.app.context import Context, current_settings
from lessonbook.errors import LessonbookError, ModelError
from lessonbook.records.actors import Actor
from lessonbook.records.jobs import REPLAY_JOBS, JobQueue, TaskModel
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.models import AskModel, ModelRequest
from lessonbook.records.privacy import redact, without_quotations
from lessonbook.records.text import clipped
from lessonbook.store.jobs import make_failed_jobs_due
from lessonbook.store.task_models import (
    all_task_models,
    count_model_calls,
    get_task_model,
    model_calls_on,
    save_task_model,
)

# Of `daily_model_calls`: the most that one user gets, and the most of either limit that goes to jobs nobody waits for.
USER_SHARE_OF_CALLS = 0.5
BACKLOG_SHARE_OF_CALLS = 0.8
REPLAY_SHARE_OF_CALLS = 0.6
# Every reply is checked until the first share of either limit is spent, then ever fewer, and none beyond the second.
CHECKED_SHARES_OF_CALLS = (0.4, 0.7)
# A pause doubles with each failure in a row.
_FIRST_PAUSE_SECONDS = 15
_LONGEST_PAUSE_SECONDS = 600
# Aptitude tests serve everyone, so they are filed under this and spend nobody's share.
_TESTS_ACCOUNT = "*tests"
# These blame the request. Any other failure is the model's or its provider's, and a job simply waits for them.
REQUEST_REFUSALS = (400, 413, 422)
# How back ends that take no JSON schema refuse one.
_SCHEMA_REFUSALS = (400, 422, 500, 501)
_MAX_ERROR_CHARS = 500
_PROBE_REQUEST = ModelRequest("probe", "Answer with the one word OK.", 100)


class OutOfCallsError(LessonbookError):
    """The day's calls, or this user's share of them, are spent."""


def day_of(now: float) -> int:
    return int(now // SECONDS_PER_DAY)


def calls_left(limit: int, spent: Mapping[str, int], queue: JobQueue) -> int:
    total, own = limit, math.ceil(limit * USER_SHARE_OF_CALLS)
    if not queue.urgent:
        share = REPLAY_SHARE_OF_CALLS if queue.kind in REPLAY_JOBS else BACKLOG_SHARE_OF_CALLS
        total, own = int(total * share), int(own * share)
    left = total - sum(spent.values())
    return left if queue.kind == "aptitude" else min(left, own - spent.get(queue.owner, 0))


def share_to_check(limit: int, spent: Mapping[str, int], owner: str) -> float:
    used = max(sum(spent.values()), spent.get(owner, 0) / USER_SHARE_OF_CALLS) / limit if limit else 1
    all_until, none_from = CHECKED_SHARES_OF_CALLS
    return min(max((none_from - used) / (none_from - all_until), 0), 1)


def ask_within_limits(context: Context, queue: JobQueue, model: str, ask: AskModel, question: ModelRequest) -> str:
    """With the schema if the back end takes one. Raises ModelError or OutOfCallsError."""
    with context.reading() as tx:
        takes_schema = get_task_model(tx.connection, model).takes_schema
    plain = replace(question, schema=None)
    try:
        try:
            answer = _counted_call(context, queue, ask, question if takes_schema else plain)
        except ModelError as error:
            if not (takes_schema and question.schema and error.status in _SCHEMA_REFUSALS):
                raise
            answer, takes_schema = _counted_call(context, queue, ask, plain), False
    except ModelError as error:
        cause = storable_error(context, without_quotations(str(error), question.prompt))
        # One reply that is too long, or that a content filter refuses, says nothing of the model.
        if not (error.status in REQUEST_REFUSALS and queue.kind in ("checking", *REPLAY_JOBS)):
            _pause_model(context, model, cause)
        raise ModelError(cause, error.status) from None
    with context.writing(durable=False) as tx:
        save_task_model(tx.connection, TaskModel(model, takes_schema=takes_schema))
    return answer


def _counted_call(context: Context, queue: JobQueue, ask: AskModel, question: ModelRequest) -> str:
    account = _TESTS_ACCOUNT if queue.kind == "aptitude" else queue.owner
    with context.writing(durable=False) as tx:
        day = day_of(tx.now)
        if calls_left(tx.settings.daily_model_calls, model_calls_on(tx.connection, day), queue) <= 0:
            raise OutOfCallsError
        count_model_calls(tx.connection, day, account, 1)
    try:
        return ask(question)
    except ModelError as error:
        if error.status:  # A refusal costs nothing, so an outage does not use up the day. A timeout may have cost.
            with context.writing(durable=False) as tx:
                count_model_calls(tx.connection, day, account, -1)
        raise


def storable_error(context: Context, error: str) -> str:
    return clipped(redact(error, current_settings(context)), _MAX_ERROR_CHARS) or "The model failed."


def _pause_model(context: Context, model: str, error: str) -> None:
    with context.writing(durable=False) as tx:
        state = get_task_model(tx.connection, model)
        seconds = min(_FIRST_PAUSE_SECONDS * 2 ** min(state.failures, 10), _LONGEST_PAUSE_SECONDS)
        paused = replace(state, failures=state.failures + 1, error=error, failed_at=tx.now, retry_at=tx.now + seconds)
        save_task_model(tx.connection, paused)


def failing_models(context: Context) -> list[str]:
    with context.reading() as tx:
        return [state.model for state in all_task_models(tx.connection) if state.is_failing(tx.now)]


def note_model_answered(context: Context, model: str) -> None:
    """A model has just answered a chat, which ends its pause. If it fails again, the next pause is still longer."""
    with context.writing(durable=False) as tx:
        save_task_model(tx.connection, replace(get_task_model(tx.connection, model), error="", retry_at=0.0))


def probe_model(context: Context, admin: Actor, model: str, ask: AskModel) -> None:
    """Find out whether it answers again, as no job may be waiting for it."""
    require_admin(admin)
    with suppress(ModelError, OutOfCallsError):
        ask_within_limits(context, JobQueue("aptitude", admin.account, urgent=True), model, ask, _PROBE_REQUEST)


def retry_now(context: Context, actor: Actor) -> None:
    """End every model's pause, and make each job that failed or was given up due."""
    require_admin(actor)
    with context.writing() as tx:
        for state in all_task_models(tx.connection):
            save_task_model(tx.connection, replace(state, retry_at=0.0))
        make_failed_jobs_due(tx.connection, tx.now)
