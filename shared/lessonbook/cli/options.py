"""What the commands have in common: their shared options and the store that `--db` names."""

import getpass
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_command

from lessonbook.app.context import Context, open_context
from lessonbook.claude_code.request import HOME_STORE, STORE_VARIABLE, TOKEN_VARIABLE
from lessonbook.cli.embedder_names import EMBEDDER_FORMS, EMBEDDER_VARIABLE, embedder_named
from lessonbook.errors import InvalidInputError
from lessonbook.records.checks import checked
from lessonbook.records.scope import Project
from lessonbook.repository import project_of

DEFAULT_STORE = "lessons.db"

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
EmbedderName = Annotated[
    str | None,
    typer.Option(metavar="NAME", envvar=EMBEDDER_VARIABLE, help=f"Match on meaning too: {EMBEDDER_FORMS}."),
]


def _project_named(name: str | None) -> str | None:
    """A blank name stays blank: to some commands it says "no project", where None says nothing."""
    if name == ".":
        return project_of(Path.cwd())
    return name and (checked(Project, name, "project") or "")


def project_option(about: str) -> Any:
    return typer.Option(metavar="NAME", callback=_project_named, help=f"{about} A dot is the current repository.")


def _note_store(command: typer.Context, stores: list[str] | None) -> None:
    """Runs once for each word of the command's name, and leaves the store, if any is named, in `command.obj`."""
    named = command.meta["lessonbook.stores"] = {*command.meta.get("lessonbook.stores", ()), *(stores or ())}
    if len(named) > 1:  # They are not quoted, since a URL may hold a password.
        raise typer.BadParameter("it names two different stores. Give it once, before or after the command.")
    command.obj = next(iter(named), os.environ.get(STORE_VARIABLE) or None)


def _takes_store(
    db: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH_OR_URL",
            help=f"The store: a SQLite file or a postgresql:// URL. By default {STORE_VARIABLE}, or else"
            f" {DEFAULT_STORE}. Claude Code's hooks use {HOME_STORE}, as does any command where only that exists.",
            callback=_note_store,
            expose_value=False,
        ),
    ] = None,
) -> None:
    """Typer makes options only from a function's arguments, so this function declares `--db`."""


class _StoreGroup(TyperGroup):
    """Gives `--db` to itself and to each of its commands."""

    def __init__(self, **details: Any) -> None:
        super().__init__(**details)
        declaration = typer.Typer(add_completion=False)
        declaration.command()(_takes_store)
        option = get_command(declaration).params
        for command in (self, *self.commands.values()):
            if not any("--db" in parameter.opts for parameter in command.params):
                command.params.extend(option)


def command_group(about: str) -> typer.Typer:
    return typer.Typer(
        cls=_StoreGroup, help=about, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )


def host_token(whose: str) -> str:
    """Never an option: other users of a machine can read a command line."""
    if token := os.environ.get(TOKEN_VARIABLE, "").strip():
        return token
    if not sys.stdin.isatty():
        raise InvalidInputError(f"Set {TOKEN_VARIABLE} to {whose} token, from Settings > Account in Open WebUI.")
    return getpass.getpass(f"{whose.capitalize()} token (Settings > Account): ")


def chosen_store(command: typer.Context) -> str:
    """Whoever has set up hooks means their store, unless this directory has one of its own."""
    if command.obj is not None:
        return str(command.obj)
    hooks = os.path.expanduser(HOME_STORE)
    return hooks if os.path.exists(hooks) and not os.path.exists(DEFAULT_STORE) else DEFAULT_STORE


@contextmanager
def open_store(
    command: typer.Context, *, create: bool = False, target: str | None = None, embedder: str | None = None
) -> Iterator[Context]:
    """Whoever runs the command acts as the store's owner. `embedder` is what `--embedder` says."""
    chosen = embedder_named(embedder)  # First, so that a wrong name creates no store.
    context = open_context(target or chosen_store(command), create=create)
    with closing(context.store):
        yield replace(context, embedder=chosen)
