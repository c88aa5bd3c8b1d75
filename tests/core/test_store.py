"""The store's promises, on SQLite and on PostgreSQL."""

import sqlite3
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from sqlalchemy import inspect

from lessonbook import DeterministicRun, Lessonbook, Settings
from lessonbook.app.context import Transaction
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.lessons.saving import save_new
from lessonbook.errors import InvalidInputError, LessonbookError, StoreError, StoreTooNewError
from lessonbook.records.actors import OWNER, User
from lessonbook.records.lessons import EVERYONE, Lesson
from lessonbook.store import database, engines
from lessonbook.store.database import Store
from lessonbook.store.meta import read_meta, write_meta, write_settings
from lessonbook.store.migrations import MIGRATIONS, latest_format, stored_format
from lessonbook.store.notices import MAX_NOTICES_AT_ONCE, leave_notice, take_notices
from lessonbook.store.tables import ALL_TABLES, METADATA


def at_once(work, count):
    start = threading.Barrier(count)

    def run(number):
        start.wait(60)
        return work(number)

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(run, range(count)))


def value_of(store, key):
    with store.read() as connection:
        return read_meta(connection, key)


def count_up(connection):
    write_meta(connection, "count", read_meta(connection, "count", 0) + 1)


@pytest.fixture
def next_migration():
    """Appends a migration for the length of a test, as the next release will."""
    before = list(MIGRATIONS)
    yield MIGRATIONS.append
    MIGRATIONS[:] = before


def test_a_blank_database_gets_every_table_under_our_prefix(store):
    with store.read() as connection:
        assert stored_format(connection) == latest_format()
        names = set(inspect(connection).get_table_names())
    assert names == set(METADATA.tables)
    assert all(name.startswith("lessonbook_") for name in names)


def test_the_list_of_all_tables_leaves_none_out():
    assert sorted(table.name for table in ALL_TABLES) == sorted(METADATA.tables)


def test_workers_that_open_a_store_together_make_it_once_and_run_each_migration_once(target, next_migration):
    at_once(lambda _: Store(target).close(), 6)
    next_migration(count_up)
    at_once(lambda _: Store(target).close(), 6)
    with closing(Store(target)) as store:
        assert value_of(store, "count") == 1


def test_a_migration_that_fails_leaves_the_earlier_format_whole(store, target, next_migration):
    def broken(connection):
        connection.exec_driver_sql("CREATE TABLE lessonbook_half (id TEXT)")
        connection.exec_driver_sql("ALTER TABLE lessonbook_missing ADD COLUMN id TEXT")

    next_migration(broken)
    with pytest.raises(StoreError, match="lessonbook_missing"):
        Store(target)
    with store.read() as connection:
        assert stored_format(connection) == latest_format() - 1
        assert not inspect(connection).has_table("lessonbook_half")


@pytest.mark.parametrize("durable", [True, False])
@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt, StoreError])
def test_a_write_is_all_or_nothing(store, failure, durable):
    with pytest.raises(failure), store.write(durable=durable) as connection:
        write_meta(connection, "half", True)
        if failure is StoreError:
            connection.exec_driver_sql("INSERT INTO lessonbook_meta VALUES ('half', 'twice')")
        raise failure
    with store.write() as connection:
        count_up(connection)
    assert (value_of(store, "half"), value_of(store, "count")) == (None, 1)


def test_writers_that_read_and_then_write_lose_no_update(store, target):
    def count(_):
        with closing(Store(target)) as own:
            for _ in range(15):
                with own.write(durable=False) as connection:
                    count_up(connection)

    at_once(count, 4)
    assert value_of(store, "count") == 60


def test_a_reader_passes_a_writer_and_a_snapshot_keeps_its_moment(store):
    with store.snapshot() as earlier:
        assert read_meta(earlier, "count") is None
        with store.write() as connection:
            count_up(connection)
            assert value_of(store, "count") is None
        assert (read_meta(earlier, "count"), value_of(store, "count")) == (None, 1)


