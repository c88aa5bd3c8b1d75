"""A program's use of a store. With no background to leave work to, each call ends with its lesson ready to be found."""

import logging
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator

from lessonbook.app.context import Context, current_settings
from lessonbook.app.describing import described, handed_out
from lessonbook.app.embedding import embed_lessons
from lessonbook.app.episode_memory import EpisodeMemory
from lessonbook.app.erase import expire_deleted, expire_unrated
from lessonbook.app.inject import Injection, InjectionRequest, prepare_injection, record_injection, reply_record
from lessonbook.app.jobs import run_own_job
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.app.optional_embedder import OptionalEmbedder
from lessonbook.app.resolve import past_errors_for
from lessonbook.errors import ModelError, describe_error
from lessonbook.matching.rendering import render_block
from lessonbook.records.actors import Actor, Audience
from lessonbook.records.checks import AnyText, Count, Flag, Name, checks_arguments
from lessonbook.records.lessons import Lesson, new_id
from lessonbook.records.models import ChatFunction, ModelRequest
from lessonbook.records.privacy import without_quotations
from lessonbook.store.jobs import get_job
from lessonbook.store.lessons import get_lesson, get_lessons
from lessonbook.store.meta import read_meta

_TIDY_SECONDS = 3600
EarlierTurns = Annotated[
    tuple[AnyText, ...], BeforeValidator(lambda turns: [turns] if isinstance(turns, str) else turns)
]


class Session:
    """What the library, the command and the MCP server keep between calls. Safe to share between threads."""

    def __init__(self, context: Context, chat: ChatFunction | None = None) -> None:
        self._context, self._chat = context, chat
        self._embedder = OptionalEmbedder(context.embedder, context.store.now)
        self._index = LessonIndex(context.store)
        self.episodes = EpisodeMemory(context.store, self._embedder)
        # The lessons that this session failed to expand. It never sends its model a lesson that it was not handed.
        self._unexpanded: deque[str] = deque()
        self._tidy_at = 0.0

    @property
    def context(self) -> Context:
        return replace(self._context, embedder=self._embedder.ready)

    def close(self) -> None:
        self._context.store.close()

    def make_ready(self, actor: Actor, lesson: Lesson) -> Lesson:
        """Expand and embed a lesson that has just changed, and return it as it then is."""
        if lesson.status in ("active", "proposed"):
            if self._chat is not None and self._expand(self._chat, lesson.id):
                with suppress(IndexError):  # The model answers, so try again one that failed earlier.
                    self._expand(self._chat, self._unexpanded.popleft())
            self._embed([lesson.id])
        with self._context.reading() as tx:
            return handed_out(tx, actor, get_lesson(tx.connection, lesson.id) or lesson)

    def _expand(self, chat: ChatFunction, lesson_id: str) -> bool:
        def ask(question: ModelRequest) -> str:
            try:
                answer = chat([{"role": "user", "content": question.prompt}])
            except Exception as error:
                raise ModelError(without_quotations(describe_error(error), question.prompt)) from error
            return answer if isinstance(answer, str) else ""

        if problem := run_own_job(self._context, "expansion", lesson_id, ask):
            logging.getLogger("lessonbook").warning("A lesson was not expanded, and matches as taught. %s", problem)
        with self._context.reading() as tx:
            if get_job(tx.connection, "expansion", lesson_id) and tx.settings.expansion:
                self._unexpanded.append(lesson_id)
        return not problem

    def _embed(self, ids: list[str] | None) -> None:
        self._embedder.attempt(lambda embedder: embed_lessons(self._context.store, embedder, ids))

    def current_index(self) -> LessonIndex:
        self._index.refresh(self._embedder.name)
        if self._index.lacks_vectors:
            self._embed(None)
            self._index.refresh(self._embedder.name)
        return self._index

    def tidy(self) -> None:
        """Remove what has expired, at most once an hour."""
        context = self._context
        if context.store.now() >= self._tidy_at:
            self._tidy_at = context.store.now() + _TIDY_SECONDS
            with context.reading() as tx:  # On a host's store, its admin says how long records stay.
                hosted = read_meta(tx.connection, "settings") is not None
            expire_unrated(replace(context, settings=None) if hosted else context)
            expire_deleted(context)


@checks_arguments
def search_lessons(
    session: Session, actor: Actor, query: AnyText, limit: Count, previous: EarlierTurns = ()
) -> list[Lesson]:
    """The active lessons that the actor receives, best first, with no threshold."""
    index, context = session.current_index(), session.context
    matches = index.rank(query, actor, previous=previous, embedder=context.embedder, limit=limit)
    with context.reading() as tx:
        found = get_lessons(tx.connection, [match.lesson_id for match in matches[:limit]])
        lessons = [found[match.lesson_id] for match in matches if match.lesson_id in found]
        # The rows have the last word on who gets a lesson, in case the index is a moment behind.
        received = [lesson for lesson in lessons if lesson.status == "active" and actor.receives(lesson)]
        # A search that names no user may be shown to anyone, so it holds nobody's prompts.
        return described(tx, actor if actor.person else Audience(actor.account), received)


@checks_arguments
def inject_for(
    session: Session,
    actor: Actor,
    prompt: AnyText,
    model: Name | None = None,
    domain: Name | None = None,
    previous: EarlierTurns = (),
    top_k: Count | None = None,
    record: Flag = True,
) -> Injection:
    """The lessons that match one prompt, with the model's known issues and a past error that is like it."""
    index, context = session.current_index(), session.context
    settings = current_settings(context)
    context = replace(context, settings=settings if top_k is None else replace(settings, top_k=top_k))
    request = InjectionRequest(new_id(), prompt, actor, model or "", domain=domain, previous=previous)
    injection = prepare_injection(context, index, request, explain=True)
    with context.reading() as tx:
        past_errors = past_errors_for(tx, actor, prompt, request.model, domain)
    if record:
        session.tidy()
        record_injection(context, reply_record(request, injection, context.store.now()))
    if not past_errors:
        return injection
    warnings = [issue.line for issue in injection.known_issues]
    return replace(injection, text=render_block(injection.lessons, warnings, past_errors))
