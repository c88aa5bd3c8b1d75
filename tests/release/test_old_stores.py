"""Stores that 1.0.0 wrote, on SQLite and on PostgreSQL."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from lessonbook import Lessonbook
from tests.release.recorded import (
    DATA,
    EUR,
    INVOICE,
    METRIC,
    PACKAGE_PATH,
    PARCEL,
    THEN,
    Words,
    assert_content_is_in_use,
    is_promised,
    missing,
)
from tests.support.functions import Worker

# The rest are queues, totals and vectors, which a migration may rebuild.
USER_TABLES = (
    "lessons",
    "history",
    "cues",
    "mutes",
    "replies",
    "ratings",
    "uses",
    "errors",
    "signs",
    "comments",
    "notices",
    "episodes",
)
OPEN_AND_TEACH = """
import sys
from lessonbook import Lessonbook

print("ready", flush=True)
target, then, user, prompt = sys.argv[1:]
sys.stdin.readline()
with Lessonbook(target, clock=lambda: float(then), create=False) as book:
    book.add_lesson("Offsites are in May.", user=user)
    print(book.inject_for(prompt, user=user).text)
"""


def connect(target):
    """The database as it is, with none of our code in between."""
    if target.startswith("postgresql"):
        return closing(pytest.importorskip("psycopg").connect(target, autocommit=True, client_encoding="utf8"))
    return closing(sqlite3.connect(target))


@pytest.fixture
def old_store(target):
    if target.startswith("postgresql"):
        with connect(target) as connection:
            connection.execute((DATA / "store.postgres.sql").read_text("utf-8"))
    else:
        shutil.copyfile(DATA / "store.sqlite", target)
    return target


def rows(target, table):
    with connect(target) as connection:
        cursor = connection.execute(f"SELECT * FROM lessonbook_{table}")
        return [dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in cursor]


def user_data(target):
    data = {table: [row for row in rows(target, table) if is_promised(table, row)] for table in USER_TABLES}
    return data | {"settings": [json.loads(row["value"]) for row in rows(target, "meta") if row["key"] == "settings"]}


def assert_nothing_is_lost(before, target):
    after = user_data(target)
    for table, old_rows in before.items():
        assert old_rows and missing(old_rows, after[table]) == [], table


def test_opening_keeps_every_row_of_user_data_and_every_waiting_job(old_store):
    before, jobs = user_data(old_store), rows(old_store, "jobs")
    for _ in range(2):
        with Lessonbook(old_store, clock=lambda: THEN, create=False) as book:
            assert book.stats()["expansions_waiting"] >= len(jobs) > 0
        assert_nothing_is_lost(before, old_store)


def test_its_lessons_ratings_errors_and_episodes_are_in_use(old_store):
    with Lessonbook(old_store, clock=lambda: THEN) as book:
        assert_content_is_in_use(book)


def test_the_embedder_that_wrote_its_vectors_still_finds_things(old_store):
    with Lessonbook(old_store, clock=lambda: THEN, embedder=Words()) as book:
        assert METRIC in book.inject_for(PARCEL, user="ann").text
        assert book.recall("Deploy the app")[0].notes == "Needs a role"


def test_the_library_teaches_rates_and_restores_in_it_under_its_saved_settings(old_store):
    [deleted] = [row["id"] for row in rows(old_store, "lessons") if row["text"] == "Use tabs."]
    with Lessonbook(old_store, clock=lambda: THEN) as book:
        taught = book.add_lesson("Offsites are in May.", "Plan the offsite for ACME-42", user="ann")
        assert "ACME-42" not in taught.triggers[0]
        assert "in May" in book.inject_for("Plan the offsite", user="ann").text
        book.report_outcome(book.inject_for(INVOICE, "alpha", user="ann"), True)
        assert [(one.uses, one.ups, one.downs) for one in book.lessons() if one.text == EUR] == [(5, 3, 1)]
        assert book.restore_lesson(deleted).status == "active"


def test_the_functions_inject_from_it_and_teach_into_it(old_store, monkeypatch):
    monkeypatch.setenv("LESSONBOOK_DATABASE_URL", old_store)
    with closing(Worker()) as worker:
        worker.set_valves(time_budget_ms=30_000)
        assert EUR in worker.ask(INVOICE, "ann").text
        worker.teach("Plan the offsite", "Offsites are in May.", "ann")
        assert ["in May" in worker.ask("Plan the offsite", user).text for user in ("ann", "bob")] == [True, False]


def test_several_processes_that_open_it_at_once_all_succeed(old_store):
    before, users = user_data(old_store), ["one", "two", "three"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with ExitStack() as stack:
        processes = []
        for user in users:
            command = [sys.executable, "-c", OPEN_AND_TEACH, old_store, str(THEN), user, PARCEL]
            process = subprocess.Popen(command, env={**os.environ, **PACKAGE_PATH}, text=True, **pipes)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        for process in processes:
            assert process.stdout.readline() == "ready\n", process.stderr.read()
        for process in processes:
            print(file=process.stdin, flush=True)
        for process in processes:
            out, err = process.communicate(timeout=120)
            assert process.returncode == 0 and METRIC in out, err

    assert set(users) <= {row["user_id"] for row in rows(old_store, "lessons")}
    del before["uses"]  # They have just counted more.
    assert_nothing_is_lost(before, old_store)
