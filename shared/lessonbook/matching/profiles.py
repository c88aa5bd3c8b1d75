"""Turns a lesson into what prompts are compared with: a profile for itself, or for each of its cues."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lessonbook.matching.terms import Floats, Terms, blend_terms, text_terms
from lessonbook.matching.vectors import lesson_parts, unit_rows, unpack_vectors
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


class Profile(NamedTuple):
    user: str  # for whom it holds; NOBODY for everyone who receives the lesson
    terms: Terms
    vector: Floats | None
    lean: bool = False  # it rests on one wording
    narrows: bool = False


def _own_vector(lesson: Lesson, parts: Floats) -> Floats:
    text, when, examples, near_misses = parts
    own: Floats = (
        TEXT_VECTOR_WEIGHT * text + when + len(lesson.examples) * (examples - NEAR_MISS_VECTOR_SHARE * near_misses)
    )
    return own


def lesson_profiles(
    lesson: Lesson, cues: Sequence[Cue], stored: Mapping[tuple[str, str], StoredVectors]
) -> list[Profile]:
    """No profile draws on more than one cue, so nobody's prompts can affect another's matches."""
    texts = lesson_parts(lesson, cues)
    vectors = {part: unpack_vectors(stored.get((lesson.id, part)), groups) for part, groups in texts.items()}
    own = None if (parts := vectors[OWN_PART]) is None else _own_vector(lesson, parts)
    own_terms = blend_terms((text_terms(text), 1) for text in (lesson.text, lesson.when, *lesson.examples))
    missed = text_terms("\n".join(lesson.near_misses))
    against = {term: -NEAR_MISS_TERMS_WEIGHT * weight for term, weight in missed.items()}

    def profile(user: str, terms: Terms, vector: Floats | None, lean: bool) -> Profile:
        damped = {term: weight**REPEATED_TERM_POWER for term, weight in terms.items()}
        return Profile(user, against | damped, None if vector is None else unit_rows(vector), lean)

    profiles, taught_by = [], set()
    for cue in cues:
        terms, rows = text_terms(texts[cue.id][0][0]), vectors[cue.id]
        vector = None if rows is None or own is None or len(own) != rows.size else rows[0]
        if cue.kind == "narrow":
            profiles.append(Profile(cue.user, terms, vector, narrows=True))
            continue
        first = cue.kind == "trigger" and cue.user not in taught_by
        if first:
            taught_by.add(cue.user)
            terms = blend_terms([(own_terms, OWN_TERMS_WEIGHT), (terms, 1)])
        else:
            share = FURTHER_CUE_OWN_WEIGHT / max(math.hypot(*own_terms.values()), 2)
            terms = blend_terms([(own_terms, share), (terms, 1)])
        if own is not None and vector is not None:
            length = math.sqrt(own @ own)
            weight = (
                max(TRIGGER_VECTOR_WEIGHT, MIN_TRIGGER_SHARE * length) if first else length / FURTHER_CUE_OWN_WEIGHT
            )
            vector = own + weight * vector
        profiles.append(profile(cue.user, terms, vector, first and not lesson.examples))
    if NOBODY not in taught_by and (lesson.shared or lesson.user not in taught_by):  # Someone has no trigger for it.
        share = OWN_TERMS_WEIGHT if lesson.examples else 1
        profiles.append(profile(NOBODY, blend_terms([(own_terms, share)]), own, not lesson.examples))
    return profiles
