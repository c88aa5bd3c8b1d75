"""Imports a file: all of it or nothing, and nothing twice."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from lessonbook.app.context import Context, Transaction, current_settings
from lessonbook.app.import_plan import ImportPlan, with_import_owner
from lessonbook.app.notices import announce_queue
from lessonbook.app.saving import check_lesson_room, expansion_job, wants_expansion
from lessonbook.errors import InvalidInputError, LimitError, NotAllowedError
from lessonbook.formats.reading import decoded_file, file_entries
from lessonbook.formats.rows import FILE_TABLES, FileEntry, FileRow, TriggerList, checked_row, errors_at, lesson_in
from lessonbook.records.actors import Actor, StoreOwner
from lessonbook.records.batches import in_batches
from lessonbook.records.checks import checked
from lessonbook.records.lessons import Lesson, with_status
from lessonbook.records.privacy import redact
from lessonbook.settings import Settings
from lessonbook.store.episodes import mark_episodes_changed
from lessonbook.store.jobs import add_jobs
from lessonbook.store.lessons import mark_changed
from lessonbook.store.recounting import recount
from lessonbook.store.replies import mark_rated
from lessonbook.store.transfer import insert_rows

# On the Lessons page. Whoever holds the store may import OWNER_ALLOWANCE times as much.
MAX_IMPORT_BYTES = 32_000_000
MAX_IMPORT_RECORDS = 200_000
OWNER_ALLOWANCE = 20

# The fields that hold a prompt or an error's words.
_REDACTED_FIELDS = {"cues": ("text",), "errors": ("message", "resolution"), "signs": ("kind",)}

ImportProgress = Callable[[int, int], None]


@dataclass(frozen=True)
class ImportReport:
    added: dict[str, int]  # new rows, by table
    shared: int  # new lessons that reach others at once
    waiting: int  # new lessons in the review queue
    drafts: int
    known: int  # lessons that were there already
    left_out: int  # records that are unusable, or that only an admin may import
    dry_run: bool
    remark: str = ""

    @property
    def summary(self) -> str:
        counts = [(self.added.get(name, 0), name) for name in ("lessons", "ratings", "errors", "episodes")]
        news = [f"{count:,} {name[:-1] if count == 1 else name}" for count, name in counts if count]
        what = ", ".join(news) or ("no new lessons, only more about known ones" if self.added else "nothing new")
        details = {
            "shared": self.shared,
            "waiting for review": self.waiting,
            "in draft": self.drafts,
            "already there": self.known,
            "left out as unusable or for admins only": self.left_out,
        }
        notes = [f"{count:,} {label}" for label, count in details.items() if count] + [self.remark]
        return "; ".join(filter(None, [f"{'Would import' if self.dry_run else 'Imported'} {what}", *notes])) + "."


def check_import_size(size: int, actor: Actor, limit: int = MAX_IMPORT_BYTES, unit: str = "bytes") -> None:
    if size > (limit := limit * (OWNER_ALLOWANCE if isinstance(actor, StoreOwner) else 1)):
        raise LimitError(f"The limit for an import is {limit:,} {unit}. Split the file.")


def import_data(
    context: Context,
    data: bytes,
    file_name: str,
    actor: Actor,
    *,
    shared: bool = False,
    dry_run: bool = False,
    progress: ImportProgress | None = None,
) -> ImportReport:
    """`shared` publishes the lessons that have no owner. `progress` is told the steps done and their total."""
    try:
        check_import_size(len(data), actor)
        text, remark = decoded_file(data)
        return import_entries(context, file_entries(text, file_name), actor, shared, dry_run, progress, remark)
    except InvalidInputError as error:
        raise type(error)(f"Nothing was imported from {file_name}: {error}") from None


def _shares_on_import(tx: Transaction, actor: Actor) -> bool:
    """Whoever owns the store can always bring in shared lessons, as restoring an export needs."""
    return isinstance(actor, StoreOwner) or (actor.is_admin and tx.policy.mode != "off")


def check_may_import(context: Context, actor: Actor, shared: bool) -> None:
    with context.reading() as tx:
        if shared and not _shares_on_import(tx, actor):
            raise NotAllowedError("Only an admin can import lessons for everyone, and not while sharing is off.")


def _checked_entries(
    entries: Sequence[FileEntry], actor: Actor, shared: bool, settings: Settings, report: Callable[[int], None]
) -> tuple[list[tuple[Lesson, list[str]]], dict[str, list[FileRow]]]:
    """The file's lessons with their triggers, and its other rows by table, checked and redacted."""
    lessons, whole_store = [], False
    rows: dict[str, list[FileRow]] = defaultdict(list)
    history: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for _, name, stated in entries:
        if name == "history":
            history[str(stated.get("lesson_id"))].append((stated.get("event", ""), stated.get("text", "")))
    cued = {str(stated.get("lesson_id")) for _, name, stated in entries if name == "cues"}
    for done, (place, name, stated) in enumerate(entries):
        if not done % 500:
            report(done)
        with errors_at(place):
            if name == "header":
                whole_store = isinstance(actor, StoreOwner) and stated.get("whole_store") is True
            elif name == "lessons":
                key = str(stated.get("id"))
                lesson = with_import_owner(
                    lesson_in(stated, history.get(key, ()), key in cued), actor, shared, whole_store
                )
                triggers = checked(TriggerList, stated.get("triggers") or (), "triggers")
                lessons.append((lesson, [redact(text, settings) for text in triggers]))
            else:
                row = stated if name == "unusable" else checked_row(name, stated)
                row |= {key: redact(row[key], settings) for key in _REDACTED_FIELDS.get(name, ()) if row[key]}
                rows[name].append(row)
    from_errors = {(row["lesson_id"], f"{row['domain']}: {row['message'] or row['type']}") for row in rows["errors"]}
    for row in rows["cues"]:
        if row["public"] is None:  # Release 1.0.0 did not say.
            row["public"] = (row["lesson_id"], row["text"]) not in from_errors
    return lessons, rows


