"""What the commands have in common: their shared options and the store that `--db` names."""

from contextlib import closing
from typing import Annotated

import typer

from lessonbook.book import Lessonbook
from lessonbook.store.database import Store

DEFAULT_STORE = "lessons.db"

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def command_group(about: str) -> typer.Typer:
    return typer.Typer(help=about, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def store_target(context: typer.Context) -> str:
    return DEFAULT_STORE if context.obj is None else str(context.obj)


def open_book(context: typer.Context, *, create: bool = False) -> Lessonbook:
    return Lessonbook(store_target(context), create=create)


def open_store(context: typer.Context, *, create: bool = False) -> closing[Store]:
    return closing(Store(store_target(context), create=create))
