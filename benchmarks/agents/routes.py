"""The ways by which a lesson can reach an agent. Each has a store of its own, with the same history."""

import functools
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from anyio.from_thread import start_blocking_portal
from errlore import AgentMemory
from mcp import Client, StdioServerParameters

from benchmarks.agents.hooks import Hooks, call_event, errlore_hooks, our_hooks, prompt_event, start_event
from benchmarks.agents.world import FAILED_MODEL, USER, Taught, call_text, errlore_message, teach_errlore, tools_in
from lessonbook import Lessonbook

OTHER_MODEL = "second-model"


class Setting(NamedTuple):
    history: list[Taught]
    store: Path  # Lessonbook's, which a route copies
    project: str  # in which the agent works

    @property
    def own_history(self) -> list[Taught]:
        return [one for one in self.history if one.holds_in(self.project)]


class Route(NamedTuple):
    """Each gives the text that the agent's model would read."""

    before_task: Callable[[str], str]
    after_failure: Callable[[dict], str]


@contextmanager
def library(setting: Setting, model: str, name_tools: bool = True) -> Iterator[Route]:
    place = {"user": USER, "project": setting.project}
    tools = tools_in(setting.history, setting.project) if name_tools else None
    with tempfile.TemporaryDirectory() as folder, Lessonbook(shutil.copy(setting.store, folder)) as book:

        def after_failure(call: dict) -> str:
            error = book.log_error(model, call["tool"], call["error"], call=call_text(call), **place)
            return book.fixes_for(error, user=USER)

        yield Route(lambda task: book.inject_for(task, model, tools=tools, **place).text, after_failure)


@contextmanager
def mcp_server(setting: Setting) -> Iterator[Route]:
    """The real server over stdio. `inject_for` is given the prompt alone."""
    with tempfile.TemporaryDirectory() as folder, start_blocking_portal() as portal:
        command = ["-m", "lessonbook", "mcp", "--db", shutil.copy(setting.store, folder), "--project", setting.project]
        environment = {"HOME": folder, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        server = StdioServerParameters(command=sys.executable, args=command, env=environment)
        with portal.wrap_async_context_manager(Client(server)) as client:

            def text_of(tool: str, **arguments: str) -> str:
                result = portal.call(client.call_tool, tool, arguments)
                if result.is_error:
                    raise SystemExit(f"MCP's {tool} failed: {result.content}")
                return result.structured_content["text"]

            def after_failure(call: dict) -> str:
                failure = {"domain": call["tool"], "error": call["error"], "call": call_text(call)}
                return text_of("log_error", model=OTHER_MODEL, **failure)

            yield Route(lambda task: text_of("inject_for", prompt=task), after_failure)


def _through(hooks: Hooks, project: str) -> Route:
    """Every task and failure has a session of its own. All start alike, so the start is run once."""

    def told(event: dict) -> str:
        return hooks.send(project, uuid.uuid4().hex, event).for_model

    opening = told(start_event())
    return Route(lambda task: opening + told(prompt_event(task)), lambda call: told(call_event(call)))


@contextmanager
def claude_code(setting: Setting) -> Iterator[Route]:
    with our_hooks(setting.store) as hooks:
        yield _through(hooks, setting.project)


@contextmanager
def errlore_claude_code(setting: Setting, one_store: bool) -> Iterator[Route]:
    with errlore_hooks(setting.history if one_store else setting.own_history) as hooks:
        yield _through(hooks, setting.project)


@contextmanager
def errlore_library(setting: Setting, by_tool: bool, **options: int) -> Iterator[Route]:
    """With a store for the project, and for the model that failed.

    Its LangChain callback files every tool's errors under one type. `by_tool` gives each tool its own, and asks once
    for each tool on offer. It has no call for a failure, so `inject_for` is then given the error.
    """

    def kind_of(tool: str) -> str:
        return tool if by_tool else "tool"

    def given(text: str, kind: str) -> str:
        return memory.inject_for(text, FAILED_MODEL, task_type=kind).text

    kinds = sorted(set(map(kind_of, tools_in(setting.history, setting.project))))
    with tempfile.TemporaryDirectory() as folder:
        memory = AgentMemory(folder, **options)
        teach_errlore(memory, setting.own_history, FAILED_MODEL, kind_of)
        yield Route(
            lambda task: "\n".join(given(task, kind) for kind in kinds),
            lambda call: given(errlore_message(call), kind_of(call["tool"])),
        )


OUR_ROUTES = {
    "Library with `tools`, another model": functools.partial(library, model=OTHER_MODEL),
    "Library with `tools`, the same model": functools.partial(library, model=FAILED_MODEL),
    "MCP": mcp_server,
    "Hooks": claude_code,
}
# It shows how many of the tasks give their lesson away by their words.
CONTROL_ROUTES = {"Library without `tools`": functools.partial(library, model=OTHER_MODEL, name_tools=False)}
ERRLORE_ROUTES = {
    "errlore's library, one type": functools.partial(errlore_library, by_tool=False),
    "errlore's library, asked for each tool": functools.partial(errlore_library, by_tool=True),
    "errlore's library, one type, `max_lessons=1000`": functools.partial(
        errlore_library, by_tool=False, max_lessons=1_000
    ),
    "errlore's hooks, as installed": functools.partial(errlore_claude_code, one_store=True),
    "errlore's hooks, a store for each project": functools.partial(errlore_claude_code, one_store=False),
}
ROUTES = OUR_ROUTES | CONTROL_ROUTES | ERRLORE_ROUTES
