"""The host's events, which event_sync.py hands over: its own thumbs, provider errors and deletions."""

import asyncio
from functools import partial
from typing import Any

from lessonbook.app.known_issues.failures import log_provider_error
from lessonbook.app.lessons.comments import clear_comment, note_praise, teach_comment
from lessonbook.app.lessons.languages import interface_language
from lessonbook.app.ratings.rate import rate_reply, recorded_reply, remove_host_ratings
from lessonbook.app.retention.erase import chats_with_text, erase_chats, erase_user
from lessonbook.app.retention.known_chats import chats_once_on
from lessonbook.errors import CredentialError, InvalidInputError, StoreError
from lessonbook.openwebui.chat.conversation import placed_conversation, plain_id
from lessonbook.openwebui.dialogs.capturing import Capturer
from lessonbook.openwebui.dialogs.toasts import Teacher, taught_toast
from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.host.calls import host_feedback, host_groups, is_temporary_chat, reply_emitter, tab_of_reply
from lessonbook.openwebui.host.chats import branch_to, chat_messages, host_actor, own_chat_messages, saved_chats_among
from lessonbook.openwebui.host.functions import sharing_valve
from lessonbook.openwebui.host.identity import host_identity
from lessonbook.openwebui.runtime import Runtime, Wake, toast
from lessonbook.openwebui.sweeping import erase_deleted_messages, may_erase, note_new_chats
from lessonbook.records.actors import User
from lessonbook.records.language import say, speak
from lessonbook.records.text import quoted

# After these the engine is woken at once: to load the lessons, or to note the `sharing` valve and the host's groups.
_WAKING_EVENTS = ("system.startup.completed", "function.valves_updated", "group.created", "group.deleted")


_DELETING_EVENTS = ("message.deleted", "chat.deleted", "chat.deleted_all", "folder.deleted", "user.deleted")
_NOT_A_LESSON = "Your comment was not saved as a lesson."


