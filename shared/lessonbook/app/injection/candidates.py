"""From a prompt to its lessons: the steps that a single prompt and a turn of a chat have in common."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lessonbook.app.context import Context, Transaction
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.matching.selection import Candidate, Reader, choose_lessons
from lessonbook.matching.successors import inherited_matches
from lessonbook.records.actors import Actor, User
from lessonbook.records.blocks import ChatState
from lessonbook.records.lessons import Lesson, Match
from lessonbook.records.ratings import Given, KnownIssue, Reply
from lessonbook.records.window import Window
from lessonbook.scoring.lift import held_out
from lessonbook.store.chat_states import save_chat_state
from lessonbook.store.cues import muted_lessons
from lessonbook.store.error_log import lessons_from_errors
from lessonbook.store.evidence import with_evidence
from lessonbook.store.notices import take_notices
from lessonbook.store.replies import record_reply

# More `always` lessons than this would fit no budget, and reading them would slow every chat.
MAX_ALWAYS_CANDIDATES = 100
MAX_RANKED = 50
# So many of the lessons that fall short are explained too, where a caller has ranked them.
_NEAR_MISSES = 10
_STRESSED = "stressed, because an earlier answer broke it"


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
    projects: Sequence[str] = ()  # the chat's folder and those that it lies in, or a program's project
    tools: Sequence[str] = ()  # that an agent is offered
    window: Window = field(default_factory=Window)

    @property
    def scope(self) -> str:
        """Under which a chat's blocks are remembered."""
        return self.chat_id or f"user:{self.actor.account}"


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


def reader_of(tx: Transaction, index: LessonIndex, request: InjectionRequest) -> Reader:
    person, settings = request.actor.person, tx.settings
    muted = muted_lessons(tx.connection, person) if person else ()
    without = held_out(request.chat_id or request.id, settings.holdout)
    models = request.model, request.base_model
    return Reader(
        request.actor, models, muted, settings, without, tx.now, request.projects, index.linked_to, index.same_as
    )


def always_matches(index: LessonIndex, actor: Actor) -> list[Match]:
    return [Match(name, 1.0, "") for name in index.always(actor)[-MAX_ALWAYS_CANDIDATES:]]


def error_matches(
    tx: Transaction, request: InjectionRequest, ranked: Sequence[Match], domain: str | None = None
) -> list[Match]:
    """For the lessons that came from errors of the request's tools, or of the `domain` that its caller has named.

    A domain may be as wide as "code", so its lessons compete with the prompt's own matches for their places.
    """
    own = {match.lesson_id: match for match in ranked}

    def matches_for(names: Sequence[str]) -> list[Match]:
        ids = lessons_from_errors(tx.connection, request.actor, names, request.projects) if names else ()
        matches = [own.get(name) or Match(name, 0.0, "") for name in ids]
        return sorted(matches, key=lambda match: -match.relevance)[:MAX_RANKED]

    floor = tx.settings.min_relevance
    of_domain = (match for match in matches_for([domain] if domain else ()) if match.relevance < floor)
    return [
        *(replace(one, relevance=floor, basis="it came from an error in this domain") for one in of_domain),
        *(
            replace(one, tied=True, basis="it came from an error of a tool on offer")
            for one in matches_for(request.tools)
        ),
    ]


def choose_candidates(
    tx: Transaction,
    index: LessonIndex,
    reader: Reader,
    ranked: Sequence[Match],
    certain: Sequence[Match],
    present: Collection[str] = (),
    tokens: float = math.inf,
) -> list[Candidate]:
    """`certain` are the `always`, pinned and tied lessons. Those that are `present` in the chat take up no room."""
    settings = tx.settings
    relevant = sum(match.relevance >= settings.min_relevance for match in ranked[:MAX_RANKED])
    matches = {match.lesson_id: match for match in (*ranked[: relevant + _NEAR_MISSES], *certain)}
    if not matches:
        return []
    # The rows have the last word on who gets a lesson, in case the index is a moment behind.
    rows = index.lessons(tx.connection, list(matches))
    if inherited := inherited_matches(rows.values(), matches, reader):
        matches, rows = matches | inherited, rows | index.lessons(tx.connection, list(inherited))
    lessons = [lesson for lesson in rows.values() if lesson.status == "active" and reader.actor.receives(lesson)]
    return choose_lessons(with_evidence(tx.connection, settings, tx.now, lessons), matches, reader, present, tokens)


def oldest_first(lessons: Iterable[Lesson]) -> list[Lesson]:
    """The model is told that of two conflicting lessons the later wins. A file's come first, each under its heading."""
    ordered = sorted(lessons, key=lambda lesson: lesson.standing)
    places = {(one.imported_from, one.when): at for at, one in enumerate(ordered) if one.from_file}
    return sorted(ordered, key=lambda one: places[one.imported_from, one.when] if one.from_file else len(ordered))


def may_stress(lesson_id: str, reader: Reader) -> bool:
    """A stressed lesson comes last, where it would seem to win over a newer one that contradicts it."""
    return all(newer.relation == "same_question" for newer in reader.successors(lesson_id))


def matches_given(candidates: Iterable[Candidate], stressed: Collection[str] = ()) -> tuple[Given, ...]:
    """What the record of a reply keeps of its matches: ids and numbers, and nothing of the prompt."""
    return tuple(
        Given(one.lesson.id, one.relevance, _STRESSED if one.lesson.id in stressed else one.why, one.withheld)
        for one in candidates
        if one.used or one.withheld
    )


def record_injection(
    context: Context, reply: Reply, state: ChatState | None = None, reader: User | None = None
) -> list[str]:
    """Note what a reply was given. Returns the notices that wait for `reader`."""
    with context.writing(durable=False) as tx:
        if reply.id:
            record_reply(tx.connection, reply)
        if state:
            save_chat_state(tx.connection, state)
        return take_notices(tx.connection, reader) if reader else []
