"""Guards the figures on the workplace suite. benchmarks/matching.py prints them all."""

import os
from pathlib import Path

import pytest

from lessonbook import Lessonbook
from lessonbook.embedders import LocalEmbedder
from lessonbook.errors import EmbedderError

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def measure(monkeypatch):
    monkeypatch.syspath_prepend(os.fspath(BENCHMARKS))
    from matching import injection_rates, taught_book, zero_overlap_first
    from matching_suites import load_suites

    def run(embedder, expanded):
        [suite] = load_suites(None)
        book, names = taught_book(suite.lessons, suite.expansions if expanded else {}, embedder)
        with book:
            return *injection_rates(book, names, suite.queries), zero_overlap_first(book, names, suite.queries)

    return run


@pytest.fixture(scope="module")
def minilm():
    """all-MiniLM-L6-v2, the host's default, in ONNX form."""
    embedder = LocalEmbedder("Xenova/all-MiniLM-L6-v2")
    try:
        embedder.embed(["hello"])
    except EmbedderError as error:
        pytest.skip(str(error))
    return embedder


def test_expanded_lessons_are_found_on_words_alone(measure):
    hit, false, chat_false, _ = measure(None, expanded=True)
    assert hit >= 0.70 and false <= 0.12 and chat_false <= 0.08


def test_expanded_lessons_are_found_by_meaning(measure, minilm):
    hit, false, chat_false, first = measure(minilm, expanded=True)
    assert hit >= 0.80 and false <= 0.10 and chat_false <= 0.05 and first >= 0.85


def test_lessons_as_taught_are_found_by_meaning(measure, minilm):
    hit, false, chat_false, first = measure(minilm, expanded=False)
    assert hit >= 0.40 and false <= 0.18 and chat_false <= 0.08 and first >= 0.50


@pytest.mark.parametrize(
    ("text", "trigger", "prompt"),
    [
        ("Invoices are in EUR.", "Make an invoice", "Please prepare an invoice for ACME for 3 days of consulting"),
        ("Invoices are in EUR.", "Make an invoice", "Draft a bill for the client"),
        ("For date extraction, demand ISO-8601", "extraction: hallucinated dates", "extract dates from contract"),
        ("发票日期用ISO格式", None, "提取发票日期"),
        ("Даты в счетах пиши в формате ISO", None, "Извлеки дату из счёта"),
    ],
)
def test_a_single_lesson_is_found_by_a_rewording_and_not_by_small_talk(minilm, text, trigger, prompt):
    with Lessonbook(":memory:", embedder=minilm) as book:
        lesson = book.add_lesson(text, trigger)
        assert [given.id for given in book.inject_for(prompt).lessons] == [lesson.id]
        for unrelated in ("hi", "thanks", "Give me a pancake recipe", "Расскажи про пингвинов", "推荐一部电影"):
            assert book.inject_for(unrelated).text == ""
