"""Records lessons as they were before a change, and puts them back."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from lessonbook.app.context import Transaction
from lessonbook.app.lessons.saving import renew_expansion, same_lesson, save_change, save_new
from lessonbook.app.sharing.access import changes_by_proposal, may_change, role_of, sharing_obstacle
from lessonbook.app.sharing.proposals import drop_proposal_of
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import NOBODY, Lesson
from lessonbook.store.lessons import get_lesson, get_lessons, proposals_for
from lessonbook.store.notices import ALL_ADMINS, withdraw_notice
from lessonbook.store.pairs import pairs_of
from lessonbook.store.undos import history_lengths


def family_of(tx: Transaction, lesson: Lesson) -> list[Lesson]:
    """All that a change to it may touch: the lesson first, then its proposal and those that it may replace."""
    main = get_lesson(tx.connection, lesson.source_id or "") or lesson
    proposal = proposals_for(tx.connection, [main.id]).get(main.id)
    replaced = [
        name for name, found in pairs_of(tx.connection, [main.id]).get(main.id, {}).items() if found == "replaced"
    ]
    olders = get_lessons(tx.connection, [main.older_id or "", *replaced]).values()
    return [one for one in (main, proposal, *olders) if one]


def _family_states(tx: Transaction, families: Sequence[Sequence[Lesson]]) -> list[dict[str, int]]:
    proposals = proposals_for(tx.connection, [rows[0].id for rows in families])
    members = [[one.id for one in (*rows, proposals.get(rows[0].id)) if one] for rows in families]
    lengths = history_lengths(tx.connection, [name for ids in members for name in ids])
    return [{name: lengths[name] for name in ids if name in lengths} for ids in members]


def _may_not_share(tx: Transaction, actor: Actor, now: Lesson | None, earlier: Lesson) -> bool:
    """The sharing valve or the actor's groups may have changed since."""
    moves = earlier.shared and (now is None or now.audience != earlier.audience)
    return moves and sharing_obstacle(actor, earlier.audience, tx.policy) is not None


def _put_family_back(tx: Transaction, actor: Actor, rows: Sequence[Lesson], state: dict[str, int]) -> bool:
    """False if someone has changed them since, has taught the same words again, or if it is no longer allowed."""
    current = get_lessons(tx.connection, [one.id for one in rows])
    main = current.get(rows[0].id)
    returns = main and main.status == "deleted" and same_lesson(tx, rows[0])
    if _family_states(tx, [rows]) != [state] or returns or not (main or rows[0].is_proposal):
        return False
    if not any(may_change(actor, one) for one in rows) or _may_not_share(tx, actor, main, rows[0]):
        return False
    if main and not any(one.source_id == main.id and one.id in current for one in rows):
        drop_proposal_of(tx, main, role_of(actor, main))
    for row in rows:
        if (now := current.get(row.id)) is None:
            back = save_new(tx, row, "proposed", role_of(actor, row))
        elif replace(now, updated_at=row.updated_at) != row:
            back = save_change(tx, now, row, "undone", role_of(actor, row))
        else:
            continue
        if back.status != "active" or not changes_by_proposal(actor, back):
            renew_expansion(tx, actor.account, back)
        for reader in (ALL_ADMINS, row.user or NOBODY):
            withdraw_notice(tx.connection, reader, row.source_id or row.id)
    return True


def _lesson_from_record(fields: dict[str, Any]) -> Lesson:
    lesson: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()
    }
    return Lesson(**lesson)


def record_of_change(tx: Transaction, families: Sequence[Sequence[Lesson]]) -> dict[str, Any]:
    """Made after the change, from the families as they were before it."""
    return {"families": [list(map(asdict, rows)) for rows in families], "states": _family_states(tx, families)}


def put_back(tx: Transaction, actor: Actor, record: Mapping[str, Any]) -> list[bool]:
    """For each family, whether that was still possible."""
    families = zip(record.get("families", ()), record.get("states", ()), strict=True)
    return [
        _put_family_back(tx, actor, list(map(_lesson_from_record, rows)), state)
        for rows, state in reversed([*families])
    ]
