"""Slow redaction stays outside the write lock, and expiry and erasing hold that lock for a few rows at a time."""

import json
from contextlib import contextmanager
from dataclasses import replace

import pytest
import regex
from sqlalchemy import event, func, select

from lessonbook.app import steps
from lessonbook.app.injection.try_prompt import apply_remedy
from lessonbook.app.known_issues.failures import log_error, log_provider_error
from lessonbook.app.known_issues.resolve import resolve_error
from lessonbook.app.lessons.comments import teach_comment
from lessonbook.app.lessons.correct import Correction, correct_reply
from lessonbook.app.lessons.teach import add_lesson
from lessonbook.app.ratings.rate import judge_reply, rate_reply, report_outcome
from lessonbook.app.retention import erase
from lessonbook.app.retention.erase import erase_chats
from lessonbook.app.sources.importing import import_data
from lessonbook.openwebui.dialogs.toasts import Teacher, taught_toast
from lessonbook.records.lessons import Lesson
from lessonbook.records.places import Place
from lessonbook.records.privacy import TRIGGER_DROPPED
from lessonbook.records.ratings import Conversation, Reply
from lessonbook.records.wording import lesson_fields
from lessonbook.settings import Settings
from lessonbook.store.lessons import lesson_to_row
from lessonbook.store.tables import CUES, LESSONS, REPLIES
from tests.support.ageing import let_days_pass
from tests.support.interfaces import ANN, ASK, CHF, EUR

SLOW = Settings(redact_patterns=r"(a|aa)+$")
TEACHING = {
    "page": lambda context, where: add_lesson(context, ANN, lesson_fields(text=CHF), "page", where.prompt),
    "form": lambda context, where: correct_reply(context, ANN, where, Correction(CHF)).taught,
    "comment": lambda context, where: teach_comment(context, ANN, where, CHF),
}


@pytest.mark.parametrize("way", TEACHING)
def test_whoever_teaches_is_told_when_slow_redaction_drops_the_prompt(office, way):
    context = replace(office.context, settings=SLOW)
    dropped = TEACHING[way](context, Conversation("one", "chat", "alpha", "a" * 70 + "!"))
    assert TRIGGER_DROPPED in taught_toast(dropped, "Lesson saved", Teacher(ANN, {}, Place()))
    assert "aaaa" not in office.everything() and office.now(dropped.lesson).status == "active"
    for reply, prompt in (("two", ASK), ("three", "")):
        assert TEACHING[way](context, Conversation(reply, "chat", "alpha", prompt)).remark == ""


def test_no_use_case_redacts_under_the_write_lock(office, monkeypatch):
    context, lesson, locked, substitute = replace(office.context, settings=SLOW), office.teach(), [], regex.sub
    injection, error = (
        office.book.inject_for(ASK, "alpha", user=ANN.id),
        office.book.log_error("m", "d", "x", user="ann"),
    )
    where = Conversation(injection.id, "chat", "alpha", ASK)

    def watched(pattern, *arguments, **options):
        if pattern == SLOW.redact_patterns:
            locked.append(context.store._writer._is_owned())
        return substitute(pattern, *arguments, **options)

    monkeypatch.setattr(regex, "sub", watched)
    for use_case in (
        *TEACHING.values(),
        lambda *_: rate_reply(context, ANN, where, True),
        lambda *_: judge_reply(context, ANN, where, "down", "", None),
        lambda *_: report_outcome(context, ANN, injection.id, True, prompt=ASK),
        lambda *_: log_error(context, ANN, "alpha", "code", "It broke"),
        lambda *_: log_provider_error(context, Reply("id", ANN.id, "m", "d", "chat", 0), "No", keep_words=True),
        lambda *_: resolve_error(context, ANN, error, "Restart it", None),
        lambda *_: apply_remedy(context, ANN, lesson.id, "add_example", "Bill them", "alpha"),
        lambda *_: import_data(context, json.dumps({"text": "Be brief.", "triggers": [ASK]}).encode(), "a.jsonl", ANN),
    ):
        locked.clear()
        use_case(context, where)
        assert set(locked) == {False}


@contextmanager
def rows_per_transaction(store):
    counts = []

    def count(connection, cursor, statement, *_):
        if statement == "COMMIT":
            counts.append(0)
        elif statement.startswith(("DELETE", "UPDATE")):
            counts[-1] += cursor.rowcount

    counts.append(0)
    event.listen(store._engine, "after_cursor_execute", count)
    yield counts
    event.remove(store._engine, "after_cursor_execute", count)


def crowd(office, now, count=600):
    """So many deleted lessons, old replies, and chats from which a prompt was kept."""
    lessons = [Lesson(f"l{n}", f"Rule {n}.", ANN.id, status="deleted", updated_at=now) for n in range(count)]
    cue = {"user_id": "bob", "kind": "widen", "text": ASK, "reply_id": "", "position": 0}
    reply = {"user_id": "bob", "model": "m", "domain": "d", "chat_id": "", "at": now, "given": "[]", "rated": False}
    with office.context.writing() as tx:
        for table, rows in (
            (LESSONS, [lesson_to_row(lesson) for lesson in lessons]),
            (CUES, [{**cue, "id": f"c{n}", "lesson_id": f"l{n}", "chat_id": f"chat{n}"} for n in range(count)]),
            (REPLIES, [{**reply, "id": f"r{n}"} for n in range(count)]),
        ):
            tx.connection.execute(table.insert(), rows)


def left_in(office, *tables):
    with office.context.reading() as tx:
        return sum(tx.connection.scalar(select(func.count()).select_from(table)) for table in tables)


@pytest.mark.parametrize("work", ["expiry", "chats"])
def test_much_is_removed_in_small_steps(either_office, clock, work):
    office = either_office
    crowd(office, clock())
    with rows_per_transaction(office.context.store) as counts:
        if work == "expiry":
            let_days_pass(office.context, clock, 31)
        else:
            erase_chats(office.context, [f"chat{n}" for n in range(600)])
    assert left_in(office, CUES, *((LESSONS, REPLIES) if work == "expiry" else ())) == 0
    assert sum(counts) >= 600 and max(counts) <= steps.ROWS_PER_STEP


def test_a_lesson_that_is_restored_while_expiry_runs_is_kept(either_office, clock, monkeypatch):
    office = either_office
    lesson, find = office.teach(), erase.discarded_lesson_ids
    office.book.delete_lesson(lesson)

    def restored_once_found(connection, before):
        if found := find(connection, before):
            office.book.restore_lesson(lesson)
        return found

    monkeypatch.setattr(erase, "discarded_lesson_ids", restored_once_found)
    let_days_pass(office.context, clock, 31)
    assert (left_in(office, CUES), office.gets(ANN)) == (1, [EUR])
