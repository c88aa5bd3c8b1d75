"""A lesson's examples and trigger one by one, packed small, and their comparison with a prompt."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lessonbook.matching.scoring import (
    WORDING_WORDS_ENOUGH,
    Calibration,
    EmbeddedPrompt,
    meaning_beyond_chance,
    prompt_word_scale,
    wording_evidence,
)
from lessonbook.matching.terms import Floats, Terms

# A vector is kept as its difference from the everyday centre, in 16 levels that span this many standard deviations.
# That is an eighth of its size, and moves a cosine by about 0.005.
_LEVELS_SPAN = 5.6
_MIDDLE_LEVEL = 7.5
_WORDING_TERM = np.dtype([("term", "<u4"), ("wording", "<u2"), ("weight", "<f2")])


class Wordings(NamedTuple):
    size: int
    terms: bytes  # records of _WORDING_TERM
    levels: bytes = b""  # for each vector, two numbers in a byte: its first half in the low bits
    measures: bytes = b""  # for each vector: the size of a level, its product with the centre, its chance and its blur


def _halves(rows: Floats) -> tuple[Floats, Floats]:
    if rows.shape[1] % 2:
        rows = np.pad(rows, ((0, 0), (0, 1)))
    return rows[:, : rows.shape[1] // 2], rows[:, rows.shape[1] // 2 :]


def _scaled_terms(terms: Terms, factor: float = 1) -> Terms:
    scale = factor * prompt_word_scale(terms) / (math.hypot(*terms.values()) or 1)
    return {term: weight * scale for term, weight in terms.items()}


def pack_wordings(
    terms: Sequence[tuple[Terms, float]], vectors: Floats | None, calibration: Calibration | None
) -> Wordings:
    """Each wording's terms come with a factor for their weights."""
    records = [(term, at, weight) for at, own in enumerate(terms) for term, weight in _scaled_terms(*own).items()]
    packed = np.array(records, _WORDING_TERM).tobytes()
    if vectors is None or calibration is None:
        return Wordings(len(terms), packed)
    apart = vectors - calibration.centre
    squares = (apart * apart).sum(axis=1, keepdims=True)
    step = np.maximum(np.sqrt(squares / apart.shape[1]), 1e-9) * _LEVELS_SPAN / 16
    levels = np.clip(np.rint(apart / step + _MIDDLE_LEVEL), 0, 15)
    # Rounding shortens a vector a little. This size of a level gives it back its product with itself.
    size = squares[:, 0] / np.maximum(((levels - _MIDDLE_LEVEL) * apart).sum(axis=1), 1e-9)
    low, high = _halves(levels)
    measures = np.array([size, apart @ calibration.centre, *calibration.measure(vectors)], np.float32).T
    return Wordings(len(terms), packed, (low + 16 * high).astype(np.uint8).tobytes(), measures.tobytes())


def _wording_words(wordings: Sequence[Wordings], starts: NDArray[Any], passages: Sequence[Terms]) -> Floats:
    """One row per passage, one column per wording."""
    wanted = sorted(set().union(*passages))
    shared = np.zeros((len(wanted) + 1, starts[-1]), np.float32)
    queries = np.zeros((len(passages), len(wanted) + 1), np.float32)
    places = {term: at for at, term in enumerate(wanted)}
    for query, terms in zip(queries, map(_scaled_terms, passages), strict=True):
        query[[places[term] for term in terms]] = list(terms.values())
    records = np.frombuffer(b"".join([one.terms for one in wordings]), _WORDING_TERM)
    keys = np.array([*wanted, 2**32 - 1], np.uint32)  # The last is where every greater term is looked for.
    nearest = keys.searchsorted(records["term"])
    found = np.flatnonzero(keys.take(nearest) == records["term"])
    ends = np.cumsum([len(one.terms) // _WORDING_TERM.itemsize for one in wordings])
    columns = starts[ends.searchsorted(found, side="right")] + records["wording"][found]
    shared[nearest[found], columns] = records["weight"][found]
    return queries @ shared


def _wording_meaning(wordings: Sequence[Wordings], prompt: EmbeddedPrompt, centre: Floats) -> tuple[Floats, Floats]:
    """The meaning that each passage shares with each wording, and each wording's blur."""
    measures = np.frombuffer(b"".join([one.measures for one in wordings]), np.float32)
    size, with_centre, chance, blur = measures.reshape(-1, 4).T
    levels = np.frombuffer(b"".join([one.levels for one in wordings]), np.uint8).reshape(len(size), -1)
    apart = prompt.vectors - centre
    low, high = _halves(apart)
    products = low @ (levels & 15).astype(np.float32).T + high @ (levels >> 4).astype(np.float32).T
    products -= _MIDDLE_LEVEL * apart.sum(axis=1, keepdims=True)
    cosines = products * size + with_centre + (prompt.vectors @ centre)[:, None]
    return meaning_beyond_chance(cosines, chance, prompt), blur


def nearest_wordings(
    wordings: Sequence[Wordings],
    passages: Sequence[Terms],
    prompt: EmbeddedPrompt | None,
    calibration: Calibration | None,
) -> Floats:
    """The evidence of each profile's nearest wording, with a row per passage. Given a `prompt`, all need vectors."""
    starts = np.cumsum([0, *(one.size for one in wordings)])
    words = _wording_words(wordings, starts, passages)
    if prompt and calibration:
        meaning, blur = _wording_meaning(wordings, prompt, calibration.centre)
        evidence = wording_evidence(meaning, words, blur, prompt)
    else:
        evidence = words / WORDING_WORDS_ENOUGH
    nearest: Floats = np.maximum.reduceat(evidence, starts[:-1], axis=1)
    return nearest
