"""Ranks the lessons of an index for the passages of one message.

Arrays here have a row per passage and a column per visible slot, and a "place" is the number of such a column.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lessonbook.matching.index import ProfileIndex
from lessonbook.matching.passages import Passage
from lessonbook.matching.rivals import displaced_subjects
from lessonbook.matching.scoring import (
    AGREEMENT_SHARE,
    COMPANY_FACTOR,
    LEAN_COMPANY_FACTOR,
    LEAN_PART_FACTOR,
    SAME_PROMPT_EVIDENCE,
    EmbeddedPrompt,
    joint_evidence,
    meaning_beyond_chance,
    passage_factors,
    prompt_word_scale,
    relevance_of,
    word_evidence,
)
from lessonbook.matching.terms import Floats
from lessonbook.matching.vector_table import Slots
from lessonbook.matching.wordings import nearest_wordings
from lessonbook.records.lessons import Match

# With this word cosine a prompt is the one that was marked "did not apply", however well the lesson fits it.
SAME_PROMPT_COSINE = 0.9
# Of more than SCREEN_ABOVE profiles, only the likeliest by rough cosines are compared exactly.
SCREEN_ABOVE = 1_500
SCREENED_PROFILES = 256
# How many profiles have their wordings compared: the best in all, and the best by words alone, since an example in
# another language leaves no trace in its lesson's vector. Set by benchmarks/matching_speed.py.
SHORTLIST_BY_EVIDENCE = 20
SHORTLIST_BY_WORDS = 8
SHORTLIST_ABOVE = 64  # Of no more profiles than this, all are.
# Rivals are looked for among this many of the best profiles.
MAX_RIVALS = 32
_WORDS_WORTH_NAMING = 0.05
_MATCH_BASES = ("little in common", "words in common", "similar meaning", "similar meaning and words")
_SAME_PROMPT_BASES = ("the same prompt as before", "follows up on the previous message")


class Query(NamedTuple):
    passages: Sequence[Passage]
    embedded: EmbeddedPrompt | None
    fingerprints: Sequence[int]  # the prompt's, and then that of the turn that it follows up on


class _Comparison(NamedTuple):
    evidence: Floats
    words: Floats
    meaning: Floats


def _best_places(values: Floats, most: int) -> Slots:
    """The places of the greatest values, greatest first."""
    if len(values) <= most:
        return np.argsort(-values, kind="stable")
    places = np.flatnonzero(values >= np.partition(values, -most)[-most])
    return places[np.argsort(-values[places], kind="stable")[:most]]


def _shared_words(index: ProfileIndex, slots: Slots, passages: Sequence[Passage]) -> Floats:
    words: Floats = np.array([index.words.slot_scores(passage.terms).take(slots) for passage in passages])
    words *= index.columns["word_scale"].take(slots)
    words *= np.array([[prompt_word_scale(passage.terms)] for passage in passages], np.float32)
    return words


def _compare_profiles(index: ProfileIndex, slots: Slots, query: Query, words: Floats, rough: bool) -> _Comparison:
    lean = index.columns["lean"].take(slots)
    if query.embedded is None:
        return _Comparison(word_evidence(words, lean), words, np.zeros_like(words))
    embedded, chance, blur = (index.columns[name].take(slots) for name in ("embedded", "chance", "blur"))
    cosines = (index.vectors.rough_cosines if rough else index.vectors.cosines)(slots, query.embedded.vectors)
    meaning = meaning_beyond_chance(cosines, chance, query.embedded)
    evidence = joint_evidence(meaning, words, lean, blur, query.embedded)
    if not embedded.all():
        evidence = np.where(embedded, evidence, word_evidence(words, lean))
        meaning *= embedded
    return _Comparison(evidence, words, meaning)


def _screened_places(index: ProfileIndex, slots: Slots, query: Query, words: Floats, factors: Floats) -> Slots:
    """The places worth an exact comparison, in order. A prompt that was marked "did not apply" always is."""
    rough = _compare_profiles(index, slots, query, words, rough=True).evidence
    rough *= factors
    kept = index.columns["narrows"].take(slots)
    kept[np.argpartition(rough.max(axis=0), -SCREENED_PROFILES)[-SCREENED_PROFILES:]] = True
    kept[_wordiest_places(words)] = True
    for fingerprint in query.fingerprints:
        kept[_same_prompt_places(index, slots, fingerprint)] = True
    return np.flatnonzero(kept)


def _wordiest_places(words: Floats) -> Slots:
    best = words.max(axis=0)
    sharing = np.flatnonzero(best > 0)
    return sharing[_best_places(best[sharing], SHORTLIST_BY_WORDS)]


def _compare(index: ProfileIndex, slots: Slots, query: Query, limit: int) -> tuple[Slots, _Comparison]:
    """The slots that were compared, which in a large book are only the likeliest, and what came of it."""
    words, factors = _shared_words(index, slots, query.passages), passage_factors(query.passages, len(slots))
    if len(slots) > SCREEN_ABOVE and 4 * limit <= SCREENED_PROFILES and index.vectors.can_estimate:
        places = _screened_places(index, slots, query, words, factors)
        slots, words = slots[places], words.take(places, axis=1)
    compared = _compare_profiles(index, slots, query, words, rough=False)
    _add_wordings(index, slots, query, compared)
    _discount_parts(index, slots, factors, query, compared.evidence)
    return slots, compared


def _add_wordings(index: ProfileIndex, slots: Slots, query: Query, compared: _Comparison) -> None:
    """Raises the evidence of the likeliest profiles where one of their wordings fits."""
    if len(slots) <= SHORTLIST_ABOVE:
        shortlist = set(range(len(slots)))
    else:
        likeliest = _best_places(compared.evidence.max(axis=0), SHORTLIST_BY_EVIDENCE)
        shortlist = {*likeliest.tolist(), *_wordiest_places(compared.words).tolist()}
    groups: dict[bool, dict[int, int]] = {}  # slots by place, with and without vectors
    for place in sorted(shortlist):
        if (slot := int(slots[place])) in index.wordings:
            groups.setdefault(bool(query.embedded and index.columns["embedded"][slot]), {})[place] = slot
    terms = [passage.terms for passage in query.passages]
    for embedded, group in groups.items():
        wordings, places = [index.wordings[slot] for slot in group.values()], np.array(list(group))
        nearest = nearest_wordings(wordings, terms, query.embedded if embedded else None, index.calibration)
        whole = compared.evidence[:, places]
        # On words alone the two would count the same words twice.
        agreement = AGREEMENT_SHARE * np.minimum(whole, nearest).clip(0, 1) if embedded else 0
        compared.evidence[:, places] = np.maximum(whole, nearest) + agreement
        if embedded:
            compared.meaning[:, places] = np.maximum(compared.meaning[:, places], nearest - 1)


def _discount_parts(index: ProfileIndex, slots: Slots, factors: Floats, query: Query, evidence: Floats) -> None:
    """Lowers the evidence of each passage that is only a part of its message. Less than none stays as it is."""
    if parts := [at for at, passage in enumerate(query.passages) if passage.scope != "whole"]:
        by_lesson = 1 - (1 - LEAN_PART_FACTOR) * index.columns["lean"].take(slots)
        evidence[parts] = np.minimum(evidence[parts], evidence[parts] * factors[parts] * by_lesson)


def _same_prompt_places(index: ProfileIndex, slots: Slots, fingerprint: int) -> list[int]:
    found = sorted(set(index.exact.slots(fingerprint)))
    if not (found and len(slots)):
        return []
    places = slots.searchsorted(found).clip(max=len(slots) - 1)  # `slots` are in order.
    return [place for place, slot in zip(places.tolist(), found, strict=True) if slots[place] == slot]


def _vetoed_lessons(index: ProfileIndex, slots: Slots, best: Floats, narrow: Slots) -> set[str]:
    """The lessons of which a prompt marked "did not apply" is at least as near as the lesson is."""
    against: dict[str, float] = {}
    for place in narrow[best[narrow] > 0]:
        lesson_id = index.lesson_at(slots[place])
        against[lesson_id] = max(against.get(lesson_id, 0), best[place])
    if not against:
        return set()
    lessons, support = index.columns["lesson"].take(slots), best.copy()
    support[narrow] = -np.inf
    return {name for name, strength in against.items() if strength >= support[lessons == hash(name)].max()}


def _favour_company(index: ProfileIndex, slots: Slots, best: Floats, leading: Slots, vetoed: set[str]) -> None:
    """Raises all evidence if some lesson has enough of its own."""
    clear = {index.lesson_at(slot) for slot in slots[leading[best[leading] >= 1]].tolist()}
    if any(name not in vetoed and name not in index.always for name in clear):
        doubted = (index.columns["lean"].take(slots) > 0) & (best < 1)
        np.maximum(best, best * np.where(doubted, LEAN_COMPANY_FACTOR, COMPANY_FACTOR), out=best)


def _displace_rivals(index: ProfileIndex, slots: Slots, query: Query, best: Floats, leading: Slots) -> set[str]:
    """The lessons whose rival the message names. Their evidence falls below that rival's."""
    places: dict[str, int] = {}
    for place, slot in zip(leading.tolist(), slots[leading].tolist(), strict=True):
        if slot in index.subjects:
            places.setdefault(index.lesson_at(slot), place)
    lessons, subjects = list(places), [index.subjects[int(slots[place])] for place in places.values()]
    displaced = set()
    for at, rival in displaced_subjects(subjects, (passage.text for passage in query.passages)).items():
        if best[places[lessons[at]]] < SAME_PROMPT_EVIDENCE:
            own = index.columns["lesson"].take(slots) == hash(lessons[at])
            best[own] = np.minimum(best[own], best[places[lessons[rival]]] - 0.01)
            displaced.add(lessons[at])
    return displaced


