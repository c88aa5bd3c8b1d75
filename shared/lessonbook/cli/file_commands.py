"""`lessonbook import`, `export`, `backup` and `move`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, BinaryIO

import typer
from rich.console import Console
from rich.progress import Progress

from lessonbook.app.backup import back_up, is_missing_file, move_store
from lessonbook.app.exporting import export_data
from lessonbook.app.importing import (
    MAX_IMPORT_BYTES,
    OWNER_ALLOWANCE,
    ImportProgress,
    check_import_size,
    import_data,
    import_entries,
)
from lessonbook.cli.options import AsJson, chosen_store, open_store
from lessonbook.cli.output import print_json, say
from lessonbook.errors import InvalidInputError
from lessonbook.formats.errlore import errlore_entries, errlore_files
from lessonbook.formats.files import replacing
from lessonbook.formats.rows import errors_at
from lessonbook.records.actors import OWNER


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


@contextmanager
def _progress_bar() -> Iterator[ImportProgress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Importing", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _bounded(stream: BinaryIO) -> bytes:
    """A pipe has no size to look at beforehand."""
    data = bytearray()
    while len(data) <= MAX_IMPORT_BYTES * OWNER_ALLOWANCE and (piece := stream.read(1 << 20)):
        data += piece
    return bytes(data)


def _contents(path: Path) -> bytes:
    if str(path) == "-":
        return _bounded(sys.stdin.buffer)
    check_import_size(path.stat().st_size, OWNER)
    with path.open("rb") as stream:
        return _bounded(stream)


def import_file(
    command: typer.Context,
    file: Annotated[Path, typer.Argument(help="A file, errlore's data directory, or - for standard input.")],
    shared: Annotated[bool, typer.Option("--shared", help="Share lessons that have no owner, without review.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Import JSON Lines, CSV, plain text, Open WebUI's feedback export or errlore's data. All or nothing."""
    refusal, is_errlore = f"Nothing was imported from {file}", file.is_dir()
    with errors_at(refusal):
        files = {path.name: _contents(path) for path in (errlore_files(file) if is_errlore else [file])}
    stand_in = ":memory:" if dry_run and is_missing_file(chosen_store(command)) else None
    with open_store(command, create=True, target=stand_in) as context, _progress_bar() as progress:
        if is_errlore:
            with errors_at(refusal):
                report = import_entries(
                    context, errlore_entries(files, context.store.now()), OWNER, shared, dry_run, progress
                )
        else:
            data = files[file.name]
            report = import_data(context, data, str(file), OWNER, shared=shared, dry_run=dry_run, progress=progress)
    if as_json:
        print_json({**vars(report), "summary": report.summary})
        return
    say(report.summary)
    if report.waiting and not dry_run:
        say("Review them on the Lessons page, or with `lessonbook lessons list --status proposed` and `approve`.")


def _refuse_database(path: Path, store: Path | None) -> None:
    with path.open("rb") as old:
        beside = store is not None and str(path.resolve()).startswith(f"{store.resolve()}-")
        if beside or old.read(15) == b"SQLite format 3":
            raise InvalidInputError(f"{path} is a database, and an export would destroy it. Name another file.")


def export_file(
    command: typer.Context,
    file: Annotated[Path, typer.Argument(help="The file to write, or - for standard output.")],
    format: Annotated[Format | None, typer.Option(help="By default csv for a .csv file, otherwise jsonl.")] = None,
    as_json: AsJson = False,
) -> None:
    """Export the whole store as JSON Lines, or its lessons as CSV."""
    chosen = (format or (Format.csv if file.suffix.lower() == ".csv" else Format.jsonl)).value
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
            count = sum(1 for line in lines if stream.write(line)) - 1  # Both formats start with a header.
    if as_json:
        print_json({"file": str(file), "format": chosen, "records": count})
    else:
        say(f"Exported {count:,} {'lesson' if chosen == 'csv' else 'record'}{'' if count == 1 else 's'} to {file}.")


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
        say(f"Backed up and verified {sum(counts.values()):,} rows in {file}.")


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
        say(f"Copied and verified {sum(counts.values()):,} rows in {location}.")
        say("To use it, set LESSONBOOK_DATABASE_URL to it and restart Open WebUI.")
