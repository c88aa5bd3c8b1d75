"""
title: Lessonbook Filter
description: Puts the lessons that fit a prompt, and the model's known issues, before the question.
required_open_webui_version: 0.10.0
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, replace
from typing import Any

from pydantic import BaseModel, Field

from lessonbook.app.chat import ChatInjection, inject_into_chat
from lessonbook.app.context import Context
from lessonbook.app.embedding import embed_lessons
from lessonbook.app.erase import expire_unrated
from lessonbook.app.failures import log_cut_off
from lessonbook.app.host_state import publish_news, publish_settings
from lessonbook.app.inject import InjectionRequest, record_injection
from lessonbook.app.languages import note_language
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.app.model_calls import note_model_answered
from lessonbook.app.whole_book import request_reading_test
from lessonbook.errors import EmbedderError, LessonbookError
from lessonbook.matching.messages import Turn, turn_in, user_positions, with_block
from lessonbook.openwebui.conversation import plain_id, read_turn
from lessonbook.openwebui.embedder import OverdueCall, host_embedder
from lessonbook.openwebui.host import Emitter, host_version, wake_action
from lessonbook.openwebui.recorder import Recorder
from lessonbook.openwebui.runtime import Runtime, toast
from lessonbook.openwebui.status import status_line
from lessonbook.openwebui.valves import FilterValves
from lessonbook.records.actors import User
from lessonbook.records.blocks import Chat
from lessonbook.records.models import Embedder
from lessonbook.records.ratings import Reply
from lessonbook.settings import Settings

# Under this key in the host's metadata, `inlet` leaves its choice for `request` and `outlet`.
_CHOICE = "lessonbook"


def _attach_blocks(body: dict[str, Any], blocks: list[list[Any]]) -> None:
    for text, number, ending in blocks:
        body["messages"] = with_block(body["messages"], Turn(number, ending), text)


class Filter:
    """No failure in here may fail a chat, and one instance serves all users at once."""

    class Valves(FilterValves):
        pass

    class UserValves(BaseModel):
        enabled: bool = Field(True, description="Use lessons and known issues in my chats.")

    def __init__(self) -> None:
        self.valves = self.Valves()
        self._runtime = Runtime("filter_lessons.py")
        self._recorder = Recorder(self._runtime)
        self._overdue = OverdueCall()
        self._index: LessonIndex | None = None
        self._written: Settings | None = None
        self._embedder_failed = False

    async def inlet(
        self,
        body: dict[str, Any],
        __user__: dict[str, Any] | None = None,
        __metadata__: dict[str, Any] | None = None,
        __model__: dict[str, Any] | None = None,
        __request__: Any = None,
        __event_emitter__: Emitter | None = None,
    ) -> dict[str, Any]:
        """Choose this turn's lessons, and record what the reply was given."""
        user = __user__ or {}
        budget = self.valves.time_budget_ms / 1000
        deadline = time.monotonic() + 0.9 * budget
        try:
            metadata = {} if __metadata__ is None else __metadata__
            metadata.pop(_CHOICE, None)
            valves = user.get("valves")
            enabled = valves.get("enabled", True) if isinstance(valves, dict) else getattr(valves, "enabled", True)
            if not enabled or not user_positions(body.get("messages")):
                return body
            app, settings = getattr(__request__, "app", None), self.valves.settings()
            try:
                async with asyncio.timeout(0.85 * budget):
                    request, chat = await read_turn(body, plain_id(user.get("id")), metadata, __model__ or {})
                    chosen = await self._choose(app, settings, request, chat, budget)
            except TimeoutError:
                raise LessonbookError(f"Choosing lessons took over time_budget_ms ({1000 * budget:g}).") from None
            blocks = [[text, *astuple(turn_in(chat, number))] for number, text in chosen.blocks.items()]
            metadata[_CHOICE] = [blocks, request.id, request.model, chosen.injection.domain]
            if __metadata__ is None or host_version() < (0, 11, 2):
                _attach_blocks(body, blocks)
            with suppress(TimeoutError):
                async with asyncio.timeout(max(deadline - time.monotonic(), 0.005)):
                    await self._report(settings, request, chosen, user, metadata, __event_emitter__, deadline)
            await self._start_background_tasks(app, settings)
            self._learn_of_host(app, request, chosen, metadata)
        except Exception as error:
            cause = self._runtime.report_error(error)
            if user.get("role") == "admin" and self._runtime.due(f"tell {user.get('id')} {cause}", 3600):
                with suppress(TimeoutError):
                    await asyncio.wait_for(toast(__event_emitter__, "warning", f"Lessonbook: {cause}"), 0.1 * budget)
        return body

    async def request(self, body: dict[str, Any], __metadata__: dict[str, Any] | None = None) -> dict[str, Any]:
        """Attach the blocks. This runs after the host has built its search queries, and before every provider call."""
        try:
            if choice := (__metadata__ or {}).get(_CHOICE):
                _attach_blocks(body, choice[0])
        except Exception as error:
            self._runtime.report_error(error)
        return body

    async def outlet(
        self,
        body: dict[str, Any],
        __user__: dict[str, Any] | None = None,
        __metadata__: dict[str, Any] | None = None,
        __request__: Any = None,
    ) -> dict[str, Any]:
        """Note a reply that was cut off at the length limit, and that its model is answering."""
        try:
            choice, messages = (__metadata__ or {}).get(_CHOICE), body.get("messages")
            if not choice or not messages:
                return body
            reply_id, model, domain = choice[1:]
            if self._runtime.due(f"answered {model}", 60):
                self._runtime.spawn(self._resume_jobs(getattr(__request__, "app", None), model))
            if messages[-1].get("finish_reason") == "length":
                user, chat_id = plain_id((__user__ or {}).get("id")), plain_id((__metadata__ or {}).get("chat_id"))
                reply = Reply(reply_id, user, model, domain, chat_id, time.time())
                await self._recorder.write(
                    lambda context, _: log_cut_off(context, reply), self.valves.time_budget_ms / 1000
                )
        except Exception as error:
            self._runtime.report_error(error)
        return body

    async def _resume_jobs(self, app: Any, model: str) -> None:
        if await self._runtime.call(lambda context: note_model_answered(context, model)):
            await wake_action(app)

    async def _choose(
        self, app: Any, settings: Settings, request: InjectionRequest, chat: Chat, budget: float
    ) -> ChatInjection:
        # Half of the budget for the embedder and a fifth for the index leave time to match on words instead.
        embedder = await host_embedder(app, 0.5 * budget, self._overdue)

        def choose(context: Context) -> ChatInjection:
            index = self._index = self._index or LessonIndex(context.store)
            index.refresh(embedder.name if embedder else None, wait=0.2 * budget)
            return inject_into_chat(context, index, request, chat, api_client=not request.chat_id)

        return await self._runtime.call(choose, settings=settings, embedder=embedder)

    async def _report(
        self,
        settings: Settings,
        request: InjectionRequest,
        chosen: ChatInjection,
        user: dict[str, Any],
        metadata: dict[str, Any],
        emit: Emitter | None,
        deadline: float,
    ) -> None:
        """Record the reply, then show the status line and any notices that wait for this user."""
        reply, line = chosen.reply, status_line(chosen)
        watching = emit is not None and bool(request.chat_id and request.actor.person and metadata.get("session_id"))
        reader = User(reply.user, admin=user.get("role") == "admin") if watching else None

        def write(context: Context, awaited: Callable[[], bool]) -> list[str]:
            if settings != self._written:
                publish_settings(context, settings)
                self._written = settings
            return record_injection(context, reply, chosen.state, lambda: reader if awaited() else None)

        async def show_status() -> None:
            if emit and line:
                await emit({"type": "status", "data": {"description": line, "done": True}})

        try:
            due = reply.id or chosen.state or settings != self._written
            notices = await self._recorder.write(write, deadline - time.monotonic() - 0.02) if due else []
        except Exception:  # Not `finally`: once the time is up, nothing would bound the wait.
            await show_status()
            raise
        await show_status()
        for notice in notices:
            await toast(emit, "info", notice)

    def _learn_of_host(
        self, app: Any, request: InjectionRequest, chosen: ChatInjection, metadata: dict[str, Any]
    ) -> None:
        """Have a new chat model tested, and lessons given examples in a new interface language."""
        runtime, model, variables = self._runtime, request.base_model or request.model, metadata.get("variables")

        async def queue(use_case: Callable[[Context], bool]) -> None:
            if await runtime.call(use_case):
                await wake_action(app)

        untested = chosen.book_reason == "untested" and self._index and self._index.has_lessons_for(request.actor)
        if untested and runtime.due(f"test {model}", 600):
            runtime.spawn(queue(lambda context: request_reading_test(context, model, request.actor.account)))
        language = (
            plain_id(variables.get("{{USER_LANGUAGE}}")) if isinstance(variables, dict) and request.chat_id else ""
        )
        if language and runtime.due(f"language {language}", 3600):
            runtime.spawn(queue(lambda context: note_language(context, language)))

    async def _start_background_tasks(self, app: Any, settings: Settings) -> None:
        runtime = self._runtime
        runtime.announce()
        if runtime.due("wake", 60):
            runtime.spawn(wake_action(app))
        if runtime.due("expire", 3600):
            self._written = None  # In case the store was replaced.
            runtime.run_in_background("expire", lambda context: expire_unrated(replace(context, settings=settings)))
        if not self._index or not self._index.lacks_vectors or runtime.busy_with("embed"):
            return
        if runtime.due("embed", 30 if self._embedder_failed else 0):
            runtime.spawn(self._start_embedding(app))

    async def _start_embedding(self, app: Any) -> None:
        if embedder := await host_embedder(app):
            self._runtime.run_in_background("embed", lambda context: self._embed(context, embedder))

    def _embed(self, context: Context, embedder: Embedder) -> None:
        problem = ""
        try:
            embed_lessons(context.store, embedder)
        except EmbedderError as error:
            problem = str(error)  # Not for the log: many hosts have no embedder, and words go on matching.
        self._embedder_failed = bool(problem)
        publish_news(context, {"embedder": {"name": embedder.name, "problem": problem}})
