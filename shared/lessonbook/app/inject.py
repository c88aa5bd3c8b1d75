"""From a prompt to its lessons: the steps that a single prompt and a turn of a chat have in common."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from lessonbook.app.context import Context, Transaction
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.matching.selection import Candidate, Reader, choose_lessons
from lessonbook.records.actors import Actor, User
from lessonbook.records.blocks import ChatState
from lessonbook.records.lessons import Lesson, Match
from lessonbook.records.ratings import Given, KnownIssue, Reply
from lessonbook.scoring.lift import held_out
from lessonbook.store.chat_states import save_chat_state
from lessonbook.store.cues import muted_lessons
from lessonbook.store.evidence import with_evidence
from lessonbook.store.lessons import get_lessons
from lessonbook.store.notices import take_notices
from lessonbook.store.replies import record_reply

# More `always` lessons than this would fit no budget, and reading them would slow every chat.
MAX_ALWAYS_CANDIDATES = 100
MAX_RANKED = 50
# Read beyond `top_k`, so that confidence has a choice among the best matches.
_SPARE_CANDIDATES = 5


@dataclass(frozen=True)
class InjectionRequest:
    """A prompt that is about to go to a model."""

    id: str
    prompt: str
    actor: Actor
    model: str = ""
    base_model: str = ""  # the model that a workspace model wraps
    domain: str | None = None  # None: tell it from the prompt
    previous: Sequence[str] = ()
    chat_id: str = ""
    attachments: Sequence[str] = ()  # the text of attached files


@dataclass(frozen=True)
class Injection:
    """What to put before a prompt. `text` is blank when nothing applies; `candidates` explains each choice."""

    id: str
    text: str
    lessons: tuple[Lesson, ...]
    known_issues: tuple[KnownIssue, ...]
    candidates: tuple[Candidate, ...]
    model: str
    domain: str
    messages: list[dict[str, Any]] = field(default_factory=list, compare=False)  # from `inject_into`: ready to send


def reader_of(tx: Transaction, request: InjectionRequest) -> Reader:
    person, settings = request.actor.person, tx.settings
    muted = muted_lessons(tx.connection, person) if person else ()
    without = held_out(request.chat_id or request.id, settings.holdout)
    return Reader(request.actor, (request.model, request.base_model), muted, settings, without)


def always_matches(index: LessonIndex, actor: Actor) -> list[Match]:
    return [Match(name, 1.0, "") for name in index.always(actor)[-MAX_ALWAYS_CANDIDATES:]]


def choose_candidates(
    tx: Transaction, reader: Reader, ranked: Sequence[Match], certain: Sequence[Match], present: Collection[str] = ()
) -> list[Candidate]:
    """`certain` are the `always` and pinned lessons. Those that are `present` in the chat take up no room."""
    settings = tx.settings
    candidates: list[Candidate] = []
    # The best few nearly always do. The rest are read only if those were muted or meant for other models.
    for most in (settings.top_k + _SPARE_CANDIDATES, MAX_RANKED):
        matches = {match.lesson_id: match for match in (*ranked[:most], *certain)}
        # The rows have the last word on who gets a lesson, in case the index is a moment behind.
        rows = get_lessons(tx.connection, list(matches)).values()
        lessons = [lesson for lesson in rows if lesson.status == "active" and reader.actor.receives(lesson)]
        candidates = choose_lessons(with_evidence(tx.connection, settings, tx.now, lessons), matches, reader, present)
        full = any(one.crowded_out and not one.lesson.always for one in candidates)
        if full or len(ranked) <= most or ranked[most].relevance < settings.min_relevance:
            break
    return candidates


def oldest_first(lessons: Iterable[Lesson]) -> list[Lesson]:
    """The model is told that of two conflicting lessons the later wins."""
    return sorted(lessons, key=lambda lesson: lesson.taught_at)


def matches_given(candidates: Iterable[Candidate]) -> tuple[Given, ...]:
    """What the record of a reply keeps of its matches: ids and numbers, and nothing of the prompt."""
    return tuple(
        Given(one.lesson.id, one.relevance, one.why, one.withheld) for one in candidates if one.used or one.withheld
    )


def record_injection(
    context: Context, reply: Reply, state: ChatState | None = None, reader: Callable[[], User | None] = lambda: None
) -> list[str]:
    """Note what a reply was given. Returns the notices that wait for whoever `reader` says is still watching."""
    with context.writing(durable=False) as tx:
        if reply.id:
            record_reply(tx.connection, reply)
        if state:
            save_chat_state(tx.connection, state)
        watching = reader()
        return take_notices(tx.connection, watching) if watching else []
