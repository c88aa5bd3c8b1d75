"""The jobs that wait. Any worker may take one; a lease keeps it to one worker at a time."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from lessonbook.records.batches import in_batches
from lessonbook.records.jobs import Job, JobKind, JobQueue
from lessonbook.records.lessons import new_id
from lessonbook.store.tables import JOBS

_QUEUE_COLUMNS = JOBS.c.kind, JOBS.c.user_id, JOBS.c.chat_model, JOBS.c.urgent, JOBS.c.private


def _is_job(kind: JobKind, subject: str) -> ColumnElement[bool]:
    return (JOBS.c.kind == kind) & (JOBS.c.subject == subject)


def _in_queue(queue: JobQueue) -> list[ColumnElement[bool]]:
    return [each == value for each, value in zip(_QUEUE_COLUMNS, astuple(queue), strict=True)]


def _job_from_row(row: Row[Any]) -> Job:
    queue = JobQueue(row.kind, row.user_id, row.chat_model, row.urgent, row.private)
    return Job(queue, row.subject, row.payload, row.attempts, row.lease)


def get_job(connection: Connection, kind: JobKind, subject: str) -> Job | None:
    row = connection.execute(select(JOBS).where(_is_job(kind, subject))).first()
    return _job_from_row(row) if row else None


def add_jobs(connection: Connection, now: float, jobs: Sequence[Job]) -> None:
    """For subjects that have no job of that kind."""
    fresh = {"due_at": now, "lease": "", "attempts": 0, "error": "", "failed_at": 0}
    names = [each.name for each in _QUEUE_COLUMNS]
    for batch in in_batches(jobs):
        rows = [
            dict(zip(names, astuple(job.queue), strict=True), subject=job.subject, payload=job.payload, **fresh)
            for job in batch
        ]
        connection.execute(JOBS.insert(), rows)


def renew_jobs(connection: Connection, now: float, jobs: Sequence[Job]) -> None:
    """Of one kind. One that has failed starts afresh, and one that waits or runs goes on."""
    for batch in in_batches(jobs):
        kind, subjects = batch[0].queue.kind, [job.subject for job in batch]
        connection.execute(JOBS.delete().where(JOBS.c.kind == kind, JOBS.c.subject.in_(subjects), JOBS.c.error != ""))
        waiting = untroubled_subjects(connection, kind, subjects)
        add_jobs(connection, now, [job for job in batch if job.subject not in waiting])


def cancel_job(connection: Connection, kind: JobKind, subject: str) -> None:
    """If the job is running, its result will be thrown away."""
    connection.execute(JOBS.delete().where(_is_job(kind, subject)))


def cancel_jobs_of(connection: Connection, kind: JobKind, owner: str) -> None:
    connection.execute(JOBS.delete().where(JOBS.c.kind == kind, JOBS.c.user_id == owner))


def waiting_jobs_of(connection: Connection, kind: JobKind, owner: str) -> list[tuple[Job, str]]:
    """Each with its last error. Those that were given up are left out."""
    query = select(JOBS).where(JOBS.c.kind == kind, JOBS.c.user_id == owner, JOBS.c.due_at.is_not(None))
    return [(_job_from_row(row), row.error) for row in connection.execute(query)]


def due_queues(connection: Connection, now: float) -> dict[JobQueue, float]:
    """Each queue that has a job due, with the time at which the latest of those became so."""
    query = select(*_QUEUE_COLUMNS, func.max(JOBS.c.due_at)).where(JOBS.c.due_at <= now).group_by(*_QUEUE_COLUMNS)
    return {JobQueue(*row[:-1]): row[-1] for row in connection.execute(query)}


def next_job_due(connection: Connection, now: float) -> float | None:
    """When the next job that is not due yet will be."""
    due: float | None = connection.scalar(select(func.min(JOBS.c.due_at)).where(JOBS.c.due_at > now))
    return due


def _lease_first(connection: Connection, now: float, seconds: float, *wanted: ColumnElement[bool]) -> Job | None:
    query = select(JOBS).where(JOBS.c.due_at <= now, *wanted).order_by(JOBS.c.due_at.desc()).limit(1)
    if (row := connection.execute(query).first()) is None:
        return None
    job = replace(_job_from_row(row), lease=new_id(), attempts=row.attempts + 1)
    leased = {"lease": job.lease, "due_at": now + seconds, "attempts": job.attempts}
    connection.execute(JOBS.update().where(_is_job(row.kind, row.subject)), leased)
    return job


def take_next_job(connection: Connection, now: float, seconds: float, queue: JobQueue) -> Job | None:
    """Lease a job that is due: the latest, so that one which was put back holds up no other."""
    return _lease_first(connection, now, seconds, *_in_queue(queue))


def take_job(connection: Connection, now: float, seconds: float, kind: JobKind, subject: str) -> Job | None:
    return _lease_first(connection, now, seconds, _is_job(kind, subject))


def _still_leased(job: Job) -> ColumnElement[bool]:
    return _is_job(job.queue.kind, job.subject) & (JOBS.c.lease == job.lease)


def holds_lease(connection: Connection, job: Job) -> bool:
    return connection.scalar(select(JOBS.c.lease).where(_still_leased(job))) is not None


def renew_lease(connection: Connection, job: Job, until: float) -> None:
    connection.execute(JOBS.update().where(_still_leased(job)), {"due_at": until})


def finish_job(connection: Connection, job: Job) -> bool:
    """False if the lease was lost, because the job was replaced or another worker took it over."""
    return bool(connection.execute(JOBS.delete().where(_still_leased(job))).rowcount)


def postpone_job(connection: Connection, now: float, job: Job, due_at: float | None, error: str) -> None:
    """With no `due_at`, the job is given up until an admin has it tried again."""
    postponed = {"lease": "", "due_at": due_at, "error": error, "failed_at": now}
    connection.execute(JOBS.update().where(_still_leased(job)), postponed)


def release_job(connection: Connection, job: Job) -> None:
    """Put back a job that did not get its answer, through no fault of its own. It goes behind the others."""
    connection.execute(
        JOBS.update().where(_still_leased(job)), {"lease": "", "due_at": 0, "attempts": job.attempts - 1}
    )


def postpone_queue(connection: Connection, now: float, queue: JobQueue, due_at: float, error: str) -> None:
    postponed = {"lease": "", "due_at": due_at, "error": error, "failed_at": now}
    connection.execute(JOBS.update().where(JOBS.c.due_at <= now, *_in_queue(queue)), postponed)


def make_failed_jobs_due(connection: Connection, now: float) -> None:
    failed = JOBS.update().where(JOBS.c.error != "", JOBS.c.lease == "")
    connection.execute(failed, {"due_at": now, "attempts": 0, "error": ""})


def untroubled_subjects(connection: Connection, kind: JobKind, subjects: Sequence[str]) -> set[str]:
    """Those of `subjects` whose job waits or runs, and has not failed."""
    wanted = JOBS.c.kind == kind, JOBS.c.subject.in_(subjects), JOBS.c.error == ""
    return set(connection.scalars(select(JOBS.c.subject).where(*wanted)))


def count_jobs(connection: Connection, kind: JobKind) -> tuple[int, int]:
    """How many wait, and how many were given up."""
    waiting, total = connection.execute(
        select(func.count(JOBS.c.due_at), func.count()).where(JOBS.c.kind == kind)
    ).one()
    return waiting, total - waiting


def cancel_queue(connection: Connection, queue: JobQueue) -> None:
    connection.execute(JOBS.delete().where(*_in_queue(queue)))


def latest_error_of(connection: Connection, kind: JobKind) -> str:
    query = select(JOBS.c.error).where(JOBS.c.kind == kind, JOBS.c.error != "").order_by(JOBS.c.failed_at.desc())
    return connection.scalar(query.limit(1)) or ""


def next_job_retry(connection: Connection, now: float) -> float | None:
    waiting = JOBS.c.error != "", JOBS.c.lease == "", JOBS.c.due_at > now
    due: float | None = connection.scalar(select(func.min(JOBS.c.due_at)).where(*waiting))
    return due
