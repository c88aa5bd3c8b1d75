"""Queries on the blocks that each request of a chat had."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, TextClause, bindparam, select

from lessonbook.records.blocks import Block, BlockEntry, ChatState
from lessonbook.records.ratings import Reply
from lessonbook.store.tables import CHAT_STATES

# So many turns are searched for the last one that we saw.
STATE_LOOKBACK_TURNS = 8

_IN_SCOPE = select(CHAT_STATES).where(CHAT_STATES.c.scope == bindparam("scope"))
_STATES_BY_KEY = _IN_SCOPE.where(
    CHAT_STATES.c.turn_key.in_(bindparam("keys", expanding=True)), CHAT_STATES.c.blocks != ""
)
_STATES_OF_NOTE = _IN_SCOPE.where(
    (CHAT_STATES.c.reply_id == bindparam("parent")) | (CHAT_STATES.c.taught != "") | (CHAT_STATES.c.broken != "")
)
# Both databases spell this alike, where SQLAlchemy's construct is one per dialect.
_SAVE_CHAT_STATE = TextClause(
    "INSERT INTO lessonbook_chat_states (scope, turn_key, reply_id, model, user_id, turns, blocks, taught, broken, at)"
    " VALUES (:scope, :turn_key, :reply_id, :model, :user, :turns, :blocks, '', '', :at)"
    " ON CONFLICT (scope, turn_key, reply_id, model, user_id) DO UPDATE SET blocks = excluded.blocks, at = excluded.at"
)


def _chat_state_from_row(row: Row[Any]) -> ChatState:
    subject, stored = json.loads(row.blocks) if row.blocks else ((), ())
    blocks = tuple(
        Block(
            turn,
            anchor,
            model,
            tuple(map(BlockEntry._make, matches)),
            tuple(map(BlockEntry._make, book)),
            tuple(map(tuple, warnings)),
            tuple(stressed),
        )
        for turn, anchor, model, matches, book, warnings, stressed in stored
    )
    place = row.scope, row.turn_key, row.reply_id, row.model, row.user_id, row.turns
    taught, broken = tuple(row.taught.split()), tuple(row.broken.split())
    return ChatState(*place, blocks, tuple(subject), taught, row.at, broken, has_blocks=bool(row.blocks))


def states_at_turns(connection: Connection, scope: str, keys: Sequence[str]) -> list[ChatState]:
    return [_chat_state_from_row(row) for row in connection.execute(_STATES_BY_KEY, {"scope": scope, "keys": keys})]


def states_of_note(connection: Connection, scope: str, parent_id: str) -> list[ChatState]:
    """Of a chat's requests, the one for that reply and those on whose replies a lesson was taught or broken."""
    rows = connection.execute(_STATES_OF_NOTE, {"scope": scope, "parent": parent_id or None})
    return [_chat_state_from_row(row) for row in rows]


def save_chat_state(connection: Connection, state: ChatState) -> None:
    blocks = json.dumps([state.subject, state.blocks], separators=(",", ":"))
    connection.execute(_SAVE_CHAT_STATE, {**vars(state), "blocks": blocks})
    if state.distant_key:
        connection.execute(
            CHAT_STATES.update().filter_by(scope=state.scope, turn_key=state.distant_key).values(blocks="")
        )


def note_taught_on(connection: Connection, reply: Reply, lesson_id: str) -> None:
    """So that the rest of that chat has the lesson, whether or not it matches."""
    request = CHAT_STATES.update().filter_by(scope=reply.chat_id, reply_id=reply.id, user_id=reply.user)
    connection.execute(request.values(taught=CHAT_STATES.c.taught + f" {lesson_id}"))


def note_broken(connection: Connection, reply: Reply, lesson_ids: Sequence[str]) -> None:
    """So that another answer to the same turn has them stressed."""
    request = CHAT_STATES.update().filter_by(scope=reply.chat_id, reply_id=reply.id, user_id=reply.user)
    connection.execute(request.values(broken=" ".join(lesson_ids)))


def taught_on(connection: Connection, reply: Reply) -> list[str]:
    query = select(CHAT_STATES.c.taught).filter_by(scope=reply.chat_id, reply_id=reply.id, user_id=reply.user)
    return " ".join(connection.scalars(query)).split()
