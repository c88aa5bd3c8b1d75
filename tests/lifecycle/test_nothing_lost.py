"""Words and readers that a side road must not drop, and words that it must not show."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from lessonbook.app.context import open_context
from lessonbook.app.lessons.browse import open_lesson
from lessonbook.app.lessons.curate import edit_lesson
from lessonbook.app.lessons.teach import add_lesson
from lessonbook.app.sharing.review import approve_proposals, approve_queue, decline_proposal, share_lesson
from lessonbook.app.sources.importing import import_data
from lessonbook.records.actors import OWNER, User
from lessonbook.records.lessons import EVERYONE, SharingPolicy
from lessonbook.records.wording import lesson_fields
from lessonbook.store.error_log import recent_errors
from lessonbook.store.lessons import find_lessons
from tests.production.make_fixture import FIXTURES
from tests.support.ageing import let_days_pass

ANN, BOB, ADMIN = User("ann", ("a", "b")), User("bob", ("a",)), User("root", admin=True)


def opened(path):
    return replace(open_context(str(path)), attended=True, policy=SharingPolicy("review", ("a", "b")))


@pytest.fixture
def context(tmp_path):
    context = opened(tmp_path / "lessons.db")
    with closing(context.store):
        yield context


def history(context, reader, lesson_id):
    return repr(open_lesson(context, reader, lesson_id)[1])


def test_the_same_words_for_a_second_group_leave_the_first_its_lesson(context):
    add_lesson(context, ADMIN, lesson_fields(text="Use EUR.", examples=["first"]), "page", audience="group:a")
    again = add_lesson(context, ADMIN, lesson_fields(text="Use EUR.", examples=["second"]), "page", audience="group:b")
    assert (again.lesson.audience, again.lesson.examples) == ("group:a", ("first",))
    assert "audience" in again.remark


def test_what_was_typed_for_a_declined_edit_outlives_the_next_edit(context):
    taught = add_lesson(context, ANN, lesson_fields(text="Use EUR."), "page", audience=EVERYONE)
    approve_queue(context, ADMIN)
    waiting = edit_lesson(context, ANN, taught.lesson.id, lesson_fields(when="billing kestrel"))
    decline_proposal(context, ADMIN, waiting.id, "No.")
    edit_lesson(context, ANN, taught.lesson.id, lesson_fields(text="Use CHF."))
    assert ["kestrel" in history(context, who, taught.lesson.id) for who in (ANN, BOB)] == [True, False]


def test_imported_words_that_an_admin_changed_before_approval_are_for_admins_alone(context):
    import_data(context, b"text,audience\nAsk kestrel about pay.,everyone\n", "lessons.csv", ADMIN)
    with context.reading() as tx:
        [waiting] = find_lessons(tx.connection, ["proposed"])
    edit_lesson(context, ADMIN, waiting.id, lesson_fields(text="Ask HR about pay."))
    approve_proposals(context, ADMIN, [waiting.id])
    assert ["kestrel" in history(context, who, waiting.id) for who in (ADMIN, BOB)] == [True, False]


def test_a_new_audience_hides_the_earlier_words_of_a_lesson_without_an_author(context):
    lesson = add_lesson(context, OWNER, lesson_fields(text="Ask kestrel."), "script").lesson
    edit_lesson(context, ADMIN, lesson.id, lesson_fields(text="Ask HR."))
    share_lesson(context, ADMIN, lesson.id, "group:a")
    assert ["kestrel" in history(context, who, lesson.id) for who in (ADMIN, BOB)] == [True, False]


def test_the_upgrade_keeps_guessed_words_in_the_history_and_a_private_when_out_of_the_proposal(tmp_path):
    path = shutil.copy(FIXTURES / "format-1.sqlite", tmp_path / "old.db")
    with closing(sqlite3.connect(path)) as old, old:
        [(proposal, source)] = old.execute("SELECT id, source_id FROM lessonbook_lessons WHERE status = 'proposed'")
        [(shared,)] = old.execute("SELECT lesson_id FROM lessonbook_history WHERE event = 'examples written'")
        # As release 1.0.0 left a lesson that was expanded and then proposed.
        old.execute("UPDATE lessonbook_lessons SET applies_when = 'kestrel' WHERE id IN (?, ?)", (proposal, source))
        old.execute("UPDATE lessonbook_lessons SET examples = '[\"a\"]' WHERE id = ?", (source,))
        old.execute("UPDATE lessonbook_history SET event = 'examples written' WHERE lesson_id = ?", (source,))
    context = opened(path)
    with closing(context.store):
        [approved] = approve_proposals(context, ADMIN, [proposal])
        assert "kestrel" not in repr(open_lesson(context, ANN, approved.id))
        assert "kestrel" in history(context, BOB, approved.id)
        edit_lesson(context, ADMIN, shared, lesson_fields(text="Weigh in stones."))
        assert all(words in history(context, ADMIN, shared) for words in ("a shipment weighs", "Label this parcel"))


def test_always_for_one_model_does_not_make_a_known_lesson_apply_always_for_all(context):
    add_lesson(context, ANN, lesson_fields(text="Use EUR."), "page")
    again = add_lesson(context, ANN, lesson_fields(text="Use EUR.", always=True, models=["beta"]), "page")
    assert not again.lesson.always and "models" in again.remark


def test_an_error_expires_after_a_year_unless_it_was_resolved(either_office, clock):
    book = either_office.book
    book.log_error("alpha", "code", "The kestrel is down")
    book.resolve(book.log_error("alpha", "code", "The osprey is down"), "Restart it")
    let_days_pass(either_office.context, clock, 366)
    with either_office.context.reading() as tx:
        assert [error.message for error in recent_errors(tx.connection, "alpha", 9, "")] == ["The osprey is down"]
