"""What each rule of the matcher is worth: the matcher without it, and a baseline that has no rule at all.

python -m benchmarks.matching_ablation --suites DIR [--embedder minilm] [--lines odd]

Leaving a rule out also moves the scale of the scores. So in the first table each row has thresholds of its own, at
which it costs what the whole matcher costs: as many false matches on short prompts, and as many lessons given to chats.
"""

import argparse
import math
import re
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.matching import TOP_K, USER, print_head, print_row
from benchmarks.matching_suites import LINES, MODELS, SHIPPED_SUITES, CachedEmbedder, Suite, load_suite
from lessonbook import Settings
from lessonbook.app.injection.embedding import embed_lessons
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.matching.small_talk import subject_turn
from lessonbook.matching.terms import _word_terms
from lessonbook.matching.vectors import unit_rows
from lessonbook.records.actors import User
from lessonbook.records.lessons import Lesson
from lessonbook.store.cues import add_cue
from lessonbook.store.database import Store
from lessonbook.store.lessons import save_lesson

# The names in lessonbook.matching to replace, in order to leave each rule out.
WITHOUT = {
    "shared words": {"ranking.WORDS_WEIGHT": 0},
    "the nearest wording": {"ranking.NEAREST_WORDING_SHARE": 0},
    "the lesson as a whole": {"ranking.NEAREST_WORDING_SHARE": 1},
    "near misses": {"ranking.NEAR_MISS_WEIGHT": 0, "index.NEAR_MISS_TERM_WEIGHT": 0},
    "centring": {"vectors.Calibration.centred": lambda _, vectors: vectors},
    "unreadable languages": {"ranking.UNREADABLE_WORDS_SHARE": 0},
    "terse lessons": {"index.FULL_DESCRIPTION": 1e-6},
    "translated examples": {"index.TRANSLATED_TERM_FACTOR": 1},
    "generic words": {"terms.GENERIC_WORDS": frozenset()},
    "sentences": {"passages.SHORT_PROMPT_CHARS": math.inf},
    "the discount on pasted words": {"ranking.PASTED_WORDS_FACTOR": 1},
    "long passages": {"ranking.LONG_PASSAGE_POWER": 0},
    "the bar beside the best": {"ranking._judged_beside_best": lambda found, _: found},
    "the weight of the trigger": {"index.TRIGGER_WEIGHT": 1},
    "rivals": {"ranking.RIVAL_LIKENESS": 2},
}
# A share of hits is the mean over these multiples of the cost, since one threshold alone would be noisy.
COST_BAND = np.linspace(0.7, 1.3, 7)


class Trial:
    """One suite's lessons, expanded or as taught, and some of its lines."""

    def __init__(self, suite: Suite, expanded: bool, lines: slice, embedder) -> None:
        self.title = suite.name + ("" if expanded or not suite.expansions else ", as taught")
        self.queries, self.embedder, self.has_chats = suite.queries[lines], embedder, "turns" in suite.queries[0]
        self.ids, self.wordings = [row["id"] for row in suite.lessons], []
        self.wanted = np.array([np.isin(self.ids, one.get("need", one.get("relevant"))) for one in self.queries])
        self.store = Store(":memory:")
        with self.store.write() as connection:
            for row in suite.lessons:
                more = suite.expansions[row["id"]] if expanded and suite.expansions else {}
                lesson = Lesson(row["id"], row["lesson"], USER, **more)
                save_lesson(connection, lesson)
                add_cue(connection, lesson.id, USER, "trigger", row["trigger"])
                self.wordings.append([*filter(None, (lesson.text, row["trigger"], lesson.when, *lesson.examples))])
        if embedder:
            embed_lessons(self.store, embedder)

    def close(self) -> None:
        self.store.close()

    def scores(self, score_turn) -> np.ndarray:
        """By line and lesson, the best score of any turn in which the lesson was among the first few."""
        most, lines = Settings().top_k if self.has_chats else TOP_K, []
        for query in self.queries:
            turns = [score_turn(turn, query.get("previous")) for turn in query.get("turns") or [query["text"]]]
            lines.append(np.max([np.where(one >= np.sort(one)[-most], one, -1) for one in turns], axis=0))
        return np.array(lines)

    def matcher_scores(self) -> np.ndarray:
        index = LessonIndex(self.store)
        index.refresh(self.embedder and self.embedder.name)

        def score_turn(turn: str, previous: str | None) -> np.ndarray:
            earlier = [*filter(None, [subject_turn(turn, [previous] if previous else [])])]
            matches = index.embed_and_rank(self.embedder, turn, User(USER), earlier=earlier).matches
            relevance = {match.lesson_id: match.relevance for match in matches if not match.displaced}
            return np.array([relevance.get(name, -1) for name in self.ids])

        return self.scores(score_turn)

    def baseline_scores(self) -> np.ndarray:
        """For the best sentence: the mean of the cosines with the nearest wording and with all, and a little BM25."""

        def vectors(texts: list[str]) -> np.ndarray:
            return unit_rows(self.embedder.embed([text[:600] for text in texts]))

        def stems(text: str) -> list[str]:
            return [word[:6] for word in re.findall(r"\w+", text.lower())]

        each, counts = [*map(vectors, self.wordings)], [Counter(stems(" ".join(texts))) for texts in self.wordings]
        centres = unit_rows(np.array([rows.mean(axis=0) for rows in each]))
        lengths, weights = np.array([count.total() for count in counts]), {}
        for stem in set().union(*counts):
            times = np.array([count[stem] for count in counts])
            rarity = math.log((len(counts) + 1) / (np.count_nonzero(times) + 0.5))
            weights[stem] = rarity * 2.2 * times / (times + 0.3 + 0.9 * lengths / lengths.mean())

        def score_turn(turn: str, _previous: str | None) -> np.ndarray:
            sentences = [part.strip() for part in re.split(r"(?<=[.!?:])\s+|\n+", turn) if len(part.strip()) > 8]
            passages = [turn[:600], *sentences[:10], *sentences[-10:]]
            asked, nothing = vectors(passages), np.zeros(len(counts))
            meaning = (np.array([(rows @ asked.T).max(axis=0) for rows in each]).T + asked @ centres.T) / 2
            words = np.array([sum((weights.get(stem, 0) for stem in set(stems(one))), nothing) for one in passages])
            return (meaning + words / (words + 8) / 4).max(axis=0)

        return self.scores(score_turn)

    def _costly_scores(self, scores: np.ndarray) -> tuple[np.ndarray, int]:
        """Those that cost something if they reach the threshold, highest first, and the number of their lines."""
        costly = scores if self.has_chats else scores[~self.wanted.any(axis=1)].max(axis=1)
        return -np.sort(-costly.ravel()), len(costly)

    def at_threshold(self, scores: np.ndarray, threshold: float) -> tuple[float, float]:
        """Served and lessons given for chats; hit and false for short prompts."""
        given, (costly, lines) = scores >= threshold, self._costly_scores(scores)
        found = (given | ~self.wanted).all(axis=1) if self.has_chats else (given & self.wanted).any(axis=1)
        return found[self.wanted.any(axis=1)].mean(), np.count_nonzero(costly >= threshold) / lines

    def at_cost(self, scores: np.ndarray, cost: float) -> float:
        costly, lines = self._costly_scores(scores)
        return self.at_threshold(scores, max(costly[round(cost * lines)], -1) + 1e-9)[0]


