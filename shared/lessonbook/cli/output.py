"""Printing. Whatever came from a user or a file stays text: it is never markup, and cannot drive the terminal."""

import json
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import datetime

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lessonbook.records.text import printable

_PIPED_WIDTH = 200


def print_line(text: str) -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2, default=asdict))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """The first column is never folded, so that an id can be copied."""
    cells = [[Text(printable(str(value))) for value in row] for row in rows]
    if not cells:
        print_line(empty)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, heading in enumerate(headings):
        table.add_column(heading, overflow="fold", no_wrap=not number)
    for row in cells:
        table.add_row(*row)
    Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH).print(table)


def local_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"
