"""Puts cosines and shared words on one scale, whatever the embedder. Evidence of 1 is just enough to inject."""

import math

import numpy as np

from lessonbook.matching.terms import Floats, Terms
from lessonbook.matching.vectors import EVERYDAY_GROUPS

# All set by benchmarks/matching.py.
CHANCE_NEIGHBOURS = 3
PROMPT_CHANCE_SHARE = 0.25
WORDS_SHARE = 0.6
JOINT_ENOUGH = 0.265
WORDS_ENOUGH = 0.185
BLURRED_WORDS_ENOUGH = 0.115
# A lesson without examples is known from one wording only, so it gets the benefit of the doubt.
LEAN_JOINT_BONUS = 0.09
LEAN_WORDS_FACTOR = 1.2
# Trust in the embedder falls between these two amounts of blur, by at most MAX_DISTRUST.
BLUR_RANGE = (0.15, 0.45)
MAX_DISTRUST = 0.85
SENTENCE_FACTOR = 0.85


class Calibration:
    """What an embedder makes of everyday prompts."""

    def __init__(self, everyday: Floats) -> None:
        self.width = int(everyday.shape[1])
        ends = np.cumsum([len(group) for group in EVERYDAY_GROUPS])[:-1]
        english, *others = (group.mean(axis=0) for group in np.split(everyday, ends))
        self._everyday, self._languages = everyday, np.array(others)
        self._usual = min(float(english @ english), 0.99)

    def measure(self, vector: Floats) -> tuple[float, float]:
        """A vector's chance and blur.

        Chance is the cosine that it reaches with unrelated prompts. Blur is how much it resembles everything in some
        language: about 0 where the embedder knows that language, and 0.5 where it sees only the script.
        """
        chance = float(np.sort(self._everyday @ vector)[-CHANCE_NEIGHBOURS:].sum()) / CHANCE_NEIGHBOURS
        return chance, (float((self._languages @ vector).max()) - self._usual) / (1 - self._usual)


def word_scale(terms: Terms) -> float:
    """Multiplies a profile's word cosines. A plain cosine would punish a lesson for having many examples."""
    length = math.hypot(*(weight for weight in terms.values() if weight > 0))
    return math.hypot(*terms.values()) / length * math.pow(length / 3, 0.4) if length else 0.0


def prompt_word_scale(terms: Terms) -> float:
    """Multiplies a prompt's word cosines. One word in common says little when it is the prompt's only word."""
    length = math.hypot(*terms.values())
    return length / math.sqrt(length * length + 2)


def word_evidence(words: Floats, lean: Floats) -> Floats:
    return words * (1 + lean * (LEAN_WORDS_FACTOR - 1)) / WORDS_ENOUGH


def joint_evidence(cosines: Floats, words: Floats, lean: Floats, chance: Floats, blur: Floats) -> Floats:
    """Meaning beyond chance plus shared words; mostly words where the embedder cannot tell texts apart."""
    meaning = (cosines - chance) / np.maximum(1 - chance, 0.02)
    joint = (meaning + WORDS_SHARE * words + LEAN_JOINT_BONUS * lean) / JOINT_ENOUGH
    distrust = MAX_DISTRUST * np.clip((blur - BLUR_RANGE[0]) / (BLUR_RANGE[1] - BLUR_RANGE[0]), 0, 1)
    evidence: Floats = joint + distrust * (words / BLURRED_WORDS_ENOUGH - joint)
    return evidence


def relevance_of(evidence: float) -> float:
    """Between 0 and 1, in the same order. Evidence of 1 is a relevance of 0.5."""
    return 1 - 0.5 / evidence if evidence >= 1 else 0.5 / (2 - evidence) ** 2
