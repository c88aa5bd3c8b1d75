"""Notices that a user has edited a reply.

The host calls no function for that, and keeps no earlier text. So the worker that served a reply holds its words in
memory for a while, and compares them with the saved chat whenever that changes. Nothing of this is stored.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from lessonbook.app.suggestions.offers import has_moved_on
from lessonbook.matching.exchanges import MAX_EDITED_CHARS, exchange_of_edit, visible_text
from lessonbook.openwebui.chat.conversation import plain_id
from lessonbook.openwebui.dialogs.user_messages import in_project, private_messages
from lessonbook.openwebui.host.calls import ChatTab, tab_of_reply
from lessonbook.openwebui.host.chats import MessageTree, branch_to, host_actor, saved_chats_among
from lessonbook.openwebui.host.functions import sharing_valve
from lessonbook.openwebui.runtime import Runtime
from lessonbook.records.offers import EDIT_MARK, Said
from lessonbook.records.text import text_key

WATCH_SECONDS = 3_600
MAX_WATCHED_REPLIES = 2_000
_EDIT_POLL_SECONDS = 2


@dataclass
class _WatchedReply:
    id: str
    chat_id: str
    user_id: str
    text: str
    at: float


def _output_ids(message: dict[str, Any]) -> set[str]:
    return {plain_id(item.get("id")) for item in message.get("output") or () if isinstance(item, dict)} - {""}


def _copies_of(tree: MessageTree, reply: dict[str, Any]) -> list[dict[str, Any]]:
    """Those that "Save As Copy" has made: unlike a regenerated reply, they keep the ids of its parts."""
    siblings = (one for one in tree.values() if one is not reply and one.get("parentId") == reply.get("parentId"))
    return [one for one in siblings if _output_ids(one) & _output_ids(reply)]


def _rewritten_by_function(message: dict[str, Any], before: str) -> bool:
    """The host notes the earlier text when a Filter or an Action replaces a reply, and not when a person does."""
    return bool(message.get("output")) and visible_text({"content": message.get("originalContent")}) == before


class EditWatch:
    def __init__(self, runtime: Runtime, read: Callable[[ChatTab, Said], Awaitable[object]]) -> None:
        self._runtime, self._read = runtime, read
        self._replies: dict[tuple[str, str], _WatchedReply] = {}  # by chat and id, the oldest first
        self._changed_at: dict[str, float] = {}  # of each chat, when it was last compared
        self._task: asyncio.Task[None] | None = None

    def watch(self, tab: ChatTab, reply: dict[str, Any]) -> None:
        name, text = plain_id(reply.get("id")), visible_text(reply)
        self._replies.pop((tab.chat_id, name), None)
        if not 0 < len(text) <= MAX_EDITED_CHARS:
            return
        self._replies[tab.chat_id, name] = _WatchedReply(name, tab.chat_id, tab.user_id, text, time.time())
        if self._task is None or self._task.done():
            self._task = self._runtime.spawn(self._keep_looking(tab.app))

    async def _keep_looking(self, app: Any) -> None:
        while self._replies and not self._runtime.retired:
            await asyncio.sleep(_EDIT_POLL_SECONDS)
            now, latest = time.time(), list(self._replies.items())[-MAX_WATCHED_REPLIES:]
            self._replies = {key: reply for key, reply in latest if now - reply.at < WATCH_SECONDS}
            try:
                await self._look(app, now)
            except Exception as error:
                self._runtime.report_error(error)

    async def _look(self, app: Any, now: float) -> None:
        asked = {chat_id for chat_id, _ in self._replies}
        saved, before = await saved_chats_among(list(asked)), self._changed_at
        self._replies = {key: one for key, one in self._replies.items() if key[0] in saved or key[0] not in asked}
        # The host's times are in whole seconds, so a chat that has just changed is compared once more.
        self._changed_at = {chat_id: at for chat_id, at in saved.items() if at < now - 1}
        for chat_id in (chat_id for chat_id, at in saved.items() if before.get(chat_id) != at):
            await self._compare(app, [reply for reply in self._replies.values() if reply.chat_id == chat_id])

    async def _compare(self, app: Any, replies: list[_WatchedReply]) -> None:
        """They are of one chat."""
        chat_id = replies[0].chat_id
        tree = await private_messages(chat_id, replies[0].user_id)
        for reply in (reply for reply in replies if reply.id in tree):
            copies = [one for one in _copies_of(tree, tree[reply.id]) if (chat_id, one["id"]) not in self._replies]
            for message in (tree[reply.id], *copies):
                if (text := visible_text(message)) != reply.text:
                    self._replies[chat_id, message["id"]] = replace(reply, id=message["id"], text=text)
                    if not _rewritten_by_function(message, reply.text):
                        self._runtime.spawn(self._read_edit(app, reply, tree, message))

    async def _read_edit(self, app: Any, reply: _WatchedReply, tree: MessageTree, edited: dict[str, Any]) -> None:
        actor, text, now = await host_actor(reply.user_id), visible_text(edited), time.time()
        asked_again = partial(has_moved_on, actor=actor, chat_id=reply.chat_id, since=reply.at)
        if text.startswith(reply.text) and await self._runtime.call(asked_again):  # The model may have continued it.
            return
        messages = [*branch_to(tree, reply.id)[:-1], {"role": "assistant", "content": reply.text}]
        exchange = await asyncio.to_thread(exchange_of_edit, messages, text, "edited reply", now, actor.zone)
        if exchange and await sharing_valve():
            name, model = f"{edited['id']}{EDIT_MARK}{text_key(text)}", plain_id(edited.get("model"))
            [said] = await in_project([Said(name, actor, exchange, reply.chat_id, model, reply.id, at=now)])
            await self._read(await tab_of_reply(app, actor.id, reply.chat_id, edited["id"]), said)
