"""Decides which of the candidates go into a prompt, and says why for each. Pure: no store, no clock."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from lessonbook.matching.rendering import lesson_entry
from lessonbook.matching.room import Allowance
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import Lesson, Match
from lessonbook.records.places import project_in_words
from lessonbook.records.scope import date_of, day_in_words, has_expired, holds_in
from lessonbook.records.text import text_key
from lessonbook.records.wording import typed_when
from lessonbook.settings import Settings

# Confidence moves a lesson among those that are about as relevant, but not past a clearly better match.
CONFIDENCE_WEIGHT = 0.3
_NO_ROOM_FOR_NEWER = "there was no room for a newer lesson that must go with it"


@dataclass(frozen=True)
class Candidate:
    """A lesson that was considered for a prompt, and why it was or was not used."""

    lesson: Lesson
    relevance: float
    used: bool
    why: str
    withheld: bool = False  # it would have been used, but this chat is in the holdout
    crowded_out: bool = False  # it matched, but `top_k`, `max_chars` or the model's window left no room
    carried: bool = False  # as in Match


@dataclass(frozen=True)
class Reader:
    """Who a request is for, with all that decides which lessons may be in it."""

    actor: Actor
    models: Collection[str]  # the model, and the one that it wraps
    muted: Collection[str]
    settings: Settings
    held_out: bool = False
    now: float = 0.0
    projects: Sequence[str] = ()  # the chat's folder, and those that it lies in
    linked_to: Callable[[str], Sequence[Lesson]] = lambda lesson_id: ()  # the active lessons that win over that one
    same_as: Callable[[str], Collection[str]] = lambda lesson_id: ()  # the ids of its restatements

    def _outside_scope(self, lesson: Lesson) -> str:
        if lesson.id in self.muted:
            return "you muted it"
        if lesson.models and not any(model in lesson.models for model in self.models):
            return "it is only for other models"
        if lesson.until is not None and has_expired(lesson, self.now):
            return f"it ended on {day_in_words(date_of(lesson.until, lesson.zone))}"
        if lesson.project and not holds_in(lesson, self.projects):
            return f"it is only for {project_in_words(lesson.project, {})}"
        return ""

    def successors(self, lesson_id: str) -> list[Lesson]:
        """The newer lessons that, for this reader, go with that one or in its place."""
        return [one for one in self.linked_to(lesson_id) if self.actor.receives(one) and not self._outside_scope(one)]

    def is_replaced(self, lesson: Lesson) -> bool:
        return any(
            one.relation == "replaces" or (one.relation == "overrides" and self.actor.wrote(one))
            for one in self.successors(lesson.id)
        )

    def objection(self, lesson: Lesson) -> str:
        """Why the lesson is not for this reader, whatever the prompt. Blank if it is."""
        return self._outside_scope(lesson) or ("a newer lesson replaces it" if self.is_replaced(lesson) else "")

    def goes_without(self, lesson: Lesson) -> bool:
        return self.held_out and lesson.shared and not lesson.always and not self.actor.wrote(lesson)

    def may_get(self, lesson: Lesson) -> bool:
        receives = lesson.status == "active" and self.actor.receives(lesson)
        return receives and not self.objection(lesson) and not self.goes_without(lesson)


class _AlreadySaid:
    """The lessons that a prompt has, so that a restatement takes no further place."""

    def __init__(self, reader: Reader) -> None:
        self._same_as = reader.same_as
        self._words: set[tuple[str, str]] = set()
        self._restated: set[str] = set()

    @staticmethod
    def _words_of(lesson: Lesson) -> tuple[str, str]:
        return text_key(lesson.text), typed_when(lesson)

    def add(self, lesson: Lesson) -> None:
        self._words.add(self._words_of(lesson))
        self._restated.update(self._same_as(lesson.id))

    def has(self, lesson: Lesson) -> bool:
        if lesson.id in self._restated:
            self.add(lesson)  # What says the same as this is said too.
        return self._words_of(lesson) in self._words


def _match_objection(lesson: Lesson, match: Match, settings: Settings) -> str:
    if match.pinned:
        return ""
    if match.vetoed and not lesson.always:
        return "you said that it does not apply to prompts like this"
    if match.displaced and not lesson.always and not match.tied:
        return "it is for another name or code than the one in the prompt"
    if match.relevance < settings.min_relevance and not lesson.always and not match.tied:
        shown = int(100 * match.relevance + 0.5)  # A half rounds up, as on the page's meter.
        return f"not relevant enough: {shown}%, where {settings.min_relevance:.0%} is needed"
    if lesson.confidence < settings.min_confidence:
        return f"its confidence, {lesson.confidence:.0%}, is under {settings.min_confidence:.0%}"
    return ""


def _in_order_of_claim(
    lessons: Sequence[Lesson], matches: Mapping[str, Match], objections: Mapping[str, str]
) -> list[Lesson]:
    """Pinned lessons, the best match, and the newest match if nobody has rated it yet. Then the rest by merit.

    Those that are only carried over from earlier turns come last.
    """

    def merit(lesson: Lesson) -> tuple[float, float]:
        relevance = 1.0 if lesson.always else matches[lesson.id].relevance
        return round(relevance + CONFIDENCE_WEIGHT * lesson.confidence, 3), lesson.taught_at

    ordered = sorted(lessons, key=merit, reverse=True)
    eligible = [
        lesson for lesson in ordered if not (lesson.always or objections[lesson.id] or matches[lesson.id].carried)
    ]
    newest = max(eligible, key=lambda lesson: lesson.taught_at, default=None)
    ahead = {lesson.id for lesson in eligible[:1]} | (
        {newest.id} if newest and not newest.ups + newest.downs else set()
    )
    return sorted(ordered, key=lambda one: (matches[one.id].carried, not matches[one.id].pinned, one.id not in ahead))


def choose_lessons(
    lessons: Sequence[Lesson],
    matches: Mapping[str, Match],
    reader: Reader,
    present: Collection[str] = (),
    tokens: float = math.inf,
) -> list[Candidate]:
    """Best first. `always`, pinned and tied lessons do not count toward `top_k`, and `present` ones need no room."""
    settings = reader.settings
    objections = {one.id: reader.objection(one) or _match_objection(one, matches[one.id], settings) for one in lessons}
    while True:
        candidates = _fill_places(lessons, matches, reader, present, objections, tokens)
        no_room = {one.lesson.id for one in candidates if one.crowded_out}
        used = (one.lesson.id for one in reversed(candidates) if one.used)
        alone = next((name for name in used if any(one.id in no_room for one in reader.successors(name))), None)
        if alone is None:
            return candidates
        objections[alone] = _NO_ROOM_FOR_NEWER


def _fill_places(
    lessons: Sequence[Lesson],
    matches: Mapping[str, Match],
    reader: Reader,
    present: Collection[str],
    objections: Mapping[str, str],
    tokens: float,
) -> list[Candidate]:
    settings, candidates = reader.settings, []
    room, places = Allowance(settings.max_chars, tokens), settings.top_k
    said = _AlreadySaid(reader)
    for lesson in _in_order_of_claim(lessons, matches, objections):
        match, why = matches[lesson.id], objections[lesson.id]
        crowded_out = why == _NO_ROOM_FOR_NEWER
        if not why:
            entry, is_new = lesson_entry(lesson), lesson.id not in present
            takes_place = is_new and not (lesson.always or match.pinned or match.tied)
            if said.has(lesson):
                why = "another lesson says the same"
            elif takes_place and not places:
                why, crowded_out = f"better matches filled all {settings.top_k} places", True
            elif is_new and not room.take(entry):
                limit = (
                    f"{settings.max_chars:,} characters" if len(entry) > room.chars else "the model's context window"
                )
                why, crowded_out = f"it did not fit in {limit}", True
            else:
                said.add(lesson)
                places -= takes_place
        withheld = not why and reader.goes_without(lesson)
        if withheld:
            why = "withheld from this chat to measure whether lessons help"
        basis = "it always applies" if lesson.always else match.basis
        candidates.append(
            Candidate(lesson, match.relevance, not why, why or basis, withheld, crowded_out, match.carried)
        )
    return candidates


def book_lessons(lessons: Iterable[Lesson], given: Sequence[Lesson], reader: Reader) -> Iterator[Lesson]:
    """Those that may go beside the ones already `given`, in their order."""
    said = _AlreadySaid(reader)
    for lesson in given:
        said.add(lesson)
    for lesson in lessons:
        if reader.may_get(lesson) and lesson.confidence >= reader.settings.min_confidence and not said.has(lesson):
            said.add(lesson)
            yield lesson


def without_outdone(book: Sequence[Lesson], given: Sequence[Lesson], reader: Reader) -> list[Lesson]:
    """A book is not in order of age, so it cannot tell a model which of two conflicting lessons wins."""
    there = {lesson.id for lesson in (*given, *book)}
    return [
        lesson
        for lesson in book
        if all(one.relation == "same_question" and one.id in there for one in reader.successors(lesson.id))
    ]