def import_entries(
    context: Context,
    source: Iterable[FileEntry],
    actor: Actor,
    shared: bool,
    dry_run: bool,
    progress: ImportProgress | None,
    remark: str = "",
) -> ImportReport:
    check_may_import(context, actor, shared)
    settings = current_settings(context)
    entries = list(islice(source, MAX_IMPORT_RECORDS * (OWNER_ALLOWANCE if isinstance(actor, StoreOwner) else 1) + 1))
    check_import_size(len(entries), actor, MAX_IMPORT_RECORDS, "records")
    report, total = progress or (lambda done, total: None), len(entries)
    # Checking is the slow part, so it comes before the write lock is taken.
    lessons, rows = _checked_entries(entries, actor, shared, settings, lambda done: report(done, 2 * total))
    del entries
    with context.snapshot() if dry_run else context.writing() as tx:
        plan = ImportPlan(tx.connection, actor, tx.now)
        for number, (lesson, texts) in enumerate(lessons, 1 - len(lessons)):
            if not _shares_on_import(tx, actor) and lesson.shared and lesson.status == "active":
                lesson = with_status(lesson, "proposed")
            plan.add_lesson(lesson, texts, tx.now + number * 1e-6)  # In the file's order.
        for name in FILE_TABLES:
            plan.add_rows(name, rows[name])
        plan.finish()
        new = plan.added.values()
        for user, count in Counter(lesson.user for lesson in new if lesson.status != "deleted").items():
            check_lesson_room(tx, user, count)
        if not dry_run:
            _write_plan(tx, plan, lambda share: report(total + int(share * total), 2 * total))
    report(2 * total, 2 * total)
    return ImportReport(
        {name: len(plan.rows[name]) for name in FILE_TABLES if plan.rows[name]},
        sum(lesson.shared and lesson.status == "active" for lesson in new),
        sum(lesson.status == "proposed" for lesson in new),
        sum(lesson.status == "draft" for lesson in new),
        plan.known,
        plan.left_out + len(rows["unusable"]),
        dry_run,
        remark,
    )


def _write_plan(tx: Transaction, plan: ImportPlan, report: Callable[[float], None]) -> None:
    connection = tx.connection
    batches = [(name, batch) for name, rows in plan.rows.items() for batch in in_batches(rows, 2_000)]
    for done, (name, batch) in enumerate(batches):
        report(done / len(batches))
        insert_rows(connection, name, batch)
    unexpanded = filter(wants_expansion, plan.added.values())
    add_jobs(connection, tx.now, [expansion_job(lesson.id, lesson.user or plan.actor.account) for lesson in unexpanded])
    mark_changed(connection, [*plan.added, *(cue["lesson_id"] for cue in plan.rows["cues"])])
    mark_episodes_changed(connection, [row["id"] for row in plan.rows["episodes"]])
    if rated := [(row["reply_id"], row["user_id"]) for row in plan.rows["ratings"] if row["counted"]]:
        mark_rated(connection, rated)
        recount(connection)
    if any(lesson.status == "proposed" for lesson in plan.added.values()):
        announce_queue(tx, grown=True)
