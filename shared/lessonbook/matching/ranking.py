"""Ranks lessons for a message: by meaning and shared words, less the likeness to a near miss.

Evidence of 1 is just enough for a lesson to be given. Arrays have a row per passage and a column per lesson.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from lessonbook.matching.index import BYTE_SCALE, ByteRows, Profile, ProfileIndex, prompt_key
from lessonbook.matching.passages import Passage, without_pasted_document
from lessonbook.matching.terms import Floats, Rows, Terms, split_words, stem_word, terms_cosine, text_terms
from lessonbook.matching.vocabulary import FUNCTION_WORDS
from lessonbook.records.lessons import Match

# All set by benchmarks/matching.py and work.py. benchmarks/matching_ablation.py shows what each rule is worth.
# The score that is just enough, with an embedder and on words alone.
SCORE_ENOUGH = 0.5
WORDS_ENOUGH = 0.29
# Of the meaning, this share comes from the nearest wording, and the rest from the lesson as a whole.
NEAREST_WORDING_SHARE = 0.4
# Beside the meaning, for a fully described lesson. A terse one shares words by chance, and gets a bonus instead.
WORDS_WEIGHT = 0.55
TERSE_LESSON_BONUS = 0.08
# A near miss counts against its lesson unless the nearest wording is nearer by this margin.
NEAR_MISS_MARGIN = 0.25
NEAR_MISS_WEIGHT = 0.6
# How far words take over in a language that the embedder cannot read.
UNREADABLE_WORDS_SHARE = 0.6
# The words of a long passage count for less, by this power of their number.
PASSAGE_LENGTH_POWER = 0.5
# A passage that says more resembles any one lesson less. Its score rises by this power of its length, in this range.
LONG_PASSAGE_POWER = 0.25
LONG_PASSAGE_CHARS = (40, 100)
# On words alone, for a sentence in the middle of a message or in a file. Each is a further chance of a false match.
PASTED_WORDS_FACTOR = 0.7
# Once one lesson is given, the others need this share of its evidence, but at least LEAST_BAR.
SHARE_OF_BEST = 0.65
LEAST_BAR = 0.7
# That never leaves out one of the first so many that have enough evidence of their own.
SURE_PLACES = 3
# Two lessons differ only in a name if they have this share of their other words in common.
RIVAL_LIKENESS = 0.7

# Wordings are compared for at least so many lessons: the best as a whole. Set by benchmarks/speed.py.
SHORTLIST_LESSONS = 50
_RIVALS_AMONG = 16
# Added for a prompt that is, word for word, an example or a cue. No likeness reaches as much.
_SAME_PROMPT_EVIDENCE = 20.0
# A prompt that is less like a rejected one than this is not rejected with it.
_LEAST_REJECTED_LIKENESS = 0.3
_WORDS_WORTH_NAMING, _MEANING_WORTH_NAMING = 0.05, 0.15
_BASES = ("little in common", "words in common", "similar meaning", "similar meaning and words")
_SAME_PROMPT, _FOLLOWS_UP = "the same prompt as before", "follows up on the previous message"
# A capitalised word, with any number that follows it, or a code. "EUR" is what a rule asks for, not what it is about.
_NAME = regex.compile(r"\b(?:\p{Lu}\w*[ -]\d+|(?!\p{Lu}{1,3}\b)\p{Lu}\w+|\p{L}+\d\w*)")


class Query(NamedTuple):
    turns: Sequence[str]  # the prompt, and then any earlier turns that are matched with it
    passages: Sequence[Passage]
    terms: Sequence[Terms]  # of each passage
    vectors: Floats | None  # of the first passages, centred
    unreadable: Floats | None  # of the same, from `Calibration.unreadable`


class _Fit(NamedTuple):
    evidence: float
    basis: str  # what that rests on, in words


def rank_lessons(index: ProfileIndex, rows: Rows, query: Query, limit: int, floor: float) -> list[Match]:
    """The lessons in these rows, best first. Without passages, only those that have the prompt word for word."""
    most = max(limit, SHORTLIST_LESSONS)
    found = _compare(index, rows, query, most, orders_weak=floor < relevance_of(1)) if query.passages else {}
    rejected = {row for row in found if _is_rejected(index.profiles[row], query)}
    leaders = [fit.evidence for row, fit in found.items() if not (row in rejected or index.profiles[row].lesson.always)]
    found = _judged_beside_best(found, sorted(leaders, reverse=True))
    same_prompt = _rows_with_same_prompt(index, rows, query.turns)
    for row, basis in same_prompt.items():
        found[row] = _Fit(_SAME_PROMPT_EVIDENCE + (found[row].evidence if row in found else 0), basis)
        rejected |= {row} if _is_rejected(index.profiles[row], query) else set()
    best_first = sorted(found, key=lambda row: -found[row].evidence)
    displaced = _displaced_by_rivals(index, best_first[:_RIVALS_AMONG], query) - same_prompt.keys()
    return [
        Match(index.profiles[row].lesson.id, relevance, found[row].basis, row in rejected, row in displaced)
        for row in best_first[:limit]
        if (relevance := relevance_of(found[row].evidence)) >= floor
    ]


def relevance_of(evidence: float) -> float:
    """Between 0 and 1, in the same order. Evidence of 1 is a relevance of 0.5."""
    return 1 - 0.5 / evidence if evidence >= 1 else 0.5 / (2 - evidence) ** 2


def _rows_with_same_prompt(index: ProfileIndex, rows: Rows, turns: Sequence[str]) -> dict[int, str]:
    found: dict[int, str] = {}
    for number, turn in enumerate(turns):
        if having := index.rows_by_prompt.get(prompt_key(turn)):
            found = (
                dict.fromkeys(np.intersect1d(rows, having).tolist(), _FOLLOWS_UP if number else _SAME_PROMPT) | found
            )
    return found


def _compare(index: ProfileIndex, rows: Rows, query: Query, most: int, orders_weak: bool) -> dict[int, _Fit]:
    """For the `most` likeliest rows, the evidence of the passage that fits best."""
    words = index.words.bm25(query.terms, rows)
    words /= np.array([[(math.hypot(*terms.values()) ** 2 + 2) ** PASSAGE_LENGTH_POWER] for terms in query.terms])
    if len(rows) > most:
        rough = _evidence(index, rows, query, _likeness_to_centres(index, rows, query.vectors), words).max(axis=0)
        kept = np.sort(np.argpartition(-rough, most)[:most])
        rows, words = rows[kept], words[:, kept]
    profiles = [index.profiles[row] for row in rows.tolist()]
    meaning, near_misses = _meaning(profiles, query.vectors)
    evidence = _evidence(index, rows, query, meaning - near_misses, words)
    if query.vectors is not None and orders_weak:
        # Among lessons that clearly fall short, near misses and the bonus would put every terse one above every full
        # one, and fill a large book with the wrong ones. A lesson with no examples keeps its bonus.
        bonus = TERSE_LESSON_BONUS * (1 - index.columns["detail"][rows])
        plain = _evidence(index, rows, query, meaning - bonus * [bool(one.lesson.examples) for one in profiles], words)
        evidence = np.where(evidence < LEAST_BAR, LEAST_BAR * np.tanh(plain), evidence)

    best = evidence.argmax(axis=0), np.arange(len(rows))
    similar = np.zeros(words.shape, np.bool_)
    similar[: len(meaning)] = meaning > _MEANING_WORTH_NAMING
    kinds = 2 * similar[best] + (words[best] > _WORDS_WORTH_NAMING)
    bases = (
        _FOLLOWS_UP if kind and query.passages[at].is_earlier else _BASES[kind]
        for at, kind in zip(best[0].tolist(), kinds.tolist(), strict=True)
    )
    return dict(zip(rows.tolist(), map(_Fit, evidence[best].tolist(), bases), strict=True))


def _likeness_to_centres(index: ProfileIndex, rows: Rows, vectors: Floats | None) -> Floats:
    likeness: Floats
    if vectors is None:
        likeness = np.zeros((0, len(rows)), np.float32)
    elif 4 * len(rows) < len(index.centres):  # Copying a row costs several times as much as multiplying it.
        likeness = vectors @ index.centres[rows].T
    else:
        likeness = (index.centres[: rows[-1] + 1] @ vectors.T).T.take(rows, axis=1)
    return likeness


def _nearest_cosines(groups: Sequence[ByteRows], vectors: Floats) -> Floats:
    """The cosine of each vector with the nearest row of each group, or -1 for an empty group."""
    sizes = np.array([len(group) for group in groups])
    nearest = np.full((len(vectors), len(groups)), -1, np.float32)
    if sizes.any():
        cosines = np.concatenate([group for group in groups if len(group)]).astype(np.float32) @ vectors.T
        nearest[:, sizes > 0] = np.maximum.reduceat(cosines, (sizes.cumsum() - sizes)[sizes > 0]).T / BYTE_SCALE
    return nearest


def _meaning(profiles: Sequence[Profile], vectors: Floats | None) -> tuple[Floats, Floats]:
    """How like each lesson the passages are, and what its near misses take from that."""
    if vectors is None:
        return (nothing := np.zeros((0, len(profiles)), np.float32)), nothing
    whole = _nearest_cosines([profile.centres for profile in profiles], vectors)
    wording = _nearest_cosines([profile.wording_vectors for profile in profiles], vectors)
    near_miss = _nearest_cosines([profile.near_miss_vectors for profile in profiles], vectors)
    meaning = NEAREST_WORDING_SHARE * wording + (1 - NEAREST_WORDING_SHARE) * whole
    penalty = NEAR_MISS_WEIGHT * np.maximum(near_miss - wording + NEAR_MISS_MARGIN, 0)
    return meaning.astype(np.float32), penalty.astype(np.float32)


def joint_evidence(meaning: Floats, words: Floats, detail: Floats, unreadable: Floats) -> Floats:
    """Meaning and words together. Words take over as far as the embedder cannot read a passage's language."""
    joint = (meaning + WORDS_WEIGHT * detail * words + TERSE_LESSON_BONUS * (1 - detail)) / SCORE_ENOUGH
    evidence: Floats = joint + UNREADABLE_WORDS_SHARE * unreadable[:, None] * (words / WORDS_ENOUGH - joint)
    return evidence


