"""Taking an import back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from lessonbook.app.context import Context, Transaction
from lessonbook.app.lessons.curate import discard, edit
from lessonbook.app.lessons.putting_back import put_back, record_of_change
from lessonbook.app.lessons.replacing import undo_replacement
from lessonbook.app.sharing.access import action_obstacle, changes_by_proposal, may_change
from lessonbook.app.sharing.notices import announce_queue
from lessonbook.app.sources.identity import SourceVersion
from lessonbook.app.sources.import_plan import ImportPlan
from lessonbook.app.steps import edit_in_steps
from lessonbook.errors import ConflictError, NotFoundError
from lessonbook.formats.rows import FileRow, stable_id
from lessonbook.records.actors import Actor
from lessonbook.records.checks import Name, checks_arguments
from lessonbook.records.lessons import Lesson
from lessonbook.records.sources import Piece, Source
from lessonbook.records.text import counted
from lessonbook.records.wording import lesson_fields
from lessonbook.store.erasing import purge_lessons
from lessonbook.store.evidence import with_evidence
from lessonbook.store.lessons import get_lessons, proposals_for
from lessonbook.store.recounting import recount_raters
from lessonbook.store.sources import drop_source, get_source, save_source
from lessonbook.store.transfer import remove_rows, row_key
from lessonbook.store.undos import drop_undo, history_lengths, latest_undos, put_undo, read_undo, rewrite_undo

MAX_UNDONE_ROWS = 500_000


@dataclass(frozen=True)
class PastImport:
    id: str
    label: str
    at: float


def remember_import(
    tx: Transaction,
    plan: ImportPlan,
    fills: Mapping[str, FileRow],
    following: SourceVersion,
    families: list[list[Lesson]],
) -> str:
    """Keeps ids and checksums, and the lessons that it changed as they were. Blank if there is nothing, or too much."""
    if not 0 < sum(map(len, plan.rows.values())) + len(fills) + len(families) <= MAX_UNDONE_ROWS:
        return ""
    # A new lesson's own rows go when it does.
    keys = {
        name: [row_key(name, row) for row in rows if name != "cues" or row["lesson_id"] not in plan.added]
        for name, rows in plan.rows.items()
        if name not in ("lessons", "history")
    }
    content = {
        "lessons": dict.fromkeys(plan.added, 0) | history_lengths(tx.connection, list(plan.added)),
        "uses": {row["lesson_id"]: row["uses"] for row in plan.rows.get("uses", ())},
        "rows": {name: listed for name, listed in keys.items() if listed},
        "fills": {name: {key: stable_id(value) for key, value in blanks.items()} for name, blanks in fills.items()},
        "changes": record_of_change(tx, families),
        "source": following.source.id,
        "before": following.before and [vars(following.before), following.pieces],
    }
    changed = f" and {len(families):,} changed or removed" if families else ""
    label = f"{following.source.name}, {counted(len(plan.added), 'lesson')}{changed}"
    return put_undo(tx.connection, plan.actor.account, "import", label, tx.now, content)


def past_imports(context: Context, actor: Actor) -> list[PastImport]:
    """The actor's that can be undone, the latest first."""
    with context.reading() as tx:
        return [PastImport(*row) for row in latest_undos(tx.connection, actor.account, "import")]


def _empty_again(actor: Actor, fills: Mapping[str, Mapping[str, str]], tx: Transaction, ids: Sequence[str]) -> None:
    blank = Lesson("", "")
    for lesson in get_lessons(tx.connection, ids).values():
        filled = [name for name, checksum in fills[lesson.id].items() if stable_id(getattr(lesson, name)) == checksum]
        if not (action_obstacle("edit", actor, lesson, tx.policy) or changes_by_proposal(actor, lesson)):
            edit(tx, actor, lesson.id, lesson_fields(**{name: getattr(blank, name) for name in filled}))


