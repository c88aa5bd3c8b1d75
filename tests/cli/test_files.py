"""Import, export, backup, move and doctor."""

import io
import json
import resource
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from errlore import AgentMemory

from lessonbook import Lessonbook
from lessonbook.cli.doctor import health_findings
from lessonbook.openwebui.page.insights import health_report
from lessonbook.records.actors import OWNER
from lessonbook.records.models import StoredVectors
from lessonbook.store import copying
from lessonbook.store.database import Store
from lessonbook.store.meta import write_meta
from lessonbook.store.tables import ALL_TABLES
from lessonbook.store.vectors import put_vectors
from lessonbook.version import __version__
from tests.support.filled_store import fill, rows_of


def contents(target):
    with closing(Store(target, create=False)) as store:
        # Each copy begins an epoch of its own.
        return {table.name: [row for row in rows_of(store, table) if row.get("key") != "epoch"] for table in ALL_TABLES}


@pytest.fixture
def filled(run, clock):
    with closing(Store("lessons.db", clock=clock)) as store:
        fill("lessons.db", store, clock)
        with store.write() as connection:
            put_vectors(connection, "embedder", "lesson", "", StoredVectors("digest", bytes(range(256))))


def test_an_export_imports_into_another_store_from_a_file_or_a_pipe(run, filled, clock, monkeypatch):
    monkeypatch.setattr("time.time", clock)  # Confidence fades between two listings.
    assert [run.json("export", name, "--all")["format"] for name in ("all.jsonl", "a.CSV")] == ["jsonl", "csv"]
    assert "Would import" in run("--db", "new.db", "import", "all.jsonl", "--dry-run").out
    assert not Path("new.db").exists()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(run("export", "-", "--all").out.encode())))
    assert run.json("--db", "new.db", "import", "-")["added"]["episodes"] == 2
    assert run.json("--db", "new.db", "lessons") == run.json("lessons")
    assert not run.json("--db", "new.db", "import", "all.jsonl")["added"]


def test_errlores_directory_brings_lessons_errors_and_trust(run):
    memory = AgentMemory("old")
    error = memory.log_error("alpha", "extraction", "invented a due date on an invoice")
    memory.resolve(error, "checked", lesson="Quote due dates from the document.")
    for success in (True, True, False):
        memory.report_outcome(memory.inject_for("due date on an invoice", "alpha", task_type="extraction"), success)
    memory.resolve(memory.log_error("beta", "chat", "bad_response: "), "feedback", lesson="Give prices in euros.")
    for _ in range(3):
        memory.log_error("alpha", "code", TimeoutError("no answer with token=hunter22"))
    assert run("import", "old", "--shared").out.startswith("Imported 2 lessons, 3 ratings, 5 errors; 2 shared.\n")
    assert not run.json("import", "old", "--shared")["added"]
    assert "hunter22" not in run("export", "-", "--all").out
    with Lessonbook() as book:
        dates, euros = book.lessons()
        assert dates.triggers == ("invented a due date on an invoice",) and euros.triggers == ()
        assert (dates.uses, dates.ups, dates.downs) == (3, 2, 1)
        assert book.trust("alpha")[0].estimate == pytest.approx(3 / 5, abs=0.01)
        assert [(issue.model, issue.kind) for issue in book.known_issues()] == [("alpha", "TimeoutError")]


def test_errlores_fields_may_be_absent_but_not_wrong(run):
    Path("old").mkdir()
    Path("old/lessons.jsonl").write_text('{"solution": "Use EUR."}\n{}\n')
    Path("old/errors.jsonl").write_text('{}\n{"timestamp": "yesterday"}\n')
    assert "errors.jsonl: line 2: timestamp must be a time" in run("import", "old").err
    assert run.json("lessons") == []
    Path("old/errors.jsonl").write_text("{}\n")
    report = run.json("import", "old")
    assert (report["waiting"], report["left_out"], report["added"]["errors"]) == (1, 1, 1)


@pytest.mark.postgres
def test_a_store_moves_to_postgresql_whole_and_comes_back_as_a_backup(run, filled, postgres_url):
    original = contents("lessons.db")
    with closing(Store(postgres_url)) as started, started.write() as connection:
        write_meta(connection, "version:filter_lessons.py", "0.0.1")
    assert run.json("move", postgres_url)["rows"]["lessons"] == len(original["lessonbook_lessons"])
    assert contents(postgres_url) == original == contents("lessons.db")
    assert "is not empty" in run("move", postgres_url).err
    assert run("--db", postgres_url, "backup", "backup.db").code == 0
    assert contents("backup.db") == original
    assert run.json("--db", postgres_url, "doctor")["healthy"]


def test_a_copy_that_differs_is_undone(run, filled):
    Store("new.db").close()
    with closing(sqlite3.connect("new.db")) as connection:
        spoil = "UPDATE lessonbook_cues SET text = 'spoilt'"
        connection.execute(f"CREATE TRIGGER spoil AFTER INSERT ON lessonbook_cues BEGIN {spoil}; END")
    assert "lessonbook_cues differs" in run("move", "new.db").err
    assert run.json("--db", "new.db", "lessons") == []


