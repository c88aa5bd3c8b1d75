"""The block of text that a model is given."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise
from textwrap import indent

from lessonbook.records.lessons import Lesson
from lessonbook.records.scope import dates_note

# Small models follow "facts and rules" more often than "corrections", and more often with the `when` first.
LESSONS_HEADING = "Facts and rules that hold throughout this chat, even where the usual answer differs:"
STRESS_HEADING = "IMPORTANT. Earlier answers got this wrong. Wherever it bears on the request, yours must follow it:"
CORRECTIONS_HEADING = "Corrections, which win over any other rule here that conflicts with them:"
WARNINGS_HEADING = "KNOWN ISSUES: "


def _words_of(lesson: Lesson, margin: str) -> str:
    """The lines of a document's piece are indented, so that its bullets do not pass for rules without a heading."""
    is_piece = lesson.imported_from and "\n" in lesson.text
    return (f"\n{indent(lesson.text, margin)}" if is_piece else lesson.text) + dates_note(lesson)


def lesson_entry(lesson: Lesson) -> str:
    """The author's words, unchanged, after the `when` that lets the model judge whether they apply."""
    when = f"For {lesson.when}: " if lesson.printed_when else ""
    return f"- {when}{_words_of(lesson, '  ')}"


def entry_under_when(lesson: Lesson) -> str:
    return f"  - {_words_of(lesson, '    ')}"


class EntryLines:
    """The line that each further lesson adds to a block, in which a `when` is said once."""

    def __init__(self) -> None:
        self.by_when: dict[str, list[Lesson]] = {}

    def line_of(self, lesson: Lesson) -> str:
        return entry_under_when(lesson) if lesson.printed_when in self.by_when else lesson_entry(lesson)

    def add(self, lesson: Lesson) -> None:
        self.by_when.setdefault(lesson.printed_when or lesson.id, []).append(lesson)

    @property
    def lessons(self) -> list[Lesson]:
        return [lesson for group in self.by_when.values() for lesson in group]


def _entries(lessons: Sequence[Lesson]) -> Iterator[str]:
    """Neighbours that have the same `when` stand under one line with it."""
    for when, neighbours in groupby(lessons, lambda lesson: lesson.printed_when):
        group = list(neighbours)
        if when and len(group) > 1:
            yield f"- For {when}:"
            yield from map(entry_under_when, group)
        else:
            yield from map(lesson_entry, group)


def _lesson_lines(matches: Sequence[Lesson], book: Sequence[Lesson], side: str) -> list[str]:
    has_files = any(lesson.from_file for lesson in (*matches, *book))

    def entries(lessons: Sequence[Lesson]) -> list[str]:
        """A file may be out of date, also where no model has found that it is."""
        taught = [one for one in lessons if not one.from_file]
        heading = [CORRECTIONS_HEADING] if has_files and taught else []
        return [*_entries([one for one in lessons if one.from_file]), *heading, *_entries(taught)]

    oldest_first = len(matches) > 1 and all(one.standing <= other.standing for one, other in pairwise(matches))
    lines = [LESSONS_HEADING, *entries(book)]
    closing = f"Answer the request {side}. Use those that apply to it, and ignore the rest."
    if book and matches:
        # The book is in order of relevance, so the note on conflicts is true of the matches alone.
        conflict = " (if two of these conflict, the later one wins)" if oldest_first else ""
        # Without this line a small model follows a match less often (book 0 of benchmarks/conversations.py).
        lines.append(f"These may bear on the request {side}{conflict}:")
    elif oldest_first:
        closing += " If two conflict, the later one wins."
    return [*lines, *entries(matches), closing]


def render_block(
    lessons: Sequence[Lesson],
    warnings: Sequence[str],
    past_errors: Sequence[str] = (),
    book: Sequence[Lesson] = (),
    stressed: Collection[str] = (),
    after_request: bool = False,
) -> str:
    """Blank when there is nothing to say. The block stays on its turn, so its words must hold for later turns too.

    `lessons` are the matches, which stand nearest the question, and `book` is the user's other lessons. Both keep their
    order. If the matches come oldest first, the model is told that the later of two conflicting ones wins.
    The matches whose ids are `stressed` come last, under a heading of their own.
    """
    plain, last = ([lesson for lesson in lessons if (lesson.id in stressed) == wanted] for wanted in (False, True))
    lines = _lesson_lines(plain, book, "above" if after_request else "below") if plain or book else []
    if last:
        lines += [STRESS_HEADING, *_entries(last)]
    if warnings:
        lines.append(WARNINGS_HEADING + "; ".join(warnings))
    lines += (f"Past error on a similar task: {error}" for error in past_errors)
    return _in_tags(lines)


def render_fixes(lessons: Sequence[Lesson], fixes: Sequence[str]) -> str:
    """For an agent whose call has failed. Blank when there is nothing to say."""
    lines = ["Lessons that bear on this error:", *map(lesson_entry, lessons)] if lessons else []
    if fixes:
        lines += ["What fixed an error like this before:", *(f"- {fix}" for fix in fixes)]
    return _in_tags(lines)


def _in_tags(lines: Sequence[str]) -> str:
    if not lines:
        return ""
    body = "\n".join(lines)
    # A lesson may hold our closing tag. It stays whole, and the tag changes instead.
    tag, folded, number = "lessons", body.casefold(), 1
    while f"</{tag}" in folded:
        number += 1
        tag = f"notes-{number}"
    return f"<{tag}>\n{body}\n</{tag}>"
