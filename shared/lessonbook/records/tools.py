"""The tools that an agent is offered, by name."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import BeforeValidator

from lessonbook.records.checks import Name

# For a caller that cannot tell which tools its agent has.
EVERY_TOOL = ("*",)


def tool_name(tool: object) -> object:
    """OpenAI's chat tools nest the name, and a provider's built-in tool has only a type."""
    if not isinstance(tool, Mapping):
        return getattr(tool, "name", getattr(tool, "__name__", tool))
    nested = tool.get(str(tool.get("type")))
    return (nested if isinstance(nested, Mapping) else tool).get("name") or tool.get("type")


def _tool_names(tools: object) -> object:
    if tools is None:
        return ()
    listed = tools if isinstance(tools, Iterable) and not isinstance(tools, str | Mapping) else [tools]
    return tuple(map(tool_name, listed))


ToolNames = Annotated[tuple[Name, ...], BeforeValidator(_tool_names)]
