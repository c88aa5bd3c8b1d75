"""Puts an offer to the user in their chat, and carries out the answer. An unanswered one waits on the page."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from lessonbook.app.context import Context
from lessonbook.app.lessons.browse import abilities_of
from lessonbook.app.lessons.teach import Taught
from lessonbook.app.suggestions.offers import (
    OfferAnswer,
    OfferView,
    accept_offer,
    answer_conflict,
    has_moved_on,
    list_offers,
    needs_subject,
    open_conflict,
    refuse_offer,
)
from lessonbook.errors import InvalidInputError, LessonbookError
from lessonbook.openwebui.background import embed_promptly
from lessonbook.openwebui.chat.conversation import placed_conversation
from lessonbook.openwebui.dialogs.cards import (
    EDIT_OPTION,
    NO_OPTION,
    offer_card,
    offer_choices,
    question_card,
    show_card,
    subject_card,
)
from lessonbook.openwebui.dialogs.form import ask_for_words
from lessonbook.openwebui.dialogs.form_draft import forget_draft, keeping_draft
from lessonbook.openwebui.dialogs.toasts import Teacher, taught_toast
from lessonbook.openwebui.host.calls import Emitter, host_groups
from lessonbook.openwebui.host.chats import branch_to, own_chat_messages
from lessonbook.openwebui.host.versions import host_has
from lessonbook.openwebui.runtime import Runtime, toast
from lessonbook.records.actors import User
from lessonbook.records.language import say
from lessonbook.records.lessons import PRIVATE, SharingPolicy
from lessonbook.records.offers import Offer
from lessonbook.records.places import Place
from lessonbook.records.ratings import Conversation
from lessonbook.records.text import quoted

_CARD_POLL_SECONDS = 0.5
_EDIT_TRIES = 4

_Offered = TypeVar("_Offered")


async def conversation_behind(offer: Offer) -> Conversation:
    """An offer keeps no prompt, so that comes from the host."""
    messages = branch_to(await own_chat_messages(offer.chat_id, offer.user), offer.reply_id)
    return await placed_conversation(messages, offer.chat_id, offer.reply_id, offer.user)


@dataclass
class Offering:
    """One user in one chat. A card goes at a request or a thumb later than `since`, or once `dismissed`."""

    runtime: Runtime
    app: Any
    actor: User
    policy: SharingPolicy
    chat_id: str
    place: Place
    emit: Emitter | None
    call: Emitter | None
    since: float
    dismissed: asyncio.Event = field(default_factory=asyncio.Event)

    async def run(self, use_case: Callable[..., _Offered], *arguments: Any) -> _Offered:
        def with_actor(context: Context) -> _Offered:
            return use_case(context, self.actor, *arguments)

        return await self.runtime.call(with_actor, policy=self.policy, attended=True)

    async def can_ask(self) -> bool:
        if self.call is None or not host_has("cards") or self.dismissed.is_set():
            return False
        return not await self.run(has_moved_on, self.chat_id, self.since)

    async def ask(self, card: dict[str, Any]) -> tuple[str, str] | None:
        if self.call is None or not await self.can_ask():
            return None
        shown = asyncio.ensure_future(show_card(self.call, card))
        try:
            while not shown.done() and await self.can_ask():
                await asyncio.wait([shown], timeout=_CARD_POLL_SECONDS)
            return shown.result() if shown.done() else None
        finally:
            shown.cancel()  # This closes the card.

    async def _teacher(self) -> Teacher:
        return Teacher(self.actor, await host_groups(self.actor.id), self.place)

    async def _choose(self, view: OfferView, can_refuse: bool) -> tuple[str, OfferAnswer | None]:
        abilities, teacher = await self.run(abilities_of), await self._teacher()
        if (here := self.place.audience_among(abilities.audiences)) and view.offer.audience == PRIVATE:
            view = replace(view, share_with=here, teams=(here,))
        choices = offer_choices(view, abilities.needing_review, teacher)
        label, _ = await self.ask(offer_card(view, choices, teacher, can_refuse)) or ("", "")
        return label, choices.get(label, ("", None))[1]

    async def _with_subject(self, view: OfferView, answer: OfferAnswer) -> OfferAnswer | None:
        if not needs_subject(view, answer):
            return answer
        if (reply := await self.ask(subject_card(answer.text or view.offer.draft.text))) is None:
            return None
        return replace(answer, subject=reply[1]) if reply[1] else replace(answer, audience=PRIVATE)

    async def _tell(self, taught: Taught) -> Taught:
        await toast(self.emit, "success", taught_toast(taught, say("Lesson saved"), await self._teacher()))
        await embed_promptly(self.runtime, self.app, taught.lesson.id)
        return taught

    async def _accept(self, view: OfferView, answer: OfferAnswer | None) -> Taught | None:
        if answer is None or (answer := await self._with_subject(view, answer)) is None:
            return None
        return await self._tell(
            await self.run(accept_offer, view.offer.id, answer, await conversation_behind(view.offer))
        )

    async def _for_whom(self, view: OfferView, text: str) -> OfferAnswer:
        """Of words that the user has just typed. They are saved even if this goes unanswered."""
        answer = None
        if view.teams:
            reworded = replace(view.offer, draft=replace(view.offer.draft, text=text, pasted=False))
            _, answer = await self._choose(replace(view, offer=reworded), can_refuse=False)
        return replace(answer or OfferAnswer(audience=PRIVATE), text=text)

    async def _edit(self, view: OfferView, call: Emitter) -> Taught | None:
        """What cannot be saved is offered back with the cause."""
        text, problem = view.offer.draft.text, ""
        for _ in range(_EDIT_TRIES):
            async with keeping_draft(self.emit, view.offer.id):
                text = await ask_for_words(call, text, problem)
            if not text:
                break
            await forget_draft(self.emit, view.offer.id)
            try:
                return await self._accept(view, await self._for_whom(view, text))
            except InvalidInputError as error:
                problem = f"{say('The lesson was not saved.')} {say(str(error))}"
        return None

    async def _put(self, view: OfferView) -> Taught | None:
        offer = view.offer
        if view.only_shares:
            return await self._accept(view, OfferAnswer())
        if offer.draft.question:
            label, typed = await self.ask(question_card(view)) or ("", "")
            words = f"{offer.draft.text.rstrip('.!')}: {typed}"
            answer = OfferAnswer(words) if typed else None
            if typed and offer.draft.personal is not False:
                answer = await self._for_whom(view, words)
        else:
            label, answer = await self._choose(view, can_refuse=not view.changes_nothing)
        if label == say(NO_OPTION):
            await self.run(refuse_offer, offer.id)
            if offer.audience != PRIVATE:
                await toast(self.emit, "info", say("It stays private. You can share it on the Lessons page."))
        if label == say(EDIT_OPTION) and self.call:
            return await self._edit(view, self.call)
        return await self._accept(view, answer)

    async def offer(self, offer_id: str) -> Taught | None:
        """None if there is no such offer, or it was not accepted."""
        for view in await self.run(list_offers, offer_id):
            settled = view.only_shares and not needs_subject(view, OfferAnswer())
            if not (settled or await self.can_ask()):
                waits = "{lesson} waits for you under Suggestions on the Lessons page."
                await toast(self.emit, "info", say(waits, lesson=quoted(view.offer.draft.text)))
                return None
            try:
                return await self._put(view)
            except LessonbookError as error:
                await toast(self.emit, "error", f"{say('Not saved.')} {say(str(error))}")
        return None

    async def ask_about_conflict(self, lesson_id: str) -> None:
        if view := await self.run(open_conflict, lesson_id):
            _, answer = await self._choose(view, can_refuse=False)
            if answer and (answer := await self._with_subject(view, answer)):
                try:
                    await self._tell(await self.run(answer_conflict, view, answer))
                except LessonbookError as error:
                    await toast(self.emit, "error", f"{say('Not saved.')} {say(str(error))}")
