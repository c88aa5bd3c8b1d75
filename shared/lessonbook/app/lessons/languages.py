"""The interface languages of an instance's users. An English embedder finds a lesson in those only by its examples."""

import regex

from lessonbook.app.context import Context, Transaction
from lessonbook.records.jobs import Job, JobQueue
from lessonbook.records.lessons import NOBODY
from lessonbook.store.jobs import add_jobs
from lessonbook.store.lessons import find_lessons
from lessonbook.store.meta import read_meta, write_meta

MAX_LANGUAGES = 4


def known_languages(tx: Transaction) -> list[str]:
    """Other than English, in the order in which they were first seen."""
    return list(read_meta(tx.connection, "languages", []))


def note_language(context: Context, code: str) -> bool:
    """If the language is new and has room, queue examples in it for the shared lessons, and return True."""
    language = code.partition("-")[0].lower()
    if language == "en" or not regex.fullmatch("[a-z]{2,3}", language):
        return False
    with context.writing() as tx:
        known = known_languages(tx)
        if language in known or len(known) >= MAX_LANGUAGES:
            return False
        write_meta(tx.connection, "languages", [*known, language])
        # One that has no examples yet gets them in every known language when it is expanded.
        lessons = [
            one for one in find_lessons(tx.connection, ["active"]) if one.shared and one.examples and not one.always
        ]
        queue = JobQueue("translation", NOBODY)
        add_jobs(
            tx.connection,
            tx.now,
            [Job(queue, f"{one.id}:{language}", {"lesson": one.id, "language": language}) for one in lessons],
        )
    return True
