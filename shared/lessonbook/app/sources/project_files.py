"""A project's lessons as a Markdown file in git. Writing the file makes it their source, so an import follows it."""

from dataclasses import replace
from pathlib import Path

import regex

from lessonbook.app.context import Context
from lessonbook.app.sources.exporting import ExportScope, lessons_in_force
from lessonbook.app.sources.identity import follow_source, piece_key
from lessonbook.app.sources.import_rows import ImportChoices
from lessonbook.app.sources.teams import team_source_ids
from lessonbook.errors import ConflictError, InvalidInputError
from lessonbook.formats.choices import FileNotes
from lessonbook.formats.files import replacing
from lessonbook.formats.markdown_export import exported_entries, project_markdown
from lessonbook.formats.reading import file_entries
from lessonbook.formats.rows import content_checksum, stable_id
from lessonbook.records.actors import OWNER, User
from lessonbook.records.lessons import Lesson
from lessonbook.records.limits import MAX_OWNERS_IMPORT_RECORDS
from lessonbook.records.sources import Piece
from lessonbook.store.lessons import save_lesson
from lessonbook.store.sources import save_source, sources_seen_by


def project_lessons(context: Context, scope: ExportScope) -> list[Lesson]:
    """Without those that have a limit which the file's reader could not observe, or that a team's chat has brought."""
    with context.reading() as tx:
        given, of_teams = lessons_in_force(tx, User(scope.user), scope.projects), team_source_ids(tx)
    unlimited = (one for one in given if not one.models and one.until is None)
    return [one for one in unlimited if scope.has(one) and one.imported_from not in of_teams]


def mirroring(context: Context, path: Path, choices: ImportChoices) -> ImportChoices:
    """Each checkout's file is a source of its own, which remembers what that file last had."""
    if regex.search(rb"(?m)^<{7} ", path.read_bytes()):
        raise InvalidInputError(f"{path.name} has a merge conflict. Resolve it first.")
    with context.reading() as tx:
        earlier = (one.id for one in sources_seen_by(tx.connection, OWNER) if one.place == stable_id(str(path)))
        return choices.model_copy(update={"source": next(earlier, ""), "mirrors": True})


def _row_keys(data: bytes, name: str) -> set[str]:
    entries = file_entries(data, name, ImportChoices(), FileNotes(), MAX_OWNERS_IMPORT_RECORDS) if data.strip() else ()
    return {piece_key(fields) for _, _, fields in entries}


def write_project_file(context: Context, path: Path, scope: ExportScope, label: str) -> int:
    """`label` names the project in the file. Returns the number of lessons."""
    choices, old = ImportChoices(owner=scope.user, project=scope.projects[0], source=""), None
    if path.exists():
        choices, old = mirroring(context, path, choices), _row_keys(path.read_bytes(), path.name)
    with context.writing() as tx:
        version = follow_source(tx, OWNER, [], path.name, str(path), choices, False, FileNotes())
        stored = project_lessons(replace(context, connection=tx.connection), scope)
        lessons, pieces = [replace(one, imported_from=one.imported_from or version.source.id) for one in stored], []
        for lesson in lessons:
            save_lesson(tx.connection, lesson)
            [(_, _, row)], _ = exported_entries(project_markdown([lesson], label))
            pieces.append(Piece(piece_key(row), [lesson.id], content_checksum(lesson), []))
        known, new = ({piece.key for piece in some} for some in (version.pieces, pieces))
        if old is not None and not (old <= known | new and known & new <= old):
            raise ConflictError(
                f"{path.name} has changes that the store lacks. Import it first, and settle each row that the import"
                " keeps or leaves out."
            )
        save_source(tx.connection, replace(version.source, at=tx.now), pieces)
        with replacing(path) as unfinished:
            unfinished.write_text(project_markdown(lessons, label), "utf-8", newline="\n")
    return len(lessons)
