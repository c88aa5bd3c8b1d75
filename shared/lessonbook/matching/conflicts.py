"""Which of many new lessons may contradict an older one, by their words."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from lessonbook.matching.terms import stem_word
from lessonbook.matching.typed_words import may_conflict, subject_words
from lessonbook.records.lessons import Lesson
from lessonbook.records.scope import same_project

_COMPARED_NEIGHBOURS = 3
_MOST_LESSONS_OF_A_WORD = 200
_COMPARED_CHARS = 400


def _bare_rules(one: str, other: str) -> tuple[str, str]:
    """Without a lead-in that both have, which would make any two items of a list seem alike."""
    while (lead := one.partition(": ")[0] + ": ") and one.startswith(lead) and other.startswith(lead):
        one, other = one.removeprefix(lead), other.removeprefix(lead)
    return one[:_COMPARED_CHARS], other[:_COMPARED_CHARS]


def _may_contradict(new: Lesson, old: Lesson) -> bool:
    apart = not same_project(new.project, old.project) or (
        new.models and old.models and not {*new.models} & {*old.models}
    )
    one, other = _bare_rules(new.text, old.text)
    # Two rows of a table share their headings, and are about the different things that their first cells name.
    rows = ": " in one and one.partition(". ")[0] != other.partition(". ")[0] and one != new.text[:_COMPARED_CHARS]
    return not (apart or rows) and may_conflict(one, other)


def possible_conflicts(new: Sequence[Lesson], older: Sequence[Lesson]) -> dict[str, Lesson]:
    """By the id of a new lesson: one of the older ones, or an earlier new one."""
    having: dict[str, list[int]] = defaultdict(list)
    lessons, found = [*older, *new], {}
    for number, lesson in enumerate(lessons):
        words = {stem_word(word) for word in subject_words(lesson.text[:_COMPARED_CHARS])}
        if number >= len(older):
            shared = Counter(other for word in sorted(words) for other in having[word][-_MOST_LESSONS_OF_A_WORD:])
            places = (other for other, _ in shared.most_common(_COMPARED_NEIGHBOURS))
            # A file's author has told its own lessons apart by their `when`.
            near = (lessons[other] for other in places if other < len(older) or lessons[other].when == lesson.when)
            if rival := next((one for one in near if _may_contradict(lesson, one)), None):
                found[lesson.id] = rival
        for word in words:
            having[word].append(number)
    return found
