"""The one door to the host's models.

Each call goes only to a provider that may have it, and is redacted. It is counted toward the day's cap, and mended if
it can be. Otherwise it pauses the model.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from lessonbook.app.context import Context, current_settings
from lessonbook.app.jobs.providers import TaskModels, may_be_sent
from lessonbook.app.sharing.access import require_admin
from lessonbook.errors import CutOffError, LessonbookError, ModelError
from lessonbook.records.actors import Actor
from lessonbook.records.jobs import REPLAY_JOBS, JobKind, JobQueue, RequestForm, TaskModel
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.models import AskModel, ModelRequest
from lessonbook.records.privacy import redact, redacted_question, without_quotations
from lessonbook.records.text import clipped
from lessonbook.store.jobs import make_failed_jobs_due
from lessonbook.store.task_models import (
    all_task_models,
    count_model_calls,
    get_request_form,
    get_task_model,
    model_calls_on,
    save_request_form,
    save_task_model,
)

# The most of `daily_model_calls` that one user gets.
USER_SHARE_OF_CALLS = 0.5
# Work stops once its share of either limit is spent, by whatever work. The rest is thus kept for what matters more, and
# the last calls for people who teach. Checks thin out between their two shares.
BULK_SHARE_OF_CALLS = 0.5
CHECKED_SHARES_OF_CALLS = (0.7, 0.8)
CAPTURE_SHARE_OF_CALLS = 0.9
_SHARES_OF_CALLS: dict[JobKind, float] = {
    "checking": CHECKED_SHARES_OF_CALLS[1],
    "capture": CAPTURE_SHARE_OF_CALLS,
    "aptitude": CAPTURE_SHARE_OF_CALLS,
}
# A pause doubles with each failure in a row.
_FIRST_PAUSE_SECONDS = 15
_LONGEST_PAUSE_SECONDS = 600
# Aptitude tests serve everyone, so they are filed under this and spend nobody's share.
_TESTS_ACCOUNT = "*tests"
# These blame the request. Any other failure is the model's or its provider's, and a job simply waits for them.
_REQUEST_REFUSALS = (400, 413, 422)
# How back ends refuse a schema or a parameter, and how a dropped connection looks.
_FORM_REFUSALS = (400, 422, 500, 501)
_DROPPED_CONNECTIONS = (500, 502)
# After so long, a model is offered the full request again.
_REQUEST_FORM_SECONDS = SECONDS_PER_DAY
# A prompt of more than about 8,000 tokens may be too much for a window, a rate limit or our patience.
_OVERSIZED_PROMPT_CHARS = 32_000
_OVERSIZE_FAILURES = (*_REQUEST_REFUSALS, 429, None)
_MAX_ERROR_CHARS = 500
_PROBE_REQUEST = ModelRequest("probe", "Answer with the one word OK.", 100)


class OutOfCallsError(LessonbookError):
    """The day's calls, or this user's share of them, are spent."""


def day_of(now: float) -> int:
    return int(now // SECONDS_PER_DAY)


def calls_left(limit: int, spent: Mapping[str, int], queue: JobQueue) -> int:
    total, own = limit, math.ceil(limit * USER_SHARE_OF_CALLS)
    if not queue.urgent:
        share = _SHARES_OF_CALLS.get(queue.kind, BULK_SHARE_OF_CALLS)
        total, own = int(total * share), int(own * share)
    left = total - sum(spent.values())
    return left if queue.kind == "aptitude" else min(left, own - spent.get(queue.owner, 0))


def most_calls_of_a_user(spent: Mapping[str, int]) -> int:
    return max((calls for account, calls in spent.items() if account != _TESTS_ACCOUNT), default=0)


def share_to_check(limit: int, spent: Mapping[str, int], owner: str) -> float:
    used = max(sum(spent.values()), spent.get(owner, 0) / USER_SHARE_OF_CALLS) / limit if limit else 1
    all_until, none_from = CHECKED_SHARES_OF_CALLS
    return min(max((none_from - used) / (none_from - all_until), 0), 1)


def blames_request(error: ModelError) -> bool:
    return isinstance(error, CutOffError) or error.status in _REQUEST_REFUSALS


def ask_model(context: Context, models: TaskModels, queue: JobQueue, model: str, question: ModelRequest) -> str:
    """In the fullest form that the model answers. Raises ModelError or OutOfCallsError."""
    if not may_be_sent(context, models, queue, model):
        raise ModelError(f"{model} may not be sent this user's words.", 400)
    if queue.kind != "aptitude":  # A test holds nobody's words, and an admin's pattern must not fail it.
        question = redacted_question(question, current_settings(context))
    oversized = len(question.prompt) > _OVERSIZED_PROMPT_CHARS
    call = partial(_counted_call, context, queue, partial(models.ask, queue.owner, model))
    with context.reading() as tx:
        form, found_at = get_request_form(tx.connection, model)
        if abs(tx.now - found_at) > _REQUEST_FORM_SECONDS and not oversized:
            form = RequestForm()
    # A replay is asked as a chat is, and what an oversized request's refusal means cannot be told from another form.
    # A model's test must not fail for its form, however long it is.
    one_form = queue.kind == "replay" or (oversized and queue.kind != "aptitude")
    forms = [form] if one_form else _forms_from(form, question)
    try:
        answer, answered_form = _first_answer(call, question, forms)
    except ModelError as error:
        cause = storable_error(context, without_quotations(str(error), question.prompt))
        if _blames_model(error, queue, oversized):
            _pause_model(context, model, cause, error.retry_after)
        raise type(error)(cause, error.status) from None
    with context.writing(durable=False) as tx:
        save_task_model(tx.connection, TaskModel(model))
        if answered_form != form:
            save_request_form(tx.connection, tx.now, model, answered_form)
    return answer


def _forms_from(form: RequestForm, question: ModelRequest) -> list[RequestForm]:
    """That form, and then those that leave out more of this question."""
    schemas = [form, replace(form, no_schema=True)] if question.schema else [form]
    return list(dict.fromkeys([*schemas, *(replace(one, no_limit=True) for one in schemas)]))


def _first_answer(ask: AskModel, question: ModelRequest, forms: list[RequestForm]) -> tuple[str, RequestForm]:
    """A dropped connection is tried again as it was, a refusal in the next form, and a cut-off without the limit."""
    may_repeat = True
    while True:
        form, *rest = forms
        try:
            return ask(form.applied_to(question)), form
        except ModelError as error:
            if isinstance(error, CutOffError):
                forms = [one for one in rest if one.no_limit and not form.no_limit]
            elif error.retry_after:
                raise
            elif error.status in _DROPPED_CONNECTIONS and may_repeat:
                may_repeat = False
            else:
                forms = rest if error.status in _FORM_REFUSALS else []
            if not forms:
                raise


def _blames_model(error: ModelError, queue: JobQueue, oversized: bool) -> bool:
    """One request that is too long or too hard, or a reply that a content filter refuses, says nothing of the model."""
    if isinstance(error, CutOffError) or error.status == 413 or (oversized and error.status in _OVERSIZE_FAILURES):
        return False
    return not (blames_request(error) and queue.kind in ("checking", *REPLAY_JOBS))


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


def _pause_seconds(failures: int) -> float:
    return min(_FIRST_PAUSE_SECONDS * 2.0 ** min(failures - 1, 10), _LONGEST_PAUSE_SECONDS)


def _pause_model(context: Context, model: str, error: str, retry_after: float) -> None:
    with context.writing(durable=False) as tx:
        state = get_task_model(tx.connection, model)
        seconds = max(_pause_seconds(state.failures + 1), min(retry_after, SECONDS_PER_DAY))
        retry_at = max(tx.now + seconds, state.retry_at)
        save_task_model(tx.connection, TaskModel(model, state.failures + 1, error, tx.now, retry_at))


def is_told_to_wait(state: TaskModel, now: float) -> bool:
    """Whether its provider has asked for a longer pause than ours. Only an admin ends that early."""
    return state.retry_at > max(now, state.failed_at + _pause_seconds(state.failures))


def failing_models(context: Context) -> list[str]:
    with context.reading() as tx:
        return [state.model for state in all_task_models(tx.connection) if state.is_failing(tx.now)]


def note_model_answered(context: Context, model: str) -> None:
    """A model has just answered a chat, which ends its pause. If it fails again, the next pause is still longer."""
    with context.writing(durable=False) as tx:
        if not is_told_to_wait(state := get_task_model(tx.connection, model), tx.now):
            save_task_model(tx.connection, replace(state, error="", retry_at=0.0))


def probe_model(context: Context, models: TaskModels, admin: Actor, model: str) -> None:
    """Find out whether it answers again, as no job may be waiting for it."""
    require_admin(admin)
    with suppress(ModelError, OutOfCallsError):
        ask_model(context, models, JobQueue("aptitude", admin.account, urgent=True), model, _PROBE_REQUEST)


def retry_now(context: Context, actor: Actor) -> None:
    """End every model's pause, and make each job that failed or was given up due."""
    require_admin(actor)
    with context.writing() as tx:
        for state in all_task_models(tx.connection):
            save_task_model(tx.connection, replace(state, retry_at=0.0))
        make_failed_jobs_due(tx.connection, tx.now)
