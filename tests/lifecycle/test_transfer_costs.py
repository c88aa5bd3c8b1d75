"""Imports, exports and lists cost what their own rows cost, and hold the write lock for little."""

import json
from contextlib import contextmanager
from itertools import product
from types import SimpleNamespace
from typing import get_args

import pytest
from sqlalchemy import event

from lessonbook import LimitError, NotFoundError
from lessonbook.app.lessons import saving
from lessonbook.app.lessons.browse import browse_lessons, list_lessons
from lessonbook.app.lessons.bulk_edit import ManyChange, change_many, undo_many
from lessonbook.app.sharing.access import may_see
from lessonbook.app.sources import import_undo, importing
from lessonbook.app.sources.exporting import export_data
from lessonbook.app.steps import EDITS_PER_STEP
from lessonbook.records.actors import OWNER, Audience
from lessonbook.records.lessons import Lesson, LessonStatus
from lessonbook.store.database import Store
from lessonbook.store.lessons import find_lessons, received_lessons, save_lesson
from tests.support.interfaces import ADMIN, ANN, BOB, CHF, EUR


def bring(office, lines, name="a.txt", by=ANN, **options):
    return importing.import_data(office.context, "\n".join(lines).encode(), name, by, **options)


def bring_rows(office, rows):
    return bring(office, map(json.dumps, [{"lessonbook": 1, "whole_store": True}, *rows]), "a.jsonl", OWNER)


def rows_of(user, shared_id):
    name = f"lesson-of-{user}"
    return [
        {"table": "lessons", "id": name, "text": f"Sign as {user}.", "user_id": user},
        {"table": "cues", "id": name, "lesson_id": name, "user_id": user, "kind": "trigger", "text": "Sign it"},
        {"table": "cues", "id": user, "lesson_id": shared_id, "user_id": user, "kind": "narrow", "text": "A poem"},
        {"table": "mutes", "lesson_id": shared_id, "user_id": user},
        {"table": "uses", "lesson_id": name, "uses": 2},
        {"table": "replies", "id": user, "user_id": user},
        {"table": "ratings", "reply_id": user, "user_id": user, "feedback_id": user},
        {"table": "errors", "id": user, "user_id": user},
    ]


@contextmanager
def work_done(office):
    """Counts the rows that queries return, SQLite's own steps, and the statements of each write transaction."""
    work, engine = SimpleNamespace(rows=0, steps=0, writes=[], writing=False), office.context.store._engine

    def row_read(cursor, row):
        work.rows += 1
        return row

    def step():
        work.steps += 1

    def executed(connection, cursor, *_):
        if work.writing:
            work.writes[-1] += 1
        if office.context.store.sqlite:
            cursor.row_factory = row_read
            cursor.connection.set_progress_handler(step, 1)
        elif cursor.description:
            work.rows += cursor.rowcount

    @contextmanager
    def write(store, begin=Store.write, **options):
        with begin(store, **options) as connection:
            work.writes.append(0)
            work.writing = True
            yield connection
            work.writing = False

    event.listen(engine, "after_cursor_execute", executed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Store, "write", write)
        yield work
    event.remove(engine, "after_cursor_execute", executed)


def test_other_peoples_rows_are_not_read(either_office):
    office = either_office
    shared = office.shared(by=ANN)
    bring_rows(office, rows_of("ann", shared.id))
    sheet = ["text,trigger", f"{EUR},Bill them", "Quotes hold for a month.,Quote it"]
    cases = {
        "import": lambda: import_undo.undo_import(office.context, ANN, bring(office, sheet, "a.csv").undo),
        "preview": lambda: bring(office, sheet, "a.csv", dry_run=True).rows,
        "known rows": lambda: bring_rows(office, rows_of("ann", shared.id)).summary,
        **{
            (format, actor): lambda format=format, actor=actor: list(export_data(office.context, actor, format))
            for format, actor in product(("jsonl", "csv", "md"), (ANN, ADMIN))
        },
    }

    def results():
        for name, case in cases.items():
            with work_done(office) as work:
                result = case()
            assert work.rows
            yield name, (result, work.rows)

    alone = dict(results())
    bring_rows(office, [row for number in range(30) for row in rows_of(f"user{number}", shared.id)])
    assert dict(results()) == alone


