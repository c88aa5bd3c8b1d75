"""The queue of lessons that wait for expansion. Any worker may take a job; a lease keeps it to one at a time."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from lessonbook.records.lessons import new_id
from lessonbook.store.schema import JOBS


@dataclass(frozen=True)
class Job:
    lesson_id: str
    lease: str
    attempts: int
    user: str  # in whose name the model is asked
    model: str  # the chat's model, from which the host picks its task model
    screen: bool  # the text was a comment, and may hold no instruction


def queue_job(
    connection: Connection, now: float, lesson_id: str, user: str, model: str = "", *, screen: bool = False
) -> None:
    """Replaces an earlier job for the lesson, whose result is then thrown away. Its model carries over."""
    model = model or connection.scalar(select(JOBS.c.model).where(JOBS.c.lesson_id == lesson_id)) or ""
    cancel_job(connection, lesson_id)
    row = {"lesson_id": lesson_id, "user_id": user, "model": model, "screen": screen}
    connection.execute(JOBS.insert(), {**row, "lease": "", "due_at": now, "attempts": 0, "error": ""})


def cancel_job(connection: Connection, lesson_id: str) -> None:
    connection.execute(JOBS.delete().where(JOBS.c.lesson_id == lesson_id))


def next_job_due(connection: Connection) -> float | None:
    due: float | None = connection.scalar(select(func.min(JOBS.c.due_at)))
    return due


def take_job(connection: Connection, now: float, lease_seconds: float, lesson_id: str | None = None) -> Job | None:
    """Lease a job that is due: the newest first, so that a large import does not hold up a fresh lesson."""
    query = select(JOBS).where(JOBS.c.due_at <= now).order_by(JOBS.c.attempts, JOBS.c.due_at.desc()).limit(1)
    row = connection.execute(query.where(JOBS.c.lesson_id == lesson_id) if lesson_id else query).first()
    if row is None:
        return None
    job = Job(row.lesson_id, new_id(), row.attempts + 1, row.user_id, row.model, row.screen)
    leased = {"lease": job.lease, "due_at": now + lease_seconds, "attempts": job.attempts}
    connection.execute(JOBS.update().where(JOBS.c.lesson_id == job.lesson_id), leased)
    return job


def finish_job(connection: Connection, job: Job) -> bool:
    """False if the lease was lost, because the lesson changed or another worker took over."""
    return bool(
        connection.execute(JOBS.delete().where(JOBS.c.lesson_id == job.lesson_id, JOBS.c.lease == job.lease)).rowcount
    )


def postpone_job(connection: Connection, job: Job, due_at: float, error: str) -> None:
    held = JOBS.update().where(JOBS.c.lesson_id == job.lesson_id, JOBS.c.lease == job.lease)
    connection.execute(held, {"lease": "", "due_at": due_at, "error": error})
