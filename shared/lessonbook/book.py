"""`Lessonbook`, the front door of the library. It checks arguments and delegates."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Self

from lessonbook.episodes.episode import Episode, Outcome, checked_outcome
from lessonbook.episodes.memory import EpisodeMemory
from lessonbook.episodes.rendering import render_episodes
from lessonbook.errors import InvalidInputError, NotFoundError
from lessonbook.injecting import Ask, Injection, prepare_injection, reply_record, with_past_errors
from lessonbook.learning.facts import REASONS, KnownIssue, Lift, Trust
from lessonbook.learning.failures import mark_resolved, record_error
from lessonbook.learning.known_issues import all_known_issues
from lessonbook.learning.lift import measure_lift
from lessonbook.learning.ratings import rate
from lessonbook.learning.replies import get_reply, record_reply
from lessonbook.learning.trust import best_trust, trust_table
from lessonbook.lessons.access import HOLDER
from lessonbook.lessons.editing import delete_lesson, edit_lesson, pause_lesson, restore_lesson
from lessonbook.lessons.erasing import expire_deleted, expire_unrated
from lessonbook.lessons.expanding import expand_next
from lessonbook.lessons.listing import described
from lessonbook.lessons.teaching import Occasion, teach
from lessonbook.limits import MAX_LESSON_CHARS, checked_count, checked_name, checked_text
from lessonbook.matching.embedding import embed_lessons
from lessonbook.matching.matcher import Matcher
from lessonbook.optional_embedder import OptionalEmbedder
from lessonbook.past_errors import similar_past_errors
from lessonbook.privacy import redact
from lessonbook.records import EVERYONE, NOBODY, PRIVATE, ChatFunction, Embedder, Lesson, Viewer, new_id
from lessonbook.settings import Settings
from lessonbook.stats import store_counts
from lessonbook.store.database import Store
from lessonbook.store.lessons import find_lessons, get_lessons
from lessonbook.store.meta import read_settings
from lessonbook.store.schema import LESSONS

_TIDY_SECONDS = 3600


def _user_id(user: str | None) -> str:
    return NOBODY if user is None else checked_name(user, "The user")


def _prompt_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"{what} must be text, not {type(value).__name__}.")
    return value


def _earlier_turns(previous: str | Sequence[str] | None) -> list[str]:
    turns = previous if isinstance(previous, list | tuple) else [] if previous is None else [previous]
    return [_prompt_text(turn, "A previous turn") for turn in turns]


def _id_of(record: object) -> str:
    return checked_name(getattr(record, "id", record), "The id")


class Lessonbook:
    """Lessons, ratings and episodes in one store. Threads may share a book, and processes a store.

    `store` is a path, a database URL or ":memory:". Without an `embedder`, lessons match on words. With `chat`, each
    new lesson is expanded before `add_lesson` returns. Without `settings`, those that the Filter wrote to the store
    apply. With `create=False`, a store that does not exist is an error.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] = "lessons.db",
        *,
        embedder: Embedder | None = None,
        clock: Callable[[], float] | None = None,
        chat: ChatFunction | None = None,
        settings: Settings | None = None,
        max_episodes: int | None = None,
        create: bool = True,
    ) -> None:
        if embedder is not None and not (
            isinstance(getattr(embedder, "name", None), str) and hasattr(embedder, "embed")
        ):
            raise InvalidInputError("An embedder needs a `name` and an `embed(texts)` method.")
        if chat is not None and not callable(chat):
            raise InvalidInputError("chat must be a function from messages to the model's answer.")
        if settings is not None and not isinstance(settings, Settings):
            raise InvalidInputError(f"settings must be a Settings, not {type(settings).__name__}.")
        if max_episodes is not None and not checked_count(max_episodes, "max_episodes"):
            raise InvalidInputError("max_episodes must be 1 or more.")
        self._store = Store(store, clock=clock, create=create)
        self._matcher = Matcher(self._store)
        self._embedder = OptionalEmbedder(embedder, self._store.now)
        self._episodes = EpisodeMemory(self._store, self._embedder, max_episodes)
        self._chat, self._own_settings = chat, settings
        self._tidy_after = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    def add_lesson(
        self,
        text: str,
        trigger: str | None = None,
        *,
        user: str | None = None,
        when: str | None = None,
        examples: Sequence[str] | None = None,
        near_misses: Sequence[str] | None = None,
        always: bool = False,
        models: Sequence[str] | None = None,
    ) -> Lesson:
        """Store a lesson: private to `user`, or shared if there is none. The same text again only adds its trigger."""
        author = _user_id(user)
        draft = Lesson(
            new_id(),
            text,
            author or None,
            PRIVATE if author else EVERYONE,
            when="" if when is None else when,
            examples=_listed(examples),
            near_misses=_listed(near_misses),
            always=always,
            models=_listed(models),
        )
        occasion = Occasion(redact(_prompt_text("" if trigger is None else trigger, "The trigger"), self._settings()))
        with self._store.write() as connection:
            lesson = teach(connection, self._store.now(), draft, occasion).lesson
        return self._made_ready(lesson)

    def edit_lesson(self, lesson: Lesson | str, **changes: Any) -> Lesson:
        """Change `text`, `when`, `examples`, `near_misses`, `always` or `models`. New words are judged afresh."""
        with self._store.write() as connection:
            edited = edit_lesson(connection, self._store.now(), HOLDER, _id_of(lesson), changes, "review")
        return self._made_ready(edited)

    def pause_lesson(self, lesson: Lesson | str) -> Lesson:
        with self._store.write() as connection:
            paused = pause_lesson(connection, self._store.now(), HOLDER, _id_of(lesson))
        return self._described([paused.id])[0]

    def restore_lesson(self, lesson: Lesson | str) -> Lesson:
        """Make a paused or deleted lesson, or a draft, active."""
        with self._store.write() as connection:
            restored = restore_lesson(connection, self._store.now(), HOLDER, _id_of(lesson), "review")
        return self._made_ready(restored)

    def delete_lesson(self, lesson: Lesson | str) -> None:
        """It can be restored for 30 days."""
        with self._store.write() as connection:
            delete_lesson(connection, self._store.now(), HOLDER, _id_of(lesson))

    def lessons(self) -> list[Lesson]:
        """Every lesson that is not deleted, whoever wrote it, oldest first."""
        settings = self._settings()
        with self._store.read() as connection:
            found = find_lessons(connection, LESSONS.c.status != "deleted")
            return described(connection, settings, self._store.now(), HOLDER, found)

    def search(
        self, query: str, limit: int = 5, *, user: str | None = None, previous: str | Sequence[str] | None = None
    ) -> list[Lesson]:
        """The active lessons that `user` receives, best first, with no threshold."""
        query, limit, viewer = _prompt_text(query, "The query"), checked_count(limit, "limit"), Viewer(_user_id(user))
        self._catch_up()
        matches = self._matcher.rank(
            query, viewer, previous=_earlier_turns(previous), embedder=self._embedder.ready, limit=limit
        )
        return self._described([match.lesson_id for match in matches[:limit]], viewer)

    def inject_for(
        self,
        prompt: str,
        model: str | None = None,
        *,
        user: str | None = None,
        domain: str | None = None,
        previous: str | Sequence[str] | None = None,
        top_k: int | None = None,
        record: bool = True,
    ) -> Injection:
        """The text to put before `prompt`. With `record=False` it is only a trial, and cannot be reported on."""
        settings = self._settings() if top_k is None else Settings(**{**vars(self._settings()), "top_k": top_k})
        ask = Ask(
            new_id(),
            _prompt_text(prompt, "The prompt"),
            Viewer(_user_id(user)),
            "" if model is None else checked_name(model, "The model"),
            domain=None if domain is None else checked_name(domain, "The domain"),
            previous=_earlier_turns(previous),
        )
        self._catch_up()
        injection = prepare_injection(self._store, self._matcher, self._embedder.ready, settings, ask, explain=True)
        with self._store.read() as connection:
            past = similar_past_errors(connection, ask.prompt, ask.model, ask.domain, ask.viewer.user)
        if record:
            with self._store.write(durable=False) as connection:
                record_reply(connection, reply_record(ask, injection, self._store.now()))
            self._tidy(settings)
        return with_past_errors(injection, past) if past else injection

    def report_outcome(
        self,
        injection: Injection | str,
        success: bool,
        *,
        reason: str | None = None,
        verdicts: dict[str, Any] | None = None,
        prompt: str | None = None,
    ) -> None:
        """Rate the reply that had this injection. A second report replaces the first.

        `verdicts` say of lessons, by id: "wrong", "did_not_apply" or "ignored". Pass the `prompt`, which we do not keep
        until now, to let the lessons learn their reach from it.
        """
        reply_id, settings = _id_of(injection), self._settings()
        if success not in (True, False):
            raise InvalidInputError(f"success must be true or false, not {success!r}.")
        if reason is not None and (not isinstance(reason, str) or reason not in REASONS):
            raise InvalidInputError(f"The reason must be one of {', '.join(REASONS)}; not {reason!r}.")
        kept = "" if prompt is None else redact(_prompt_text(prompt, "The prompt"), settings)
        with self._store.write() as connection:
            reply = get_reply(connection, reply_id, None)
            if reply is None:
                raise NotFoundError(f"No injection has the id {reply_id!r}; unreported ones expire.")
            now, up = self._store.now(), bool(success)
            rate(connection, settings, now, reply.id, reply.user, up, reason=reason, verdicts=verdicts, prompt=kept)

    def log_error(self, model: str, domain: str, error: str | BaseException, *, user: str | None = None) -> str:
        """Put a failure on a model's record, and return its id. An exception is filed under its type."""
        model, domain, settings = checked_name(model, "The model"), checked_name(domain, "The domain"), self._settings()
        with self._store.write() as connection:
            logged = record_error(
                connection,
                self._store.now(),
                model,
                domain,
                error,
                user=_user_id(user),
                source="library",
                redact=lambda text: redact(text, settings),
            )
        return logged.id

    def resolve(self, error: str, resolution: str = "", lesson: str | None = None) -> Lesson | None:
        """Note what fixed an error. A `lesson` is stored with the error as its trigger, and returned."""
        settings, now, taught = self._settings(), self._store.now(), None
        resolution = redact(checked_text(resolution, "The resolution", MAX_LESSON_CHARS, blank=True), settings)
        with self._store.write() as connection:
            known = mark_resolved(connection, now, _id_of(error), resolution, None)
            if lesson is not None:
                draft = Lesson(new_id(), lesson, known.user or None, PRIVATE if known.user else EVERYONE)
                occasion = Occasion(f"{known.domain}: {known.message or known.type}", model=known.model)
                taught = teach(connection, now, draft, occasion).lesson
                mark_resolved(connection, now, known.id, resolution, taught.id)
        return self._made_ready(taught) if taught else None

    def known_issues(self) -> list[KnownIssue]:
        settings = self._settings()
        with self._store.read() as connection:
            return list(all_known_issues(connection, settings, self._store.now()))

    def trust(self, model: str | None = None, domain: str | None = None) -> list[Trust]:
        """Each rated model's overall record and its domains, with estimate, 95% interval and count."""
        settings = self._settings()
        with self._store.read() as connection:
            return trust_table(connection, settings, self._store.now(), model, domain)

    def best_model(self, domain: str | None = None) -> Trust | None:
        """The most trusted model for a domain, or overall; None before any rating."""
        settings = self._settings()
        with self._store.read() as connection:
            return best_trust(connection, settings, self._store.now(), domain)

    def lift(self) -> Lift:
        """What shared lessons do to ratings, measured on the `holdout`."""
        with self._store.read() as connection:
            return measure_lift(connection)

    def remember(
        self,
        task: str,
        outcome: Outcome,
        steps: Sequence[Any] | None = None,
        notes: str | None = None,
        tags: Sequence[str] | None = None,
        *,
        user: str | None = None,
    ) -> Episode:
        """Record an attempt: private to `user`, or shared if there is none. Steps are any JSON values."""
        notes, owner = "" if notes is None else notes, _user_id(user) or None
        return self._episodes.remember(Episode(new_id(), task, outcome, _listed(steps), notes, _listed(tags), owner))

    def recall(
        self, query: str, limit: int = 5, *, user: str | None = None, outcome: Outcome | None = None
    ) -> list[Episode]:
        """The related episodes among the shared ones and those of `user`, best first, each with its `score`."""
        query, limit = _prompt_text(query, "The query"), checked_count(limit, "limit")
        return self._episodes.recall(query, _user_id(user), outcome and checked_outcome(outcome), limit)

    def tried_before(self, task: str, limit: int = 3, *, user: str | None = None) -> str:
        """What `recall` finds, as text for a planner's prompt. Blank if nothing is related."""
        return render_episodes(self.recall(task, limit, user=user))

    def recent(self, limit: int = 10, *, user: str | None = None, outcome: Outcome | None = None) -> list[Episode]:
        """The shared episodes and those of `user`, newest first."""
        limit = checked_count(limit, "limit")
        return self._episodes.recent(_user_id(user), outcome and checked_outcome(outcome), limit)

    def forget(self, episode: Episode | str, *, user: str | None = None) -> None:
        """Remove an episode for good. With a `user`, it must be theirs."""
        self._episodes.forget(_id_of(episode), _user_id(user) or None)

    def stats(self) -> dict[str, int]:
        with self._store.snapshot() as connection:
            return store_counts(connection)

    def _settings(self) -> Settings:
        with self._store.read() as connection:
            return self._own_settings or read_settings(connection)

    def _described(self, ids: Sequence[str], viewer: Viewer = HOLDER) -> list[Lesson]:
        settings = self._settings()
        with self._store.read() as connection:
            found = get_lessons(connection, ids)
            return described(
                connection, settings, self._store.now(), viewer, [found[name] for name in ids if name in found]
            )

    def _made_ready(self, lesson: Lesson) -> Lesson:
        if chat := self._chat:
            expand_next(self._store, lambda _: chat, lesson.id)
            expand_next(self._store, lambda _: chat)  # One that failed earlier, if any is due.
        self._embed([lesson.id])
        return next(iter(self._described([lesson.id])), lesson)

    def _embed(self, ids: list[str] | None) -> None:
        self._embedder.attempt(lambda embedder: embed_lessons(self._store, embedder, ids))

    def _catch_up(self) -> None:
        self._matcher.refresh(self._embedder.name)
        if self._matcher.lacks_vectors:
            self._embed(None)
            self._matcher.refresh(self._embedder.name)

    def _tidy(self, settings: Settings) -> None:
        if self._store.now() >= self._tidy_after:
            self._tidy_after = self._store.now() + _TIDY_SECONDS
            expire_unrated(self._store, settings)
            expire_deleted(self._store)


def _listed(values: Any) -> Any:
    """None as an empty list. Anything else is left for the lesson's own checks, which name the field."""
    return () if values is None else values
