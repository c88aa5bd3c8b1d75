"""Connecting a coding agent."""

import os
import re
import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lessonbook.claude_code.hook import run_hook
from lessonbook.claude_code.request import AGENT_USER, STORE_VARIABLE, store_named
from lessonbook.claude_code.resident import dismiss_residents
from lessonbook.claude_code.settings_file import hook_command, set_hooks, settings_path
from lessonbook.cli.options import open_store
from lessonbook.cli.output import print_line
from lessonbook.errors import InvalidInputError
from lessonbook.records.checks import Name, checked
from lessonbook.repository import keep_out_of_git

_UserName = Annotated[str, typer.Option(metavar="NAME", help="The user that the hooks act as.")]


class _Agent(StrEnum):
    CLAUDE_CODE = "claude-code"


def init(
    command: typer.Context,
    agent: Annotated[_Agent, typer.Argument(metavar="claude-code", help="The agent to connect.")],
    project: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", exists=True, file_okay=False, help="Only for sessions that start there."),
    ] = None,
    user: _UserName = AGENT_USER,
    undo: Annotated[bool, typer.Option("--undo", help="Remove the hooks. The lessons stay.")] = False,
) -> None:
    """Give Claude Code hooks that bring it lessons and notice new ones."""
    path = settings_path(project)
    if undo:
        removed = set_hooks(path, None)
        dismiss_residents()
        print_line(
            f"Removed the hooks from {path}. The lessons stay." if removed else f"{path} has no hooks of Lessonbook."
        )
        return
    store = store_named(command.obj)
    by_variable = "://" in store and store == os.environ.get(STORE_VARIABLE, "").strip()
    if not by_variable and re.search(r"://(?:[^:/]*:.+@|.*password=)", store):
        raise InvalidInputError(f"A password would be written into {path}. Put the URL in {STORE_VARIABLE} instead.")
    with open_store(command, create=True, target=store):
        changed = set_hooks(path, hook_command(None if by_variable else store, checked(Name, user, "--user")))
    if project:
        keep_out_of_git(path)
    print_line(
        f"Added the hooks to {path}. They work from the next session on."
        if changed
        else f"{path} has the hooks already."
    )
    if by_variable:
        print_line(f"They use the store that {STORE_VARIABLE} names, so Claude Code must be started with it.")
    else:
        print_line(f"To see the lessons: lessonbook lessons list --db {shlex.quote(store)}")


def hook(command: typer.Context, user: _UserName = AGENT_USER) -> None:
    """Answer one of Claude Code's hook events, read from standard input. `init claude-code` sets this up."""
    run_hook(["hook", "--user", user, *(["--db", command.obj] if command.obj else [])])
