"""From a logged error to a lesson in the next prompt, with no embedder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import lessonbook
from lessonbook import InvalidInputError, Lessonbook, NotFoundError

LESSON = "For date extraction, demand ISO-8601 and verify against source"
PROMPT = "extract dates from contract"


def test_a_resolved_error_reaches_a_similar_prompt_and_another_process_reports_on_it(target):
    with Lessonbook(target) as book:
        error = book.log_error("gpt-x", "extraction", error="hallucinated dates")
        lesson = book.resolve(error, "added validation", lesson=LESSON)
        injection = book.inject_for(PROMPT, model="gpt-x")
        assert LESSON in injection.text and "hallucinated dates (fixed by: added validation)" in injection.text

        script = "import sys, lessonbook; lessonbook.Lessonbook(sys.argv[1]).report_outcome(sys.argv[2], success=True)"
        variables = {**os.environ, "PYTHONPATH": Path(lessonbook.__file__).parents[1]}
        subprocess.run([sys.executable, "-c", script, target, injection.id], env=variables, check=True, timeout=60)
        [rated] = book.lessons()
        assert rated.ups == 1 and rated.confidence > lesson.confidence
        assert book.best_model("extraction").model == "gpt-x"


def test_a_past_error_is_quoted_only_for_its_model_and_subject(book):
    book.log_error("gpt-x", "extraction", "hallucinated dates")
    book.log_error("gpt-x", "code", "imported a missing package")
    assert "hallucinated" in book.inject_for(PROMPT, "gpt-x").text
    assert book.inject_for(PROMPT, "gpt-y").text == book.inject_for("a pancake recipe", "gpt-x").text == ""
    assert "missing package" in book.inject_for("sort a list", "gpt-x", domain="code").text


def test_a_named_domain_picks_among_errors_that_are_alike(book, clock):
    book.log_error("gpt-x", "extraction", "swapped day and month in dates")
    clock.advance(1)
    book.log_error("gpt-x", "writing", "dates")
    assert "swapped" in book.inject_for("dates", "gpt-x", domain="extraction").text


def test_a_users_error_and_its_lesson_stay_with_that_user(book):
    error = book.log_error("gpt-x", "extraction", "hallucinated dates for heron", user="ada")
    assert not book.resolve(error, lesson=LESSON).shared
    assert "heron" in book.inject_for(PROMPT, "gpt-x", user="ada").text
    for user in ("bob", None):
        assert book.inject_for(PROMPT, "gpt-x", user=user, domain="extraction").text == ""


def test_credentials_in_an_error_are_not_stored(book):
    error = book.log_error("gpt-x", "extraction", ValueError("no dates; password: hunter2hunter2"))
    lesson = book.resolve(error, "used token=hunter2hunter2", LESSON)
    shown = book.inject_for(PROMPT, "gpt-x").text + str(lesson)
    assert "no dates" in shown and "hunter2" not in shown


def test_a_refused_lesson_leaves_the_error_unresolved(book):
    error = book.log_error("gpt-x", "extraction", "hallucinated dates")
    with pytest.raises(InvalidInputError, match="lesson is blank"):
        book.resolve(error, "added validation", lesson=" ")
    with pytest.raises(NotFoundError, match="nope"):
        book.resolve("nope", lesson=LESSON)
    assert "validation" not in book.inject_for(PROMPT, "gpt-x").text
    assert book.lessons() == []


def test_adding_a_lesson_later_keeps_the_resolution(book):
    error = book.log_error("gpt-x", "extraction", "hallucinated dates")
    assert book.resolve(error, "added validation") is None
    book.resolve(error, lesson=LESSON)
    assert "added validation" in book.inject_for(PROMPT, "gpt-x").text
