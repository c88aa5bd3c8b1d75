"""Stores and pasted files of different ages."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import func, inspect, select

from lessonbook import Lessonbook
from lessonbook.app.context import Context
from lessonbook.app.sources.identity import list_sources
from lessonbook.app.sources.import_rows import ImportChoices
from lessonbook.app.sources.import_undo import past_imports, undo_import
from lessonbook.app.sources.importing import import_data
from lessonbook.records.actors import User
from lessonbook.store.database import Store
from lessonbook.store.meta import read_settings
from lessonbook.store.migrations import latest_format
from lessonbook.store.tables import ALL_TABLES
from tests.production.audit import miscounted
from tests.production.make_fixture import DATES, FIXTURES, STEPS, Words
from tests.production.support import EUR, INVOICE, METRIC, PARCEL, said, saved, settle
from tests.release.commands import run_json
from tests.support.functions import ROOT, load_function


@pytest.fixture(params=range(1, latest_format() + 1), ids="format-{}".format)
def fixture(request, tmp_path):
    return shutil.copy(FIXTURES / f"format-{request.param}.sqlite", tmp_path / "fixture.db")


def definitions(path):
    with closing(Store(path)) as store, store.read() as connection:
        schema = inspect(connection)
        return {
            table: (
                {column["name"]: (str(column["type"]), column["nullable"]) for column in schema.get_columns(table)},
                schema.get_pk_constraint(table)["constrained_columns"],
                {index["name"]: (index["column_names"], index["unique"]) for index in schema.get_indexes(table)},
            )
            for table in schema.get_table_names()
        }


def test_migrations_bring_each_fixture_to_todays_tables(fixture, tmp_path):
    assert definitions(fixture) == definitions(tmp_path / "blank.db"), "A change to a table needs a new migration."


def test_a_fixture_opens_whole(fixture, target, worker_on):
    with closing(sqlite3.connect(fixture)) as raw:
        tables = [name for (name,) in raw.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        written = {name: raw.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables}
        [(then,)] = raw.execute("SELECT max(updated_at) FROM lessonbook_lessons")
    assert [name for name in written if not written[name]] == [], "A fixture has rows in every table."
    if target.startswith("postgresql"):
        run_json("--db", fixture, "move", target)
    else:
        target = fixture
    with closing(Store(target)) as store:
        with store.read() as connection:
            found = {table.name: connection.scalar(select(func.count()).select_from(table)) for table in ALL_TABLES}
            assert read_settings(connection).top_k == 4
        found["lessonbook_meta"] -= target != fixture  # A move begins an epoch.
        written.pop("lessonbook_backlog", None)  # What waited there has been counted.
        assert written.items() <= found.items()
        assert miscounted(store) == []

    with Lessonbook(target, embedder=Words(), clock=lambda: then) as book:
        lessons = {lesson.text: lesson for lesson in book.lessons()}
        assert {lesson.status for lesson in book.lessons()} == {"active", "paused", "proposed", "declined"}
        assert (lessons[EUR].user, lessons[EUR].uses, lessons[EUR].ups, lessons[EUR].downs) == ("ann", 4, 2, 1)
        assert (lessons[METRIC].when, len(lessons[METRIC].examples)) == ("stating what a shipment weighs", 4)
        assert lessons["Meetings start at nine."].audience == "group:sales"
        assert DATES in book.inject_for("提取发票日期", user="bob").text
        assert "Be very brief." in book.inject_for("Hello", "beta").text
        assert [METRIC in book.inject_for(PARCEL, user=user).text for user in ("ann", "bob")] == [True, False]
        assert [list(episode.steps) for episode in book.recall("Deploy the app")] == [STEPS]
        assert book.best_model().model == "alpha"

    worker = worker_on(target)
    assert EUR in worker.ask(INVOICE).text
    assert saved(worker.teach("Plan the offsite", "Offsites are in May."))


def test_the_counting_that_waited_in_a_store_of_format_2_is_done_when_it_opens(tmp_path):
    path = shutil.copy(FIXTURES / "format-2.sqlite", tmp_path / "fixture.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as raw:
        assert raw.execute("SELECT kind, subject FROM lessonbook_backlog").fetchall() == [("rater", "ann")]
        for table in ("votes", "tallies"):  # As when her ratings have just been imported.
            assert raw.execute(f"DELETE FROM lessonbook_{table} WHERE user_id = 'ann'").rowcount
        raw.execute("DELETE FROM lessonbook_evidence")
    with Lessonbook(path) as book:
        assert [(lesson.ups, lesson.downs) for lesson in book.lessons() if lesson.text == EUR] == [(2, 1)]
    with closing(Store(path)) as store:
        assert miscounted(store) == []


def upgrade(target):
    """Open the store with a pasted file of the next release, whose migration renames a column that we read."""
    migration = "lambda connection: connection.exec_driver_sql('ALTER TABLE lessonbook_changes RENAME number TO n')"
    text = (ROOT / "action_feedback.py").read_text(encoding="utf-8") + f"\nMIGRATIONS.append({migration})\n"
    load_function("action_feedback.py", text).module.Store(target).close()


@pytest.mark.parametrize("running", [False, True], ids=["at open", "while running"])
def test_files_that_are_older_than_the_store_say_which_to_update(worker_on, target, running):
    worker = worker_on(target)
    if running:
        assert saved(worker.teach(INVOICE, EUR))
        assert EUR in worker.ask(INVOICE).text
        settle(worker)
    upgrade(target)
    chat = worker.ask(INVOICE, role="admin")
    assert chat.untouched
    assert "Update the function action_feedback.py" in said(chat.events)
    told = said(worker.click("down", chat, METRIC))
    assert "Not saved" in told and "Update the function action_feedback.py" in told


def test_an_import_of_release_1_1_becomes_a_source_that_a_new_version_changes(tmp_path):
    path = shutil.copy(FIXTURES / "format-2.sqlite", tmp_path / "fixture.db")
    with closing(sqlite3.connect(path)) as raw:
        [(then,)] = raw.execute("SELECT max(at) FROM lessonbook_undos")
    with closing(Store(path, clock=lambda: then + 60)) as store:
        context, ann = Context(store), User("ann")
        [earlier] = past_imports(context, ann)
        assert [(one.name, one.lessons) for one in list_sources(context, ann)] == [("rules.txt", 1)]

        report = import_data(
            context, b"Quotes hold for a week.", "rules.txt", ann, choices=ImportChoices(source="rules.txt")
        )

        assert [(row.outcome, row.was) for row in report.rows] == [("changed", "Quotes hold for a month.")]
        for undo in (report.undo, earlier.id):
            undo_import(context, ann, undo)
        assert list_sources(context, ann) == []
