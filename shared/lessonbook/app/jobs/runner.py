"""The one runner of jobs: which goes next, to which model, and what happens when it fails."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial

from lessonbook.app.checks.replay import advance_replay
from lessonbook.app.conflicts.comparing import compare_next_lessons
from lessonbook.app.context import Context, JobOutcome
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.jobs.aptitude import (
    APTITUDE_TESTS,
    aptitude_of,
    queue_aptitude_test,
    store_test_result,
    take_aptitude_test,
)
from lessonbook.app.jobs.model_calls import (
    OutOfCallsError,
    ask_model,
    blames_request,
    calls_left,
    day_of,
    is_told_to_wait,
    storable_error,
)
from lessonbook.app.jobs.providers import TaskModels, choose_task_model, is_opted_out, may_be_sent
from lessonbook.app.jobs.tools import JobTools
from lessonbook.app.lessons.expand import expand_lesson, translate_lesson
from lessonbook.app.suggestions.capture import notice_past_message
from lessonbook.errors import ModelError, StoreError
from lessonbook.records.jobs import REPLAY_JOBS, Job, JobKind, JobQueue
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.models import AptitudeResult, AskModel
from lessonbook.settings import Settings
from lessonbook.store.jobs import (
    cancel_queue,
    due_queues,
    finish_job,
    next_job_due,
    postpone_job,
    postpone_queue,
    release_job,
    renew_lease,
    take_job,
    take_next_job,
)
from lessonbook.store.task_models import get_task_model, model_calls_on
from lessonbook.tasks.capture_cases import CAPTURE_TASK
from lessonbook.tasks.checking import CHECKING_TASK
from lessonbook.tasks.comparing import COMPARING_TASK
from lessonbook.tasks.expansion_cases import EXPANSION_APTITUDE
from lessonbook.tasks.replaying import MAX_TRIALS

# A worker renews its lease for as long as it lives, so a job is taken over this long after a kill.
JOB_LEASE_SECONDS = 90
LEASE_RENEWAL_SECONDS = 25.0
# The wait after each answer of no use, or refusal of this very request. After the last, the job is given up,
# except for a test, which is then tried once a day.
_JOB_RETRY_SECONDS = (60, 3_600)
_NO_MODEL_RETRY_SECONDS = 600
_MOST_CALLS_OF_A_TEST = max(len(test.cases) for test in APTITUDE_TESTS.values())


@dataclass(frozen=True)
class JobHandler:
    # Returns None if the model's answer was of no use.
    run: Callable[[Context, Job, JobTools], JobOutcome | None]
    wanted: Callable[[Settings], bool]
    task: str = ""  # whose aptitude test the model must have passed
    calls: int = 1
    trusted: Callable[[Settings], bool] = lambda settings: False  # a valve says that no test is needed


_JOB_HANDLERS: dict[JobKind, JobHandler] = {
    "expansion": JobHandler(expand_lesson, lambda settings: settings.expansion, EXPANSION_APTITUDE.task),
    "translation": JobHandler(translate_lesson, lambda settings: settings.expansion, EXPANSION_APTITUDE.task),
    "comparison": JobHandler(compare_next_lessons, lambda settings: settings.expansion, COMPARING_TASK),
    "noticing": JobHandler(
        notice_past_message,
        lambda settings: settings.capture != "off",
        CAPTURE_TASK,
        trusted=lambda settings: settings.capture == "on",
    ),
    "replay": JobHandler(advance_replay, lambda settings: True, calls=MAX_TRIALS),
    "judging": JobHandler(
        advance_replay, lambda settings: True, CHECKING_TASK, MAX_TRIALS, lambda settings: settings.check == "on"
    ),
    "aptitude": JobHandler(take_aptitude_test, lambda settings: True, calls=_MOST_CALLS_OF_A_TEST),
}


def calls_of_job(kind: JobKind) -> int:
    """The most that one takes."""
    return _JOB_HANDLERS[kind].calls


@contextmanager
def _keeping_lease(context: Context, job: Job) -> Iterator[None]:
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(LEASE_RENEWAL_SECONDS):
            with suppress(StoreError), context.writing(durable=False) as tx:
                renew_lease(tx.connection, job, tx.now + JOB_LEASE_SECONDS)

    threading.Thread(target=renew, name="lessonbook-lease", daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _run_job(context: Context, job: Job, tools: JobTools) -> str:
    """Run a job that is leased, and settle it. Returns what went wrong, or "" if nothing did."""
    outcome, problem, blames_job = None, "The model's answer was not usable.", True
    try:
        with _keeping_lease(context, job):
            outcome = _JOB_HANDLERS[job.queue.kind].run(context, job, tools)
    except OutOfCallsError:
        problem, blames_job = "", False
    except ModelError as error:
        # A timeout may have been paid for, and a replay has stated its cost.
        blames_job = blames_request(error) or (not error.status and job.queue.kind in REPLAY_JOBS)
        problem = str(error)
    with context.writing() as tx:
        if outcome:
            if finish_job(tx.connection, job):
                outcome(tx)
            return ""
        is_test = job.queue.kind == "aptitude"
        if blames_job:
            wait = next(iter(_JOB_RETRY_SECONDS[job.attempts - 1 :]), SECONDS_PER_DAY if is_test else None)
            postpone_job(tx.connection, tx.now, job, wait and tx.now + wait, problem)
        elif is_test:  # Whatever needs the result queues the test again.
            finish_job(tx.connection, job)
        else:
            release_job(tx.connection, job)
    return problem


def run_own_job(context: Context, kind: JobKind, subject: str, ask: AskModel) -> str:
    """Run one job, if it is due, on a program's own model. Returns what went wrong, or "".

    The program chose that model and pays for it, so it is neither tested nor capped. It gets no prompt from a chat.
    """
    with context.writing() as tx:
        wanted = _JOB_HANDLERS[kind].wanted(tx.settings)
        job = take_job(tx.connection, tx.now, JOB_LEASE_SECONDS, kind, subject) if wanted else None
    return _run_job(context, job, JobTools(ask, lambda cue: not cue.chat_id)) if job else ""


class JobRunner:
    """One pass over the jobs that are due, on the host's models. `wake_at` says when another pass may find more.

    With `only`, it runs just that model's jobs, so that each model can have a thread and none waits for another.
    """

    def __init__(self, context: Context, models: TaskModels, only: str = "", index: LessonIndex | None = None) -> None:
        self._context, self._models, self._only = context, models, only
        self._index = index or LessonIndex(context.store)
        self._chosen: dict[tuple[JobQueue, Settings], str] = {}
        self.wake_at: float | None = None

    def models_with_work(self) -> set[str]:
        return {model for _, model, _ in self._ready_queues()}

    def run_next(self) -> Job | None:
        """Run one job, and return it. None when none can run now."""
        for queue, model, settings in self._ready_queues():
            if self._only not in ("", model):
                continue
            handler = _JOB_HANDLERS[queue.kind]
            with self._context.reading() as tx:
                aptitude = aptitude_of(tx, model, handler.task) if handler.task else None
            if aptitude and aptitude.overrule == "auto" and handler.trusted(settings):
                aptitude = None
            if aptitude and not aptitude.decided:
                with self._context.writing() as tx:
                    queued = queue_aptitude_test(tx, model, handler.task, queue.owner, queue.urgent)
                if queued:
                    return self.run_next()
            elif aptitude and not aptitude.apt and queue.kind == "noticing":  # Its owner is watching.
                self._postpone(queue, f"{model} has not passed the test of noticing corrections.")
            elif self._is_barred(queue, model, apt=aptitude is None or aptitude.apt):
                self._cancel(queue)
            elif (aptitude is None or aptitude.apt) and (job := self._run_one_of(queue, model, settings)):
                return job
        return None

    def _ready_queues(self) -> Iterator[tuple[JobQueue, str, Settings]]:
        """Those that are due, have calls left and have a model that is not paused, each with that model."""
        with self._context.reading() as tx:
            settings, now = tx.settings, tx.now
            spent, queues = model_calls_on(tx.connection, day_of(now)), due_queues(tx.connection, now)
            self.wake_at = next_job_due(tx.connection, now)

        def turn(queue: JobQueue) -> tuple[object, ...]:
            """A person who is waiting goes first, and among equals whoever has had the fewest calls today.

            Shared lessons are compared early, since each batch of them has private lessons compared again.
            """
            shared_comparison = queue.kind == "comparison" and not queue.private
            return not queue.urgent, queue.kind != "aptitude", not shared_comparison, spent.get(queue.owner, 0)

        for queue in sorted(queues, key=turn):
            handler = _JOB_HANDLERS.get(queue.kind)
            if handler is None or not handler.wanted(settings):
                continue
            if calls_left(settings.daily_model_calls, spent, queue) < handler.calls:
                self._wake_by((day_of(now) + 1) * SECONDS_PER_DAY)
            elif is_opted_out(self._models, queue):
                self._cancel(queue)
            elif (model := self._model_for(queue, settings)) and self._is_answering(model, queue, queues[queue]):
                yield queue, model, settings

    def _wake_by(self, at: float) -> None:
        self.wake_at = min(at, self.wake_at or at)

    def _is_barred(self, queue: JobQueue, model: str, apt: bool) -> bool:
        """Without a judge, a replay's answers can still be read. Lessons that nothing compares are shown as such."""
        if queue.kind == "replay":
            return not self._models.may_use(queue.owner, model)
        return queue.kind in ("judging", "comparison") and not apt

    def _cancel(self, queue: JobQueue) -> None:
        with self._context.writing(durable=False) as tx:
            cancel_queue(tx.connection, queue)

    def _postpone(self, queue: JobQueue, problem: str) -> None:
        with self._context.writing(durable=False) as tx:
            postpone_queue(tx.connection, tx.now, queue, tx.now + _NO_MODEL_RETRY_SECONDS, problem)
            self._wake_by(tx.now + _NO_MODEL_RETRY_SECONDS)

    def _model_for(self, queue: JobQueue, settings: Settings) -> str:
        """Blank if there is none, in which case the queue's jobs say why and wait."""
        if queue.kind in ("aptitude", *REPLAY_JOBS):
            return queue.chat_model
        key = queue, settings
        try:
            self._chosen[key] = self._chosen.get(key) or choose_task_model(self._context, self._models, queue)
        except ModelError as error:
            self._postpone(queue, storable_error(self._context, str(error)))
            return ""
        return self._chosen[key]

    def _is_answering(self, model: str, queue: JobQueue, latest_due: float) -> bool:
        """During a pause, only a person's job that has come since the last failure tries the model."""
        with self._context.reading() as tx:
            state = get_task_model(tx.connection, model)
            new_and_urgent = queue.urgent and latest_due > state.failed_at
            if state.retry_at <= tx.now or (new_and_urgent and not is_told_to_wait(state, tx.now)):
                return True
        self._wake_by(state.retry_at)
        return False

    def _run_one_of(self, queue: JobQueue, model: str, settings: Settings) -> Job | None:
        with self._context.writing() as tx:
            job = take_next_job(tx.connection, tx.now, JOB_LEASE_SECONDS, queue)
        if job and job.payload.get("unasked") and (reason := self._models.reason_not_to_test(queue.owner, model)):
            with self._context.writing() as tx:
                finish_job(tx.connection, job)
                store_test_result(tx, model, job.payload["task"], AptitudeResult(False, 0, 0, (reason,)))
        elif job:
            _run_job(self._context, job, self._tools_for(queue, model, settings))
        return job

    def _tools_for(self, queue: JobQueue, model: str, settings: Settings) -> JobTools:
        context, models, named = self._context, self._models, settings.expansion_model.strip()
        return JobTools(
            partial(ask_model, context, models, queue, model),
            # A chat's prompt goes only to that chat's task model, and a script's to the one that the admin named.
            lambda cue: bool(queue.chat_model or (named and not cue.chat_id)),
            cache(lambda user: may_be_sent(context, models, JobQueue(queue.kind, user), model)),
            models.groups_of,
            self._index,
        )
