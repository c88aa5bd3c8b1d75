"""AsyncLessonbook, and an async chat or embedder in either kind of book."""

import asyncio
import inspect
import json
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import ContextVar

import pytest
from openai import AsyncOpenAI

from lessonbook import AsyncLessonbook, InvalidInputError, Lessonbook, ModelError, NotFoundError, StoreError
from tests.support.provider import Provider, hashed_words

LESSON, WHEN = "Invoices are in EUR.", "writing an invoice"
EXAMPLES = ["Bill ACME for March", "Draft an invoice for the client", "Write up the invoice for this job"]
EXPANSION = json.dumps({"when": WHEN, "examples": EXAMPLES, "near_misses": []})
CORRECTION = [
    {"role": "user", "content": "Make an invoice"},
    {"role": "assistant", "content": "800 USD"},
    {"role": "user", "content": "No, invoices are always in EUR."},
]
REQUEST = ContextVar("request", default=None)


def on_a_loop(test):
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 120))

    run.__signature__ = inspect.signature(test)
    return run


class Model:
    """An async chat and embedder, which notes where it ran and waits while `free` is clear."""

    name = "words"

    def __init__(self):
        self.places, self.cancelled = [], 0
        self.asked, self.free = asyncio.Event(), asyncio.Event()
        self.free.set()

    async def _wait(self):
        self.places.append((asyncio.get_running_loop(), REQUEST.get()))
        self.asked.set()
        try:
            await self.free.wait()
        except asyncio.CancelledError:
            self.cancelled += 1
            raise

    async def chat(self, messages):
        await self._wait()
        return EXPANSION

    async def embed(self, texts):
        await self._wait()
        return [hashed_words(self.name, text) for text in texts]

    async def holding(self, call):
        self.free.clear()
        self.asked.clear()
        task = asyncio.create_task(call)
        await self.asked.wait()
        return task


@pytest.fixture
def provider():
    with Provider() as started:
        started.expand = lambda call: EXPANSION
        yield started


def sdk_chat(client):
    async def chat(messages):
        return (await client.chat.completions.create(model="alpha", messages=messages)).choices[0].message.content

    return chat


def test_every_call_of_a_lessonbook_is_there_with_its_signature_and_awaited():
    calls = [name for name in vars(Lessonbook) if not name.startswith("_")]
    assert calls and sorted(calls) == sorted(name for name in vars(AsyncLessonbook) if not name.startswith("_"))
    for name in ("__init__", *calls):
        blocking, awaited = getattr(Lessonbook, name), getattr(AsyncLessonbook, name)
        assert (awaited.__name__, inspect.signature(awaited)) == (name, inspect.signature(blocking))
        assert inspect.iscoroutinefunction(awaited) == (name != "__init__")


@on_a_loop
async def test_a_lesson_is_taught_given_and_rated(target):
    model = Model()
    async with AsyncLessonbook(target, chat=model.chat, embedder=model) as book:
        lesson = await book.add_lesson(LESSON, "Make an invoice")
        injection = await book.inject_for("Bill ACME for March", "alpha")
        await book.report_outcome(injection, success=True)
        assert (lesson.when, [(one.id, one.ups) for one in await book.lessons()]) == (WHEN, [(lesson.id, 1)])
        with pytest.raises(NotFoundError):
            await book.pause_lesson("missing")
    assert {loop for loop, _ in model.places} == {asyncio.get_running_loop()}


@on_a_loop
async def test_bad_options_are_refused_at_once_and_a_store_that_failed_to_open_is_tried_again(tmp_path):
    with pytest.raises(InvalidInputError, match="max_episodes"):
        AsyncLessonbook(max_episodes=0)
    book = AsyncLessonbook(tmp_path / "late.db", create=False)
    with pytest.raises(StoreError, match="no store"):
        await book.lessons()
    Lessonbook(tmp_path / "late.db").close()
    assert await book.lessons() == []
    await book.close()