def _evidence(index: ProfileIndex, rows: Rows, query: Query, meaning: Floats, words: Floats) -> Floats:
    """Words alone decide where the passage has no vector, and are enough where the lesson lacks one."""
    evidence = words / WORDS_ENOUGH
    evidence[[not passage.is_request for passage in query.passages]] *= PASTED_WORDS_FACTOR
    if query.unreadable is not None:
        count = len(meaning)
        lengths = np.clip([[len(passage.text)] for passage in query.passages[:count]], *LONG_PASSAGE_CHARS)
        joint = joint_evidence(meaning, words[:count], index.columns["detail"][rows], query.unreadable)
        joint *= (lengths / LONG_PASSAGE_CHARS[0]) ** LONG_PASSAGE_POWER
        evidence[:count] = np.where(index.columns["lacks_vectors"][rows], np.maximum(joint, evidence[:count]), joint)
    return evidence


def _judged_beside_best(found: dict[int, _Fit], leaders: Sequence[float]) -> dict[int, _Fit]:
    """A message that clearly needs one lesson also gets those that fit nearly as well, and no long tail of others."""
    if not leaders or leaders[0] <= 1:
        return found
    highest_bar = max(leaders[SURE_PLACES - 1], 1) if len(leaders) >= SURE_PLACES else 1
    best, bar = leaders[0], min(max(SHARE_OF_BEST * leaders[0], LEAST_BAR), highest_bar)

    def moved(evidence: float) -> float:
        """The bar becomes 1, while 0 and the best stay as they are."""
        if not 0 < evidence < best:
            return evidence
        return evidence / bar if evidence < bar else 1 + (evidence - bar) * (best - 1) / (best - bar)

    return {row: _Fit(moved(evidence), basis) for row, (evidence, basis) in found.items()}