def scores_without(trials: list[Trial], replaced: dict[str, object]) -> list[np.ndarray]:
    with ExitStack() as patches:
        for name, value in replaced.items():
            patches.enter_context(patch(f"lessonbook.matching.{name}", value))
        _word_terms.cache_clear()
        return [trial.matcher_scores() for trial in trials]


def print_tables(trials: list[Trial], rules: list[str]) -> None:
    rows = {"The matcher": scores_without(trials, {})}
    rows |= {f"without {rule}": scores_without(trials, WITHOUT[rule]) for rule in rules}
    threshold, titles = Settings().min_relevance, [trial.title for trial in trials]
    costs = [trial.at_threshold(one, threshold)[1] for trial, one in zip(trials, rows["The matcher"], strict=True)]
    baseline = {"The baseline": [trial.baseline_scores() for trial in trials]} if trials[0].embedder else {}

    print_head("Hit or served, at the same cost", *titles, "Mean")
    for title, row in (rows | baseline).items():
        each = zip(trials, row, costs, strict=True)
        shares = [np.mean([trial.at_cost(one, cost * times) for times in COST_BAND]) for trial, one, cost in each]
        print_row(title, *([share] for share in shares), [np.mean(shares)])
    print_head("Hit / false, or served / lessons given", *titles)
    for title, row in rows.items():
        print_row(title, *(trial.at_threshold(one, threshold) for trial, one in zip(trials, row, strict=True)))
    for title, row in baseline.items():
        each = zip(trials, row, costs, strict=True)
        print_row(f"{title}, at the same cost", *((trial.at_cost(one, cost), cost) for trial, one, cost in each))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=Path, default=SHIPPED_SUITES, help="a folder of suites")
    parser.add_argument("--only", nargs="+", default=["workplace", "clinc", "xsid", "work", "sharc"], help="its suites")
    parser.add_argument("--embedder", choices=["words", *MODELS], default="minilm")
    parser.add_argument("--lines", choices=LINES, default="odd")
    parser.add_argument("--rules", nargs="*", choices=WITHOUT, default=list(WITHOUT))
    args = parser.parse_args()
    embedder = None if args.embedder == "words" else CachedEmbedder(args.embedder)
    suites = [load_suite(args.suites / name) for name in args.only if (args.suites / name).exists()]
    with ExitStack() as stores:
        trials = [
            stores.enter_context(closing(Trial(suite, expanded, LINES[args.lines], embedder)))
            for expanded in (True, False)
            for suite in suites
            if expanded or suite.expansions
        ]
        print_tables(trials, args.rules)


if __name__ == "__main__":
    main()
