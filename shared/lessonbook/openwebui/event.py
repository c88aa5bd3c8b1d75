"""
title: Lessonbook Sync
description: Makes the host's own thumbs, provider errors and deletions count in Lessonbook.
required_open_webui_version: 0.10.0
"""

import asyncio
from functools import partial
from typing import Any

from lessonbook.errors import InvalidInputError, StoreError
from lessonbook.learning.failures import record_error
from lessonbook.learning.ratings import rate, unrate_feedback
from lessonbook.learning.replies import get_reply
from lessonbook.lessons.comments import teach_comment
from lessonbook.lessons.erasing import chats_with_text, erase_chats, erase_user
from lessonbook.lessons.teaching import Occasion, Taught
from lessonbook.openwebui.host import (
    chat_is_gone,
    host_feedback,
    is_temporary_chat,
    messages_up_to,
    reply_emitter,
    wake_action,
)
from lessonbook.openwebui.occasion import occasion_of
from lessonbook.openwebui.runtime import LOG, Runtime, toast
from lessonbook.records.privacy import redact
from lessonbook.records.ratings import Reply
from lessonbook.records.text import quoted
from lessonbook.store.database import Store
from lessonbook.store.meta import read_settings
from lessonbook.store.rating_tables import ERRORS

# The host does not send an event twice, so we wait out a store that is away.
_EVENT_RETRY_SECONDS = (5, 60, 600)


def _recorded_reply(reply_id: str, user: str, store: Store) -> Reply | None:
    with store.read() as connection:
        return get_reply(connection, reply_id, user)


def _save_native_thumb(
    feedback_id: str, data: dict[str, Any], reply: Reply, messages: list[dict[str, Any]], store: Store
) -> Occasion:
    up, reason = str(data["rating"]) == "1", str(data.get("reason") or "") or None
    with store.write() as connection:
        settings = read_settings(connection)
        occasion = occasion_of(messages, reply.chat_id, reply.id, reply.model, settings, up)
        rate(
            connection,
            settings,
            store.now(),
            reply.id,
            reply.user,
            up,
            reason=reason,
            prompt=occasion.prompt,
            chat_id=occasion.chat_id,
            feedback_id=feedback_id,
        )
    return occasion


def _save_comment(user: str, occasion: Occasion, comment: str, store: Store) -> Taught | None:
    with store.write() as connection:
        return teach_comment(connection, store.now(), user, occasion, comment)


def _drop_native_thumbs(feedback_id: str | None, user: str | None, store: Store) -> None:
    with store.write() as connection:
        unrate_feedback(connection, read_settings(connection), store.now(), feedback_id=feedback_id, user=user)


def _save_provider_error(data: dict[str, Any], store: Store) -> None:
    with store.write() as connection:
        reply = get_reply(connection, str(data.get("message_id")), str(data.get("user_id")))
        if reply is None:
            return
        logged = record_error(
            connection,
            store.now(),
            reply.model,
            reply.domain,
            str(data.get("message") or ""),
            user=reply.user,
            source="provider",
            reply_id=reply.id,
            redact=partial(redact, settings=read_settings(connection)),
        )
        if is_temporary_chat(reply.chat_id):  # A provider's error may quote the prompt.
            connection.execute(ERRORS.update().where(ERRORS.c.id == logged.id).values(message=""))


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
                self._runtime.trouble(error)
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
                await self._runtime.call(partial(_drop_native_thumbs, subject_id, None))
        elif name == "feedback.deleted_all":
            user = subject_id if subject.get("type") == "user" else None
            await self._runtime.call(partial(_drop_native_thumbs, None, user))
        elif name == "chat.failed":
            await self._runtime.call(partial(_save_provider_error, event.get("data") or {}))
        elif name in ("chat.deleted", "chat.deleted_all", "folder.deleted", "user.deleted"):
            await self._erase(name, subject_id, str((event.get("actor") or {}).get("id") or ""))
        self._runtime.announce()
        if name == "system.startup.completed" or self._runtime.due("wake", 60):
            await wake_action(app)

    async def _take_feedback(self, feedback_id: str, feedback: dict[str, Any], app: Any, first: bool) -> None:
        user, data = feedback["user_id"], feedback["data"]
        chat_id, reply_id = (str(feedback["meta"].get(name) or "") for name in ("chat_id", "message_id"))
        comment = data.get("comment") if str(data.get("rating")) == "-1" else None
        comment = comment.strip() if isinstance(comment, str) else ""

        async def tell(kind: str, text: str) -> None:
            await toast(await reply_emitter(user, chat_id, reply_id), kind, text)

        try:
            reply = await self._runtime.call(partial(_recorded_reply, reply_id, user))
            if reply is None:
                return
            if str(data.get("rating")) not in ("1", "-1"):
                await self._runtime.call(partial(_drop_native_thumbs, feedback_id, None))
                return
            messages = [] if is_temporary_chat(reply.chat_id) else await messages_up_to(reply.chat_id, reply.id)
            occasion = await self._runtime.call(partial(_save_native_thumb, feedback_id, data, reply, messages))
            taught = await self._runtime.call(partial(_save_comment, user, occasion, comment)) if comment else None
        except InvalidInputError as error:
            await tell("error", f"Your comment was not saved as a lesson. {error}")
            return
        except StoreError as error:
            if comment and first:
                await tell("error", f"Your comment is not a lesson yet; Lessonbook will try again. {error}")
            raise
        if taught and taught.lesson.status == "draft":
            await tell("info", "This comment does not say what to do next time, so it stays a draft.")
        elif taught:
            reach = "It is shared already." if taught.lesson.shared else "It reaches only you, on similar requests."
            await tell("success", f"Lesson saved from your comment: {quoted(taught.lesson.text)} {reach}")
            await wake_action(app)  # It embeds and expands the lesson.

    async def _erase(self, name: str, subject_id: str, actor_id: str) -> None:
        chats = [subject_id]
        if name != "chat.deleted":
            # These events do not name the chats that went, and a user may have written in other people's.
            user = actor_id if name == "folder.deleted" else subject_id
            held = await self._runtime.call(partial(chats_with_text, user=user))
            chats = [chat for chat in held if await chat_is_gone(chat, user)]
        if chats:
            await self._runtime.call(partial(erase_chats, chat_ids=chats))
        if name == "user.deleted":
            await self._runtime.call(partial(erase_user, user=subject_id))
