"""What the commands have in common: their shared options and the store that `--db` names."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated

import typer

from lessonbook.app.context import Context, open_context

DEFAULT_STORE = "lessons.db"

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def command_group(about: str) -> typer.Typer:
    return typer.Typer(help=about, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def chosen_store(command: typer.Context) -> str:
    return DEFAULT_STORE if command.obj is None else str(command.obj)


@contextmanager
def open_store(command: typer.Context, *, create: bool = False, target: str | None = None) -> Iterator[Context]:
    """Whoever runs the command acts as the store's owner."""
    context = open_context(target or chosen_store(command), create=create)
    with closing(context.store):
        yield context
