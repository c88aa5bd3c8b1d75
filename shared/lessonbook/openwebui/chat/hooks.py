"""What the Filter's three hooks do: note the user's turn, put lessons into each request, and follow up the reply."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, TypedDict

from lessonbook.app.context import Context
from lessonbook.app.injection.candidates import InjectionRequest
from lessonbook.app.injection.turn import ChatInjection
from lessonbook.app.injection.whole_book import request_chat_model_test
from lessonbook.app.jobs.model_calls import failing_models, note_model_answered
from lessonbook.app.known_issues.failures import log_cut_off
from lessonbook.app.lessons.languages import note_language
from lessonbook.errors import StoreError
from lessonbook.matching.exchanges import reply_text
from lessonbook.matching.messages import (
    regeneration_wish,
    turn_in,
    user_positions,
    with_block,
    with_closing_block,
    without_these_blocks,
)
from lessonbook.matching.room import Room
from lessonbook.matching.tokens import text_tokens
from lessonbook.openwebui.chat.choosing import Chooser, OutOfTimeError
from lessonbook.openwebui.chat.conversation import measured_chat, plain_id, read_request, typed_turn
from lessonbook.openwebui.chat.recorder import Recorder, status_line
from lessonbook.openwebui.dialogs.capturing import Capturer
from lessonbook.openwebui.dialogs.user_messages import said_in, wish_in
from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.functions.valves import FilterValves
from lessonbook.openwebui.host.calls import ChatTab, Emitter, compacts_tool_loops, is_temporary_chat
from lessonbook.openwebui.host.chats import host_actor
from lessonbook.openwebui.host.functions import sharing_valve
from lessonbook.openwebui.host.ollama_queue import give_way_to_chat, note_chat_prompt, note_chat_reply
from lessonbook.openwebui.host.versions import host_has
from lessonbook.openwebui.host.windows import Windows
from lessonbook.openwebui.runtime import Runtime, Wake, toast
from lessonbook.records.actors import User
from lessonbook.records.blocks import Chat
from lessonbook.records.health import Shortfall
from lessonbook.records.offers import Said
from lessonbook.records.ratings import Reply
from lessonbook.records.window import Window
from lessonbook.tasks.long_reading import WINDOW_TASK
from lessonbook.tasks.reading import READING_TASK

# Keys in the host's metadata, under which one hook leaves plain data for the next: the user's turns, what they
# wished of a regeneration, and the _Delivery.
_TURN, _WISH, _DELIVERY = "lessonbook_turn", "lessonbook_wish", "lessonbook"
# Shares of the time budget that a chat may wait for Ollama to tell its window, and for its record and status line.
_WINDOW_SHARE = 0.2
_REPORT_SHARE = 0.1


@dataclass(frozen=True)
class HookCall:
    """What the host passes to a hook beside the body."""

    valves: FilterValves
    user: dict[str, Any]
    metadata: dict[str, Any]
    model: dict[str, Any]
    request: Any
    emit: Emitter | None
    call: Emitter | None

    @property
    def app(self) -> Any:
        return self.request and self.request.app

    @property
    def user_id(self) -> str:
        return plain_id(self.user.get("id"))

    @property
    def is_admin(self) -> bool:
        return self.user.get("role") == "admin"

    @property
    def is_watched(self) -> bool:
        """By a person, in a browser. Automations and sub-agents have a session too."""
        unwatched = self.metadata.get("internal") or self.metadata.get("automation_id")
        return bool(self.metadata.get("session_id")) and not unwatched

    @property
    def seconds(self) -> float:
        return self.valves.time_budget_ms / 1000

    @property
    def language(self) -> str:
        """Of the user's interface, as in "de". Blank for an API client."""
        variables = self.metadata.get("variables")
        code = plain_id(variables.get("{{USER_LANGUAGE}}")) if isinstance(variables, dict) else ""
        return code.partition("-")[0].lower()

    def user_valve(self, name: str) -> bool:
        return bool(dict(self.user.get("valves") or {}).get(name, True))


class _Delivery(TypedDict):
    blocks: list[tuple[int, str]]  # each with the number of its turn
    closing: str
    window: dict[str, Any]
    status: str
    reply_id: str
    model: str
    domain: str
    matched: bool
    had_limit: bool  # on the length of the reply


def _delivery_of(request: InjectionRequest, chosen: ChatInjection, body: dict[str, Any]) -> _Delivery:
    parameters = {**body, **(body.get("options") or {})}
    return _Delivery(
        blocks=sorted(chosen.blocks.items()),
        closing=chosen.closing,
        window=asdict(chosen.use.window),
        status=status_line(chosen),
        reply_id=request.id,
        model=request.model,
        domain=chosen.injection.domain,
        matched=any(one.placement == "match" and not one.withheld for one in chosen.reply.given),
        had_limit=any(parameters.get(name) for name in ("max_tokens", "max_completion_tokens", "num_predict")),
    )


