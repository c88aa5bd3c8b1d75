"""What a reply was given and why, and the user's verdicts on that."""

from typing import Any, Literal

from pydantic import BaseModel

from lessonbook.app.lessons.browse import ReplyView, open_reply
from lessonbook.app.ratings.rate import Thumb, judge_reply, occasion_of
from lessonbook.openwebui.chat.conversation import conversation_of
from lessonbook.openwebui.host.chats import branch_to, own_chat_messages
from lessonbook.openwebui.page.browsing import lesson_card
from lessonbook.openwebui.page.visit import ThisVisit, Visit
from lessonbook.records.checks import NameOrBlank
from lessonbook.records.ratings import Conversation, Verdict


class RatingChange(BaseModel):
    reply: NameOrBlank = ""
    thumb: Thumb = "keep"
    id: NameOrBlank = ""  # the lesson that the verdict is on
    verdict: Literal["none", Verdict] = "none"


async def _own_reply(visit: Visit, reply_id: str) -> tuple[ReplyView, Conversation]:
    """The prompt comes out of the host's copy of the chat, never out of the request."""
    view = await visit.run(lambda context: open_reply(context, visit.actor, reply_id))
    messages = branch_to(await own_chat_messages(view.reply.chat_id, visit.actor.id), reply_id)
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
            "finding": view.checks[name].finding if name in view.checks else None,
            "overruled": name in view.checks and view.checks[name].overruled,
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
        "left_out": [
            lesson_card(visit.actor, view.lessons[name]) for name in view.reply.left_out if name in view.lessons
        ],
        "gone": len(given) - len(lessons),
        "thumb": "none" if rating is None else "up" if rating.up else "down",
    }


async def page_rate(visit: ThisVisit, change: RatingChange) -> dict[str, Any]:
    _, conversation = await _own_reply(visit, change.reply)
    verdict = None if change.verdict == "none" else change.verdict
    await visit.run(lambda context: judge_reply(context, visit.actor, conversation, change.thumb, change.id, verdict))
    return await page_reply(visit, change.reply)
