"""The engine's slow work: running jobs on the host's models, embedding lessons, and clearing out what was deleted."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from lessonbook.app.context import Context
from lessonbook.app.host_state import publish_policy
from lessonbook.app.injection.embedding import embed_if_possible
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.jobs.runner import JobRunner
from lessonbook.app.lessons.placing import note_placed, place_lessons, unplaced_lessons
from lessonbook.app.ratings.rate import credit_early_ratings
from lessonbook.app.retention.erase import expire_deleted
from lessonbook.errors import ModelError, describe_error
from lessonbook.openwebui.dialogs.user_messages import said_in
from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.host.calls import all_host_groups, host_groups
from lessonbook.openwebui.host.chats import host_actor, users_among
from lessonbook.openwebui.host.embedder import host_embedder
from lessonbook.openwebui.host.functions import filter_user_valves, sharing_valve, translate_buttons
from lessonbook.openwebui.host.identity import host_identity
from lessonbook.openwebui.host.model_choice import (
    may_chat_with,
    model_providers,
    task_model_candidates,
    untestable_reason,
)
from lessonbook.openwebui.host.places import folders_of, place_of_chat
from lessonbook.openwebui.host.task_model import answer_in_time, ask_task_model
from lessonbook.openwebui.runtime import Runtime
from lessonbook.openwebui.sweeping import note_new_chats, sweep
from lessonbook.records.jobs import JobQueue
from lessonbook.records.lessons import SharingPolicy
from lessonbook.records.models import ModelRequest
from lessonbook.records.offers import Said

_EMBED_WAIT_SECONDS = 4

_FromHost = TypeVar("_FromHost")


async def place_stored_lessons(runtime: Runtime) -> None:
    """Once for a store, since only the host knows its users' folders and time zones."""
    host = await host_identity()
    if (by_author := await runtime.call(partial(unplaced_lessons, host=host))) is None:
        return
    for user in await users_among(list(by_author)):
        author = await host_actor(user)
        folders = {project: path[-1] for project, path in (await folders_of(author)).items()}
        taught_in = {lesson.id: list((await place_of_chat(chat, user)).folders) for lesson, chat in by_author[user]}
        await runtime.call(partial(place_lessons, author=author, folders=folders, taught_in=taught_in))
    await runtime.call(partial(note_placed, host=host))


async def embed_promptly(runtime: Runtime, app: Any, lesson_id: str) -> None:
    """Wait a little for a lesson's vectors, so that the very next prompt can match it by meaning."""
    if embedder := await host_embedder(app):
        name = f"embed {lesson_id}"
        runtime.run_in_background(
            name, lambda context: embed_if_possible(replace(context, embedder=embedder), [lesson_id])
        )
        await runtime.wait_for_background(name, _EMBED_WAIT_SECONDS)


class HostTaskModels:
    """Made on the event loop, and used from the runner's thread.

    `user`'s own jobs go through their `request`, for connections that need their session.
    """

    def __init__(self, app: Any, request: Any, user: str) -> None:
        self._app, self._requests, self.loop = app, {user: request}, asyncio.get_running_loop()

    def candidates(self, queue: JobQueue, named_model: str) -> list[str]:
        request = self._requests.get(queue.owner)
        return self._wait_for(task_model_candidates(self._app, request, queue.owner, queue.chat_model, named_model))

    def providers(self, owner: str) -> dict[str, str]:
        return self._wait_for(model_providers(self._app, self._requests.get(owner), owner))

    def has_opted_out(self, user: str) -> bool:
        return bool(user) and not self._wait_for(filter_user_valves(user)).get("offers", True)

    def groups_of(self, user: str) -> tuple[str, ...]:
        return tuple(self._wait_for(host_groups(user)))

    def reason_not_to_test(self, owner: str, model: str) -> str:
        try:
            return self._wait_for(untestable_reason(self._app, self._requests.get(owner), owner, model))
        except ModelError as error:
            return str(error)

    def may_use(self, owner: str, model: str) -> bool:
        try:
            return self._wait_for(may_chat_with(self._app, self._requests.get(owner), owner, model))
        except ModelError:
            return False

    def ask(self, owner: str, model: str, question: ModelRequest) -> str:
        return self._result_of(ask_task_model(self._app, self._requests.get(owner), owner, model, question))

    def is_wanted(self) -> bool:
        """False once the Action is turned off, or the host is shutting down."""
        try:
            return self.loop.is_running() and self._wait_for(sharing_valve()) is not None
        except ModelError:
            return False

    def read_said(self, user: str, chat_id: str, message_id: str) -> Said | None:
        async def read() -> list[Said]:
            return await said_in(chat_id, await host_actor(user), [message_id])

        return next(iter(self._wait_for(read())), None)

    def _wait_for(self, call: Coroutine[Any, Any, _FromHost]) -> _FromHost:
        return self._result_of(answer_in_time(call))

    def _result_of(self, call: Coroutine[Any, Any, _FromHost]) -> _FromHost:
        future = asyncio.run_coroutine_threadsafe(call, self.loop)
        try:
            while not wait([future], 1).done and not future.cancelled():
                if not self.loop.is_running():
                    raise ModelError("Open WebUI is shutting down.")
            return future.result()
        except ModelError:
            raise
        except Exception as error:
            raise ModelError(f"Open WebUI could not ask the model: {describe_error(error)}") from error
        finally:
            future.cancel()


async def start_background_tasks(
    runtime: Runtime, index_of: Callable[[Context], LessonIndex], app: Any, request: Any = None, user: str = ""
) -> None:
    """Jobs wait while the Action is turned off."""
    if runtime.due("expire", 3600):
        runtime.run_in_background("expire", expire_deleted)
    if runtime.due("credit", 60):
        runtime.run_in_background("credit", credit_early_ratings)
    if app is not None and in_host() and runtime.due("place lessons", 3600):
        runtime.spawn(place_stored_lessons(runtime))
    if app is None or (sharing := await sharing_valve()) is None:
        return
    if runtime.due("sweep", 3600):
        runtime.spawn(sweep(runtime))
        runtime.spawn(translate_buttons())
    if user:
        runtime.spawn(note_new_chats(runtime, user))
    policy = SharingPolicy(sharing, tuple(sorted(await all_host_groups())))
    models, embedder = HostTaskModels(app, request, user), await host_embedder(app)

    def hand_out_jobs(runner: JobRunner, but_for: str = "") -> None:
        for model in runner.models_with_work() - {but_for}:
            runtime.run_in_background(f"jobs of {model}", partial(run_jobs, model))

    def set_alarm(context: Context, runner: JobRunner) -> None:
        seconds = None if runner.wake_at is None else runner.wake_at - context.store.now()
        with suppress(RuntimeError):  # The host is shutting down.
            models.loop.call_soon_threadsafe(runtime.wake_later, app, seconds)

    def run_jobs(model: str, context: Context) -> None:
        """Each model has a thread of its own, so that a slow one holds up no other."""
        context = replace(context, embedder=embedder, read_said=models.read_said)
        runner = JobRunner(context, models, model, index_of(context))
        while not runtime.retired and models.is_wanted() and (job := runner.run_next()):
            embed_if_possible(context, [job.payload["lesson"]] if "lesson" in job.payload else [])
            hand_out_jobs(runner, but_for=model)  # A replay's answers go on to their judge.
        set_alarm(context, runner)

    def start_jobs(context: Context) -> None:
        hand_out_jobs(runner := JobRunner(context, models))
        set_alarm(context, runner)

    runtime.run_in_background("policy", lambda context: publish_policy(context, policy))
    runtime.run_in_background("jobs", start_jobs)
