"""The work after a reply or a thumb: have the task model read the exchange, and put up the card."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar

from lessonbook.app.checks.check import check_chat_reply, lessons_to_check
from lessonbook.app.checks.violations import repeats_a_lesson
from lessonbook.app.context import Context
from lessonbook.app.jobs.apt_model import AptModel, apt_model, awaits_test
from lessonbook.app.lessons.languages import interface_language
from lessonbook.app.lessons.teach import own_lesson
from lessonbook.app.sharing.reviewers import with_reviews
from lessonbook.app.suggestions.capture import claim_message, offer_for_lesson, offer_for_message
from lessonbook.app.suggestions.offers import has_moved_on, list_offers
from lessonbook.matching.exchanges import exchange_after, last_answered
from lessonbook.matching.small_talk import is_small_talk
from lessonbook.openwebui.background import HostTaskModels
from lessonbook.openwebui.chat.conversation import placed_conversation
from lessonbook.openwebui.dialogs.edited_replies import EditWatch
from lessonbook.openwebui.dialogs.flagging import offer_fix, show_findings
from lessonbook.openwebui.dialogs.offering import Offering
from lessonbook.openwebui.dialogs.user_messages import private_messages
from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.host.calls import ChatTab
from lessonbook.openwebui.host.chats import branch_to, host_actor
from lessonbook.openwebui.host.functions import filter_user_valves, sharing_valve, wake_engine
from lessonbook.openwebui.host.places import place_of_chat
from lessonbook.openwebui.runtime import Runtime, toast
from lessonbook.records.actors import User
from lessonbook.records.jobs import JobQueue
from lessonbook.records.language import say, speak
from lessonbook.records.lessons import Lesson, SharingPolicy
from lessonbook.records.offers import Said
from lessonbook.records.ratings import Conversation

# The first correction waits this long for the model's test.
_TEST_WAIT_SECONDS = 180
# These three hold for each model, so that a slow one holds up no other.
MAX_CALLS_AT_ONCE = 8
# While so many calls are under way no reply is checked, so that teaching never queues behind checks.
MAX_CALLS_FOR_CHECKS = 6
# Beyond this many, a message is read without a model.
MAX_WAITING_CALLS = 100

_Captured = TypeVar("_Captured")


class Capturer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        # Threads of its own, since each waits for a model, and a thumb must not wait behind them.
        self._threads: dict[str, ThreadPoolExecutor] = {}
        self._waiting = Counter[str]()
        self._offerings: dict[tuple[str, str], Offering] = {}
        self.edits = EditWatch(runtime, self._read_edit)

    def dismiss(self, user_id: str, chat_id: str) -> None:
        """An open card would hold back the form."""
        if offering := self._offerings.pop((user_id, chat_id), None):
            offering.dismissed.set()

    @asynccontextmanager
    async def _offering(self, tab: ChatTab, actor: User, behind_others: bool = False) -> AsyncIterator[Offering]:
        """A chat has one card at a time. A new one closes the one before, unless it is to wait `behind_others`."""
        since = time.time()
        policy, key = SharingPolicy(await sharing_valve() or "review"), (actor.id, tab.chat_id)
        place = await place_of_chat(tab.chat_id, actor.id)
        actor = await self._runtime.call(partial(with_reviews, user=actor))
        while behind_others and key in self._offerings:
            await self._offerings[key].dismissed.wait()
        self.dismiss(*key)
        offering = Offering(self._runtime, tab.app, actor, policy, tab.chat_id, place, tab.emit, tab.call, since)
        self._offerings[key] = offering
        try:
            yield offering
        finally:
            if self._offerings.get(key) is offering:
                del self._offerings[key]
            offering.dismissed.set()
        await wake_engine(tab.app)

    async def _slowly(self, model: str, work: Callable[[Context], _Captured]) -> _Captured:
        if not self._waiting[model]:
            self._threads[model] = ThreadPoolExecutor(MAX_CALLS_AT_ONCE, "lessonbook-capture")
        self._waiting[model] += 1
        try:
            return await self._runtime.call(work, threads=self._threads[model], attended=True)
        finally:
            self._waiting[model] -= 1
            if not self._waiting[model]:
                self._threads.pop(model).shutdown(wait=False)

    async def _model_for(self, tab: ChatTab, queue: JobQueue, most_waiting: int = MAX_WAITING_CALLS) -> AptModel:
        if not in_host():
            return AptModel()
        find = partial(apt_model, models=HostTaskModels(tab.app, tab.request, tab.user_id), queue=queue)
        found = await self._runtime.call(find)
        if found.being_tested:
            await wake_engine(tab.app, tab.request, tab.user_id)
            deadline = time.monotonic() + _TEST_WAIT_SECONDS
            # Any worker may be running it.
            while await self._runtime.call(partial(awaits_test, queue=queue, model=found.being_tested)):
                if time.monotonic() > deadline:
                    return AptModel()
                await asyncio.sleep(0.5)
            found = await self._runtime.call(find)
        return found if self._waiting[found.name] < most_waiting else AptModel()

    async def after_reply(self, tab: ChatTab, found: Sequence[Said], reply_id: str, messages: list[Any]) -> None:
        """Read what was `found`, and check the reply if it has an id. One to a correction was told the answer."""
        since = time.time()
        for said in found:
            if await self._read(tab, said, since):
                return
        if reply_id:
            await self._check(tab, await host_actor(tab.user_id), reply_id, messages, since)

    async def _read_edit(self, tab: ChatTab, said: Said | None) -> None:
        """An open card is about the reply as it was before."""
        self.dismiss(tab.user_id, tab.chat_id)
        if said:
            speak(await self._runtime.call(partial(interface_language, user=tab.user_id)))
            await self._read(tab, said, said.at)

    async def _read(self, tab: ChatTab, said: Said, since: float) -> bool:
        """Whether it was a correction."""
        if not await self._runtime.call(partial(claim_message, said=said)):
            return False
        model = await self._model_for(tab, JobQueue("capture", tab.user_id, said.chat_model))
        work = partial(offer_for_message, said=said, ask=model.ask)
        if not await (self._slowly(model.name, work) if model.ask else self._runtime.call(work)):
            if repeated := await self._runtime.call(partial(repeats_a_lesson, said=said)):
                await toast(
                    tab.emit, "info", say("You have a lesson that says this. Insights shows why it did not hold.")
                )
            return repeated
        async with self._offering(tab, said.speaker) as offering:
            offering.since = since
            if taught := await offering.offer(said.id):
                await offering.ask_about_conflict(taught.lesson.id)
        return True

    async def _check(
        self, tab: ChatTab, actor: User, reply_id: str, messages: list[dict[str, Any]], since: float
    ) -> None:
        answered = await asyncio.to_thread(last_answered, messages)
        if answered is None or (answered.request.strip() and is_small_talk(answered.request)):
            return
        if (due := await self._runtime.call(partial(lessons_to_check, actor=actor, reply_id=reply_id))) is None:
            return
        if not await private_messages(tab.chat_id, actor.id):
            return
        reply, lessons = due
        model = await self._model_for(tab, JobQueue("checking", actor.id, reply.model), MAX_CALLS_FOR_CHECKS)
        if (ask := model.ask) is None:
            return
        check = partial(check_chat_reply, reply=reply, lessons=lessons, answered=answered, ask=ask)
        flagged = await self._slowly(model.name, check)
        if flagged:
            await show_findings(tab.emit, len(flagged.lessons))
            if not await self._runtime.call(lambda context: has_moved_on(context, actor, tab.chat_id, since)):
                async with self._offering(tab, actor, behind_others=True) as offering:
                    offering.since = since
                    await offer_fix(offering, flagged)

    async def _draft(self, tab: ChatTab, actor: User, lesson: Lesson, where: Conversation, model: AptModel) -> None:
        messages = branch_to(await private_messages(tab.chat_id, actor.id), where.reply_id)

        def draft(context: Context) -> None:
            if model.ask:
                exchange = exchange_after(messages, lesson.text, context.store.now(), actor.zone)
                offer_for_lesson(context, actor, lesson, exchange, where, model.ask)

        await self._slowly(model.name, draft)

    async def after_teaching(
        self, tab: ChatTab, lesson_id: str, reply_id: str, chat_model: str, delay: float = 0
    ) -> None:
        """`delay` lets a new answer begin first, which would otherwise close the card. A flag on it stays."""
        await asyncio.sleep(delay)
        actor, valves = await host_actor(tab.user_id), await filter_user_valves(tab.user_id)
        where = await placed_conversation([], tab.chat_id, reply_id, actor.id, chat_model)
        async with self._offering(tab, actor, behind_others=True) as offering:
            if not valves.get("offers", True):
                offering.call = None
            model = await self._model_for(tab, JobQueue("capture", actor.id, chat_model, urgent=True))
            for _ in range(2):  # Once more if the model had a question, and got its answer.
                if model.ask and (lesson := await offering.run(own_lesson, lesson_id)):
                    await self._draft(tab, actor, lesson, where, model)
                waiting = await offering.run(list_offers, lesson_id)
                taught = await offering.offer(lesson_id)
                if waiting and not taught:
                    return
                if not (waiting and waiting[0].offer.draft.question):
                    break
            await offering.ask_about_conflict(lesson_id)
