"""Puts cosines and shared words on one scale, whatever the embedder."""

import numpy as np

from lessonbook.matching.terms import Floats


class Calibration:
    """What an embedder makes of everyday prompts."""

    def __init__(self, everyday: Floats) -> None:
        self.everyday = everyday
        self.width = int(everyday.shape[1])

    def chance(self, vectors: Floats) -> Floats:
        """The cosine that each vector reaches with unrelated prompts."""
        nearest: Floats = np.partition(vectors @ self.everyday.T, -5, axis=-1)[..., -5:].mean(axis=-1)
        return nearest


def word_evidence(words: Floats) -> Floats:
    return words / 0.25


def joint_evidence(cosines: Floats, chance: Floats, words: Floats) -> Floats:
    return ((cosines - chance) / np.maximum(1 - chance, 0.02) + 0.3 * words) / 0.3


def relevance_of(evidence: float) -> float:
    """Evidence of 1 is a relevance of 0.5. Order is kept over the whole range."""
    return 0.5 + 0.5 * (evidence - 1) / (1 + abs(evidence - 1))
