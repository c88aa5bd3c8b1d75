"""Many processes on one store. `python -m benchmarks.load` runs the same checks at full size."""

import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.production.audit import audit
from tests.production.commands import command, output_of, start
from tests.production.support import EUR, INVOICE, eventually, saved, settle
from tests.release.commands import run_json


def load(*arguments):
    return json.loads(output_of(start("benchmarks.load", *arguments)).splitlines()[-1])


def test_workers_that_open_a_new_store_together_lose_no_rating_and_no_lesson(target):
    result = load("--only", "crowd", "--target", target, "--processes", 4, "--operations", 160)
    assert (result["problems"], result["ratings"], result["lessons"]) == ([], 80, 8)


def test_workers_killed_in_the_middle_of_a_write_leave_nothing_lost_or_half_applied(target):
    result = load("--only", "kills", "--target", target, "--kills", 8)
    assert (result["problems"], result["kills"]) == ([], 8)
    assert result["ratings"]


def teach_and_rate(worker, number):
    """Returns what was acknowledged, as `audit` takes it."""
    user, lesson = f"user{number}", f"{EUR} Rule {number}."
    first = worker.ask(INVOICE, user)
    settle(worker)
    assert saved(worker.click("down", first, lesson))
    second = worker.ask(INVOICE, user)
    settle(worker)
    worker.click("up", second)
    return [
        {"user": user, "reply": first.id, "up": False, "lesson": lesson},
        {"user": user, "reply": second.id, "up": True, "lesson": None},
    ]


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        ("DELETE FROM lessonbook_ratings WHERE up", "lost ratings"),
        ("DELETE FROM lessonbook_lessons", "lost lessons"),
        ("UPDATE lessonbook_tallies SET ups = ups + 1", "differ from a recount"),
        ("DELETE FROM lessonbook_history", "lessonbook_history"),
    ],
)
def test_the_audit_notices_damage(worker_on, tmp_path, damage, problem):
    path = tmp_path / "lessons.db"
    acknowledged = teach_and_rate(worker_on(path), 0)
    assert audit(path, acknowledged, exact=True) == []
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(damage)
    assert problem in " ".join(audit(path, acknowledged, exact=True))


def test_a_backup_taken_under_load_restores_to_one_consistent_moment(worker_on, target, tmp_path, request):
    worker, acknowledged, stop = worker_on(target), [], threading.Event()

    def keep_writing():
        while not stop.is_set():
            acknowledged.extend(teach_and_rate(worker, len(acknowledged)))

    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(keep_writing)
        try:
            before = list(eventually(lambda: acknowledged))
            command("--db", target, "backup", tmp_path / "backup.db")
        finally:
            stop.set()
        writing.result()
    assert len(acknowledged) > len(before)

    on_postgres = target.startswith("postgresql")
    restored = request.getfixturevalue("postgres").new_database() if on_postgres else tmp_path / "restored.db"
    run_json("--db", tmp_path / "backup.db", "move", restored)
    assert audit(restored, before, exact=False) == []
    assert before[0]["lesson"] in worker_on(restored).ask(INVOICE, before[0]["user"]).text
