"""An MCP server over stdio that acts as one named user. It needs the [mcp] extra.

A model's words are not trusted: they stay with that user until an admin approves them.
"""

from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import Any, Literal

from lessonbook.book import Lessonbook
from lessonbook.determinism import DeterministicRun, seed_everything
from lessonbook.errors import LessonbookError, LimitError
from lessonbook.matching.episode_block import render_episodes
from lessonbook.records.checks import checked_name
from lessonbook.records.episodes import Episode, Outcome
from lessonbook.records.lessons import Lesson
from lessonbook.records.ratings import Verdict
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
    names = ("id", "text", "when", "always", "shared")
    return {**{name: getattr(lesson, name) for name in names}, "confidence": round(lesson.confidence, 3)}


def _episode_json(episode: Episode) -> dict[str, Any]:
    fields = asdict(episode)
    shared = fields.pop("user") is None
    return {**fields, "shared": shared}


class _UserTools:
    """Each public method is a tool, and its docstring is what the model reads about it."""

    def __init__(self, book: Lessonbook, user: str) -> None:
        self._book, self._user = book, user

    def remember(
        self,
        task: str,
        outcome: Outcome,
        steps: list[Any] | None = None,
        notes: str = "",
        tags: list[str] | None = None,
    ) -> dict[str, Any]:
        """Record an attempt at a task. `steps` are any JSON values, such as tool calls; `notes` say what to know."""
        return {"id": self._book.remember(task, outcome, steps, notes, tags, user=self._user).id}

    def recall(self, query: str, limit: int = 5, outcome: Outcome | None = None) -> dict[str, Any]:
        """Find past attempts at a similar task, best first. `text` sums them up for a plan."""
        found = self._book.recall(query, _result_limit(limit), user=self._user, outcome=outcome)
        return {"episodes": [_episode_json(episode) for episode in found], "text": render_episodes(found)}

    def recent(self, limit: int = 10, outcome: Outcome | None = None) -> dict[str, Any]:
        """List the latest attempts, newest first."""
        found = self._book.recent(_result_limit(limit), user=self._user, outcome=outcome)
        return {"episodes": [_episode_json(episode) for episode in found]}

    def forget(self, episode_id: str) -> dict[str, Any]:
        """Remove one of your own attempts for good."""
        self._book.forget(episode_id, user=self._user)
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
        lesson = self._book.add_lesson(text, trigger, user=self._user, when=when, examples=examples, always=always)
        waiting = share and self._book.propose_lesson(lesson, user=self._user).status == "proposed"
        return {"lesson": _lesson_json(lesson), "waiting_for_review": waiting}

    def search_lessons(self, query: str, limit: int = 5) -> dict[str, Any]:
        """Find your own and shared lessons, best first, however weak the match."""
        found = self._book.search(query, _result_limit(limit), user=self._user)
        return {"lessons": [_lesson_json(lesson) for lesson in found]}

    def delete_lesson(self, lesson_id: str) -> dict[str, Any]:
        """Delete one of your own lessons."""
        self._book.delete_lesson(lesson_id, user=self._user)
        return {"deleted": lesson_id}

    def inject_for(
        self, prompt: str, model: str | None = None, domain: str | None = None, previous: list[str] | None = None
    ) -> dict[str, Any]:
        """Get the lessons and warnings for a prompt as `text`, and the `injection_id` for report_outcome.

        `model` is the one that will answer, and `previous` holds the user's earlier turns, oldest first.
        """
        injection = self._book.inject_for(prompt, model, user=self._user, domain=domain, previous=previous)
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
        self._book.report_outcome(injection_id, success, reason=reason, verdicts=verdicts, user=self._user)
        return {"reported": injection_id}

    def log_error(self, model: str, domain: str, error: str) -> dict[str, Any]:
        """Note a model's failure on a kind of task, such as "extraction". You are reminded of it on similar tasks."""
        # Text that starts like "FooError:" is filed under that type, which others' warnings may show. This is not.
        described = error.strip() and f"agent: {error.strip()}"
        return {"error_id": self._book.log_error(model, domain, described, user=self._user)}

    def resolve_error(self, error_id: str, resolution: str = "", lesson: str = "") -> dict[str, Any]:
        """Note what fixed an error that you logged, and optionally save a private `lesson` from it."""
        taught = self._book.resolve(error_id, resolution, lesson or None, user=self._user)
        return {"resolved": error_id, "lesson": taught and _lesson_json(taught)}

    def best_model(self, models: list[str], domain: str | None = None) -> dict[str, Any]:
        """Of `models`, the one most often rated up, overall or in a domain such as "code". Null if none is rated."""
        # The caller names them, because a rated model's name is whatever somebody else's model chose to write.
        best = self._book.best_model(domain, among=models)
        return {"best": best and asdict(best)}

    def stats(self) -> dict[str, Any]:
        """Count the lessons and attempts that you can reach."""
        return self._book.stats(user=self._user)

    def seed(self, seed: int | None = None) -> dict[str, Any]:
        """Seed this server's `random` and numpy, drawing a seed if none is given, and return the run's manifest.

        Keep it as a step of an attempt: a script repeats the draws with DeterministicRun.from_manifest.
        """
        run = DeterministicRun(seed)
        seed_everything(run.seed)
        return run.manifest()


def serve(book: Lessonbook, user: str) -> None:
    """Answer on stdin and stdout until the client leaves."""
    tools = _UserTools(book, checked_name(user, "The user"))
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
