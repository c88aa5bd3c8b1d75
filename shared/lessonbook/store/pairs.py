"""Queries on what comparing lessons has found, and on which lessons are still to be compared."""

from collections.abc import Mapping, Sequence
from typing import Literal

from sqlalchemy import ColumnElement, Connection, func, select, true

from lessonbook.records.actors import Actor
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import PRIVATE, Lesson
from lessonbook.store.lessons import UNINDEXED_STATUS, lesson_from_row, managed_by, mark_changed, seen_by, written_by
from lessonbook.store.tables import COMPARISONS, JOBS, LESSONS, PAIRS

# A model finds the first two. A person then keeps both, or one has "replaced" the other, which "gave_way".
PairFinding = Literal["same", "contradicts", "kept", "replaced", "gave_way"]
_IN_USE_OR_PROPOSED = UNINDEXED_STATUS.in_(["active", "proposed"])


def pairs_of(connection: Connection, ids: Sequence[str]) -> dict[str, dict[str, PairFinding]]:
    found: dict[str, dict[str, PairFinding]] = {}
    for batch in in_batches(ids):
        for name, other, finding in connection.execute(select(PAIRS).where(PAIRS.c.lesson_id.in_(batch))):
            found.setdefault(name, {})[other] = finding
    return found


def save_pair(connection: Connection, one: str, other: str, finding: PairFinding) -> None:
    connection.execute(PAIRS.delete().where(PAIRS.c.lesson_id.in_([one, other]), PAIRS.c.other_id.in_([one, other])))
    if finding == "replaced":  # Whatever replaced it earlier no longer stands in for it.
        connection.execute(PAIRS.delete().filter_by(lesson_id=other, finding="gave_way"))
        connection.execute(PAIRS.delete().filter_by(other_id=other, finding="replaced"))
    rows = (one, other, finding), (other, one, "gave_way" if finding == "replaced" else finding)
    connection.execute(PAIRS.insert(), [dict(zip(PAIRS.c.keys(), row, strict=True)) for row in rows])
    mark_changed(connection, [one, other])


def drop_pairs(connection: Connection, ids: Sequence[str], but_for: Sequence[PairFinding] = ()) -> None:
    """Of at most one batch of lessons."""
    paired = PAIRS.c.lesson_id.in_(ids) | PAIRS.c.other_id.in_(ids), PAIRS.c.finding.not_in(but_for)
    if changed := connection.scalars(select(PAIRS.c.lesson_id).where(*paired)).all():
        connection.execute(PAIRS.delete().where(*paired))
        mark_changed(connection, changed)


def open_pairs(connection: Connection, reader: Actor) -> list[tuple[str, str, PairFinding]]:
    """Those that nobody has decided, of the lessons in use that the reader sees. A pair may come twice."""
    seen = seen_by(reader), UNINDEXED_STATUS == "active"
    found = select(PAIRS).join(LESSONS, LESSONS.c.id == PAIRS.c.lesson_id)
    pairs = connection.execute(found.where(PAIRS.c.finding.in_(["same", "contradicts"]), *seen))
    linked = select(LESSONS.c.id, LESSONS.c.older_id).where(LESSONS.c.older_id > "", LESSONS.c.relation == "conflict")
    links = connection.execute(linked.where(*seen))
    return [*((one, other, finding) for one, other, finding in pairs), *((*link, "contradicts") for link in links)]


def set_comparisons(connection: Connection, jobs: Mapping[str, str | None]) -> None:
    """By lesson, the job that it waits for. With a blank one it has been compared, and with None it has not."""
    for batch in in_batches(list(jobs)):
        connection.execute(COMPARISONS.delete().where(COMPARISONS.c.lesson_id.in_(batch)))
        if rows := [{"lesson_id": name, "job": jobs[name]} for name in batch if jobs[name] is not None]:
            connection.execute(COMPARISONS.insert(), rows)


def lessons_waiting_for(connection: Connection, job: str, limit: int) -> list[Lesson]:
    """In the order in which they were made, so that neighbours in a file come together."""
    query = select(LESSONS).join(COMPARISONS, COMPARISONS.c.lesson_id == LESSONS.c.id)
    waiting = query.where(COMPARISONS.c.job == job, _IN_USE_OR_PROPOSED).order_by(LESSONS.c.created_at).limit(limit)
    return [lesson_from_row(row) for row in connection.execute(waiting)]


def comparisons_of(connection: Connection, ids: Sequence[str]) -> dict[str, str]:
    """Each one's `job`, if it has been compared or waits."""
    batches = (
        connection.execute(select(COMPARISONS).where(COMPARISONS.c.lesson_id.in_(some))) for some in in_batches(ids)
    )
    return {name: job for rows in batches for name, job in rows}


def _in_book_of(actor: Actor) -> ColumnElement[bool]:
    """The lessons in use whose conflicts this actor can settle."""
    own = written_by(actor) & (LESSONS.c.audience == PRIVATE)
    return (UNINDEXED_STATUS == "active") & seen_by(actor) & (true() if actor.is_admin else own | managed_by(actor))


def book_of(connection: Connection, actor: Actor) -> list[Lesson]:
    return [lesson_from_row(row) for row in connection.execute(select(LESSONS).where(_in_book_of(actor)))]


def comparison_counts(connection: Connection, actor: Actor) -> tuple[int, int, int]:
    """Of the lessons in `book_of`: how many there are, have been compared, and wait for a job that will run."""
    jobs = select(JOBS.c.subject).where(JOBS.c.kind == "comparison", JOBS.c.due_at.is_not(None))
    counts = select(
        func.count(), func.count().filter(COMPARISONS.c.job == ""), func.count().filter(COMPARISONS.c.job.in_(jobs))
    )
    joined = counts.select_from(LESSONS).outerjoin(COMPARISONS, COMPARISONS.c.lesson_id == LESSONS.c.id)
    total, done, waiting = connection.execute(joined.where(_in_book_of(actor))).one()
    return total, done, waiting


def latest_proposals(connection: Connection, limit: int) -> list[Lesson]:
    query = select(LESSONS).where(LESSONS.c.status == "proposed").order_by(LESSONS.c.updated_at.desc()).limit(limit)
    return [lesson_from_row(row) for row in connection.execute(query)]
