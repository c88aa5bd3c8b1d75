"""`Lessonbook`, the front door of the library. Each method calls one use case, which checks its arguments."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Annotated, Any, Self, cast

from pydantic import Field

from lessonbook.app.agents.episodes import MIN_RECALL_SCORE, forget_episode, recall, recent_episodes, remember
from lessonbook.app.checks.verify import check_own_reply, replay_on
from lessonbook.app.context import Context
from lessonbook.app.forking import open_forkable
from lessonbook.app.injection.candidates import Injection
from lessonbook.app.injection.lookup import inject_for, inject_into, search_lessons
from lessonbook.app.insights.trust import count_records, list_known_issues, measure_lift, model_trust, most_trusted
from lessonbook.app.known_issues.failures import log_error
from lessonbook.app.known_issues.fixes import fixes_for
from lessonbook.app.known_issues.resolve import resolve_error
from lessonbook.app.lessons.adding_many import LessonToAdd, add_lessons
from lessonbook.app.lessons.browse import list_lessons
from lessonbook.app.lessons.curate import delete_lesson, edit_lesson, pause_lesson, restore_lesson
from lessonbook.app.lessons.teach import add_lesson
from lessonbook.app.ratings.rate import report_outcome
from lessonbook.app.session import Session
from lessonbook.app.sharing.review import share_lesson
from lessonbook.app.suggestions.learn import learn_from
from lessonbook.errors import InvalidInputError
from lessonbook.formats.rows import errors_at
from lessonbook.matching.episode_block import render_episodes
from lessonbook.matching.tokens import tool_tokens
from lessonbook.records.actors import OWNER, User, named_actor
from lessonbook.records.checks import AnyText, Flag, Name, checked
from lessonbook.records.episodes import Episode, Outcome
from lessonbook.records.lessons import EVERYONE, Lesson
from lessonbook.records.models import ChatFunction, Embedder
from lessonbook.records.offers import Draft
from lessonbook.records.ratings import KnownIssue, Lift, Trust, Verdict
from lessonbook.records.replays import Replay
from lessonbook.records.verdicts import Finding
from lessonbook.records.wording import lesson_fields
from lessonbook.settings import Settings

_EpisodeLimit = Annotated[int, Field(strict=True, ge=1)] | None


def check_options(
    store: object, embedder: Any, clock: object, chat: object, settings: object, max_episodes: object, create: object
) -> None:
    if "\0" in str(store):
        raise InvalidInputError("The store's path holds a NUL character.")
    if embedder is not None:
        if not isinstance(getattr(embedder, "name", None), str) or not callable(getattr(embedder, "embed", None)):
            raise InvalidInputError("An embedder needs a `name` and an `embed(texts)` method.")
        checked(Name, embedder.name, "The embedder's name")
    if clock is not None and not (callable(clock) and isinstance(now := clock(), int | float) and abs(now) < 1e11):
        raise InvalidInputError("clock must be a function that returns seconds since 1970, as time.time does.")
    if chat is not None and not callable(chat):
        raise InvalidInputError("chat must be a function from messages to the model's answer.")
    if settings is not None and not isinstance(settings, Settings):
        raise InvalidInputError(f"settings must be a Settings, not {type(settings).__name__}.")
    checked(_EpisodeLimit, max_episodes, "max_episodes")
    checked(Flag, create, "create")


def _id_of(record: object) -> str:
    return str(checked(Name, getattr(record, "id", record), "id"))


def _stated(**arguments: Any) -> dict[str, Any]:
    """Here None means that an argument was left out."""
    return {name: value for name, value in arguments.items() if value is not None}


def _arguments_of(lesson: str | Draft) -> dict[str, Any]:
    names = ("text", "trigger", "always", "until", "project", "replaces")
    return {name: getattr(lesson, name) for name in names} if isinstance(lesson, Draft) else {"text": lesson}


def _lesson_to_add(arguments: Mapping[str, Any]) -> LessonToAdd:
    given = {"text": arguments.get("text"), "always": False, "until": None, "project": None} | _stated(**arguments)
    trigger, older = checked(AnyText, given.pop("trigger", ""), "trigger"), given.pop("replaces", None)
    return LessonToAdd(lesson_fields(**given), trigger, None if older is None else _id_of(older))


class Lessonbook:
    """Lessons, ratings and episodes in one store. Threads may share a book, and processes a store.

    `store` is a path, a database URL or ":memory:". Without an `embedder`, matching is on words. With `chat`, each new
    lesson is expanded before `add_lesson` returns. What `settings` does not give is as the Filter wrote it to the
    store. `max_episodes` drops each owner's oldest. With `create=False`, a store that does not exist is an error.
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
        check_options(store, embedder, clock, chat, settings, max_episodes, create)
        self._max_episodes = max_episodes
        context = open_forkable(store, clock, create)
        self._session = Session(replace(context, settings=settings, embedder=embedder), chat)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def add_lesson(
        self,
        text: str | Draft,
        trigger: str | None = None,
        *,
        user: str | None = None,
        when: str | None = None,
        examples: Sequence[str] | None = None,
        near_misses: Sequence[str] | None = None,
        always: bool = False,
        models: Sequence[str] | None = None,
        until: float | date | None = None,
        project: str | None = None,
        replaces: Lesson | str | None = None,
        allow_credential: bool = False,
    ) -> Lesson:
        """Store a lesson: private to `user`, or shared if there is none. The same text again only adds to it.

        A Draft brings its own trigger and scope, which the other arguments override.
        It is given up to `until` (seconds since 1970, or its last day), and only where its `project` is named.
        One that seems to hold a key or a password is refused, unless you `allow_credential`.
        """
        details = _stated(trigger=trigger, when=when, examples=examples, near_misses=near_misses, models=models)
        details |= _stated(
            always=checked(Flag, always, "always") or None, until=until, project=project, replaces=replaces
        )
        actor, (fields, cue, older) = named_actor(user), _lesson_to_add({**_arguments_of(text), **details})
        taught = add_lesson(self._confirming(allow_credential), actor, fields, "script", cue, replaces=older)
        return self._session.make_ready(actor, taught.lesson)

    def add_lessons(
        self,
        lessons: Iterable[str | Draft | Mapping[str, Any]],
        *,
        user: str | None = None,
        allow_credential: bool = False,
    ) -> list[Lesson]:
        """Store all of them or none. Each is a text, a Draft, or a dict of `add_lesson`'s arguments."""
        if isinstance(lessons, str | bytes | Mapping) or not isinstance(lessons, Iterable):
            raise InvalidInputError("lessons must be a list. For one lesson, call add_lesson.")
        actor, wanted = named_actor(user), []
        for number, lesson in enumerate(lessons, 1):
            with errors_at(f"Lesson {number}"):
                wanted.append(_lesson_to_add(lesson if isinstance(lesson, Mapping) else _arguments_of(lesson)))
        added = add_lessons(self._confirming(allow_credential), actor, wanted)
        return [self._session.make_ready(actor, lesson) for lesson in added] if self._session.has_model else added

    def _confirming(self, allow_credential: bool) -> Context:
        return replace(self._session.context, credential_confirmed=checked(Flag, allow_credential, "allow_credential"))

    def learn_from(self, messages: Sequence[Mapping[str, Any]], *, user: str | None = None) -> list[Draft]:
        """The rule that the last user message teaches, if it is a lasting correction. Nothing is stored.

        Needs `chat`, and raises ModelError if that fails. Show a draft to the user before you pass it to `add_lesson`.
        """
        return learn_from(self._session, named_actor(user), cast(Any, messages))

    def edit_lesson(self, lesson: Lesson | str, *, allow_credential: bool = False, **changes: Any) -> Lesson:
        """Change `text`, `when`, `examples`, `near_misses`, `always`, `models`, `until` or `project`."""
        return self._session.make_ready(
            OWNER, edit_lesson(self._confirming(allow_credential), OWNER, _id_of(lesson), lesson_fields(**changes))
        )

    def pause_lesson(self, lesson: Lesson | str) -> Lesson:
        return pause_lesson(self._session.context, OWNER, _id_of(lesson))

    def restore_lesson(self, lesson: Lesson | str) -> Lesson:
        """Make a paused or deleted lesson, or a draft, active."""
        return self._session.make_ready(OWNER, restore_lesson(self._session.context, OWNER, _id_of(lesson)))

    def delete_lesson(self, lesson: Lesson | str, *, user: str | None = None) -> None:
        """It can be restored for 30 days. With a `user`, it must be theirs."""
        delete_lesson(self._session.context, named_actor(user), _id_of(lesson))

    def propose_lesson(self, lesson: Lesson | str, *, user: str) -> Lesson:
        """Ask an admin to share one of `user`'s lessons with everyone. Returns the proposal."""
        author = User(checked(Name, user, "user"))
        return self._session.make_ready(author, share_lesson(self._session.context, author, _id_of(lesson), EVERYONE))

    def lessons(self) -> list[Lesson]:
        """Every lesson that is not deleted, whoever wrote it, oldest first."""
        return list_lessons(self._session.context, OWNER)

    def search(
        self, query: str, limit: int = 5, *, user: str | None = None, previous: str | Sequence[str] | None = None
    ) -> list[Lesson]:
        """The active lessons that `user` receives, best first, with no threshold."""
        return search_lessons(self._session, named_actor(user), query, limit, **_stated(previous=previous))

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
        project: str | None = None,
        tools: Sequence[Any] | None = None,
    ) -> Injection:
        """The text to put before `prompt`. With `record=False` it is only a trial, and cannot be reported on.

        The lessons from errors of `tools`, which are names or the definitions that you send, come whatever the prompt.
        """
        options = _stated(previous=previous, top_k=top_k, project=project, tools=tools)
        return inject_for(self._session, named_actor(user), prompt, model, domain, record=record, **options)

    def inject_into(
        self,
        messages: Sequence[Mapping[str, Any]],
        model: str | None = None,
        *,
        user: str | None = None,
        project: str | None = None,
        whole_book: bool = False,
        tools: Sequence[Any] | None = None,
        context_window: int | None = None,
    ) -> Injection:
        """For a chat: `messages` of the result is a new list, in OpenAI's or Anthropic's style as was given.

        Call it before each request. Each block stays on its own turn, so a lesson lasts for the chat, and each request
        begins with the one before. Given the model's `context_window` in tokens, the blocks are kept inside it.
        """
        options = _stated(project=project, tools=tools, context_window=context_window, tool_tokens=tool_tokens(tools))
        return inject_into(self._session, named_actor(user), cast(Any, messages), model, whole_book, **options)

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
        until now, to let the lessons learn from it where they apply.
        """
        if isinstance(verdicts, Mapping):
            verdicts = {_id_of(lesson): verdict for lesson, verdict in verdicts.items()}
        details = _stated(reason=reason, verdicts=verdicts, prompt=prompt)
        report_outcome(self._session.context, named_actor(user), _id_of(injection), success, **details)

    def check_reply(self, injection: Injection | str, prompt: str, reply: str) -> dict[str, Finding]:
        """For each of the injection's lessons, by id: "followed", "broken", "not_relevant" or "unsure".

        Needs `chat`, and raises ModelError if that fails. Only the verdicts are stored, and they are not ratings.
        """
        given = injection.lessons if isinstance(injection, Injection) else None
        return check_own_reply(self._session, _id_of(injection), prompt, reply, given=given)

    def replay(
        self,
        chat: ChatFunction,
        model: str,
        *,
        lesson: Lesson | str | None = None,
        user: str | None = None,
        resume: bool = False,
    ) -> list[Replay]:
        """Try one lesson, or all that `user` receives, on `chat`, whose name is `model`: without it, and with it.

        The book's own `chat` judges the answers if it has one. With `resume`, earlier answers of that model stand.
        """
        chosen = None if lesson is None else _id_of(lesson)
        return replay_on(self._session, named_actor(user), model, chosen, resume, chat=chat)

    def log_error(
        self,
        model: str,
        domain: str,
        error: str | BaseException,
        *,
        user: str | None = None,
        project: str | None = None,
        call: str | None = None,
    ) -> str:
        """Put a failure on a model's record, and return its id. An exception is filed under its type.

        For a tool's error, `domain` is the tool's name and `call` its arguments.
        """
        return log_error(self._session.context, named_actor(user), model, domain, error, project, call)

    def fixes_for(self, error: str, *, user: str | None = None) -> str:
        """The lessons and past fixes for a logged error, as text for the agent. Blank if there are none."""
        return fixes_for(self._session, named_actor(user), _id_of(error))

    def resolve(
        self, error: str, resolution: str = "", lesson: str | None = None, *, user: str | None = None
    ) -> Lesson | None:
        """Note what fixed an error; with a `user`, it must be theirs. A `lesson` is stored and returned.

        The lesson is tied to the error, its tool and its project, and is for every model.
        """
        actor = named_actor(user)
        taught = resolve_error(self._session.context, actor, _id_of(error), resolution, lesson)
        return self._session.make_ready(actor, taught.lesson) if taught else None

    def known_issues(self) -> list[KnownIssue]:
        return list_known_issues(self._session.context)

    def trust(self, model: str | None = None, domain: str | None = None) -> list[Trust]:
        """Each rated model's overall record and its domains, with estimate, 95% interval and count."""
        return model_trust(self._session.context, model, domain)

    def best_model(self, domain: str | None = None, *, among: Sequence[str] | None = None) -> Trust | None:
        """The most trusted model for a domain, or overall; None before any rating."""
        return most_trusted(self._session.context, domain, **_stated(among=among))

    def lift(self) -> Lift:
        """What shared lessons do to ratings, measured on the `holdout`."""
        return measure_lift(self._session.context)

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
        details = _stated(steps=steps, notes=notes, tags=tags, keep=self._max_episodes)
        return remember(self._session.context, self._session.episodes, named_actor(user), task, outcome, **details)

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
        return recall(
            self._session.context, self._session.episodes, named_actor(user), query, limit, outcome, min_score
        )

    def tried_before(self, task: str, limit: int = 3, *, user: str | None = None) -> str:
        """What `recall` finds, as text for a planner's prompt. Blank if nothing is related."""
        return render_episodes(self.recall(task, limit, user=user))

    def recent(self, limit: int = 10, *, user: str | None = None, outcome: Outcome | None = None) -> list[Episode]:
        """The shared episodes and those of `user`, newest first."""
        return recent_episodes(self._session.context, named_actor(user), limit, outcome)

    def forget(self, episode: Episode | str, *, user: str | None = None) -> None:
        """Remove an episode for good. With a `user`, it must be theirs."""
        forget_episode(self._session.context, named_actor(user), _id_of(episode))

    def stats(self, *, user: str | None = None) -> dict[str, int]:
        """Counts of the whole store, or of the lessons and episodes that one `user` receives."""
        return count_records(self._session.context, named_actor(user))
