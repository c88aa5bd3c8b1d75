"""More chats at once than the generated Filter can choose for in time."""

import asyncio
import threading
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace

import pytest

from lessonbook.app.context import Context
from lessonbook.app.curate import mute_lesson, pause_lesson
from lessonbook.app.health import read_health
from lessonbook.records.actors import OWNER, User
from lessonbook.store.database import Store
from lessonbook.store.lessons import save_lesson
from lessonbook.store.replies import get_reply
from tests.production.support import EUR, INVOICE, METRIC, PARCEL, eventually, settle, together
from tests.support.functions import request_with
from tests.support.provider import hashed_words

BRITISH, BRIEF = "Answer in British English.", "Be brief."


@contextmanager
def places_taken(worker):
    done = threading.Event()
    others = [worker.filter._chooser._turns.submit(lambda: done.wait(60)) for _ in range(2)]
    eventually(lambda: all(one.running() for one in others))
    try:
        yield done.set
    finally:
        done.set()


@pytest.fixture
def context(path):
    yield Context(store := Store(path))
    store.close()


def test_chats_whose_turn_never_comes_get_their_own_always_lessons_and_a_record(worker, book, context):
    british, brief = book.add_lesson(BRITISH, always=True), book.add_lesson(BRIEF, always=True, user="ann")
    book.add_lesson(METRIC, always=True, models=["beta"])
    book.add_lesson(EUR, trigger=INVOICE)
    mute_lesson(context, User("cy"), british.id)
    worker.ask(PARCEL)
    worker.set_valves(time_budget_ms=1_500)
    worker.filter.module.QUEUE_SHARE = 0.05

    with places_taken(worker):
        chats, _ = together(worker, *(worker.send(INVOICE, user) for user in ("ann", "bob", "cy")))
    settle(worker)

    given = [[text for text in (BRITISH, BRIEF, METRIC, EUR) if text in chat.text] for chat in chats]
    assert given == [[BRITISH, BRIEF], [BRITISH], []]
    with context.reading() as tx:
        replies = [get_reply(tx.connection, chat.id, chat.user["id"]) for chat in chats]
    assert [{one.lesson_id for one in reply.given} for reply in replies] == [
        {british.id, brief.id},
        {british.id},
        set(),
    ]
    assert read_health(context, OWNER).chats_today == {"crowd": 3}

    history = [{"role": "user", "content": INVOICE}, {"role": "assistant", "content": "Here it is."}]
    assert EUR in worker.ask("Add our address", history=history, chat_id=chats[0].metadata["chat_id"]).text


def test_a_chat_with_no_time_left_after_its_choice_still_gets_its_status_line(worker, book):
    book.add_lesson(BRIEF, always=True)
    module = worker.filter.module
    module.host_version, module.several_people_read = lambda: (0, 12, 4), lambda *_: asyncio.sleep(0, False)
    worker.filter._recorder.write = lambda *_: asyncio.Event().wait()
    module.REPORT_SHARE = -1

    sent = worker.ask(PARCEL)
    settle(worker)

    assert [event["data"]["description"] for event in sent.events] == ["Using 1 lesson"]


def test_a_lesson_that_was_paused_a_moment_ago_does_not_go_to_a_crowded_out_chat(worker, book, context):
    british, _ = book.add_lesson(BRITISH, always=True), book.add_lesson(BRIEF, always=True)
    assert BRITISH in worker.ask(PARCEL).text
    pause_lesson(context, OWNER, british.id)
    worker.filter.module.QUEUE_SHARE = 0

    with places_taken(worker):
        text = worker.ask(PARCEL).text

    assert (BRITISH in text, BRIEF in text) == (False, True)


def test_a_crowded_out_chat_gets_no_lesson_without_the_newer_ones_that_correct_it(worker, book, context):
    oldest, newer = (book.add_lesson(f"Quote prices in {money}.", always=True) for money in ("USD", "EUR"))
    newest, _ = book.add_lesson("Acme pays in GBP.", "Bill Acme"), book.add_lesson(BRIEF, always=True)
    with context.writing() as tx:
        for lesson, older in ((newer, oldest), (newest, newer)):
            save_lesson(tx.connection, replace(lesson, older_id=older.id, relation="conflict"))
    assert "GBP" in worker.ask(PARCEL).text
    worker.filter.module.QUEUE_SHARE = 0

    with places_taken(worker):
        text = worker.ask(PARCEL).text

    assert ("Quote prices" in text, BRIEF in text) == (False, True)


def test_a_store_that_fails_for_crowded_out_chats_is_named(worker, book, context):
    worker.ask(PARCEL)
    module = worker.filter.module

    def fail(*_):
        raise module.StoreError("The disk is gone.")

    module.QUEUE_SHARE, module.mutes_by_user = 0, fail
    with places_taken(worker):
        assert worker.ask(PARCEL).untouched
    settle(worker)

    health = read_health(context, OWNER)
    assert (health.last_error["cause"], health.chats_today) == ("The disk is gone.", {"store": 1})


