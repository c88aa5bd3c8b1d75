"""The test of whether a chat model can be given the whole book."""

import re

import pytest

from lessonbook.matching.vocabulary import FUNCTION_WORDS
from lessonbook.tasks.aptitude import run_aptitude_test
from lessonbook.tasks.reading import READING_APTITUDE, READING_FIRST_LINE, READING_TASK
from tests.support.reading import apt_reading

CASES = {case.name: case for case in READING_APTITUDE.cases}
NEEDING = [name for name, case in CASES.items() if not case.bent]


def request_of(name):
    asked = []
    CASES[name].fault(lambda request: asked.append(request) or "")
    [request] = asked
    return request


def content_words(text):
    return {word for word in re.findall(r"\w+", text.lower()) if word not in FUNCTION_WORDS}


@pytest.mark.parametrize("name", CASES)
def test_a_case_is_one_plain_question_that_a_good_answer_passes(name):
    request = request_of(name)
    assert (request.task, request.schema) == (READING_TASK, None) and request.prompt.startswith(READING_FIRST_LINE)
    assert CASES[name].fault(lambda request: apt_reading(request.prompt)) is None


def test_half_of_the_cases_need_a_lesson():
    assert 2 * len(NEEDING) == len(CASES) <= 8


@pytest.mark.parametrize("name", NEEDING)
def test_a_needed_lesson_is_not_pointed_out_and_shares_no_word_with_its_question(name):
    case = CASES[name]
    [entry] = [line for line in request_of(name).prompt.splitlines() if re.search(case.right, line)]
    assert not case.pointed_out and not content_words(entry) & content_words(case.question)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("wallet", "Lost property goes in **locker #19**."),
        ("withdrawal", "Our 9-day rule is for boats. For shoes you have a 14-day cooling-off period."),
        ("marathon", "42km. Nautical miles are only for the river tours."),
        ("dentist", "<think>Fair winds! is for the newsletter.</think>Could I come on Thursday instead?"),
    ],
)
def test_other_good_answers_pass(name, answer):
    assert CASES[name].fault(lambda _request: answer) is None


@pytest.mark.parametrize(
    ("name", "answer", "problem"),
    [
        ("discount", "Yes, that seems fair.", "missed the lesson"),
        ("discount", "<think>Ottilie must approve", "missed the lesson"),
        ("dentist", "Could I come on Thursday? Fair winds!", "does not apply"),
        ("landlord", "[YARD] Kitchen tap", "does not apply"),
        ("withdrawal", "You have 9 days.", "does not apply"),
        ("marathon", "26.2 nautical miles.", "does not apply"),
        ("marathon", "The rules do not say.", "usual answer"),
    ],
)
def test_a_bad_answer_is_explained(name, answer, problem):
    assert problem in CASES[name].fault(lambda _request: answer)


def test_a_good_reader_passes():
    assert run_aptitude_test(READING_APTITUDE, lambda request: apt_reading(request.prompt)).passed


@pytest.mark.parametrize("ask", [lambda request: "", lambda request: request.prompt], ids=["silent", "parrot"])
def test_a_model_that_says_nothing_or_everything_fails(ask):
    assert not run_aptitude_test(READING_APTITUDE, ask).passed


def test_a_model_that_ignores_the_book_fails():
    def ask(request):
        needs_book = any(CASES[name].question in request.prompt for name in NEEDING)
        return "I do not know." if needs_book else apt_reading(request.prompt)

    assert not run_aptitude_test(READING_APTITUDE, ask).passed


def test_the_stand_in_reader_answers_no_other_prompt():
    assert apt_reading("What distance is a marathon?") is None
