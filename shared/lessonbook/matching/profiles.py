"""Turns a lesson into what prompts are compared with: a profile for itself, or for each of its cues."""

import math
from collections.abc import Container, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from lessonbook.matching.exact import prompt_fingerprint
from lessonbook.matching.rivals import Subject, lesson_subject
from lessonbook.matching.scoring import BLUR_RANGE, TRANSLATED_WORDS_FACTOR, Calibration
from lessonbook.matching.terms import Floats, Terms, blend_terms, text_terms
from lessonbook.matching.vectors import TextGroups, cue_groups, own_groups, unit_rows, unpack_vectors
from lessonbook.matching.wordings import Wordings, pack_wordings
from lessonbook.matching.words import reads_as_english
from lessonbook.records.lessons import NOBODY, Cue, Lesson
from lessonbook.records.models import OWN_PART, StoredVectors

# All set by benchmarks/matching.py. In a vector an example weighs 1; among terms the trigger does.
TEXT_VECTOR_WEIGHT = 1.2
TRIGGER_VECTOR_WEIGHT = 2.0
NEAR_MISS_VECTOR_SHARE = 0.2
OWN_TERMS_WEIGHT = 0.6
NEAR_MISS_TERMS_WEIGHT = 1.5
REPEATED_TERM_POWER = 0.6
# What the lesson weighs beside a further trigger or a prompt that was rated up.
FURTHER_CUE_OWN_WEIGHT = 1.0
# However many examples there are, a trigger keeps this share of their weight, so that its own prompt is still found.
MIN_TRIGGER_SHARE = 0.35
# Given this many examples that the embedder can read, those that it cannot stay out of the lesson's vector.
ENOUGH_CLEAR_EXAMPLES = 4


class Profile(NamedTuple):
    user: str  # for whom it holds; NOBODY for everyone who receives the lesson
    terms: Terms
    vector: Floats | None
    lean: bool = False  # it rests on one wording
    narrows: bool = False
    fingerprints: tuple[int, ...] = ()  # of the prompts that it stands for word for word
    wordings: Wordings | None = None
    subject: Subject | None = None


def _own_vector(parts: Floats, calibration: Calibration) -> Floats:
    (text, when, near_misses), examples = parts[:3], parts[3:]
    clear = calibration.blur(examples) <= BLUR_RANGE[0]
    if np.count_nonzero(clear) >= ENOUGH_CLEAR_EXAMPLES:
        examples = examples[clear]
    own: Floats = TEXT_VECTOR_WEIGHT * text + when + (examples - NEAR_MISS_VECTOR_SHARE * near_misses).sum(axis=0)
    return own


def _word_factors(lesson: Lesson) -> list[float]:
    english = reads_as_english(lesson.text)
    return [1 if reads_as_english(example) == english else TRANSLATED_WORDS_FACTOR for example in lesson.examples]


def _with_cue(own: Floats | None, cue: Floats | None, first: bool) -> Floats | None:
    if own is None or cue is None:
        return None
    length = math.sqrt(own @ own)
    weight = max(TRIGGER_VECTOR_WEIGHT, MIN_TRIGGER_SHARE * length) if first else length / FURTHER_CUE_OWN_WEIGHT
    return unit_rows(own + weight * cue)


def first_triggers(cues: Sequence[Cue]) -> dict[str, str]:
    """Of one lesson's cues, oldest first: the id of each user's first trigger."""
    return {cue.user: cue.id for cue in reversed(cues) if cue.kind == "trigger"}


