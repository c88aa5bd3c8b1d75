"""Writes out what an actor may see."""

import json
from collections.abc import Iterator
from dataclasses import replace

import regex

from lessonbook.app.access import may_read_cue, may_see
from lessonbook.app.context import Context, Transaction
from lessonbook.errors import InvalidInputError
from lessonbook.formats.rows import FILE_FORMAT, FILE_TABLES, FileRow
from lessonbook.formats.spreadsheet import CSV_COLUMNS, csv_line
from lessonbook.records.actors import Actor, StoreOwner
from lessonbook.records.lessons import NOBODY, Lesson
from lessonbook.store.cues import get_cues
from lessonbook.store.lessons import find_lessons, lesson_to_row
from lessonbook.store.transfer import table_rows

# Half a surrogate pair cannot be written as UTF-8, and some programs end a line at the others.
_ESCAPED_IN_FILES = regex.compile(r"[\x85\u2028\u2029\ud800-\udfff]")


def export_data(context: Context, actor: Actor, format: str) -> Iterator[str]:
    """The file, line by line, as of one moment. `format` is "jsonl" (every record) or "csv" (lessons)."""
    if format not in ("jsonl", "csv"):
        raise InvalidInputError(f"The format must be jsonl or csv, not {format!r}.")

    def lines() -> Iterator[str]:
        with context.snapshot() as tx:
            lessons = {
                lesson.id: lesson if actor.is_admin or actor.wrote(lesson) else replace(lesson, user=None)
                for lesson in find_lessons(tx.connection)
                if may_see(actor, lesson)
            }
            yield from (_csv_export if format == "csv" else _jsonl_export)(tx, actor, lessons)

    # A slow download must not hold one of the store's few connections.
    return lines() if isinstance(actor, StoreOwner) else iter(list(lines()))


def _csv_export(tx: Transaction, actor: Actor, lessons: dict[str, Lesson]) -> Iterator[str]:
    yield "\ufeff" + csv_line(CSV_COLUMNS)  # Without the mark, Excel misreads UTF-8.
    cues = get_cues(tx.connection, list(lessons))
    for lesson in lessons.values():
        if lesson.status != "deleted" and not lesson.source_id:
            # A sheet cannot say whose a trigger is, so it holds only those that an import gives to the same person.
            reader = actor.person or lesson.user or NOBODY
            own = (cue for cue in cues.get(lesson.id, ()) if cue.public or cue.user == reader)
            triggers = [cue.text for cue in own if cue.kind == "trigger"]
            yield csv_line(triggers if name == "triggers" else getattr(lesson, name) for name in CSV_COLUMNS)


def _visible_rows(tx: Transaction, actor: Actor, name: str, lessons: dict[str, Lesson]) -> Iterator[FileRow]:
    if name == "lessons":
        for lesson in lessons.values():
            yield {key: value for key, value in lesson_to_row(lesson).items() if key != "text_key"}
    elif isinstance(actor, StoreOwner):
        yield from table_rows(tx.connection, name)
    elif name == "cues":
        readable = {
            cue.id
            for cues in get_cues(tx.connection, list(lessons)).values()
            for cue in cues
            if may_read_cue(actor, cue)
        }
        yield from (row for row in table_rows(tx.connection, name, [actor.account, NOBODY]) if row["id"] in readable)
    elif name in ("history", "uses"):
        yield from (
            row for row in table_rows(tx.connection, name, [actor.account, NOBODY]) if row["lesson_id"] in lessons
        )
    else:
        yield from table_rows(tx.connection, name, [actor.account])


def _jsonl_export(tx: Transaction, actor: Actor, lessons: dict[str, Lesson]) -> Iterator[str]:
    yield json.dumps({"lessonbook": FILE_FORMAT, "whole_store": isinstance(actor, StoreOwner)}) + "\n"
    for name in FILE_TABLES:
        for row in _visible_rows(tx, actor, name, dict(sorted(lessons.items()))):
            line = json.dumps({"table": name, **row}, ensure_ascii=False)
            yield _ESCAPED_IN_FILES.sub(lambda odd: json.dumps(odd[0])[1:-1], line) + "\n"
