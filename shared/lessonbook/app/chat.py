"""A turn of a chat: the blocks that earlier turns were sent with, and a new one for what this turn adds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from lessonbook.app.breaches import habits_of
from lessonbook.app.context import Context, Transaction
from lessonbook.app.inject import (
    MAX_RANKED,
    Injection,
    InjectionRequest,
    always_matches,
    choose_candidates,
    error_matches,
    matches_given,
    may_stress,
    oldest_first,
    reader_of,
)
from lessonbook.app.known_issues import known_issues_for, with_habit
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.app.whole_book import MAX_BOOK_LESSONS, WHOLE_BOOK_REASONS, BookReason, book_reason
from lessonbook.matching.blocks import as_printed, block_entry, is_near, turn_anchor, turn_keys, turn_of
from lessonbook.matching.domains import domain_of
from lessonbook.matching.rendering import lesson_entry, render_block
from lessonbook.matching.selection import Reader, fill_book
from lessonbook.matching.small_talk import is_small_talk
from lessonbook.matching.successors import later_lessons
from lessonbook.matching.views import MAX_EARLIER_TURNS, subject_turn
from lessonbook.records.actors import Audience
from lessonbook.records.blocks import Block, BlockEntry, Chat, ChatState
from lessonbook.records.lessons import Lesson, Match
from lessonbook.records.ratings import Placement, Reply, background_lesson
from lessonbook.records.text import clipped
from lessonbook.store.chat_states import STATE_LOOKBACK_TURNS, states_at_turns, states_of_note
from lessonbook.store.evidence import with_evidence

# Turns that we never saw, as in a copied chat, are matched with the next one: this much of each.
_UNSEEN_TURN_CHARS = 2_000


@dataclass(frozen=True)
class ChatInjection:
    """`injection.text` is this turn's own block, and its `lessons` are all that the request holds, matches first."""

    injection: Injection
    blocks: dict[int, str]  # by the number of the user's turn
    reply: Reply
    state: ChatState | None  # None if there is nothing to remember
    book_reason: BookReason
    new_book: tuple[Lesson, ...] = ()  # the rest of the book, if this turn carries it
    book_is_whole: bool = True
    has_lessons: bool = True  # False only if the model is untested and the reader gets no lesson at all
    stressed: int = 0  # how many of this turn's lessons


@dataclass
class _EarlierTurns:
    """What is left of the earlier blocks for today's reader."""

    blocks: list[Block] = field(default_factory=list)
    texts: dict[int, str] = field(default_factory=dict)
    lessons: dict[str, tuple[Lesson, Placement]] = field(default_factory=dict)
    moved: list[str] = field(default_factory=list)  # matches that were reworded or lost their turn, to be given again
    newer: list[str] = field(default_factory=list)  # taught since, and linked to a lesson that the chat has had


@dataclass(frozen=True)
class _Recalled:
    previous: ChatState | None  # of the last turn that we saw
    unmoved: bool  # the turns are numbered as they were then
    unseen: Sequence[str]  # the turns since, apart from the one to be answered
    taught: list[str]
    broken: list[str]  # by this model's earlier answer to this very turn


def _recall(tx: Transaction, request: InjectionRequest, chat: Chat, scope: str, keys: Sequence[str]) -> _Recalled:
    actor, count = request.actor, len(keys)

    def ours(states: list[ChatState]) -> list[ChatState]:
        return [state for state in states if state.user == actor.account or isinstance(actor, Audience)]

    noted = ours(states_of_note(tx.connection, scope, chat.parent_id)) if request.chat_id else []
    parent = next((state for state in noted if chat.parent_id and state.reply_id == chat.parent_id), None)
    on_this_branch = (state for state in noted if state is parent or state.turn_key in keys)
    taught = [name for state in on_this_branch if state.user == actor.account for name in state.taught]
    siblings = (state for state in noted if state.turn_key == keys[-1] and state.user == actor.account)
    broken = [name for state in siblings if state.model == request.model for name in state.broken]
    if parent:
        return _Recalled(parent, parent.turns == count - 1, (), taught, broken)
    earlier = keys[-STATE_LOOKBACK_TURNS - 1 : -1]
    found = ours(states_at_turns(tx.connection, scope, earlier)) if earlier else []
    previous = max(found, key=lambda state: (state.turns, state.model == request.model, state.at), default=None)
    return _Recalled(previous, True, chat.turns[previous.turns if previous else 0 : -1], taught, broken)