@on_a_loop
async def test_the_loop_runs_on_while_the_store_is_opened(tmp_path):
    with closing(sqlite3.connect(tmp_path / "held.db", isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        asyncio.get_running_loop().call_later(0.2, other.execute, "ROLLBACK")
        async with AsyncLessonbook(tmp_path / "held.db") as book:
            assert await book.lessons() == []


@pytest.mark.slow
@on_a_loop
async def test_more_calls_at_once_than_threads_each_keep_their_own_context(target):
    model = Model()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))

    async def chat(messages):
        assert f"Rule {REQUEST.get()} " in messages[0]["content"]
        await asyncio.to_thread(int)  # As a DNS look-up does.
        await book.search("rule")
        return await model.chat(messages)

    async def teach(number):
        REQUEST.set(number)
        lesson = await book.add_lesson(f"Rule {number} for invoices.", user=f"user-{number}")
        return lesson, await book.inject_for("Draft an invoice", user=f"user-{number}")

    async with AsyncLessonbook(target, chat=chat, embedder=model) as book:
        taught = await asyncio.gather(*map(teach, range(50)))
    assert [[one.id for one in injection.lessons] for _, injection in taught] == [[one.id] for one, _ in taught]
    assert {lesson.when for lesson, _ in taught} == {WHEN}


@on_a_loop
async def test_a_slow_model_holds_up_no_injection(tmp_path):
    model = Model()
    async with AsyncLessonbook(tmp_path / "book.db", chat=model.chat) as book:
        model.free.clear()
        waiting = [asyncio.create_task(book.learn_from(CORRECTION)) for _ in range(100)]
        await model.asked.wait()
        assert (await book.inject_for("Draft an invoice")).text == ""
        for task in waiting:
            task.cancel()
    assert model.cancelled == len(model.places) < 100


@on_a_loop
async def test_a_cancelled_call_cancels_its_chat_and_the_lesson_is_kept_and_expanded_later(tmp_path, caplog):
    model = Model()
    async with AsyncLessonbook(tmp_path / "book.db", chat=model.chat) as book:
        task = await model.holding(book.add_lesson(LESSON))
        task.cancel()
        await asyncio.wait([task])
    assert (task.cancelled(), model.cancelled) == (True, 1) and "cancelled" in caplog.text
    model.free.set()
    async with AsyncLessonbook(tmp_path / "book.db", chat=model.chat) as book:
        assert [lesson.when for lesson in await book.lessons()] == [""]
        assert (await book.add_lesson(LESSON)).when == WHEN


@on_a_loop
async def test_a_cancelled_call_is_not_held_against_the_embedder(tmp_path, caplog):
    model = Model()
    async with AsyncLessonbook(tmp_path / "book.db", embedder=model) as book:
        await book.add_lesson(LESSON)
        (await model.holding(book.inject_for("Draft an invoice"))).cancel()
        await asyncio.sleep(0.1)
        model.free.set()
        model.places.clear()
        await book.inject_for("Bill ACME")
    assert (model.cancelled, bool(model.places), caplog.text) == (1, True, "")


@on_a_loop
async def test_a_cancelled_replay_asks_a_blocking_chat_no_more(tmp_path):
    loop, asked, gone = asyncio.get_running_loop(), [], threading.Event()

    def chat(messages):
        asked.append(REQUEST.get())
        loop.call_soon_threadsafe(task.cancel)
        gone.wait(30)
        return "800 EUR"

    async with AsyncLessonbook(tmp_path / "book.db") as book:
        await book.add_lesson(LESSON, "Make an invoice")
        REQUEST.set("mine")
        task = asyncio.create_task(book.replay(chat, "alpha"))
        await asyncio.wait([task])
        gone.set()
    assert asked == ["mine"]


