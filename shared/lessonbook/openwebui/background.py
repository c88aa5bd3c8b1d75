"""The Action's slow work: running jobs on the host's models, embedding lessons, and clearing out deleted ones."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lessonbook.app.context import Context
from lessonbook.app.erase import expire_deleted
from lessonbook.app.host_state import publish_policy
from lessonbook.app.jobs import MODEL_ANSWER_SECONDS, JobRunner
from lessonbook.app.rate import credit_early_ratings
from lessonbook.app.upkeep import embed_if_possible, embed_latest
from lessonbook.errors import ModelError, describe_error
from lessonbook.openwebui.embedder import host_embedder
from lessonbook.openwebui.host import active_action, all_host_groups, in_host
from lessonbook.openwebui.runtime import Runtime
from lessonbook.openwebui.task_model import ask_task_model, choose_task_model, untestable_reason
from lessonbook.records.jobs import JobQueue
from lessonbook.records.lessons import SharingMode, SharingPolicy
from lessonbook.records.models import ModelRequest

_EMBED_WAIT_SECONDS = 4


async def embed_promptly(runtime: Runtime, app: Any, lesson_id: str) -> None:
    """Wait a little for a lesson's vectors, so that the very next prompt can match it by meaning."""
    if embedder := await host_embedder(app):
        name = f"embed {lesson_id}"
        runtime.run_in_background(
            name, lambda context: embed_if_possible(replace(context, embedder=embedder), [lesson_id])
        )
        for _ in range(_EMBED_WAIT_SECONDS * 100):
            if not runtime.busy_with(name):
                break
            await asyncio.sleep(0.01)


class HostTaskModels:
    """Made on the event loop, and used from the runner's thread.

    `user`'s own jobs go through their `request`, for connections that need their session.
    """

    def __init__(self, app: Any, request: Any, user: str) -> None:
        self._app, self._requests, self.loop = app, {user: request}, asyncio.get_running_loop()

    def choose(self, queue: JobQueue, chosen_model: str) -> str:
        request = self._requests.get(queue.owner)
        return self._wait_for(choose_task_model(self._app, request, queue.owner, queue.chat_model, chosen_model))

    def reason_not_to_test(self, owner: str, model: str) -> str:
        try:
            return self._wait_for(untestable_reason(self._app, self._requests.get(owner), owner, model))
        except ModelError as error:
            return str(error)

    def ask(self, owner: str, model: str, question: ModelRequest) -> str:
        return self._wait_for(ask_task_model(self._app, self._requests.get(owner), owner, model, question))

    def _wait_for(self, call: Coroutine[Any, Any, str]) -> str:
        future = asyncio.run_coroutine_threadsafe(call, self.loop)
        try:
            return future.result(MODEL_ANSWER_SECONDS)
        except TimeoutError:
            raise ModelError(f"The model did not answer within {MODEL_ANSWER_SECONDS} s.") from None
        except ModelError:
            raise
        except Exception as error:
            raise ModelError(f"Open WebUI could not ask the model: {describe_error(error)}") from error
        finally:
            future.cancel()


async def start_background_tasks(
    runtime: Runtime, app: Any, sharing: SharingMode, request: Any = None, user: str = ""
) -> None:
    """`sharing` is the valve as this instance has it, which serves where there is no host to ask."""
    runtime.announce()
    if runtime.due("expire", 3600):
        runtime.run_in_background("expire", expire_deleted)
    if runtime.due("credit", 60):
        runtime.run_in_background("credit", credit_early_ratings)
    if not in_host() or app is None:
        runtime.run_in_background("policy", lambda context: publish_policy(context, SharingPolicy(sharing)))
        return
    action, valves = await active_action(app)
    if action is None:
        return
    policy = SharingPolicy(valves.get("sharing", "review"), tuple(sorted(await all_host_groups())))
    models, embedder = HostTaskModels(app, request, user), await host_embedder(app)

    def run_jobs(context: Context) -> None:
        context = replace(context, embedder=embedder)
        runner = JobRunner(context, models)
        while models.loop.is_running() and (job := runner.run_next()):
            embed_if_possible(context, [job.payload["lesson"]] if "lesson" in job.payload else [])
        wait = None if runner.wake_at is None else runner.wake_at - context.store.now()
        with suppress(RuntimeError):  # The host is shutting down.
            models.loop.call_soon_threadsafe(runtime.wake_later, app, wait)

    runtime.run_in_background("policy", lambda context: publish_policy(context, policy))
    runtime.run_in_background("embed", lambda context: embed_latest(replace(context, embedder=embedder)))
    runtime.run_in_background("jobs", run_jobs)
