"""Ranks the lessons of an index for the views of one prompt."""

from collections.abc import Sequence

import numpy as np

from lessonbook.matching.index import ProfileIndex, Slots
from lessonbook.matching.scoring import joint_evidence, relevance_of, word_evidence
from lessonbook.matching.terms import Floats, text_terms
from lessonbook.matching.views import PromptView
from lessonbook.records import Match


def _match_basis(view: PromptView, by_meaning: bool, by_words: bool) -> str:
    if view.carried:
        return "follows up on the previous message"
    if by_meaning:
        return "similar meaning and shared words" if by_words else "similar meaning"
    return "shared words" if by_words else "little in common"


def rank_profiles(
    index: ProfileIndex, slots: Slots, views: Sequence[PromptView], queries: Floats | None, limit: int, floor: float
) -> list[Match]:
    words = np.array([index.words.slot_scores(text_terms(view.text))[slots] for view in views])
    evidence = word_evidence(words)
    embedded = index.columns["embedded"][slots] & (queries is not None)
    if queries is not None:
        joint = joint_evidence(index.cosines(slots, queries), index.columns["chance"][slots], words)
        evidence = np.where(embedded, joint, evidence)
    best = evidence.max(axis=0)
    narrows = index.columns["narrows"][slots]
    against: dict[str, float] = {}
    for at in np.flatnonzero(narrows):
        lesson_id = index.lesson_at(slots[at])
        against[lesson_id] = max(against.get(lesson_id, 0), best[at])
    candidates = np.flatnonzero(~narrows & (embedded | (best > 0)))
    matches: dict[str, Match] = {}
    for at in candidates[np.argsort(-best[candidates])]:
        relevance = relevance_of(float(best[at]))
        if relevance < floor or len(matches) >= limit:
            break
        lesson_id = index.lesson_at(slots[at])
        if lesson_id not in matches:
            view = int(evidence[:, at].argmax())
            basis = _match_basis(views[view], embedded[at] and best[at] > 0, words[view, at] > 0.05)
            vetoed = bool(against.get(lesson_id, -np.inf) >= best[at])
            matches[lesson_id] = Match(lesson_id, relevance, basis, vetoed)
    return list(matches.values())
