"""The host's embedder hangs, fails or is swapped, and prompts are huge."""

import asyncio
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lessonbook import Lessonbook
from lessonbook.app.injection.embedding import calibrate_embedder, embed_lessons
from lessonbook.matching.vectors import CALIBRATION_PROMPTS
from lessonbook.store.database import Store
from tests.production.support import EUR, INVOICE, METRIC, PARCEL, PATIENT_MS, saved, settle, together
from tests.support.functions import request_with
from tests.support.provider import hashed_words

# It shares no word with the lesson or its trigger, so only vectors can find it.
BILL = "Prepare a bill covering advisory hours"
SYNONYMS = {"prepare": "make", "bill": "invoice", "covering": "for", "advisory": "consulting", "hours": "work"}


class HostModel:
    """A bag of words that knows a few synonyms. While `gate` is closed, its calls hang."""

    def __init__(self):
        self.request = request_with(self.embed, "small")
        self.gate = asyncio.Event()
        self.gate.set()
        self.texts, self.hanging, self.broken = [], 0, False

    async def embed(self, texts, prefix=None, user=None):
        name = self.request.app.state.config.RAG_EMBEDDING_MODEL
        self.texts += texts
        self.hanging += 1
        try:
            await self.gate.wait()
        finally:
            self.hanging -= 1
        if self.broken:
            raise ConnectionError("The engine is down.")
        rows = [[0.0] * {"small": 256, "large": 512}[name] for _ in texts]
        for row, text in zip(rows, texts, strict=True):
            for word in text.lower().split():
                row[zlib.crc32(f"{SYNONYMS.get(word, word)} {name}".encode()) % len(row)] += 1
        return rows


def ask_until(worker, prompt, lesson):
    """Vectors are made and loaded in the background, which chats set off."""
    for _ in range(20):
        if lesson in worker.ask(prompt).text:
            return True
        settle(worker)
    return False


@pytest.fixture
def model():
    return HostModel()


@pytest.fixture
def worker(worker_on, tmp_path, model):
    worker = worker_on(tmp_path / "lessons.db", model.request)
    assert saved(worker.teach(INVOICE, EUR))
    assert ask_until(worker, BILL, EUR)
    settle(worker)
    yield worker
    model.gate.set()


def hang(worker, model):
    """Chat until one call has run out of time."""
    model.gate.clear()
    worker.set_valves(time_budget_ms=400)
    for _ in range(50):
        [chat], seconds = together(worker, worker.send(INVOICE))
        assert chat.text.endswith(INVOICE) and seconds < 5
        if model.hanging and worker.engine.chooser.prompts._overdue:
            break
    worker.set_valves(time_budget_ms=PATIENT_MS)


def test_while_the_embedder_hangs_chats_match_on_words_and_do_not_queue_behind_it(worker, model):
    hang(worker, model)
    calls = model.hanging
    chats, _ = together(worker, *(worker.send(INVOICE) for _ in range(20)))
    assert all(EUR in chat.text for chat in chats)
    assert worker.ask(BILL).untouched
    assert model.hanging == calls > 0
    model.gate.set()
    assert ask_until(worker, BILL, EUR)


def test_a_call_that_never_returns_is_given_up_and_the_embedder_is_tried_again(worker, model):
    worker.module._OVERDUE_SECONDS = 0.2
    hang(worker, model)
    model.gate = asyncio.Event()
    model.gate.set()
    worker.runner.run(asyncio.wait_for(given_up(worker, model), 30))
    assert EUR in worker.ask(BILL).text


async def given_up(worker, model):
    while model.hanging or not worker.engine.chooser.prompts._overdue.done():  # noqa: ASYNC110
        await asyncio.sleep(0.01)


@pytest.mark.parametrize("fault", ["hangs", "fails"])
def test_a_lesson_is_saved_and_found_while_the_embedder_is_out(worker, model, fault):
    chat = worker.ask(PARCEL)
    worker.module._EMBED_WAIT_SECONDS = 0
    if fault == "hangs":
        hang(worker, model)
    model.broken = fault == "fails"
    assert saved(worker.click("down", chat, METRIC))
    assert METRIC in worker.ask(PARCEL).text


