"""Processor time of ranking alone, beyond the embedder, for one user who receives every lesson.

python benchmarks/matching_speed.py [--lessons 10000] [--store FOLDER]
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from matching_suites import SHIPPED_SUITES, load_suite
from speed import USER, StandInEmbedder, build_stores

from lessonbook.app.lesson_index import LessonIndex
from lessonbook.records.actors import User
from lessonbook.store.database import Store


class TimedEmbedder(StandInEmbedder):
    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []

    def embed(self, texts):
        start = time.process_time()
        rows, self.texts = np.array(super().embed(texts)), texts
        self.seconds += time.process_time() - start
        return rows


def print_timing(title: str, index: LessonIndex, prompts: list[str], **options) -> None:
    embedder, times, sent = TimedEmbedder(), [], []
    for prompt in prompts:
        start = time.process_time() - embedder.seconds
        index.rank(prompt, User(USER), embedder=embedder, **options)
        times.append(1000 * (time.process_time() - embedder.seconds - start))
        sent.append((len(embedder.texts), len("".join(embedder.texts))))
    texts, characters = np.median(sent, axis=0)
    print(f"| {title} | {statistics.median(times):.2f} | {texts:.0f} | {characters:,.0f} |", flush=True)


def measure(folder: Path, lessons: int) -> None:
    prompts = [query["text"] for query in load_suite(SHIPPED_SUITES / "workplace").queries if query["relevant"]]
    chats = load_suite(SHIPPED_SUITES / "work").queries
    pasted = "\n\n".join(chat["turns"][0] for chat in chats if chat["kind"].endswith("pasted"))
    mails = [pasted[at : at + 2_500] for at in range(0, len(pasted) - 2_500, 1_000)]
    index = LessonIndex(Store(folder / "lessons.db"))
    before, start = psutil.Process().memory_info().rss, time.process_time()
    index.refresh(StandInEmbedder.name)
    seconds, added = time.process_time() - start, (psutil.Process().memory_info().rss - before) / 1e6
    print(f"{lessons:,} lessons load in {seconds:.1f} s and take {added:.0f} MB.\n")
    print("| Message | Median ms | Texts embedded | Characters embedded |\n|---|---|---|---|")
    print_timing("A short prompt, as the Filter asks", index, prompts, limit=50, floor=0.5)
    print_timing("The same, the 50 nearest", index, prompts, limit=50)
    print_timing("The same, every lesson in order", index, prompts[:20], limit=lessons)
    print_timing("A 2,500-character mail", index, mails, limit=50, floor=0.5)
    print_timing("1 MB of mail", index, [(pasted * 50)[at : at + 1_000_000] for at in range(5)], limit=50, floor=0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lessons", type=int, default=10_000)
    parser.add_argument("--store", type=Path, help="a folder in which to keep the store between runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.store or Path(scratch)
        if not (folder / "lessons.db").exists():  # In another process, so that its memory is not counted.
            builder = multiprocessing.get_context("spawn").Process(target=build_stores, args=(folder, args.lessons))
            builder.start()
            builder.join()
        measure(folder, args.lessons)


if __name__ == "__main__":
    main()
