"""Turns a lesson into what prompts are compared with: a profile for itself, or for each of its cues."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lessonbook.matching.embedding import lesson_parts, unit_rows, unpack_vectors
from lessonbook.matching.terms import Floats, Terms, blend_terms, text_terms
from lessonbook.records import NOBODY, Cue, Lesson
from lessonbook.store.vectors import OWN_PART, StoredVectors


class Profile(NamedTuple):
    user: str  # for whom it holds; NOBODY for everyone who receives the lesson
    narrows: bool
    terms: Terms
    vector: Floats | None


def lesson_profiles(
    lesson: Lesson, cues: Sequence[Cue], stored: Mapping[tuple[str, str], StoredVectors]
) -> list[Profile]:
    vectors = {
        part: unpack_vectors(stored.get((lesson.id, part)), groups)
        for part, groups in lesson_parts(lesson, cues).items()
    }
    own_terms = blend_terms((text_terms(text), 1) for text in (lesson.text, lesson.when, *lesson.examples))
    own = vectors[OWN_PART]
    if own is not None:
        own = own[0] + own[1] + len(lesson.examples) * (own[2] - 0.2 * own[3])
    profiles = []
    if not any(cue.kind == "trigger" and (cue.user == NOBODY or not lesson.shared) for cue in cues):
        profiles.append(Profile(NOBODY, False, own_terms, None if own is None else unit_rows(own)))
    for cue in cues:
        terms, vector = text_terms(cue.text), vectors[cue.id]
        if cue.kind != "narrow":
            terms = blend_terms([(own_terms, 1), (terms, 1.5)])
            vector = None if own is None or vector is None else own + 1.5 * vector
        profiles.append(Profile(cue.user, cue.kind == "narrow", terms, None if vector is None else unit_rows(vector[0])))
    return profiles
