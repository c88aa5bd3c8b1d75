"""`lessonbook export`, `backup` and `move`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lessonbook.app.sources.exporting import EXPORT_OMISSIONS, back_up, export_data, move_store
from lessonbook.cli.options import AsJson, open_store
from lessonbook.cli.output import print_json, print_line
from lessonbook.errors import InvalidInputError
from lessonbook.formats.files import replacing
from lessonbook.records.actors import OWNER
from lessonbook.records.text import counted


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"
    md = "md"


def _refuse_database(path: Path, store: Path | None) -> None:
    with path.open("rb") as old:
        beside = store is not None and str(path.resolve()).startswith(f"{store.resolve()}-")
        if beside or old.read(15) == b"SQLite format 3":
            raise InvalidInputError(f"{path} is a database, and an export would destroy it. Name another file.")


def export_file(
    command: typer.Context,
    file: Annotated[Path, typer.Argument(help="The file to write, or - for standard output.")],
    format: Annotated[Format | None, typer.Option(help="By default as the suffix says, or else jsonl.")] = None,
    as_json: AsJson = False,
) -> None:
    """Export the whole store as JSON Lines, or its lessons as CSV or Markdown."""
    chosen = (format or {".csv": Format.csv, ".md": Format.md}.get(file.suffix.lower(), Format.jsonl)).value
    with open_store(command) as context:
        lines = (line.encode() for line in export_data(context, OWNER, chosen))
        if str(file) == "-":
            sys.stdout.buffer.writelines(lines)
            return
        if file.is_file():
            _refuse_database(file, context.store.path)
        elif file.exists():
            raise InvalidInputError(f"{file} is not a file. Name one, or give - for standard output.")
        with replacing(file.resolve()) as partial, partial.open("wb") as stream:
            count = sum(1 for line in lines if stream.write(line)) - 1  # Each format starts with a header.
    if as_json:
        print_json({"file": str(file), "format": chosen, "records": count})
    else:
        print_line(f"Exported {counted(count, 'record' if chosen == 'jsonl' else 'lesson')} to {file}.")
        print_line(EXPORT_OMISSIONS[chosen])


def backup(
    command: typer.Context,
    file: Annotated[Path, typer.Argument(help="A new file.")],
    as_json: AsJson = False,
) -> None:
    """Copy the store, even while it is in use, into a SQLite file."""
    with open_store(command) as context:
        counts = back_up(context, file)
    if as_json:
        print_json({"file": str(file), "rows": counts})
    else:
        print_line(f"Backed up and verified {sum(counts.values()):,} rows in {file}.")


def move(
    command: typer.Context,
    url: Annotated[str, typer.Argument(help="An empty PostgreSQL database, or the path of a new SQLite file.")],
    as_json: AsJson = False,
) -> None:
    """Copy the store whole to another database, or restore a backup. The original is left as it is."""
    with open_store(command) as context:
        location, counts = move_store(context, url)
    if as_json:
        print_json({"target": location, "rows": counts})
    else:
        print_line(f"Copied and verified {sum(counts.values()):,} rows in {location}.")
        print_line("To use it, set LESSONBOOK_DATABASE_URL to it and restart Open WebUI.")
