"""Faults that must leave nothing broken for good: forks, restores, and an embedder's bad moments."""

import subprocess
import sys
from contextlib import closing

import pytest

from lessonbook import Lessonbook
from lessonbook.app.context import open_context
from lessonbook.app.sources.exporting import back_up
from tests.support.functions import ROOT
from tests.support.provider import hashed_words

EUR, BILL = "Invoices are in EUR.", "Prepare a bill"
ZEROS = [0.0] * 64
FORKING = """
import os, sys
from lessonbook import Lessonbook, StoreError

path, busy = sys.argv[1], sys.argv[2] == "busy"
parent = Lessonbook(path)
parent.add_lesson("The parent's.")
(opened, has_opened), (closed, has_closed) = os.pipe(), os.pipe()
reading = parent._session.context.store.read()
if busy:
    reading.__enter__()
if not os.fork():
    try:
        child = Lessonbook(path)
    except StoreError as error:
        child = print(error, flush=True)
    os.write(has_opened, b".")
    os.read(closed, 1)
    for number in range(5 if child else 0):
        child.add_lesson(f"The child's number {number}.")
    os._exit(0)
os.read(opened, 1)
parent.close()
os.write(has_closed, b".")
os.wait()
"""


@pytest.mark.parametrize(("state", "stored"), [("idle", 6), ("busy", 1)])
def test_a_forked_child_loses_nothing_or_is_refused(tmp_path, state, stored):
    command = [sys.executable, "-c", FORKING, str(tmp_path / "book.db"), state]
    said = subprocess.check_output(command, env={"PYTHONPATH": str(ROOT / "shared")}, text=True, timeout=60)
    with Lessonbook(tmp_path / "book.db") as book:
        assert (len(book.lessons()), "was forked while" in said) == (stored, state == "busy")


class Moody:
    """It knows that a bill is an invoice. `fault(texts)` may raise, or return other rows."""

    name, width, fault = "moody", 64, staticmethod(lambda texts: None)

    def __init__(self):
        self.taken = []

    def embed(self, texts):
        rows = self.fault(texts)
        self.taken += texts
        return rows or [hashed_words("bag", text.replace(BILL, "Make an invoice"), self.width) for text in texts]


def finds_by_meaning(book):
    return any(book.inject_for(BILL, record=False).lessons for _ in range(3))


def test_a_lesson_that_met_zeros_or_another_length_is_found_again(tmp_path, clock):
    embedder = Moody()
    with Lessonbook(tmp_path / "book.db", embedder=embedder, clock=clock) as book:
        book.add_lesson("Dates are ISO.")
        embedder.fault = lambda texts: [ZEROS] * len(texts)
        book.add_lesson(EUR, "Make an invoice")
        del embedder.fault
        clock.advance(days=0.01)
        assert finds_by_meaning(book)
        embedder.width = 96
        assert finds_by_meaning(book)


@pytest.mark.parametrize("then", ["works", "gives zeros", "does the same"])
def test_a_lesson_that_met_zeros_in_the_middle_of_a_batch_is_found_again(tmp_path, clock, then):
    embedder = Moody()

    def fail_after_the_first_text(texts):
        if then != "does the same":
            embedder.fault = lambda later: then == "gives zeros" and [ZEROS] * len(later)
        return [hashed_words("bag", texts[0], 64), *[ZEROS] * (len(texts) - 1)]

    with Lessonbook(tmp_path / "book.db", embedder=embedder, clock=clock) as book:
        book.add_lesson("Dates are ISO.")
        embedder.fault = fail_after_the_first_text
        book.add_lesson("Use EUR.", examples=["Book the hotel", "Make an invoice"])
        del embedder.fault
        clock.advance(days=0.01)
        assert finds_by_meaning(book)


def zeros_for(words):
    return lambda texts: [
        ZEROS if words in text else hashed_words("bag", text.replace(BILL, "Make an invoice"), 64) for text in texts
    ]


def test_a_text_that_always_gets_zeros_holds_up_neither_its_lesson_nor_others(tmp_path):
    embedder, thai = Moody(), "ใบแจ้งหนี้"
    with Lessonbook(tmp_path / "book.db", embedder=embedder) as book:
        book.add_lesson("Dates are ISO.")
        embedder.fault = zeros_for(thai)
        book.add_lesson(EUR, examples=["Make an invoice", thai])
        book.add_lesson(thai)
        assert finds_by_meaning(book)


@pytest.mark.parametrize("words", ["", "customer"], ids=["every passage", "some passages"])
def test_a_prompt_that_gets_zeros_ranks_as_it_does_on_words(tmp_path, words):
    prompt = "I am back from a long holiday at the sea. The weather was poor. Please bill a customer for last month."

    def ranked(book):
        lessons = book.inject_for(prompt, record=False).candidates
        return [one.relevance for one in lessons], [one.score for one in book.recall(prompt)]

    embedder = Moody()
    with Lessonbook(tmp_path / "book.db", embedder=embedder) as book, Lessonbook(tmp_path / "book.db") as on_words:
        book.add_lesson(EUR, examples=["Bill a customer for last week"])
        book.remember("Bill a customer for last week", outcome="success")
        assert all(ours != theirs for ours, theirs in zip(ranked(book), ranked(on_words), strict=True))
        embedder.fault = zeros_for(words)
        assert ranked(book) == ranked(on_words)


def test_a_restore_under_a_running_book_is_noticed_although_as_many_changes_were_made(tmp_path):
    path = tmp_path / "book.db"
    with Lessonbook(path) as book, Lessonbook(tmp_path / "other.db") as other:
        book.add_lesson("Dates are ISO.")
        other.add_lesson(EUR)
        assert book.search("dates")
        with closing((context := open_context(tmp_path / "other.db")).store):
            back_up(context, tmp_path / "backup.db")
        for stale in tmp_path.glob("book.db-*"):
            stale.unlink()
        (tmp_path / "backup.db").replace(path)
        book.log_error("alpha", "code", "Any write finds the new file.")
        assert [lesson.text for lesson in book.search("invoices")] == [EUR]
