"""Puts cosines and shared words on one scale, whatever the embedder. Evidence of 1 is just enough to inject."""

import math
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from lessonbook.matching.domains import DomainReader
from lessonbook.matching.passages import Passage
from lessonbook.matching.terms import Floats, Terms
from lessonbook.matching.vectors import EVERYDAY_GROUPS, EVERYDAY_PROMPTS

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

# All set by benchmarks/work.py, within what benchmarks/matching.py allows. A wording is one example or trigger.
WORDING_WORDS_SHARE = 0.2
WORDING_MARGIN = 0.08
WORDING_WORDS_ENOUGH = 0.25
# Only an example or two stand for a lesson in each further language, so their words count for more.
TRANSLATED_WORDS_FACTOR = 1.6
# From this much blur, the embedder cannot overrule the words that a prompt shares with a wording.
WORDING_BLUR = 0.2
# Where a lesson as a whole and one of its wordings both fit, this share of the weaker evidence is added.
AGREEMENT_SHARE = 0.25
# A message has many parts, each a further chance of a false match. Those of few words are the least sure.
TOPIC_FACTOR = 0.8
LEAN_PART_FACTOR = 0.93
FULL_PART_LENGTH = 1.7  # of its terms: about four words that are no function words
FULL_QUESTION_WORDS = 5  # of any kind: "Is it too late to send it back?" has few others
MIN_PART_FACTOR = 0.45
MIN_REQUEST_FACTOR = 0.85  # for the first and the last sentence
BESIDE_WHOLE_FACTOR = 0.7  # for a sentence of a prompt so short that it is also compared whole
# So is each further lesson, and in a large book the parts of a message must fit better.
UNCROWDED_PROFILES = 64
CROWDING_POWER = 0.1
MIN_CROWDING_FACTOR = 0.75
# A message of several passages that clearly needs one lesson is about the work at hand, so others need less.
COMPANY_FACTOR = 1.6
LEAN_COMPANY_FACTOR = 1.25  # for one that falls short although it has had the benefit of the doubt
# Added for a prompt that is, word for word, an example or a trigger. No likeness reaches as much.
SAME_PROMPT_EVIDENCE = 20.0
# Keeps an embedder that finds all texts alike from dividing by nothing.
_LEAST_ROOM = 0.02
# No two calibrations have the same one, whereas a new object may get an old one's `id`.
_CALIBRATION_NUMBERS = count()


class Calibration:
    """What an embedder makes of everyday prompts."""

    def __init__(self, vectors: Floats) -> None:
        """`vectors` has a row for each of the calibration prompts."""
        everyday, self.domains = vectors[: len(EVERYDAY_PROMPTS)], DomainReader(vectors)
        self.width, self.number = int(everyday.shape[1]), next(_CALIBRATION_NUMBERS)
        ends = np.cumsum([len(group) for group in EVERYDAY_GROUPS])[:-1]
        english, *others = (group.mean(axis=0) for group in np.split(everyday, ends))
        self._everyday, self._languages = everyday, np.array(others)
        self.centre: Floats = everyday.mean(axis=0)
        self._usual = min(float(english @ english), 0.99)

    def measure(self, vectors: Floats) -> tuple[Floats, Floats]:
        """The chance and the blur of each row.

        Chance is the cosine that it reaches with unrelated prompts. Blur is how much it resembles everything in some
        language: about 0 where the embedder knows that language, and 0.5 where it sees only the script.
        """
        chance = np.sort((self._everyday @ vectors.T).T)[:, -CHANCE_NEIGHBOURS:].sum(axis=1) / CHANCE_NEIGHBOURS
        return chance, self.blur(vectors)

    def blur(self, vectors: Floats) -> Floats:
        blur: Floats = ((vectors @ self._languages.T).max(axis=1) - self._usual) / (1 - self._usual)
        return blur


class EmbeddedPrompt(NamedTuple):
    """A row for each passage."""

    vectors: Floats
    chance: Floats  # one column
    blur: Floats  # one column


def embedded_prompt(vectors: Floats, calibration: Calibration) -> EmbeddedPrompt:
    chance, blur = calibration.measure(vectors)
    return EmbeddedPrompt(vectors, chance[:, None], blur[:, None])


