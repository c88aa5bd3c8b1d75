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

from lessonbook.app.suggestions.offers import has_moved_on, withdraw_edit_offers
from lessonbook.matching.exchanges import MAX_EDITED_CHARS, exchange_of_edit, visible_text
from lessonbook.openwebui.chat.conversation import plain_id
from lessonbook.openwebui.dialogs.user_messages import in_project, private_messages
from lessonbook.openwebui.host.calls import ChatTab, tab_of_reply
from lessonbook.openwebui.host.chats import MessageTree, branch_to, host_actor, saved_chats_among, text_before_function
from lessonbook.openwebui.host.functions import sharing_valve
from lessonbook.openwebui.runtime import Runtime
from lessonbook.records.actors import User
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
    original: str  # as the model wrote it
    text: str  # as it was last seen
    at: float


def _output_ids(message: dict[str, Any]) -> set[str]:
    return {plain_id(item.get("id")) for item in message.get("output") or () if isinstance(item, dict)} - {""}


def _copies_of(tree: MessageTree, reply: dict[str, Any]) -> list[dict[str, Any]]:
    """Those that "Save As Copy" has made: unlike a regenerated reply, they keep the ids of its parts."""
    siblings = (one for one in tree.values() if one is not reply and one.get("parentId") == reply.get("parentId"))
    return [one for one in siblings if _output_ids(one) & _output_ids(reply)]


class EditWatch:
    def __init__(self, runtime: Runtime, read: Callable[[ChatTab, Said | None], Awaitable[object]]) -> None:
        self._runtime, self._read = runtime, read
        self._replies: dict[tuple[str, str], _WatchedReply] = {}  # by chat and id, the oldest first
        self._changed_at: dict[str, float] = {}  # of each chat, when it was last compared
        self._task: asyncio.Task[None] | None = None

    def watch(self, tab: ChatTab, reply: dict[str, Any]) -> None:
        name, text = plain_id(reply.get("id")), visible_text(reply)
        self._replies.pop((tab.chat_id, name), None)
        if not 0 < len(text) <= MAX_EDITED_CHARS:
            return
        self._replies[tab.chat_id, name] = _WatchedReply(name, tab.chat_id, tab.user_id, text, text, time.time())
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
                    self._replies[chat_id, message["id"]] = after = replace(reply, id=message["id"], text=text)
                    self._runtime.spawn(self._read_edit(app, reply, after, tree))

    async def _is_by_hand(self, reply: _WatchedReply, tree: MessageTree, edited: dict[str, Any], actor: User) -> bool:
        """A function may have replaced the reply, or the model may have continued the chat's last one."""
        if visible_text({"content": await text_before_function(reply.chat_id, edited["id"])}) == reply.text:
            return False
        is_last = all(one.get("parentId") != edited["id"] for one in tree.values())
        asked_again = partial(has_moved_on, actor=actor, chat_id=reply.chat_id, since=reply.at)
        return not (is_last and visible_text(edited).startswith(reply.text) and await self._runtime.call(asked_again))

    async def _read_edit(self, app: Any, before: _WatchedReply, after: _WatchedReply, tree: MessageTree) -> None:
        """A further edit takes the place of the one before, so each is compared with the model's own words."""
        actor, edited, now = await host_actor(before.user_id), tree[after.id], time.time()
        if not await self._is_by_hand(before, tree, edited, actor):
            after.original = after.text
            return
        messages = [*branch_to(tree, before.id)[:-1], {"role": "assistant", "content": before.original}]
        exchange = await asyncio.to_thread(exchange_of_edit, messages, after.text, "edited reply", now, actor.zone)
        await self._runtime.call(partial(withdraw_edit_offers, actor=actor, reply_id=after.id))
        said = None
        if exchange and await sharing_valve():
            name, model = f"{after.id}{EDIT_MARK}{text_key(after.text)}", plain_id(edited.get("model"))
            [said] = await in_project([Said(name, actor, exchange, after.chat_id, model, before.id, at=now)])
        await self._read(await tab_of_reply(app, actor.id, after.chat_id, after.id), said)
