"""Writes out what an actor may see."""

import json
from collections.abc import Iterator
from dataclasses import replace

import regex
from sqlalchemy import select

from lessonbook.errors import InvalidInputError
from lessonbook.lessons.access import may_see
from lessonbook.records.actors import OWNER, Actor
from lessonbook.records.lessons import NOBODY, Lesson
from lessonbook.store.cues import get_cues
from lessonbook.store.database import Connection, Store
from lessonbook.store.lessons import find_lessons
from lessonbook.transfer.rows import FILE_FORMAT, FILE_TABLES
from lessonbook.transfer.spreadsheet import CSV_COLUMNS, csv_line

# Half a surrogate pair cannot be written as UTF-8, and some programs end a line at the others.
_ESCAPED_IN_FILES = regex.compile(r"[\x85\u2028\u2029\ud800-\udfff]")


def export_data(store: Store, actor: Actor, format: str) -> Iterator[str]:
    """The file, line by line, as of one moment. `format` is "jsonl" (every record) or "csv" (lessons)."""
    if format not in ("jsonl", "csv"):
        raise InvalidInputError(f"The format must be jsonl or csv, not {format!r}.")

    def lines() -> Iterator[str]:
        with store.snapshot() as connection:
            lessons = {
                lesson.id: lesson if actor.is_admin or actor.wrote(lesson) else replace(lesson, user=None)
                for lesson in find_lessons(connection)
                if may_see(actor, lesson)
            }
            yield from (_csv_export if format == "csv" else _jsonl_export)(connection, actor, lessons)

    # A slow download must not hold one of the store's few connections.
    return lines() if actor == OWNER else iter(list(lines()))


def _csv_export(connection: Connection, actor: Actor, lessons: dict[str, Lesson]) -> Iterator[str]:
    yield "\ufeff" + csv_line(CSV_COLUMNS)  # Without the mark, Excel misreads UTF-8.
    cues = get_cues(connection, list(lessons))
    for lesson in lessons.values():
        if lesson.status != "deleted" and not lesson.source_id:
            readable = NOBODY, lesson.user if actor == OWNER else actor.account
            triggers = [cue.text for cue in cues.get(lesson.id, ()) if cue.kind == "trigger" and cue.user in readable]
            yield csv_line(triggers if name == "triggers" else getattr(lesson, name) for name in CSV_COLUMNS)


def _jsonl_export(connection: Connection, actor: Actor, lessons: dict[str, Lesson]) -> Iterator[str]:
    yield json.dumps({"lessonbook": FILE_FORMAT, "whole_store": actor == OWNER}) + "\n"
    for name, table in FILE_TABLES.items():
        query = select(table).order_by(*table.primary_key)
        owner = table.c.get("user_id", table.c.get("private_to"))
        if actor != OWNER and owner is not None and name != "lessons":
            own = (owner == actor.account) & (owner != NOBODY)
            query = query.where(own | (owner == NOBODY) if name in ("cues", "history") else own)
        for found in connection.execute(query).mappings():
            row = {"table": name, **found}
            lesson = lessons.get(row["id"] if name == "lessons" else row.get("lesson_id", ""))
            if name == "lessons" and lesson:
                row["user_id"] = lesson.user or NOBODY
                del row["text_key"]
            if lesson or actor == OWNER or (owner is not None and name not in ("lessons", "cues", "history")):
                line = json.dumps(row, ensure_ascii=False)
                yield _ESCAPED_IN_FILES.sub(lambda odd: json.dumps(odd[0])[1:-1], line) + "\n"
