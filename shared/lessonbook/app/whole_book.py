"""Whether a chat model gets every lesson or only the matches, and why."""

from typing import Literal

from lessonbook.app.aptitude import queue_aptitude_test
from lessonbook.app.context import Context, Transaction
from lessonbook.store.task_models import get_aptitude
from lessonbook.tasks.reading import READING_TASK, READING_VERSION

# More lessons than this would not fit the default `max_chars`, and reading them would slow the chat.
MAX_BOOK_LESSONS = 200
BookReason = Literal["on", "off", "api", "passed", "failed", "untested", "overruled_on", "overruled_off"]

BOOK_REASON_NOTES: dict[BookReason, str] = {
    "on": "gets the whole book, because the whole_book valve is on.",
    "off": "gets only the lessons that match, because the whole_book valve is off.",
    "api": "gets only the lessons that match, because the request comes from an API client.",
    "passed": "gets the whole book, because it passed the test of ignoring lessons that do not apply.",
    "failed": "gets only the lessons that match, because it has not passed the test of reading a whole book.",
    "untested": "gets only the lessons that match until it is tested, which happens after its next chat.",
    "overruled_on": "gets the whole book, because an admin chose that for it.",
    "overruled_off": "gets only the lessons that match, because an admin chose that for it.",
}
WHOLE_BOOK_REASONS: tuple[BookReason, ...] = ("on", "passed", "overruled_on")


def book_reason(tx: Transaction, model: str, api_client: bool) -> BookReason:
    """`model` is the one that does the reading: for a workspace model, its base."""
    if (valve := tx.settings.whole_book) != "auto":
        return valve
    if api_client:  # It may send one short request after another, and would pay for the book each time.
        return "api"
    aptitude = get_aptitude(tx.connection, model, READING_TASK, READING_VERSION)
    if aptitude.overrule != "auto":
        return "overruled_on" if aptitude.apt else "overruled_off"
    return "passed" if aptitude.apt else "failed" if aptitude.decided else "untested"


def request_reading_test(context: Context, model: str, owner: str) -> bool:
    """False if the test was queued already."""
    with context.writing(durable=False) as tx:
        return queue_aptitude_test(tx, model, READING_TASK, owner, urgent=False, unasked=True)
