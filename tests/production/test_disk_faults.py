"""A SQLite file that cannot be used: the chat goes ahead, teaching names the cause, and nothing is damaged."""

import multiprocessing
import shutil
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from lessonbook import Lessonbook
from lessonbook.store.database import Store
from lessonbook.store.meta import read_meta
from tests.production.confined import Child
from tests.production.support import EUR, INVOICE, METRIC, PARCEL, contents, said, saved, settle


@pytest.fixture(scope="module")
def confined(tmp_path_factory):
    with Child(ctx=multiprocessing.get_context("spawn")) as child:
        worker = child.Confined()
        worker.load(tmp_path_factory.mktemp("warm") / "lessons.db")
        worker.teach(INVOICE, EUR)
        worker.ask(INVOICE)
        worker.close_store()
        worker.drop_root()
        yield worker


@pytest.fixture
def path(confined):
    """Where the confined worker keeps its store. Only its owner can enter pytest's own directory."""
    directory = Path(tempfile.mkdtemp(prefix="lessonbook-"))
    directory.chmod(0o777)
    confined.load(directory / "lessons.db")
    yield directory / "lessons.db"
    confined.limit_file_size(None)
    confined.close_store()
    directory.chmod(0o700)
    shutil.rmtree(directory)


def assert_service_resumes(confined):
    assert "Lesson saved" in confined.teach(PARCEL, METRIC)
    assert METRIC in confined.ask(PARCEL)


def test_a_read_only_directory_with_no_store_yet(confined, path):
    path.parent.chmod(0o555)
    assert confined.ask(INVOICE) == INVOICE
    told = confined.teach(INVOICE, EUR)
    assert "Not saved" in told and "read-only" in told and str(path) in told
    assert not list(path.parent.iterdir())
    path.parent.chmod(0o777)
    assert_service_resumes(confined)


@pytest.mark.parametrize("locked", [["directory"], ["file"], ["directory", "file"]], ids="+".join)
def test_a_store_that_is_read_only_after_a_restart(confined, path, locked):
    confined.teach(INVOICE, EUR)
    confined.close_store()
    before = path.read_bytes()
    path.chmod(0o444 if "file" in locked else 0o644)
    path.parent.chmod(0o555 if "directory" in locked else 0o777)
    confined.load(path)
    sent = confined.ask(INVOICE)
    assert sent == INVOICE if "directory" in locked else EUR in sent  # Reading needs the -shm file beside the store.
    told = confined.teach(PARCEL, METRIC)
    assert "Not saved" in told and "readonly" in told.replace("-", "")
    assert path.read_bytes() == before
    path.parent.chmod(0o777)
    for file in path.parent.iterdir():
        file.chmod(0o644)
    assert_service_resumes(confined)
    assert EUR in confined.ask(INVOICE)


def test_a_disk_that_fills_up_in_the_middle_of_a_write(confined, path):
    confined.teach(INVOICE, EUR)
    before, file = contents(path), path.read_bytes()
    confined.limit_file_size(Path(f"{path}-wal").stat().st_size + 5_000)
    assert EUR in confined.ask(INVOICE)
    told = confined.teach(PARCEL, METRIC)
    assert "Not saved" in told and "full" in told
    assert path.read_bytes() == file
    assert {row for row in set(contents(path)) ^ set(before) if "last_error" not in row} == set()
    confined.limit_file_size(None)
    assert_service_resumes(confined)


def test_a_disk_that_is_full_from_the_start(confined, path):
    confined.limit_file_size(0)
    assert confined.ask(INVOICE) == INVOICE
    told = confined.teach(INVOICE, EUR)
    assert "Not saved" in told and "full" in told
    confined.limit_file_size(None)
    assert_service_resumes(confined)


@pytest.mark.parametrize("damage", ["not a database", "malformed"])
def test_a_file_that_is_not_a_sound_database(worker_on, tmp_path, caplog, damage):
    path = tmp_path / "lessons.db"
    Store(path).close()
    before = b"Notes, and no database.\n" * 500 if damage == "not a database" else path.read_bytes()[:6_000]
    path.write_bytes(before)
    worker = worker_on(path)
    chats = [worker.ask(INVOICE, role=role) for role in ("user", "admin", "admin")]
    assert all(chat.untouched for chat in chats)
    assert [damage in said(chat.events) for chat in chats] == [False, True, False]
    assert sum(damage in record.getMessage() for record in caplog.records) == 1
    told = said(worker.teach(INVOICE, EUR))
    assert "Not saved" in told and damage in told
    settle(worker)
    assert path.read_bytes() == before

    path.rename(tmp_path / "set aside")
    assert saved(worker.teach(INVOICE, EUR))
    assert EUR in worker.ask(INVOICE).text


def test_a_failure_that_the_store_could_not_take_is_recorded_once_it_can(worker_on, tmp_path):
    path = tmp_path / "lessons.db"
    path.write_text("Notes, and no database.\n" * 500)
    worker = worker_on(path)
    worker.ask(INVOICE)
    settle(worker)
    path.unlink()
    worker.ask(INVOICE)
    settle(worker)
    with worker.engine.runtime.context().store.read() as connection:
        assert "not a database" in read_meta(connection, "last_error")["cause"]


def refuse_wal(path):
    """SQLite then cannot map the log's index, as on a file system without shared memory."""
    Path(f"{path}-shm").symlink_to(path.parent / "missing" / "index")


@pytest.fixture
def no_wal_anywhere(monkeypatch):
    connect = sqlite3.connect

    def refusing(path, *arguments, **options):
        with suppress(FileExistsError):
            refuse_wal(Path(path))
        return connect(path, *arguments, **options)

    monkeypatch.setattr(sqlite3, "connect", refusing)


def test_several_can_begin_a_store_at_once_where_wal_is_refused(tmp_path, no_wal_anywhere):
    def journal_of(path):
        with closing(Store(path)) as store, store.read() as connection:
            return connection.exec_driver_sql("PRAGMA journal_mode").scalar()

    with ThreadPoolExecutor(3) as pool:
        for number in range(15):
            assert set(pool.map(journal_of, [tmp_path / f"{number}.db"] * 3)) == {"delete"}
    assert not any(entry.is_dir() for entry in tmp_path.iterdir())


def test_a_new_store_works_where_wal_is_refused(worker_on, tmp_path, no_wal_anywhere):
    worker = worker_on(tmp_path / "lessons.db")
    assert saved(worker.teach(INVOICE, EUR))
    assert EUR in worker.ask(INVOICE).text
    settle(worker)
    assert EUR in worker_on(tmp_path / "lessons.db").ask(INVOICE).text


def test_a_store_that_is_moved_to_where_wal_is_refused(worker_on, tmp_path):
    path = tmp_path / "lessons.db"
    with Lessonbook(path) as book:
        book.add_lesson(EUR, INVOICE)
    before = path.read_bytes()
    refuse_wal(path)
    worker = worker_on(path)
    assert worker.ask(INVOICE).untouched
    told = said(worker.teach(PARCEL, METRIC))
    assert "Not saved" in told and "local disk" in told
    settle(worker)
    assert path.read_bytes() == before
    Path(f"{path}-shm").unlink(missing_ok=True)
    assert EUR in worker.ask(INVOICE).text