class ProfileMaker:
    """For one lesson. No profile draws on more than one cue, so nobody's prompts can affect another's matches."""

    def __init__(
        self, lesson: Lesson, stored: Mapping[tuple[str, str], StoredVectors], calibration: Calibration | None
    ) -> None:
        self._lesson, self._stored, self._calibration = lesson, stored, calibration
        self._parts = self._vectors(OWN_PART, own_groups(lesson))
        self._own = _own_vector(self._parts, calibration) if self._parts is not None and calibration else None
        self._example_terms = [text_terms(example) for example in lesson.examples]
        said = text_terms(lesson.text), text_terms(lesson.when), *self._example_terms
        self._own_terms = blend_terms((terms, 1) for terms in said)
        missed = (text_terms(near_miss) for near_miss in lesson.near_misses)
        self._against = {term: -NEAR_MISS_TERMS_WEIGHT * weight for terms in missed for term, weight in terms.items()}
        self._examples = tuple(map(prompt_fingerprint, lesson.examples))

    def _vectors(self, part: str, groups: TextGroups) -> Floats | None:
        rows = unpack_vectors(self._stored.get((self._lesson.id, part)), groups)
        return rows if rows is not None and self._calibration and rows.shape[1] == self._calibration.width else None

    def _weighed(self, *shares: tuple[Terms, float]) -> Terms:
        return self._against | {term: weight**REPEATED_TERM_POWER for term, weight in blend_terms(shares).items()}

    def _wordings(self, *triggers: tuple[Terms, Floats | None]) -> Wordings | None:
        """The examples, and the trigger if one is given. They have vectors only if all of them do."""
        if not self._examples:
            return None
        examples = zip(self._example_terms, _word_factors(self._lesson), strict=True)
        terms = [*examples, *((terms, 1) for terms, _ in triggers)]
        parts, rows = self._parts, [row for _, row in triggers if row is not None]
        matrix = np.vstack([parts[3:], *rows]) if parts is not None and len(rows) == len(triggers) else None
        return pack_wordings(terms, matrix, self._calibration)

    def of_cue(self, cue: Cue, first: bool) -> Profile:
        """`first` says that it is its user's first trigger."""
        ((request,),) = groups = cue_groups(cue)
        terms, rows, said = text_terms(request), self._vectors(cue.id, groups), (prompt_fingerprint(cue.text),)
        vector = None if rows is None or self._own is None else rows[0]
        if cue.kind == "narrow":
            return Profile(cue.user, terms, vector, narrows=True, fingerprints=said)
        subject, vector = lesson_subject(self._lesson, request), _with_cue(self._own, vector, first)
        if first:
            blend, each = self._weighed((self._own_terms, OWN_TERMS_WEIGHT), (terms, 1)), self._wordings((terms, rows))
            return Profile(cue.user, blend, vector, not self._examples, False, self._examples + said, each, subject)
        share = FURTHER_CUE_OWN_WEIGHT / max(math.hypot(*self._own_terms.values()), 2)
        blend = self._weighed((self._own_terms, share), (terms, 1))
        return Profile(cue.user, blend, vector, fingerprints=said, subject=subject)

    def without_cue(self) -> Profile:
        lean, vector = not self._examples, None if self._own is None else unit_rows(self._own)
        blend, subject = self._weighed((self._own_terms, 1 if lean else OWN_TERMS_WEIGHT)), lesson_subject(self._lesson)
        return Profile(NOBODY, blend, vector, lean, False, self._examples, self._wordings(), subject)


def lesson_profiles(
    lesson: Lesson,
    cues: Sequence[Cue],
    stored: Mapping[tuple[str, str], StoredVectors],
    calibration: Calibration | None,
    held: Container[int] = (),
) -> dict[int, Profile | None]:
    """By the hash of all that each is made from. Those that are `held` already are not made again, and are None."""
    maker, firsts = cache(lambda: ProfileMaker(lesson, stored, calibration)), first_triggers(cues)
    words = hash((lesson, stored.get((lesson.id, OWN_PART)), calibration and calibration.number))
    profiles: dict[int, Profile | None] = {}
    for cue in cues:
        first = firsts.get(cue.user) == cue.id
        source = hash((words, cue, first, stored.get((lesson.id, cue.id))))
        profiles[source] = None if source in held else maker().of_cue(cue, first)
    if NOBODY not in firsts and (lesson.shared or lesson.user not in firsts):  # Someone has no trigger for it.
        profiles[words] = None if words in held else maker().without_cue()
    return profiles
