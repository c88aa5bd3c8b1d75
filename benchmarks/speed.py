"""Times the generated Filter (`inlet` plus `request`) beside errlore's, on the same lessons and prompts.

pip download errlore==0.5.0 --no-deps --no-binary errlore && tar xf errlore-0.5.0.tar.gz
python benchmarks/speed.py --errlore-filter errlore-0.5.0/integrations/openwebui/errlore_memory_filter.py
"""

import argparse
import asyncio
import functools
import importlib.util
import json
import multiprocessing
import os
import random
import statistics
import sys
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
from matching_suites import MODELS, SHIPPED_SUITES, load_suite

from lessonbook import Lessonbook
from lessonbook.app.embedding import embed_lessons
from lessonbook.records.lessons import Lesson
from lessonbook.store.cues import add_cue
from lessonbook.store.database import Store
from lessonbook.store.lessons import save_lesson

USER = "reader"
FILTER_FILE = Path(__file__).parent.parent / "filter_lessons.py"


@functools.cache
def word_vector(word: str):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(384, np.float32)


class StandInEmbedder:
    """Sums random word vectors of MiniLM's length, and keeps count of its own time so that it can be left out."""

    name = "stand-in"

    def __init__(self) -> None:
        self.seconds, self.calls = 0.0, 0

    def embed(self, texts):
        return [sum(map(word_vector, text.lower().split())) for text in texts]

    async def __call__(self, texts, prefix=None, user=None):
        start = time.perf_counter()
        rows = [row.tolist() for row in self.embed(texts)]
        self.seconds += time.perf_counter() - start
        self.calls += 1
        return rows


def build_stores(folder: Path, size: int) -> None:
    """The workplace lessons over and over, all one user's, each copy with three made-up words of its own."""
    from errlore.lessons.models import Lesson as PeerLesson

    suite, rng, peer_rows = load_suite(SHIPPED_SUITES / "workplace"), random.Random(0), []
    store = Store(folder / "lessons.db")
    with store.write() as connection:
        for number in range(size):
            row = suite.lessons[number % len(suite.lessons)]
            found = suite.expansions[row["id"]]
            words = ["".join(rng.choices("bcdfghklmnprstvz", k=7)) for _ in range(3)]
            text, trigger = f"{row['lesson']} {words[0]}", f"{row['trigger']} {words[1]}"
            reach = {name: tuple(found[name]) for name in ("examples", "near_misses")}
            save_lesson(connection, Lesson(str(number), text, USER, when=f"{found['when']} {words[2]}", **reach))
            add_cue(connection, str(number), USER, "trigger", trigger)
            peer_rows.append(json.dumps(PeerLesson(pattern=trigger, solution=text, task_type="chat").to_dict()))
    embed_lessons(store, StandInEmbedder())
    store.close()
    (folder / "lessons.jsonl").write_text("\n".join(peer_rows) + "\n")


