"""Queries on the jobs that have failed."""

from sqlalchemy import Connection, func, select

from lessonbook.records.jobs import JobKind
from lessonbook.store.tables import JOBS


def latest_error_of(connection: Connection, kind: JobKind) -> str:
    query = select(JOBS.c.error).where(JOBS.c.kind == kind, JOBS.c.error != "").order_by(JOBS.c.failed_at.desc())
    return connection.scalar(query.limit(1)) or ""


def next_job_retry(connection: Connection, now: float) -> float | None:
    waiting = JOBS.c.error != "", JOBS.c.lease == "", JOBS.c.due_at > now
    due: float | None = connection.scalar(select(func.min(JOBS.c.due_at)).where(*waiting))
    return due
