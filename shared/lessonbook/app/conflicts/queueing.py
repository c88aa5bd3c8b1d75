"""Which lessons are to be compared, and by which job."""

from collections import defaultdict
from collections.abc import Iterable

from lessonbook.app.context import Transaction
from lessonbook.records.jobs import Job, JobQueue
from lessonbook.records.lessons import Lesson
from lessonbook.records.text import text_key
from lessonbook.records.wording import typed_when
from lessonbook.store.jobs import add_jobs, cancel_job, untroubled_subjects
from lessonbook.store.pairs import set_comparisons


def request_comparison(tx: Transaction, lessons: Iterable[Lesson], owner: str, chat_model: str = "") -> None:
    """Private lessons wait for a job in their author's name, and all others for one in the `owner`'s.

    `chat_model` is that of the chat in which they were taught.
    """
    waiting: dict[JobQueue, list[str]] = defaultdict(list)
    for lesson in lessons:
        if lesson.status in ("active", "proposed"):
            model = "" if lesson.shared else chat_model or next(iter(lesson.models), "")
            author = owner if lesson.shared else lesson.user or owner
            waiting[JobQueue("comparison", author, model, private=not lesson.shared)].append(lesson.id)
    for queue, ids in waiting.items():
        set_comparisons(tx.connection, ids, subject := text_key(repr(queue)))
        keep_comparing(tx, Job(queue, subject, {}))


def keep_comparing(tx: Transaction, job: Job) -> None:
    """A job that has failed starts afresh, and one that is running goes on."""
    if not untroubled_subjects(tx.connection, "comparison", [job.subject]):
        cancel_job(tx.connection, "comparison", job.subject)
        add_jobs(tx.connection, tx.now, [job])


def compared_state(lesson: Lesson) -> tuple[object, ...]:
    """When this changes, the lesson has new neighbours or says something else to them."""
    return text_key(lesson.text), typed_when(lesson), lesson.audience, lesson.status, lesson.project, lesson.models
