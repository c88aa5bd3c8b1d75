"""Printing. Whatever came from a user or a file stays text: it is never markup, and cannot drive the terminal."""

import json
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import datetime

import regex
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Control characters, and those that reorder a line.
_UNPRINTABLE = regex.compile(r"[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPED_WIDTH = 200


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda odd: ascii(odd[0])[1:-1], text)


def say(text: str) -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2, default=asdict))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """The first column is never folded, so that an id can be copied."""
    cells = [[Text(printable(str(value))) for value in row] for row in rows]
    if not cells:
        say(empty)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, heading in enumerate(headings):
        table.add_column(heading, overflow="fold", no_wrap=not number)
    for row in cells:
        table.add_row(*row)
    Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH).print(table)


def local_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"
