"""What goes into one turn's block, given what the model can still read of the earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from lessonbook.app.checks.violations import habits_of
from lessonbook.app.context import Transaction
from lessonbook.app.injection.candidates import (
    MAX_RANKED,
    Injection,
    InjectionRequest,
    always_matches,
    choose_candidates,
    error_matches,
    matches_given,
    may_stress,
    oldest_first,
)
from lessonbook.app.injection.earlier_turns import EarlierTurns, distant_key
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.injection.whole_book import WHOLE_BOOK_REASONS, BookReason, rest_of_book
from lessonbook.app.known_issues.warnings import known_issues_for, with_habit
from lessonbook.matching.blocks import PrintedBlock, blocks_inside, blocks_to_send, is_near, print_block, turn_anchor
from lessonbook.matching.passages import texts_to_embed
from lessonbook.matching.room import Room
from lessonbook.matching.selection import Candidate, Reader
from lessonbook.matching.small_talk import MAX_EARLIER_TURNS, is_small_talk, subject_turn
from lessonbook.records.blocks import Block, ChatState
from lessonbook.records.lessons import Lesson, Match
from lessonbook.records.ratings import KnownIssue, Placement, Reply, background_lesson
from lessonbook.records.text import clipped
from lessonbook.records.window import BookSize, WindowUse

# Turns that we never saw, as in a copied chat, are matched with the next one: this much of each.
_UNSEEN_TURN_CHARS = 2_000


@dataclass(frozen=True)
class ChatInjection:
    """`injection.text` is this turn's own block, and its `lessons` are all that the model can read, matches first."""

    injection: Injection
    blocks: dict[int, str]  # by the number of the user's turn
    reply: Reply
    state: ChatState | None  # None if there is nothing to remember
    book_reason: BookReason
    use: WindowUse
    closing: str = ""  # this turn's block, if it is not among `blocks` because it must end the request
    new_book: tuple[Lesson, ...] = ()  # the lessons that this turn carries beside its matches
    has_lessons: bool = True  # False only if the model is untested and the reader gets no lesson at all


@dataclass(frozen=True)
class ChatTurn:
    """All that this turn's block is chosen from. `ranked` and `domain` are filled in once the embedder has answered."""

    request: InjectionRequest
    index: LessonIndex
    reader: Reader
    room: Room
    keys: Sequence[str]
    earlier: EarlierTurns
    book_reason: BookReason
    ranked: Sequence[Match] = ()
    domain: str = ""

    @property
    def gets_book(self) -> bool:
        has_subject = bool(self.request.attachments) or not is_small_talk(self.request.prompt)
        return has_subject and self.book_reason in WHOLE_BOOK_REASONS

    @property
    def unseen_turns(self) -> list[str]:
        return [clipped(text, _UNSEEN_TURN_CHARS) for text in self.earlier.unseen[-MAX_EARLIER_TURNS:]]

    @property
    def texts_to_embed(self) -> list[str]:
        if not self.index.uses_vectors(self.request.actor):
            return []
        return texts_to_embed(self.request.prompt, self.request.attachments, self.unseen_turns)


@dataclass(frozen=True)
class BlockChoice:
    block: PrintedBlock
    candidates: list[Candidate]
    issues: list[KnownIssue]
    book_size: BookSize | None


def _certain_matches(tx: Transaction, turn: ChatTurn, inside: Sequence[PrintedBlock]) -> list[Match]:
    """The lessons that belong in this request although the words of its last turn may not match them."""
    request, earlier = turn.request, turn.earlier
    readable = {lesson.id for block in inside for lesson in block.matches}
    reasons = dict.fromkeys(earlier.newer, "follows an older lesson of this chat")
    if earlier.previous and subject_turn(request.prompt, request.previous):
        reasons |= dict.fromkeys(earlier.previous.subject, "follows up on an earlier message")
    reasons |= {name: "taught in this chat" for name in earlier.taught if name not in earlier.matched}
    reasons |= dict.fromkeys(earlier.broken, "an earlier answer to this message broke it")
    matching = {match.lesson_id for match in turn.ranked if match.relevance >= tx.settings.min_relevance}
    lost = [name for name in (*earlier.matched, *earlier.reworded) if name not in readable and name not in matching]
    # Of two entries for one lesson, the later counts.
    return [
        *(Match(name, 0.0, "given earlier in this chat", pinned=True, carried=True) for name in lost),
        *(error_matches(tx, request, turn.ranked) if request.tools else ()),
        *always_matches(turn.index, request.actor),
        *(Match(name, 0.0, basis, pinned=True) for name, basis in reasons.items()),
    ]


