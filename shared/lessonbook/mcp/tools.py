"""The MCP server's tools, which act as one user and in at most one project.

A model's rules are drafts until its user confirms them, unless the user has allowed otherwise. Even then they stay
with that user until a reviewer approves them.
"""

from dataclasses import asdict
from typing import Any

from lessonbook.app.agents.drafts import draft_lesson, draft_resolution
from lessonbook.app.agents.episodes import forget_episode, recall, recent_episodes, remember
from lessonbook.app.context import Context
from lessonbook.app.injection.lookup import inject_for, search_lessons
from lessonbook.app.insights.trust import count_records, most_trusted
from lessonbook.app.known_issues.failures import log_error
from lessonbook.app.known_issues.fixes import fixes_for
from lessonbook.app.known_issues.resolve import resolve_error
from lessonbook.app.lessons.browse import abilities_of, list_lessons, open_lesson
from lessonbook.app.lessons.curate import delete_lesson, edit_lesson
from lessonbook.app.lessons.teach import add_lesson
from lessonbook.app.ratings.rate import report_outcome
from lessonbook.app.session import Session
from lessonbook.determinism import DeterministicRun, seed_everything
from lessonbook.errors import InvalidInputError, LimitError, NotAllowedError
from lessonbook.matching.episode_block import render_episodes
from lessonbook.mcp.results import CutResults, Result, largest_fitting
from lessonbook.records.actors import User
from lessonbook.records.checks import Count, checked
from lessonbook.records.episodes import Episode, Outcome
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson, LessonStatus
from lessonbook.records.ratings import FailureReason, Verdict
from lessonbook.records.scope import holds_in, last_day
from lessonbook.records.tools import EVERY_TOOL
from lessonbook.records.wording import lesson_fields

MAX_TOOL_RESULTS = 50


def _result_limit(limit: int) -> int:
    if limit > MAX_TOOL_RESULTS:
        raise LimitError(f"limit is {limit:,}; a call returns at most {MAX_TOOL_RESULTS} results.")
    return int(checked(Count, limit, "limit"))


def _lesson_json(lesson: Lesson, *further: str) -> Result:
    """Without its author, whom others have no need to know."""
    names = ("id", "text", "when", "always", "shared", "status", "project", *further)
    fields = {name: getattr(lesson, name) for name in names}
    return {**fields, "until": last_day(lesson.until, lesson.zone), "confidence": round(lesson.confidence, 3)}


def _own_lesson_json(lesson: Lesson) -> Result:
    """With the lists that an edit replaces."""
    return _lesson_json(lesson, "examples", "near_misses", "models")


def _awaits_user(lesson: Lesson) -> bool:
    """A model's draft. An edit would make it a lesson."""
    return lesson.reason == "noticed"


def _draft_result(lesson: Lesson) -> Result:
    """The words may be a lesson already."""
    waits = _awaits_user(lesson)
    remark = f"Tell the user: it is a draft until they run `lessonbook lessons restore {lesson.id}`. Do not run that."
    return {"lesson": _lesson_json(lesson), "waiting_for_user": waits, "remark": remark * waits}


def _episode_json(episode: Episode) -> Result:
    fields = dict(vars(episode))
    shared = fields.pop("user") is None
    return {**fields, "shared": shared}


