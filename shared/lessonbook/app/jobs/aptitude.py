"""Testing a model before we rely on it for a task, and an admin's say in that."""

from dataclasses import replace

from lessonbook.app.context import Context, JobOutcome, Transaction
from lessonbook.app.jobs.tools import JobTools
from lessonbook.app.sharing.access import require_admin
from lessonbook.errors import InvalidInputError
from lessonbook.records.actors import Actor
from lessonbook.records.checks import Name, checks_arguments
from lessonbook.records.jobs import Aptitude, Job, JobQueue, Overrule
from lessonbook.records.models import AptitudeResult
from lessonbook.store.jobs import add_jobs, get_job
from lessonbook.store.task_models import get_aptitude, get_task_model, save_aptitude, save_task_model
from lessonbook.tasks.aptitude import run_aptitude_test
from lessonbook.tasks.capture_cases import CAPTURE_APTITUDE
from lessonbook.tasks.checking_cases import CHECKING_APTITUDE
from lessonbook.tasks.comparing import COMPARING_APTITUDE
from lessonbook.tasks.expansion_cases import EXPANSION_APTITUDE
from lessonbook.tasks.long_reading import WINDOW_APTITUDE
from lessonbook.tasks.reading import READING_APTITUDE

APTITUDE_TESTS = {
    test.task: test
    for test in (
        EXPANSION_APTITUDE,
        READING_APTITUDE,
        WINDOW_APTITUDE,
        CAPTURE_APTITUDE,
        CHECKING_APTITUDE,
        COMPARING_APTITUDE,
    )
}


def aptitude_of(tx: Transaction, model: str, task: str) -> Aptitude:
    return get_aptitude(tx.connection, model, task, APTITUDE_TESTS[task].version)


def is_being_tested(tx: Transaction, model: str, task: str) -> bool:
    return get_job(tx.connection, "aptitude", f"{task}:{model}") is not None


def queue_aptitude_test(
    tx: Transaction, model: str, task: str, owner: str, urgent: bool, unasked: bool = False
) -> bool:
    """False if it was queued already. With `unasked`, nobody has chosen this model for background calls."""
    if is_being_tested(tx, model, task):
        return False
    job = Job(
        JobQueue("aptitude", owner, model, urgent),
        f"{task}:{model}",
        {"task": task, "model": model, "unasked": "yes" * unasked},
    )
    add_jobs(tx.connection, tx.now, [job])
    save_task_model(tx.connection, get_task_model(tx.connection, model))  # So that the page lists it from now on.
    return True


def store_test_result(tx: Transaction, model: str, task: str, result: AptitudeResult) -> None:
    tested = replace(
        aptitude_of(tx, model, task), result=result, version=APTITUDE_TESTS[task].version, tested_at=tx.now
    )
    save_aptitude(tx.connection, tested)


def take_aptitude_test(context: Context, job: Job, tools: JobTools) -> JobOutcome:
    """A failed test is a result like any other, and is not repeated."""
    result = run_aptitude_test(APTITUDE_TESTS[job.payload["task"]], tools.ask)
    return lambda tx: store_test_result(tx, job.payload["model"], job.payload["task"], result)


def _known_task(task: str) -> str:
    if task not in APTITUDE_TESTS:
        raise InvalidInputError(f"The task must be one of {', '.join(APTITUDE_TESTS)}; not {task!r}.")
    return task


@checks_arguments
def repeat_aptitude_test(context: Context, actor: Actor, model: Name, task: Name) -> None:
    """The earlier result stands until the new one is in."""
    require_admin(actor)
    with context.writing() as tx:
        queue_aptitude_test(tx, model, _known_task(task), actor.account, urgent=True)
        save_task_model(tx.connection, replace(get_task_model(tx.connection, model), retry_at=0.0))


@checks_arguments
def overrule_aptitude(context: Context, actor: Actor, model: Name, task: Name, overrule: Overrule) -> None:
    require_admin(actor)
    with context.writing() as tx:
        save_aptitude(tx.connection, replace(aptitude_of(tx, model, _known_task(task)), overrule=overrule))
        save_task_model(tx.connection, get_task_model(tx.connection, model))