class HostEvents:
    """Ratings and errors count only for replies that the Filter recorded, and only for the user who got them.

    A comment teaches also where there is no record, if the chat is the user's own.
    """

    def __init__(self, runtime: Runtime, capturer: Capturer, wake: Wake) -> None:
        self._runtime, self._capturer, self._wake = runtime, capturer, wake
        # One click gives two events, in any order. Each reads the rating as it stands, and they take turns.
        self._turn = asyncio.Lock()

    async def take(self, event: dict[str, Any], app: Any, first: bool) -> None:
        """Raises StoreError if the event should come again later."""
        try:
            await self._handle(event, app, first)
        except Exception as error:
            self._runtime.report_error(error)
            if isinstance(error, StoreError):
                raise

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
        elif name in _DELETING_EVENTS and await may_erase(self._runtime):
            await self._erase(str(name), subject_id, event)
        if name in _WAKING_EVENTS or self._runtime.due("wake", 60):
            self._wake(app)

    async def _take_feedback(self, feedback_id: str, feedback: dict[str, Any], app: Any, first: bool) -> None:
        actor, data = await host_actor(feedback["user_id"]), feedback["data"]
        chat_id, reply_id = (plain_id(feedback["meta"].get(name)) for name in ("chat_id", "message_id"))
        thumb, comment = str(data.get("rating")), data.get("comment")
        cleared = isinstance(comment, str) and not comment.strip()
        comment = comment.strip() if isinstance(comment, str) else ""

        async def tell(kind: str, text: str) -> None:
            await toast(await reply_emitter(actor.id, chat_id, reply_id), kind, text)

        try:
            speak(await self._runtime.call(partial(interface_language, user=actor.id)))
            if cleared and (gone := await self._runtime.call(lambda context: clear_comment(context, actor, reply_id))):
                await tell("info", f"{say('Lesson withdrawn with its comment')}: {quoted(gone.text)}")
            reply = await self._runtime.call(lambda context: recorded_reply(context, actor, reply_id))
            if thumb not in ("1", "-1"):
                await self._runtime.call(partial(remove_host_ratings, feedback_id=feedback_id))
                return
            if reply:
                chat_id, model = reply.chat_id, reply.model
                tree = {} if is_temporary_chat(chat_id) else await chat_messages(chat_id)
            elif comment and reply_id in (tree := await own_chat_messages(chat_id, actor.id)):
                model = plain_id(tree[reply_id].get("model"))
            else:
                return
            where = await placed_conversation(branch_to(tree, reply_id), chat_id, reply_id, actor.id, model)
            up, reason = thumb == "1", str(data.get("reason") or "") or None
            if reply:
                await self._runtime.call(lambda context: rate_reply(context, actor, where, up, reason, feedback_id))
            if comment and up:
                await self._runtime.call(lambda context: note_praise(context, actor, reply_id, comment))
            teach_it = partial(teach_comment, actor=actor, conversation=where, comment=comment)
            taught = await self._runtime.call(teach_it, attended=True) if comment and not up else None
        except CredentialError as error:
            await tell(
                "error", f"{say(_NOT_A_LESSON)} {say(str(error))} {say('Add it on the Lessons page to confirm.')}"
            )
            return
        except InvalidInputError as error:
            await tell("error", f"{say(_NOT_A_LESSON)} {say(str(error))}")
            return
        except StoreError as error:
            if comment and thumb == "-1" and first:
                await tell("error", f"{say('Your comment is not a lesson yet; Lessonbook will try again.')} {error}")
            raise
        self._runtime.spawn(note_new_chats(self._runtime, actor.id))
        if taught and taught.lesson.status == "draft":
            await tell("info", say("This comment does not say what to do next time, so it stays a draft."))
        elif taught:
            in_use = taught.lesson.status == "active"
            teacher = Teacher(actor, await host_groups(actor.id), where.place)
            await tell(
                "success" if in_use else "info", taught_toast(taught, say("Lesson saved from your comment"), teacher)
            )
            self._wake(app)  # It embeds and expands the lesson.
            if taught.new and await sharing_valve():
                tab = await tab_of_reply(app, actor.id, chat_id, reply_id)
                self._runtime.spawn(self._capturer.after_teaching(tab, taught.lesson.id, reply_id, model))

    async def _take_provider_error(self, data: dict[str, Any]) -> None:
        actor, reply_id = User(str(data.get("user_id"))), str(data.get("message_id"))
        if reply := await self._runtime.call(lambda context: recorded_reply(context, actor, reply_id)):
            error, saved = str(data.get("message") or ""), not is_temporary_chat(reply.chat_id)
            await self._runtime.call(lambda context: log_provider_error(context, reply, error, keep_words=saved))
            if saved and in_host():
                self._runtime.spawn(note_new_chats(self._runtime, actor.id, reply.chat_id))

    async def _erase(self, name: str, subject_id: str, event: dict[str, Any]) -> None:
        if name == "message.deleted":
            await erase_deleted_messages(self._runtime, plain_id((event.get("data") or {}).get("chat_id")))
            return
        if name == "chat.deleted":
            await self._runtime.call(partial(erase_chats, chat_ids=[subject_id]))
            return
        # These events do not name the chats that went, and a user may have written in other people's.
        user = plain_id((event.get("actor") or {}).get("id")) if name == "folder.deleted" else subject_id
        held = await self._runtime.call(partial(chats_with_text, user=user))
        try:
            present = set(await saved_chats_among(held)) if in_host() else set(held)
        except Exception as error:  # The sweep finds them later.
            self._runtime.report_error(error)
            present = set(held)
        gone = [chat for chat in held if chat not in present and not chat.startswith("channel:")]
        if gone and name == "folder.deleted":
            gone = await self._runtime.call(partial(chats_once_on, host=await host_identity(), chat_ids=gone))
        if gone:
            await self._runtime.call(partial(erase_chats, chat_ids=gone))
        if name == "user.deleted" and subject_id:
            await self._runtime.call(partial(erase_user, user=subject_id))
