"""The interface languages of an instance's users. An English embedder finds a lesson in those only by its examples."""

from locale import locale_alias

import regex

from lessonbook.app.context import Context, Transaction
from lessonbook.records.jobs import Job, JobQueue
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.store.jobs import add_jobs
from lessonbook.store.languages import language_row, most_used_languages, renew_language, show_language
from lessonbook.store.lessons import find_lessons
from lessonbook.store.meta import read_meta, write_meta

MAX_LANGUAGES = 4
# A user counts for one language, which can change after so long. One who is away three times as long drops out.
_LANGUAGE_SECONDS = 30 * SECONDS_PER_DAY


def known_languages(tx: Transaction) -> list[str]:
    """Other than English: those that most users have."""
    return most_used_languages(tx.connection, tx.now - 3 * _LANGUAGE_SECONDS, MAX_LANGUAGES)


def interface_language(context: Context, user: str) -> str:
    """As of the user's last chat."""
    with context.reading() as tx:
        return language_row(tx.connection, user)[0]


def note_language(context: Context, user: str, language: str) -> bool:
    """If this brings in a new language, queue examples in it for the shared lessons, and return True."""
    if not regex.fullmatch("[a-z]{2,3}", language) or language not in locale_alias:
        language = "en"
    with context.reading() as tx:
        shown, counted_at = language_row(tx.connection, user)
        if language == shown and (language == "en" or tx.now - counted_at < _LANGUAGE_SECONDS):
            return False
    with context.writing() as tx:
        show_language(tx.connection, user, language)
        if language == "en" or not renew_language(tx.connection, user, language, tx.now, _LANGUAGE_SECONDS):
            return False
        translated = read_meta(tx.connection, "languages", [])
        if language in translated or language not in known_languages(tx):
            return False
        write_meta(tx.connection, "languages", [*translated, language])
        # One that has no examples yet gets them in every known language when it is expanded.
        lessons = [
            one for one in find_lessons(tx.connection, ["active"]) if one.shared and one.examples and not one.always
        ]
        queue = JobQueue("translation", user, private=False)
        add_jobs(
            tx.connection,
            tx.now,
            [Job(queue, f"{one.id}:{language}", {"lesson": one.id, "language": language}) for one in lessons],
        )
    return True