def test_a_write_gives_up_on_a_lock_that_is_never_released(store, target, monkeypatch):
    for module in (engines, database):
        monkeypatch.setattr(module, "LOCK_WAIT_SECONDS", 0.2)
    with closing(Store(target)) as other:
        with store.write(), pytest.raises(StoreError, match="lock"), other.write():
            pass
        with other.write() as connection:
            count_up(connection)
    assert value_of(store, "count") == 1


def test_an_index_misses_no_change_when_a_later_writer_tries_to_commit_first(store, context, target):
    matcher = LessonIndex(store)

    def add(connection, name):
        lesson = Lesson(name, f"Lesson {name}.", None, EVERYONE, always=True)
        save_new(Transaction(context, connection), lesson, "taught", "owner")

    def overtake(other):
        with other.write() as connection:
            add(connection, "quick")

    with closing(Store(target)) as other, ThreadPoolExecutor(1) as thread:
        with store.write() as connection:
            add(connection, "slow")
            overtaking = thread.submit(overtake, other)
            time.sleep(0.3)
            matcher.refresh(None)
            assert not overtaking.done()
        overtaking.result(60)
    matcher.refresh(None)
    assert sorted(matcher.always(OWNER)) == ["quick", "slow"]


def test_an_index_that_refreshes_among_busy_writers_ends_with_every_lesson(store, target):
    matcher, added = LessonIndex(store), []

    def work(number):
        with Lessonbook(target) as book:
            for count in range(10):
                added.append(book.add_lesson(f"Rule {number}-{count}.", always=True).id)
                matcher.refresh(None)

    at_once(work, 4)
    assert len(added) == 40
    assert sorted(matcher.always(OWNER)) == sorted(added)


def test_a_newer_store_is_refused_at_open_and_while_open(store, target):
    with store.write() as connection:
        write_meta(connection, "format", latest_format() + 1)
    with pytest.raises(StoreTooNewError, match="Update the lessonbook package"):
        Store(target)
    with pytest.raises(StoreTooNewError, match="Update the lessonbook package"), store.write():
        pass


