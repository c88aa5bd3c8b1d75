"""`Lessonbook`, the front door of the library. It checks arguments and delegates."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from lessonbook.episodes.memory import MIN_RECALL_SCORE, EpisodeMemory
from lessonbook.injecting import Injection, InjectionRequest
from lessonbook.learning.known_issues import all_known_issues
from lessonbook.learning.lift import measure_lift
from lessonbook.learning.trust import best_trust, trust_table
from lessonbook.lessons import editing
from lessonbook.lessons.sharing import propose
from lessonbook.library import arguments as check
from lessonbook.library.outcomes import file_error, rate_injection, resolve_error
from lessonbook.library.shelf import Shelf
from lessonbook.matching.episode_block import render_episodes
from lessonbook.optional_embedder import OptionalEmbedder
from lessonbook.records.actors import OWNER, User, actor_for
from lessonbook.records.checks import checked_count, checked_name, checked_text, checked_texts
from lessonbook.records.episodes import Episode, Outcome
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson, new_id
from lessonbook.records.limits import MAX_LESSON_CHARS, MAX_NAME_CHARS
from lessonbook.records.models import ChatFunction, Embedder
from lessonbook.records.ratings import KnownIssue, Lift, Trust, Verdict
from lessonbook.settings import Settings
from lessonbook.stats import store_counts, user_counts
from lessonbook.store.database import Store


class Lessonbook:
    """Lessons, ratings and episodes in one store. Threads may share a book, and processes a store.

    `store` is a path, a database URL or ":memory:". Without an `embedder`, matching is on words. With `chat`, each new
    lesson is expanded before `add_lesson` returns. Without `settings`, those that the Filter wrote to the store apply.
    `max_episodes` drops each owner's oldest. With `create=False`, a store that does not exist is an error.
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
        check.book_options(store, embedder, clock, chat, settings, max_episodes)
        self._store = Store(store, clock=clock, create=check.true_or_false(create, "create"))
        optional = OptionalEmbedder(embedder, self._store.now)
        self._shelf = Shelf(self._store, optional, chat, settings)
        self._episodes = EpisodeMemory(self._store, optional, max_episodes)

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
        author = check.optional_name(user, "The user")
        draft = Lesson(
            new_id(),
            text,
            author,
            PRIVATE if author else EVERYONE,
            when=check.given_or(when, ""),
            examples=check.given_or(examples, ()),
            near_misses=check.given_or(near_misses, ()),
            always=always,
            models=check.given_or(models, ()),
        )
        return self._shelf.add(draft, check.any_text(check.given_or(trigger, ""), "The trigger"))

    def edit_lesson(self, lesson: Lesson | str, **changes: Any) -> Lesson:
        """Change `text`, `when`, `examples`, `near_misses`, `always` or `models`. New words are judged afresh."""
        edit = partial(editing.edit_lesson, actor=OWNER, changes=changes, mode="review")
        return self._shelf.change(partial(edit, lesson_id=check.record_id(lesson)))

    def pause_lesson(self, lesson: Lesson | str) -> Lesson:
        return self._shelf.change(partial(editing.pause_lesson, actor=OWNER, lesson_id=check.record_id(lesson)))

    def restore_lesson(self, lesson: Lesson | str) -> Lesson:
        """Make a paused or deleted lesson, or a draft, active."""
        restore = partial(editing.restore_lesson, actor=OWNER, mode="review")
        return self._shelf.change(partial(restore, lesson_id=check.record_id(lesson)))

    def delete_lesson(self, lesson: Lesson | str, *, user: str | None = None) -> None:
        """It can be restored for 30 days. With a `user`, it must be theirs."""
        actor = OWNER if user is None else actor_for(check.user_or_nobody(user))
        self._shelf.change(partial(editing.delete_lesson, actor=actor, lesson_id=check.record_id(lesson)))

    def propose_lesson(self, lesson: Lesson | str, *, user: str) -> Lesson:
        """Ask an admin to share one of `user`'s lessons with everyone. Returns the proposal."""
        author = User(checked_name(user, "The user"))
        ask = partial(propose, actor=author, lesson_id=check.record_id(lesson), audience=EVERYONE, mode="review")
        return self._shelf.change(ask, author.account)

    def lessons(self) -> list[Lesson]:
        """Every lesson that is not deleted, whoever wrote it, oldest first."""
        return self._shelf.every_lesson()

    def search(
        self, query: str, limit: int = 5, *, user: str | None = None, previous: str | Sequence[str] | None = None
    ) -> list[Lesson]:
        """The active lessons that `user` receives, best first, with no threshold."""
        query, actor = check.any_text(query, "The query"), actor_for(check.user_or_nobody(user))
        return self._shelf.search(query, actor, check.earlier_turns(previous), checked_count(limit, "limit"))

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
        ask = InjectionRequest(
            new_id(),
            check.any_text(prompt, "The prompt"),
            actor_for(check.user_or_nobody(user)),
            check.optional_name(model, "The model") or "",
            domain=check.optional_name(domain, "The domain"),
            previous=check.earlier_turns(previous),
        )
        settings = self._shelf.settings()
        if top_k is not None:
            settings = replace(settings, top_k=checked_count(top_k, "top_k"))
        return self._shelf.inject(ask, settings, check.true_or_false(record, "record"))

    def report_outcome(
        self,
        injection: Injection | str,
        success: bool,
        *,
        reason: str | None = None,
        verdicts: Mapping[str, Verdict] | None = None,
        prompt: str | None = None,
        user: str | None = None,
    ) -> None:
        """Rate the reply that had this injection; with a `user`, it must be theirs. A second report replaces the first.

        `verdicts` say of lessons, by id: "wrong", "did_not_apply" or "ignored". Pass the `prompt`, which we do not keep
        until now, to let the lessons learn their reach from it.
        """
        rate_injection(
            self._shelf,
            check.record_id(injection),
            check.optional_name(user, "The user"),
            check.true_or_false(success, "success"),
            check.failure_reason(reason, success),
            check.lesson_verdicts(verdicts),
            check.any_text(check.given_or(prompt, ""), "The prompt"),
        )

    def log_error(self, model: str, domain: str, error: str | BaseException, *, user: str | None = None) -> str:
        """Put a failure on a model's record, and return its id. An exception is filed under its type."""
        model, domain = checked_name(model, "The model"), checked_name(domain, "The domain")
        return file_error(self._shelf, model, domain, error, check.user_or_nobody(user))

    def resolve(
        self, error: str, resolution: str = "", lesson: str | None = None, *, user: str | None = None
    ) -> Lesson | None:
        """Note what fixed an error; with a `user`, it must be theirs. A `lesson` is stored and returned."""
        resolution = checked_text(resolution, "The resolution", MAX_LESSON_CHARS, blank=True)
        owner = check.optional_name(user, "The user")
        return resolve_error(self._shelf, check.record_id(error), owner, resolution, lesson)

    def known_issues(self) -> list[KnownIssue]:
        settings = self._shelf.settings()
        with self._store.read() as connection:
            return list(all_known_issues(connection, settings, self._store.now()))

    def trust(self, model: str | None = None, domain: str | None = None) -> list[Trust]:
        """Each rated model's overall record and its domains, with estimate, 95% interval and count."""
        model, domain = check.optional_name(model, "The model"), check.optional_name(domain, "The domain")
        settings = self._shelf.settings()
        with self._store.read() as connection:
            return trust_table(connection, settings, self._store.now(), model, domain)

    def best_model(self, domain: str | None = None, *, among: Sequence[str] | None = None) -> Trust | None:
        """The most trusted model for a domain, or overall; None before any rating."""
        domain, settings = check.optional_name(domain, "The domain"), self._shelf.settings()
        models = None if among is None else checked_texts(among, "The list of models", 10_000, MAX_NAME_CHARS)
        with self._store.read() as connection:
            return best_trust(connection, settings, self._store.now(), domain, models)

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
        details = check.given_or(steps, ()), check.given_or(notes, ""), check.given_or(tags, ())
        owner = check.optional_name(user, "The user")
        return self._episodes.remember(Episode(new_id(), task, outcome, *details, user=owner))

    def recall(
        self,
        query: str,
        limit: int = 5,
        *,
        user: str | None = None,
        outcome: Outcome | None = None,
        min_score: float = MIN_RECALL_SCORE,
    ) -> list[Episode]:
        """The related episodes among the shared ones and those of `user`, best first, each with its `score`."""
        query, limit = check.any_text(query, "The query"), checked_count(limit, "limit")
        floor = check.zero_to_one(min_score, "min_score")
        return self._episodes.recall(query, check.user_or_nobody(user), check.optional_outcome(outcome), limit, floor)

    def tried_before(self, task: str, limit: int = 3, *, user: str | None = None) -> str:
        """What `recall` finds, as text for a planner's prompt. Blank if nothing is related."""
        return render_episodes(self.recall(task, limit, user=user))

    def recent(self, limit: int = 10, *, user: str | None = None, outcome: Outcome | None = None) -> list[Episode]:
        """The shared episodes and those of `user`, newest first."""
        limit = checked_count(limit, "limit")
        return self._episodes.recent(check.user_or_nobody(user), check.optional_outcome(outcome), limit)

    def forget(self, episode: Episode | str, *, user: str | None = None) -> None:
        """Remove an episode for good. With a `user`, it must be theirs."""
        self._episodes.forget(check.record_id(episode), check.optional_name(user, "The user"))

    def stats(self, *, user: str | None = None) -> dict[str, int]:
        """Counts of the whole store, or of the lessons and episodes that reach one `user`."""
        user = check.optional_name(user, "The user")
        with self._store.snapshot() as connection:
            return store_counts(connection) if user is None else user_counts(connection, user)
