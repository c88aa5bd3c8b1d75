"""Whether a chat model gets every lesson or only the matches, and which lessons a turn then adds."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal

from lessonbook.app.context import Context, Transaction
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.jobs.aptitude import aptitude_of, queue_aptitude_test
from lessonbook.matching.rendering import EntryLines, lesson_entry
from lessonbook.matching.room import Allowance
from lessonbook.matching.selection import Reader, book_lessons, without_outdone
from lessonbook.matching.tokens import text_tokens
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Lesson, Match
from lessonbook.records.window import BookSize
from lessonbook.store.evidence import with_evidence
from lessonbook.store.task_models import get_aptitude
from lessonbook.tasks.reading import READING_TASK, READING_VERSION

# Reading more lessons than this would slow the chat.
MAX_BOOK_LESSONS = 1_000
# The most that a later turn adds of a book that did not fit. Set by benchmarks/large_book.py, on the even lines.
TOP_UP_LESSONS = 200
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


def request_chat_model_test(context: Context, model: str, task: str, owner: str) -> bool:
    """False if the test has been taken, or was queued already."""
    with context.writing(durable=False) as tx:
        if aptitude_of(tx, model, task).decided:
            return False
        return queue_aptitude_test(tx, model, task, owner, urgent=False, unasked=True)


def _read_as_needed(tx: Transaction, index: LessonIndex, ids: Sequence[str], at_once: int) -> Iterator[Lesson]:
    for batch in in_batches(ids, at_once):
        found = index.lessons(tx.connection, batch)
        yield from with_evidence(tx.connection, tx.settings, tx.now, [found[name] for name in batch if name in found])


def rest_of_book(
    tx: Transaction,
    index: LessonIndex,
    reader: Reader,
    ranked: Sequence[Match],
    matches: Sequence[Lesson],
    readable: Sequence[Lesson],
    tokens: float,
    top_up: bool,
) -> tuple[list[Lesson], BookSize | None]:
    """The best-ranked lessons that are neither this turn's `matches` nor `readable` on earlier turns.

    With `top_up` the request has a part of the book already. Otherwise the size of the whole is returned too.
    """
    given, most = [*matches, *readable], TOP_UP_LESSONS if top_up else MAX_BOOK_LESSONS
    had = {lesson.id for lesson in given}
    ids = [match.lesson_id for match in ranked if not match.vetoed and match.lesson_id not in had]
    wanted = list(islice(book_lessons(_read_as_needed(tx, index, ids, most), given, reader), most))
    lines, allowance = list(map(lesson_entry, matches)), Allowance(tx.settings.max_chars, tokens)
    allowance.chars -= sum(map(len, lines))
    allowance.tokens -= text_tokens("\n".join(lines))
    taken = EntryLines()
    for lesson in wanted:
        lines.append(taken.line_of(lesson))
        if allowance.take(lines[-1]):
            taken.add(lesson)
    book = taken.lessons
    size = BookSize(len(had) + len(wanted), len(had) + len(book), sum(map(len, lines)), text_tokens("\n".join(lines)))
    return without_outdone(book, given, reader), None if top_up else size
