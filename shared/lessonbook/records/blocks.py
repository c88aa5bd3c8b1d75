"""What we remember of a chat's blocks, so that later requests repeat them: of lessons and prompts, no words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class BlockEntry(NamedTuple):
    lesson_id: str
    checksum: int  # of the line that was printed
    with_when: bool  # a `when` that a model writes later must not change a line that was sent


class Block(NamedTuple):
    turn: int  # among the user's messages
    anchor: str  # a checksum of that message, by which it is found again if earlier ones are dropped
    model: str  # that the warnings are about
    matches: tuple[BlockEntry, ...] = ()
    book: tuple[BlockEntry, ...] = ()
    warnings: tuple[tuple[str, str], ...] = ()  # the kind of each known issue, and its line
    stressed: tuple[str, ...] = ()  # the ids of the matches that stand under a heading of their own


@dataclass(frozen=True)
class ChatState:
    """The blocks of one request. `scope` is its chat's id or, for a client that sends none, stands for its user."""

    scope: str
    turn_key: str  # a hash of the user's turns so far
    reply_id: str
    model: str
    user: str
    turns: int
    blocks: tuple[Block, ...] = ()
    subject: tuple[str, ...] = ()  # the lessons that were pointed out for this turn
    taught: tuple[str, ...] = ()  # the lessons that were then taught on its reply
    at: float = 0.0
    broken: tuple[str, ...] = ()  # the lessons that its reply went against
    has_blocks: bool = True  # False once the chat has gone far beyond this request, and its blocks were dropped
    distant_key: str = ""  # when it is saved: the earlier turn whose requests now lose their blocks


@dataclass(frozen=True)
class Chat:
    """The user's side of a chat, as an interface read it. The last turn is the one to be answered."""

    turns: Sequence[str]
    tokens_since: Sequence[int]  # for each turn, the size of all messages from that one on
    parent_id: str = ""  # of the reply that the last turn answers, if the client says
    fixed_tokens: int = 0  # of the tools, and of all that comes before the first turn
    tokens_after: int = 0  # of the messages after the last turn, as in a tool loop
    temporary: bool = False
    may_be_summarised: bool = False  # during this reply, the host may have a model sum up the earlier turns
