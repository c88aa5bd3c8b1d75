"""Which lessons are to be compared, and by which job."""

from collections.abc import Iterable

from lessonbook.app.context import Transaction
from lessonbook.records.jobs import Job, JobQueue
from lessonbook.records.lessons import Lesson
from lessonbook.records.text import text_key
from lessonbook.records.wording import typed_when
from lessonbook.store.jobs import renew_jobs
from lessonbook.store.pairs import set_comparisons


def request_comparison(
    tx: Transaction, lessons: Iterable[Lesson], owner: str, chat_model: str = "", again: bool = False
) -> None:
    """Private lessons wait for a job in their author's name, and all others for one in the `owner`'s.

    `chat_model` is that of the chat in which they were taught. Comparing them `again` queues no other lessons.
    """
    queues: dict[str, JobQueue] = {}
    for lesson in lessons:
        if lesson.status in ("active", "proposed"):
            model = "" if lesson.shared else chat_model or next(iter(lesson.models), "")
            author = owner if lesson.shared else lesson.user or owner
            queues[lesson.id] = JobQueue("comparison", author, model, private=not lesson.shared)
    jobs = {
        queue: Job(queue, text_key(repr((queue, again))), {"again": "yes" * again}) for queue in set(queues.values())
    }
    set_comparisons(tx.connection, {name: jobs[queue].subject for name, queue in queues.items()})
    renew_jobs(tx.connection, tx.now, list(jobs.values()))


def compared_state(lesson: Lesson) -> tuple[object, ...]:
    """When this changes, the lesson has new neighbours or says something else to them."""
    return text_key(lesson.text), typed_when(lesson), lesson.audience, lesson.status, lesson.project, lesson.models
