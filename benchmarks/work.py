"""How often a chat, as an office types it, ends with every lesson that it needs.

python benchmarks/work.py [--embedders minilm words] [--unrelated 100] [--suite DIR]

A chat is served when its last request holds every needed lesson. Surplus is the mean number of other lessons there,
harmless ones aside. Constants were set on the even-numbered lines of the suite, so the odd ones are the fair test.
"""

import argparse
import statistics
from pathlib import Path

from matching import USER, print_head, print_row, taught_book
from matching_suites import DEFAULT_CACHE, MODELS, SHIPPED_SUITES, CachedEmbedder, Suite, load_suite, unrelated_lessons

from lessonbook import Lessonbook

TOP_K = 8
KINDS = ("short", "pasted", "multi", "several", "entity", "language")
UNRELATED_KINDS = {"none_short": "Unrelated short prompts changed", "none_pasted": "Unrelated pastes changed"}
LINES = {"all": slice(None), "even": slice(1, None, 2), "odd": slice(0, None, 2)}


def lessons_in_last_request(book: Lessonbook, turns: list[str]) -> set[str]:
    """Each turn is matched alone, and its lessons stay for the rest of the chat."""
    injections = (book.inject_for(turn, user=USER, top_k=TOP_K, record=False) for turn in turns)
    return {lesson.id for injection in injections for lesson in injection.lessons}


def chat_results(suite: Suite, embedder, expanded: bool = True, unrelated: int = 0) -> list[tuple[dict, set[str]]]:
    """Each chat, with the suite's ids of the lessons that it got."""
    crowd = unrelated_lessons(unrelated)
    expansions = suite.expansions | {row["id"]: row["expansion"] for row in crowd} if expanded else {}
    book, names = taught_book(suite.lessons + crowd, expansions, embedder)
    with book:
        return [
            (chat, {names[name] for name in lessons_in_last_request(book, chat["turns"])}) for chat in suite.queries
        ]


def served(results, kind: str | None = None) -> list[bool]:
    return [set(chat["need"]) <= given for chat, given in results if chat["need"] and kind in (None, chat["kind"])]


def surplus(results) -> float:
    return statistics.mean(len(given - {*chat["need"], *chat["ok"]}) for chat, given in results)


def changed(results, kind: str) -> list[bool]:
    return [bool(given) for chat, given in results if chat["kind"] == kind]


def print_results(title: str, results) -> None:
    counted = [*(served(results, kind) for kind in KINDS), *(changed(results, kind) for kind in UNRELATED_KINDS)]
    share = f"{statistics.mean(served(results)):.2f}".removeprefix("0")
    print_row(title, share, f"{surplus(results):.1f}", *(f"{sum(each)}/{len(each)}" for each in counted))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", type=Path, default=SHIPPED_SUITES / "work")
    parser.add_argument("--embedders", nargs="+", choices=["words", *MODELS], default=["minilm", "words"])
    parser.add_argument("--lines", nargs="+", choices=LINES, default=list(LINES), help="of the expanded rows")
    parser.add_argument("--unrelated", type=int, default=0, help="add this many lessons that no chat needs")
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    args = parser.parse_args()
    suite = load_suite(args.suite)
    print_head("Lessons, embedder, lines", "Served", "Surplus", *KINDS, *UNRELATED_KINDS.values())
    for key in args.embedders:
        embedder = None if key == "words" else CachedEmbedder(key, args.cache)
        for expanded, parts in ((True, args.lines), (False, args.lines[:1])):
            results = chat_results(suite, embedder, expanded, args.unrelated)
            for part in parts:
                print_results(f"{'expanded' if expanded else 'as taught'}, {key}, {part}", results[LINES[part]])


if __name__ == "__main__":
    main()
