"""Ranks the lessons of an index for the views of one prompt."""

from collections.abc import Sequence

import numpy as np

from lessonbook.matching.index import ProfileIndex, Slots
from lessonbook.matching.scoring import (
    PROMPT_CHANCE_SHARE,
    SENTENCE_FACTOR,
    joint_evidence,
    prompt_word_scale,
    relevance_of,
    word_evidence,
)
from lessonbook.matching.terms import Floats, text_terms
from lessonbook.matching.views import PromptView
from lessonbook.records.lessons import Match
from lessonbook.records.limits import MAX_CUES

# With this word cosine a prompt is the one that was marked "did not apply", however well the lesson fits it.
SAME_PROMPT_COSINE = 0.9
_MAX_PROFILES_IN_SIGHT = 4 * MAX_CUES + 1  # of one lesson, for one actor


def _match_basis(view: PromptView, by_meaning: bool, by_words: bool) -> str:
    if not by_meaning and not by_words:
        return "little in common"
    if view.carried:
        return "follows up on the previous message"
    if by_meaning:
        return "similar meaning and words" if by_words else "similar meaning"
    return "words in common"


def rank_profiles(
    index: ProfileIndex, slots: Slots, views: Sequence[PromptView], queries: Floats | None, limit: int, floor: float
) -> list[Match]:
    """`queries` holds the views' vectors, if there are any. The arrays here have a row per view, a column per slot."""
    column = {name: index.columns[name][slots] for name in ("word_scale", "lean", "narrows", "embedded")}
    terms = [text_terms(view.text) for view in views]
    word_cosines = np.array([index.words.slot_scores(query)[slots] for query in terms])
    words = word_cosines * column["word_scale"] * np.array([[prompt_word_scale(query)] for query in terms], np.float32)
    lean = column["lean"].astype(np.float32)
    evidence = word_evidence(words, lean)
    beyond_chance = np.zeros_like(words)
    if queries is not None and index.calibration:
        measures = np.array([index.calibration.measure(query) for query in queries], np.float32)
        chance = (1 - PROMPT_CHANCE_SHARE) * index.columns["chance"][slots] + PROMPT_CHANCE_SHARE * measures[:, :1]
        blur = np.minimum(index.columns["blur"][slots], measures[:, 1:])
        cosines = index.cosines(slots, queries)
        evidence = np.where(column["embedded"], joint_evidence(cosines, words, lean, chance, blur), evidence)
        beyond_chance = (cosines - chance) * column["embedded"]
    evidence[[view.partial for view in views]] *= SENTENCE_FACTOR
    best = evidence.max(axis=0)

    against: dict[str, float] = {}
    for at in np.flatnonzero(column["narrows"] & (best > 0)):
        lesson_id = index.lesson_at(slots[at])
        strength = np.inf if word_cosines[0, at] >= SAME_PROMPT_COSINE else best[at]
        against[lesson_id] = max(against.get(lesson_id, 0), strength)
    candidates = np.flatnonzero(~column["narrows"] & (best >= (1 if floor >= 0.5 else -np.inf)))
    if len(candidates) > (enough := limit * _MAX_PROFILES_IN_SIGHT):
        candidates = np.sort(candidates[np.argpartition(-best[candidates], enough)[:enough]])
    matches: dict[str, Match] = {}
    for at in candidates[np.argsort(-best[candidates], kind="stable")]:
        relevance = relevance_of(float(best[at]))
        if relevance < floor or len(matches) >= limit:
            break
        lesson_id = index.lesson_at(slots[at])
        if lesson_id not in matches:
            view = int(evidence[:, at].argmax())
            basis = _match_basis(views[view], beyond_chance[view, at] > 0, words[view, at] > 0.05)
            matches[lesson_id] = Match(lesson_id, relevance, basis, bool(against.get(lesson_id, -np.inf) >= best[at]))
    return list(matches.values())