@pytest.mark.postgres
def test_connections_are_bounded_and_end_with_the_store(postgres, postgres_url):
    name = postgres_url.rpartition("/")[2]

    def sessions():
        return postgres.execute(f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{name}'")[0][0]

    def read(_):
        with store.read() as connection:
            return connection.exec_driver_sql("SELECT pg_backend_pid(), pg_sleep(0.05)").scalar()

    with closing(Store(postgres_url)) as store:
        assert len({read(number) for number in range(3)}) == 1
        assert len(set(at_once(read, 24))) <= engines.MAX_CONNECTIONS
        assert sessions()
    deadline = time.monotonic() + 30
    while sessions():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.postgres
def test_idle_connections_that_the_server_cut_are_replaced_without_an_error(postgres, postgres_url):
    with closing(Store(postgres_url)) as store:
        with ExitStack() as held:
            for _ in range(engines.MAX_CONNECTIONS):
                held.enter_context(store.read())
        ours = f"datname = '{postgres_url.rpartition('/')[2]}' AND application_name = 'lessonbook'"
        cut = postgres.execute(f"SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE {ours}")
        assert len(cut) == engines.KEPT_CONNECTIONS
        assert at_once(lambda _: value_of(store, "format"), 8) == [latest_format()] * 8


@pytest.mark.postgres
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://stranger:hunter2@{server}/postgres",
        "postgresql://postgres:hunter2@{server}/missing",
        "postgres://postgres@{server}/missing?password=hunter2",
        "postgresql://postgres:hunter2@{server}/postgres?no_such_option=1",
        "postgresql://postgres:at@127.0.0.1:{port}/hunter2@{server}/postgres",
        "postgresql://postgres:hunter2@{server}x/postgres",
        "postgresql:/postgres:hunter2@{server}/postgres",
        "host=127.0.0.1 port={port} password=hunter2",
        "mysql://postgres:hunter2@{server}/postgres",
    ],
)
def test_a_password_is_in_no_message_and_no_file_name(postgres, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(LessonbookError) as caught:
        Store(url.format(server=f"127.0.0.1:{postgres.port}", port=postgres.port))
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert not list(tmp_path.iterdir())


@pytest.mark.postgres
def test_the_location_that_is_shown_hides_the_password(postgres_url):
    with closing(Store(postgres_url.replace("postgres@", "postgres:hunter%402@"))) as store:
        assert "hunter" not in store.location
        assert store.location.endswith(postgres_url.partition("@")[2])


def test_a_failed_query_does_not_quote_a_users_words(store):
    with pytest.raises(StoreError) as caught, store.write() as connection:
        connection.execute(METADATA.tables["lessonbook_meta"].insert(), {"key": "format", "value": "my secret"})
    assert "my secret" not in str(caught.value)


@pytest.mark.parametrize("bad", ["", "  ", None, 3])
def test_a_target_that_is_no_path_or_url_is_refused(bad):
    with pytest.raises(InvalidInputError, match="must be a path"):
        Store(bad)


def test_without_create_nothing_is_made(target):
    with pytest.raises(StoreError, match=r"no (Lessonbook )?store"):
        Store(target, create=False)
    assert not Path(target).exists()


def test_a_closed_store_says_so(store):
    store.close()
    with pytest.raises(StoreError, match="closed"):
        value_of(store, "format")


def test_a_file_in_rollback_mode_such_as_a_restored_backup_gets_its_write_ahead_log_back(tmp_path):
    Store(tmp_path / "a.db").close()
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.execute("PRAGMA journal_mode=DELETE")
    Store(tmp_path / "a.db").close()
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_sqlites_options_are_passed_by_name_as_python_3_13_wants(tmp_path, monkeypatch):
    connect, opened = sqlite3.connect, []

    def by_name(database, **options):
        opened.append(database)
        return connect(database, **options)

    monkeypatch.setattr(sqlite3, "connect", by_name)
    Store(tmp_path / "a.db").close()
    assert tmp_path / "a.db" in opened


def test_a_write_to_a_removed_file_is_not_acknowledged(tmp_path):
    with Lessonbook(tmp_path / "a.db") as book:
        (tmp_path / "a.db").unlink()
        with pytest.raises(StoreError, match="was removed"):
            book.add_lesson("Invoices are in EUR.")


def test_a_write_goes_to_the_file_that_has_taken_the_place_of_a_removed_one(tmp_path):
    with Lessonbook(tmp_path / "a.db") as book:
        book.add_lesson("Dates are ISO.")
        for file in tmp_path.glob("a.db*"):
            file.unlink()
        with Lessonbook(tmp_path / "a.db") as other:
            other.add_lesson("Weights are in kilograms.")
            book.add_lesson("Invoices are in EUR.")
    with Lessonbook(tmp_path / "a.db") as book:
        assert [lesson.text for lesson in book.lessons()] == ["Weights are in kilograms.", "Invoices are in EUR."]


def test_a_scripts_clock_and_settings_expire_nothing_of_other_peoples(target):
    with Lessonbook(target, clock=lambda: time.time() - 2 * 86_400) as book, closing(Store(target)) as store:
        with store.write() as connection:
            write_settings(connection, Settings())
        lesson = book.add_lesson("Invoices are in EUR.", user="ann")
        reply = book.inject_for("Invoices in EUR", "m", user="ann")
        book.delete_lesson(lesson)
        own = Settings(keep_unrated_days=1)
        with DeterministicRun(1, time.time() + 40 * 86_400), Lessonbook(target, settings=own) as script:
            script.inject_for("Anything", "m")
        book.restore_lesson(lesson)
        book.report_outcome(reply, True)
        assert book.stats()["ratings"] == 1


def test_notices_that_do_not_fit_on_a_screen_wait_for_the_next_chat(store):
    texts = [f"News {number}" for number in range(MAX_NOTICES_AT_ONCE + 3)]
    with store.write() as connection:
        for text in texts:
            leave_notice(connection, store.now(), "ann", text, text)
        first, second, third = (take_notices(connection, User("ann")) for _ in range(3))
    assert (len(first), sorted(first + second), third) == (MAX_NOTICES_AT_ONCE, texts, [])