class UserTools:
    """Each public method is a tool, and its docstring is what the model reads about it."""

    def __init__(self, session: Session, user: User, project: str | None, results: CutResults, trusted: bool) -> None:
        self._trusted = trusted  # Its rules need no confirmation.
        self._session, self._user, self._project, self._results = session, user, project, results

    @property
    def _context(self) -> Context:
        return self._session.context

    def _holds_here(self, lesson: Lesson) -> bool:
        """A server that is in no project manages all of its user's lessons."""
        return self._project is None or holds_in(lesson, [self._project])

    def _reachable(self, lesson_id: str) -> Lesson:
        lesson = open_lesson(self._context, self._user, lesson_id)[0].lesson
        if _awaits_user(lesson):
            raise NotAllowedError("This draft waits for the user, who must save or drop it.")
        if not self._holds_here(lesson):
            raise NotAllowedError(f"This lesson belongs to another project, and this server acts in {self._project}.")
        return lesson

    def remember(
        self,
        task: str,
        outcome: Outcome,
        steps: list[Any] | None = None,
        notes: str = "",
        tags: list[str] | None = None,
    ) -> Result:
        """Record an attempt at a task. `steps` are any JSON values, such as tool calls; `notes` say what to know.

        Keys, tokens and passwords are redacted, unless the store's settings say otherwise.
        """
        return {
            "id": remember(
                self._context, self._session.episodes, self._user, task, outcome, steps or (), notes, tuple(tags or ())
            ).id
        }

    def recall(self, query: str, limit: int = 5, outcome: Outcome | None = None) -> Result:
        """Find past attempts at a similar task, best first. `text` sums them up for a plan."""
        found = recall(self._context, self._session.episodes, self._user, query, _result_limit(limit), outcome)
        return {"episodes": [_episode_json(episode) for episode in found], "text": render_episodes(found)}

    def recent(self, limit: int = 10, outcome: Outcome | None = None, offset: int = 0) -> Result:
        """List the latest attempts, newest first, after skipping `offset` of them."""
        found = recent_episodes(self._context, self._user, _result_limit(limit), outcome, offset)
        return {"episodes": [_episode_json(episode) for episode in found]}

    def forget(self, episode_id: str) -> Result:
        """Remove one of your own attempts for good."""
        forget_episode(self._context, self._user, episode_id)
        self._results.clear()  # A result that was cut may hold it.
        return {"forgotten": episode_id}

    def add_lesson(
        self,
        text: str,
        trigger: str = "",
        when: str = "",
        examples: list[str] | None = None,
        always: bool = False,
        share: bool = False,
        until: str = "",
        general: bool = False,
    ) -> Result:
        """Save a correction for later prompts on its subject. The result says if the user must confirm it first.

        `trigger` is the prompt that went wrong, `when` says in a phrase when it applies, and `examples` are about 8
        varied prompts that need it. It is private; with `share`, an admin is asked to approve it for everyone.
        `until` is its last day, such as 2027-03-31. It holds in this server's project, or with `general` everywhere.
        """
        scope = {"always": always, "until": until, "project": None if general else self._project}
        fields = lesson_fields(text=text, when=when, examples=examples or (), **scope)
        if not self._trusted:
            drafted = _draft_result(draft_lesson(self._context, self._user, fields, trigger))
            remark = f"{drafted['remark']} {'It was not proposed: only the user can share it.' * share}".strip()
            return {**drafted, "waiting_for_review": False, "remark": remark}
        closed = share and EVERYONE not in abilities_of(self._context, self._user).audiences
        taught = add_lesson(
            self._context, self._user, fields, "mcp", trigger, EVERYONE if share and not closed else PRIVATE
        )
        lesson = self._session.make_ready(self._user, taught.lesson)
        remark = f"{taught.remark} {'Sharing is turned off on this server, so it is private.' * closed}".strip()
        return {"lesson": _lesson_json(lesson), "waiting_for_review": taught.proposal is not None, "remark": remark}

    def search_lessons(self, query: str, limit: int = 5) -> Result:
        """Find your own and shared lessons, best first, however weak the match."""
        found = search_lessons(self._session, self._user, query, _result_limit(limit), project=self._project)
        return {"lessons": [_lesson_json(lesson) for lesson in found]}

    def list_lessons(self, limit: int = 20, offset: int = 0, status: LessonStatus | None = None) -> Result:
        """List your own lessons, newest first: by default all but the deleted.

        For the next page, pass `next_offset` as `offset`. It is null on the last page.
        """
        limit, offset = _result_limit(limit), checked(Count, offset, "offset")
        lessons = list_lessons(self._context, self._user, status, self._user.id)
        own = [lesson for lesson in reversed(lessons) if self._holds_here(lesson) and not _awaits_user(lesson)]
        shown = [_own_lesson_json(lesson) for lesson in own[offset:][:limit]]

        def page(count: int) -> Result:
            end = offset + count
            return {"lessons": shown[:count], "total": len(own), "next_offset": end if end < len(own) else None}

        return page(largest_fitting(range(min(1, len(shown)), len(shown) + 1), page))

    def edit_lesson(
        self,
        lesson_id: str,
        text: str = "",
        when: str | None = None,
        examples: list[str] | None = None,
        near_misses: list[str] | None = None,
        models: list[str] | None = None,
        always: bool | None = None,
        until: str | None = None,
        general: bool | None = None,
    ) -> Result:
        """Change one of your own lessons. What you leave out stays, and a list replaces the old one.

        `near_misses` are prompts that do not need it, and `models` the only ones that get it. `until` is its last day,
        such as 2027-03-31, or "" for none. `general` true makes it hold everywhere, false only in this server's
        project. An edit of a shared lesson waits for an admin's approval.
        """
        if general is False and self._project is None:
            raise InvalidInputError("This server acts in no project, so it cannot confine a lesson to one.")
        given = {"text": text or None, "when": when, "always": always, "until": until}
        lists = {"examples": examples, "near_misses": near_misses, "models": models}
        changes = {name: value for name, value in {**given, **lists}.items() if value is not None}
        if general is not None:
            changes["project"] = "" if general else self._project or ""
        if not changes:
            raise InvalidInputError(f"Say what to change: {', '.join([*given, *lists])} or general.")
        if not (self._reachable(lesson_id).shared or self._trusted):
            raise NotAllowedError("Only the user can change a lesson. Draft the new words with add_lesson.")
        edited = edit_lesson(self._context, self._user, lesson_id, lesson_fields(**changes))
        lesson = self._session.make_ready(self._user, edited)
        return {"lesson": _own_lesson_json(lesson), "waiting_for_review": lesson.status == "proposed"}

    def delete_lesson(self, lesson_id: str) -> Result:
        """Delete one of your own lessons."""
        self._reachable(lesson_id)
        delete_lesson(self._context, self._user, lesson_id)
        return {"deleted": lesson_id}

    def inject_for(
        self,
        prompt: str,
        model: str | None = None,
        domain: str | None = None,
        previous: list[str] | None = None,
        tools: list[str] | None = None,
    ) -> Result:
        """Get the lessons and warnings for a prompt as `text`, and the `injection_id` for report_outcome.

        `model` is the one that will answer, and `previous` holds the user's earlier turns, oldest first. The lessons
        from errors of `tools` come whatever the prompt says: name the tools that you have, or leave it out for all.
        """
        asked = self._session, self._user, prompt, model, domain, tuple(previous or ())
        injection = inject_for(*asked, project=self._project, tools=EVERY_TOOL if tools is None else tuple(tools))
        lessons = [_lesson_json(lesson) for lesson in injection.lessons]
        return {"injection_id": injection.id, "text": injection.text, "lessons": lessons}

    def report_outcome(
        self,
        injection_id: str,
        success: bool,
        reason: FailureReason | None = None,
        verdicts: dict[str, Verdict] | None = None,
    ) -> Result:
        """Say how the reply went. `reason` is for a failure; `verdicts` are by lesson id. A second report replaces."""
        report_outcome(self._context, self._user, injection_id, success, reason, verdicts, guessed=True)
        return {"reported": injection_id}

    def log_error(self, model: str, domain: str, error: str, call: str = "") -> Result:
        """Note a failure, and get the lessons and past fixes for that error as `text`.

        `domain` is the name of the tool that failed, or a kind of task such as "extraction". `call` is the tool's
        command or arguments, as text. Once something works, pass the `error_id` to resolve_error.
        """
        error_id = log_error(self._context, self._user, model, domain, error, self._project, call, typed=False)
        return {"error_id": error_id, "text": fixes_for(self._session, self._user, error_id)}

    def resolve_error(self, error_id: str, resolution: str = "", lesson: str = "", general: bool = False) -> Result:
        """Note what fixed an error that you logged, and optionally save a private `lesson` from it.

        The lesson is tied to that tool and error. It holds in the error's project, or with `general` everywhere.
        """
        if not self._trusted:  # A fix would reach later sessions just as a rule does.
            if not (words := lesson or resolution):
                raise InvalidInputError("Give a resolution or a lesson.")
            draft = draft_resolution(self._context, self._user, error_id, words, general, self._project)
            drafted, dropped = _draft_result(draft), "Only the lesson is kept." * bool(lesson and resolution)
            return {"resolved": error_id, **drafted, "remark": f"{drafted['remark']} {dropped}".strip()}
        taught = resolve_error(
            self._context, self._user, error_id, resolution, lesson or None, "mcp", general, self._project
        )
        return {
            "resolved": error_id,
            "lesson": taught and _lesson_json(self._session.make_ready(self._user, taught.lesson)),
        }

    def best_model(self, models: list[str], domain: str | None = None) -> Result:
        """Of `models`, the one most often rated up, overall or in a domain such as "code". Null if none is rated."""
        # The caller names them, because a rated model's name is whatever somebody else's model chose to write.
        best = most_trusted(self._context, domain, tuple(models))
        return {"best": best and asdict(best)}

    def stats(self) -> Result:
        """Count the lessons and attempts that you can reach."""
        return count_records(self._context, self._user)

    def seed(self, seed: int | None = None) -> Result:
        """Seed this server's `random` and numpy, drawing a seed if none is given, and return the run's manifest.

        Keep it as a step of an attempt: a script repeats the draws with DeterministicRun.from_manifest.
        """
        run = DeterministicRun(seed)
        seed_everything(run.seed)
        return run.manifest()

    def read_more(self, result_id: str, part: str, offset: int = 0) -> Result:
        """Read a part of a result that was too large. That result's `cut` gives the `result_id` and names the parts.

        A part that is not text comes as JSON. For the next piece, pass `next_offset` as `offset`.
        """
        return self._results.read(result_id, part, offset)
