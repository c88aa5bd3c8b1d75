"""The page's routes for offered rules, and for reading past chats."""

from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, Field

from lessonbook.app.suggestions.offers import (
    OfferAnswer,
    OfferView,
    accept_offer,
    list_offers,
    needs_subject,
    refuse_offer,
)
from lessonbook.app.suggestions.past_chats import (
    MAX_PAST_CHATS,
    MAX_PAST_MESSAGES,
    has_reader,
    reading_progress,
    start_reading,
    stop_reading,
    unread_messages,
)
from lessonbook.errors import NotFoundError
from lessonbook.openwebui.background import HostTaskModels
from lessonbook.openwebui.dialogs.offering import conversation_behind
from lessonbook.openwebui.dialogs.user_messages import said_in
from lessonbook.openwebui.host.chats import latest_chat_ids
from lessonbook.openwebui.page.browsing import related_card
from lessonbook.openwebui.page.changing import ChosenLesson, changed_card
from lessonbook.openwebui.page.visit import ThisVisit, Visit
from lessonbook.records.checks import Flag, Name, TrimmedText
from lessonbook.records.offers import Said
from lessonbook.records.wording import WhenPhrase


class Acceptance(ChosenLesson):
    text: TrimmedText = ""
    when: WhenPhrase = ""
    audience: Name | None = None
    replacing: Flag | None = None


class PastReading(BaseModel):
    calls: Annotated[int, Field(strict=True, ge=1, le=MAX_PAST_MESSAGES)]  # the most that the user has agreed to


def _offer_row(view: OfferView, zone: str) -> dict[str, Any]:
    offer = view.offer
    return {
        **{
            name: getattr(offer.draft, name)
            for name in ("text", "always", "until", "project", "question", "pasted", "personal")
        },
        **{name: getattr(offer, name) for name in ("id", "chat_id", "said_at")},
        "zone": zone,
        "teams": view.teams,
        "lesson": related_card(view.lesson),
        "older": related_card(view.older),
        "lacks_subject": needs_subject(view, OfferAnswer()),
    }


async def page_offers(visit: ThisVisit) -> dict[str, Any]:
    views, progress = await visit.run(
        lambda context: (list_offers(context, visit.actor), reading_progress(context, visit.actor))
    )
    return {"offers": [_offer_row(view, visit.actor.zone) for view in views], "reading": vars(progress)}


async def page_accept(visit: ThisVisit, chosen: Acceptance) -> dict[str, Any]:
    if not (views := await visit.run(lambda context: list_offers(context, visit.actor, chosen.id))):
        raise NotFoundError("This suggestion has been answered already, or has expired.")
    answer, where = (
        OfferAnswer(chosen.text, chosen.when, chosen.audience, chosen.replacing),
        await conversation_behind(views[0].offer),
    )
    taught = await visit.run(lambda context: accept_offer(context, visit.actor, chosen.id, answer, where))
    return await changed_card(visit, lambda _: taught.proposal or taught.lesson)


async def page_refuse(visit: ThisVisit, chosen: ChosenLesson) -> dict[str, Any]:
    await visit.run(lambda context: refuse_offer(context, visit.actor, chosen.id))
    return {}


async def _past_messages(visit: Visit) -> tuple[list[Said], int]:
    """The unread ones that a model may read, from the latest chats, and how many have no such model."""
    actor = visit.actor
    models, readable = HostTaskModels(visit.request.app, visit.request, actor.id), dict[str, bool]()
    found: dict[str, Said] = {}  # A cloned chat keeps its messages' ids.
    without_model = 0
    for chat_id in await latest_chat_ids(actor.id, MAX_PAST_CHATS):
        messages = await said_in(chat_id, actor)
        for said in await visit.run(partial(unread_messages, actor=actor, messages=messages)) if messages else ():
            if (model := said.chat_model) not in readable:
                readable[model] = await visit.run(partial(has_reader, models=models, actor=actor, chat_model=model))
            if readable[model]:
                found.setdefault(said.id, said)
            else:
                without_model += 1
        if len(found) > MAX_PAST_MESSAGES:
            break
    return list(found.values()), without_model


async def page_plan_reading(visit: ThisVisit) -> dict[str, Any]:
    messages, without_model = await _past_messages(visit)
    chosen = messages[:MAX_PAST_MESSAGES]
    visit.wake()
    chats = len({said.chat_id for said in chosen})
    return {"calls": len(chosen), "chats": chats, "more": len(messages) > len(chosen), "without_model": without_model}


async def page_start_reading(visit: ThisVisit, agreed: PastReading) -> dict[str, Any]:
    messages, _ = await _past_messages(visit)
    await visit.run(lambda context: start_reading(context, visit.actor, messages[: agreed.calls]))
    visit.wake()
    return await page_offers(visit)


async def page_stop_reading(visit: ThisVisit) -> dict[str, Any]:
    await visit.run(lambda context: stop_reading(context, visit.actor))
    return await page_offers(visit)
