"""Writes out what an actor may see, or copies a whole store."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import regex

from lessonbook.app.context import Context, Transaction
from lessonbook.app.sharing.access import may_know_author
from lessonbook.errors import InvalidInputError
from lessonbook.formats.files import replacing
from lessonbook.formats.markdown_export import markdown_lines
from lessonbook.formats.rows import FILE_FORMAT, FILE_TABLES, FileRow, export_ref
from lessonbook.formats.spreadsheet import CSV_COLUMNS, csv_line
from lessonbook.records.actors import Actor, StoreOwner
from lessonbook.records.lessons import NOBODY, Lesson
from lessonbook.records.scope import has_expired, last_day
from lessonbook.store.copying import copy_store, write_backup
from lessonbook.store.cues import muted_lessons
from lessonbook.store.database import Store
from lessonbook.store.engines import parse_target
from lessonbook.store.lessons import find_lessons, lesson_to_row
from lessonbook.store.transfer import readable_rows

# For whoever chooses a format.
EXPORT_OMISSIONS = {
    "jsonl": "It leaves out settings, vectors, offers, checks, replays, sources and comparisons; a backup has those.",
    "csv": "It leaves out history, ratings, proposals, deleted lessons and the links between lessons.",
    "md": "It leaves out examples, owners, ratings, other people's private lessons, and lessons that are not in use"
    " or are limited to a date, a folder or some models.",
}
# Half a surrogate pair cannot be written as UTF-8, and some programs end a line at the others.
_ESCAPED_IN_FILES = regex.compile(r"[\x85\u2028\u2029\ud800-\udfff]")


def export_data(context: Context, actor: Actor, format: str) -> Iterator[str]:
    """The file, line by line, as of one moment. `format` is "jsonl" (every record), "csv" or "md" (lessons)."""
    writers = {"jsonl": _jsonl_export, "csv": _csv_export, "md": _markdown_export}
    if format not in writers:
        raise InvalidInputError(f"The format must be jsonl, csv or md, not {format!r}.")

    def lines() -> Iterator[str]:
        with context.snapshot() as tx:
            lessons = {
                lesson.id: lesson
                if may_know_author(actor, lesson) or actor.wrote(lesson)
                else replace(lesson, user=None)
                for lesson in find_lessons(tx.connection, reader=actor)
            }
            yield from writers[format](tx, actor, lessons)

    # A slow download must not hold one of the store's few connections.
    return lines() if isinstance(actor, StoreOwner) else iter(list(lines()))


def _markdown_export(tx: Transaction, actor: Actor, lessons: dict[str, Lesson]) -> Iterator[str]:
    """It is for a model to read, so it holds only what the actor's own chats could get."""
    muted = muted_lessons(tx.connection, actor.account)
    active = (one for one in lessons.values() if one.status == "active" and actor.receives(one))
    given = [one for one in active if one.id not in muted and not has_expired(one, tx.now)]
    lasting = (one for one in given if one.until is None and not (one.project or one.models))
    replaced = {one.older_id for one in lasting if one.relation == "replaces" or (one.replaces and actor.wrote(one))}
    return markdown_lines([one for one in given if one.id not in replaced])


def _csv_export(tx: Transaction, actor: Actor, lessons: dict[str, Lesson]) -> Iterator[str]:
    yield "\ufeff" + csv_line(CSV_COLUMNS)  # Without the mark, Excel misreads UTF-8.
    cues: dict[str, list[FileRow]] = defaultdict(list)
    for row in sorted(readable_rows(tx.connection, "cues", actor), key=lambda row: (row["position"], row["user_id"])):
        cues[row["lesson_id"]].append(row)
    for lesson in lessons.values():
        if lesson.status != "deleted" and not lesson.source_id:
            # A sheet cannot say whose a trigger is, so it holds only those that an import gives to the same person.
            reader = actor.person or lesson.user or NOBODY
            own = (cue for cue in cues[lesson.id] if cue["public"] or cue["user_id"] == reader)
            triggers = [cue["text"] for cue in own if cue["kind"] == "trigger"]
            cells = {**vars(lesson), "triggers": triggers, "until": last_day(lesson.until, lesson.zone)}
            cells["lessonbook_ref"] = export_ref(lesson)
            yield csv_line(cells[name] for name in CSV_COLUMNS)


def _visible_rows(tx: Transaction, actor: Actor, name: str, lessons: dict[str, Lesson]) -> Iterator[FileRow]:
    if name == "lessons":
        for _, lesson in sorted(lessons.items()):
            row = {key: value for key, value in lesson_to_row(lesson).items() if key != "text_key"}
            yield {**row, "ref": export_ref(lesson)}
    else:
        yield from readable_rows(tx.connection, name, actor)


def _jsonl_export(tx: Transaction, actor: Actor, lessons: dict[str, Lesson]) -> Iterator[str]:
    yield json.dumps({"lessonbook": FILE_FORMAT, "whole_store": isinstance(actor, StoreOwner)}) + "\n"
    for name in FILE_TABLES:
        for row in _visible_rows(tx, actor, name, lessons):
            line = json.dumps({"table": name, **row}, ensure_ascii=False)
            yield _ESCAPED_IN_FILES.sub(lambda odd: json.dumps(odd[0])[1:-1], line) + "\n"


def back_up(context: Context, path: Path) -> dict[str, int]:
    """Returns the number of rows by table."""
    if path.exists():
        raise InvalidInputError(f"{path} exists already. Name a new file.")
    with replacing(path) as unfinished:
        return write_backup(context.store, unfinished)


def move_store(context: Context, target: str) -> tuple[str, dict[str, int]]:
    """Also returns the target's location, without its password."""
    with closing(Store(target)) as copy:
        return copy.location, copy_store(context.store, copy)


def is_missing_file(target: str) -> bool:
    """Whether a store's path or URL names a SQLite file that does not exist."""
    url = parse_target(target)
    return url.drivername == "sqlite" and not Path(str(url.database)).exists()
