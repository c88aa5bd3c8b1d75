"""A store that is locked, stopped or frozen. Each fault lasts until the test ends it, so order is what is shown."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import pytest
from sqlalchemy import select

from lessonbook import Lessonbook
from lessonbook.store.engines import LOCK_WAIT_SECONDS
from lessonbook.store.notices import leave_notice
from lessonbook.store.tables import REPLIES
from tests.production.support import EUR, INVOICE, METRIC, PARCEL, PATIENT_MS, said, saved, settle, together
from tests.support.functions import call_hook
from tests.support.postgres import Postgres

BUDGET_MS = 300
# Far above the budget, for a busy machine; far below any wait on the store.
MARGIN_SECONDS = LOCK_WAIT_SECONDS / 3


def assert_chats_go_ahead(worker, count=20):
    """More chats at once than the Filter has threads."""
    worker.set_valves(time_budget_ms=BUDGET_MS)
    chats, seconds = together(worker, *(worker.send(INVOICE, role="admin") for _ in range(count)))
    worker.set_valves(time_budget_ms=PATIENT_MS)
    assert all(chat.text.endswith(INVOICE) for chat in chats)
    assert seconds < MARGIN_SECONDS
    return chats


def shorten(worker, **constants):
    for name, value in constants.items():
        assert hasattr(worker.module, name)
        setattr(worker.module, name, value)


@contextmanager
def write_lock_held(target):
    """Another process holds the write lock for the length of the block."""
    if target.startswith("postgresql"):
        connect = "import psycopg; held = psycopg.connect(sys.argv[1])"
        lock = "SELECT pg_advisory_xact_lock(x'6C6573736F6E'::bigint)"
    else:
        connect, lock = "import sqlite3; held = sqlite3.connect(sys.argv[1])", "BEGIN EXCLUSIVE"
    command = [sys.executable, "-uc", f"import sys; {connect}; held.execute({lock!r}); print(); sys.stdin.read()"]
    with subprocess.Popen([*command, target], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield


def test_chats_get_their_lessons_while_another_process_holds_the_write_lock(worker_on, target, store):
    worker = worker_on(target)
    assert saved(worker.teach(INVOICE, EUR))
    with write_lock_held(target):
        assert_chats_go_ahead(worker)
        [chat], seconds = together(worker, worker.send(INVOICE))
        assert EUR in chat.text and seconds < MARGIN_SECONDS
        with store.read() as connection:
            assert chat.id not in connection.scalars(select(REPLIES.c.id)).all()
    settle(worker)
    assert "counts for 1 lesson" in said(worker.click("up", chat))


def test_teaching_waits_for_the_write_lock_without_holding_up_the_event_loop(worker_on, target):
    worker = worker_on(target)
    chat = worker.ask(INVOICE)
    settle(worker)
    with write_lock_held(target):
        teaching = worker.runner.get_loop().create_task(worker.press("down", chat, EUR))
        assert_chats_go_ahead(worker)
        assert not teaching.done()
    assert saved(worker.runner.get_loop().run_until_complete(teaching))


def test_teaching_names_a_lock_that_is_held_too_long(worker_on, target):
    worker = worker_on(target)
    chat = worker.ask(INVOICE)
    settle(worker)
    shorten(worker, LOCK_WAIT_SECONDS=0.2)
    with write_lock_held(target):
        told = said(worker.click("down", chat, EUR))
    shorten(worker, LOCK_WAIT_SECONDS=LOCK_WAIT_SECONDS)
    assert "Not saved" in told and any(cause in told for cause in ("database is locked", "lock timeout", "is busy"))
    assert saved(worker.click("down", chat, EUR))


def test_a_rating_that_overtakes_the_record_of_its_reply_is_credited_later(worker_on, target):
    worker, stall = worker_on(target), threading.Event()
    assert saved(worker.teach(INVOICE, EUR))
    settle(worker)
    worker.engine._chats._recorder._thread.submit(stall.wait, 60)
    assert "no record of this reply" in said(worker.click("up", worker.ask(INVOICE)))
    stall.set()
    settle(worker)
    restarted = worker_on(target)
    restarted.click("down", restarted.ask(PARCEL))
    settle(restarted)
    with Lessonbook(target) as book:
        assert [(lesson.ups, lesson.downs) for lesson in book.lessons()] == [(1, 0)]


def test_a_record_outlasts_several_waits_for_the_lock(worker_on, target):
    worker = worker_on(target)
    assert saved(worker.teach(INVOICE, EUR))
    settle(worker)
    shorten(worker, LOCK_WAIT_SECONDS=0.05)
    with write_lock_held(target):
        chats = [worker.ask(INVOICE) for _ in range(3)]
    shorten(worker, LOCK_WAIT_SECONDS=LOCK_WAIT_SECONDS)
    settle(worker)
    assert all("counts for 1 lesson" in said(worker.click("up", chat)) for chat in chats)


def test_a_browser_connection_that_hangs_does_not_hold_up_the_chat(worker_on, target, store):
    worker = worker_on(target)
    assert saved(worker.teach(INVOICE, EUR))
    settle(worker)
    with store.write() as connection:
        leave_notice(connection, store.now(), "ann", "topic", "News.")

    async def hang(_event):
        await asyncio.Event().wait()

    worker.set_valves(time_budget_ms=5_000)
    worker.module._TAB_SECONDS = 3
    body = {"model": "alpha", "messages": [{"role": "user", "content": INVOICE}]}
    metadata = {"chat_id": "chat", "message_id": "reply", "session_id": "tab"}
    for hook in (worker.filter.inlet, worker.filter.request, worker.filter.outlet):
        called = call_hook(hook, body, __user__={"id": "ann"}, __metadata__=metadata, __event_emitter__=hang)
        assert worker.runner.run(asyncio.wait_for(called, MARGIN_SECONDS)) is body
    assert EUR in body["messages"][0]["content"]


def test_records_that_wait_too_long_for_the_store_are_dropped_and_logged(worker_on, tmp_path, caplog):
    worker = worker_on(tmp_path / "lessons.db")
    worker.ask(INVOICE)
    settle(worker)
    shorten(worker, LOCK_WAIT_SECONDS=0.1)
    worker.module._STALE_SECONDS = 0.5
    with write_lock_held(str(tmp_path / "lessons.db")):
        worker.ask(INVOICE)
        settle(worker)
    assert "replies are not being recorded" in caplog.text


@pytest.fixture(scope="module")
def server():
    with Postgres() as own:
        yield own


@contextmanager
def frozen(server):
    """SIGSTOP for the server and its sessions. Its sockets stay open, and the kernel goes on acknowledging."""
    sessions = server.execute("SELECT pid FROM pg_stat_activity WHERE application_name = 'lessonbook'")
    pids = [int((server.data / "postmaster.pid").read_text().split()[0]), *(pid for (pid,) in sessions)]

    def signal_all(number):
        for pid in pids:
            with suppress(ProcessLookupError):  # A session that was just closing.
                os.kill(pid, number)

    try:
        signal_all(signal.SIGSTOP)
        yield
    finally:
        signal_all(signal.SIGCONT)


@pytest.mark.postgres
def test_a_server_that_stops_and_comes_back(server, worker_on):
    url = server.new_database().replace("postgres@", "postgres:hunter2@")
    running, starting = worker_on(url), worker_on(url)
    assert saved(running.teach(INVOICE, EUR))
    settle(running)
    server.stop("immediate")
    try:
        for worker in (running, starting):
            assert all(chat.untouched for chat in assert_chats_go_ahead(worker))
            told = said(worker.teach(PARCEL, METRIC))
            assert "Not saved" in told and "connection" in told and "hunter2" not in told
            settle(worker)
    finally:
        server.start()
    assert saved(starting.teach(PARCEL, METRIC))
    assert EUR in starting.ask(INVOICE).text
    assert METRIC in running.ask(PARCEL).text


@pytest.mark.postgres
def test_a_restart_between_two_chats_goes_unnoticed(server, worker_on, caplog):
    worker = worker_on(server.new_database())
    assert saved(worker.teach(INVOICE, EUR))
    settle(worker)
    server.restart()
    assert EUR in worker.ask(INVOICE).text
    assert saved(worker.teach(PARCEL, METRIC))
    assert not caplog.records


@pytest.mark.postgres
def test_a_lesson_typed_as_the_server_goes_away_is_offered_back_and_then_saved(server, worker_on):
    worker = worker_on(server.new_database())
    chat = worker.ask(INVOICE)
    settle(worker)

    async def answer_after(change):
        change()
        return EUR

    events = worker.click("down", chat, lambda: answer_after(server.stop), lambda: answer_after(server.start))
    assert "not saved" in worker.dialogs[1]["data"]["message"]
    assert worker.dialogs[1]["data"]["requestedSchema"]["properties"]["lesson"]["default"] == EUR
    assert saved(events)


@pytest.mark.postgres
def test_a_server_that_freezes_and_thaws(server, worker_on):
    url = server.new_database()
    worker = worker_on(url)
    assert saved(worker.teach(INVOICE, EUR))
    chat = worker.ask(PARCEL)
    settle(worker)
    patience, worker.module.MAX_SILENCE_SECONDS = worker.module.MAX_SILENCE_SECONDS, 0.3
    with frozen(server):
        chats = assert_chats_go_ahead(worker)
        assert all(chat.untouched for chat in chats)
        assert any("time_budget_ms" in said(chat.events) for chat in chats)
        told = said(worker.click("down", chat, METRIC))
        assert "Not saved" in told and "timeout" in told
        worker.module.MAX_SILENCE_SECONDS = patience
    assert EUR in worker.ask(INVOICE).text
    settle(worker)
    with Lessonbook(url) as book:
        assert [lesson.text for lesson in book.lessons()] == [EUR]
    assert saved(worker.click("down", chat, METRIC))


@pytest.mark.postgres
def test_a_write_that_the_server_freezes_on_fails_and_is_not_applied_later(server, worker_on):
    action = worker_on(server.new_database()).action
    store, module = action.engine.runtime.context().store, action.module
    patience, thaw = module.MAX_SILENCE_SECONDS, frozen(server)
    try:
        with pytest.raises(module.StoreError, match="has not answered"), store.write() as connection:
            module.write_meta(connection, "first", 1)
            thaw.__enter__()
            module.MAX_SILENCE_SECONDS = 0.3
            module.write_meta(connection, "second", 2)
    finally:
        module.MAX_SILENCE_SECONDS = patience
        thaw.__exit__(None, None, None)
    with store.write() as connection:
        assert module.read_meta(connection, "first") is None