def _kept_blocks(
    tx: Transaction, index: LessonIndex, reader: Reader, chat: Chat, recalled: _Recalled, model: str, with_book: bool
) -> _EarlierTurns:
    kept, previous = _EarlierTurns(), recalled.previous
    if previous is None or not previous.blocks:
        return kept
    ids = dict.fromkeys(entry.lesson_id for block in previous.blocks for entry in (*block.matches, *block.book))
    allowed = {name: one for name, one in index.lessons(tx.connection, list(ids)).items() if reader.may_get(one)}
    # A warning may be for one user only, so it does not pass to another or to an audience.
    warned = previous.user == reader.actor.account and not isinstance(reader.actor, Audience)

    def still_there(entries: Sequence[BlockEntry], turn: int | None, placement: Placement) -> dict[BlockEntry, Lesson]:
        printed = {}
        for entry in entries:
            if lesson := allowed.get(entry.lesson_id):
                if turn is not None and (same := as_printed(entry, lesson)):
                    printed[entry] = same
                    if placement == "earlier" or lesson.id not in kept.lessons:
                        kept.lessons[lesson.id] = lesson, placement
                elif turn is not None or placement == "earlier":  # A book that has lost its turn is given anew.
                    kept.moved.append(lesson.id)
        return printed

    for block in previous.blocks:
        turn = turn_of(block, previous, chat, recalled.unmoved)
        if turn in kept.texts:  # Two turns read alike, and we can no longer tell which is which.
            turn = None
        matches, book = still_there(block.matches, turn, "earlier"), still_there(block.book * with_book, turn, "book")
        warnings = block.warnings if warned and block.model == model else ()
        if turn is not None and (matches or book or warnings):
            kept.blocks.append(block._replace(turn=turn, matches=tuple(matches), book=tuple(book), warnings=warnings))
            kept.texts[turn] = render_block(
                list(matches.values()),
                [line for _, line in warnings],
                book=list(book.values()),
                stressed=block.stressed,
            )
    kept.newer = [one.id for name in ids for one in later_lessons(name, reader) if one.id not in ids]
    return kept


def _pinned_matches(recalled: _Recalled, earlier: _EarlierTurns, request: InjectionRequest) -> list[Match]:
    """The lessons that belong to this turn although its own words may not match them."""
    reasons = dict.fromkeys(earlier.moved, "given earlier in this chat")
    reasons |= dict.fromkeys(earlier.newer, "follows an older lesson of this chat")
    if recalled.previous and subject_turn(request.prompt, request.previous):
        reasons |= dict.fromkeys(recalled.previous.subject, "follows up on an earlier message")
    given = {name for name, (_, placement) in earlier.lessons.items() if placement == "earlier"}
    reasons |= {name: "taught in this chat" for name in recalled.taught if name not in given}
    reasons |= dict.fromkeys(recalled.broken, "an earlier answer to this message broke it")
    return [Match(name, 0.0, basis, pinned=True) for name, basis in reasons.items()]


def _still_to_stress(reader: Reader, near: Sequence[Block], habits: Iterable[str], broken: Iterable[str]) -> set[str]:
    """Those that an answer to this turn broke, and the model's habits unless a near block stresses them already."""
    wanted = set(habits).difference(*(block.stressed for block in near)).union(broken)
    return {name for name in wanted if may_stress(name, reader)}


def _rest_of_book(
    tx: Transaction, index: LessonIndex, reader: Reader, ranked: Sequence[Match], given: Sequence[Lesson], room: int
) -> tuple[list[Lesson], bool]:
    ids = [match.lesson_id for match in ranked if not match.vetoed]
    found = index.lessons(tx.connection, ids)
    lessons = with_evidence(tx.connection, tx.settings, tx.now, [found[name] for name in ids if name in found])
    book, whole = fill_book(lessons, given, reader, room)
    return book, whole and len(ranked) < MAX_BOOK_LESSONS


