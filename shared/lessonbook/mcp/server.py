"""An MCP server over stdio that acts as one named user. It needs the [mcp] extra.

A model's words are not trusted: they stay with that user until an admin approves them.
"""

from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import Any

from lessonbook.app.browse import abilities_of
from lessonbook.app.context import Context
from lessonbook.app.curate import delete_lesson
from lessonbook.app.episodes import forget_episode, recall, recent_episodes, remember
from lessonbook.app.failures import log_error
from lessonbook.app.insights import count_records, most_trusted
from lessonbook.app.lookup import inject_for, search_lessons
from lessonbook.app.rate import report_outcome
from lessonbook.app.resolve import resolve_error
from lessonbook.app.session import Session
from lessonbook.app.teach import add_lesson
from lessonbook.determinism import DeterministicRun, seed_everything
from lessonbook.errors import LessonbookError, LimitError
from lessonbook.matching.episode_block import render_episodes
from lessonbook.records.actors import User
from lessonbook.records.checks import Name, checked
from lessonbook.records.episodes import Episode, Outcome
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson
from lessonbook.records.ratings import FailureReason, Verdict
from lessonbook.records.wording import lesson_fields
from lessonbook.version import __version__

MAX_TOOL_RESULTS = 50
_SERVER_INSTRUCTIONS = (
    "Memory of corrections and of past attempts. Before a task, call inject_for and recall, and heed what they return."
    " Afterwards call report_outcome and remember. When the user corrects you, call add_lesson."
)
_READING_TOOLS = ("recall", "recent", "search_lessons", "best_model", "stats")
_DELETING_TOOLS = ("forget", "delete_lesson")


def _result_limit(limit: int) -> int:
    if limit > MAX_TOOL_RESULTS:
        raise LimitError(f"limit is {limit:,}; a call returns at most {MAX_TOOL_RESULTS} results.")
    return limit


def _lesson_json(lesson: Lesson) -> dict[str, Any]:
    """Without its author, whom others have no need to know."""
    names = ("id", "text", "when", "always", "shared", "status")
    return {**{name: getattr(lesson, name) for name in names}, "confidence": round(lesson.confidence, 3)}


def _episode_json(episode: Episode) -> dict[str, Any]:
    fields = asdict(episode)
    shared = fields.pop("user") is None
    return {**fields, "shared": shared}