def _is_rejected(profile: Profile, query: Query) -> bool:
    """Whether the message is at least as like a prompt marked "did not apply" as it is like any wording."""
    if not profile.rejected_prompts:
        return False
    if prompt_key(query.turns[0]) in map(prompt_key, profile.rejected_prompts):
        return True

    # "E71 does not apply to a question about E17" says nothing of a question that names E71.
    named = _names_and_other_words(profile.lesson.text)[0] & _whole_words(query.turns[0])
    if not any(named <= _whole_words(prompt) for prompt in profile.rejected_prompts):
        return False

    def likeness(texts: Sequence[str], vectors: ByteRows) -> float:
        each = [text_terms(text) for text in texts]
        words = max((terms_cosine(one, other) for one in query.terms for other in each), default=0.0)
        if query.vectors is None or not len(profile.rejected_vectors):
            return words
        return (words + float(_nearest_cosines([vectors], query.vectors).max())) / 2

    rejected = likeness([*map(without_pasted_document, profile.rejected_prompts)], profile.rejected_vectors)
    if rejected < _LEAST_REJECTED_LIKENESS or prompt_key(query.turns[0]) in profile.prompt_keys():
        return False
    return rejected >= likeness(profile.wordings(), profile.wording_vectors)


def _whole_words(text: str) -> set[str]:
    """Terms are cut short, and would not tell Northwind from Northwick. "UL-520" and "ul520" are the same here."""
    words = (word.replace("-", "").replace(" ", "") for word in split_words(text) if word not in FUNCTION_WORDS)
    return {stem_word(word) if word.isalpha() else word for word in words}


@lru_cache(maxsize=1_000)
def _names_and_other_words(text: str) -> tuple[frozenset[str], frozenset[str]]:
    names = frozenset(_whole_words(" ".join(_NAME.findall(text))))
    return names, frozenset(word for word in _whole_words(text) - names if word.isalpha())


def _displaced_by_rivals(index: ProfileIndex, rows: Sequence[int], query: Query) -> set[int]:
    """The rows of the lessons that differ only in a name from one that the message names, such as two customers."""
    said = _whole_words("\n".join(passage.text for passage in query.passages))
    subjects = {row: _names_and_other_words(index.profiles[row].lesson.text) for row in rows}
    displaced = set()
    for named, named_words in (subject for subject in subjects.values() if subject[0] & said):
        for row, (names, words) in subjects.items():
            its_own, the_others = named - names - words, names - named - named_words
            if its_own & said and the_others and not the_others & said:
                one, other = (named | named_words) - its_own, (names | words) - the_others
                if len(one & other) >= RIVAL_LIKENESS * math.sqrt(len(one) * len(other)) > 0:
                    displaced.add(row)
    return displaced
