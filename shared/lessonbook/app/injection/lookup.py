"""Finding lessons for a program: by a search, for one prompt, or for a list of messages."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from lessonbook.app.checks.violations import habits_of
from lessonbook.app.context import current_settings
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
    reader_of,
    record_injection,
)
from lessonbook.app.injection.chat import inject_into_chat
from lessonbook.app.known_issues.resolve import past_errors_for
from lessonbook.app.known_issues.warnings import known_issues_for, with_habit
from lessonbook.app.lessons.describing import described
from lessonbook.app.session import Session
from lessonbook.matching.domains import domain_of
from lessonbook.matching.messages import (
    chat_in,
    prompt_and_previous,
    turn_in,
    user_positions,
    with_block,
    without_blocks,
)
from lessonbook.matching.rendering import render_block
from lessonbook.matching.small_talk import subject_turn
from lessonbook.records.actors import Actor, Audience
from lessonbook.records.checks import AnyText, Count, Flag, Name, checks_arguments
from lessonbook.records.lessons import Lesson, new_id
from lessonbook.records.ratings import Reply
from lessonbook.records.scope import Project, has_expired, holds_in
from lessonbook.records.tools import ToolNames
from lessonbook.records.window import Window
from lessonbook.store.lessons import get_lessons

# The best matches may all be other projects'.
_SEARCH_DEPTH_IN_PROJECT = 1_000

WindowTokens = Annotated[int, Field(strict=True, ge=1)]
PreviousTurns = Annotated[
    tuple[AnyText, ...], BeforeValidator(lambda turns: [turns] if isinstance(turns, str) else turns)
]


def _subject_of(prompt: str, previous: Sequence[str]) -> list[str]:
    """A single prompt has no chat for lessons to stay in, so a follow-up is matched with the turn that it follows."""
    return [turn] if (turn := subject_turn(prompt, previous)) else []


@checks_arguments
def search_lessons(
    session: Session, actor: Actor, query: AnyText, limit: Count, previous: PreviousTurns = (), project: Project = None
) -> list[Lesson]:
    """The lessons in force that the actor receives, best first, with no threshold. None of another `project`."""
    depth = max(limit, _SEARCH_DEPTH_IN_PROJECT) if project else limit
    index, context = session.current_index(actor), session.context
    matches, _ = index.embed_and_rank(context.embedder, query, actor, earlier=_subject_of(query, previous), limit=depth)
    with context.reading() as tx:
        found = get_lessons(tx.connection, [match.lesson_id for match in matches[:depth]])
        lessons = [found[match.lesson_id] for match in matches if match.lesson_id in found]
        # The rows have the last word on who gets a lesson, in case the index is a moment behind.
        received = [lesson for lesson in lessons if lesson.status == "active" and actor.receives(lesson)]
        reader = reader_of(tx, index, InjectionRequest("", query, actor))
        received = [one for one in received if not has_expired(one, tx.now) and not reader.is_replaced(one)]
        received = [one for one in received if not project or holds_in(one, [project])][:limit]
        # A search that names no user may be shown to anyone, so it holds nobody's prompts.
        return described(tx, actor if actor.person else Audience(actor.account), received)


def _with_user_turn(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not user_positions(messages):
        raise ValueError('must hold a message whose role is "user"')
    return messages


def _as_sent(item: object) -> object:
    """Programs put an SDK's own reply, or its content blocks, into their history."""
    if isinstance(item, BaseModel):
        unsent = getattr(item, "__api_exclude__", None)  # Both SDKs mark so the fields that their API would refuse.
        return item.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=unsent)
    if isinstance(item, dict) and isinstance(item.get("content"), list):
        return {**item, "content": [_as_sent(part) for part in item["content"]]}
    return item


MessageList = Annotated[list[Annotated[dict[str, Any], BeforeValidator(_as_sent)]], AfterValidator(_with_user_turn)]


@checks_arguments
def inject_for(
    session: Session,
    actor: Actor,
    prompt: AnyText,
    model: Name | None = None,
    domain: Name | None = None,
    previous: PreviousTurns = (),
    top_k: Count | None = None,
    record: Flag = True,
    project: Project = None,
    tools: ToolNames = (),
) -> Injection:
    """The lessons that match one prompt, with the model's known issues and a past error that is like it."""
    index, context = session.current_index(actor), session.context
    projects = [project] if project else []
    request = InjectionRequest(new_id(), prompt, actor, model or "", projects=projects, tools=tools)
    ranked, affinities = index.embed_and_rank(
        context.embedder, prompt, actor, earlier=_subject_of(prompt, previous), limit=MAX_RANKED
    )
    kind = domain or domain_of(prompt, previous, affinities)
    if top_k is not None:
        context = replace(context, settings=replace(current_settings(context), top_k=top_k))
    with context.reading() as tx:
        reader = reader_of(tx, index, request)
        certain = [*error_matches(tx, request, ranked, domain), *always_matches(index, actor)]
        candidates = choose_candidates(tx, index, reader, ranked, certain)
        used = tuple(candidate.lesson for candidate in candidates if candidate.used)
        habits = habits_of(tx, request.model, [lesson.id for lesson in used if may_stress(lesson.id, reader)])
        issues = (
            with_habit(known_issues_for(tx, actor, model, kind, projects, tools), habits, model, kind) if model else []
        )
        past_errors = past_errors_for(tx, request, domain)
    if record:
        session.tidy()
        record_injection(
            context, Reply(request.id, actor.account, request.model, kind, "", tx.now, matches_given(candidates))
        )
    text = render_block(oldest_first(used), [issue.line for issue in issues], past_errors, stressed=habits)
    return Injection(request.id, text, used, tuple(issues), tuple(candidates), request.model, kind)


@checks_arguments
def inject_into(
    session: Session,
    actor: Actor,
    messages: MessageList,
    model: Name | None = None,
    whole_book: Flag = False,
    project: Project = None,
    tools: ToolNames = (),
    context_window: WindowTokens | None = None,
    tool_tokens: Count = 0,
) -> Injection:
    """A copy of the messages with each block on the turn that it was first sent with, as the Filter makes it."""
    index, messages = session.current_index(actor), without_blocks(messages)
    settings = replace(current_settings(session.context), whole_book="on" if whole_book else "off")
    context, chat = replace(session.context, settings=settings), chat_in(messages, more_tokens=tool_tokens)
    previous, projects = prompt_and_previous(messages)[1], [project] if project else []
    # Of the two things that a back end may do with too long a request, a refusal is the one to be safe from.
    window = Window(context_window, "refuses", assumed=False) if context_window else Window()
    request = InjectionRequest(
        new_id(), chat.turns[-1], actor, model or "", previous=previous, projects=projects, tools=tools, window=window
    )
    chosen = inject_into_chat(context, index, request, chat, api_client=True, explain=True)
    session.tidy()
    record_injection(context, chosen.reply, chosen.state)
    for number, text in chosen.blocks.items():
        messages = with_block(messages, turn_in(chat.turns, number), text)
    return replace(chosen.injection, messages=messages)
