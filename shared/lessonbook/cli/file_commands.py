"""`lessonbook export`, `backup` and `move`."""

import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lessonbook.app.context import Context
from lessonbook.app.sources.exporting import (
    EXPORT_OMISSIONS,
    ExportScope,
    back_up,
    count_left_out,
    export_data,
    move_store,
)
from lessonbook.app.sources.project_files import project_lessons, write_project_file
from lessonbook.claude_code.request import AGENT_USER
from lessonbook.cli.options import AsJson, open_store, project_option
from lessonbook.cli.output import print_json, print_line, warn
from lessonbook.errors import InvalidInputError
from lessonbook.formats.files import replacing
from lessonbook.formats.markdown_export import MARKDOWN_MARK, project_in, project_markdown
from lessonbook.records.actors import OWNER
from lessonbook.records.checks import Name, checked
from lessonbook.records.text import counted
from lessonbook.repository import project_names, project_of


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"
    md = "md"


def _refuse_database(path: Path, store: Path | None) -> None:
    with path.open("rb") as old:
        beside = store is not None and str(path.resolve()).startswith(f"{store.resolve()}-")
        if beside or old.read(15) == b"SQLite format 3":
            raise InvalidInputError(f"{path} is a database, and an export would destroy it. Name another file.")


def _label_of(scope: ExportScope | None, file: Path) -> str | None:
    """A checkout's project is a dot in its file, since the name differs between forks and may be a local path."""
    if not (scope and scope.projects):
        return None
    return "." if scope.projects[0] == project_of(file.resolve().parent) else scope.projects[0]


def _refuse_overwriting(file: Path, format: str, label: str | None, store: Path | None) -> None:
    if file.exists() and not file.is_file():
        raise InvalidInputError(f"{file} is not a file. Name one, or give - for standard output.")
    if file.is_file():
        _refuse_database(file, store)
    if file.is_file() and format == "md" and (old := file.read_bytes()).strip():
        if MARKDOWN_MARK.encode() not in old:
            raise InvalidInputError(f"{file} is not an export, and its text would be lost. Name another file.")
        if (project := project_in(old)) != label:
            raise InvalidInputError(
                f"{file} was written {f'with --project {project}' if project else 'without --project'}."
            )


def _print_left_out(context: Context, scope: ExportScope, format: str) -> None:
    others, of_projects = count_left_out(context, scope)
    if others:
        warn(
            f"Left out: {counted(others, 'private lesson')} of other users. --user names one user, and --all takes all."
        )
    if of_projects and format == "md" and not scope.projects:
        warn(f"Left out: {counted(of_projects, 'lesson')} of projects. Add --project . for this repository's.")


def _write_export(context: Context, file: Path, format: str, scope: ExportScope | None) -> int:
    """Returns the number of records."""
    piped, lines = str(file) == "-", export_data(context, OWNER, format, scope)
    if format == "md" and scope and (label := _label_of(scope, file)):
        if not piped:
            return write_project_file(context, file.resolve(), scope, label)
        lines = iter([project_markdown(project_lessons(context, scope), label)])
    if piped:
        sys.stdout.buffer.writelines(line.encode() for line in lines)
        return 0
    with replacing(file.resolve()) as partial, partial.open("wb") as stream:
        return sum(1 for line in lines if stream.write(line.encode())) - 1  # Each format starts with a header.


def export_file(
    command: typer.Context,
    file: Annotated[Path, typer.Argument(help="The file to write, or - for standard output.")],
    format: Annotated[Format | None, typer.Option(help="By default as the suffix says, or else jsonl.")] = None,
    project: Annotated[str | None, project_option("Only this project's lessons.")] = None,
    user: Annotated[str, typer.Option(metavar="NAME", help="Whose private lessons go along.")] = AGENT_USER,
    everyones: Annotated[bool, typer.Option("--all", help="The whole store, with everyone's private records.")] = False,
    as_json: AsJson = False,
) -> None:
    """Export the shared lessons and one user's: as Markdown, as CSV, or with their records as JSON Lines."""
    chosen = (format or {".csv": Format.csv, ".md": Format.md}.get(file.suffix.lower(), Format.jsonl)).value
    if everyones and (project or user != AGENT_USER or chosen == "md"):
        raise InvalidInputError("--all goes with neither --project, --user nor Markdown.")
    here = project_names(Path.cwd()) if project else []
    projects = here if project in here else [project] if project else []
    scope = None if everyones else ExportScope(checked(Name, user, "--user"), projects)
    with open_store(command) as context:
        if str(file) != "-":
            _refuse_overwriting(file, chosen, _label_of(scope, file), context.store.path)
        count = _write_export(context, file, chosen, scope)
        if scope:
            _print_left_out(context, scope, chosen)
    if str(file) == "-":
        return
    if as_json:
        print_json({"file": str(file), "format": chosen, "records": count})
    else:
        print_line(f"Exported {counted(count, 'record' if chosen == 'jsonl' else 'lesson')} to {file}.")
        follow = f"After an edit or a pull, run: lessonbook import {shlex.quote(str(file))}"
        follow += f" --user {shlex.quote(user)}" * (user != AGENT_USER)
        print_line(follow if project and chosen == "md" else EXPORT_OMISSIONS[chosen])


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
