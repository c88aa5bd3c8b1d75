"""How often a chat, as an office types it, ends with every lesson that it needs.

python -m benchmarks.work [--embedders minilm words] [--unrelated 100] [--whole-book] [--suite DIR]

Each chat goes through the generated Filter, turn by turn, with default valves and a large context window.
A chat is served when its last request holds every needed lesson. Surplus is the mean number of other lessons there,
harmless ones aside.
"""

import argparse
import functools
import os
import statistics
import tempfile
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from tokenizers import Tokenizer

from benchmarks.matching import USER, print_head, print_row
from benchmarks.matching_suites import (
    DEFAULT_CACHE,
    LINES,
    MODELS,
    SHIPPED_SUITES,
    CachedEmbedder,
    Suite,
    load_suite,
    unrelated_lessons,
)
from lessonbook import Lessonbook
from tests.production.support import PATIENT_MS, settle
from tests.support.functions import Conversation, Worker, request_with

KINDS = ("short", "pasted", "multi", "several", "entity", "language")
UNRELATED_KINDS = {"none_short": "Unrelated short prompts changed", "none_pasted": "Unrelated pastes changed"}


class Outcome(NamedTuple):
    chat: dict
    given: set[str]  # the suite's ids of the lessons in the last request
    sent: list[str]  # the user's side of each request


def outcomes(suite: Suite, lessons: list[dict], embedder, whole_book: bool) -> list[Outcome]:
    async def embed(texts, prefix=None, user=None):
        return embedder.embed(texts).tolist()

    results = []
    with closing(Worker(request_with(embedder and embed))) as worker:
        # A busy machine must not change the result.
        worker.set_valves(time_budget_ms=PATIENT_MS, whole_book="on" if whole_book else "off")
        worker.ask("hi", USER)  # The first chat starts the embedding.
        settle(worker)
        for chat in suite.queries:
            conversation = Conversation(worker, user=USER, listed={"context_length": 128_000})
            requests = [conversation.say(turn).body["messages"] for turn in chat["turns"]]
            sent = ["".join(one["content"] for one in messages if one["role"] == "user") for messages in requests]
            results.append(Outcome(chat, {row["id"] for row in lessons if row["lesson"] in sent[-1]}, sent))
        settle(worker)
        worker.close_store()
    return results


def chat_results(
    suite: Suite, embedder, expanded: bool = True, unrelated: int = 0, whole_book: bool = False
) -> list[Outcome]:
    crowd = unrelated_lessons(unrelated)
    expansions = suite.expansions | {row["id"]: row["expansion"] for row in crowd} if expanded else {}
    with tempfile.TemporaryDirectory() as folder:
        target = str(Path(folder) / "lessons.db")
        with Lessonbook(target) as book:
            for row in suite.lessons + crowd:
                book.add_lesson(row["lesson"], row["trigger"], user=USER, **expansions.get(row["id"], {}))
        with patch.dict(os.environ, LESSONBOOK_DATABASE_URL=target):
            return outcomes(suite, suite.lessons + crowd, embedder, whole_book)


def served(results, kind: str | None = None) -> list[bool]:
    return [set(chat["need"]) <= given for chat, given, *_ in results if chat["need"] and kind in (None, chat["kind"])]


def surplus(results) -> float:
    return statistics.mean(len(given - {*chat["need"], *chat["ok"]}) for chat, given, *_ in results)


def changed(results, kind: str) -> list[bool]:
    return [bool(given) for chat, given, *_ in results if chat["kind"] == kind]


def token_costs(outcome: Outcome) -> tuple[int, int]:
    """The tokens added to the last request, and those of earlier requests that a later one did not begin with."""

    def tokens(text: str) -> int:
        return len(tokenizer().encode(text).ids)

    reread = sum(tokens(earlier) for earlier, later in pairwise(outcome.sent) if not later.startswith(earlier))
    return tokens(outcome.sent[-1]) - tokens("".join(outcome.chat["turns"])), reread


@functools.cache
def tokenizer() -> Tokenizer:
    return Tokenizer.from_pretrained("HuggingFaceTB/SmolLM2-360M-Instruct")


def print_results(title: str, results) -> None:
    counted = [*(served(results, kind) for kind in KINDS), *(changed(results, kind) for kind in UNRELATED_KINDS)]
    share = f"{statistics.mean(served(results)):.2f}".removeprefix("0")
    sizes = map(statistics.mean, zip(*map(token_costs, results), strict=True))
    counts = (f"{sum(each)}/{len(each)}" for each in counted)
    print_row(title, share, f"{surplus(results):.1f}", *counts, *(f"{size:,.0f}" for size in sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", type=Path, default=SHIPPED_SUITES / "work")
    parser.add_argument("--embedders", nargs="+", choices=["words", *MODELS], default=["minilm", "words"])
    parser.add_argument("--lines", nargs="+", choices=LINES, default=list(LINES), help="of the expanded rows")
    parser.add_argument("--unrelated", type=int, default=0, help="add this many lessons that no chat needs")
    parser.add_argument("--whole-book", action="store_true", help="as for a model that passed the reading test")
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    args = parser.parse_args()
    suite = load_suite(args.suite)
    costs = "Tokens added", "Tokens read again"
    print_head("Lessons, embedder, lines", "Served", "Surplus", *KINDS, *UNRELATED_KINDS.values(), *costs)
    for key in args.embedders:
        embedder = None if key == "words" else CachedEmbedder(key, args.cache)
        for expanded, parts in ((True, args.lines), (False, args.lines[:1])):
            results = chat_results(suite, embedder, expanded, args.unrelated, args.whole_book)
            for part in parts:
                print_results(f"{'expanded' if expanded else 'as taught'}, {key}, {part}", results[LINES[part]])


if __name__ == "__main__":
    main()
