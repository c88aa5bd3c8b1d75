"""A book of hundreds of lessons, for a model that passed the reading test: is each chat served, and at what cost?

    python -m benchmarks.large_book [--sizes 150 300 1000] [--no-when]

The work suite's lessons are mixed with those of the other shipped suites, and then with templated ones. Each chat opens
with an unrelated message and goes through the generated Filter, for a model that publishes a window of 128,000 tokens.
"""

import argparse
import os
import random
import statistics
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from tokenizers import Tokenizer

from benchmarks.matching_suites import SHIPPED_SUITES, CachedEmbedder, Suite, load_suite, read_lines, unrelated_lessons
from lessonbook import Lessonbook
from tests.production.support import PATIENT_MS, settle
from tests.support.functions import Conversation, Worker, request_with

OPENING = "Why is the sky blue at noon and red at dusk?"
PHRASES = Path(__file__).parent / "results/when_phrases_Claude.jsonl"


class Outcome(NamedTuple):
    served: bool
    added_tokens: int
    cache_held: bool


def book_of(suite: Suite, size: int) -> list[dict]:
    """Each lesson has a `when`, as it does once a task model has expanded it. Claude wrote PHRASES."""

    def expanded(one: Suite) -> list[dict]:
        return [{**row, "expansion": one.expansions[row["id"]]} for row in one.lessons]

    whens = {row["id"]: row["when"] for row in read_lines(PHRASES)}
    taught = [
        {**row, "trigger": row["turns"][0]["content"], "expansion": {"when": whens[row["id"]]}}
        for row in read_lines(SHIPPED_SUITES / "conversations/conversations.jsonl")
        if row["lasting"]
    ]
    workplace = expanded(load_suite(SHIPPED_SUITES / "workplace"))
    lessons = [*expanded(suite), *workplace, *taught, *unrelated_lessons(1000)][:size]
    random.Random(0).shuffle(lessons)
    return lessons


def embed_lessons(worker: Worker) -> None:
    """A chat starts the embedding, which may take longer than a test would wait."""
    worker.ask(OPENING)
    while True:
        with suppress(TimeoutError):
            return settle(worker)


def outcome_of(worker: Worker, turns: list[str], needed: list[str], tokenizer: Tokenizer) -> Outcome:
    chat = Conversation(worker, listed={"context_length": 128_000})
    last = [chat.say(turn) for turn in (OPENING, *turns)][-1]
    typed, sent = ("".join(message["content"] for message in body["messages"]) for body in (last.original, last.body))
    added = len(tokenizer.encode(sent).ids) - len(tokenizer.encode(typed).ids)
    return Outcome(all(text in sent for text in needed), added, chat.is_one_growing_request())


def outcomes_of(suite: Suite, embedder: CachedEmbedder, tokenizer: Tokenizer) -> dict[int, Outcome]:
    """By the line of each chat that needs a lesson."""

    async def embed(texts: list[str], prefix: str | None = None, user: object = None) -> list[list[float]]:
        return embedder.embed(texts).tolist()

    texts = {row["id"]: row["lesson"] for row in suite.lessons}
    with closing(Worker(request_with(embed, embedder.name))) as worker:
        worker.set_valves(time_budget_ms=PATIENT_MS, whole_book="on")
        embed_lessons(worker)
        outcomes = {
            line: outcome_of(worker, chat["turns"], [texts[name] for name in chat["need"]], tokenizer)
            for line, chat in enumerate(suite.queries, 1)
            if chat["need"]
        }
        settle(worker)
    return outcomes


def report(lessons: list[dict], outcomes: dict[int, Outcome], tokenizer: Tokenizer) -> None:
    def count(marks: list[bool]) -> str:
        return f"{sum(marks)}/{len(marks)}"

    plain = len(tokenizer.encode("".join(f"- {row['lesson']}\n" for row in lessons)).ids)
    served, added, held = map(list, zip(*outcomes.values(), strict=True))
    odd, mean = [one.served for line, one in outcomes.items() if line % 2], statistics.mean(added)
    costs = f"{mean:,.0f} | {mean / plain:.2f} | {max(added) / plain:.2f}"
    print(f"| {len(lessons):,} | {count(served)} | {count(odd)} | {costs} | {count(held)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[150, 300, 1000])
    parser.add_argument("--no-when", action="store_true", help="leave out each lesson's `when`")
    options = parser.parse_args()
    suite, embedder = load_suite(SHIPPED_SUITES / "work"), CachedEmbedder("minilm")
    tokenizer = Tokenizer.from_pretrained("HuggingFaceTB/SmolLM2-360M-Instruct")
    print("| Lessons | Served | On the odd lines | Mean tokens added | Times the plain list | At most | Cache held |")
    print("|---|---|---|---|---|---|---|")
    for size in options.sizes:
        lessons = book_of(suite, size)
        with tempfile.TemporaryDirectory() as folder:
            target = str(Path(folder) / "lessons.db")
            with Lessonbook(target) as book:
                for row in lessons:
                    details = row["expansion"] | ({"when": ""} if options.no_when else {})
                    book.add_lesson(row["lesson"], row["trigger"], user="ann", **details)
            with patch.dict(os.environ, LESSONBOOK_DATABASE_URL=target):
                report(lessons, outcomes_of(suite, embedder, tokenizer), tokenizer)


if __name__ == "__main__":
    main()