def _choose_block(tx: Transaction, turn: ChatTurn, inside: Sequence[PrintedBlock]) -> BlockChoice:
    """This turn's block, given that of the earlier ones the model reads those `inside`."""
    request, reader, room, ranked = turn.request, turn.reader, turn.room, turn.ranked
    model, chat = request.model, room.chat
    near = [block.place for block in inside if is_near(block.place, chat)]
    sent = blocks_to_send(turn.earlier.blocks, inside, room.window, model)
    taken = sum(block.tokens for block in sent)

    certain = _certain_matches(tx, turn, inside)
    habits = habits_of(tx, model, [one.lesson_id for one in (*ranked[:MAX_RANKED], *certain) if not one.carried])
    wanted = set(habits).difference(*(block.stressed for block in near)).union(turn.earlier.broken)
    to_stress = {name for name in wanted if may_stress(name, reader)}
    present = {entry.lesson_id for block in near for entry in block.matches} - to_stress
    candidates = choose_candidates(tx, turn.index, reader, ranked, certain, present, room.for_matches(taken))
    matches = oldest_first(one.lesson for one in candidates if one.used and one.lesson.id not in present)
    stressed = tuple(lesson.id for lesson in matches if lesson.id in to_stress)

    book: list[Lesson] = []
    book_size = None
    if turn.gets_book and ranked:
        top_up = any(block.book for block in sent)
        readable = [lesson for block in inside for lesson in (*block.matches, *block.book)]
        tokens = room.for_book(taken, top_up)
        book, book_size = rest_of_book(tx, turn.index, reader, ranked, matches, readable, tokens, top_up)

    issues = []
    if model:
        issues = known_issues_for(tx, request.actor, model, turn.domain, request.projects, request.tools)
        issues = with_habit(issues, {name: habits[name] for name in stressed if name in habits}, model, turn.domain)
    warned = {kind for block in near for kind, _ in block.warnings}
    warnings = tuple((issue.kind, issue.line) for issue in issues if issue.kind not in warned)
    anchor = turn_anchor(request.scope, chat.turns[-1])
    place = Block(len(chat.turns) - 1, anchor, model, warnings=warnings, stressed=stressed)
    return BlockChoice(print_block(place, matches, book), candidates, issues, book_size)


def fit_into_window(tx: Transaction, turn: ChatTurn) -> tuple[list[PrintedBlock], BlockChoice]:
    """A new block may push earlier ones out of the window. It is then chosen again, so that it makes up for them."""
    inside = blocks_inside(turn.earlier.blocks, turn.room, 0)
    while True:
        choice = _choose_block(tx, turn, inside)
        still_inside = blocks_inside(inside, turn.room, choice.block.tokens)
        if len(still_inside) == len(inside):
            return inside, choice
        inside = still_inside


def _reply_record(
    turn: ChatTurn, inside: Sequence[PrintedBlock], choice: BlockChoice, now: float
) -> tuple[Reply, tuple[Lesson, ...]]:
    """With the lessons that it names: only what the model can read is rated and checked."""
    own = [one for one in choice.candidates if not one.carried]
    pointed_out = {one.lesson.id: one.lesson for one in own if one.used}
    readable = [*inside, choice.block]
    others: dict[str, tuple[Lesson, Placement]] = {one.id: (one, "book") for block in readable for one in block.book}
    others |= {one.id: (one, "earlier") for block in readable for one in block.matches}
    background = [pair for name, pair in others.items() if name not in pointed_out]
    given = (
        *matches_given(own, choice.block.place.stressed),
        *(background_lesson(lesson.id, placement) for lesson, placement in background),
    )
    left_out = tuple(one.lesson.id for one in own if one.crowded_out and one.lesson.id not in others)
    request = turn.request
    reply = Reply(request.id, request.actor.account, request.model, turn.domain, request.chat_id, now, given, left_out)
    return reply, (*pointed_out.values(), *(lesson for lesson, _ in background))


def _subject_after(turn: ChatTurn, choice: BlockChoice) -> tuple[str, ...]:
    """Thanks and the like name no subject, so a follow-up after them is still about the one before."""
    if turn.earlier.previous and is_small_talk(turn.request.prompt):
        return turn.earlier.previous.subject
    return tuple(one.lesson.id for one in choice.candidates if one.used and not (one.lesson.always or one.carried))


def injection_of(turn: ChatTurn, inside: Sequence[PrintedBlock], choice: BlockChoice, now: float) -> ChatInjection:
    request, room, earlier, new = turn.request, turn.room, turn.earlier, choice.block
    actor, model, keys = request.actor, request.model, turn.keys
    sent = [*blocks_to_send(earlier.blocks, inside, room.window, model), *([new] if new.text else [])]
    texts, closing = {block.place.turn: block.text for block in sent}, ""
    if new.text and room.loses_start_of_turn(new.tokens):
        del texts[new.place.turn]
        closing = print_block(new.place, new.matches, new.book, after_request=True).text
    reply, lessons = _reply_record(turn, inside, choice, now)
    reply_id, places = request.id if request.chat_id else "", tuple(block.place for block in sent)
    place = request.scope, keys[-1], reply_id, model, actor.account, len(keys)
    state = ChatState(*place, places, _subject_after(turn, choice), at=now, distant_key=distant_key(keys))
    return ChatInjection(
        Injection(request.id, new.text, lessons, tuple(choice.issues), tuple(choice.candidates), model, turn.domain),
        texts,
        reply,
        state if sent or reply_id or earlier.previous else None,
        turn.book_reason,
        WindowUse(room.window, room.chat.fixed_tokens, choice.book_size if room.is_nearly_empty else None),
        closing,
        tuple(new.book),
        turn.book_reason != "untested" or bool(lessons) or turn.index.has_lessons_for(actor),
    )
