"""Imports a file: all of it or nothing, and nothing twice."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from typing import Any

from lessonbook.app.conflicts.comparing import LESSONS_PER_COMPARISON
from lessonbook.app.conflicts.queueing import request_comparison
from lessonbook.app.conflicts.settling import comparing_obstacle
from lessonbook.app.context import Context, Transaction
from lessonbook.app.lessons.bulk_edit import MAX_CHANGED_AT_ONCE
from lessonbook.app.lessons.curate import edit
from lessonbook.app.lessons.saving import check_lesson_room, expansion_job, wants_expansion
from lessonbook.app.sharing.access import may_change, may_see, sharing_obstacle
from lessonbook.app.sharing.notices import announce_queue
from lessonbook.app.sources.identity import SourceVersion, follow_source, with_joined_rows
from lessonbook.app.sources.import_plan import ImportPlan
from lessonbook.app.sources.import_report import ImportedRow, ImportReport, imported_row
from lessonbook.app.sources.import_rows import CheckedFile, EntryChecker, ImportChoices, KnownNames
from lessonbook.app.sources.import_undo import remember_import
from lessonbook.app.sources.revision import Reviser, Revision, apply_changes
from lessonbook.errors import ConflictError, InvalidInputError, LimitError, NotAllowedError
from lessonbook.formats.choices import FileNotes
from lessonbook.formats.reading import file_entries
from lessonbook.formats.rows import FILE_TABLES, FileEntry, FileRow, content_checksum
from lessonbook.records.actors import Actor, StoreOwner
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Lesson, with_status
from lessonbook.records.limits import (
    MAX_IMPORT_BYTES,
    MAX_IMPORT_RECORDS,
    MAX_OWNERS_IMPORT_BYTES,
    MAX_OWNERS_IMPORT_RECORDS,
)
from lessonbook.records.sources import Piece, SourceReach
from lessonbook.records.text import counted
from lessonbook.records.wording import lesson_fields, with_changes
from lessonbook.store.episodes import mark_episodes_changed
from lessonbook.store.jobs import add_jobs
from lessonbook.store.lessons import get_lessons, kept_lesson_counts, latest_change, mark_changed, save_lesson
from lessonbook.store.meta import read_meta
from lessonbook.store.recounting import recount_raters
from lessonbook.store.replies import mark_rated
from lessonbook.store.sources import get_source, save_source
from lessonbook.store.transfer import answering_models, insert_rows

ImportProgress = Callable[[int, int], None]


@dataclass(frozen=True)
class ImportOptions:
    shared: bool = False  # publish, without review, the lessons that have no owner or that the file shares
    dry_run: bool = False
    progress: ImportProgress | None = None  # is told the steps done and their total
    choices: ImportChoices = field(default_factory=ImportChoices)
    names: KnownNames | None = None  # by default, as far as the store knows them
    notes: FileNotes = field(default_factory=FileNotes)  # is filled in, also if the file is refused
    path: str = ""  # where the command found the file


def record_limit(actor: Actor) -> int:
    return MAX_OWNERS_IMPORT_RECORDS if isinstance(actor, StoreOwner) else MAX_IMPORT_RECORDS


def check_import_size(size: int, limit: int, unit: str = "bytes") -> None:
    if size > limit:
        raise LimitError(f"The limit for an import is {limit:,} {unit}. Split the file.")


def import_data(context: Context, data: bytes, file_name: str, actor: Actor, **given: Any) -> ImportReport:
    """`given` are fields of ImportOptions."""
    options = ImportOptions(**given)
    try:
        check_import_size(len(data), MAX_OWNERS_IMPORT_BYTES if isinstance(actor, StoreOwner) else MAX_IMPORT_BYTES)
        entries = file_entries(data, file_name, options.choices, options.notes, record_limit(actor))
        return import_entries(context, entries, file_name, actor, options)
    except InvalidInputError as error:
        raise type(error)(f"Nothing was imported from {file_name}: {error}") from None


def _shares_on_import(tx: Transaction, actor: Actor, audience: str) -> bool:
    """Whoever owns the store can always bring in shared lessons, as restoring an export needs."""
    return isinstance(actor, StoreOwner) or (
        actor.manages(audience) and not sharing_obstacle(actor, audience, tx.policy)
    )


def check_may_import(context: Context, actor: Actor, shared: bool, audience: str) -> None:
    with context.reading() as tx:
        if shared and not _shares_on_import(tx, actor, audience):
            raise NotAllowedError("Only an admin or their reviewer can import lessons for others, while sharing is on.")


def _names_in_store(tx: Transaction, entries: Sequence[FileEntry]) -> KnownNames:
    """It has ids alone: of the groups once the host has told it, and of the models that have answered a chat."""
    models = answering_models(tx.connection) if any(fields.get("models") for _, _, fields in entries) else ()
    groups = tx.policy.groups or ()
    return KnownNames({name: name for name in models} or None, {name: name for name in groups})


def _is_export(tx: Transaction, rows: Sequence[FileRow], notes: FileNotes) -> bool:
    named = {str(row["ref"]).rpartition(".")[0]: row for row in rows if row.get("ref")}
    stored = get_lessons(tx.connection, list(named))
    for name, lesson in stored.items():
        if any(named[name].get(part) not in (None, getattr(lesson, part)) for part in ("audience", "status")):
            notes.warn(
                "An import changes neither who gets a stored lesson nor its status. Do that on the Lessons page."
            )
    return bool(stored) or any(row.get("id") for row in rows)


def _checked_file(
    context: Context, entries: list[FileEntry], file_name: str, actor: Actor, options: ImportOptions
) -> tuple[CheckedFile, SourceVersion]:
    """This is the slow part, so it comes before the write lock is taken."""
    rows, choices = [fields for _, table, fields in entries if table == "lessons"], options.choices
    with context.reading() as tx:
        if _is_export(tx, rows, options.notes):  # It follows its own lessons.
            choices = choices.model_copy(update={"source": ""})
        following = follow_source(tx, actor, rows, file_name, options.path, choices, options.shared, options.notes)
        # A new version reaches those whom the last one did.
        if following.source.audience and not options.shared:
            choices = choices.model_copy(update={"audience": following.source.audience})
        reach, may_share = following.source.reach, _shares_on_import(tx, actor, choices.audience)
        shared = options.shared or (
            may_share and (reach == "published" or (reach == "reviewed" and bool(actor.person)))
        )
        if shared:
            following = replace(following, source=replace(following.source, reach="published"))
        names = options.names or _names_in_store(tx, entries)
        unused = not latest_change(tx.connection) and read_meta(tx.connection, "settings") is None
        states = {piece.key: piece.state for piece in following.pieces}
        checker = EntryChecker(
            actor, shared, tx.settings, choices, names, options.notes, unused, following.source.id, states
        )
    report, total = options.progress or (lambda done, total: None), len(entries)
    file = checker.check(with_joined_rows(entries, following, choices), lambda done: report(done, 2 * total))
    for at, row in enumerate(() if may_share else file.lessons):
        if row.lesson.shared and row.lesson.status == "active":
            file.lessons[at] = row._replace(lesson=with_status(row.lesson, "proposed"))
    return file, following


def _check_room_for(tx: Transaction, new: Iterable[Lesson]) -> None:
    """If the fullest user has room, all have."""
    adding = Counter(lesson.user for lesson in new if lesson.user and lesson.status != "deleted")
    for user, _ in (adding + Counter(kept_lesson_counts(tx.connection, list(adding)))).most_common(1):
        check_lesson_room(tx, user, adding[user])


def _revision_of(
    tx: Transaction, actor: Actor, file: CheckedFile, following: SourceVersion, choices: ImportChoices
) -> Revision:
    if following.before and get_source(tx.connection, following.before.id) != following.before:
        raise ConflictError("Its source was imported by someone else meanwhile. Try again.")
    reviser = Reviser(tx, actor, choices)
    reviser.follow_pieces(following, file, reviser.follow_export(file.lessons))
    applied = sum(change.applied for change in reviser.revision.changes)
    if not isinstance(actor, StoreOwner):  # Each takes a few milliseconds of the write lock.
        check_import_size(applied, MAX_CHANGED_AT_ONCE, "changed and removed lessons")
    return reviser.revision


def _planned_rows(plan: ImportPlan, file: CheckedFile, revision: Revision, choices: ImportChoices) -> list[ImportedRow]:
    """Hands the fresh rows to the plan, and adds their pieces to the revision. Returns all rows in order."""
    rows = [*file.left_out, *revision.settled, *(change.as_row() for change in revision.changes)]
    placed = plan.add_lessons([(row.lesson, row.triggers) for row in revision.fresh])
    plan.add_tables(file.rows)
    plan.finish()
    pieces: dict[str, Piece] = {}
    is_on_record = cache(lambda name: get_source(plan.connection, name) is not None)

    def is_orphan(lesson: Lesson) -> bool:
        """A source takes over the lessons of an import that is no longer on record."""
        imported = lesson.imported_from and may_change(plan.actor, lesson)
        return bool(imported) and not is_on_record(lesson.imported_from)

    for row, found in zip(revision.fresh, placed, strict=True):
        if found is None:
            rows.append(imported_row(row.number, row.place, "left_out", row.lesson, why="It is a deleted lesson."))
            continue
        stored, is_new = found
        fills = plan.fills.get(stored.id, {}) if choices.fill else {}
        shown = stored if is_new else replace(stored, **fills) if may_see(plan.actor, stored) else row.lesson
        rows.append(imported_row(row.number, row.place, "new" if is_new else "filled" if fills else "known", shown))
        if not row.lesson.id and (stored.id in plan.added or is_orphan(stored)):
            revision.adopted |= {stored.id} - plan.added.keys()
            ids = pieces.setdefault(row.key, row.as_piece([])).ids
            ids += [stored.id] * (stored.id not in ids)
        elif choices.mirrors:
            pieces.setdefault(row.key, row.as_piece([stored.id])._replace(state=content_checksum(stored)))
        elif not row.lesson.id and stored.imported_from and plan.added:  # It stays for as long as either file has it.
            pieces.setdefault(row.key, row.as_piece([stored.id]))
    revision.pieces += pieces.values()
    joined = {row.number: tuple(row.joined) for row in file.lessons if row.joined}
    for at, one in enumerate(rows):
        if one.number in joined or one.user not in (None, plan.actor.person):
            knows = plan.actor.is_admin or plan.actor.manages(one.audience) or one.user == plan.actor.person
            user = one.user if knows else None
            rows[at] = replace(one, user=user, joined=joined.get(one.number, one.joined))
    return sorted(rows, key=lambda row: row.number)


def _carry_out_import(
    tx: Transaction, plan: ImportPlan, revision: Revision, following: SourceVersion, fills: Mapping[str, FileRow]
) -> str:
    """What follows once the plan's rows are written. Returns the id by which it can be undone."""
    actor, source = plan.actor, following.source
    families = apply_changes(tx, actor, revision.changes)
    for lesson in get_lessons(tx.connection, list(revision.handed_over)).values():
        save_lesson(tx.connection, replace(lesson, imported_from=revision.handed_over[lesson.id]))
    for name, blanks in fills.items():
        edit(tx, actor, name, lesson_fields(**blanks))
    undo = remember_import(tx, plan, fills, following, families)
    if following.before or any(piece.ids for piece in revision.pieces):
        ids = [name for piece in revision.pieces for name in piece.ids]
        lessons = get_lessons(tx.connection, ids).values()
        for orphan in (one for one in lessons if one.id in revision.adopted):
            save_lesson(tx.connection, replace(orphan, imported_from=source.id))
        audiences = {one.audience for one in lessons if one.imported_from == source.id or one.id in revision.adopted}
        shared = actor.is_reviewer and all(map(actor.manages, audiences))
        source = replace(source, audience=audiences.pop() if shared and len(audiences) == 1 else "")
        reach: SourceReach = "private" if not shared else "published" if source.reach == "published" else "reviewed"
        owner = source.user_id if shared else actor.account
        latest = undo or (following.before or source).undo_id
        save_source(
            tx.connection, replace(source, user_id=owner, reach=reach, at=tx.now, undo_id=latest), revision.pieces
        )
    return undo


