"""A book's lessons. With no background to leave work to, each call ends with its lesson ready to be found."""

from collections.abc import Callable, Sequence

from lessonbook.app.embedding import embed_lessons
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.injecting import Injection, InjectionRequest, prepare_injection, reply_record, with_past_errors
from lessonbook.learning.replies import record_reply
from lessonbook.lessons.erasing import expire_deleted, expire_unrated
from lessonbook.lessons.expanding import expand_next
from lessonbook.lessons.listing import described
from lessonbook.lessons.teaching import Occasion, teach
from lessonbook.optional_embedder import OptionalEmbedder
from lessonbook.past_errors import similar_past_errors
from lessonbook.records.actors import OWNER, Actor, actor_for
from lessonbook.records.lessons import Lesson
from lessonbook.records.models import ChatFunction
from lessonbook.records.privacy import redact
from lessonbook.settings import Settings
from lessonbook.store.database import Connection, Store
from lessonbook.store.lessons import find_lessons, get_lessons
from lessonbook.store.meta import read_meta, read_settings
from lessonbook.store.schema import LESSONS

_SHELF_TIDY_SECONDS = 3600


class Shelf:
    """Safe to share between threads."""

    def __init__(
        self, store: Store, embedder: OptionalEmbedder, chat: ChatFunction | None, settings: Settings | None
    ) -> None:
        self.store, self._embedder, self._chat, self._own_settings = store, embedder, chat, settings
        self._matcher = LessonIndex(store)
        self._tidy_at = 0.0

    def settings(self) -> Settings:
        with self.store.read() as connection:
            return self._own_settings or read_settings(connection)

    def add(self, draft: Lesson, trigger: str) -> Lesson:
        occasion = Occasion(redact(trigger, self.settings()))
        return self.change(lambda connection, now: teach(connection, now, draft, occasion).lesson, draft.user)

    def change(self, write: Callable[[Connection, float], Lesson], user: str | None = None) -> Lesson:
        """Run `write` in a transaction, and return its lesson as `user`, or else the store's holder, may see it."""
        with self.store.write() as connection:
            lesson = write(connection, self.store.now())
        return self.made_ready(lesson, user)

    def made_ready(self, lesson: Lesson, user: str | None) -> Lesson:
        if lesson.status in ("active", "proposed"):
            if chat := self._chat:
                expand_next(self.store, lambda _: chat, lesson.id)
                expand_next(self.store, lambda _: chat)  # One that failed earlier, if any is due.
            self._embed([lesson.id])
        return next(iter(self._described([lesson.id], OWNER if user is None else actor_for(user))), lesson)

    def every_lesson(self) -> list[Lesson]:
        settings = self.settings()
        with self.store.read() as connection:
            found = find_lessons(connection, LESSONS.c.status != "deleted")
            return described(connection, settings, self.store.now(), OWNER, found)

    def search(self, query: str, actor: Actor, previous: Sequence[str], limit: int) -> list[Lesson]:
        self._catch_up()
        matches = self._matcher.rank(query, actor, previous=previous, embedder=self._embedder.ready, limit=limit)
        found = self._described([match.lesson_id for match in matches[:limit]], actor)
        # The rows have the last word on who gets a lesson, in case the index is a moment behind.
        return [lesson for lesson in found if lesson.status == "active" and actor.receives(lesson)]

    def inject(self, ask: InjectionRequest, settings: Settings, record: bool) -> Injection:
        self._catch_up()
        injection = prepare_injection(self.store, self._matcher, self._embedder.ready, settings, ask, explain=True)
        with self.store.read() as connection:
            past = similar_past_errors(connection, ask.prompt, ask.model, ask.domain, ask.actor.account)
        if record:
            self._tidy(settings)
            with self.store.write(durable=False) as connection:
                record_reply(connection, reply_record(ask, injection, self.store.now()))
        return with_past_errors(injection, past) if past else injection

    def _described(self, ids: Sequence[str], actor: Actor) -> list[Lesson]:
        settings = self.settings()
        with self.store.read() as connection:
            found = get_lessons(connection, ids)
            lessons = [found[name] for name in ids if name in found]
            return described(connection, settings, self.store.now(), actor, lessons)

    def _embed(self, ids: list[str] | None) -> None:
        self._embedder.attempt(lambda embedder: embed_lessons(self.store, embedder, ids))

    def _catch_up(self) -> None:
        self._matcher.refresh(self._embedder.name)
        if self._matcher.lacks_vectors:
            self._embed(None)
            self._matcher.refresh(self._embedder.name)

    def _tidy(self, settings: Settings) -> None:
        if self.store.now() >= self._tidy_at:
            self._tidy_at = self.store.now() + _SHELF_TIDY_SECONDS
            with self.store.read() as connection:  # On a host's store, its admin says how long records stay.
                settings = read_settings(connection) if read_meta(connection, "settings") else settings
            expire_unrated(self.store, settings)
            expire_deleted(self.store)
