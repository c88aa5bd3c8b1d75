"""Reading a user's past chats for corrections: one job, and one model call, for each message."""

from collections.abc import Sequence
from dataclasses import replace

from lessonbook.app.context import Context
from lessonbook.app.jobs.apt_model import AptModel, apt_model
from lessonbook.app.jobs.progress import Progress, progress_of
from lessonbook.app.jobs.providers import TaskModels
from lessonbook.app.suggestions.capture import said_key
from lessonbook.errors import ConflictError
from lessonbook.records.actors import User
from lessonbook.records.jobs import Job, JobQueue
from lessonbook.records.offers import Said
from lessonbook.store.jobs import add_jobs, cancel_jobs_of, waiting_jobs_of
from lessonbook.store.offers import read_messages, was_refused

MAX_PAST_MESSAGES = 200
MAX_PAST_CHATS = 500


def unread_messages(context: Context, actor: User, messages: Sequence[Said]) -> list[Said]:
    with context.reading() as tx:
        read = read_messages(tx.connection, actor.id, [said.id for said in messages])
        unread = (said for said in messages if said.id not in read)
        return [said for said in unread if not was_refused(tx.connection, actor.id, said_key(said.exchange))]


def has_reader(context: Context, models: TaskModels, actor: User, chat_model: str) -> bool:
    """Whether a model may read the chats with that one, or may once it is tested."""
    return apt_model(context, models, JobQueue("noticing", actor.id, chat_model)) != AptModel()


def start_reading(context: Context, actor: User, messages: Sequence[Said]) -> None:
    with context.writing() as tx:
        if waiting_jobs_of(tx.connection, "noticing", actor.id):
            raise ConflictError("Your chats are being read already.")
        cancel_jobs_of(tx.connection, "noticing", actor.id)
        jobs = [
            Job(
                JobQueue("noticing", actor.id, said.chat_model),
                f"{actor.id}:{said.id}",
                {"chat": said.chat_id, "message": said.id, "of": str(len(messages))},
            )
            for said in messages
        ]
        add_jobs(tx.connection, tx.now, jobs)


def stop_reading(context: Context, actor: User) -> None:
    """What has been found stays."""
    with context.writing() as tx:
        cancel_jobs_of(tx.connection, "noticing", actor.id)


def reading_progress(context: Context, actor: User) -> Progress:
    with context.reading() as tx:
        progress = progress_of(tx, actor.id, ["noticing"])
        stopped = progress.total and tx.settings.capture == "off"
    return replace(progress, problem="An admin has turned this off.") if stopped else progress
