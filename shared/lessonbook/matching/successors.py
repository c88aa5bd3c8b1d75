"""A newer lesson is found wherever the older one is that it is linked to."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from lessonbook.matching.selection import Reader
from lessonbook.records.lessons import Lesson, Match

# A chain of links is followed this far. No block has room for more.
_MAX_SUCCESSORS = 25


def later_lessons(lesson_id: str, reader: Reader) -> list[Lesson]:
    """Its successors, and theirs."""
    found: dict[str, Lesson] = {}
    waiting = reader.successors(lesson_id)
    while waiting and len(found) < _MAX_SUCCESSORS:
        if (lesson := waiting.pop(0)).id not in found and lesson.id != lesson_id:
            found[lesson.id] = lesson
            waiting += reader.successors(lesson.id)
    return list(found.values())


def _claim(match: Match, reader: Reader) -> tuple[bool, bool, float]:
    if match.carried:  # It is as good as the weakest match.
        return False, False, reader.settings.min_relevance
    return match.pinned, match.tied, match.relevance


def inherited_matches(lessons: Iterable[Lesson], matches: Mapping[str, Match], reader: Reader) -> dict[str, Match]:
    """For the successors of `lessons`, where that is more than their own match. A user's veto on one stands."""
    inherited: dict[str, Match] = {}
    for lesson in lessons:
        match = matches[lesson.id]
        # What replaces an `always` lesson may be meant to narrow it.
        if match.vetoed or match.displaced or (lesson.always and reader.objection(lesson)):
            continue
        for newer in later_lessons(lesson.id, reader):
            own = inherited.get(newer.id) or matches.get(newer.id) or Match(newer.id, -1.0, "")
            if not (own.vetoed or own.displaced) and _claim(match, reader) > _claim(own, reader):
                inherited[newer.id] = replace(match, lesson_id=newer.id, basis="follows an older lesson that matches")
    return inherited
