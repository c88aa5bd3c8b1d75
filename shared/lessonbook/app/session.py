"""A program's use of a store. With no background to leave work to, each call ends with its lesson ready to be found."""

import logging
import math
from collections import deque
from contextlib import suppress
from dataclasses import replace

from lessonbook.app.agents.episode_memory import EpisodeMemory
from lessonbook.app.awaiting import CallCancelled, call_and_wait
from lessonbook.app.context import Context, current_settings
from lessonbook.app.injection.embedding import EMBEDDER_CHECK_SECONDS, embed_lessons, forget_if_changed
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.injection.optional_embedder import OptionalEmbedder
from lessonbook.app.jobs.runner import run_own_job
from lessonbook.app.lessons.describing import handed_out
from lessonbook.app.retention.erase import expire_deleted, expire_unrated
from lessonbook.errors import InvalidInputError, ModelError, describe_error
from lessonbook.records.actors import OWNER, Actor
from lessonbook.records.lessons import Lesson
from lessonbook.records.models import AskModel, ChatFunction, ModelRequest
from lessonbook.records.privacy import redacted_question, without_quotations
from lessonbook.store.jobs import get_job
from lessonbook.store.lessons import get_lesson
from lessonbook.store.meta import read_meta

_TIDY_SECONDS = 3600


def asking(context: Context, chat: ChatFunction) -> AskModel:
    """A program chose its own model, so of the rules for the host's only redaction applies."""

    def ask(question: ModelRequest) -> str:
        question = redacted_question(question, current_settings(context))
        try:
            answer = call_and_wait(chat, [{"role": "user", "content": question.prompt}])
        except CallCancelled:  # As a failure of the model, it frees the lesson's job for another try.
            raise ModelError("The call was cancelled.") from None
        except Exception as error:
            raise ModelError(without_quotations(describe_error(error), question.prompt)) from error
        if not isinstance(answer, str):
            kind = "None" if answer is None else type(answer).__name__
            raise ModelError(f"chat must return the text of the model's answer, but it returned {kind}.")
        return answer

    return ask


class Session:
    """What the library, the command and the MCP server keep between calls. Safe to share between threads."""

    def __init__(self, context: Context, chat: ChatFunction | None = None) -> None:
        self._context, self._chat = context, chat
        self._embedder = OptionalEmbedder(context.embedder, context.store.now)
        self._index = LessonIndex(context.store)
        self._episodes = EpisodeMemory(context.store, self._embedder)
        self._embedder_checked_at = -math.inf
        # The lessons that this session failed to expand. It never sends its model a lesson that it was not handed.
        self._unexpanded: deque[str] = deque()
        self._tidy_at = 0.0

    @property
    def context(self) -> Context:
        return replace(self._context, embedder=self._embedder.ready)

    @property
    def episodes(self) -> EpisodeMemory:
        self._check_embedder()
        return self._episodes

    def _check_embedder(self) -> None:
        store = self._context.store
        if abs(store.now() - self._embedder_checked_at) > EMBEDDER_CHECK_SECONDS:
            self._embedder_checked_at = store.now()
            if self._embedder.attempt(lambda embedder: forget_if_changed(store, embedder)):
                self._episodes = EpisodeMemory(store, self._embedder)

    def close(self) -> None:
        self._context.store.close()

    def make_ready(self, actor: Actor, lesson: Lesson) -> Lesson:
        """Expand and embed a lesson that has just changed, and return it as it then is."""
        if lesson.status in ("active", "proposed"):
            if self._chat is not None and self._expand(lesson.id):
                with suppress(IndexError):  # The model answers, so try again one that failed earlier.
                    self._expand(self._unexpanded.popleft())
            self._embedder.attempt(lambda embedder: embed_lessons(self._context.store, embedder, [lesson.id]))
        with self._context.reading() as tx:
            return handed_out(tx, actor, get_lesson(tx.connection, lesson.id) or lesson)

    @property
    def has_model(self) -> bool:
        return self._chat is not None

    def own_model(self) -> AskModel:
        if self._chat is None:
            raise InvalidInputError("This needs a model: pass chat= when you open the Lessonbook.")
        return asking(self._context, self._chat)

    def _expand(self, lesson_id: str) -> bool:
        if problem := run_own_job(self._context, "expansion", lesson_id, self.own_model()):
            logging.getLogger("lessonbook").warning("A lesson was not expanded, and matches as taught. %s", problem)
        with self._context.reading() as tx:
            if get_job(tx.connection, "expansion", lesson_id) and tx.settings.expansion:
                self._unexpanded.append(lesson_id)
        return not problem

    def current_index(self, actor: Actor = OWNER) -> LessonIndex:
        self._check_embedder()
        self._index.refresh(self._embedder.name)
        self._index.load_user_examples(actor)
        if self._index.lacks_vectors:
            self._embedder.attempt(self._index.make_vectors)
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
