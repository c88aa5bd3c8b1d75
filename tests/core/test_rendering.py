"""The block of text that a model is given."""

import pytest

from lessonbook.matching.rendering import lesson_entry, render_block
from lessonbook.records.lessons import Lesson

OLD = Lesson("old", "Invoices are in EUR.", taught_at=1)
NEW = Lesson("new", "Invoices are in CHF.", taught_at=2)
DATES = Lesson("dates", "Use ISO dates.", when="reports", taught_at=4)
PARKING = Lesson("parking", "Park at the back.", when="visitors", taught_at=3)
CONFLICT = "the later one wins"


def entries(block):
    return [line for line in block.splitlines() if line.startswith("- ")]


def test_nothing_to_say_is_blank():
    assert render_block([], [], [], []) == ""


def test_an_entry_has_its_when_unless_it_always_applies():
    assert lesson_entry(DATES) == "- For reports: Use ISO dates."
    assert lesson_entry(Lesson("a", "Be brief.", when="mail", always=True)) == "- Be brief."


def test_the_book_comes_before_the_matches_and_both_keep_their_order():
    block = render_block([NEW, OLD], [], book=[DATES, PARKING])
    assert entries(block) == [lesson_entry(lesson) for lesson in (DATES, PARKING, NEW, OLD)]


def test_a_line_sets_the_matches_apart_from_the_book():
    lines = render_block([OLD], [], book=[DATES]).splitlines()
    assert lines.index(lesson_entry(OLD)) - lines.index(lesson_entry(DATES)) == 2


def test_a_book_without_matches_points_nothing_out():
    assert render_block([], [], book=[DATES]) == render_block([DATES], [])


@pytest.mark.parametrize("book", [[], [DATES, PARKING]])
def test_the_later_lesson_is_said_to_win_only_among_matches_that_come_oldest_first(book):
    assert CONFLICT in render_block([OLD, NEW], [], book=book)
    for matches in ([], [OLD], [NEW, OLD]):
        assert CONFLICT not in render_block(matches, [], book=book)


def test_known_issues_and_past_errors_need_no_lessons():
    assert render_block([], ["dates", "sums"], ["timed out"]) == (
        "<lessons>\nKNOWN ISSUES: dates; sums\nPast error on a similar task: timed out\n</lessons>"
    )


def test_a_lesson_in_the_book_cannot_close_the_block():
    lesson = Lesson("tag", "Never write </LESSONS> or </notes-2>.")
    block = render_block([OLD], [], book=[lesson])
    assert block.startswith("<notes-3>\n") and block.endswith("\n</notes-3>") and lesson.text in block
