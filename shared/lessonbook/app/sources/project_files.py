"""A project's lessons as a Markdown file in git. Writing the file makes it their source, so an import follows it."""

from dataclasses import replace
from pathlib import Path

from lessonbook.app.context import Context
from lessonbook.app.sources.exporting import ExportScope, lessons_in_force
from lessonbook.app.sources.identity import follow_source, piece_key
from lessonbook.app.sources.import_rows import ImportChoices
from lessonbook.app.sources.importing import import_data
from lessonbook.errors import ConflictError
from lessonbook.formats.choices import FileNotes
from lessonbook.formats.files import replacing
from lessonbook.formats.markdown_export import exported_entries, project_markdown
from lessonbook.formats.rows import content_checksum
from lessonbook.records.actors import OWNER, User
from lessonbook.records.lessons import Lesson
from lessonbook.records.sources import Piece
from lessonbook.store.lessons import save_lesson
from lessonbook.store.sources import save_source


def project_lessons(context: Context, scope: ExportScope) -> list[Lesson]:
    """Without those that have a limit which the file's reader could not observe."""
    with context.reading() as tx:
        given = lessons_in_force(tx, User(scope.user), scope.projects)
    return [one for one in given if scope.has(one) and not one.models and one.until is None]


def _refuse_unread_changes(context: Context, path: Path, choices: ImportChoices) -> None:
    report = import_data(context, path.read_bytes(), path.name, OWNER, dry_run=True, choices=choices, path=str(path))
    if report.added or report.changed or report.removed:
        raise ConflictError(f"{path.name} has changes that the store lacks. Import it first, and then export.")


def write_project_file(context: Context, path: Path, scope: ExportScope, label: str) -> int:
    """`label` names the project in the file. Returns the number of lessons."""
    choices = ImportChoices(owner=scope.user, project=scope.projects[0])
    if path.exists() and path.read_bytes().strip():
        _refuse_unread_changes(context, path, choices)
    with context.writing() as tx:
        lessons = project_lessons(replace(context, connection=tx.connection), scope)
        source = follow_source(tx, OWNER, [], path.name, str(path), choices, False, FileNotes()).source
        lessons, pieces = [replace(one, imported_from=one.imported_from or source.id) for one in lessons], []
        for lesson in lessons:
            save_lesson(tx.connection, lesson)
            [(_, _, row)], _ = exported_entries(project_markdown([lesson], label))
            pieces.append(Piece(piece_key(row), [lesson.id], content_checksum(lesson), []))
        save_source(tx.connection, replace(source, at=tx.now), pieces)
        with replacing(path) as unfinished:
            unfinished.write_text(project_markdown(lessons, label), "utf-8", newline="\n")
    return len(lessons)
