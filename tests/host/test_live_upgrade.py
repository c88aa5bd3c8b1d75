"""From release 1.1.0's three functions to today's, one at a time, on a host where people go on chatting."""

import sqlite3
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from lessonbook.cli.installer import FUNCTION_FILES, function_source
from tests.support.functions import ROOT
from tests.support.host import ACTION, EVENT, FILTER, PATIENT, Host, wait_until
from tests.support.host_facts import LESSON, QUESTION, is_stored, ratings_of, texts_of

FUNCTIONS = "/api/v1/functions"
VALVES = {FILTER: {**PATIENT, "top_k": 3, "redact_patterns": r"ACME-\d+"}, ACTION: {"sharing": "review"}}
SHARED, PROPOSED, COMMENTED = "Sign letters as Wombat Ltd.", "Weights are in kilograms.", "Dates are in ISO 8601."
KEPT = {
    "lessons": "id, text, user_id, audience, status, always, source_id, created_at, judged_since",
    "ratings": "user_id, reply_id, up, reason, verdicts, at, feedback_id, counted",
    "replies": "id, user_id, model, chat_id, at, rated",
    "cues": "id, lesson_id, user_id, kind, text, chat_id",
    "history": "lesson_id, position, event, text",
    "votes": "user_id, reply_id, lesson_id, up",
}


def form_of(function, content):
    return {"id": function, "name": function, "content": content, "meta": {"description": "Lessonbook"}}


def install_release(host):
    with tarfile.open(ROOT / "tests/release/v1_1_0/functions.tar.xz") as files:
        for function, name in FUNCTION_FILES.items():
            host.admin.post(f"{FUNCTIONS}/create", form_of(function, files.extractfile(name).read().decode()))
            for switch in ["toggle"] if function == EVENT else ["toggle", "toggle/global"]:
                host.admin.post(f"{FUNCTIONS}/id/{function}/{switch}")
    for function, values in VALVES.items():
        host.admin.post(f"{FUNCTIONS}/id/{function}/valves/update", values)
    host.refresh_models()


def update(host, function):
    host.admin.post(f"{FUNCTIONS}/id/{function}/update", form_of(function, function_source(function)))


def selected(host, query):
    """By plain SQL, since opening the store with today's code would migrate it."""
    with closing(sqlite3.connect(host.store_target, timeout=60)) as store:
        return set(store.execute(query))


def facts(host):
    return {table: selected(host, f"SELECT {columns} FROM lessonbook_{table}") for table, columns in KEPT.items()}


def stored_format(host):
    return selected(host, "SELECT value FROM lessonbook_meta WHERE key = 'format'").pop()[0]


def page(user, route, **fields):
    return user.post(f"/lessonbook/api/{route}", fields)


def fill(host, ann):
    """Returns the proposal that waits."""
    assert ann.teach(ann.ask(QUESTION), LESSON).toasts[0].startswith("Lesson saved")
    ann.press("up", ann.ask(QUESTION))
    ann.rate_natively(ann.ask("Format the date of the meeting"), -1, comment=COMMENTED, reason="too_verbose")
    wait_until(lambda: (COMMENTED,) in selected(host, "SELECT text FROM lessonbook_lessons"), "the comment's lesson")
    page(host.admin, "add", text=SHARED, always=True, audience="everyone")
    page(ann, "add", text=PROPOSED, audience="everyone")
    [(proposal,)] = selected(host, "SELECT id FROM lessonbook_lessons WHERE status = 'proposed'")
    return proposal


@contextmanager
def chatting(user):
    """Yields a function that waits for two more replies, so that one was begun after the call."""
    replies, stop = [], threading.Event()

    def chat():
        while not stop.is_set():
            replies.append(user.ask(f"Tell me fact number {len(replies)}"))

    def goes_on():
        wanted = len(replies) + 2
        wait_until(lambda: len(replies) >= wanted or running.done(), "more chats")

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(chat)
        try:
            yield goes_on
        finally:
            stop.set()
    running.result()
    assert [reply for reply in replies if reply.error or not reply.text] == []


def sent_for(provider, user, prompt):
    user.ask(prompt)
    return next(call.prompt for call in reversed(provider.calls_of()) if call.prompt.endswith(prompt))


@pytest.mark.slow
def test_no_chat_fails_and_nothing_is_lost(tmp_path, provider, host_python):
    with Host(tmp_path, provider, embedder="provider", python=host_python) as host:
        install_release(host)
        ann, bob, cat = (host.add_user() for _ in range(3))
        cat.set_valves(FILTER, enabled=False)
        proposal = fill(host, ann)
        late, changed_her_mind, doomed = (ann.ask(text) for text in ("Name a tree", "Name a fish", "Draw a numbat"))
        ann.teach(doomed, "Drawings are in ink.")
        before = facts(host)
        assert all(before.values()) and stored_format(host) == "2"

        with chatting(bob) as goes_on:
            goes_on()
            update(host, EVENT)
            ann.rate_natively(late, -1, comment="Trees get Latin names.")  # It waits for the new Action.
            goes_on()
            assert stored_format(host) == "2" and LESSON in sent_for(provider, ann, QUESTION)
            update(host, ACTION)
            assert ann.press("up", changed_her_mind).toasts[0].startswith("Thumbs-up saved")
            goes_on()
            update(host, FILTER)
            goes_on()
            assert stored_format(host) != "2" and LESSON in sent_for(provider, ann, QUESTION)

        wait_until(lambda: "Trees get Latin names." in texts_of(ann), "the comment's lesson", timeout=120)
        assert texts_of(ann).count("Trees get Latin names.") == texts_of(ann).count(COMMENTED) == 1
        assert (ratings_of(ann)[late.id], ratings_of(ann)[changed_her_mind.id]) == (False, True)
        after, rated_since = facts(host), {late.id, changed_her_mind.id}
        lost = {table: [row for row in before[table] - after[table] if row[0] not in rated_since] for table in KEPT}
        assert lost == {table: [] for table in KEPT}

        for function, values in VALVES.items():
            assert host.admin.get(f"{FUNCTIONS}/id/{function}/valves").items() >= values.items()
        assert SHARED not in sent_for(provider, cat, "Write a letter")
        read = host.admin.get(f"/lessonbook/api/lesson?id={proposal}")
        page(host.admin, "approve", id=proposal, seen_at=read["updated_at"])
        assert all(text in sent_for(provider, bob, "Give the weights in kilograms") for text in (SHARED, PROPOSED))
        assert is_stored(host, "numbat")
        ann.delete(f"/api/v1/chats/{doomed.chat_id}")
        wait_until(lambda: not is_stored(host, "numbat"), "the old chat's prompt to go")
