"""Which model may read a user's chat, for corrections or to check a reply, if any may."""

from dataclasses import dataclass
from functools import partial

from lessonbook.app.context import Context, Transaction
from lessonbook.app.jobs.aptitude import aptitude_of, queue_aptitude_test
from lessonbook.app.jobs.model_calls import ask_model, calls_left, day_of
from lessonbook.app.jobs.providers import TaskModels, choose_task_model, is_opted_out
from lessonbook.errors import ModelError
from lessonbook.records.jobs import JobQueue
from lessonbook.records.models import AskModel
from lessonbook.store.jobs import untroubled_subjects
from lessonbook.store.task_models import get_task_model, model_calls_on
from lessonbook.tasks.capture_cases import CAPTURE_TASK
from lessonbook.tasks.checking import CHECKING_TASK


@dataclass(frozen=True)
class AptModel:
    ask: AskModel | None = None
    being_tested: str = ""  # the model whose test will decide
    name: str = ""  # of the model that `ask` asks


def _task_of(queue: JobQueue) -> str:
    return CHECKING_TASK if queue.kind == "checking" else CAPTURE_TASK


def apt_model(context: Context, models: TaskModels, queue: JobQueue) -> AptModel:
    """For a queue of noticing or checking. Queues the model's test if it has not taken it."""
    with context.reading() as tx:
        settings, spent = tx.settings, model_calls_on(tx.connection, day_of(tx.now))
    task, valve = _task_of(queue), settings.check if queue.kind == "checking" else settings.capture
    if valve == "off" or calls_left(settings.daily_model_calls, spent, queue) <= 0:
        return AptModel()
    try:
        if is_opted_out(models, queue):
            return AptModel()
        model = choose_task_model(context, models, queue)
    except ModelError:
        return AptModel()
    with context.reading() as tx:
        aptitude, paused = aptitude_of(tx, model, task), get_task_model(tx.connection, model).retry_at > tx.now
    if paused or aptitude.overrule == "off":
        return AptModel()
    if aptitude.apt or valve == "on":
        ask = partial(ask_model, context, models, queue, model)
        return AptModel(ask, name=model)
    if aptitude.decided:
        return AptModel()
    with context.writing(durable=False) as tx:
        queue_aptitude_test(tx, model, task, queue.owner, urgent=True)
        return AptModel(being_tested=model if _is_result_near(tx, model, task) else "")


def _is_result_near(tx: Transaction, model: str, task: str) -> bool:
    """Nobody waits for a test that was put off."""
    return bool(untroubled_subjects(tx.connection, "aptitude", [f"{task}:{model}"]))


def awaits_test(context: Context, queue: JobQueue, model: str) -> bool:
    with context.reading() as tx:
        return _is_result_near(tx, model, _task_of(queue))
