"""What a reply was given and why, the user's verdicts on that, and what a prompt would be given."""

import asyncio
from typing import Any, cast, get_args

from lessonbook.app.lesson_index import LessonIndex
from lessonbook.errors import InvalidInputError, NotFoundError
from lessonbook.injecting import InjectionRequest, prepare_injection
from lessonbook.learning.ratings import rate, unrate
from lessonbook.learning.replies import get_rating, get_reply
from lessonbook.learning.totals import judged_lessons
from lessonbook.lessons.access import may_see
from lessonbook.lessons.teaching import Occasion
from lessonbook.openwebui.embedder import host_embedder
from lessonbook.openwebui.host import base_model_of, own_chat_messages
from lessonbook.openwebui.occasion import occasion_of
from lessonbook.openwebui.page.browsing import lesson_cards
from lessonbook.openwebui.page.visit import MAX_REQUEST_BYTES, Visit
from lessonbook.records.checks import checked_text
from lessonbook.records.ratings import Reply, Verdict
from lessonbook.settings import Settings
from lessonbook.store.database import Connection, Store
from lessonbook.store.lessons import get_lessons
from lessonbook.store.meta import read_settings

_TRY_EMBED_SECONDS = 10
# Indexing 10,000 lessons takes seconds, and people try several prompts in a row.
_KEEP_INDEX_SECONDS = 300


async def _own_reply(visit: Visit, up: bool = False) -> tuple[Reply, Occasion]:
    """The prompt comes out of the host's copy of the chat, never out of the request."""
    name, user = visit.text("reply"), visit.actor.account
    reply, settings = await visit.in_store(lambda connection, kept, _: (get_reply(connection, name, user), kept))
    if reply is None:
        raise NotFoundError("Lessonbook has no record of giving you this reply.")
    messages = await own_chat_messages(reply.chat_id, user, name)
    return reply, await visit.runtime.call(
        lambda _: occasion_of(messages, reply.chat_id, name, reply.model, settings, up)
    )


async def page_reply(visit: Visit) -> dict[str, Any]:
    reply, occasion = await _own_reply(visit)

    def find(connection: Connection, settings: Settings, now: float) -> dict[str, Any]:
        rating = get_rating(connection, reply.id, reply.user)
        verdicts = rating.verdicts if rating else {}
        found = get_lessons(connection, [given.lesson_id for given in reply.given]).values()
        visible = [lesson for lesson in found if may_see(visit.actor, lesson)]
        cards = {card["id"]: card for card in lesson_cards(connection, settings, now, visit.actor, visible)}
        judged = judged_lessons(reply, {lesson.id: lesson.judged_since for lesson in visible})
        lessons = [
            {**cards[name], **vars(given), "verdict": verdicts.get(name), "judged": name in judged}
            for given in reply.given
            if (name := given.lesson_id) in cards
        ]
        thumb = "none" if rating is None else "up" if rating.up else "down"
        return {"lessons": lessons, "gone": len(reply.given) - len(lessons), "thumb": thumb}

    about = {"model": reply.model, "at": reply.at, "chat_id": occasion.chat_id, "prompt": occasion.prompt}
    return {**about, **await visit.in_store(find)}


async def page_rate(visit: Visit) -> dict[str, Any]:
    """Set the thumb, or one lesson's verdict. A verdict is part of a rating: it keeps the thumb, or makes it down."""
    thumb, lesson_id = visit.choice("thumb", "keep", "up", "down", "none"), visit.text("id")
    verdict = visit.choice("verdict", "none", *get_args(Verdict))
    reply, occasion = await _own_reply(visit, up=verdict != "did_not_apply")
    if (lesson_id or thumb == "keep") and all(one.lesson_id != lesson_id or one.withheld for one in reply.given):
        raise InvalidInputError("This reply was not given that lesson.")

    def write(connection: Connection, settings: Settings, now: float) -> None:
        earlier = get_rating(connection, reply.id, reply.user)
        verdicts = {name: said for name, said in (earlier.verdicts if earlier else {}).items() if name != lesson_id}
        if verdict != "none":
            verdicts[lesson_id] = cast(Verdict, verdict)
        if thumb == "none":
            unrate(connection, settings, now, reply.id, reply.user)
        elif earlier or verdicts or thumb != "keep":
            up = bool(earlier and earlier.up) if thumb == "keep" else thumb == "up"
            rate(connection, settings, now, reply.id, reply.user, up, verdicts=verdicts, prompt=occasion.prompt)

    await visit.in_store(write, write=True)
    return await page_reply(visit)


async def page_try(visit: Visit) -> dict[str, Any]:
    """The Filter's own choice, made with a passing index. Nothing is recorded."""
    app, actor, model = visit.request.app, visit.actor, visit.text("model")
    prompt = checked_text(visit.fields.get("prompt", ""), "The prompt", MAX_REQUEST_BYTES)
    ask = InjectionRequest("", prompt, actor, model, base_model_of(app, model))
    embedder = await host_embedder(app, _TRY_EMBED_SECONDS)
    matcher = visit.indexes.get(actor) or await visit.runtime.call(lambda store: LessonIndex(store, only_for=actor))
    if actor not in visit.indexes:
        visit.indexes.clear()
        visit.indexes[actor] = matcher
        asyncio.get_running_loop().call_later(_KEEP_INDEX_SECONDS, visit.indexes.pop, actor, None)

    def explain(store: Store) -> dict[str, Any]:
        with store.read() as connection:
            settings = read_settings(connection)
        matcher.refresh(embedder.name if embedder else None)
        injection = prepare_injection(store, matcher, embedder, settings, ask, explain=True)
        with store.read() as connection:
            lessons = [candidate.lesson for candidate in injection.candidates]
            cards = lesson_cards(connection, settings, store.now(), actor, lessons)
        return {
            "text": injection.text,
            "lessons": [
                {**card, "used": one.used, "relevance": one.relevance, "basis": one.why}
                for card, one in zip(cards, injection.candidates, strict=True)
            ],
        }

    return await visit.runtime.call(explain)
