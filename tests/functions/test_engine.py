"""The short Filter and Event function, and the engine that they reach in the Action."""

import asyncio
import json
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from tests.production.support import EUR, INVOICE, METRIC, PARCEL, settle, together
from tests.support.functions import ROOT, Conversation, call_hook, load_function, request_with, toasts, whole
from tests.support.provider import hashed_words

NGINX_LIMIT = 2**20


def test_the_filter_and_the_event_function_are_short_and_the_action_passes_a_default_nginx():
    assert max((ROOT / name).stat().st_size for name in ("filter_lessons.py", "event_sync.py")) < 40_000
    form = {"id": "x" * 100, "name": "x" * 100, "meta": {"description": "x" * 500}}
    assert len(json.dumps({**form, "content": (ROOT / "action_feedback.py").read_text("utf-8")})) < NGINX_LIMIT


def ask(lessons_filter, role="admin"):
    """Returns what the model would get, and the toasts."""
    events, body = [], {"model": "alpha", "messages": [{"role": "user", "content": INVOICE}]}

    async def emit(event):
        events.append(event)

    sent = asyncio.run(
        call_hook(lessons_filter.inlet, body, __user__={"id": role, "role": role}, __event_emitter__=emit)
    )
    return sent["messages"][0]["content"], toasts(events)


@pytest.mark.parametrize("order", [1, -1])
def test_outside_a_host_loading_the_two_files_is_enough(book, order):
    book.add_lesson(EUR, INVOICE)
    loaded = {name: load_function(name) for name in ("filter_lessons.py", "action_feedback.py")[::order]}
    loaded["filter_lessons.py"].valves.time_budget_ms = 30_000
    assert EUR in ask(loaded["filter_lessons.py"])[0]


def test_with_no_action_a_chat_goes_ahead_and_only_an_admin_is_told_what_to_paste(book):
    book.add_lesson(EUR, INVOICE)
    lessons_filter = load_function("filter_lessons.py")
    assert ask(lessons_filter, "user") == (INVOICE, [])
    text, [told] = ask(lessons_filter)
    assert text == INVOICE and "The Action is missing" in told and "paste action_feedback.py" in told
    assert ask(lessons_filter) == (INVOICE, [])


def test_an_action_of_another_version_is_not_used(book):
    book.add_lesson(EUR, INVOICE)
    load_function("action_feedback.py").engine.version = "9.0.0"
    text, [told] = ask(load_function("filter_lessons.py"))
    assert text == INVOICE and "The Action is version 9.0.0" in told


def test_a_host_with_no_request_hook_gets_the_lessons_and_the_status_line_in_inlet(new_worker, book):
    book.add_lesson(EUR, INVOICE)
    sent = new_worker(host_version=(0, 10, 0)).ask(INVOICE)
    assert EUR in sent.text and [event["data"]["description"] for event in sent.events] == ["Using 1 lesson"]


def test_chats_that_are_stuck_in_the_store_go_ahead_and_later_ones_get_their_lessons(worker, book):
    book.add_lesson(EUR, INVOICE)
    worker.ask(INVOICE)
    freed, habits_of = threading.Event(), worker.module.habits_of
    worker.module.habits_of = lambda *arguments: freed.wait(60) and habits_of(*arguments)
    worker.set_valves(time_budget_ms=200)
    chats, _ = together(worker, *(worker.send(INVOICE) for _ in range(20)))
    freed.set()
    assert all(chat.untouched for chat in chats)
    worker.set_valves(time_budget_ms=30_000)
    assert EUR in worker.ask(INVOICE).text


@pytest.mark.parametrize("kind", ["saved", "api"])
def test_a_chats_stored_state_grows_in_proportion_to_its_length(worker, book, path, kind):
    book.add_lesson("Be brief.", always=True)
    chat, sizes = Conversation(worker, kind), []
    for number in range(1, 121):
        chat.say(f"Tell me fact number {number}")
        if number in (60, 120):
            settle(worker)
            with closing(sqlite3.connect(path)) as store:
                sizes += store.execute("SELECT sum(length(blocks)) FROM lessonbook_chat_states").fetchone()
    assert 0 < sizes[1] < 2.3 * sizes[0]
    assert chat.is_one_growing_request()


def test_editing_an_early_message_of_a_long_chat_keeps_the_lessons_of_the_turns_before_it(worker, book):
    book.add_lesson(EUR, INVOICE)
    book.add_lesson(METRIC, PARCEL)
    chat = Conversation(worker)
    for text in (INVOICE, "The work was a new logo", PARCEL, *(f"Tell me fact number {n}" for n in range(12))):
        chat.say(text)
    edited = whole(chat.say("The work was a new website", at=1))
    assert EUR in edited and METRIC not in edited


def test_after_a_slow_start_a_late_embedder_leaves_time_for_words(new_worker):
    answering = asyncio.Event()

    async def embed(texts, prefix=None, user=None):
        await answering.wait()
        return [hashed_words("bag", text, 64) for text in texts]

    answering.set()
    worker = new_worker(request_with(embed))
    worker.teach(INVOICE, EUR)
    settle(worker)
    answering.clear()
    begin_turn = worker.module.begin_turn
    worker.module.begin_turn = lambda *given, **named: time.sleep(2) or begin_turn(*given, **named)
    worker.set_valves(time_budget_ms=4_500)
    assert EUR in worker.ask(f"{INVOICE} today").text
    answering.set()


def test_a_users_own_num_ctx_does_not_enlarge_a_window_that_the_back_end_lists(worker, book):
    book.add_lesson(EUR, INVOICE)
    sent = worker.ask(INVOICE, listed={"max_model_len": 8192}, extra={"num_ctx": 32_768})
    assert sent.metadata["lessonbook"]["window"]["tokens"] == 8192
