"""What the Action tells a user: what was saved, and whom it reaches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lessonbook.app.lessons.correct import Corrected
from lessonbook.app.lessons.teach import Taught
from lessonbook.records.actors import User
from lessonbook.records.lessons import EVERYONE, Lesson
from lessonbook.records.places import Place
from lessonbook.records.ratings import Rated
from lessonbook.records.scope import scope_phrase
from lessonbook.records.text import counted, quoted

ONCE_APPROVED = ", once it is approved"
SHARED_PLACE_NOTE = "Others can read this chat, so it gets only lessons that are shared with all of them."


@dataclass(frozen=True)
class Teacher:
    user: User
    groups: Mapping[str, str]  # their names, by id
    place: Place


def rated_up_toast(rated: Rated) -> str:
    if rated.reply is None:
        return "Thumbs-up saved. Lessonbook has no record of this reply, so it counts for no lesson or model."
    used = sum(given.placement == "match" and not given.withheld for given in rated.reply.given)
    return f"Thumbs-up saved. It counts for {counted(used, 'lesson') + ' and for ' if used else ''}the model."


def audience_name(audience: str, groups: Mapping[str, str]) -> str:
    if audience == EVERYONE:
        return "everyone"
    return f"the group {groups.get(audience.removeprefix('group:'), 'that you chose')}"


def taught_toast(taught: Taught, done: str, teacher: Teacher) -> str:
    groups, place = teacher.groups, teacher.place
    lesson = taught.lesson
    if lesson.status == "paused":
        return f"Not in use: {quoted(lesson.text)} {taught.remark}"
    readers = audience_name(lesson.audience, groups) if lesson.shared else "only you"
    for_whom = " for you" if taught.older and taught.older.shared and lesson.relation == "overrides" else ""
    parts = [
        f"{done}: {quoted(lesson.text)}",
        f"It reaches {readers}, {scope_phrase(lesson, lesson.zone, place.folders)}.",
        "" if place.readers(teacher.user).receives(lesson) else "It is not used in this chat, which others can read.",
        taught.older and f"It replaces {quoted(taught.older.text, 50)}{for_whom and for_whom + '.'}",
        taught.remark,
        taught.proposal and f"Once it is approved, it reaches {audience_name(taught.proposal.audience, groups)}.",
    ]
    return " ".join(part for part in parts if part)


def withdrawn_toast(lessons: Sequence[Lesson]) -> str:
    return " ".join(["Thumbs-down withdrawn.", *(f"Lesson withdrawn: {quoted(lesson.text)}" for lesson in lessons)])


def corrected_toast(corrected: Corrected, teacher: Teacher) -> str:
    if taught := corrected.taught:
        done = "Lesson corrected" if corrected.replaced else "Lesson saved" if taught.new else "Lesson saved again"
        parts = [taught_toast(taught, done, teacher)]
    elif corrected.withdrawn:
        parts = [f"Thumbs-down saved. Lesson withdrawn: {quoted(corrected.withdrawn.text)}"]
    else:
        parts = ["Thumbs-down saved, with no new lesson."]
    if corrected.held:
        parts.append("It is shared once it says what it is about.")
    return " ".join([*parts, *(f"Paused: {quoted(paused.text, 50)}" for paused in corrected.paused)])
