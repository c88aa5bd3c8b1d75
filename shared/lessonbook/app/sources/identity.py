"""Which source a file is a version of, and what its importer chose the last time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import PurePath

from lessonbook.app.context import Context, Transaction
from lessonbook.app.sources.import_rows import ImportChoices, RowChoice
from lessonbook.errors import InvalidInputError
from lessonbook.formats.choices import FileNotes
from lessonbook.formats.documents import HEADING_JOINT
from lessonbook.formats.rows import FileEntry, FileRow, stable_id
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import new_id
from lessonbook.records.sources import Piece, Source
from lessonbook.records.text import clipped
from lessonbook.store.lessons import get_lessons
from lessonbook.store.sources import lesson_counts_by_source, pieces_of, sources_seen_by

_CONTENT_FIELDS = ("applies_when", "always", "examples", "near_misses", "models", "until", "project", "triggers")
_REACH_FIELDS = ("user_id", "memory_of", "audience", "status")


@dataclass(frozen=True)
class SourceVersion:
    """A file as the new version of a source. `before` is None for its first."""

    source: Source
    before: Source | None = None
    pieces: list[Piece] = field(default_factory=list)  # of the version before


def piece_key(fields: FileRow) -> str:
    """Checksums of its text, of who gets it, and of the rest."""
    reach, rest = ([fields.get(name) or None for name in names] for names in (_REACH_FIELDS, _CONTENT_FIELDS))
    return f"{stable_id(fields.get('text'))[:10]}.{stable_id(reach)[:6]}.{stable_id(rest)[:6]}"


def _without_headings(key: str) -> str:
    return key.rpartition(".")[0]


def may_follow(actor: Actor, source: Source) -> bool:
    if source.reach == "private":
        return source.user_id == actor.account
    mixed_and_own = not source.audience and source.user_id == actor.account and actor.is_reviewer
    return actor.is_admin or actor.manages(source.audience) or mixed_and_own


def _title_of(rows: Sequence[FileRow], name: str) -> str:
    """A title that only repeats the file's name, as many a CLAUDE.md has, tells no two files apart."""
    titles = {str(row.get("applies_when") or "").partition(HEADING_JOINT)[0] for row in rows if not row.get("left_out")}
    title = titles.pop() if len(titles) == 1 and "headed" in rows[0] else ""
    return stable_id(title) if title.casefold() not in ("", name.casefold()) else ""


def _is_version_of(tx: Transaction, file: Source, texts: set[str], source: Source, shared: bool) -> bool | None:
    """None if only its importer can tell. Taking it for one removes lessons, and the command shows no preview first."""
    same_name, is_old = source.name == file.name, not source.scope
    if source.scope not in (file.scope, "") or (file.place and not same_name):
        return False
    if file.place == source.place != "":
        return True
    pieces = pieces_of(tx.connection, source.id)
    # Release 1.1.0 kept no keys.
    lessons = get_lessons(tx.connection, [name for piece in pieces for name in piece.ids] * (is_old or shared))
    if shared and not any(lesson.shared for lesson in lessons.values()):
        return False
    keys = [piece_key({"text": one.text}) for one in lessons.values()] if is_old else [one.key for one in pieces]
    common = len(texts.intersection(key.partition(".")[0] for key in keys))
    most, half = 2 * common > len(keys), common > 1 and 2 * common == len(keys)
    if same_name and (most or (common and not file.place)) and not (is_old and file.place):
        return True
    return None if most or half or (same_name and (is_old or source.title == file.title != "")) else False


def _earlier_version(
    tx: Transaction, file: Source, rows: Sequence[FileRow], own: Sequence[Source], shared: bool, notes: FileNotes
) -> Source | None:
    texts, doubtful = {piece_key(row).partition(".")[0] for row in rows}, None
    for source in sorted(own, key=lambda one: (not one.place == file.place != "", one.name != file.name)):
        if found := _is_version_of(tx, file, texts, source, shared):
            return source
        doubtful = doubtful or (source if found is None else None)
    if doubtful:
        notes.may_follow = doubtful.id
        raise InvalidInputError(
            f"It may be a new version of the source {doubtful.name}, whose lessons would then follow it."
        )
    return None


def _under_new_headings(tx: Transaction, pieces: Sequence[Piece], rows: Sequence[FileRow]) -> list[Piece]:
    """A row that was unticked, or whose lesson was deleted or replaced, stays out when only its heading changes."""
    keys = set(map(piece_key, rows))
    moved = {_without_headings(key): key for key in keys - {piece.key for piece in pieces}}
    left = [piece for piece in pieces if piece.key not in keys and _without_headings(piece.key) in moved]
    lessons = get_lessons(tx.connection, [name for piece in left for name in piece.ids]).values()
    in_force = {one.id for one in lessons if one.status not in ("deleted", "declined") and one.reason != "replaced"}
    out = {piece.key for piece in left if not in_force.intersection(piece.ids)}
    return [one._replace(key=moved[_without_headings(one.key)]) if one.key in out else one for one in pieces]


def follow_source(
    tx: Transaction,
    actor: Actor,
    rows: Sequence[FileRow],
    name: str,
    path: str,
    choices: ImportChoices,
    shared: bool,
    notes: FileNotes,
) -> SourceVersion:
    """`path` is where the command found the file. With `shared`, a source of private lessons is no earlier version."""
    name = clipped(PurePath(name).name, 200)
    scope = stable_id(choices.owner, (choices.project or "").casefold())
    file = Source(new_id(), actor.account, name, path and stable_id(path), scope, _title_of(rows, name))
    kept = lesson_counts_by_source(tx.connection, actor)
    own = [
        source
        for source in sources_seen_by(tx.connection, actor)
        if may_follow(actor, source) and (source.id in kept or source.place == file.place != "")
    ]
    if choices.source is None:
        anyones = not shared or file.place or any(row.get("audience") for row in rows)
        for_them = [one for one in own if anyones or one.audience in ("", choices.audience)]
        before = _earlier_version(tx, file, rows, for_them, shared, notes)
    else:
        before = next((source for source in own if choices.source in (source.id, source.name)), None)
        if choices.source and before is None:
            raise InvalidInputError(f"There is no source {choices.source!r} of yours.")
    if before is None:
        return SourceVersion(file)
    source = replace(
        file,
        id=before.id,
        user_id=before.user_id,
        place=file.place or before.place,
        reach=before.reach,
        audience=before.audience,
    )
    return SourceVersion(source, before, _under_new_headings(tx, pieces_of(tx.connection, before.id), rows))


def with_joined_rows(entries: Sequence[FileEntry], following: SourceVersion, choices: ImportChoices) -> list[FileEntry]:
    """Gives each lesson its `key`. A row that is joined to the one before it keeps only its number."""
    remembered = {_without_headings(key) for piece in following.pieces for key in piece.joined}
    result: list[FileEntry] = []
    head: FileRow | None = None
    numbers = count(1)
    for place, table, fields in entries:
        if table == "lessons":
            number, key = next(numbers), piece_key(fields)
            wanted = choices.rows.get(number, RowChoice()).join
            if head is not None and (_without_headings(key) in remembered if wanted is None else wanted):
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
