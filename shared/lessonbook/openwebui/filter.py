"""
title: Lessonbook Filter
description: Puts the lessons that fit a prompt, and the model's known issues, before the question.
required_open_webui_version: 0.10.0
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any, TypedDict

from pydantic import BaseModel, Field

from lessonbook.app.chat import ChatInjection
from lessonbook.app.context import Context
from lessonbook.app.erase import expire_unrated
from lessonbook.app.failures import log_cut_off
from lessonbook.app.host_state import publish_settings
from lessonbook.app.inject import InjectionRequest, record_injection
from lessonbook.app.languages import note_language
from lessonbook.app.model_calls import failing_models, note_model_answered
from lessonbook.app.trying import PromptOutcome, try_prompt
from lessonbook.app.whole_book import request_chat_model_test
from lessonbook.app.windows import note_window
from lessonbook.matching.exchanges import last_exchange, reply_text
from lessonbook.matching.messages import turn_in, user_positions, with_block, with_closing_block, without_these_blocks
from lessonbook.matching.room import Room
from lessonbook.matching.tokens import text_tokens
from lessonbook.openwebui.attempt import CHOICE_SHARE, EMBEDDER_SHARE, REPORT_SHARE, WINDOW_SHARE, Attempt
from lessonbook.openwebui.chat_clock import ChatClock
from lessonbook.openwebui.choosing import Chooser
from lessonbook.openwebui.conversation import measured_chat, plain_id, read_request, typed_turn
from lessonbook.openwebui.embedder import TRY_EMBED_SECONDS, host_embedder
from lessonbook.openwebui.embedder_care import EmbedderCare
from lessonbook.openwebui.host import (
    ChatTab,
    Emitter,
    active_action,
    has_request_hook,
    in_host,
    is_temporary_chat,
    wake_action,
)
from lessonbook.openwebui.ollama_queue import give_way_to_chat, note_chat_prompt, note_chat_reply
from lessonbook.openwebui.recorder import Recorder
from lessonbook.openwebui.runtime import Runtime, toast
from lessonbook.openwebui.status import StatusSender, status_line
from lessonbook.openwebui.valves import FilterValves
from lessonbook.openwebui.windows import Windows
from lessonbook.records.actors import User
from lessonbook.records.blocks import Chat
from lessonbook.records.ratings import Reply
from lessonbook.records.window import Window
from lessonbook.settings import Settings
from lessonbook.tasks.long_reading import WINDOW_TASK
from lessonbook.tasks.reading import READING_TASK

# Keys in the host's metadata, under which one hook leaves plain data for the next: the user's turns, and the _Delivery.
_TURN, _DELIVERY = "lessonbook_turn", "lessonbook"


class _Delivery(TypedDict):
    blocks: list[tuple[int, str]]  # each with the number of its turn
    closing: str
    window: dict[str, Any]
    status: str
    reply_id: str
    model: str
    domain: str
    matched: bool


def _with_blocks(messages: list[dict[str, Any]], turns: list[str], delivery: _Delivery) -> list[dict[str, Any]]:
    for number, text in delivery["blocks"]:
        messages = with_block(messages, turn_in(turns, number), text)
    return with_closing_block(messages, delivery["closing"]) if delivery["closing"] else messages


def _is_still_read(delivery: _Delivery, chat: Chat) -> bool:
    """In a later round of a tool loop, whose results may have pushed the blocks out of the window."""
    window, blocks = Window(**delivery["window"]), delivery["blocks"]
    if window.overflow == "unknown" or not (blocks or delivery["closing"]):
        return True
    return not delivery["closing"] and Room(window, chat).holds(
        blocks[0][0], sum(text_tokens(text) for _, text in blocks)
    )


def _is_watched(metadata: dict[str, Any]) -> bool:
    """By a person, in a browser. Automations and sub-agents have a session too."""
    return bool(metadata.get("session_id")) and not (metadata.get("internal") or metadata.get("automation_id"))


async def _hand_over(tab: ChatTab, metadata: dict[str, Any], messages: list[Any], read: bool, checked: str) -> None:
    """The Action may `read` the message for a correction, and check the reply with that id, if a person is watching."""
    typed = metadata.get("user_message")
    if not (in_host() and _is_watched(metadata) and isinstance(typed, dict)) or is_temporary_chat(tab.chat_id):
        return
    exchange = await asyncio.to_thread(last_exchange, messages) if read else None
    message_id = plain_id(typed.get("id")) if exchange else ""
    if message_id or checked:
        action, _ = await active_action(tab.app)
        if follow_reply := getattr(action, "follow_reply", None):
            follow_reply(tab, message_id, checked, messages)


def _user_valve(user: dict[str, Any], name: str) -> bool:
    valves = user.get("valves")
    return bool(valves.get(name, True) if isinstance(valves, dict) else getattr(valves, name, True))


class Filter:
    """No failure in here may fail a chat, and one instance serves all users at once."""

    class Valves(FilterValves):
        pass

    class UserValves(BaseModel):
        enabled: bool = Field(True, description="Use lessons and known issues in my chats.")
        offers: bool = Field(True, description="Show cards that offer to save my corrections, or to answer again.")

    def __init__(self) -> None:
        self.valves = self.Valves()
        self._runtime = Runtime("filter_lessons.py")
        self._clock = ChatClock()
        self._chooser = Chooser(self._runtime)
        self._recorder = Recorder(self._runtime, self._clock)
        self._status = StatusSender(self._runtime)
        self._windows = Windows()
        self._written: Settings | None = None
        self._care = EmbedderCare(self._runtime, self._chooser.embedder)

    async def inlet(
        self,
        body: dict[str, Any],
        __user__: dict[str, Any] | None = None,
        __metadata__: dict[str, Any] | None = None,
        __model__: dict[str, Any] | None = None,
        __request__: Any = None,
        __event_emitter__: Emitter | None = None,
    ) -> dict[str, Any]:
        """Note what the user typed. On a host that has no `request` hook, do that hook's work too."""
        metadata = {} if __metadata__ is None else __metadata__
        try:
            metadata.pop(_TURN, None)
            metadata.pop(_DELIVERY, None)
            if _user_valve(__user__ or {}, "enabled") and user_positions(body.get("messages")):
                metadata[_TURN] = typed_turn(body, metadata)
            give_way_to_chat(getattr(__request__, "app", None), __model__ or {}, body)
        except Exception as error:
            self._runtime.report_error(error)
        if __metadata__ is None or not has_request_hook():
            return await self.request(body, metadata, __user__, __model__, __request__, __event_emitter__)
        return body

    async def request(
        self,
        body: dict[str, Any],
        __metadata__: dict[str, Any] | None = None,
        __user__: dict[str, Any] | None = None,
        __model__: dict[str, Any] | None = None,
        __request__: Any = None,
        __event_emitter__: Emitter | None = None,
    ) -> dict[str, Any]:
        """Choose the lessons and attach them. This runs after the host's own searches, before every provider call."""
        metadata, model, app = __metadata__ or {}, __model__ or {}, getattr(__request__, "app", None)
        if not (turn := metadata.get(_TURN)):
            return body
        try:
            earlier: _Delivery | None = metadata.get(_DELIVERY)
            sent = [*(text for _, text in earlier["blocks"]), earlier["closing"]] if earlier else []
            bare = {**body, "messages": without_these_blocks(body["messages"], sent)} if sent else body
            chat = measured_chat(bare, turn["turns"], metadata, model)
            if not (earlier and _is_still_read(earlier, chat)):
                await self._choose(app, bare, chat, __user__ or {}, metadata, model, __event_emitter__)
            if delivery := metadata.get(_DELIVERY):
                body["messages"] = _with_blocks(
                    (body if delivery is earlier else bare)["messages"], turn["turns"], delivery
                )
            else:  # The choice failed. Each round of a tool loop would otherwise wait for it, and be counted, again.
                del metadata[_TURN]
            note_chat_prompt(app, model, plain_id((__user__ or {}).get("id")), body)
        except Exception as error:
            self._runtime.report_error(error)
        return body

    async def _choose(
        self,
        app: Any,
        body: dict[str, Any],
        chat: Chat,
        user: dict[str, Any],
        metadata: dict[str, Any],
        model: dict[str, Any],
        emit: Emitter | None,
    ) -> None:
        """Leave a _Delivery in the metadata, and record what the reply was given."""
        attempt = Attempt(self._clock, self.valves.time_budget_ms / 1000)
        try:
            settings = self.valves.settings()
            with self._clock.timing_chat():
                async with attempt.asking_host():
                    request = await read_request(body, metadata[_TURN], plain_id(user.get("id")), metadata, model)
                    window = await self._windows.of(app, body, model, WINDOW_SHARE * attempt.budget)
                request = replace(request, window=window)
                chosen = await self._chooser.choose(app, settings, request, chat, metadata.get("folder_id"), attempt)
            line = status_line(chosen)
            # A reply that is continued, or is in a tool loop, has its line.
            has_line = (
                body["messages"][-1].get("role") == "assistant" or metadata.get(_DELIVERY, {}).get("status") == line
            )
            metadata[_DELIVERY] = _Delivery(
                blocks=sorted(chosen.blocks.items()),
                closing=chosen.closing,
                window=asdict(chosen.use.window if chosen.use else window),
                status=line,
                reply_id=request.id,
                model=request.model,
                domain=chosen.injection.domain,
                matched=any(one.placement == "match" and not one.withheld for one in chosen.reply.given),
            )
            attempt.chosen = True
            left = max(attempt.left_of(CHOICE_SHARE + REPORT_SHARE), 0.005)
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._report(settings, request, chosen, "" if has_line else line, user, metadata, emit, left)
            await self._start_background_tasks(app, settings)
            self._learn_of_host(app, request, chosen, metadata, on_ollama=model.get("owned_by") == "ollama")
        except Exception as error:
            attempt.error, cause = error, self._runtime.report_error(error)
            if user.get("role") == "admin" and self._runtime.due(f"tell {user.get('id')} {cause}", 3600):
                with suppress(TimeoutError):
                    async with asyncio.timeout(REPORT_SHARE * attempt.budget):
                        await toast(emit, "warning", f"Lessonbook: {cause}")
        self._note_attempt(app, attempt)

    async def outlet(
        self,
        body: dict[str, Any],
        __user__: dict[str, Any] | None = None,
        __metadata__: dict[str, Any] | None = None,
        __model__: dict[str, Any] | None = None,
        __request__: Any = None,
        __event_emitter__: Emitter | None = None,
        __event_call__: Emitter | None = None,
    ) -> dict[str, Any]:
        """Have the message read and the reply checked. Note a reply that was cut off, and that its model answers."""
        try:
            delivery, messages = (__metadata__ or {}).get(_DELIVERY), body.get("messages")
            if not delivery or not messages:
                return body
            reply_id, model, app = delivery["reply_id"], delivery["model"], getattr(__request__, "app", None)
            self._runtime.spawn(self._windows.after_reply(app, __model__ or {}))
            await self._status.finish(reply_id)
            user, metadata, cut_off = __user__ or {}, __metadata__ or {}, messages[-1].get("finish_reason") == "length"
            user_id, chat_id = plain_id(user.get("id")), plain_id(metadata.get("chat_id"))
            offers = _user_valve(user, "offers")
            tab = ChatTab(app, __request__, user_id, chat_id, __event_emitter__, __event_call__ if offers else None)
            checked = reply_id if delivery["matched"] and self.valves.check != "off" and not cut_off else ""
            read = offers and self.valves.capture != "off"
            hand_over = partial(_hand_over, tab, metadata, list(messages), read, checked)
            answer = reply_text(messages[-1])  # The host calls us after an error inside a stream too.
            note_chat_reply(app, answer)
            self._runtime.spawn(self._after_reply(app, model, bool(answer), hand_over))
            if cut_off:
                reply = Reply(reply_id, user_id, model, delivery["domain"], chat_id, time.time())
                await self._recorder.write(
                    lambda context, _: log_cut_off(context, reply), self.valves.time_budget_ms / 1000
                )
        except Exception as error:
            self._runtime.report_error(error)
        return body

    async def try_for_page(
        self, app: Any, user_id: str, groups: list[str], lesson_id: str, **fields: Any
    ) -> PromptOutcome:
        """Called by the Action, whose classes are not ours. `fields` are those of an InjectionRequest."""
        request = InjectionRequest("", actor=User(user_id, tuple(groups)), **fields)

        def work(context: Context) -> PromptOutcome:
            return try_prompt(context, self._chooser.index_of(context), request, lesson_id)

        embedder = await host_embedder(app, TRY_EMBED_SECONDS)
        return await self._runtime.call(work, settings=self.valves.settings(), embedder=embedder)

    async def retry_embedder(self, app: Any) -> None:
        """For "Retry now". The Action calls this by name."""
        await self._care.retry(app, self._chooser.index, EMBEDDER_SHARE * self.valves.time_budget_ms / 1000)

    def _note_attempt(self, app: Any, attempt: Attempt) -> None:
        if attempt.embedder and attempt.chosen and (index := self._chooser.index):
            seconds = EMBEDDER_SHARE * attempt.budget
            self._care.after_chat(app, index, attempt.embedder, seconds, alone=not self._clock.under_way)
        self._runtime.note_chat(attempt.began_at, attempt.shortfall, failed=attempt.error is not None)

    async def _after_reply(
        self, app: Any, model: str, answered: bool, hand_over: Callable[[], Awaitable[None]]
    ) -> None:
        """The model's pause ends first, so that this very reply can be checked."""
        runtime = self._runtime
        try:
            # One that answers chats and fails our tasks is thus tried at most once a minute.
            if answered and model in await runtime.call(failing_models) and runtime.due(f"answered {model}", 60):
                await runtime.call(lambda context: note_model_answered(context, model))
                await wake_action(app)
        finally:
            await hand_over()

    async def _report(
        self,
        settings: Settings,
        request: InjectionRequest,
        chosen: ChatInjection,
        status: str,
        user: dict[str, Any],
        metadata: dict[str, Any],
        emit: Emitter | None,
        seconds: float,
    ) -> None:
        """Record the reply, and show the status line and any notices that wait for this user."""
        reply = chosen.reply
        watching = emit is not None and bool(request.chat_id and request.actor.person) and _is_watched(metadata)
        reader = User(reply.user, admin=user.get("role") == "admin") if watching else None

        def write(context: Context, awaited: Callable[[], bool]) -> list[str]:
            if settings != self._written:
                publish_settings(context, settings)
                self._written = settings
            if chosen.use and _is_watched(metadata):
                note_window(context, request.model, chosen.use)
            return record_injection(context, reply, chosen.state, lambda: reader if awaited() else None)

        show_status = self._status.start(emit, reply.id, status)
        try:
            due = reply.id or chosen.state or settings != self._written
            notices = await self._recorder.write(write, seconds - 0.02) if due else []
        except Exception:  # Not `finally`: once the time is up, nothing would bound the wait.
            await show_status()
            raise
        await show_status()
        for notice in notices:
            await toast(emit, "info", notice)

    def _learn_of_host(
        self, app: Any, request: InjectionRequest, chosen: ChatInjection, metadata: dict[str, Any], on_ollama: bool
    ) -> None:
        """Have a new chat model tested, and lessons given examples in a new interface language."""
        runtime, model, variables = self._runtime, request.base_model or request.model, metadata.get("variables")

        async def queue(use_case: Callable[[Context], bool]) -> None:
            if await runtime.call(use_case):
                await wake_action(app)

        def test(task: str, seconds: float) -> None:
            if runtime.due(f"test {task} {model}", seconds):
                runtime.spawn(
                    queue(partial(request_chat_model_test, model=model, task=task, owner=request.actor.account))
                )

        if chosen.book_reason == "untested" and chosen.has_lessons:
            test(READING_TASK, 600)
        if chosen.new_book and chosen.use and chosen.use.window.assumed and not on_ollama:
            test(WINDOW_TASK, 6 * 3600)  # It is costly, and may have ended without a result.
        language = (
            plain_id(variables.get("{{USER_LANGUAGE}}")) if isinstance(variables, dict) and request.chat_id else ""
        )
        if language and runtime.due(f"language {language}", 3600):
            runtime.spawn(queue(lambda context: note_language(context, language)))

    async def _start_background_tasks(self, app: Any, settings: Settings) -> None:
        runtime = self._runtime
        if runtime.due("wake", 60):
            runtime.spawn(wake_action(app))
        if runtime.due("expire", 3600):
            self._written = None  # In case the store was replaced.
            runtime.run_in_background("expire", lambda context: expire_unrated(replace(context, settings=settings)))
