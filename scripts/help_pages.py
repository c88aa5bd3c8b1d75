"""Writes every command's help into the file from which `lessonbook --help` answers without loading the commands."""

from collections.abc import Iterator
from typing import Any

from typer.main import get_command

from lessonbook.__main__ import HELP_FILE
from lessonbook.cli.main import app


def pages_of(command: Any, name: str, parent: Any = None) -> Iterator[str]:
    context = command.context_class(command, info_name=name, parent=parent, terminal_width=100)
    yield command.get_help(context)
    for word, inner in getattr(command, "commands", {}).items():
        yield from pages_of(inner, word, context)


def help_text() -> str:
    return "\n\n".join(pages_of(get_command(app), "lessonbook")) + "\n"


if __name__ == "__main__":
    HELP_FILE.write_text(help_text(), "utf-8")