def test_a_crowded_out_chat_gets_no_lesson_that_was_replaced_a_moment_ago(worker, book, context):
    book.add_lesson(BRIEF, always=True)
    old = book.add_lesson("Quote prices in USD.", always=True)
    assert "USD" in worker.ask(PARCEL).text
    new = book.add_lesson("Quote prices in GBP.", always=True)
    with context.writing() as tx:
        save_lesson(tx.connection, replace(new, older_id=old.id, relation="replaces"))
    worker.filter.module.QUEUE_SHARE = 0
    worker.filter._chooser.index.refresh = lambda *_, **__: 1 / 0  # The index cannot catch up.

    with places_taken(worker):
        text = worker.ask(PARCEL).text

    assert ("USD" in text, BRIEF in text) == (False, True)


def test_more_crowded_out_chats_than_one_read_serves_all_get_their_lessons(worker, book):
    book.add_lesson(BRIEF, always=True)
    worker.ask(PARCEL)
    worker.filter.module.QUEUE_SHARE, worker.filter.module._CROWDED_OUT_AT_ONCE = 0, 2

    with places_taken(worker):
        chats, _ = together(worker, *(worker.send(PARCEL) for _ in range(5)))

    assert [BRIEF in chat.text for chat in chats] == [True] * 5


@contextmanager
def stalling(worker, name, calls):
    """The first calls of that function hang, as on a dead connection. Yields a way to wait until they all do."""
    module, stuck, freed = worker.filter.module, [], threading.Event()
    function = getattr(module, name)

    def stall(*arguments):
        if len(stuck) < calls:
            stuck.append(name)
            freed.wait(60)
        return function(*arguments)

    setattr(module, name, stall)
    try:
        yield lambda: until(lambda: len(stuck) == calls)
    finally:
        freed.set()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def stop_chats(worker, count, when):
    chats = [asyncio.create_task(worker.send(INVOICE)) for _ in range(count)]
    await when()
    for chat in chats:
        chat.cancel()
    await asyncio.wait(chats)


def test_a_stuck_read_for_one_crowded_out_chat_does_not_hold_up_the_next(worker, book):
    book.add_lesson(BRIEF, always=True)
    worker.ask(PARCEL)
    worker.filter.module.QUEUE_SHARE = 0

    with places_taken(worker), stalling(worker, "mutes_by_user", 1) as stuck:
        worker.runner.run(stop_chats(worker, 1, stuck))
        assert BRIEF in worker.ask(PARCEL).text


def test_chats_that_are_stuck_in_the_store_leave_their_places_to_others(worker, book):
    book.add_lesson(EUR, INVOICE)
    worker.ask(INVOICE)

    with stalling(worker, "habits_of", 2) as stuck:
        worker.runner.run(stop_chats(worker, 2, stuck))
        assert EUR in worker.ask(INVOICE).text


@pytest.fixture
def gate():
    """While it is closed, the embedder of `embedding` hangs."""
    return asyncio.Event()


@pytest.fixture
def embedding(new_worker, gate):
    async def embed(texts, prefix=None, user=None):
        await gate.wait()
        return [hashed_words("bag", text, 64) for text in texts]

    gate.set()
    worker = new_worker(request_with(embed))
    worker.teach(INVOICE, EUR)
    worker.ask(INVOICE)
    settle(worker)
    gate.clear()
    return worker


def test_a_chat_that_is_back_from_the_embedder_too_late_does_no_more_and_gets_its_always_lessons(embedding, gate, book):
    book.add_lesson(BRIEF, always=True)
    module, ranked = embedding.filter.module, []
    module.rank_profiles = lambda *_: ranked.append(1) or []

    async def chat():
        sent = asyncio.create_task(embedding.send(INVOICE))
        await until(lambda: gate._waiters)
        module.QUEUE_SHARE = 0
        gate.set()
        return await sent

    text = embedding.runner.run(asyncio.wait_for(chat(), 30)).text
    assert (BRIEF in text, EUR in text, ranked) == (True, False, [])


def test_chats_that_were_stopped_while_the_embedder_worked_do_no_more(embedding, gate):
    ranked, turns = [], embedding.filter._chooser._turns
    embedding.filter.module.rank_profiles = lambda *_: ranked.append(1) or []
    embedding.runner.run(stop_chats(embedding, 2, lambda: until(lambda: len(gate._waiters) == 2)))

    gate.set()
    embedding.runner.run(asyncio.to_thread(turns._threads.shutdown))

    assert (ranked, turns._working) == ([], set())


@pytest.mark.parametrize(("slow", "alone"), [(False, True), (True, True), (True, False)])
def test_a_chat_that_spent_its_time_in_the_queue_blames_only_an_embedder_that_is_slow_outside_a_burst(
    embedding, gate, context, slow, alone
):
    worker = embedding
    worker.filter.module.EMBEDDER_SHARE = 1 / 30

    async def chat(free_places):
        sent = asyncio.create_task(worker.send(INVOICE))
        await asyncio.sleep(0)
        with suppress(TimeoutError):
            async with worker.filter._clock.timeout(0.3):  # Of the embedder's 1 s.
                await asyncio.Event().wait()
        free_places()
        with nullcontext() if alone else worker.filter._clock.timing_chat():
            return await sent

    with places_taken(worker) as free_places:
        assert EUR in worker.runner.run(chat(free_places)).text
    if not slow:
        gate.set()
    settle(worker)

    health = read_health(context, OWNER)
    assert (health.embedder["late"], health.chats_today) == (slow and alone, {"embedder": 1})
