"""
title: Lessonbook Filter
description: Puts the lessons that fit a prompt, and the model's known issues, before the question.
required_open_webui_version: 0.10.0
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from lessonbook.app.embedding import embed_lessons
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.errors import EmbedderError, LessonbookError
from lessonbook.injecting import Injection, InjectionRequest, prepare_injection, reply_record
from lessonbook.learning.failures import record_error
from lessonbook.learning.replies import record_reply
from lessonbook.lessons.erasing import expire_unrated
from lessonbook.openwebui.embedder import OverdueCall, host_embedder
from lessonbook.openwebui.host import Emitter, host_groups, host_version, several_people_read, wake_action
from lessonbook.openwebui.messages import Turn, latest_turn, prompt_and_previous, user_positions, with_block
from lessonbook.openwebui.recorder import Recorder
from lessonbook.openwebui.runtime import Runtime, toast
from lessonbook.openwebui.valves import FilterValves
from lessonbook.records.actors import Actor, Audience, User
from lessonbook.records.limits import MAX_NAME_CHARS
from lessonbook.records.models import Embedder
from lessonbook.records.text import clipped, counted
from lessonbook.settings import Settings
from lessonbook.store.database import Connection, Store
from lessonbook.store.meta import write_meta, write_settings
from lessonbook.store.notices import ANY_ADMIN, take_notices

# Under this key in the host's metadata, `inlet` leaves its choice for `request` and `outlet`.
_CHOICE = "lessonbook"


def _plain_id(value: object) -> str:
    """An id from the request, which an API client can set to anything."""
    return clipped(value, MAX_NAME_CHARS) if isinstance(value, str) else ""


def _status_line(injection: Injection) -> str:
    """Counts only, because it travels with a shared chat."""
    counts = ((len(injection.lessons), "lesson"), (len(injection.known_issues), "known issue"))
    return "Using " + " and ".join(counted(number, noun) for number, noun in counts if number)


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
        self._matcher: LessonIndex | None = None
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
                    ask = await self._read_request(body, user, metadata, __model__ or {})
                    injection = await self._choose(app, settings, ask, budget)
            except TimeoutError:
                raise LessonbookError(f"Choosing lessons took over time_budget_ms ({1000 * budget:g}).") from None
            turn = latest_turn(body["messages"])
            metadata[_CHOICE] = [injection.text, turn.number, turn.ending, ask.id, ask.model, injection.domain]
            if injection.text and (__metadata__ is None or host_version() < (0, 11, 2)):
                body["messages"] = with_block(body["messages"], turn, injection.text)
            with suppress(TimeoutError):
                async with asyncio.timeout(max(deadline - time.monotonic(), 0.005)):
                    await self._report(settings, ask, injection, user, metadata, __event_emitter__, deadline)
            await self._start_chores(app, settings)
        except Exception as error:
            cause = self._runtime.trouble(error)
            if user.get("role") == "admin" and self._runtime.due(f"tell {user.get('id')} {cause}", 3600):
                with suppress(TimeoutError):
                    await asyncio.wait_for(toast(__event_emitter__, "warning", f"Lessonbook: {cause}"), 0.1 * budget)
        return body

    async def request(self, body: dict[str, Any], __metadata__: dict[str, Any] | None = None) -> dict[str, Any]:
        """Attach the block. This runs after the host has built its search queries, and before every provider call."""
        try:
            if (choice := (__metadata__ or {}).get(_CHOICE)) and choice[0]:
                body["messages"] = with_block(body["messages"], Turn(choice[1], choice[2]), choice[0])
        except Exception as error:
            self._runtime.trouble(error)
        return body

    async def outlet(
        self, body: dict[str, Any], __user__: dict[str, Any] | None = None, __metadata__: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        """Note a reply that was cut off at the length limit."""
        try:
            choice, messages = (__metadata__ or {}).get(_CHOICE), body.get("messages")
            if choice and messages and messages[-1].get("finish_reason") == "length":
                reply_id, model, domain = choice[3:]
                user = _plain_id((__user__ or {}).get("id"))

                def write(connection: Connection, _awaited: bool) -> list[str]:
                    record_error(
                        connection,
                        time.time(),
                        model,
                        domain,
                        "cut off at the length limit",
                        user=user,
                        source="length",
                        reply_id=reply_id,
                        redact=str,
                    )
                    return []

                await self._recorder.write(write, self.valves.time_budget_ms / 1000)
        except Exception as error:
            self._runtime.trouble(error)
        return body

    @staticmethod
    async def _read_request(
        body: dict[str, Any], user: dict[str, Any], metadata: dict[str, Any], model: dict[str, Any]
    ) -> InjectionRequest:
        user_id, chat_id = _plain_id(user.get("id")), _plain_id(metadata.get("chat_id"))
        if await several_people_read(chat_id, user_id, metadata):
            actor: Actor = Audience(user_id)
        else:
            actor = User(user_id, tuple(await host_groups(user_id)))
        prompt, previous = prompt_and_previous(body["messages"], metadata.get("user_message"))
        model_id = _plain_id(body.get("model") or model.get("id"))
        base = _plain_id((model.get("info") or {}).get("base_model_id"))
        return InjectionRequest(
            _plain_id(metadata.get("message_id")), prompt, actor, model_id, base, None, previous, chat_id
        )

    async def _choose(self, app: Any, settings: Settings, ask: InjectionRequest, budget: float) -> Injection:
        # Half of the budget for the embedder and a fifth for the index leave time to match on words instead.
        embedder = await host_embedder(app, 0.5 * budget, self._overdue)

        def choose(store: Store) -> Injection:
            matcher = self._matcher = self._matcher or LessonIndex(store)
            matcher.refresh(embedder.name if embedder else None, wait=0.2 * budget)
            return prepare_injection(store, matcher, embedder, settings, ask)

        return await self._runtime.call(choose)

    async def _report(
        self,
        settings: Settings,
        ask: InjectionRequest,
        injection: Injection,
        user: dict[str, Any],
        metadata: dict[str, Any],
        emit: Emitter | None,
        deadline: float,
    ) -> None:
        """Record the reply, then show the status line and any notices that wait for this user."""
        user_id = _plain_id(user.get("id"))
        reply = replace(reply_record(ask, injection, time.time()), user=user_id)
        readers = [user_id, ANY_ADMIN] if user.get("role") == "admin" else [user_id]
        watching = emit is not None and bool(ask.chat_id and ask.actor.person and metadata.get("session_id"))

        def write(connection: Connection, awaited: bool) -> list[str]:
            if settings != self._written:
                write_settings(connection, settings)
            if reply.id:
                record_reply(connection, reply)
            notices = [text for reader in readers if watching and awaited for text in take_notices(connection, reader)]
            self._written = settings
            return notices

        async def show_status() -> None:
            if emit and injection.text:
                await emit({"type": "status", "data": {"description": _status_line(injection), "done": True}})

        try:
            due = reply.id or settings != self._written
            notices = await self._recorder.write(write, deadline - time.monotonic() - 0.02) if due else []
        except Exception:  # Not `finally`: once the time is up, nothing would bound the wait.
            await show_status()
            raise
        await show_status()
        for notice in notices:
            await toast(emit, "info", notice)

    async def _start_chores(self, app: Any, settings: Settings) -> None:
        runtime = self._runtime
        runtime.announce()
        if runtime.due("wake", 60):
            runtime.spawn(wake_action(app))
        if runtime.due("expire", 3600):
            self._written = None  # In case the store was replaced, or the last write of them was rolled back.
            runtime.chore("expire", lambda store: expire_unrated(store, settings))
        if not self._matcher or not self._matcher.lacks_vectors or runtime.busy_with("embed"):
            return
        if runtime.due("embed", 30 if self._embedder_failed else 0):
            runtime.spawn(self._start_embedding(app))

    async def _start_embedding(self, app: Any) -> None:
        if embedder := await host_embedder(app):
            self._runtime.chore("embed", lambda store: self._embed(store, embedder))

    def _embed(self, store: Store, embedder: Embedder) -> None:
        problem = ""
        try:
            embed_lessons(store, embedder)
        except EmbedderError as error:
            problem = str(error)  # Not trouble: many hosts have no embedder, and words go on matching.
        self._embedder_failed = bool(problem)
        with store.write(durable=False) as connection:
            write_meta(connection, "embedder", {"name": embedder.name, "problem": problem})
