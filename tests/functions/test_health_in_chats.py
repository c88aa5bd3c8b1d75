"""What chats tell the health report, with the generated Filter."""

import asyncio
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import Engine, event

from lessonbook.app.context import open_context
from lessonbook.openwebui.page.insights import health_report
from lessonbook.records.actors import OWNER
from lessonbook.store.notices import leave_notice
from lessonbook.version import __version__
from tests.production.support import EUR, INVOICE, eventually, settle
from tests.support.functions import request_with, toasts
from tests.support.provider import hashed_words


class Embedder:
    """`fault` makes its answer from the texts, or raises. While `gate` is closed, its calls hang."""

    def __init__(self):
        self.fault, self.gate = None, asyncio.Event()
        self.gate.set()

    async def __call__(self, texts, prefix=None, user=None):
        await self.gate.wait()
        return (self.fault and self.fault(texts)) or [hashed_words("bag", text, 64) for text in texts]


def refuse(texts):
    raise ConnectionError(f"402 Out of credit for api_key=abc123, input {texts[0]!r}")


@pytest.fixture
def embedder():
    return Embedder()


@pytest.fixture
def health(path):
    def read(worker=None):
        """With a worker, its embedder is asked as the page does it."""
        embedder = {"name": "test-embedder", "problem": ""}
        if worker:
            seconds = worker.filter.valves.time_budget_ms / 1000
            embedder = worker.runner.run(worker.engine.chooser.embedder_state(worker.request.app, seconds))
        context = open_context(path)
        with closing(context.store):
            report = health_report(context, OWNER, embedder, {"filter_lessons.py": __version__})
        return report | {"checks": {one["check"]: one for one in report["findings"]}}

    return read


def chat(worker, prompt=INVOICE, **options):
    sent = worker.ask(prompt, **options)
    settle(worker)
    return sent


@pytest.fixture
def taught(new_worker, embedder):
    worker = new_worker(request_with(embedder))
    worker.teach(INVOICE, EUR)
    chat(worker)
    return worker


def test_health_shows_a_failing_embedder_and_its_recovery(taught, embedder, health):
    faults = {
        "402 Out of credit": refuse,
        "nothing but zeros": lambda texts: [[0.0] * 64 for _ in texts],
        "finite numbers": lambda texts: [None],
    }
    for words, embedder.fault in faults.items():
        assert EUR in chat(taught, f"{INVOICE} today").text  # Word for word, it would need no matching.
        [warning] = health(taught)["warnings"]
        assert words in warning
        embedder.fault = None
        assert health(taught)["warnings"] == []
    assert health()["chats_today"] == {"embedder": 3}


def test_the_embedders_error_keeps_no_prompt_and_no_key(taught, embedder, health, stored_bytes):
    embedder.fault = refuse
    for prompt in ("Bill zanzibar", "Make an invoice for the zanzibar work"):
        chat(taught, prompt)
        problem = health(taught)["embedder"]["problem"]
        assert "Out of credit" in problem and "abc123" not in problem
        assert b"zanzibar" not in stored_bytes() and b"abc123" not in stored_bytes()


def test_a_late_embedder_is_told_from_a_failing_one(taught, embedder, health):
    embedder.gate.clear()
    taught.set_valves(time_budget_ms=100)
    taught.runner.get_loop().call_later(0.5, embedder.gate.set)
    assert "time_budget_ms" in health(taught)["checks"]["embedder"]["fix"]
    taught.set_valves(time_budget_ms=30_000)
    assert health(taught)["embedder"]["problem"] == ""


def test_an_embedder_that_takes_prompts_and_refuses_batches_has_not_recovered(new_worker, embedder, health):
    embedder.fault = lambda texts: len(texts) > 1 and refuse(texts)
    worker = new_worker(request_with(embedder))
    worker.teach(INVOICE, EUR)
    chat(worker)
    assert "Out of credit" in health(worker)["embedder"]["problem"]
    embedder.fault = None
    worker.runner.run(worker.engine.chooser.catch_up(worker.request.app))  # As "Retry now" does.
    settle(worker)
    assert health(worker)["embedder"]["problem"] == ""