def _comparing_note(tx: Transaction, lessons: int) -> str:
    if obstacle := comparing_obstacle(tx):
        return f"These lessons have not been compared with the others. {obstacle}"
    calls = counted(math.ceil(lessons / LESSONS_PER_COMPARISON), "call")
    return f"A model then compares them with the others, in at least {calls}. What it finds is listed under Conflicts."


def import_entries(
    context: Context, source: Iterable[FileEntry], file_name: str, actor: Actor, options: ImportOptions
) -> ImportReport:
    check_may_import(context, actor, options.shared, options.choices.audience)
    entries = list(islice(source, record_limit(actor) + 1))
    check_import_size(len(entries), record_limit(actor), "records")
    report, total, choices = options.progress or (lambda done, total: None), len(entries), options.choices
    file, following = _checked_file(context, entries, file_name, actor, options)
    headed = any("headed" in fields for _, _, fields in entries)
    del entries
    # Nobody waits for the background work of an import.
    context = replace(context, credential_confirmed=True, attended=False)
    with context.snapshot() if options.dry_run else context.writing() as tx:
        revision, undo = _revision_of(tx, actor, file, following, choices), ""
        leaving = {lesson.id for change in revision.changes if change.applied for lesson in change.old}
        plan = ImportPlan(tx.connection, actor, tx.now, headed, leaving, choices.mirrors)
        rows, new = _planned_rows(plan, file, revision, choices), plan.added.values()
        _check_room_for(tx, new)
        fills, outcomes = plan.fills if choices.fill else {}, Counter(row.outcome for row in rows)
        if not options.dry_run:
            write_plan(tx, plan, lambda share: report(total + int(share * total), 2 * total))
            undo = _carry_out_import(tx, plan, revision, following, fills)
        edits = ((one.old[0], one.fields) for one in revision.changes if one.applied and one.new)
        changed = sum(wants_expansion(with_changes(old, fields), old) for old, fields in edits)
        calls = sum(map(wants_expansion, new)) + changed if tx.settings.expansion else 0
        compared = len(new) + outcomes["changed"]
        comparing = _comparing_note(tx, compared) if compared else ""
    report(2 * total, 2 * total)
    encoding, settled = options.notes.encoding, Counter(row.outcome for row in revision.settled)
    return ImportReport(
        {name: len(plan.rows[name]) for name in FILE_TABLES if plan.rows[name]},
        sum(lesson.shared and lesson.status == "active" for lesson in new),
        sum(lesson.status == "proposed" for lesson in new) + sum(one.proposed for one in revision.changes),
        sum(lesson.status == "draft" for lesson in new),
        plan.known + settled["known"],
        plan.left_out + len(file.rows["unusable"]) + len(file.left_out) + settled["left_out"],
        options.dry_run,
        ""
        if encoding.lower().startswith(("utf", "ascii")) or not encoding
        else f"read as {encoding}, so check the accents",
        tuple(rows),
        len(fills),
        len(plan.fills),
        calls,
        undo,
        *((following.before.id, following.before.name) if following.before else ("", "")),
        outcomes["changed"],
        outcomes["removed"],
        outcomes["kept"],
        comparing,
    )


def write_plan(tx: Transaction, plan: ImportPlan, report: Callable[[float], None]) -> None:
    connection = tx.connection
    batches = [(name, batch) for name, rows in plan.rows.items() for batch in in_batches(rows, 2_000)]
    for done, (name, batch) in enumerate(batches):
        report(done / len(batches))
        insert_rows(connection, name, batch)
    unexpanded = filter(wants_expansion, plan.added.values())
    add_jobs(connection, tx.now, [expansion_job(lesson, lesson.user or plan.actor.account) for lesson in unexpanded])
    request_comparison(tx, plan.added.values(), plan.actor.account)
    mark_changed(connection, [*plan.added, *(cue["lesson_id"] for cue in plan.rows["cues"])])
    mark_episodes_changed(connection, [row["id"] for row in plan.rows["episodes"]])
    if rated := [(row["reply_id"], row["user_id"]) for row in plan.rows["ratings"] if row["counted"]]:
        mark_rated(connection, rated)
        recount_raters(connection, {user for _, user in rated})
    if grown := {lesson.audience for lesson in plan.added.values() if lesson.status == "proposed"}:
        announce_queue(tx, grown=grown)
