"""
title: Lessonbook Sync
description: Makes the host's own thumbs, provider errors and deletions count in Lessonbook.
required_open_webui_version: 0.10.0
"""

import asyncio
from functools import partial
from typing import Any

from lessonbook.app.correct import teach_comment
from lessonbook.app.erase import chats_with_text, erase_chats, erase_user
from lessonbook.app.failures import log_provider_error
from lessonbook.app.rate import rate_reply, recorded_reply, remove_host_ratings
from lessonbook.errors import InvalidInputError, StoreError
from lessonbook.openwebui.conversation import conversation_of
from lessonbook.openwebui.host import (
    chat_is_gone,
    host_feedback,
    is_temporary_chat,
    messages_up_to,
    reply_emitter,
    wake_action,
)
from lessonbook.openwebui.runtime import LOG, Runtime, toast
from lessonbook.records.actors import User
from lessonbook.records.text import quoted

# The host does not send an event twice, so we wait out a store that is away.
_EVENT_RETRY_SECONDS = (5, 60, 600)
# After these the Action is woken at once: to mount its page, or to note the `sharing` valve and the host's groups.
_WAKING_EVENTS = ("system.startup.completed", "function.valves_updated", "group.created", "group.deleted")


class Event:
    """Ratings and errors count only for replies that the Filter recorded, and only for the user who got them."""

    def __init__(self) -> None:
        self._runtime = Runtime("event_sync.py")
        # One click gives two events, in any order. Each reads the rating as it stands, and they take turns.
        self._turn = asyncio.Lock()

    async def event(self, event: dict[str, Any], __app__: Any = None) -> None:
        for attempt, seconds in enumerate((*_EVENT_RETRY_SECONDS, None)):
            try:
                return await self._handle(event, __app__, first=not attempt)
            except Exception as error:
                self._runtime.report_error(error)
                if seconds is None or not isinstance(error, StoreError):
                    subject = (event.get("subject") or {}).get("id")
                    LOG.warning("event_sync.py: gave up on the event %s of %s.", event.get("event"), subject)
                    break
                await asyncio.sleep(seconds)
        return None

    async def _handle(self, event: dict[str, Any], app: Any, first: bool) -> None:
        name, subject = event.get("event"), event.get("subject") or {}
        subject_id = str(subject.get("id") or "")
        if name in ("feedback.created", "feedback.updated"):
            async with self._turn:
                if feedback := await host_feedback(subject_id):
                    await self._take_feedback(subject_id, feedback, app, first)
        elif name == "feedback.deleted":
            async with self._turn:
                await self._runtime.call(partial(remove_host_ratings, feedback_id=subject_id))
        elif name == "feedback.deleted_all":
            user = subject_id if subject.get("type") == "user" else None
            await self._runtime.call(partial(remove_host_ratings, user=user))
        elif name == "chat.failed":
            await self._take_provider_error(event.get("data") or {})
        elif name in ("chat.deleted", "chat.deleted_all", "folder.deleted", "user.deleted"):
            await self._erase(name, subject_id, str((event.get("actor") or {}).get("id") or ""))
        self._runtime.announce()
        if name in _WAKING_EVENTS or self._runtime.due("wake", 60):
            await wake_action(app)

    async def _take_feedback(self, feedback_id: str, feedback: dict[str, Any], app: Any, first: bool) -> None:
        actor, data = User(feedback["user_id"]), feedback["data"]
        chat_id, reply_id = (str(feedback["meta"].get(name) or "") for name in ("chat_id", "message_id"))
        comment = data.get("comment") if str(data.get("rating")) == "-1" else None
        comment = comment.strip() if isinstance(comment, str) else ""

        async def tell(kind: str, text: str) -> None:
            await toast(await reply_emitter(actor.id, chat_id, reply_id), kind, text)

        try:
            reply = await self._runtime.call(lambda context: recorded_reply(context, actor, reply_id))
            if reply is None:
                return
            if str(data.get("rating")) not in ("1", "-1"):
                await self._runtime.call(partial(remove_host_ratings, feedback_id=feedback_id))
                return
            messages = [] if is_temporary_chat(reply.chat_id) else await messages_up_to(reply.chat_id, reply.id)
            conversation = conversation_of(messages, reply.chat_id, reply.id)
            up, reason = str(data["rating"]) == "1", str(data.get("reason") or "") or None
            await self._runtime.call(lambda context: rate_reply(context, actor, conversation, up, reason, feedback_id))
            teach_it = partial(teach_comment, actor=actor, conversation=conversation, comment=comment)
            taught = await self._runtime.call(teach_it, attended=True) if comment else None
        except InvalidInputError as error:
            await tell("error", f"Your comment was not saved as a lesson. {error}")
            return
        except StoreError as error:
            if comment and first:
                await tell("error", f"Your comment is not a lesson yet; Lessonbook will try again. {error}")
            raise
        if taught and taught.lesson.status == "draft":
            await tell("info", "This comment does not say what to do next time, so it stays a draft.")
        elif taught and taught.lesson.status == "paused":
            await tell("info", f"Not in use: {quoted(taught.lesson.text)} {taught.remark}")
        elif taught:
            readers = "It is shared already." if taught.lesson.shared else "It reaches only you, on similar requests."
            await tell(
                "success",
                f"Lesson saved from your comment: {quoted(taught.lesson.text)} {readers} {taught.remark}".strip(),
            )
            await wake_action(app)  # It embeds and expands the lesson.

    async def _take_provider_error(self, data: dict[str, Any]) -> None:
        actor, reply_id = User(str(data.get("user_id"))), str(data.get("message_id"))
        if reply := await self._runtime.call(lambda context: recorded_reply(context, actor, reply_id)):
            error, saved = str(data.get("message") or ""), not is_temporary_chat(reply.chat_id)
            await self._runtime.call(lambda context: log_provider_error(context, reply, error, keep_words=saved))

    async def _erase(self, name: str, subject_id: str, actor_id: str) -> None:
        chats = [subject_id]
        if name != "chat.deleted":
            # These events do not name the chats that went, and a user may have written in other people's.
            user = actor_id if name == "folder.deleted" else subject_id
            held = await self._runtime.call(partial(chats_with_text, user=user))
            chats = [chat for chat in held if await chat_is_gone(chat, user)]
        if chats:
            await self._runtime.call(partial(erase_chats, chat_ids=chats))
        if name == "user.deleted" and subject_id:
            await self._runtime.call(partial(erase_user, user=subject_id))
