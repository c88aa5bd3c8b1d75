"""`lessonbook import` and `undo-import`."""

import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, BinaryIO

import typer
from rich.console import Console
from rich.progress import Progress

from lessonbook.app.context import Context
from lessonbook.app.host_state import is_hosted
from lessonbook.app.session import Session
from lessonbook.app.sources.exporting import is_missing_file
from lessonbook.app.sources.import_report import ImportedRow, ImportReport
from lessonbook.app.sources.import_rows import ImportChoices
from lessonbook.app.sources.import_undo import past_imports, undo_import
from lessonbook.app.sources.importing import ImportOptions, ImportProgress, check_import_size, import_entries
from lessonbook.app.sources.project_files import mirroring
from lessonbook.app.sources.teams import TeamLessons, fetch_team_lessons, import_team
from lessonbook.claude_code.request import AGENT_USER, TOKEN_VARIABLE
from lessonbook.cli.options import AsJson, EmbedderName, chosen_store, host_token, open_store, project_option
from lessonbook.cli.output import print_json, print_line, print_table
from lessonbook.errors import InvalidInputError, NotFoundError
from lessonbook.formats.choices import FileNotes
from lessonbook.formats.errlore import ERRLORE_FILES, errlore_entries
from lessonbook.formats.folders import entries_at
from lessonbook.formats.markdown_export import project_in
from lessonbook.formats.reading import file_entries
from lessonbook.formats.rows import FileEntry, errors_at
from lessonbook.records.actors import OWNER
from lessonbook.records.checks import checked
from lessonbook.records.lessons import PRIVATE
from lessonbook.records.limits import MAX_OWNERS_IMPORT_BYTES, MAX_OWNERS_IMPORT_RECORDS
from lessonbook.records.scope import date_of
from lessonbook.records.text import counted
from lessonbook.repository import project_of

_PRINTED_ROWS = 200
_HEAD_BYTES = 65_536
_OUTCOME_WORDS = {
    "new": "",
    "known": "Already there.",
    "filled": "Its blank fields are filled in.",
    "left_out": "Left out.",
    "changed": "Changed.",
    "removed": "Removed.",
    "kept": "Its lesson stays as it is.",
}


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
    while len(data) <= MAX_OWNERS_IMPORT_BYTES and (piece := stream.read(1 << 20)):
        data += piece
    return bytes(data)


def _contents(path: Path) -> bytes:
    if str(path) == "-":
        return _bounded(sys.stdin.buffer)
    check_import_size(path.stat().st_size, MAX_OWNERS_IMPORT_BYTES)
    with path.open("rb") as stream:
        return _bounded(stream)


def _entries_in(file: Path, choices: ImportChoices, notes: FileNotes, now: float) -> Iterable[FileEntry]:
    def read(path: Path) -> Iterable[FileEntry]:
        return file_entries(_contents(path), path.name, choices, notes, MAX_OWNERS_IMPORT_RECORDS)

    if of_errlore := [path for name in ERRLORE_FILES if (path := file / name).is_file()]:
        return errlore_entries({path.name: _contents(path) for path in of_errlore}, now)
    return read(file) if str(file) == "-" else entries_at(file, read, notes)


def _column_choices(columns: Sequence[str]) -> dict[str, str]:
    if wrong := [one for one in columns if "=" not in one]:
        raise InvalidInputError(
            f"--column takes a heading or a number, = and a field, such as 2=text; not {wrong[0]!r}."
        )
    return {name.strip(): use.strip().lower() for name, _, use in (one.rpartition("=") for one in columns)}


def _reach_of(row: ImportedRow) -> str:
    readers = f"only {row.user}" if row.audience == PRIVATE else row.audience
    status = {"active": "", "proposed": "after review"}.get(row.status, row.status)
    until = "" if row.until is None else f"until {date_of(row.until)}"
    limits = ["always" * row.always, *row.models, row.project and f"in {row.project}", until]
    return ", ".join(filter(None, [readers, status, *limits]))


def _print_import(report: ImportReport, notes: FileNotes, hosted: bool) -> None:
    """A dry run lists every lesson, and an import those that need a look."""
    rows = [row for row in report.rows if report.dry_run or row.needs_a_look or report.remark]
    cells = [
        (
            row.number,
            row.place or "gone",
            row.text,
            row.when,
            _reach_of(row),
            f"{_OUTCOME_WORDS[row.outcome]} {remark}".strip(),
        )
        for row in rows[:_PRINTED_ROWS]
        for remark in [f"{row.why.replace('Tick it', 'Use --keep')} {row.was and f'It read: {row.was}'}".strip()]
    ]
    if cells:
        print_table(("Row", "From", "Lesson", "When", "Who gets it", "Note"), cells)
    lines = [
        len(rows) > len(cells) and f"And {len(rows) - len(cells):,} more, which --json lists.",
        report.dry_run and notes.encoding and f"Encoding: {notes.encoding}. --encoding names another.",
        report.dry_run and notes.columns and "Columns: " + ", ".join(f"{name}={use}" for name, use in notes.columns),
        *notes.warnings,
        notes.layout == "lines" and notes.warnings and "--layout takes paragraphs or markdown.",
        (report.dry_run or report.changed or report.removed)
        and report.source
        and f"It is a new version of {report.source_name}. With --source '' it would be a source of its own.",
        report.summary,
        report.kept and "--keep ROW takes the file's words for such a lesson, and --skip ROW keeps the store's.",
        report.fillable > report.filled
        and f"--fill would fill in blank fields of {counted(report.fillable, 'lesson')}.",
        hosted
        and report.model_calls
        and f"Open WebUI then writes their examples, in {counted(report.model_calls, 'model call')}.",
        hosted and report.comparing,
        report.undo and "`lessonbook undo-import` takes it back.",
    ]
    print_line("\n".join(line for line in lines if line and isinstance(line, str)))
    if report.waiting and not report.dry_run:
        print_line(
            "Review them on the Lessons page, or with `lessonbook lessons list --status proposed` and `approve`."
        )


