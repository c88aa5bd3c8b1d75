"""Recall of episodes beside autourgos-episodic-memory, in one run: ranking on the suites, then speed and memory.

.venv/bin/python benchmarks/episodes.py [--suites DIR] [--embedder minilm] [--sizes 10000 100000]
"""

import argparse
import json
import multiprocessing
import random
import sqlite3
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from autourgos_episodic_memory import EpisodicMemory
from matching_suites import CHORES, MODELS, TRADES, CachedEmbedder, load_suites

from lessonbook import Lessonbook
from lessonbook.records.lessons import new_id
from lessonbook.store.database import Store
from lessonbook.store.tables import EPISODES

OURS, PEER = "Lessonbook", "autourgos-episodic-memory"
DEPTH = 5
TIMED_WRITES = 200
VERBS = [
    "Review",
    "Schedule",
    "Document",
    "Audit",
    "Plan",
    "Update",
    "Estimate",
    "Report",
    "Prepare",
    "Compare",
    "Archive",
    "Approve",
]
TOOLS = ["search", "read_file", "write_file", "http_get", "run_query", "send_mail"]
SNAGS = [
    "the request timed out",
    "a permission was missing",
    "the form had changed",
    "two records disagreed",
    "it went as planned",
    "the supplier did not answer",
    "the export was empty",
    "a date was in the wrong format",
]


class Ours:
    def __init__(self, path, embedder=None, **options):
        self.book, self.options = Lessonbook(path, embedder=embedder), options
        self.close, self.remember = self.book.close, self.book.remember

    def recall(self, query):
        return [episode.task for episode in self.book.recall(query, DEPTH, **self.options)]

    @staticmethod
    def preload(path, episodes):
        rows = [
            dict(zip(EPISODES.c.keys(), (new_id(), "", *episode, [], time.time(), 0), strict=True))
            for episode in episodes
        ]
        with closing(Store(path)) as store, store.write() as connection:
            connection.execute(EPISODES.insert(), rows)


class Peer:
    def __init__(self, path):
        self.memory = EpisodicMemory(str(path))
        self.close, self.remember = self.memory.close, self.memory.remember

    def recall(self, query):
        return [document.metadata["task"] for document in self.memory.retrieve(query, DEPTH)]

    @staticmethod
    def preload(path, episodes):
        Peer(path).close()
        now = datetime.now(UTC).isoformat()
        rows = [(task, outcome, json.dumps(steps), notes, now) for task, outcome, steps, notes in episodes]
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.executemany("INSERT INTO episodes VALUES (NULL, ?, ?, ?, ?, ?)", rows)


def ranking(memory, suite):
    """Each lesson becomes an episode: its trigger is the task, and its correction the notes."""
    ids = {lesson["trigger"]: lesson["id"] for lesson in suite.lessons}
    for lesson in suite.lessons:
        memory.remember(lesson["trigger"], "fail", [], lesson["lesson"])
    ranks, unrelated, chat = [], [], []
    for query in suite.queries:
        found = [ids[task] for task in memory.recall(query["text"])]
        if query["relevant"]:
            ranks.append(next((1 / rank for rank, name in enumerate(found, 1) if name in query["relevant"]), 0))
        else:
            (chat if query["kind"] == "chat" else unrelated).append(bool(found))
    rows = [rank == 1 for rank in ranks], [rank > 0 for rank in ranks], ranks, unrelated + chat, chat
    return [f"{statistics.fmean(row):.3f}" if row else "" for row in rows]


def made_up_episodes(count):
    rng = random.Random(0)
    for _ in range(count):
        task = f"{rng.choice(VERBS)} the {rng.choice(CHORES)} for {rng.choice(TRADES)} at site {rng.randrange(500)}"
        steps = [json.dumps({"tool": tool, "id": rng.randrange(10_000)}) for tool in rng.sample(TOOLS, 3)]
        yield task, rng.choice(["success", "fail", "partial"]), steps, f"In the end {rng.choice(SNAGS)}."


def timed(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def resident_megabytes():
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0]) / 1000


def fill(kind, path, count):
    """Most go straight into the library's table, in one transaction. The last are remembered, and timed."""
    episodes, split = list(made_up_episodes(count)), max(count - TIMED_WRITES, 1)
    kind.preload(path, episodes[:split])
    with closing(kind(path)) as memory:
        return statistics.median(timed(memory.remember, *episode) for episode in episodes[split:])


def speed(kind, path, queries):
    """Runs in a new process, so that the memory is this library's alone."""
    before, start = resident_megabytes(), time.perf_counter()
    with closing(kind(path)) as memory:
        found = memory.recall(queries[0])
        opening = time.perf_counter() - start
        times = sorted(timed(memory.recall, query) for query in queries)
        return statistics.median(times), times[len(times) * 95 // 100], opening, resident_megabytes() - before, found


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def print_row(*cells, header=False):
    print("|", " | ".join(cells), "|" + ("\n|" + "---|" * len(cells) if header else ""), flush=True)


def print_ranking(suites, embedder_key):
    kinds = {PEER: Peer}
    for name, embedder in {
        "words": None,
        **({embedder_key: CachedEmbedder(embedder_key)} if embedder_key else {}),
    }.items():
        kinds[f"{OURS}, {name}, `min_score=0`"] = partial(Ours, embedder=embedder, min_score=0)
        kinds[f"{OURS}, {name}"] = partial(Ours, embedder=embedder)
    print_row("Suite", "Library", "R@1", "R@5", "MRR@5", "False", "Chat false", header=True)
    for suite in suites:
        for name, kind in kinds.items():
            with closing(kind(":memory:")) as memory:
                print_row(suite.name, name, *ranking(memory, suite))


def print_speed(sizes, query_count):
    rng = random.Random(1)
    queries = [
        f"{rng.choice(VERBS).lower()} {rng.choice(TRADES)} {rng.choice(CHORES)} for the site"
        for _ in range(query_count)
    ]
    titles = "Episodes", "Library", "Recall, median", "p95", "Times faster", "Remember", "Open and first recall"
    print_row(*titles, "Memory", header=True)
    for size in sizes:
        medians = {}
        for name, kind in ((PEER, Peer), (OURS, Ours)):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "episodes.db"
                writing = in_new_process(fill, kind, path, size)
                medians[name], slow, opening, megabytes, found = in_new_process(speed, kind, path, queries)
            if len(found) < DEPTH:
                raise SystemExit(f"{name} found only {len(found)} episodes, so its times would mislead.")
            times = (f"{seconds * 1000:.2f} ms" for seconds in (medians[name], slow))
            ratio = f"{medians[PEER] / medians[name]:.1f}"
            print_row(
                f"{size:,}", name, *times, ratio, f"{writing * 1000:.2f} ms", f"{opening:.1f} s", f"{megabytes:.0f} MB"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--suites", type=Path, help="a folder of further suites")
    parser.add_argument("--embedder", choices=MODELS, help="also rank with this embedder")
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000], help="none: skip the speed table")
    parser.add_argument("--queries", type=int, default=40, help="timed at each size (default: %(default)s)")
    options = parser.parse_args()
    print_ranking(load_suites(options.suites), options.embedder)
    if options.sizes:
        print()
        print_speed(options.sizes, options.queries)


if __name__ == "__main__":
    main()