@on_a_loop
async def test_closing_waits_for_the_calls_that_were_made_and_refuses_new_ones(tmp_path):
    model = Model()
    book = AsyncLessonbook(tmp_path / "book.db", chat=model.chat)
    teaching = await model.holding(book.add_lesson(LESSON))
    closed = asyncio.create_task(book.close())
    assert not (await asyncio.wait([closed], timeout=0.1))[0]
    with pytest.raises(StoreError, match="closed"):
        await book.lessons()
    model.free.set()
    assert (await teaching).when == WHEN
    await asyncio.gather(closed, book.close())


@on_a_loop
async def test_a_real_async_client_expands_and_is_replayed(tmp_path, provider):
    provider.respond = lambda call: "800 EUR" if "EUR" in call.prompt else "800 USD"
    client = AsyncOpenAI(base_url=provider.url, api_key="none")
    async with client, AsyncLessonbook(tmp_path / "book.db", chat=sdk_chat(client)) as book:
        assert (await book.add_lesson(LESSON)).when == WHEN
        [replay] = await book.replay(sdk_chat(client), "alpha")
    assert {(trial.kind, trial.answer) for trial in replay.trials} == {("without", "800 USD"), ("with", "800 EUR")}


@pytest.mark.parametrize("inside_a_loop", [False, True])
def test_a_blocking_book_awaits_on_one_lasting_loop(inside_a_loop, provider):
    model, client = Model(), AsyncOpenAI(base_url=provider.url, api_key="none", max_retries=0)

    def use():
        REQUEST.set("mine")
        with Lessonbook(":memory:", chat=sdk_chat(client), embedder=model) as book:
            assert [book.add_lesson(text).when for text in (LESSON, "An invoice is due in 30 days.")] == [WHEN] * 2
            assert book.replay(model.chat, "alpha")[0].trials[0].answer == EXPANSION

    async def use_in_a_loop():
        use()

    asyncio.run(use_in_a_loop()) if inside_a_loop else use()
    [(loop, request)] = set(model.places)
    assert (loop.is_running(), request) == (True, "mine")


def test_an_async_chat_that_blocks_on_another_is_refused_and_does_not_hang():
    async def chat(messages):
        return book.learn_from(CORRECTION)

    with Lessonbook(":memory:", chat=chat) as book, pytest.raises(ModelError, match="Use AsyncLessonbook"):
        book.learn_from(CORRECTION)


async def failing(messages):
    raise ConnectionError("no route")


async def streaming(messages):
    yield "text"


@pytest.mark.parametrize(
    ("chat", "cause"),
    [
        (failing, "ConnectionError: no route"),
        (streaming, "returned async_generator"),
        (lambda messages: None, "returned None"),
        (lambda messages: {"content": EXPANSION}, "returned dict"),
    ],
)
def test_a_failing_chat_is_named_and_the_lesson_is_stored(chat, cause, caplog):
    async def use():
        async with AsyncLessonbook(":memory:", chat=chat) as book:
            assert (await book.add_lesson(LESSON)).status == "active"
            with pytest.raises(ModelError, match=cause):
                await book.learn_from(CORRECTION)

    asyncio.run(use())
    with Lessonbook(":memory:", chat=chat) as book:
        assert book.add_lesson(LESSON).status == "active"
        with pytest.raises(ModelError, match=cause):
            book.learn_from(CORRECTION)
    assert [cause in record.message for record in caplog.records] == [True, True]


@pytest.mark.parametrize("run", ["asyncio.run", "asyncio.new_event_loop().run_until_complete"])
def test_a_program_ends_although_a_call_still_waits_for_its_model(run):
    program = f"""
import asyncio, lessonbook
async def chat(messages):
    asked.set()
    await asyncio.Event().wait()
async def main():
    global task
    task = asyncio.create_task(lessonbook.AsyncLessonbook(":memory:", chat=chat).add_lesson("Invoices are in EUR."))
    await asked.wait()
asked = asyncio.Event()
{run}(main())
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert ended.returncode == 0 and "A lesson was not expanded" in ended.stderr
