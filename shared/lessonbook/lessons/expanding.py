"""Works through the expansion jobs: asks a model when a lesson applies, and stores the answer."""

from collections.abc import Callable
from dataclasses import replace

from lessonbook.errors import describe_error
from lessonbook.records.lessons import NOBODY
from lessonbook.records.limits import MAX_WHEN_CHARS
from lessonbook.records.models import ChatFunction
from lessonbook.records.text import clipped
from lessonbook.store.cues import get_cues
from lessonbook.store.database import Connection, Store
from lessonbook.store.jobs import Job, finish_job, postpone_job, take_job
from lessonbook.store.lessons import get_lesson, save_lesson
from lessonbook.store.notices import leave_notice
from lessonbook.tasks.expansion import Expansion, expand

EXPANSION_SECONDS = 240
_LEASE_SECONDS = EXPANSION_SECONDS + 60
# The wait after each failed attempt. After the last, the lesson stays as it was taught.
_RETRY_SECONDS = (60, 600, 3_600, 6 * 3_600, 86_400, 7 * 86_400)


def expand_next(
    store: Store, chat_for: Callable[[Job], ChatFunction], lesson_id: str | None = None, *, any_model: bool = False
) -> Job | None:
    """Run one job that is due, and return it; None when there is none. A model's failure only postpones the job.

    `any_model` says that a job which names no model may go to one that the user never chose. It gets no triggers.
    """
    with store.write() as connection:
        job = take_job(connection, store.now(), _LEASE_SECONDS, lesson_id)
        if job is None:
            return None
        lesson = get_lesson(connection, job.lesson_id)
        if lesson is None:
            finish_job(connection, job)
            return job
        # Examples of a shared lesson are read by others, so they are not made from its author's prompts.
        readable = (NOBODY,) if lesson.shared else (NOBODY, lesson.user)
        cues = [] if any_model and not job.model else get_cues(connection, [lesson.id]).get(lesson.id, [])
    triggers = [cue.text for cue in cues if cue.kind == "trigger" and cue.user in readable]
    problem = "The model's answer was not usable."
    try:
        chat = chat_for(job)
        expansion = expand(lesson, triggers, lambda question: chat([{"role": "user", "content": question.prompt}]))
    except Exception as error:
        expansion, problem = None, clipped(describe_error(error), MAX_WHEN_CHARS)
    with store.write() as connection:
        if expansion is None and job.attempts <= len(_RETRY_SECONDS):
            postpone_job(connection, job, store.now() + _RETRY_SECONDS[job.attempts - 1], problem)
        elif finish_job(connection, job) and expansion is not None:
            _store_expansion(connection, store.now(), job, expansion)
    return job


def _store_expansion(connection: Connection, now: float, job: Job, expansion: Expansion) -> None:
    lesson = get_lesson(connection, job.lesson_id)
    if lesson is None:
        return
    if job.screen and not expansion.instruction and lesson.status == "active" and not lesson.shared:
        note = "This comment does not say what to do next time. Edit it to make it a lesson."
        save_lesson(connection, replace(lesson, status="draft", note=note, updated_at=now), "made a draft")
        notice = "Your comment did not say what to do next time, so it is a draft on the Lessons page."
        leave_notice(connection, job.user, lesson.id, notice)
    elif expansion.when or expansion.examples:
        expanded = replace(
            lesson,
            when=lesson.when or expansion.when,
            examples=lesson.examples or expansion.examples,
            near_misses=lesson.near_misses or expansion.near_misses,
            updated_at=now,
        )
        save_lesson(connection, expanded, "examples written")
