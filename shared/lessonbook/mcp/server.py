"""An MCP server over stdio that acts as one named user. It needs the [mcp] extra."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.types import Tool, ToolAnnotations

from lessonbook.app.context import Context
from lessonbook.app.session import Session
from lessonbook.errors import LessonbookError
from lessonbook.mcp.results import CutResults, Result
from lessonbook.mcp.tools import UserTools
from lessonbook.records.actors import User
from lessonbook.records.checks import Name, checked
from lessonbook.records.scope import Project
from lessonbook.records.text import clipped
from lessonbook.version import __version__

MAX_REFUSAL_CHARS = 2_000
_SERVER_INSTRUCTIONS = (
    "Memory of corrections and of past attempts. Before a task, call inject_for and recall, and heed what they return."
    " When a tool fails, call log_error: it answers with what fixed that error before."
    " Afterwards call report_outcome and remember. When the user corrects you, call add_lesson."
)


class _Effects(NamedTuple):
    writes: bool = False
    overwrites: bool = False  # it can remove or replace something that was stored
    accumulates: bool = False  # the same call again has a further effect
    embeds: bool = False  # given an embedder, it hands texts to it and stores their vectors


_TOOL_EFFECTS = {
    "remember": _Effects(writes=True, accumulates=True, embeds=True),
    "recall": _Effects(embeds=True),
    "recent": _Effects(),
    "forget": _Effects(writes=True, overwrites=True),
    # The same text again can replace a lesson's spelling and end date.
    "add_lesson": _Effects(writes=True, overwrites=True, accumulates=True, embeds=True),
    "search_lessons": _Effects(embeds=True),
    "list_lessons": _Effects(),
    "edit_lesson": _Effects(writes=True, overwrites=True, embeds=True),
    "delete_lesson": _Effects(writes=True, overwrites=True),
    "inject_for": _Effects(writes=True, accumulates=True, embeds=True),
    "report_outcome": _Effects(writes=True, overwrites=True),
    "log_error": _Effects(writes=True, accumulates=True, embeds=True),
    "resolve_error": _Effects(writes=True, overwrites=True, accumulates=True, embeds=True),
    "best_model": _Effects(),
    "stats": _Effects(),
    "seed": _Effects(writes=True, accumulates=True),
    "read_more": _Effects(),
}


def _hints(effects: _Effects, has_embedder: bool) -> ToolAnnotations:
    embeds = effects.embeds and has_embedder
    return ToolAnnotations(
        read_only_hint=not (effects.writes or embeds),
        destructive_hint=effects.overwrites,
        idempotent_hint=not effects.accumulates,
        open_world_hint=embeds,  # Even a local embedder downloads its model.
    )


class _StrictServer(MCPServer[Any]):
    """The SDK drops unknown arguments, so a misspelt one would be lost without a word."""

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = {**tool.input_schema, "additionalProperties": False}
        return tools

    async def _refuse_unknown(self, name: str, arguments: dict[str, Any]) -> None:
        for known in (tool.input_schema["properties"] for tool in await self.list_tools() if tool.name == name):
            if unknown := ", ".join(repr(argument) for argument in arguments if argument not in known):
                raise ToolError(f"{name} has no argument {unknown}. It takes {', '.join(known) or 'none'}.")

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        try:
            await self._refuse_unknown(name, arguments)
            return await super().call_tool(name, arguments, context)
        except UnexpectedToolError:  # The SDK logs it, and tells the client only that the tool failed.
            raise
        except ToolError as error:  # It may quote the arguments.
            raise ToolError(clipped(str(error), MAX_REFUSAL_CHARS)) from None


def _served(tool: Callable[..., Result], results: CutResults) -> Callable[..., Result]:
    @wraps(tool)
    def call(**arguments: Any) -> Result:
        try:
            return results.capped(tool(**arguments))
        except LessonbookError as error:  # The SDK hides the message of any error but its own.
            raise ToolError(str(error)) from None

    return call


def mcp_server(context: Context, user: str, project: str | None = None, trusted: bool = False) -> MCPServer[Any]:
    results, project = CutResults(), checked(Project, project, "project")
    tools = UserTools(Session(context), User(checked(Name, user, "user")), project, results, trusted)
    place = f" Lessons and errors belong to the project {project}; mark a lesson `general` if it holds everywhere."
    instructions = _SERVER_INSTRUCTIONS + (place if project else "")
    server = _StrictServer("lessonbook", instructions=instructions, version=__version__, log_level="WARNING")
    for name in (name for name in vars(UserTools) if not name.startswith("_")):
        hints = _hints(_TOOL_EFFECTS[name], context.embedder is not None)
        server.add_tool(_served(getattr(tools, name), results), annotations=hints)
    return server
