"""A file's possible conflicts. Finding them is slow, so it is done before the write lock is taken."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lessonbook.app.sources.import_plan import ImportPlan, PlacedLesson
from lessonbook.matching.conflicts import possible_conflicts
from lessonbook.records.lessons import Lesson
from lessonbook.store.lessons import get_lessons, received_lessons

# So many of a file's new lessons are compared with others.
MAX_COMPARED_ROWS = 1_000


@dataclass(frozen=True)
class ImportRival:
    lesson: Lesson
    stored: bool  # or else it is an earlier one of the file


def find_import_rivals(
    plan: ImportPlan, stated: Sequence[Lesson], placed: Sequence[PlacedLesson]
) -> dict[int, ImportRival]:
    """Of the first new lessons that people wrote, by their index in the file."""
    new = [(at, found[0]) for at, found in enumerate(placed) if found and found[1] and not stated[at].id]
    new = [(at, one) for at, one in new if one.status in ("active", "proposed") and not one.older_id]
    new = [(at, one) for at, one in new if one.user in (None, plan.actor.person)][:MAX_COMPARED_ROWS]
    if not new:
        return {}
    rivals = possible_conflicts([one for _, one in new], received_lessons(plan.connection, plan.actor))
    return {at: ImportRival(rival, rival.id not in plan.added) for at, one in new if (rival := rivals.get(one.id))}


def link_import_rivals(
    plan: ImportPlan, placed: Sequence[PlacedLesson], rivals: Mapping[int, ImportRival]
) -> dict[str, str]:
    """The words of those that still stand, by the new lesson's id. A stored lesson's only rival is linked to it."""
    current = get_lessons(plan.connection, [rival.lesson.id for rival in rivals.values() if rival.stored]).values()
    in_use = {(one.id, one.text) for one in current if one.status == "active" and plan.actor.receives(one)}
    standing = {
        found[0].id: rival
        for at, rival in rivals.items()
        if (found := placed[at]) and found[1] and (not rival.stored or (rival.lesson.id, rival.lesson.text) in in_use)
    }
    counts = Counter(rival.lesson.id for rival in standing.values())
    for name, rival in standing.items():
        if rival.stored and counts[rival.lesson.id] == 1:
            plan.added[name] = replace(plan.added[name], older_id=rival.lesson.id, relation="conflict")
    return {name: rival.lesson.text for name, rival in standing.items()}