def _leading_lessons(index: ProfileIndex, slots: Slots, best: Floats, limit: int, floor: float) -> dict[str, int]:
    """Up to `limit` lessons, best first, each with the place of its best profile."""
    for most in (2 * limit, len(best)):  # Few lessons have several profiles, so the first round nearly always does.
        places = _best_places(best, most)
        leading: dict[str, int] = {}
        for place, slot, evidence in zip(places.tolist(), slots[places].tolist(), best[places].tolist(), strict=True):
            if len(leading) == limit or evidence == -np.inf or relevance_of(evidence) < floor:
                return leading
            leading.setdefault(index.lesson_at(slot), place)
        if most >= len(best):
            break
    return leading


def _match_bases(query: Query, compared: _Comparison | None, places: list[int]) -> list[str]:
    if compared is None:
        return [_MATCH_BASES[0]] * len(places)
    rows = compared.evidence[:, places].argmax(axis=0)
    kinds = 2 * (compared.meaning[rows, places] > 0) + (compared.words[rows, places] > _WORDS_WORTH_NAMING)
    return [
        "follows up on the previous message" if kind and query.passages[row].carried else _MATCH_BASES[kind]
        for row, kind in zip(rows.tolist(), kinds.tolist(), strict=True)
    ]


def rank_profiles(index: ProfileIndex, slots: Slots, query: Query, limit: int, floor: float) -> list[Match]:
    """The lessons at these slots, best first. Without passages, only those that have the prompt word for word."""
    compared = None
    if query.passages and len(slots):
        slots, compared = _compare(index, slots, query, limit)
    best = compared.evidence.max(axis=0) if compared else np.full(len(slots), -np.inf, np.float32)
    narrows = index.columns["narrows"].take(slots)
    narrow = np.flatnonzero(narrows)
    if compared and len(narrow):
        word_cosines = index.words.slot_scores(query.passages[0].terms)[slots[narrow]]
        best[narrow[word_cosines >= SAME_PROMPT_COSINE]] = SAME_PROMPT_EVIDENCE
    bases: dict[int, str] = {}
    for fingerprint, basis in zip(query.fingerprints, _SAME_PROMPT_BASES, strict=False):
        bases = dict.fromkeys(_same_prompt_places(index, slots, fingerprint), basis) | bases
    if bases:
        same = np.array(list(bases))
        best[same] = np.where(narrows[same], np.inf, best[same].clip(0.01) + SAME_PROMPT_EVIDENCE)
    vetoed = _vetoed_lessons(index, slots, best, narrow)
    best[narrow] = -np.inf

    leading = _best_places(best, MAX_RIVALS)
    leading = leading[best[leading] > 0]
    if len(query.passages) > 1:
        _favour_company(index, slots, best, leading, vetoed)
    displaced = _displace_rivals(index, slots, query, best, leading)

    lessons = _leading_lessons(index, slots, best, limit, floor)
    places = list(lessons.values())
    found = zip(lessons.items(), best[places].tolist(), _match_bases(query, compared, places), strict=True)
    return [
        Match(name, relevance_of(evidence), bases.get(place, basis), name in vetoed, name in displaced)
        for (name, place), evidence, basis in found
    ]