def word_scale(terms: Terms) -> float:
    """Multiplies a profile's word cosines. A plain cosine would punish a lesson for having many examples."""
    length = math.hypot(*(weight for weight in terms.values() if weight > 0))
    return math.hypot(*terms.values()) / length * math.pow(length / 3, 0.4) if length else 0.0


def prompt_word_scale(terms: Terms) -> float:
    """Multiplies a prompt's word cosines. One word in common says little when it is the prompt's only word."""
    length = math.hypot(*terms.values())
    return length / math.sqrt(length * length + 2)


def passage_factors(passages: Sequence[Passage], profiles: int) -> Floats:
    """A column that multiplies each passage's evidence, when the passages are compared with so many profiles."""
    crowding = max(min(UNCROWDED_PROFILES / profiles, 1) ** CROWDING_POWER, MIN_CROWDING_FACTOR)
    beside_whole = BESIDE_WHOLE_FACTOR if any(passage.scope == "whole" for passage in passages) else 1

    def factor(passage: Passage) -> float:
        if passage.scope == "whole":
            return 1
        fullness = min(max((math.hypot(*passage.terms.values()) / FULL_PART_LENGTH) ** 2, MIN_PART_FACTOR), 1)
        if passage.scope == "topic":
            return fullness * TOPIC_FACTOR * crowding
        if passage.asks and passage.text.count(" ") + 1 >= FULL_QUESTION_WORDS:
            fullness = 1
        if passage.request and " " in passage.text:
            return min(max(fullness, MIN_REQUEST_FACTOR), beside_whole)
        return min(fullness, beside_whole) * crowding

    return np.array([[factor(passage)] for passage in passages], np.float32)


def word_evidence(words: Floats, lean: Floats) -> Floats:
    return words * (1 + lean * (LEAN_WORDS_FACTOR - 1)) / WORDS_ENOUGH


def meaning_beyond_chance(cosines: Floats, chance: Floats, prompt: EmbeddedPrompt) -> Floats:
    """0 at the cosine that chance gives the two sides, and 1 where they are the same."""
    room = (1 - (1 - PROMPT_CHANCE_SHARE) * chance) - PROMPT_CHANCE_SHARE * prompt.chance
    meaning: Floats = cosines + room
    meaning -= 1
    meaning /= room if room.min() >= _LEAST_ROOM else np.maximum(room, _LEAST_ROOM)
    return meaning


def _unless_blurred(joint: Floats, words: Floats, words_enough: float, blur: Floats, prompt: EmbeddedPrompt) -> Floats:
    """Words take over where the embedder can tell neither side from other texts in its language."""
    low, high = BLUR_RANGE
    if prompt.blur.max() <= low:
        return joint
    distrust = MAX_DISTRUST * np.clip((np.minimum(blur, prompt.blur) - low) / (high - low), 0, 1)
    evidence: Floats = (joint + distrust * (words / words_enough - joint)).astype(np.float32, copy=False)
    return evidence


def joint_evidence(meaning: Floats, words: Floats, lean: Floats, blur: Floats, prompt: EmbeddedPrompt) -> Floats:
    """Meaning beyond chance plus shared words."""
    joint = WORDS_SHARE * words  # In place from here on: these arrays are large.
    joint += meaning
    joint += LEAN_JOINT_BONUS * lean
    joint /= JOINT_ENOUGH
    return _unless_blurred(joint, words, BLURRED_WORDS_ENOUGH, blur, prompt)


def wording_evidence(meaning: Floats, words: Floats, blur: Floats, prompt: EmbeddedPrompt) -> Floats:
    """As `joint_evidence`, for a single wording. A lesson has several, so each must be nearer."""
    joint = WORDING_WORDS_SHARE * words
    joint += meaning
    joint -= WORDING_MARGIN
    joint /= JOINT_ENOUGH
    evidence = _unless_blurred(joint, words, WORDING_WORDS_ENOUGH, blur, prompt)
    if prompt.blur.max() > WORDING_BLUR:
        blurred = np.minimum(blur, prompt.blur) > WORDING_BLUR
        np.maximum(evidence, words / WORDING_WORDS_ENOUGH, out=evidence, where=blurred)
    return evidence


def relevance_of(evidence: float) -> float:
    """Between 0 and 1, in the same order. Evidence of 1 is a relevance of 0.5."""
    return 1 - 0.5 / evidence if evidence >= 1 else 0.5 / (2 - evidence) ** 2
