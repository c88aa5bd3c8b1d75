"""Past a limit the refusal names it and nothing is lost; and the manual states the limits that the code has."""

import importlib
import re
import time

import pytest

from lessonbook import Lessonbook
from lessonbook.records.lessons import Lesson
from lessonbook.records.limits import MAX_LESSON_CHARS, MAX_LESSONS_PER_MINUTE, MAX_LESSONS_PER_USER
from lessonbook.store.lessons import lesson_to_row
from lessonbook.store.tables import LESSONS
from tests.production.support import EUR, INVOICE, said, saved
from tests.support.functions import ROOT

# The start of each row of the manual's table, and the constants whose values it must give, in order.
STATED = {
    "A lesson's text": ["records.limits.MAX_LESSON_CHARS"],
    "Its `when` phrase": ["records.limits.MAX_WHEN_CHARS"],
    "Its examples": ["records.limits.MAX_EXAMPLES", "records.limits.MAX_EXAMPLE_CHARS"],
    "Its list of models": ["records.limits.MAX_MODELS_PER_LESSON"],
    "An id or a name": ["records.limits.MAX_NAME_CHARS"],
    "Lessons per user": ["records.limits.MAX_LESSONS_PER_USER"],
    "New lessons from": ["records.limits.MAX_LESSONS_PER_MINUTE"],
    "An episode's task": ["records.episodes.MAX_TASK_CHARS", "records.episodes.MAX_NOTES_CHARS"],
    "An episode's steps": ["records.episodes.MAX_STEPS_CHARS", "records.episodes.MAX_STEP_DEPTH"],
    "An episode's tags": ["records.episodes.MAX_TAGS", "records.episodes.MAX_TAG_CHARS"],
    "A request to the page": ["openwebui.page.visit.MAX_REQUEST_BYTES"],
    "An import on the page": ["records.limits.MAX_IMPORT_BYTES", "records.limits.MAX_IMPORT_RECORDS"],
    "An import by": ["records.limits.MAX_OWNERS_IMPORT_BYTES", "records.limits.MAX_OWNERS_IMPORT_RECORDS"],
    "A document": ["formats.documents.MAX_DOCUMENT_CHARS", "formats.documents.MAX_DOCUMENT_LINES"],
    "A workbook or a Word file": ["formats.files.MAX_OFFICE_MARKUP_BYTES", "formats.workbooks.MAX_WORKBOOK_CELLS"],
    "Outcomes in errlore": ["formats.errlore.MAX_OUTCOMES"],
    "Matched of a message": [
        "matching.passages.MAX_EXAMINED_CHARS",
        "matching.passages.MAX_ATTACHMENTS",
        "matching.passages.MAX_PASSAGES",
        "matching.passages.MAX_EMBEDDED_PASSAGES",
    ],
    "Embedded of each text": ["matching.vectors.MAX_EMBEDDED_CHARS"],
    "Read for a correction": [
        "matching.exchanges.MAX_MESSAGE_CHARS",
        "tasks.noticing._MAX_REPLY_CHARS",
        "tasks.noticing._MAX_EARLIER_CHARS",
    ],
    "Read for a check": [
        "tasks.checking.MAX_CHECKED_LESSONS",
        "tasks.checking.MAX_CHECKED_REQUEST_CHARS",
        "tasks.checking.MAX_CHECKED_REPLY_CHARS",
    ],
    "Replies that one worker watches": ["openwebui.dialogs.edited_replies.MAX_WATCHED_REPLIES"],
    "The wait for a task model": ["openwebui.host.task_model._MODEL_ANSWER_SECONDS"],
    "The wait to connect": ["store.engines.CONNECT_SECONDS"],
    "Lessons considered for": ["app.injection.whole_book.MAX_BOOK_LESSONS"],
    "Kept of a prompt": ["records.limits.MAX_CUE_CHARS"],
    "Prompts kept": ["records.limits.MAX_CUES"],
    "`always` lessons": ["app.injection.candidates.MAX_ALWAYS_CANDIDATES"],
    "Chats whose": ["openwebui.chat.choosing.CHAT_THREADS"],
    "Connections": ["store.engines.MAX_CONNECTIONS"],
    "The wait for an answer": ["openwebui.dialogs.form.DIALOG_SECONDS"],
    "One step of expiry": ["app.steps.ROWS_PER_STEP", "app.steps.LESSONS_PER_STEP", "app.steps.CHATS_PER_STEP"],
    "The wait for the write lock": ["store.engines.LOCK_WAIT_SECONDS"],
    "The wait for a silent": ["store.engines.MAX_SILENCE_SECONDS"],
    "Reply records waiting": ["openwebui.chat.recorder._STALE_SECONDS"],
}


def constant(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"lessonbook.{module}"), name)


def test_the_manual_states_each_limit_as_the_code_has_it():
    section = (ROOT / "docs/limits.md").read_text(encoding="utf-8").split("\n## Limits\n")[1].split("\n## ")[0]
    stated = {
        next((start for start in STATED if what.startswith(start)), what): [
            int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", limit)
        ]
        for what, limit in re.findall(r"^\| (.+?) \| (.*?\d.*?) \|", section, re.MULTILINE)
    }
    assert stated == {start: [constant(path) for path in paths] for start, paths in STATED.items()}
    listed = {path.rpartition(".")[2] for paths in STATED.values() for path in paths}
    assert {
        name for name in vars(importlib.import_module("lessonbook.records.limits")) if name.startswith("MAX_")
    } <= listed


def fill(store, count, created_at):
    row = lesson_to_row(Lesson("", "An earlier lesson.", "ann", status="paused", origin="form", created_at=created_at))
    with store.write() as connection:
        connection.execute(LESSONS.insert(), [{**row, "id": f"earlier{number}"} for number in range(count)])


def assert_refused(worker, lesson, limit):
    chat = worker.ask(INVOICE)
    events = worker.click("down", chat, lesson)
    assert not saved(events)
    assert f"limit is {limit:,}" in said(events) and "Thumbs-down saved" in said(events)
    assert worker.dialogs[-1]["data"]["requestedSchema"]["properties"]["lesson"]["default"] == lesson


def test_the_longest_lesson_is_saved_whole_and_a_longer_one_is_offered_back(worker_on, target):
    worker, longest = worker_on(target), "é" * MAX_LESSON_CHARS
    assert_refused(worker, longest + "é", MAX_LESSON_CHARS)
    assert saved(worker.teach(INVOICE, longest))
    with Lessonbook(target) as book:
        assert [lesson.text for lesson in book.lessons()] == [longest]


def test_the_teaching_rate_holds_for_one_user_and_one_minute(worker_on, target, store):
    fill(store, MAX_LESSONS_PER_MINUTE, time.time() + 55)  # So that the minute outlasts a slow test.
    worker = worker_on(target)
    assert_refused(worker, EUR, MAX_LESSONS_PER_MINUTE)
    assert saved(worker.teach(INVOICE, EUR, "bob"))
    with store.write() as connection:
        connection.execute(LESSONS.update().values(created_at=time.time() - 61))
    assert saved(worker.teach(INVOICE, EUR))


@pytest.mark.parametrize("target", ["sqlite"], indirect=True)
def test_a_user_with_the_most_lessons_must_delete_one_first(worker_on, target, store):
    fill(store, MAX_LESSONS_PER_USER, 0)
    worker = worker_on(target)
    assert_refused(worker, EUR, MAX_LESSONS_PER_USER)
    with Lessonbook(target) as book:
        book.delete_lesson("earlier0")
    assert saved(worker.teach(INVOICE, EUR))
