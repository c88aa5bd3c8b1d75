"""Guards the figures on the workplace suite. benchmarks/matching.py prints them all."""

from statistics import mean

import numpy as np
import pytest

from benchmarks.matching import injection_rates, taught_book, zero_overlap_first
from benchmarks.matching_suites import SHIPPED_SUITES, load_suite, load_suites
from benchmarks.work import changed, chat_results, served, surplus
from lessonbook import Lessonbook
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.embedders import LocalEmbedder
from lessonbook.errors import EmbedderError
from lessonbook.records.actors import OWNER


@pytest.fixture
def measure():
    def run(embedder, expanded):
        [suite] = load_suites(None)
        book, names = taught_book(suite.lessons, suite.expansions if expanded else {}, embedder)
        with book:
            return *injection_rates(book, names, suite.queries), zero_overlap_first(book, names, suite.queries)

    return run


class RememberingEmbedder(LocalEmbedder):
    """Each new store calibrates on the same prompts, which would take most of these tests' time."""

    def __init__(self, model):
        super().__init__(model)
        self.rows = {}

    def embed(self, texts):
        if new := [text for text in texts if text not in self.rows]:
            self.rows.update(zip(new, super().embed(new), strict=True))
        return np.array([self.rows[text] for text in texts])


@pytest.fixture(scope="module")
def minilm():
    """all-MiniLM-L6-v2, the host's default, in ONNX form."""
    embedder = RememberingEmbedder("Xenova/all-MiniLM-L6-v2")
    try:
        embedder.embed(["hello"])
    except EmbedderError as error:
        pytest.skip(str(error))
    return embedder


def test_expanded_lessons_are_found_on_words_alone(measure):
    hit, false, chat_false, _ = measure(None, expanded=True)
    assert hit >= 0.80 and false <= 0.18 and chat_false <= 0.08


@pytest.mark.slow
def test_expanded_lessons_are_found_by_meaning(measure, minilm):
    hit, false, chat_false, first = measure(minilm, expanded=True)
    assert hit >= 0.92 and false <= 0.13 and chat_false <= 0.02 and first >= 0.90


@pytest.mark.slow
def test_lessons_as_taught_are_found_by_meaning(measure, minilm):
    hit, false, chat_false, first = measure(minilm, expanded=False)
    assert hit >= 0.42 and false <= 0.18 and chat_false <= 0.04 and first >= 0.50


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


def test_real_work_gets_its_lessons(minilm):
    results = chat_results(load_suite(SHIPPED_SUITES / "work"), minilm)
    assert mean(served(results)) >= 0.65 and surplus(results) <= 1.2 and sum(changed(results, "none_short")) <= 1
    assert mean(served(results, "multi")) >= 0.90 and mean(served(results, "pasted")) >= 0.70


RETURNS = ["Can I return this jacket?", "A customer wants her money back", "How long do returns take?"]
RETURNS += ["Write our returns policy", "He wants to send the shoes back", "Is an exchange still possible?"]
NEWS = """I hope that you are all well after the storm. We were away in the mountains for most of the month.
My sister finally moved into her flat near the harbour. The parcel arrived while we were gone; a neighbour kept it.
It has been a busy season at the school, with two concerts. Our old dog still insists on his walk at six every morning.
The garden has suffered, although the roses came through. I saw your stall at the fair but the queue was too long.
My husband sends his regards and asks to be remembered. The road into the village is being dug up for the third time.
We have had the kitchen painted a rather brave shade of green. Next month my niece is getting married in the old chapel.
I am told that the weather will turn again by the weekend."""


def test_a_question_in_the_middle_of_a_mail_gets_its_lesson_pasted_or_attached(minilm):
    mail = f"{NEWS} Is it too late to send it back? {NEWS.replace('the', 'that')}"
    with Lessonbook(":memory:", embedder=minilm) as book:
        lesson = book.add_lesson("Returns are accepted for 30 days.", "What is our return window?", examples=RETURNS)
        index = LessonIndex(book._session.context.store)
        index.refresh(minilm.name)

        def given(prompt, *files):
            matches = index.embed_and_rank(minilm, prompt, OWNER, attachments=files, floor=0.5).matches
            return [match.lesson_id for match in matches]

        assert given(f"Draft a reply:\n{mail}") == given("Draft a reply", mail) == [lesson.id]
        assert given(f"Draft a reply:\n{NEWS}") == []


INVOICE_EXAMPLES = [
    "Create an invoice for a client",
    "Bill the customer for March",
    "Draft a bill for consulting work",
    "What goes on our invoices?",
    "Prepare a pro forma invoice",
    "Charge them for ten hours",
    "Fix the total on this invoice",
    "Make an invoice template",
    "Erstelle eine Rechnung für einen Kunden",
    "Stell die Beratung vom März in Rechnung",
    "Prépare une facture pour un client",
    "Combien facturer pour dix heures ?",
    "给客户开一张发票",
    "三月的账单怎么写",
    "Выставь счёт клиенту",
    "Сколько взять за десять часов?",
]


@pytest.mark.parametrize("by_meaning", [True, False])
@pytest.mark.parametrize(
    ("prompt", "applies"),
    [
        ("Schreib eine Rechnung für den Blumenladen", True),
        ("Fais la facture du fleuriste", True),
        ("帮我给花店开发票", True),
        ("Выставь счёт цветочному магазину", True),
        ("Write an invoice for the florist", True),
        ("Schreib ein Gedicht für den Blumenladen", False),
        ("Wie wird das Wetter in Hamburg?", False),
        ("Quelle est la capitale du Pérou ?", False),
        ("推荐一部电影", False),
        ("Расскажи про пингвинов", False),
    ],
)
def test_examples_in_other_languages_bring_an_english_lesson(minilm, by_meaning, prompt, applies):
    with Lessonbook(":memory:", embedder=minilm if by_meaning else None) as book:
        book.add_lesson("Invoices are in EUR.", "Make an invoice", when="writing an invoice", examples=INVOICE_EXAMPLES)
        assert bool(book.inject_for(prompt).lessons) == applies
