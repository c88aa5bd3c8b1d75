"""What a reply was given and why, the user's verdicts on that, and what a prompt would be given."""

import asyncio
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from lessonbook.app.browse import ReplyView, open_reply, view_lessons
from lessonbook.app.chat import inject_into_chat
from lessonbook.app.context import Context
from lessonbook.app.inject import InjectionRequest
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.app.rate import Thumb, judge_reply, occasion_of
from lessonbook.app.whole_book import BOOK_REASON_NOTES
from lessonbook.openwebui.conversation import conversation_of
from lessonbook.openwebui.embedder import host_embedder
from lessonbook.openwebui.host import base_model_of, own_chat_messages
from lessonbook.openwebui.page.browsing import lesson_card
from lessonbook.openwebui.page.visit import ThisVisit, Visit
from lessonbook.records.blocks import Chat
from lessonbook.records.checks import NameOrBlank, TrimmedText
from lessonbook.records.ratings import Conversation, Verdict

_TRY_EMBED_SECONDS = 10
# Indexing 10,000 lessons takes seconds, and people try several prompts in a row.
_KEEP_INDEX_SECONDS = 300


class RatingChange(BaseModel):
    reply: NameOrBlank = ""
    thumb: Thumb = "keep"
    id: NameOrBlank = ""  # the lesson that the verdict is on
    verdict: Literal["none", Verdict] = "none"


class PromptTrial(BaseModel):
    prompt: Annotated[TrimmedText, Field(min_length=1)]
    model: NameOrBlank = ""


async def _own_reply(visit: Visit, reply_id: str) -> tuple[ReplyView, Conversation]:
    """The prompt comes out of the host's copy of the chat, never out of the request."""
    view = await visit.run(lambda context: open_reply(context, visit.actor, reply_id))
    messages = await own_chat_messages(view.reply.chat_id, visit.actor.id, reply_id)
    return view, conversation_of(messages, view.reply.chat_id, reply_id)


async def page_reply(visit: ThisVisit, reply: NameOrBlank = "") -> dict[str, Any]:
    view, conversation = await _own_reply(visit, reply)
    occasion = await visit.run(lambda context: occasion_of(context, visit.actor, conversation, up=False))
    rating, given = view.rating, view.reply.given
    verdicts = rating.verdicts if rating else {}
    lessons = [
        {
            **lesson_card(visit.actor, view.lessons[name]),
            **vars(one),
            "verdict": verdicts.get(name),
            "judged": name in view.judged,
        }
        for one in given
        if (name := one.lesson_id) in view.lessons
    ]
    return {
        "model": view.reply.model,
        "at": view.reply.at,
        "chat_id": occasion.chat_id,
        "prompt": occasion.prompt,
        "lessons": lessons,
        "gone": len(given) - len(lessons),
        "thumb": "none" if rating is None else "up" if rating.up else "down",
    }


async def page_rate(visit: ThisVisit, change: RatingChange) -> dict[str, Any]:
    _, conversation = await _own_reply(visit, change.reply)
    verdict = None if change.verdict == "none" else change.verdict
    await visit.run(lambda context: judge_reply(context, visit.actor, conversation, change.thumb, change.id, verdict))
    return await page_reply(visit, change.reply)


async def page_try(visit: ThisVisit, trial: PromptTrial) -> dict[str, Any]:
    """The Filter's own choice, made with a passing index. Nothing is recorded."""
    app, actor = visit.request.app, visit.actor
    request = InjectionRequest("", trial.prompt, actor, trial.model, base_model_of(app, trial.model))
    index = visit.indexes.get(actor) or await visit.run(lambda context: LessonIndex(context.store, only_for=actor))
    if actor not in visit.indexes:
        visit.indexes.clear()
        visit.indexes[actor] = index
        asyncio.get_running_loop().call_later(_KEEP_INDEX_SECONDS, visit.indexes.pop, actor, None)

    def explain(context: Context) -> dict[str, Any]:
        index.refresh(context.embedder.name if context.embedder else None)
        chosen = inject_into_chat(context, index, request, Chat([trial.prompt], [0]), api_client=False, explain=True)
        injection = chosen.injection
        views = view_lessons(context, actor, [candidate.lesson for candidate in injection.candidates])
        lessons = [
            {**lesson_card(actor, view), "used": one.used, "relevance": one.relevance, "basis": one.why}
            for view, one in zip(views, injection.candidates, strict=True)
        ]
        in_book = {lesson.id for lesson in chosen.new_book}
        return {
            "text": injection.text,
            "lessons": [{**card, "in_book": card["id"] in in_book} for card in lessons],
            "book": len(in_book),
            "book_note": BOOK_REASON_NOTES[chosen.book_reason],
        }

    return await visit.run(explain, await host_embedder(app, _TRY_EMBED_SECONDS))
