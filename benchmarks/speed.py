"""Times the generated Filter (`inlet` plus `request`) beside errlore's, on the same lessons and prompts.

pip download errlore==0.5.0 --no-deps --no-binary errlore && tar xf errlore-0.5.0.tar.gz
python -m benchmarks.speed --errlore-filter errlore-0.5.0/integrations/openwebui/errlore_memory_filter.py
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

import numpy as np
import psutil

from benchmarks.matching_suites import SHIPPED_SUITES, load_suite
from lessonbook.app.injection.embedding import embed_lessons
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Lesson
from lessonbook.store.cues import add_cue
from lessonbook.store.database import Store
from lessonbook.store.lessons import save_lesson
from tests.production.support import PATIENT_MS
from tests.support.functions import Worker, request_with

USER = "reader"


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
        start = time.thread_time()
        rows = [row.tolist() for row in self.embed(texts)]
        self.seconds += time.thread_time() - start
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


def load_peer(path: Path):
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


async def measure(folder: Path, args: argparse.Namespace) -> dict[str, str]:
    """Times are those of the processor, in all threads, so that other programs on the machine do not count."""
    os.environ["LESSONBOOK_DATABASE_URL"] = str(folder / "lessons.db")
    embedder, peer = StandInEmbedder(), load_peer(args.errlore_filter)
    peer.valves.data_dir = str(folder)
    worker = Worker(request_with(embedder, embedder.name))
    worker.set_valves(time_budget_ms=PATIENT_MS)
    queries = load_suite(SHIPPED_SUITES / "workplace").queries
    prompts = [query["text"] for query in random.Random(0).sample(queries, args.prompts)]

    async def timed(work) -> float:
        start = time.process_time() - embedder.seconds
        await work
        return 1000 * (time.process_time() - embedder.seconds - start)

    async def ours(prompt: str) -> None:
        body, metadata = chat_of(prompt)
        body = await worker.filter.inlet(body, __user__={"id": USER}, __metadata__=metadata, __request__=worker.request)
        await worker.filter.request(body, __metadata__=metadata)
        await worker.engine._chats._recorder.finish(metadata["message_id"], 10)

    async def theirs(prompt: str) -> None:
        body, metadata = chat_of(prompt)
        await peer.inlet(body, {"id": USER}, metadata)

    before, loading = psutil.Process().memory_info().rss, asyncio.ensure_future(timed(ours(prompts[0])))
    stall, load_ms = await longest_stall(loading), await loading
    matching = [prompt for prompt in prompts if not (await worker.send(prompt, USER)).untouched]
    memory = (psutil.Process().memory_info().rss - before) / 1e6
    if not matching or not embedder.calls:
        raise SystemExit("The Filter injected nothing or never embedded, so its time would mean nothing.")
    await theirs(prompts[0])
    times = {ours: [], theirs: []}
    for batch in in_batches(matching, 10):  # In turns, so that both meet the same load on the machine.
        for chat, spent in times.items():
            spent += [await timed(chat(prompt)) for prompt in batch]
    our_ms, peer_ms = statistics.median(times[ours]), statistics.median(times[theirs])
    mail = "Draft a reply:\n\n" + " ".join(query["text"].rstrip(".?!") + "." for query in queries)

    async def median_ms(prompt: str) -> str:
        return f"{statistics.median([await timed(ours(prompt)) for _ in range(7)]):.1f}"

    return {
        "prompts that get a lesson": f"{len(matching)} of {len(prompts)}",
        "Lessonbook on those, median ms": f"{our_ms:.2f}",
        "errlore on those, median ms": f"{peer_ms:.1f}",
        "times faster": f"{peer_ms / our_ms:.1f}",
        "2,500-character mail, ms": await median_ms(mail[:2_500]),
        "1 MB prompt, ms": await median_ms((mail * 100)[:1_000_000]),
        "first chat, which loads the index, s": f"{load_ms / 1000:.1f}",
        "worst stall of the event loop meanwhile, ms": f"{stall:.0f}",
        "resident memory added, MB": f"{memory:.0f}",
    }


def chat_of(prompt: str) -> tuple[dict, dict]:
    """The body and the metadata of a new chat."""
    body = {"model": "model", "messages": [{"role": "user", "content": prompt}]}
    return body, {"chat_id": os.urandom(8).hex(), "message_id": os.urandom(8).hex()}


def run_size(folder: Path, args: argparse.Namespace) -> dict[str, str]:
    return asyncio.run(measure(folder, args))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errlore-filter", type=Path, required=True)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000])
    parser.add_argument("--prompts", type=int, default=60)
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


if __name__ == "__main__":
    main()
