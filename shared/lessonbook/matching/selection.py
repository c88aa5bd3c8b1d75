"""Decides which of the candidates go into a prompt, and says why for each. Pure: no store, no clock."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from lessonbook.matching.rendering import lesson_entry
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import Lesson, Match
from lessonbook.records.text import text_key
from lessonbook.settings import Settings

# Confidence moves a lesson among those that are about as relevant, but not past a clearly better match.
CONFIDENCE_WEIGHT = 0.3


@dataclass(frozen=True)
class Candidate:
    """A lesson that was considered for a prompt, and why it was or was not used."""

    lesson: Lesson
    relevance: float
    used: bool
    why: str
    withheld: bool = False  # it would have been used, but this chat is in the holdout


def _objection(
    lesson: Lesson, match: Match, models: Collection[str], muted: Collection[str], settings: Settings
) -> str:
    if lesson.id in muted:
        return "you muted it"
    if lesson.models and not any(model in lesson.models for model in models):
        return "it is only for other models"
    if match.vetoed and not lesson.always:
        return "you said that it does not apply to prompts like this"
    if match.displaced and not lesson.always:
        return "it is for another name or code than the one in the prompt"
    if match.relevance < settings.min_relevance and not lesson.always:
        return f"not relevant enough: {match.relevance:.0%}, where {settings.min_relevance:.0%} is needed"
    if lesson.confidence < settings.min_confidence:
        return f"its confidence, {lesson.confidence:.0%}, is under {settings.min_confidence:.0%}"
    return ""


def choose_lessons(
    lessons: Sequence[Lesson],
    matches: Mapping[str, Match],
    actor: Actor,
    models: Collection[str],
    muted: Collection[str],
    settings: Settings,
    holdout: bool,
) -> list[Candidate]:
    """Best first. `always` lessons do not count toward `top_k`, and leave the best match its room in the budget."""

    def merit(lesson: Lesson) -> tuple[float, float]:
        relevance = 1.0 if lesson.always else matches[lesson.id].relevance
        return round(relevance + CONFIDENCE_WEIGHT * lesson.confidence, 3), lesson.taught_at

    objections = {lesson.id: _objection(lesson, matches[lesson.id], models, muted, settings) for lesson in lessons}
    ordered = sorted(lessons, key=merit, reverse=True)
    best = next((lesson for lesson in ordered if not lesson.always and not objections[lesson.id]), None)
    ordered.sort(key=lambda lesson: lesson is not best)

    candidates = []
    room, places = settings.max_chars, settings.top_k
    said: set[str] = set()
    for lesson in ordered:
        match, why = matches[lesson.id], objections[lesson.id]
        if not why:
            key, size = text_key(lesson.text), len(lesson_entry(lesson))
            if key in said:
                why = "another lesson says the same"
            elif not lesson.always and not places:
                why = f"better matches filled all {settings.top_k} places"
            elif size > room:
                why = f"it did not fit in {settings.max_chars:,} characters"
            else:
                said.add(key)
                room, places = room - size, places - (not lesson.always)
        withheld = not why and holdout and lesson.shared and not lesson.always and not actor.wrote(lesson)
        if withheld:
            why = "withheld from this chat to measure whether lessons help"
        basis = "it always applies" if lesson.always else match.basis
        candidates.append(Candidate(lesson, match.relevance, not why, why or basis, withheld))
    return candidates
