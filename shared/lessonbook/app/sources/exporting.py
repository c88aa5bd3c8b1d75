"""Writes out what an actor may see, or copies a whole store."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import regex

from lessonbook.app.context import Context, Transaction
from lessonbook.app.sharing.access import may_know_author
from lessonbook.errors import InvalidInputError
from lessonbook.formats.files import replacing
from lessonbook.formats.markdown_export import markdown_lines
from lessonbook.formats.rows import FILE_FORMAT, FILE_TABLES, FileRow, export_ref
from lessonbook.formats.spreadsheet import CSV_COLUMNS, csv_line
from lessonbook.records.actors import Actor, StoreOwner, User
from lessonbook.records.lessons import NOBODY, Lesson
from lessonbook.records.scope import has_expired, holds_in, last_day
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


@dataclass(frozen=True)
class ExportScope:
    """A part of what an actor may see: what is shared or is `user`'s, and with `projects` only their lessons."""

    user: str
    projects: Sequence[str] = ()  # the names of one project

    def is_anothers(self, lesson: Lesson) -> bool:
        return lesson.user not in (None, self.user) and (lesson.is_proposal or not lesson.shared)

    def has(self, lesson: Lesson) -> bool:
        in_project = not self.projects or (bool(lesson.project) and holds_in(lesson, self.projects))
        return in_project and not self.is_anothers(lesson)

    def has_row(self, row: FileRow, lessons: Collection[str]) -> bool:
        own = {row.get("user_id") or NOBODY, row.get("private_to") or NOBODY} <= {NOBODY, self.user}
        return own and (row["lesson_id"] in lessons if row.get("lesson_id") else not self.projects)


@dataclass(frozen=True)
class _Exported:
    tx: Transaction
    actor: Actor
    scope: ExportScope | None
    lessons: dict[str, Lesson]

    def rows(self, table: str) -> Iterator[FileRow]:
        if table == "lessons":
            for _, lesson in sorted(self.lessons.items()):
                row = {key: value for key, value in lesson_to_row(lesson).items() if key != "text_key"}
                yield {**row, "ref": export_ref(lesson)}
        else:
            rows = readable_rows(self.tx.connection, table, self.actor)
            yield from (row for row in rows if self.scope is None or self.scope.has_row(row, self.lessons))


def export_data(context: Context, actor: Actor, format: str, scope: ExportScope | None = None) -> Iterator[str]:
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
                if scope is None or scope.has(lesson)
            }
            yield from writers[format](_Exported(tx, actor, scope, lessons))

    # A slow download must not hold one of the store's few connections.
    return lines() if isinstance(actor, StoreOwner) else iter(list(lines()))


def lessons_in_force(tx: Transaction, actor: Actor, projects: Sequence[str] = ()) -> list[Lesson]:
    """Those that the actor's chats could get, oldest first. One that is replaced only in part stays."""
    muted = muted_lessons(tx.connection, actor.account)
    active = (one for one in find_lessons(tx.connection, ["active"], reader=actor) if actor.receives(one))
    given = [one for one in active if one.id not in muted and not has_expired(one, tx.now)]
    lasting = (one for one in given if one.until is None and not one.models and holds_in(one, projects))
    replaced = {one.older_id for one in lasting if one.relation == "replaces" or (one.replaces and actor.wrote(one))}
    return [one for one in given if one.id not in replaced]


def lessons_for_agents(context: Context, actor: Actor) -> tuple[list[Lesson], int]:
    """Those in force that lose no known conflict, and the number of those that are for certain folders or models."""
    with context.reading() as tx:
        given = lessons_in_force(tx, actor)
    general = sorted((one for one in given if not (one.project or one.models)), key=lambda one: one.standing)
    outdone = {one.older_id for one in general if one.relation == "conflict" and one.until is None}
    return [one for one in general if one.id not in outdone], len(given) - len(general)


def count_left_out(context: Context, scope: ExportScope) -> tuple[int, int]:
    """The lessons that are other people's, and the user's own or shared ones that are for a project."""
    with context.reading() as tx:
        lessons = find_lessons(tx.connection, ["active", "paused", "draft", "proposed"])
    return sum(map(scope.is_anothers, lessons)), sum(
        bool(one.project) and not scope.is_anothers(one) for one in lessons
    )


def _markdown_export(exported: _Exported) -> Iterator[str]:
    """It is for a model to read, so it holds only what one reader's chats could get."""
    return markdown_lines(
        lessons_in_force(exported.tx, User(exported.scope.user) if exported.scope else exported.actor)
    )


def _csv_export(exported: _Exported) -> Iterator[str]:
    yield "\ufeff" + csv_line(CSV_COLUMNS)  # Without the mark, Excel misreads UTF-8.
    cues: dict[str, list[FileRow]] = defaultdict(list)
    for row in sorted(exported.rows("cues"), key=lambda row: (row["position"], row["user_id"])):
        cues[row["lesson_id"]].append(row)
    for lesson in exported.lessons.values():
        if lesson.status != "deleted" and not lesson.source_id:
            # A sheet cannot say whose a trigger is, so it holds only those that an import gives to the same person.
            reader = exported.actor.person or lesson.user or NOBODY
            own = (cue for cue in cues[lesson.id] if cue["public"] or cue["user_id"] == reader)
            triggers = [cue["text"] for cue in own if cue["kind"] == "trigger"]
            cells = {**vars(lesson), "triggers": triggers, "until": last_day(lesson.until, lesson.zone)}
            cells["lessonbook_ref"] = export_ref(lesson)
            yield csv_line(cells[name] for name in CSV_COLUMNS)


def _jsonl_export(exported: _Exported) -> Iterator[str]:
    yield json.dumps({"lessonbook": FILE_FORMAT, "whole_store": isinstance(exported.actor, StoreOwner)}) + "\n"
    for name in FILE_TABLES:
        for row in exported.rows(name):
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
