"""Where a chat's blocks stand, and whether a model still has them in mind."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lessonbook.matching.rendering import lesson_entry, render_block
from lessonbook.matching.room import Room
from lessonbook.matching.tokens import text_tokens
from lessonbook.records.blocks import Block, BlockEntry, Chat, ChatState
from lessonbook.records.lessons import Lesson
from lessonbook.records.window import Window

# Models follow a preference from ten turns back far less often than a reminder (PrefEval), so a lesson that matches
# again is repeated once its block is further away than either of these. Untuned.
NEAR_TURNS = 5
NEAR_TOKENS = 5_000


@dataclass(frozen=True)
class PrintedBlock:
    place: Block  # what is stored of it
    matches: Sequence[Lesson]
    book: Sequence[Lesson]
    text: str
    tokens: int


def _turn_hash(salt: str, turn: str, size: int) -> str:
    return hashlib.blake2b(f"{salt}\0{turn}".encode(errors="replace"), digest_size=size).hexdigest()


def turn_keys(scope: str, turns: Sequence[str]) -> list[str]:
    """For each turn, a hash of the chat up to it. Requests of one branch share those of the turns that they share."""
    keys = [scope]
    for turn in turns:
        keys.append(_turn_hash(keys[-1], turn, 8))
    return keys[1:]


def turn_anchor(scope: str, turn: str) -> str:
    return _turn_hash(scope, turn, 3)


def block_entry(lesson: Lesson) -> BlockEntry:
    return BlockEntry(lesson.id, zlib.crc32(lesson_entry(lesson).encode()), bool(lesson.printed_when))


def as_printed(entry: BlockEntry, lesson: Lesson) -> Lesson | None:
    """The lesson as that entry printed it, or None if it has been changed since."""
    printed = lesson if entry.with_when or not lesson.when else replace(lesson, when="")
    return printed if block_entry(printed) == entry else None


def turn_of(block: Block, state: ChatState, chat: Chat, unmoved: bool) -> int | None:
    """Where a block stands now; None if its turn is gone. Unless `unmoved`, the client has dropped earlier turns."""
    if unmoved:
        return block.turn
    earlier = reversed(range(len(chat.turns) - 1))
    return next((at for at in earlier if turn_anchor(state.scope, chat.turns[at]) == block.anchor), None)


def print_block(
    place: Block, matches: Sequence[Lesson], book: Sequence[Lesson], after_request: bool = False
) -> PrintedBlock:
    warnings = [line for _, line in place.warnings]
    text = render_block(matches, warnings, book=book, stressed=place.stressed, after_request=after_request)
    place = place._replace(matches=tuple(map(block_entry, matches)), book=tuple(map(block_entry, book)))
    return PrintedBlock(place, matches, book, text, text_tokens(text))


def is_near(block: Block, chat: Chat) -> bool:
    between = chat.tokens_since[block.turn] - chat.tokens_since[-1]
    return len(chat.turns) - 1 - block.turn <= NEAR_TURNS and between <= NEAR_TOKENS


def blocks_inside(blocks: Sequence[PrintedBlock], room: Room, new_tokens: int) -> list[PrintedBlock]:
    """Those that the model surely reads beside a new block of that size. They are the latest."""
    inside: list[PrintedBlock] = []
    tokens = new_tokens
    for block in reversed(blocks):
        tokens += block.tokens
        if not room.holds(block.place.turn, tokens):
            break
        inside.insert(0, block)
    return inside


def blocks_to_send(
    blocks: Sequence[PrintedBlock], inside: Sequence[PrintedBlock], window: Window, model: str
) -> list[PrintedBlock]:
    """A block outside a known window is of no use, and could make the request too long.

    An unknown window may well be large, so there a block that this model has had stays, for the provider's cache.
    """
    outside = blocks[: len(blocks) - len(inside)]
    return [*(block for block in outside if window.overflow == "unknown" and block.place.model == model), *inside]
