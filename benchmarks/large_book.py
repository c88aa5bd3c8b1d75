"""A book of hundreds of lessons, for a model that passed the reading test: is each chat served, and at what cost?

python benchmarks/large_book.py [--sizes 150 300 1000] [--release CHECKOUT] [--suite DIR]

The suite's lessons are mixed with those of the other shipped suites, and then with templated ones. Each chat opens with
an unrelated message and goes through the generated Filter, for a model that publishes a window of 128,000 tokens.
"""

import argparse
import asyncio
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from matching import USER, print_head, print_row
from matching_suites import SHIPPED_SUITES, CachedEmbedder, Suite, load_suite, read_lines, unrelated_lessons
from speed import load_filter
from work import LINES, Outcome, served, token_costs, tokenizer

from lessonbook import Lessonbook
from lessonbook.app.embedding import embed_lessons
from lessonbook.store.database import Store

OPENING = "Why is the sky blue at noon and red at dusk?"
MODEL = {"id": "model", "context_length": 128_000}


def book_of(suite: Suite, size: int) -> list[dict]:
    def expanded(one: Suite) -> list[dict]:
        return [{**row, "expansion": one.expansions.get(row["id"])} for row in one.lessons]

    chats = read_lines(SHIPPED_SUITES / "conversations/conversations.jsonl")
    taught = [{**row, "trigger": row["turns"][0]["content"], "expansion": None} for row in chats if row["lasting"]]
    templated = [
        {**row, "examples": row["expansion"]["examples"], "expansion": None} for row in unrelated_lessons(1000)
    ]
    others = [*expanded(load_suite(SHIPPED_SUITES / "workplace")), *taught, *templated]
    lessons = [*expanded(suite), *({**row, "id": None} for row in others)][:size]
    random.Random(0).shuffle(lessons)
    return lessons


def teach(target: str, lessons: list[dict]) -> None:
    """The expansions come in as a task model's answers, since a `when` that a person typed is printed differently."""
    answer = {}
    with Lessonbook(target) as plain, Lessonbook(target, chat=lambda _: json.dumps(answer)) as expanding:
        for row in lessons:
            answer = row["expansion"]
            book = expanding if answer else plain
            book.add_lesson(row["lesson"], row["trigger"], user=USER, examples=row.get("examples", ()))


async def chat_outcomes(target: str, filter_file: Path, suite: Suite, lessons: list[dict], embedder) -> list[Outcome]:
    async def embed(texts, prefix=None, user=None):
        return embedder.embed(texts).tolist()

    lessons_filter = load_filter(filter_file)
    lessons_filter.valves.time_budget_ms, lessons_filter.valves.whole_book = 30_000, "on"
    request = SimpleNamespace(app=SimpleNamespace(state=SimpleNamespace(EMBEDDING_FUNCTION=embed)))
    store, host_embedder = Store(target), lessons_filter.inlet.__globals__["host_embedder"]
    await asyncio.to_thread(embed_lessons, store, await host_embedder(request.app))
    store.close()
    outcomes = []
    for number, chat in enumerate(suite.queries):
        chat, history, sent = {**chat, "turns": [OPENING, *chat["turns"]]}, [], []
        for turn in chat["turns"] if chat["need"] else ():
            history.append({"role": "user", "content": turn})
            metadata = {"chat_id": f"chat-{number}", "message_id": f"chat-{number}-{len(history)}"}
            body = {"model": MODEL["id"], "messages": list(history)}
            body = await lessons_filter.inlet(body, {"id": USER}, metadata, MODEL, request)
            sent.append("".join(message["content"] for message in body["messages"] if message["role"] == "user"))
            history.append({"role": "assistant", "content": "A reply."})
        outcomes.append(Outcome(chat, {row["id"] for row in lessons if sent and row["lesson"] in sent[-1]}, sent))
    return outcomes


def measure(title: str, checkout: Path, suite: Suite, size: int, embedder) -> None:
    lessons = book_of(suite, size)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LESSONBOOK_DATABASE_URL"] = target = str(Path(folder) / "lessons.db")
        teach(target, lessons)
        outcomes = asyncio.run(chat_outcomes(target, checkout / "filter_lessons.py", suite, lessons, embedder))
    plain = len(tokenizer().encode("".join(f"- {row['lesson']}\n" for row in lessons)).ids)
    added, reread = zip(*(token_costs(one) for one in outcomes if one.sent), strict=True)
    counts = [f"{sum(marks)}/{len(marks)}" for part in LINES.values() for marks in [served(outcomes[part])]]
    mean = statistics.mean(added)
    print_row(
        title,
        f"{size:,}",
        *counts,
        f"{mean:,.0f}",
        f"{mean / plain:.2f}",
        f"{max(added) / plain:.2f}",
        f"{max(reread):,}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", type=Path, default=SHIPPED_SUITES / "work")
    parser.add_argument("--sizes", type=int, nargs="+", default=[150, 300, 1000])
    parser.add_argument("--release", type=Path, help="a checkout of another release, to measure beside this one")
    parser.add_argument("--as-release", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    suite, embedder = load_suite(args.suite), CachedEmbedder("minilm")
    if not args.as_release:
        costs = "Mean tokens added", "Times the plain list", "At most", "Tokens read again"
        print_head("Filter", "Lessons", "Served", "Even lines", "Odd lines", *costs)
    for size in args.sizes:
        title = "Release" if args.as_release else "Lessonbook"
        measure(title, args.as_release or Path(__file__).parents[1], suite, size, embedder)
    if args.release:  # With its own library, which writes the store format that its Filter reads.
        command = [sys.executable, __file__, f"--suite={args.suite}", f"--as-release={args.release}", "--sizes"]
        env = {**os.environ, "PYTHONPATH": str(args.release / "shared")}
        subprocess.run([*command, *map(str, args.sizes)], env=env, check=True)


if __name__ == "__main__":
    main()
