"""What a chat brings to its next turn: the blocks that it was sent with, and the lessons taught or broken in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lessonbook.app.context import Transaction
from lessonbook.app.injection.candidates import InjectionRequest
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.matching.blocks import PrintedBlock, as_printed, print_block, turn_of
from lessonbook.matching.selection import Reader
from lessonbook.matching.successors import later_lessons
from lessonbook.records.actors import Audience
from lessonbook.records.blocks import BlockEntry, Chat, ChatState
from lessonbook.records.lessons import Lesson
from lessonbook.store.chat_states import STATE_LOOKBACK_TURNS, states_at_turns, states_of_note


@dataclass
class EarlierTurns:
    previous: ChatState | None  # of the last turn that we saw
    unmoved: bool  # the turns are numbered as they were then
    unseen: Sequence[str]  # the turns since, apart from the one to be answered
    taught: list[str]
    broken: list[str]  # by this model's earlier answer to this very turn
    blocks: list[PrintedBlock] = field(default_factory=list)  # what is left of them for today's reader, oldest first
    matched: list[str] = field(default_factory=list)  # all that they pointed out, and that this reader may still get
    reworded: list[str] = field(default_factory=list)  # and therefore gone from their blocks
    newer: list[str] = field(default_factory=list)  # taught since, and linked to a lesson that the chat has had


def distant_key(keys: Sequence[str]) -> str:
    """Each state lists all blocks of its request, so only the latest keep theirs, or a chat would grow as a square."""
    return keys[-STATE_LOOKBACK_TURNS - 2] if len(keys) > STATE_LOOKBACK_TURNS + 1 else ""


def _recall(tx: Transaction, request: InjectionRequest, chat: Chat, keys: Sequence[str]) -> EarlierTurns:
    actor, scope = request.actor, request.scope

    def ours(states: list[ChatState]) -> list[ChatState]:
        return [state for state in states if state.user == actor.account or isinstance(actor, Audience)]

    noted = ours(states_of_note(tx.connection, scope, chat.parent_id)) if request.chat_id else []
    parent = next((state for state in noted if chat.parent_id and state.reply_id == chat.parent_id), None)
    # The temporary chats of one tab share an id, so there another branch cannot be told from another chat.
    in_this_chat = (state for state in noted if not chat.temporary or state is parent or state.turn_key in keys)
    taught = [name for state in in_this_chat if state.user == actor.account for name in state.taught]
    siblings = (state for state in noted if state.turn_key == keys[-1] and state.user == actor.account)
    broken = [name for state in siblings if state.model == request.model for name in state.broken]
    if parent and parent.has_blocks:
        return EarlierTurns(parent, parent.turns == len(keys) - 1, (), taught, broken)
    earlier = keys[-STATE_LOOKBACK_TURNS - 1 : -1]
    found = ours(states_at_turns(tx.connection, scope, earlier)) if earlier else []
    previous = max(found, key=lambda state: (state.turns, state.model == request.model, state.at), default=None)
    return EarlierTurns(previous, True, chat.turns[previous.turns if previous else 0 : -1], taught, broken)


def earlier_turns(
    tx: Transaction,
    index: LessonIndex,
    reader: Reader,
    request: InjectionRequest,
    chat: Chat,
    keys: Sequence[str],
    with_book: bool,
) -> EarlierTurns:
    """The blocks are printed again from today's lessons, less those that the reader may no longer get."""
    earlier = _recall(tx, request, chat, keys)
    if (previous := earlier.previous) is None or not previous.blocks:
        return earlier
    ids = dict.fromkeys(entry.lesson_id for block in previous.blocks for entry in (*block.matches, *block.book))
    allowed = {name: one for name, one in index.lessons(tx.connection, list(ids)).items() if reader.may_get(one)}
    # A warning may be for one user only, so it does not pass to another or to an audience.
    warned = previous.user == reader.actor.account and not isinstance(reader.actor, Audience)

    def unchanged(entries: Sequence[BlockEntry]) -> list[Lesson]:
        printed = {
            one.lesson_id: as_printed(one, allowed[one.lesson_id]) for one in entries if one.lesson_id in allowed
        }
        earlier.reworded += [name for name, lesson in printed.items() if lesson is None]
        return [lesson for lesson in printed.values() if lesson]

    by_turn: dict[int, PrintedBlock] = {}
    for block in previous.blocks:
        earlier.matched += [entry.lesson_id for entry in block.matches if entry.lesson_id in allowed]
        turn = turn_of(block, previous, chat, earlier.unmoved)
        if turn is None or turn in by_turn:  # It is gone, or two turns read alike and we cannot tell which is which.
            continue
        warnings = block.warnings if warned and block.model == request.model else ()
        place = block._replace(turn=turn, warnings=warnings)
        by_turn[turn] = print_block(place, unchanged(block.matches), unchanged(block.book if with_book else ()))
    earlier.blocks = [by_turn[turn] for turn in sorted(by_turn) if by_turn[turn].text]
    if chat.may_be_summarised and not all(lesson.shared for lesson in allowed.values()):
        earlier.blocks = []  # That summary is saved with the chat. The host leaves this turn's block out of it.
    earlier.newer = [one.id for name in ids for one in later_lessons(name, reader) if one.id not in ids]
    return earlier
