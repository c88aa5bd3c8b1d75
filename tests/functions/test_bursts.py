"""More chats at once than the generated Filter can choose for in time."""

import asyncio
import threading
from contextlib import contextmanager, suppress

import pytest

from lessonbook.app.context import Context
from lessonbook.app.curate import mute_lesson, pause_lesson
from lessonbook.app.health import read_health
from lessonbook.records.actors import OWNER, User
from lessonbook.store.database import Store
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


def test_a_lesson_that_was_paused_a_moment_ago_does_not_go_to_a_crowded_out_chat(worker, book, context):
    british, _ = book.add_lesson(BRITISH, always=True), book.add_lesson(BRIEF, always=True)
    assert BRITISH in worker.ask(PARCEL).text
    pause_lesson(context, OWNER, british.id)
    worker.filter.module.QUEUE_SHARE = 0

    with places_taken(worker):
        text = worker.ask(PARCEL).text

    assert (BRITISH in text, BRIEF in text) == (False, True)


def test_a_chat_that_spent_its_time_in_the_queue_does_not_blame_the_embedder(new_worker, context):
    gate = asyncio.Event()

    async def embed(texts, prefix=None, user=None):
        await gate.wait()
        return [hashed_words("bag", text, 64) for text in texts]

    gate.set()
    worker = new_worker(request_with(embed))
    worker.teach(INVOICE, EUR)
    worker.ask(INVOICE)
    settle(worker)
    gate.clear()
    worker.filter.module.EMBEDDER_SHARE = 1 / 30

    async def chat(free_places):
        sent = asyncio.create_task(worker.send(INVOICE))
        await asyncio.sleep(0)
        with suppress(TimeoutError):
            async with worker.filter._clock.timeout(0.6):  # Of the embedder's 1 s.
                await asyncio.Event().wait()
        free_places()
        return await sent

    with places_taken(worker) as free_places:
        assert EUR in worker.runner.run(chat(free_places)).text
    settle(worker)

    health = read_health(context, OWNER)
    assert (health.embedder["problem"], health.chats_today) == ("", {"embedder": 1})