class _UserTools:
    """Each public method is a tool, and its docstring is what the model reads about it."""

    def __init__(self, session: Session, user: User) -> None:
        self._session, self._context, self._user = session, session.context, user

    def remember(
        self,
        task: str,
        outcome: Outcome,
        steps: list[Any] | None = None,
        notes: str = "",
        tags: list[str] | None = None,
    ) -> dict[str, Any]:
        """Record an attempt at a task. `steps` are any JSON values, such as tool calls; `notes` say what to know."""
        return {
            "id": remember(
                self._context, self._session.episodes, self._user, task, outcome, steps or (), notes, tuple(tags or ())
            ).id
        }

    def recall(self, query: str, limit: int = 5, outcome: Outcome | None = None) -> dict[str, Any]:
        """Find past attempts at a similar task, best first. `text` sums them up for a plan."""
        found = recall(self._context, self._session.episodes, self._user, query, _result_limit(limit), outcome)
        return {"episodes": [_episode_json(episode) for episode in found], "text": render_episodes(found)}

    def recent(self, limit: int = 10, outcome: Outcome | None = None) -> dict[str, Any]:
        """List the latest attempts, newest first."""
        found = recent_episodes(self._context, self._user, _result_limit(limit), outcome)
        return {"episodes": [_episode_json(episode) for episode in found]}

    def forget(self, episode_id: str) -> dict[str, Any]:
        """Remove one of your own attempts for good."""
        forget_episode(self._context, self._user, episode_id)
        return {"forgotten": episode_id}

    def add_lesson(
        self,
        text: str,
        trigger: str = "",
        when: str = "",
        examples: list[str] | None = None,
        always: bool = False,
        share: bool = False,
    ) -> dict[str, Any]:
        """Save a correction for later prompts on its subject.

        `trigger` is the prompt that went wrong, `when` says in a phrase when it applies, and `examples` are about 8
        varied prompts that need it. It is private; with `share`, an admin is asked to approve it for everyone.
        """
        fields = lesson_fields(text=text, when=when, examples=examples or (), always=always)
        closed = share and EVERYONE not in abilities_of(self._context, self._user).audiences
        taught = add_lesson(
            self._context, self._user, fields, "mcp", trigger, EVERYONE if share and not closed else PRIVATE
        )
        lesson = self._session.make_ready(self._user, taught.lesson)
        remark = f"{taught.remark} {'Sharing is turned off on this server, so it is private.' * closed}".strip()
        return {"lesson": _lesson_json(lesson), "waiting_for_review": taught.proposal is not None, "remark": remark}

    def search_lessons(self, query: str, limit: int = 5) -> dict[str, Any]:
        """Find your own and shared lessons, best first, however weak the match."""
        found = search_lessons(self._session, self._user, query, _result_limit(limit))
        return {"lessons": [_lesson_json(lesson) for lesson in found]}

    def delete_lesson(self, lesson_id: str) -> dict[str, Any]:
        """Delete one of your own lessons."""
        delete_lesson(self._context, self._user, lesson_id)
        return {"deleted": lesson_id}

    def inject_for(
        self, prompt: str, model: str | None = None, domain: str | None = None, previous: list[str] | None = None
    ) -> dict[str, Any]:
        """Get the lessons and warnings for a prompt as `text`, and the `injection_id` for report_outcome.

        `model` is the one that will answer, and `previous` holds the user's earlier turns, oldest first.
        """
        injection = inject_for(self._session, self._user, prompt, model, domain, tuple(previous or ()))
        lessons = [_lesson_json(lesson) for lesson in injection.lessons]
        return {"injection_id": injection.id, "text": injection.text, "lessons": lessons}

    def report_outcome(
        self,
        injection_id: str,
        success: bool,
        reason: FailureReason | None = None,
        verdicts: dict[str, Verdict] | None = None,
    ) -> dict[str, Any]:
        """Say how the reply went. `reason` is for a failure; `verdicts` are by lesson id. A second report replaces."""
        report_outcome(self._context, self._user, injection_id, success, reason, verdicts)
        return {"reported": injection_id}

    def log_error(self, model: str, domain: str, error: str) -> dict[str, Any]:
        """Note a model's failure on a kind of task, such as "extraction". You are reminded of it on similar tasks."""
        # Text that starts like "FooError:" is filed under that type, which others' warnings may show. This is not.
        words = error.strip() and f"agent: {error.strip()}"
        return {"error_id": log_error(self._context, self._user, model, domain, words)}

    def resolve_error(self, error_id: str, resolution: str = "", lesson: str = "") -> dict[str, Any]:
        """Note what fixed an error that you logged, and optionally save a private `lesson` from it."""
        taught = resolve_error(self._context, self._user, error_id, resolution, lesson or None, "mcp")
        return {
            "resolved": error_id,
            "lesson": taught and _lesson_json(self._session.make_ready(self._user, taught.lesson)),
        }

    def best_model(self, models: list[str], domain: str | None = None) -> dict[str, Any]:
        """Of `models`, the one most often rated up, overall or in a domain such as "code". Null if none is rated."""
        # The caller names them, because a rated model's name is whatever somebody else's model chose to write.
        best = most_trusted(self._context, domain, tuple(models))
        return {"best": best and asdict(best)}

    def stats(self) -> dict[str, Any]:
        """Count the lessons and attempts that you can reach."""
        return count_records(self._context, self._user)

    def seed(self, seed: int | None = None) -> dict[str, Any]:
        """Seed this server's `random` and numpy, drawing a seed if none is given, and return the run's manifest.

        Keep it as a step of an attempt: a script repeats the draws with DeterministicRun.from_manifest.
        """
        run = DeterministicRun(seed)
        seed_everything(run.seed)
        return run.manifest()


def serve(context: Context, user: str) -> None:
    """Answer on stdin and stdout until the client leaves."""
    tools = _UserTools(Session(context), User(checked(Name, user, "user")))
    try:
        from mcp.server.mcpserver import MCPServer
        from mcp.server.mcpserver.exceptions import ToolError
        from mcp.types import ToolAnnotations
    except ImportError:
        raise LessonbookError("The MCP server needs the SDK: install Lessonbook with its [mcp] extra.") from None

    def naming_causes(tool: Callable[..., Any]) -> Callable[..., Any]:
        """The SDK hides the message of any error but its own."""

        @wraps(tool)
        def call(**arguments: Any) -> Any:
            try:
                return tool(**arguments)
            except LessonbookError as error:
                raise ToolError(str(error)) from None

        return call

    server = MCPServer("lessonbook", instructions=_SERVER_INSTRUCTIONS, version=__version__, log_level="WARNING")
    for name in vars(_UserTools):
        if not name.startswith("_"):
            hints = ToolAnnotations(
                read_only_hint=name in _READING_TOOLS, destructive_hint=name in _DELETING_TOOLS, open_world_hint=False
            )
            server.add_tool(naming_causes(getattr(tools, name)), annotations=hints)
    server.run("stdio")
