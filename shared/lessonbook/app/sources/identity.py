"""Which source a file is a version of, and what its importer chose the last time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import PurePath

from lessonbook.app.context import Context, Transaction
from lessonbook.app.sources.import_rows import ImportChoices, RowChoice
from lessonbook.errors import InvalidInputError
from lessonbook.formats.documents import HEADING_JOINT
from lessonbook.formats.rows import FileEntry, FileRow, stable_id
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import new_id
from lessonbook.records.sources import Piece, Source
from lessonbook.records.text import clipped
from lessonbook.store.sources import lesson_counts_by_source, pieces_of, sources_seen_by

_KEYED_FIELDS = (
    *("applies_when", "always", "examples", "near_misses", "models", "until", "project", "triggers"),
    *("user_id", "audience", "status"),
)


@dataclass(frozen=True)
class SourceVersion:
    """A file as the new version of a source. `before` is None for its first."""

    source: Source
    before: Source | None = None
    pieces: list[Piece] = field(default_factory=list)  # of the version before


def piece_key(fields: FileRow) -> str:
    rest = [fields.get(name) or None for name in _KEYED_FIELDS]
    return f"{stable_id(fields.get('text'))[:10]}.{stable_id(rest)[:6]}"


def may_follow(actor: Actor, source: Source) -> bool:
    return actor.is_admin if source.reach != "private" else source.user_id == actor.account


def _title_of(rows: Sequence[FileRow], name: str) -> str:
    """A title that only repeats the file's name, as many a CLAUDE.md has, tells no two files apart."""
    titles = {str(row.get("applies_when") or "").partition(HEADING_JOINT)[0] for row in rows if not row.get("left_out")}
    title = titles.pop() if len(titles) == 1 and "headed" in rows[0] else ""
    return stable_id(title) if title.casefold() not in ("", name.casefold()) else ""


def _is_version_of(tx: Transaction, file: Source, texts: set[str], source: Source) -> bool:
    """Taking it for one removes lessons. The command shows no preview first, so it asks for more."""
    if source.scope != file.scope:
        return False
    same_name = source.name == file.name
    if file.place and (file.place == source.place or not same_name):
        return file.place == source.place
    known = [piece.key.partition(".")[0] for piece in pieces_of(tx.connection, source.id)]
    common = len(texts.intersection(known))
    # Of release 1.1.0's imports, only the name is known.
    if 2 * common > len(known) or (same_name and not any(known)):
        return True
    same_title = source.title == file.title != ""
    if file.place and same_title:
        raise InvalidInputError(
            f"Another {file.name} with the same title has been imported. If this is its new version,"
            f" add --source {source.id}, and if not, --source ''."
        )
    return same_title or (same_name and common > 0 and not file.place)


def follow_source(
    tx: Transaction, actor: Actor, rows: Sequence[FileRow], name: str, path: str, choices: ImportChoices, shared: bool
) -> SourceVersion:
    """`path` is where the command found the file. With `shared`, a private source is no earlier version."""
    name = clipped(PurePath(name).name, 200)
    scope = stable_id(choices.owner, (choices.project or "").casefold()) if choices.owner or choices.project else ""
    file = Source(new_id(), actor.account, name, path and stable_id(path), scope, _title_of(rows, name))
    kept = lesson_counts_by_source(tx.connection, actor)
    own = [
        source for source in sources_seen_by(tx.connection, actor) if may_follow(actor, source) and source.id in kept
    ]
    if choices.source is None:
        texts = {piece_key(row).partition(".")[0] for row in rows}
        own.sort(key=lambda one: (not one.place == file.place != "", one.name != name))
        fit = (one for one in own if not (shared and one.reach == "private"))
        before = next((one for one in fit if _is_version_of(tx, file, texts, one)), None)
    else:
        before = next((source for source in own if choices.source in (source.id, source.name)), None)
        if choices.source and before is None:
            raise InvalidInputError(f"There is no source {choices.source!r} of yours.")
    if before is None:
        return SourceVersion(file)
    source = replace(file, id=before.id, user_id=before.user_id, place=file.place or before.place, reach=before.reach)
    return SourceVersion(source, before, pieces_of(tx.connection, before.id))


def with_joined_rows(entries: Sequence[FileEntry], following: SourceVersion, choices: ImportChoices) -> list[FileEntry]:
    """Gives each lesson its `key`. A row that is joined to the one before it keeps only its number."""
    remembered = {key for piece in following.pieces for key in piece.joined}
    result: list[FileEntry] = []
    head: FileRow | None = None
    numbers = count(1)
    for place, table, fields in entries:
        if table == "lessons":
            number, key = next(numbers), piece_key(fields)
            wanted = choices.rows.get(number, RowChoice()).join
            if head is not None and (key in remembered if wanted is None else wanted):
                when = fields.get("applies_when")
                own_heading = f"{when}:" if when and when != head.get("applies_when") else ""
                head["text"] = "\n".join(
                    str(part) for part in (head.get("text"), own_heading, fields.get("text")) if part
                )
                head |= {"key": piece_key(head), "joined": {**head["joined"], number: key}}
                result.append((place, table, {"key": ""}))
                continue
            head = fields = {**fields, "key": key, "joined": {}}
        result.append((place, table, fields))
    return result


@dataclass(frozen=True)
class SourceView:
    id: str
    name: str
    at: float
    lessons: int
    followable: bool


def list_sources(context: Context, actor: Actor) -> list[SourceView]:
    """Those of which the actor can see a lesson."""
    with context.reading() as tx:
        counts = lesson_counts_by_source(tx.connection, actor)
        sources = (one for one in sources_seen_by(tx.connection, actor) if one.id in counts)
        return [SourceView(one.id, one.name, one.at, counts[one.id], may_follow(actor, one)) for one in sources]