def test_sqlite_does_not_step_through_other_peoples_lessons(office):
    with office.context.writing() as tx:
        tx.connection.exec_driver_sql("CREATE INDEX lessons_by_audience ON lessonbook_lessons (audience)")
    office.teach()
    bring_rows(office, rows_of("bob", "none"))
    cases = [
        lambda: bring(office, [CHF], dry_run=True),
        lambda: bring_rows(office, rows_of("bob", "none")),
        lambda: list(export_data(office.context, ANN, "csv")),
        lambda: list(export_data(office.context, ADMIN, "md")),
        lambda: list_lessons(office.context, ANN, "active"),
        lambda: browse_lessons(office.context, ANN, "all", "", "newest", 0),
        lambda: browse_lessons(office.context, ADMIN, "shared", "", "uses", 0),
        lambda: browse_lessons(office.context, ADMIN, "review", "", "newest", 0),
    ]

    def steps(case):
        with work_done(office) as work:
            case()
        return work.steps

    alone = list(map(steps, cases))
    bring_rows(office, [row for number in range(300) for row in rows_of(f"user{number}", "none")])
    assert all(alone) and max(steps(case) - before for case, before in zip(cases, alone, strict=True)) < 300


def test_queries_show_and_give_the_lessons_that_the_rules_do(context):
    kinds = product(get_args(LessonStatus), ("private", "everyone", "group:sales", "group:x"), ("ann", "root", None))
    with context.writing() as tx:
        for number, (status, audience, user) in enumerate(kinds):
            save_lesson(tx.connection, Lesson(str(number), EUR, user=user, audience=audience, status=status))
        lessons = find_lessons(tx.connection)
        for actor in (ANN, BOB, ADMIN, OWNER, Audience("ann")):
            assert find_lessons(tx.connection, reader=actor) == [one for one in lessons if may_see(actor, one)]
            received = [one for one in lessons if one.status == "active" and actor.receives(one)]
            assert received_lessons(tx.connection, actor) == received


def test_a_longer_file_takes_no_more_statements_under_the_lock(office):
    def writes(count):
        with work_done(office) as work:
            lines = (f"Rule {count} of {number}.,user{number},Hello" for number in range(count))
            assert bring(office, ["text,user,trigger", *lines], "a.csv", OWNER).added["lessons"] == count
        return work.writes

    assert writes(2) == writes(90)


def test_the_fullest_owner_in_a_file_needs_room(office, monkeypatch):
    monkeypatch.setattr(saving, "MAX_LESSONS_PER_USER", 3)
    bring(office, ["Be brief.", "Be warm.", "Use tabs."])
    lines = ["text,user", "Be kind.,bob", "Be quick.,bob"]
    with pytest.raises(LimitError, match="lessons per user"):
        bring(office, [*lines, "Be calm.,ann"], "a.csv", OWNER)
    assert bring(office, lines, "a.csv", OWNER).added["lessons"] == 2


def test_others_can_write_while_a_file_is_checked(office):
    def teach_meanwhile(done, total):
        if not office.book.lessons():
            office.teach(CHF)

    [row] = bring(office, [CHF], progress=teach_meanwhile).rows

    assert (row.outcome, len(office.book.lessons())) == ("known", 1)


def paused_import(office, count):
    report = bring(office, [f"Rule {count} of {number}." for number in range(count)])
    ids = [lesson.id for lesson in list_lessons(office.context, ANN, "active")]
    return report, change_many(office.context, ANN, ManyChange(action="pause", ids=ids, seen_at=0))


def test_more_lessons_make_more_writes_and_no_longer_ones(office):
    def longest_write(count):
        with work_done(office) as work:
            report, paused = paused_import(office, count)
            assert undo_many(office.context, ANN, paused.undo) == f"Undone for {count} lessons."
            assert import_undo.undo_import(office.context, ANN, report.undo).endswith(f"under Deleted: {count}.")
        return max(work.writes)

    assert longest_write(EDITS_PER_STEP) == longest_write(8 * EDITS_PER_STEP)


def test_an_undo_that_is_cut_off_can_be_finished(office, monkeypatch):
    report, _ = paused_import(office, EDITS_PER_STEP + 2)
    discard, turns = import_undo.discard, iter(range(EDITS_PER_STEP + 1, -1, -1))

    def failing(*arguments):
        if not next(turns):
            raise KeyboardInterrupt
        return discard(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(import_undo, "discard", failing)
        import_undo.undo_import(office.context, ANN, report.undo)
    assert len(list_lessons(office.context, ANN)) == 2

    assert import_undo.undo_import(office.context, ANN, report.undo).startswith("Undone: 2 lessons removed.")
    assert len(list_lessons(office.context, ANN, "deleted")) == EDITS_PER_STEP + 2
    with pytest.raises(NotFoundError):
        import_undo.undo_import(office.context, ANN, report.undo)