def test_matching_carries_on_while_vectors_are_rebuilt_for_another_model(worker, model):
    model.gate.clear()
    model.request.app.state.config.RAG_EMBEDDING_MODEL = "large"
    for _ in range(500):
        assert EUR in worker.ask(INVOICE).text
        if model.hanging:
            break
    assert model.hanging
    assert EUR in worker.ask(INVOICE).text
    assert worker.ask(BILL).untouched
    model.gate.set()
    assert ask_until(worker, BILL, EUR)
    assert worker.ask("Suggest a pancake recipe").untouched


def test_going_back_to_the_earlier_model_embeds_no_lesson_again(worker, model):
    for name in ("large", "small"):
        model.texts.clear()
        model.request.app.state.config.RAG_EMBEDDING_MODEL = name
        assert ask_until(worker, BILL, EUR)
        assert (EUR in model.texts) == (name == "large")


@pytest.mark.parametrize(
    "filler", ["lorem ipsum ", "x", "发票", "\n", "```x```\n", "a.", "e\u0301", "<attached_files>"]
)
def test_only_the_ends_of_a_huge_prompt_are_examined(worker, model, filler):
    half = filler * (500_000 // len(filler))
    model.texts.clear()
    prompt = f"Hello. {half} zanzibar {half}\n\n{INVOICE}"
    chat = worker.ask(prompt, history=[{"role": "user", "content": prompt}, {"role": "assistant", "content": half}])
    assert EUR in chat.text and chat.text.endswith(prompt)
    assert 0 < sum(map(len, model.texts)) < 20_000
    assert not any("zanzibar" in text for text in model.texts)


def test_teaching_from_a_huge_prompt_keeps_only_its_ends(worker, tmp_path):
    half = "lorem ipsum " * 42_000
    assert saved(worker.teach(f"{half} zanzibar {half}\n\n{PARCEL}", METRIC))
    settle(worker)
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert PARCEL.encode() in stored and b"zanzibar" not in stored


def test_a_text_that_is_too_long_for_the_embedder_holds_up_no_vector(tmp_path):
    class Fussy:
        name = "fussy"

        def embed(self, texts):
            if max(map(len, texts)) > 500:
                raise ValueError("413 Payload Too Large")
            return [hashed_words("bag", text, 64) for text in texts]

    with Lessonbook(tmp_path / "lessons.db") as book:
        for text in (*(f"Rule {number}." for number in range(20)), "Be thorough. " * 250):
            book.add_lesson(text)
    with closing(Store(tmp_path / "lessons.db")) as store:
        assert [embed_lessons(store, Fussy()) for _ in range(2)] == [21, 0]


def test_threads_that_meet_a_new_embedder_together_calibrate_it_once(tmp_path):
    seen, start = [], threading.Barrier(4)

    class Slow:
        name = "slow"

        def embed(self, texts):
            seen.extend(texts)
            time.sleep(0.01)
            return [hashed_words("bag", text, 64) for text in texts]

    def calibrate(_):
        start.wait()
        return calibrate_embedder(store, Slow(), "slow")

    with closing(Store(tmp_path / "lessons.db")) as store, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(calibrate, range(4))) == [64] * 4
    assert seen == list(CALIBRATION_PROMPTS)


def test_vectors_are_rebuilt_when_their_length_changes_under_the_same_name(worker, model):
    async def wider(texts, prefix=None, user=None):
        return [[*row, 0.0] for row in await model.embed(texts)]

    model.request.app.state.EMBEDDING_FUNCTION = wider
    assert worker.ask(BILL).untouched
    assert ask_until(worker, BILL, EUR)


def test_in_a_burst_no_chat_waits_for_anothers_call_to_the_embedder(worker, model):
    async def burst():
        model.gate.clear()
        chats = asyncio.gather(*(worker.send(BILL) for _ in range(60)))
        async with asyncio.timeout(10):
            while model.hanging < 60:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        model.gate.set()
        return await chats

    assert all(EUR in chat.text for chat in worker.runner.run(burst()))
