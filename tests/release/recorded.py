"""The data in v1_0_0, and what a store must do once it holds that data."""

import json
import os
import zlib
from pathlib import Path

import lessonbook
from tests.release.shapes import assert_holds

DATA = Path(__file__).parent / "v1_0_0"
EXPORTED = [json.loads(line) for line in (DATA / "export.jsonl").read_text("utf-8").splitlines()[1:]]
# Records expire and ratings fade, so the data is always read as of an hour after it was written.
THEN = max(row["updated_at"] for row in EXPORTED if row["table"] == "lessons") + 3600
# For a process that is to run the same package as this one.
PACKAGE_PATH = {"PYTHONPATH": os.fspath(Path(lessonbook.__file__).parents[1])}

INVOICE, EUR = "Make an invoice for the consulting work", "Invoices are in EUR, never USD."
PARCEL, METRIC = "Write the shipping label with the parcel weight", "Give shipping weights in kilograms."


class Words:
    """The embedder that made the recorded vectors."""

    name = "words"

    def embed(self, texts):
        rows = [[0.0] * 32 for _ in texts]
        for row, text in zip(rows, texts, strict=True):
            for word in text.lower().split():
                row[zlib.crc32(word.encode()) % 32] += 1
        return rows


def is_promised(table, row):
    """A script's verdict "wrong" left a mute that is nobody's. The data has one, but it need not be kept."""
    return table != "mutes" or row["user_id"] != ""


def missing(old_rows, new_rows):
    """The old rows for which no new row has all the same fields and values."""
    return [old for old in old_rows if not any(old.items() <= new.items() for new in new_rows)]


def assert_content_is_in_use(book):
    lessons = book.lessons()
    written = [row for row in EXPORTED if row["table"] == "lessons" and row["status"] != "deleted"]
    assert sorted((one.text, one.user or "", one.audience, one.status, one.note) for one in lessons) == sorted(
        (row["text"], row["user_id"], row["audience"], row["status"], row["note"]) for row in written
    )
    [eur] = [lesson for lesson in lessons if lesson.text == EUR]
    assert (eur.uses, eur.ups, eur.downs, list(eur.triggers)) == (4, 2, 1, [INVOICE])
    assert_holds(book.stats(), paused=4, drafts=2, proposed=3, errors=4, episodes=3)

    def given(prompt, user, model="alpha"):
        return book.inject_for(prompt, model, user=user, record=False).text

    assert [EUR in given(INVOICE, user) for user in ("ann", "bob")] == [True, False]
    assert [METRIC in given(PARCEL, user) for user in ("ann", "bob", "cat")] == [True, False, False]
    assert ["Be very brief." in given("Hello", "ann", model) for model in ("beta", "alpha")] == [True, False]
    assert "发票日期用ISO格式" in given("提取发票日期", "bob")
    assert "second class" in given("Book my travel to Kestrel Ltd", "ann")
    meetings = given("Schedule the meetings", "ann")
    assert "start at nine" in meetings and "start at ten" not in meetings
    for prompt, user, kept_out in (
        ("Sign this letter", "ann", "the team's name"),
        ("Design the slides", "ann", "dark theme"),
        ("When do passwords rotate?", "ann", "rotate monthly"),
        ("Give me pancake recipes", "dan", "use cups"),
        ("Indent this file", "ann", "Use tabs"),
        ("Draw the maps", "ann", "point north"),
        ("Translate the menu", "eve", "in French"),
        ("Write quotes for the client", "ann", "valid for 30 days"),
        ("Write the reports", "ann", "open with a summary"),
    ):
        assert kept_out not in given(prompt, user)

    assert list(book.recall("Deploy the app")[0].steps) == ["ran deploy.sh", {"exit": 1}]
    assert ("alpha", "extraction", "TimeoutError") in [(one.model, one.domain, one.kind) for one in book.known_issues()]
    assert book.best_model().model == "beta"