def _with_blocks(messages: list[dict[str, Any]], turns: list[str], delivery: _Delivery) -> list[dict[str, Any]]:
    for number, text in delivery["blocks"]:
        messages = with_block(messages, turn_in(turns, number), text)
    return with_closing_block(messages, delivery["closing"]) if delivery["closing"] else messages


def _is_still_read(delivery: _Delivery, chat: Chat) -> bool:
    """In a later round of a tool loop, whose results may have pushed the blocks out of the window."""
    window, blocks = Window(**delivery["window"]), delivery["blocks"]
    if window.overflow == "unknown" or not (blocks or delivery["closing"]):
        return True
    tokens = sum(text_tokens(text) for _, text in blocks)
    return not delivery["closing"] and Room(window, chat).holds(blocks[0][0], tokens)


def _shortfall_of(error: Exception) -> Shortfall:
    return "time" if isinstance(error, OutOfTimeError) else "store" if isinstance(error, StoreError) else "error"


class ChatHooks:
    """One instance serves all users at once. Each hook changes `body` in place."""

    def __init__(self, runtime: Runtime, chooser: Chooser, capturer: Capturer, wake: Wake) -> None:
        self._runtime, self._chooser, self._capturer, self._wake = runtime, chooser, capturer, wake
        self._recorder = Recorder(runtime)
        self._windows = Windows()

    async def inlet(self, body: dict[str, Any], hook: HookCall) -> None:
        """On a host that has no `request` hook, this does that hook's work too."""
        hook.metadata.pop(_TURN, None)
        hook.metadata.pop(_DELIVERY, None)
        if hook.user_valve("enabled") and user_positions(body.get("messages")):
            hook.metadata[_TURN] = typed_turn(body, hook.metadata)
            hook.metadata[_WISH] = regeneration_wish(body["messages"], hook.metadata.get("user_message"))
        give_way_to_chat(hook.app, hook.model, body)
        if not host_has("request hook"):
            await self.request(body, hook)

    async def request(self, body: dict[str, Any], hook: HookCall) -> None:
        """In a tool loop this runs once for each round, and chooses again only if the blocks have left the window."""
        if not (turn := hook.metadata.get(_TURN)):
            return
        earlier: _Delivery | None = hook.metadata.get(_DELIVERY)
        sent = [*(text for _, text in earlier["blocks"]), earlier["closing"]] if earlier else []
        bare = {**body, "messages": without_these_blocks(body["messages"], sent)} if sent else body
        chat = measured_chat(bare, turn["turns"], hook.metadata, hook.model)
        if not (earlier and _is_still_read(earlier, chat)):
            await self._choose_or_fail_open(bare, chat, hook)
        if delivery := hook.metadata.get(_DELIVERY):
            messages = (body if delivery is earlier else bare)["messages"]
            body["messages"] = _with_blocks(messages, turn["turns"], delivery)
        else:  # The choice failed. Each round of a tool loop would otherwise wait for it, and be counted, again.
            hook.metadata[_TURN] = None
        note_chat_prompt(hook.app, hook.model, hook.user_id, body)

    async def _choose_or_fail_open(self, body: dict[str, Any], chat: Chat, hook: HookCall) -> None:
        runtime, began_at = self._runtime, time.time()
        try:
            words_only = await self._choose(body, chat, hook)
        except Exception as error:
            cause = runtime.report_error(error)
            runtime.note_chat(began_at, _shortfall_of(error), failed=True)
            if hook.is_admin and runtime.due(f"tell {hook.user_id} {cause}", 3600):
                with suppress(TimeoutError):
                    await asyncio.wait_for(toast(hook.emit, "warning", f"Lessonbook: {cause}"), 1)
        else:
            runtime.note_chat(began_at, "embedder" if words_only else None, failed=False)

    async def _choose(self, body: dict[str, Any], chat: Chat, hook: HookCall) -> bool:
        """Leaves a _Delivery in the metadata. Returns whether the embedder let the chat down."""
        metadata, settings = hook.metadata, hook.valves.settings()
        request = await read_request(body, metadata[_TURN], hook.user_id, metadata, hook.model)
        window = await self._windows.of(hook.app, body, hook.model, _WINDOW_SHARE * hook.seconds)
        request = replace(request, window=window)
        if body.get("tools") and len(chat.turns) > 1:
            chat = replace(chat, may_be_summarised=await compacts_tool_loops(hook.app))
        chosen, words_only = await self._chooser.choose(hook.app, settings, request, chat, hook.seconds)

        delivery, earlier_line = _delivery_of(request, chosen, body), metadata.get(_DELIVERY, {}).get("status")
        metadata[_DELIVERY] = delivery
        # A reply that is continued, or is in a tool loop, has its line.
        has_line = body["messages"][-1].get("role") == "assistant" or delivery["status"] == earlier_line
        reads_notices = hook.emit and hook.is_watched and request.chat_id and request.actor.person
        reader = User(chosen.reply.user, admin=hook.is_admin) if reads_notices else None
        line = "" if has_line else delivery["status"]
        self._recorder.report(chosen, settings, line, hook.emit, reader, hook.is_watched)
        if not host_has("chat lock"):
            await self._recorder.finish(request.id, _REPORT_SHARE * hook.seconds)

        self._learn_of_host(request, chosen, hook)
        if self._runtime.due("wake", 60):
            self._wake(hook.app)
        return words_only

    def _learn_of_host(self, request: InjectionRequest, chosen: ChatInjection, hook: HookCall) -> None:
        """Have a new chat model tested, and lessons given examples in a new interface language."""
        runtime, model = self._runtime, request.base_model or request.model

        async def queue(use_case: Callable[[Context], bool]) -> None:
            if await runtime.call(use_case):
                self._wake(hook.app)

        def test(task: str, seconds: float) -> None:
            if runtime.due(f"test {task} {model}", seconds):
                owner = request.actor.account
                runtime.spawn(queue(partial(request_chat_model_test, model=model, task=task, owner=owner)))

        if chosen.book_reason == "untested" and chosen.has_lessons:
            test(READING_TASK, 600)
        if chosen.new_book and chosen.use.window.assumed and hook.model.get("owned_by") != "ollama":
            test(WINDOW_TASK, 6 * 3600)  # It is costly, and may have ended without a result.
        if hook.language and request.chat_id:
            runtime.spawn(queue(partial(note_language, user=hook.user_id, language=hook.language)))

    async def outlet(self, body: dict[str, Any], hook: HookCall) -> None:
        """The host waits for this hook before it suggests follow-ups, so all slow work is spawned."""
        delivery, messages = hook.metadata.get(_DELIVERY), body.get("messages")
        if _TURN not in hook.metadata or not messages:
            return
        if not delivery:  # The choice failed, but the user's message may still be a correction.
            self._runtime.spawn(self._read_and_check(hook, list(messages), ""))
            return
        reply_id, model, chat_id = delivery["reply_id"], delivery["model"], plain_id(hook.metadata.get("chat_id"))
        self._runtime.spawn(self._windows.after_reply(hook.app, hook.model))
        if cut_off := messages[-1].get("finish_reason") == "length":
            reply = Reply(reply_id, hook.user_id, model, delivery["domain"], chat_id, time.time())
            self._recorder.write(reply_id, partial(log_cut_off, reply=reply, had_limit=delivery["had_limit"]))
        await self._recorder.finish(reply_id, min(hook.seconds, 1))
        answer = reply_text(messages[-1])  # The host calls us after an error inside a stream too.
        note_chat_reply(hook.app, answer)
        to_check = reply_id if delivery["matched"] and hook.valves.check != "off" and not cut_off else ""
        self._runtime.spawn(self._after_reply(hook, model if answer else "", list(messages), to_check))

    async def _after_reply(self, hook: HookCall, answering_model: str, messages: list[Any], to_check: str) -> None:
        """The model's pause ends first, so that this very reply can be checked."""
        runtime, model = self._runtime, answering_model
        try:
            # One that answers chats and fails our tasks is thus tried at most once a minute.
            if model in await runtime.call(failing_models) and runtime.due(f"answered {model}", 60):
                await runtime.call(lambda context: note_model_answered(context, model))
                self._wake(hook.app)
        finally:
            await self._read_and_check(hook, messages, to_check)

    async def _read_and_check(self, hook: HookCall, messages: list[Any], to_check: str) -> None:
        """Have the user's message read for a correction, and the reply with that id checked, if a person watches."""
        typed, chat_id = hook.metadata.get("user_message"), plain_id(hook.metadata.get("chat_id"))
        if not (in_host() and hook.is_watched and isinstance(typed, dict)) or is_temporary_chat(chat_id):
            return
        if not hook.user_valve("offers"):
            return
        if (hook.valves.capture == "off" and not to_check) or not await sharing_valve():
            return
        tab, found = ChatTab(hook.app, hook.request, hook.user_id, chat_id, hook.emit, hook.call), list[Said]()
        if hook.valves.capture != "off":
            self._capturer.edits.watch(tab, messages[-1])
            actor, wish = await host_actor(hook.user_id), hook.metadata.get(_WISH)
            if wish:
                old_id, new_id = (
                    plain_id(hook.metadata.get(name)) for name in ("regeneration_message_id", "message_id")
                )
                found = await wish_in(chat_id, actor, wish, old_id, new_id)
            else:
                found = await said_in(chat_id, actor, [plain_id(typed.get("id"))])
        await self._capturer.after_reply(tab, found, to_check, messages)