def _project_of_export(file: Path) -> str | None:
    """That which `export --project` wrote the file for. Raises OSError if there is no such file."""
    if str(file) == "-" or not stat.S_ISREG(file.stat().st_mode):
        return None
    with file.open("rb") as stream:
        project = project_in(stream.read(_HEAD_BYTES))
    return project_of(file.resolve().parent) if project == "." else project


def _import_from(context: Context, origin: Path | TeamLessons, options: ImportOptions, mirrors: bool) -> ImportReport:
    if isinstance(origin, TeamLessons):
        return import_team(context, origin, options)
    if mirrors:
        options = replace(options, choices=mirroring(context, origin.resolve(), options.choices))
    entries = _entries_in(origin, options.choices, options.notes, context.store.now())
    if str(origin) == "-":
        return import_entries(context, entries, "standard input", OWNER, options)
    return import_entries(context, entries, origin.resolve().name, OWNER, replace(options, path=str(origin.resolve())))


def import_file(
    command: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="A file, a folder, or - for standard input.")] = None,
    url: Annotated[
        str | None, typer.Option(help=f"In place of a file: the lessons that {TOKEN_VARIABLE}'s user gets there.")
    ] = None,
    shared: Annotated[
        bool, typer.Option("--shared", help="Share its ownerless and shared lessons without review.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would be stored, and change nothing.")] = False,
    user: Annotated[str | None, typer.Option(help="The owner of the lessons that name none.")] = None,
    project: Annotated[str | None, project_option("The project of the lessons that name none.")] = None,
    encoding: Annotated[str, typer.Option(help="Such as cp1252 or mac-roman, if the guess is wrong.")] = "",
    layout: Annotated[str, typer.Option(help="How to read text: lines, paragraphs or markdown.")] = "",
    column: Annotated[
        list[str] | None, typer.Option(metavar="HEADING=FIELD", help="Such as Regel=text, or 2=when. Repeatable.")
    ] = None,
    no_header: Annotated[bool, typer.Option("--no-header", help="A table's first row is a lesson.")] = False,
    skip: Annotated[list[int] | None, typer.Option(metavar="ROW", help="Leave out this row of the dry run.")] = None,
    keep: Annotated[
        list[int] | None, typer.Option(metavar="ROW", help="Take this row, though it was left out.")
    ] = None,
    skip_bad: Annotated[bool, typer.Option("--skip-bad", help="Leave out the rows that cannot be read.")] = False,
    fill: Annotated[bool, typer.Option("--fill", help="Fill in the blank fields of known lessons.")] = False,
    source: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The name or id of the source of which it is a new version, or '' for none."),
    ] = None,
    embedder: EmbedderName = None,
    as_json: AsJson = False,
) -> None:
    """Import documents, a table, JSON, an export or a team's lessons, or follow their changes. All or nothing."""
    if (file is None) == (url is None):
        raise typer.BadParameter("Give either a file or --url.")
    # A missing file, or a host that refuses, must not leave a new store behind.
    origin = file or fetch_team_lessons(str(url), host_token("your"))
    piped, exported_from = str(file) == "-", _project_of_export(file) if file else None
    if (url or exported_from) and not shared:
        user = user or AGENT_USER
    source, project = "" if piped and source is None else source, project or exported_from
    rows = {number: {"use": use} for use, numbers in ((True, keep), (False, skip)) for number in numbers or ()}
    reading = {"encoding": encoding, "layout": layout, "columns": _column_choices(column or ()), "headless": no_header}
    taking = {"rows": rows, "fill": fill, "skip_bad": skip_bad, "owner": user, "project": project, "source": source}
    choices, notes = checked(ImportChoices, {**reading, **taking}), FileNotes()
    stand_in = ":memory:" if dry_run and is_missing_file(chosen_store(command)) else None
    with open_store(command, create=True, target=stand_in, embedder=embedder) as context, _progress_bar() as progress:
        options = ImportOptions(shared, dry_run, progress, choices, notes=notes)
        try:
            with errors_at(f"Nothing was imported from {file or url}"):
                report = _import_from(context, origin, options, bool(exported_from) and project == exported_from)
        except InvalidInputError as error:
            unheaded = options.notes.columns and not {"text", "detail"} & {use for _, use in options.notes.columns}
            hint = " For that, use --column and --no-header." if unheaded else ""
            hint = f" If it is, add --source {notes.may_follow}, and if not, --source ''." if notes.may_follow else hint
            raise type(error)(f"{error}{hint}") from None
        hosted = is_hosted(context)
        if context.embedder and not dry_run:
            Session(context).current_index()  # Makes the vectors now, so that the next prompt need not wait for them.
    if as_json:
        print_json({**vars(options.notes), **vars(report), "summary": report.summary})
    else:
        _print_import(report, options.notes, hosted)


def undo_latest_import(command: typer.Context, as_json: AsJson = False) -> None:
    """Take back the command line's latest import. Run it again for the one before."""
    with open_store(command) as context:
        if not (imports := past_imports(context, OWNER)):
            raise NotFoundError("The command line has made no import in the last 30 days that can be undone.")
        summary = undo_import(context, OWNER, imports[0].id)
    if as_json:
        print_json({"import": imports[0].label, "summary": summary})
    else:
        print_line(f"{imports[0].label}. {summary}")
