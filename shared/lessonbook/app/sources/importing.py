"""Imports a file: all of it or nothing, and nothing twice."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from lessonbook.app.context import Context, Transaction
from lessonbook.app.lessons.curate import edit
from lessonbook.app.lessons.saving import check_lesson_room, expansion_job, wants_expansion
from lessonbook.app.sharing.access import may_see
from lessonbook.app.sharing.notices import announce_queue
from lessonbook.app.sources.import_conflicts import ImportRival, find_import_rivals, link_import_rivals
from lessonbook.app.sources.import_plan import ImportPlan, LessonWithTriggers
from lessonbook.app.sources.import_report import ImportedRow, ImportReport, RowOutcome
from lessonbook.app.sources.import_rows import CheckedFile, EntryChecker, ImportChoices, KnownNames
from lessonbook.app.sources.import_undo import remember_import
from lessonbook.errors import InvalidInputError, LimitError, NotAllowedError
from lessonbook.formats.choices import FileNotes
from lessonbook.formats.reading import file_entries
from lessonbook.formats.rows import FILE_TABLES, FileEntry
from lessonbook.records.actors import Actor, StoreOwner
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Lesson, with_status
from lessonbook.records.wording import lesson_fields
from lessonbook.store.episodes import mark_episodes_changed
from lessonbook.store.jobs import add_jobs
from lessonbook.store.lessons import kept_lesson_counts, latest_change, mark_changed
from lessonbook.store.meta import read_meta
from lessonbook.store.recounting import recount_raters
from lessonbook.store.replies import mark_rated
from lessonbook.store.transfer import answering_models, insert_rows

# On the Lessons page. Whoever holds the store may import OWNER_ALLOWANCE times as much.
MAX_IMPORT_BYTES = 32_000_000
MAX_IMPORT_RECORDS = 200_000
OWNER_ALLOWANCE = 20
_SHOWN_FIELDS = ("text", "when", "audience", "status", "always", "models", "until", "project", "zone")

ImportProgress = Callable[[int, int], None]


@dataclass(frozen=True)
class ImportOptions:
    shared: bool = False  # publish, without review, the lessons that have no owner or that the file shares
    dry_run: bool = False
    progress: ImportProgress | None = None  # is told the steps done and their total
    choices: ImportChoices = field(default_factory=ImportChoices)
    names: KnownNames | None = None  # by default, as far as the store knows them
    notes: FileNotes = field(default_factory=FileNotes)  # is filled in, also if the file is refused


def check_import_size(size: int, actor: Actor, limit: int = MAX_IMPORT_BYTES, unit: str = "bytes") -> None:
    if size > (limit := limit * (OWNER_ALLOWANCE if isinstance(actor, StoreOwner) else 1)):
        raise LimitError(f"The limit for an import is {limit:,} {unit}. Split the file.")


def import_data(context: Context, data: bytes, file_name: str, actor: Actor, **given: Any) -> ImportReport:
    """`given` are fields of ImportOptions."""
    options = ImportOptions(**given)
    try:
        check_import_size(len(data), actor)
        entries = file_entries(data, file_name, options.choices, options.notes)
        return import_entries(context, entries, file_name, actor, options)
    except InvalidInputError as error:
        raise type(error)(f"Nothing was imported from {file_name}: {error}") from None


def _shares_on_import(tx: Transaction, actor: Actor) -> bool:
    """Whoever owns the store can always bring in shared lessons, as restoring an export needs."""
    return isinstance(actor, StoreOwner) or (actor.is_admin and tx.policy.mode != "off")


def check_may_import(context: Context, actor: Actor, shared: bool) -> None:
    with context.reading() as tx:
        if shared and not _shares_on_import(tx, actor):
            raise NotAllowedError("Only an admin can import lessons for everyone, and not while sharing is off.")


def _names_in_store(tx: Transaction, entries: Sequence[FileEntry]) -> KnownNames:
    """It has ids alone: of the groups once the host has told it, and of the models that have answered a chat."""
    models = answering_models(tx.connection) if any(fields.get("models") for _, _, fields in entries) else ()
    groups = tx.policy.groups or ()
    return KnownNames({name: name for name in models} or None, {name: name for name in groups})


def _stated_lessons(tx: Transaction, actor: Actor, file: CheckedFile) -> list[LessonWithTriggers]:
    waits = not _shares_on_import(tx, actor)
    return [
        (with_status(one, "proposed") if waits and one.shared and one.status == "active" else one, triggers)
        for _, _, one, triggers in file.lessons
    ]


def _rivals_of(context: Context, actor: Actor, file: CheckedFile) -> dict[int, ImportRival]:
    if all(lesson.id for _, _, lesson, _ in file.lessons):  # Exported lessons are not compared.
        return {}
    with context.snapshot() as tx:
        plan, lessons = ImportPlan(tx.connection, actor, tx.now), _stated_lessons(tx, actor, file)
        return find_import_rivals(plan, [lesson for lesson, _ in lessons], plan.add_lessons(lessons))


def _check_room_for(tx: Transaction, new: Iterable[Lesson]) -> None:
    """If the fullest user has room, all have."""
    adding = Counter(lesson.user for lesson in new if lesson.user and lesson.status != "deleted")
    for user, _ in (adding + Counter(kept_lesson_counts(tx.connection, list(adding)))).most_common(1):
        check_lesson_room(tx, user, adding[user])


def _planned_rows(
    tx: Transaction, plan: ImportPlan, file: CheckedFile, rivals: dict[int, ImportRival], fill: bool
) -> list[ImportedRow]:
    """Hands the file to the plan. Returns its lessons as they will be stored, in its order."""
    rows, lessons = list(file.left_out), _stated_lessons(tx, plan.actor, file)
    placed = plan.add_lessons(lessons)
    conflicts = link_import_rivals(plan, placed, rivals)
    plan.add_tables(file.rows)
    plan.finish()
    for (number, place, _, _), (stated, _), found in zip(file.lessons, lessons, placed, strict=True):
        if found is None:
            rows.append(ImportedRow(number, place, "left_out", stated.text, stated.when, "It is a deleted lesson."))
            continue
        stored, is_new = found
        fills = plan.fills.get(stored.id, {}) if fill else {}
        lesson = (
            replace(stored, **fills) if may_see(plan.actor, stored) and not is_new else stored if is_new else stated
        )
        outcome: RowOutcome = "new" if is_new else "filled" if fills else "known"
        shown = {name: getattr(lesson, name) for name in _SHOWN_FIELDS}
        shown["user"] = lesson.user if plan.actor.is_admin or plan.actor.wrote(lesson) else None
        rival = conflicts.get(stored.id, "") if is_new else ""
        rows.append(ImportedRow(number, place, outcome, **shown, conflict=rival))
    return sorted(rows, key=lambda row: row.number)


def import_entries(
    context: Context, source: Iterable[FileEntry], file_name: str, actor: Actor, options: ImportOptions
) -> ImportReport:
    check_may_import(context, actor, options.shared)
    entries = list(islice(source, MAX_IMPORT_RECORDS * (OWNER_ALLOWANCE if isinstance(actor, StoreOwner) else 1) + 1))
    check_import_size(len(entries), actor, MAX_IMPORT_RECORDS, "records")
    report, total, choices = options.progress or (lambda done, total: None), len(entries), options.choices
    with context.reading() as tx:
        names = options.names or _names_in_store(tx, entries)
        unused = not latest_change(tx.connection) and read_meta(tx.connection, "settings") is None
        checker = EntryChecker(actor, options.shared, tx.settings, choices, names, options.notes, unused)
    # Checking and comparing are the slow parts, so they come before the write lock is taken.
    file = checker.check(entries, lambda done: report(done, 2 * total))
    del entries
    rivals, context = _rivals_of(context, actor, file), replace(context, credential_confirmed=True)
    with context.snapshot() if options.dry_run else context.writing() as tx:
        plan, undo = ImportPlan(tx.connection, actor, tx.now), ""
        rows, new = _planned_rows(tx, plan, file, rivals, choices.fill), plan.added.values()
        _check_room_for(tx, new)
        fills = plan.fills if choices.fill else {}
        if not options.dry_run:
            _write_plan(tx, plan, lambda share: report(total + int(share * total), 2 * total))
            for name, blanks in fills.items():
                edit(tx, actor, name, lesson_fields(**blanks))
            undo = remember_import(tx, plan, fills, file_name)
        calls = sum(map(wants_expansion, new)) if tx.settings.expansion else 0
    report(2 * total, 2 * total)
    encoding = options.notes.encoding
    return ImportReport(
        {name: len(plan.rows[name]) for name in FILE_TABLES if plan.rows[name]},
        sum(lesson.shared and lesson.status == "active" for lesson in new),
        sum(lesson.status == "proposed" for lesson in new),
        sum(lesson.status == "draft" for lesson in new),
        plan.known,
        plan.left_out + len(file.rows["unusable"]) + len(file.left_out),
        options.dry_run,
        ""
        if encoding.lower().startswith(("utf", "ascii")) or not encoding
        else f"read as {encoding}, so check the accents",
        tuple(rows),
        len(fills),
        len(plan.fills),
        calls,
        undo,
    )


def _write_plan(tx: Transaction, plan: ImportPlan, report: Callable[[float], None]) -> None:
    connection = tx.connection
    batches = [(name, batch) for name, rows in plan.rows.items() for batch in in_batches(rows, 2_000)]
    for done, (name, batch) in enumerate(batches):
        report(done / len(batches))
        insert_rows(connection, name, batch)
    unexpanded = filter(wants_expansion, plan.added.values())
    add_jobs(connection, tx.now, [expansion_job(lesson, lesson.user or plan.actor.account) for lesson in unexpanded])
    mark_changed(connection, [*plan.added, *(cue["lesson_id"] for cue in plan.rows["cues"])])
    mark_episodes_changed(connection, [row["id"] for row in plan.rows["episodes"]])
    if rated := [(row["reply_id"], row["user_id"]) for row in plan.rows["ratings"] if row["counted"]]:
        mark_rated(connection, rated)
        recount_raters(connection, {user for _, user in rated})
    if any(lesson.status == "proposed" for lesson in plan.added.values()):
        announce_queue(tx, grown=True)