def load_filter(path: Path):
    spec = importlib.util.spec_from_file_location(f"function_{path.stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Filter()


async def longest_stall(work) -> float:
    """The most, in ms, by which a 1 ms timer was late while `work` ran."""
    task, worst = asyncio.ensure_future(work), 0.0
    while not task.done():
        start = time.perf_counter()
        await asyncio.sleep(0.001)
        worst = max(worst, time.perf_counter() - start - 0.001)
    await task
    return 1000 * worst


async def turn_times(ours, request, embedder: StandInEmbedder, prompts: list[str]) -> list[float]:
    """The ms of each turn of a chat of 50, whose last prompt is its first."""
    chat_id, history, times = os.urandom(8).hex(), [], []
    for number, prompt in enumerate([*prompts[:49], prompts[0]]):
        history.append({"role": "user", "content": prompt})
        metadata = {"chat_id": chat_id, "message_id": f"{chat_id}-{number}"}
        start = time.perf_counter() - embedder.seconds
        body = await ours.inlet({"model": "model", "messages": history}, {"id": USER}, metadata, __request__=request)
        await ours.request(body, metadata)
        times.append(1000 * (time.perf_counter() - embedder.seconds - start))
        history.append({"role": "assistant", "content": "A reply. " * 100})
    return times


def library_times(folder: Path, prompts: list[str]) -> str:
    from errlore import AgentMemory

    embedder, peer, ours, theirs = StandInEmbedder(), AgentMemory(folder, decay_every=10**9), [], []
    with Lessonbook(folder / "lessons.db", embedder=embedder) as book:
        for prompt in [prompt for prompt in prompts if book.inject_for(prompt, user=USER, record=False).lessons]:
            start = time.perf_counter()
            book.inject_for(prompt, "model", user=USER)
            middle = time.perf_counter()
            peer.inject_for(prompt, model="model", task_type="chat")
            ours.append(middle - start)
            theirs.append(time.perf_counter() - middle)
    return f"{1000 * statistics.median(ours):.2f} / {1000 * statistics.median(theirs):.1f}"


async def measure(folder: Path, args: argparse.Namespace) -> dict[str, str]:
    os.environ["LESSONBOOK_DATABASE_URL"] = str(folder / "lessons.db")
    ours, peer, embedder = load_filter(args.filter), load_filter(args.errlore_filter), StandInEmbedder()
    peer.valves.data_dir = str(folder)
    state = SimpleNamespace(EMBEDDING_FUNCTION=embedder, config=SimpleNamespace(RAG_EMBEDDING_MODEL=embedder.name))
    request = SimpleNamespace(app=SimpleNamespace(state=state))
    queries = load_suite(SHIPPED_SUITES / "workplace").queries
    prompts = [query["text"] for query in random.Random(0).sample(queries, args.prompts)]
    injected = []

    async def chat(function, prompt: str, user: str = USER) -> float:
        body = {"model": "model", "messages": [{"role": "user", "content": prompt}]}
        metadata = {"chat_id": os.urandom(8).hex(), "message_id": os.urandom(8).hex()}
        start = time.perf_counter() - embedder.seconds
        if function is ours:
            body = await ours.inlet(body, {"id": user}, metadata, __request__=request)
            body = await ours.request(body, metadata)
            injected.append(body["messages"][0]["content"] != prompt)
        else:
            await peer.inlet(body, {"id": user}, metadata)
        return 1000 * (time.perf_counter() - embedder.seconds - start)

    async def chat_while_loading() -> None:
        while not ours._chooser.index or ours._chooser.index._loading.locked():
            waits.append(await chat(ours, prompts[0]))
            await asyncio.sleep(0.1)

    async def chat_through() -> None:
        for prompt in prompts:
            await chat(ours, prompt)

    waits, before, start = [], psutil.Process().memory_info().rss, time.perf_counter()
    loading_stall = await longest_stall(chat_while_loading())
    loaded = time.perf_counter() - start
    busy_stall = await longest_stall(chat_through())
    memory = (psutil.Process().memory_info().rss - before) / 1e6
    idle_stall = await longest_stall(asyncio.sleep(min(loaded, 5)))
    injected.clear()
    await chat(peer, prompts[0])
    times = {ours: [], peer: []}
    for at in range(0, len(prompts), 10):  # In turns, so that both meet the same load on the machine.
        for function, spent in times.items():
            spent += [await chat(function, prompt) for prompt in prompts[at : at + 10]]
    if not any(injected) or not embedder.calls:
        raise SystemExit("The Filter injected nothing or never embedded, so its time would mean nothing.")
    our_ms, peer_ms, share = statistics.median(times[ours]), statistics.median(times[peer]), statistics.mean(injected)
    with_lesson = statistics.median(ms for ms, got in zip(times[ours], injected, strict=True) if got)
    huge = statistics.median([await chat(ours, "Review this:\n" + "lorem ipsum. " * 80_000) for _ in range(5)])
    mail = "Draft a reply:\n\n" + " ".join(query["text"].rstrip(".?!") + "." for query in queries)[:2_500]
    mail_ms = statistics.median([await chat(ours, mail) for _ in range(9)])
    long_chats = [await turn_times(ours, request, embedder, prompts[at:] + prompts[:at]) for at in range(0, 45, 5)]
    first_turn, last_turn = (statistics.median(turns[at] for turns in long_chats) for at in (0, -1))
    calls = embedder.calls
    await chat(ours, prompts[0], user="newcomer")
    return {
        "Lessonbook, median ms": f"{our_ms:.2f}",
        "errlore, median ms": f"{peer_ms:.1f}",
        "times faster": f"{peer_ms / our_ms:.1f}",
        "prompts that got a lesson": f"{share:.0%}",
        "median ms of those alone": f"{with_lesson:.2f}",
        "times faster on those": f"{peer_ms / with_lesson:.1f}",
        "2,500-character mail, ms": f"{mail_ms:.1f}",
        "turn 1 / turn 50 of a chat, ms": f"{first_turn:.1f} / {last_turn:.1f}",
        "`inject_for` on prompts that get a lesson, ms: ours / errlore's": library_times(folder, prompts),
        "resident memory added, MB": f"{memory:.0f}",
        "index load, s": f"{loaded:.1f}",
        "slowest chat during the load, ms": f"{max(waits):.0f}",
        "1 MB prompt, ms": f"{huge:.1f}",
        "worst loop stall idle / loading / chatting, ms": f"{idle_stall:.1f} / {loading_stall:.1f} / {busy_stall:.1f}",
        "embedder calls for a user without lessons": str(embedder.calls - calls),
    }


def run_size(folder: Path, args: argparse.Namespace) -> dict[str, str]:
    return asyncio.run(measure(folder, args))


def embedder_ms(count: int) -> float:
    from sentence_transformers import SentenceTransformer

    model, times = SentenceTransformer(MODELS["minilm"], device="cpu"), []
    for query in load_suite(SHIPPED_SUITES / "workplace").queries[:count]:
        start = time.perf_counter()
        model.encode([query["text"]])
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errlore-filter", type=Path, required=True)
    parser.add_argument("--filter", type=Path, default=FILTER_FILE)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000])
    parser.add_argument("--prompts", type=int, default=60)
    parser.add_argument("--no-model", action="store_true", help="do not time the real embedder")
    args = parser.parse_args()
    columns = []
    # A fresh process for each step, so that memory is that of a new worker.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for size in args.sizes:
            with tempfile.TemporaryDirectory() as folder:
                pool.submit(build_stores, Path(folder), size).result()
                columns.append(pool.submit(run_size, Path(folder), args).result())
    print("| Lessons |", " | ".join(f"{size:,}" for size in args.sizes), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(column[name] for column in columns), "|")
    if not args.no_model:
        print(f"\nLeft out above: {MODELS['minilm']} takes a median {embedder_ms(args.prompts):.1f} ms per prompt.")


if __name__ == "__main__":
    main()
