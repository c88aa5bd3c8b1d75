"""How often the right lesson is injected, and how often a wrong one is, among the top three, through the public calls.

python -m benchmarks.matching [--suites DIR] [--tables quality crowded feedback]
"""

import argparse
import itertools
from pathlib import Path

from benchmarks.matching_suites import DEFAULT_CACHE, MODELS, CachedEmbedder, Suite, load_suites, unrelated_lessons
from lessonbook import Lessonbook

USER = "reader"
TOP_K = 3


def taught_book(lessons, expansions, embedder) -> tuple[Lessonbook, dict[str, str]]:
    """A book of these lessons, and the suite's id for each of the book's."""
    book = Lessonbook(":memory:", embedder=embedder, clock=itertools.count(1.7e9).__next__)
    names = {}
    for row in lessons:
        lesson = book.add_lesson(row["lesson"], row["trigger"], user=USER, **expansions.get(row["id"], {}))
        names[lesson.id] = row["id"]
    return book, names


def share(outcomes) -> float:
    outcomes = list(outcomes)
    return sum(outcomes) / len(outcomes) if outcomes else float("nan")


def injection_rates(book, names, queries) -> tuple[float, float, float]:
    """Hit, false and chat false."""
    results = []
    for query in queries:
        injection = book.inject_for(query["text"], user=USER, previous=query.get("previous"), top_k=TOP_K, record=False)
        results.append((query, {names[lesson.id] for lesson in injection.lessons}))
    return (
        share(bool(given & set(query["relevant"])) for query, given in results if query["relevant"]),
        share(bool(given) for query, given in results if not query["relevant"]),
        share(bool(given) for query, given in results if query["kind"] == "chat"),
    )


def zero_overlap_first(book, names, queries) -> float:
    """R@1 on the queries that share no word with their lesson."""
    return share(
        any(
            names[lesson.id] in query["relevant"]
            for lesson in book.search(query["text"], 1, user=USER, previous=query.get("previous"))
        )
        for query in queries
        if query["relevant"] and query.get("zero_overlap")
    )


def print_row(*cells) -> None:
    texts = (
        cell if isinstance(cell, str) else " / ".join(f"{x:.3f}".removeprefix("0") for x in cell) for cell in cells
    )
    print("|", " | ".join(texts), "|", flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def quality_table(suites: list[Suite], embedders, unrelated: int) -> None:
    crowd = unrelated_lessons(unrelated)
    title = f"With {unrelated:,} unrelated lessons" if crowd else "Hit / false / chat false"
    print_head(title, *(suite.name for suite in suites), "zero-overlap R@1")
    for (key, embedder), expanded in itertools.product(embedders.items(), (True, False)):
        cells, first = [], 0.0
        for suite in suites:
            expansions = suite.expansions | {row["id"]: row["expansion"] for row in crowd} if expanded else {}
            book, names = taught_book(suite.lessons + crowd, expansions, embedder)
            with book:
                cells.append(injection_rates(book, names, suite.queries))
                if suite is suites[0]:
                    first = zero_overlap_first(book, names, suite.queries)
        print_row(f"{'expanded' if expanded else 'as taught'}, {key}", *cells, [first])


def rate_feedback(book, names, suite: Suite, narrow: bool) -> None:
    """A thumbs-up where the right lesson was given and, with `narrow`, "did not apply" where a wrong one was."""
    for row in suite.feedback:
        injection = book.inject_for(row["text"], "model", user=USER, top_k=TOP_K)
        wrong = {lesson.id: "did_not_apply" for lesson in injection.lessons if names[lesson.id] not in row["relevant"]}
        if wrong and narrow:
            book.report_outcome(injection, False, verdicts=wrong, prompt=row["text"])
        elif injection.lessons and not wrong:
            book.report_outcome(injection, True, prompt=row["text"])


def feedback_table(suites: list[Suite], embedders) -> None:
    print_head("As taught", "no ratings", "thumbs-up", 'thumbs-up and "did not apply"')
    for (key, embedder), suite in itertools.product(embedders.items(), [suite for suite in suites if suite.feedback]):
        cells = []
        for narrow in (None, False, True):
            book, names = taught_book(suite.lessons, {}, embedder)
            with book:
                if narrow is not None:
                    rate_feedback(book, names, suite, narrow)
                cells.append(injection_rates(book, names, suite.queries))
        print_row(f"{suite.name}, {key}", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=Path, help="a folder of further suites")
    parser.add_argument("--embedders", nargs="+", choices=["words", *MODELS], default=["minilm", "words"])
    parser.add_argument("--tables", nargs="*", choices=["quality", "crowded", "feedback"], default=["quality"])
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    args = parser.parse_args()
    suites = load_suites(args.suites)
    embedders = {key: None if key == "words" else CachedEmbedder(key, args.cache) for key in args.embedders}
    if "quality" in args.tables:
        quality_table(suites, embedders, 0)
    if "feedback" in args.tables:
        feedback_table(suites, embedders)
    if "crowded" in args.tables:
        quality_table(suites, embedders, 1000)


if __name__ == "__main__":
    main()
