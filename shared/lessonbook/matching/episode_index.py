"""Episodes in arrays, and their ranking for a task, on the terms and the scale that lessons use. Not thread-safe."""

import math
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from lessonbook.matching.ranking import WORDS_ENOUGH, joint_evidence, relevance_of
from lessonbook.matching.terms import Floats, Terms, WordIndex, text_terms
from lessonbook.matching.vectors import Calibration
from lessonbook.records.episodes import EpisodeGist, Outcome
from lessonbook.records.lessons import NOBODY

# Weights beside the task, and of coverage beside the cosine. Untuned; benchmarks/episodes.py measures the result.
NOTES_SHARE = 0.7
TAGS_SHARE = 0.7
OUTCOME_SHARE = 0.2
COVERAGE_SHARE = 0.25
# Puts a word cosine on the scale of a lesson's words, and how fully an episode counts as described. Set by it too.
WORD_COSINE_FACTOR = 1.9
EPISODE_DETAIL = 0.4

_OUTCOME_WORDS = {"success": "success succeeded", "fail": "fail failure", "partial": "partial partly"}
_EPISODE_COLUMNS = {
    "owner": np.int32,  # 0 marks a free slot
    "outcome": np.int8,
    "created_at": np.float64,
    "position": np.int64,
    "embedded": np.bool_,
}


def _episode_terms(gist: EpisodeGist) -> Terms:
    """Each field has a fixed share, so that long notes do not drown the task."""
    texts = (gist.task, gist.notes, ", ".join(gist.tags), _OUTCOME_WORDS.get(gist.outcome, ""))
    fields = zip(map(text_terms, texts), (1, NOTES_SHARE, TAGS_SHARE, OUTCOME_SHARE), strict=True)
    total: Terms = {}
    for terms, share in fields:
        length = max(math.hypot(*terms.values()), 1)
        for term, weight in terms.items():
            total[term] = total.get(term, 0) + share * weight / length
    length = math.hypot(*total.values())
    return {term: weight / length for term, weight in total.items()}


class EpisodeIndex:
    def __init__(self) -> None:
        self.slots: dict[str, int] = {}  # by episode
        self.calibration: Calibration | None = None
        self._words = WordIndex()
        self._ids: list[str] = []  # by slot
        self._columns: dict[str, NDArray[Any]] = {name: np.zeros(0, kind) for name, kind in _EPISODE_COLUMNS.items()}
        self._vectors: Floats = np.zeros((0, 0), np.float32)
        self._owners = {NOBODY: 1}

    def add(self, gist: EpisodeGist) -> None:
        slot = self.slots[gist.id] = self._words.add(_episode_terms(gist))
        self._ids[slot : slot + 1] = [gist.id]
        if slot >= len(self._vectors):
            more = len(self._vectors) // 4 + 64
            self._columns = {name: np.pad(column, (0, more)) for name, column in self._columns.items()}
            self._vectors = np.pad(self._vectors, ((0, more), (0, 0)))
        self._columns["owner"][slot] = self._owners.setdefault(gist.user_id, len(self._owners) + 1)
        self._columns["outcome"][slot] = get_args(Outcome).index(gist.outcome)
        self._columns["created_at"][slot] = gist.created_at
        self._columns["position"][slot] = gist.position

    def remove(self, episode_id: str) -> None:
        if (slot := self.slots.pop(episode_id, None)) is not None:
            self._words.remove(slot)
            self._vectors[slot] = 0
            for column in self._columns.values():
                column[slot] = 0

    def calibrate(self, calibration: Calibration) -> None:
        """Start on an embedder's vectors. The words stay."""
        self.calibration = calibration
        self._columns["embedded"][:] = False
        self._vectors = np.zeros((len(self._vectors), calibration.width), np.float32)

    def put_vectors(self, ids: Sequence[str], vectors: Floats) -> None:
        known = [at for at, name in enumerate(ids) if name in self.slots]
        if self.calibration and known:
            slots = [self.slots[ids[at]] for at in known]
            self._vectors[slots] = self.calibration.centred(vectors[known])
            self._columns["embedded"][slots] = True

    def _column(self, name: str) -> NDArray[Any]:
        return self._columns[name][: len(self._ids)]

    def _visible(self, user: str) -> NDArray[np.bool_]:
        owners = self._column("owner")
        visible: NDArray[np.bool_] = (owners == self._owners[NOBODY]) | (owners == self._owners.get(user, -1))
        return visible

    def unembedded(self, user: str) -> list[str]:
        slots = np.flatnonzero(self._visible(user) & (self._column("embedded") == 0))
        return [self._ids[slot] for slot in slots]

    def _shared_words(self, text: str, visible: NDArray[np.bool_]) -> Floats:
        """A cosine in which rare terms count for more, blended with how much of the text each episode covers.

        An agent's tasks are much alike, so their rare words tell them apart. Rarity is counted among the episodes in
        sight, or a score would tell of other people's.
        """
        dot, covered = np.zeros((2, len(visible)), np.float32)
        total, length = np.count_nonzero(visible), 0.0
        for term, weight in text_terms(text).items():
            having, shares = self._words.entries_with(term)
            slots, shares = having[visible[having]], shares[visible[having]]
            weight *= 1 + math.log((1 + total) / (1 + max(len(slots), 1)))
            dot[slots] += weight * shares
            covered[slots] += weight * weight
            length = math.hypot(length, weight)
        return (1 - COVERAGE_SHARE) * dot / length + COVERAGE_SHARE * covered / length**2 if length else dot

    def _evidence(self, texts: Sequence[str], queries: Floats | None, visible: NDArray[np.bool_]) -> Floats:
        """One row per text, one column per slot."""
        words = WORD_COSINE_FACTOR * np.array([self._shared_words(text, visible) for text in texts])
        evidence: Floats = (words / WORDS_ENOUGH).astype(np.float32)
        if queries is None or self.calibration is None:
            return evidence
        meaning = self.calibration.centred(queries) @ self._vectors[: len(visible)].T
        joint = joint_evidence(
            meaning, words, np.array(EPISODE_DETAIL, np.float32), self.calibration.unreadable(queries)
        )
        return np.where(self._column("embedded"), joint, evidence)

    def rank(
        self, texts: Sequence[str], queries: Floats | None, user: str, outcome: str | None, limit: int
    ) -> dict[str, float]:
        """The scores by id, best first and then newest first, of episodes that have anything in common."""
        visible = self._visible(user)
        best = self._evidence(texts, queries, visible).max(axis=0).round(4)
        if outcome is not None:
            visible &= self._column("outcome") == get_args(Outcome).index(outcome)
        slots = np.flatnonzero(visible & (best != 0))
        if len(slots) > limit:
            slots = slots[best[slots] >= np.partition(best[slots], -limit)[-limit]]
        order = np.lexsort((self._column("position")[slots], self._column("created_at")[slots], best[slots]))
        return {self._ids[slot]: relevance_of(float(best[slot])) for slot in slots[order[::-1][:limit]]}