def _delete_used(actor: Actor, tx: Transaction, ids: Sequence[str]) -> int:
    lessons = [one for one in get_lessons(tx.connection, ids).values() if one.status != "deleted"]
    own = [one for one in lessons if may_change(actor, one) and not changes_by_proposal(actor, one)]
    for lesson in own:
        discard(tx, actor, lesson, "deleted_by_author" if actor.wrote(lesson) else "deleted_by_admin")
    return len(own)


def _purge_unused(
    tx: Transaction, actor: Actor, lengths: Mapping[str, int], uses: Mapping[str, int]
) -> tuple[int, list[str]]:
    """How many went, and the ids of the lessons that stay for now because they were used or changed."""
    ids, connection = list(lengths), tx.connection
    lessons = with_evidence(connection, tx.settings, tx.now, list(get_lessons(connection, ids).values()))
    now, proposed = history_lengths(connection, ids), proposals_for(connection, ids)
    lived = {one.id for one in lessons if one.uses > uses.get(one.id, 0) or now.get(one.id, 0) != lengths[one.id]}
    lived |= {one.id for one in lessons if not (actor.is_admin or may_change(actor, one))}  # They no longer review it.
    lived |= {name for name, proposal in proposed.items() if proposal.id not in lengths}
    for lesson in (one for one in lessons if one.replaces and one.status == "active" and may_change(actor, one)):
        undo_replacement(tx, actor, lesson)
    unused = [one.id for one in lessons if one.id not in lived or (one.is_proposal and may_change(actor, one))]
    purge_lessons(connection, unused)
    announce_queue(tx)
    return len(unused), [
        one.id for one in lessons if one.id in lived and not one.is_proposal and one.status != "deleted"
    ]


def _put_source_back(tx: Transaction, import_id: str, content: Mapping[str, Any]) -> None:
    """The record of an import by release 1.1.0 has the id of its source."""
    if (source := get_source(tx.connection, content.get("source", import_id))) is None:
        return
    if source.undo_id != import_id:
        raise ConflictError(f"{source.name} has been imported again since. Undo that import first.")
    drop_source(tx.connection, source.id)
    if before := content.get("before"):
        save_source(tx.connection, Source(**before[0]), [Piece(*piece) for piece in before[1]])


@checks_arguments
def undo_import(context: Context, actor: Actor, import_id: Name) -> str:
    """Removes what it added, puts back what it changed, and says so. If it is cut off, it can be run again."""
    with context.writing() as tx:
        content: dict[str, Any] | None = read_undo(tx.connection, actor.account, "import", import_id)
        if content is None:
            raise NotFoundError("That import has been undone already, is over 30 days old, or is not yours.")
        _put_source_back(tx, import_id, content)
        purged, used = _purge_unused(tx, actor, content["lessons"], content["uses"])
        restored = put_back(tx, actor, content.get("changes", {}))
        for name, keys in content["rows"].items():
            remove_rows(tx.connection, name, keys)
        if "ratings" in content["rows"]:
            recount_raters(tx.connection, {user for user, _ in content["rows"]["ratings"]})
        used, fills = content.get("used", used), content["fills"]
        rewrite_undo(
            tx.connection,
            import_id,
            {"lessons": {}, "uses": {}, "rows": {}, "used": used, "fills": fills, "source": ""},
        )
    deleted = sum(edit_in_steps(context, used, partial(_delete_used, actor)))
    edit_in_steps(context, list(fills), partial(_empty_again, actor, fills))
    with context.writing() as tx:
        drop_undo(tx.connection, import_id)
    with context.reading() as tx:
        left = sum(one.status != "deleted" for one in get_lessons(tx.connection, used).values())
    parts = [
        f"Undone: {counted(purged + deleted, 'lesson')} removed.",
        any(restored) and f"Put back as before: {sum(restored):,}.",
        not all(restored) and f"Changed again since, and left as they are: {restored.count(False):,}.",
        deleted and f"Of those, used or changed since, and so kept under Deleted: {deleted:,}.",
        left and f"Left in use, since other people have them: {left:,}.",
    ]
    return " ".join(part for part in parts if isinstance(part, str))