def test_a_backup_under_load_is_one_moment_and_can_be_restored(run, target, tmp_path):
    stop, started = threading.Event(), threading.Event()
    with Lessonbook(target) as book:
        book.add_lesson("Be brief.", always=True)

        def rate_replies():
            while not stop.is_set():
                book.report_outcome(book.inject_for("Hello", "m"), True)
                started.set()

        writer = threading.Thread(target=rate_replies)
        writer.start()
        try:
            assert started.wait(30)
            rows = run.json("--db", target, "backup", "backup.db")["rows"]
        finally:
            stop.set()
            writer.join()
    assert Path("backup.db").stat().st_mode & 0o077 == 0 and not list(tmp_path.glob(".lessonbook-*"))
    run.json("--db", "backup.db", "move", "restored.db")
    (lesson,) = run.json("--db", "restored.db", "lessons")
    assert lesson["ups"] == rows["ratings"] == rows["votes"] > 0 and lesson["uses"] == rows["replies"]


def test_doctor_passes_a_sound_store_and_repeats_what_the_functions_reported(run, filled):
    with closing(Store("lessons.db")) as store, store.write() as connection:
        write_meta(connection, "version:event_sync.py", "0.0.1")
        write_meta(connection, "last_error", {"at": 1.8e9, "file": "filter_lessons.py", "cause": "The disk is full."})
    report = run.json("doctor")
    warned = {one["check"]: one for one in report["findings"] if one["state"] == "warning"}
    assert report["healthy"] and {"review", "versions", "last error"} <= set(warned)
    assert "The disk is full." in warned["last error"]["detail"] and all(one["fix"] for one in warned.values())


def test_doctor_says_what_to_do_about_a_damaged_or_newer_store(run, filled):
    data = Path("lessons.db").read_bytes()
    Path("damaged.db").write_bytes(data[:-16_384] + b"\xff" * 16_384)
    ran = run("--db", "damaged.db", "doctor")
    assert ran.code == 1 and "Restore a backup" in ran.out
    with closing(Store("lessons.db")) as store, store.write() as connection:
        write_meta(connection, "format", 99)
    assert json.loads(run("doctor", "--json").out)["findings"][0]["fix"] == "Upgrade the lessonbook package."


@pytest.mark.parametrize("replicated", [False, True])
def test_doctor_objects_to_replicas_only_on_a_sqlite_file(store, context, replicated):
    finding, *_ = health_findings(health_report(context, OWNER, None, {}, replicated))
    assert (finding.state == "problem") == (replicated and store.sqlite) == ("lessonbook move" in finding.fix)


def test_doctor_repeats_the_hosts_trouble_and_notices_another_store(store, context):
    health = health_report(context, OWNER, None, {"filter_lessons.py": __version__})
    found = {
        own: {finding.check for finding in health_findings(health, own) if finding.state == "warning"}
        for own in ("lessons.db", "postgresql://host/name")
    }
    same, other = found.values() if store.sqlite else reversed(found.values())
    assert (same, other) == ({"filter", "embedder"}, {"filter", "embedder", "same store"})
    [away] = health_findings({"detail": "The store at postgresql://host/name failed: Connection refused"})
    assert (away.check, away.state) == ("host's store", "problem")


def test_a_backup_that_fills_the_disk_at_the_very_end_fails_and_leaves_no_file(run, filled, tmp_path, monkeypatch):
    usual, copy = resource.getrlimit(resource.RLIMIT_FSIZE), copying.copy_store

    def copy_and_fill(source, target):
        counts = copy(source, target)
        resource.setrlimit(resource.RLIMIT_FSIZE, (target.path.stat().st_size, usual[1]))
        return counts

    monkeypatch.setattr(copying, "copy_store", copy_and_fill)
    try:
        ran = run("backup", "backup.db")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert ran.code == 1 and "disk" in ran.err
    assert not (tmp_path / "backup.db").exists()


def test_a_dry_run_lists_the_lessons_and_flags_change_how_a_file_is_read(run):
    samples = Path(__file__).parents[1] / "samples"
    assert "Run apply from a laptop" in run("import", samples / "rules.mdc", "--dry-run").out
    assert "--layout takes paragraphs" in run("import", samples / "wrapped.txt", "--dry-run").out
    assert "--column and --no-header" in run("import", samples / "headerless.csv").err
    assert "Grüße" in run("import", samples / "macroman.csv", "--encoding", "mac-roman", "--dry-run").out
    assert all(part in run("import", samples / "macroman.csv").out for part in ("Windows-1252", "an das B"))
    flags = ("--no-header", "--column", "1=text", "--column", "2=when", "--skip", "3", "--user", "ann")
    assert run.json("import", samples / "headerless.csv", *flags)["added"]["lessons"] == 3
    assert "columns" in run("import", samples / "headerless.csv", "--column", "1=colour").err

    assert [run("undo-import").code for _ in range(3)] == [0, 0, 1]
    assert run.json("lessons") == []