def test_a_chat_that_changes_nothing_writes_nothing_about_health(taught, embedder):
    writes = []

    def note(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO lessonbook_meta"):
            writes.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        chat(taught)
        assert writes == []
        embedder.fault = refuse
        chat(taught)
        assert writes
    finally:
        event.remove(Engine, "before_cursor_execute", note)


def test_chats_lost_while_the_store_was_away_add_up_over_workers(new_worker, path, health):
    path.write_text("Notes, and no database.\n" * 500)
    workers = [new_worker(), new_worker()]
    for worker in (*workers, workers[0]):
        assert chat(worker).untouched
    chat(workers[0], valves={"enabled": False})
    path.unlink()
    for worker in workers * 2:
        chat(worker)
    report = health()
    assert report["chats_today"] == {"store": 3}
    assert "3 chats went without lessons because the store failed" in report["checks"]["chats"]["detail"]
    assert "not a database" in report["last_error"]["cause"] and report["warnings"] == []


def test_the_latest_error_is_shown_even_if_it_is_a_repeat_and_until_a_chat_goes_well(taught, health):
    module, read_request = taught.module, taught.module.read_request
    for error in (ValueError("Aardvark"), module.OutOfTimeError(), ValueError("Zebra"), ValueError("Aardvark")):

        async def fail(*_, error=error):
            raise error

        module.read_request = fail
        chat(taught)
    checks = health()["checks"]
    assert "Aardvark" in checks["last error"]["detail"] and checks["last error"]["state"] == "warning"
    assert health()["chats_today"] == {"error": 3, "time": 1}
    module.read_request = read_request
    chat(taught)
    assert health()["warnings"] == []


def test_a_chat_whose_record_is_refused_is_not_counted_as_without_lessons(taught, path, health):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(
            "CREATE TRIGGER no BEFORE INSERT ON lessonbook_replies BEGIN SELECT RAISE(FAIL, 'Full'); END"
        )
    assert EUR in chat(taught).text
    assert health()["chats_today"] == {} and health()["checks"]["last error"]["state"] == "warning"


def test_a_chat_that_nobody_watches_uses_up_no_notice(worker, path, health):
    async def alone(*_):
        return False

    worker.module.several_people_read = alone  # A sub-agent of the user's own chat, which only a host can tell.
    context = open_context(path)
    with closing(context.store), context.writing() as tx:
        leave_notice(tx.connection, tx.now, "ann", "topic", "Your lesson was approved.")
    for unwatched in ({"automation_id": "nightly"}, {"internal": True}, {"session_id": None}):
        assert toasts(chat(worker, **unwatched).events) == []
    assert toasts(chat(worker).events) == ["Your lesson was approved."]
    assert toasts(chat(worker).events) == [] and health()["last_error"] is None


def test_the_book_button_says_so_when_a_security_policy_disables_it(worker, monkeypatch):
    sent = worker.ask(INVOICE)
    assert [event["type"] for event in worker.click("lessons", sent)] == ["execute"]
    monkeypatch.setenv("CONTENT_SECURITY_POLICY", "script-src 'self' 'unsafe-inline'")
    [told] = toasts(worker.click("lessons", sent))
    assert "content security policy" in told and "/lessonbook" in told


def test_once_health_finds_the_embedder_well_chats_ask_it_while_an_earlier_call_still_hangs(taught, embedder, health):
    working, hanging = embedder.gate, asyncio.Event()
    embedder.gate = hanging
    taught.set_valves(time_budget_ms=1_500)
    eventually(lambda: chat(taught) and health()["chats_today"].get("embedder"))
    embedder.gate, before = working, health()["chats_today"]
    taught.set_valves(time_budget_ms=30_000)
    assert health(taught)["embedder"]["problem"] == ""
    chat(taught)
    assert health()["chats_today"] == before
    hanging.set()


def tried(worker):
    """Whether "Try a prompt" finds the lesson, and whether it says that it matched on words only."""
    module = worker.module
    visit = SimpleNamespace(request=worker.request, runtime=worker.engine.runtime, chooser=worker.engine.chooser)
    outcome = worker.runner.run(module._outcome_of(visit, module.InjectionRequest("", INVOICE, module.User("ann")), ""))
    return EUR in outcome["text"], outcome["words_only"]


def test_trying_a_prompt_says_when_the_embedder_fails(taught, embedder):
    assert tried(taught) == (True, False)
    embedder.fault = refuse
    assert tried(taught) == (True, True)


def test_trying_a_prompt_says_so_of_an_embedder_that_has_never_worked(new_worker, embedder):
    embedder.fault = refuse
    worker = new_worker(request_with(embedder))
    worker.teach(INVOICE, EUR)
    assert tried(worker) == (True, True)