def inject_into_chat(
    context: Context,
    index: LessonIndex,
    request: InjectionRequest,
    chat: Chat,
    *,
    api_client: bool,
    explain: bool = False,
    patience: float | None = None,
) -> ChatInjection:
    """Reads only, and calls the embedder at most once. With `explain`, the candidates include those that fell short.

    `patience` is that of `LessonIndex.rank`.
    """
    actor, model, turn = request.actor, request.model, len(chat.turns) - 1
    scope = request.chat_id or f"user:{actor.account}"
    keys = turn_keys(scope, chat.turns)
    # A script's chat has no id, so its first turn decides the holdout for all of it.
    drawn = replace(request, id=keys[0]) if request.id else request
    with context.reading() as tx:
        reader, recalled = reader_of(tx, index, drawn), _recall(tx, request, chat, scope, keys)
        reason = book_reason(tx, request.base_model or model, api_client)
        earlier = _kept_blocks(tx, index, reader, chat, recalled, model, reason in WHOLE_BOOK_REASONS)
    has_book = any(block.book for block in earlier.blocks)
    book_is_due = (
        reason in WHOLE_BOOK_REASONS and not has_book and bool(request.attachments or not is_small_talk(request.prompt))
    )
    ranked, affinities = index.rank(
        request.prompt,
        actor,
        attachments=request.attachments,
        earlier=[clipped(text, _UNSEEN_TURN_CHARS) for text in recalled.unseen[-MAX_EARLIER_TURNS:]],
        embedder=context.embedder,
        limit=MAX_BOOK_LESSONS if book_is_due else MAX_RANKED,
        floor=0.0 if explain or book_is_due else reader.settings.min_relevance,
        patience=patience,
    )
    domain = request.domain or domain_of(request.prompt, request.previous, affinities)
    near = [block for block in earlier.blocks if is_near(block, chat)]
    certain = [*always_matches(index, actor), *_pinned_matches(recalled, earlier, request)]
    book: list[Lesson] = []
    whole = True
    with context.reading() as tx:
        certain = [*error_matches(tx, request, ranked), *certain] if request.tools else certain
        habits = habits_of(tx, model, [match.lesson_id for match in (*ranked[:MAX_RANKED], *certain)])
        to_stress = _still_to_stress(reader, near, habits, recalled.broken)
        present = {entry.lesson_id for block in near for entry in block.matches} - to_stress
        candidates = choose_candidates(tx, index, reader, ranked, certain, present) if ranked or certain else []
        new = oldest_first(one.lesson for one in candidates if one.used and one.lesson.id not in present)
        stressed = tuple(lesson.id for lesson in new if lesson.id in to_stress)
        habits = {name: habits[name] for name in stressed if name in habits}
        issues = known_issues_for(tx, actor, model, domain, request.projects, request.tools) if model else []
        issues = with_habit(issues, habits, model, domain) if model else []
        if book_is_due and (ranked or certain):
            room = tx.settings.max_chars - sum(len(lesson_entry(lesson)) for lesson in new)
            in_chat = [*new, *(one for one, _ in earlier.lessons.values())]
            book, whole = _rest_of_book(tx, index, reader, ranked, in_chat, room)
    warned = {kind for block in near for kind, _ in block.warnings}
    warnings = tuple((issue.kind, issue.line) for issue in issues if issue.kind not in warned)
    blocks, texts = earlier.blocks, earlier.texts
    if text := render_block(new, [line for _, line in warnings], book=book, stressed=stressed):
        entries = tuple(map(block_entry, new)), tuple(map(block_entry, book))
        blocks.append(Block(turn, turn_anchor(scope, chat.turns[-1]), model, *entries, warnings, stressed))
        texts[turn] = text

    subject = {one.lesson.id: one.lesson for one in candidates if one.used}
    others: dict[str, tuple[Lesson, Placement]] = {**earlier.lessons, **{one.id: (one, "book") for one in book}}
    background = {name: pair for name, pair in others.items() if name not in subject}
    lessons = (*subject.values(), *(lesson for lesson, _ in background.values()))
    given = (*matches_given(candidates), *(background_lesson(name, place) for name, (_, place) in background.items()))
    now = context.store.now()
    # Thanks and the like name no subject, so a follow-up after them is still about the one before.
    pointed_out = tuple(name for name, lesson in subject.items() if not lesson.always)
    if recalled.previous and is_small_talk(request.prompt):
        pointed_out = recalled.previous.subject
    reply_id = request.id if request.chat_id else ""
    state = ChatState(scope, keys[-1], reply_id, model, actor.account, len(keys), tuple(blocks), pointed_out, at=now)
    return ChatInjection(
        Injection(request.id, text, lessons, tuple(issues), tuple(candidates), model, domain),
        texts,
        Reply(request.id, actor.account, model, domain, request.chat_id, now, given),
        state if blocks or reply_id or recalled.previous else None,
        reason,
        tuple(book),
        whole,
        reason != "untested" or bool(lessons) or index.has_lessons_for(actor),
        len(stressed),
    )
