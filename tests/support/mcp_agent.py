"""`lessonbook mcp` as a process, driven by the SDK's own client over stdio."""

import sys
from contextlib import contextmanager
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from lessonbook.mcp.results import MAX_RESULT_CHARS


class Agent:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}

    def result(self, tool, **arguments):
        """Every result is held to the cap."""
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert sum(len(part.text) for part in result.content) <= MAX_RESULT_CHARS
        return result

    def __call__(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error
        return result.content[0].text


@contextmanager
def mcp_agent(*options, trusted=True):
    options = (*options, "--allow-unconfirmed") if trusted else options
    variables = {"PYTHONPATH": str(Path(__file__).parents[2] / "shared")}
    server = StdioServerParameters(command=sys.executable, args=["-m", "lessonbook", "mcp", *options], env=variables)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, read_timeout_seconds=120)) as client,
    ):
        yield Agent(portal, client)
