"""Choosing among the lessons that match."""

import pytest

from lessonbook.matching.selection import Reader, choose_lessons
from lessonbook.records.actors import User
from lessonbook.records.lessons import EVERYONE, Lesson, Match
from lessonbook.records.text import text_key
from lessonbook.settings import Settings


def choose(*scored, muted=(), holdout=False, **settings):
    matches = {lesson.id: Match(lesson.id, relevance, "shared words") for lesson, relevance in scored}
    lessons = [lesson for lesson, _ in scored]
    found = choose_lessons(lessons, matches, Reader(User("ann"), ["alpha"], muted, Settings(**settings), holdout))
    return {candidate.lesson.id: True if candidate.used else candidate.why for candidate in found}


def lesson(name, **fields):
    return Lesson(**{"id": name, "text": f"Rule {name}", "confidence": 0.6, "audience": EVERYONE, **fields})


def test_among_equally_relevant_lessons_the_one_that_helps_comes_first():
    found = choose((lesson("new"), 0.7), (lesson("helps", confidence=0.85), 0.7), top_k=1)
    assert found == {"helps": True, "new": "better matches filled all 1 places"}


def test_confidence_does_not_outweigh_a_clearly_better_match():
    assert choose((lesson("fits"), 0.9), (lesson("helps", confidence=0.9), 0.55), top_k=1)["fits"] is True


def test_each_lesson_that_is_left_out_has_its_reason():
    found = choose(
        (lesson("far"), 0.2),
        (lesson("muted"), 0.9),
        (lesson("beta", models=("beta",)), 0.9),
        (lesson("doubted", confidence=0.1), 0.9),
        (lesson("long", text="x" * 200), 0.9),
        (lesson("kept", models=("alpha",)), 0.8),
        (lesson("twin", text="rule kept."), 0.7),
        muted={"muted"},
        min_confidence=0.3,
        max_chars=100,
    )
    assert found.pop("kept") is True
    words = {
        "far": "relevant",
        "muted": "muted",
        "beta": "other models",
        "doubted": "confidence",
        "long": "fit",
        "twin": "same",
    }
    assert {name: words[name] in why for name, why in found.items()} == dict.fromkeys(words, True)


def test_always_lessons_take_no_place_and_do_not_crowd_out_the_best_match():
    always = [(lesson(f"always{number}", always=True), 0.0) for number in range(3)]
    assert set(choose(*always, (lesson("fits"), 0.6), top_k=1).values()) == {True}
    found = choose(*always, (lesson("fits"), 0.6), max_chars=30)
    assert found["fits"] is True and list(found.values()).count(True) == 2


def test_the_holdout_spares_authors_and_always_lessons():
    found = choose(
        (lesson("theirs"), 0.9), (lesson("mine", user="ann"), 0.9), (lesson("all", always=True), 0), holdout=True
    )
    assert (found["mine"], found["all"]) == (True, True) and "withheld" in found["theirs"]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Use EUR, not USD.", "use eur not usd!", True),
        ("Don't apologise", "dont  apologise.", True),
        ("发票用欧元。", "发票用欧元", True),
        ("Write 1,5", "Write 1.5", False),
        ("Use C#", "Use C", False),
        ("Use != here", "Use = here", False),
        ("Separate with ;", "Separate with ,", False),
        ("Offset is -1", "Offset is 1", False),
    ],
)
def test_texts_are_the_same_only_if_they_differ_in_case_and_sentence_punctuation(one, other, same):
    assert (text_key(one) == text_key(other)) == same


def test_the_newest_lesson_keeps_a_place_among_rated_ones_until_it_is_rated_itself():
    rated = [(lesson(f"old{number}", confidence=0.9, ups=9), 0.9) for number in range(4)]
    assert choose(*rated, (lesson("new", taught_at=5), 0.7), top_k=3)["new"] is True
    assert "filled" in choose(*rated, (lesson("new", taught_at=5, downs=1), 0.7), top_k=3)["new"]
