"""From a prompt to an injection: the path that every chat takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lessonbook.app.context import Context, current_settings
from lessonbook.app.known_issues import known_issues_for
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.matching.domains import domain_of
from lessonbook.matching.rendering import render_block
from lessonbook.matching.selection import Candidate, choose_lessons
from lessonbook.records.actors import Actor, User
from lessonbook.records.lessons import Lesson, Match
from lessonbook.records.ratings import Given, KnownIssue, Reply
from lessonbook.scoring.lift import held_out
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


def prepare_injection(
    context: Context, index: LessonIndex, request: InjectionRequest, *, explain: bool = False
) -> Injection:
    """Reads only. With `explain`, the candidates include the nearest lessons that fell short."""
    actor, settings, embedder = request.actor, current_settings(context), context.embedder
    domain = request.domain or domain_of(request.prompt, request.previous)
    floor = 0.0 if explain else settings.min_relevance
    always = [Match(name, 1.0, "") for name in index.always(actor)[-MAX_ALWAYS_CANDIDATES:]]
    ranked = index.rank(
        request.prompt, actor, previous=request.previous, embedder=embedder, limit=MAX_RANKED, floor=floor
    )
    with context.reading() as tx:
        connection, now = tx.connection, tx.now
        issues = known_issues_for(tx, actor, request.model, domain) if request.model else []
        muted = muted_lessons(connection, actor.person) if actor.person and (always or ranked) else ()
        candidates: list[Candidate] = []
        # The best few nearly always do. The rest are read only if those were muted or meant for other models.
        for most in (settings.top_k + _SPARE_CANDIDATES, MAX_RANKED) if always or ranked else ():
            matches = {match.lesson_id: match for match in (*ranked[:most], *always)}
            # The rows have the last word on who gets a lesson, in case the index is a moment behind.
            rows = get_lessons(connection, list(matches)).values()
            lessons = [lesson for lesson in rows if lesson.status == "active" and actor.receives(lesson)]
            candidates = choose_lessons(
                with_evidence(connection, settings, now, lessons),
                matches,
                actor,
                (request.model, request.base_model),
                muted,
                settings,
                held_out(request.chat_id or request.id, settings.holdout),
            )
            placed = sum((one.used or one.withheld) and not one.lesson.always for one in candidates)
            if placed >= settings.top_k or len(ranked) <= most or ranked[most].relevance < settings.min_relevance:
                break
    used = tuple(candidate.lesson for candidate in candidates if candidate.used)
    text = render_block(used, [issue.line for issue in issues])
    return Injection(request.id, text, used, tuple(issues), tuple(candidates), request.model, domain)


def reply_record(request: InjectionRequest, injection: Injection, now: float) -> Reply:
    """What we keep of a reply: ids and numbers, and nothing of the prompt."""
    given = tuple(
        Given(candidate.lesson.id, candidate.relevance, candidate.why, candidate.withheld)
        for candidate in injection.candidates
        if candidate.used or candidate.withheld
    )
    return Reply(request.id, request.actor.account, request.model, injection.domain, request.chat_id, now, given)


def record_injection(context: Context, reply: Reply, reader: Callable[[], User | None] = lambda: None) -> list[str]:
    """Note what a reply was given. Returns the notices that wait for whoever `reader` says is still watching."""
    with context.writing(durable=False) as tx:
        record_reply(tx.connection, reply)
        watching = reader()
        return take_notices(tx.connection, watching) if watching else []
