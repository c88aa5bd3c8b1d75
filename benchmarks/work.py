"""How often a chat, as an office types it, ends with every lesson that it needs.

python benchmarks/work.py [--embedders minilm words] [--unrelated 100] [--whole-book] [--suite DIR]

Each chat goes through the generated Filter, turn by turn, with default valves and a large context window.
A chat is served when its last request holds every needed lesson. Surplus is the mean number of other lessons there,
harmless ones aside. Constants were set on the even-numbered lines of the suite, so the odd ones are the fair test.
"""

import argparse
import asyncio
import functools
import os
import statistics
import tempfile
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

from matching import USER, print_head, print_row
from matching_suites import DEFAULT_CACHE, MODELS, SHIPPED_SUITES, CachedEmbedder, Suite, load_suite, unrelated_lessons
from speed import FILTER_FILE, load_filter
from tokenizers import Tokenizer

from lessonbook import Lessonbook
from lessonbook.app.embedding import embed_lessons
from lessonbook.store.database import Store

KINDS = ("short", "pasted", "multi", "several", "entity", "language")
UNRELATED_KINDS = {"none_short": "Unrelated short prompts changed", "none_pasted": "Unrelated pastes changed"}
LINES = {"all": slice(None), "even": slice(1, None, 2), "odd": slice(0, None, 2)}
MODEL = {"id": "model", "context_length": 128_000}


class Outcome(NamedTuple):
    chat: dict
    given: set[str]  # the suite's ids of the lessons in the last request
    sent: list[str]  # the user's side of each request


async def requests_of(lessons_filter, request, chat_id: str, turns: list[str]) -> list[str]:
    """What the provider gets at each turn, as one text."""
    history, requests = [], []
    for number, turn in enumerate(turns):
        history.append({"role": "user", "content": turn})
        metadata = {"chat_id": chat_id, "message_id": f"{chat_id}-{number}"}
        body = {"model": "model", "messages": [dict(message) for message in history]}
        body = await lessons_filter.inlet(body, {"id": USER}, metadata, MODEL, __request__=request)
        body = await lessons_filter.request(body, metadata)
        requests.append("".join(message["content"] for message in body["messages"] if message["role"] == "user"))
        history.append({"role": "assistant", "content": "A reply."})
    return requests


async def outcomes(target: str, suite: Suite, lessons: list[dict], embedder, whole_book: bool) -> list[Outcome]:
    async def embed(texts, prefix=None, user=None):
        return embedder.embed(texts).tolist()

    lessons_filter = load_filter(FILTER_FILE)
    lessons_filter.valves.time_budget_ms = 30_000  # A busy machine must not change the result.
    lessons_filter.valves.whole_book = "on" if whole_book else "off"
    request = SimpleNamespace(app=SimpleNamespace(state=SimpleNamespace(EMBEDDING_FUNCTION=embedder and embed)))
    if embedder:  # What the Filter would do in the background.
        store, host_embedder = Store(target), lessons_filter.inlet.__globals__["host_embedder"]
        await asyncio.to_thread(embed_lessons, store, await host_embedder(request.app))
        store.close()
    results = []
    for number, chat in enumerate(suite.queries):
        sent = await requests_of(lessons_filter, request, f"chat-{number}", chat["turns"])
        given = {row["id"] for row in lessons if row["lesson"] in sent[-1]}
        results.append(Outcome(chat, given, sent))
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
            return asyncio.run(outcomes(target, suite, suite.lessons + crowd, embedder, whole_book))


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
