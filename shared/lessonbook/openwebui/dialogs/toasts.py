"""What the Action tells a user: what was saved, and whom it reaches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lessonbook.app.lessons.correct import Corrected
from lessonbook.app.lessons.teach import Taught
from lessonbook.app.suggestions.offers import lacks_subject
from lessonbook.records.actors import User
from lessonbook.records.language import say
from lessonbook.records.lessons import EVERYONE, Lesson
from lessonbook.records.offers import Draft
from lessonbook.records.places import Place, is_folder
from lessonbook.records.ratings import Rated
from lessonbook.records.scope import date_of, day_in_words
from lessonbook.records.text import quoted

SHARED_PLACE_NOTE = "Others can read this chat, so it gets only lessons that are shared with all of them."


@dataclass(frozen=True)
class Teacher:
    user: User
    groups: Mapping[str, str]  # their names, by id
    place: Place


def rated_up_toast(rated: Rated) -> str:
    if rated.reply is None:
        return say("Thumbs-up saved. Lessonbook has no record of this reply, so it counts for no lesson or model.")
    if used := sum(given.placement == "match" and not given.withheld for given in rated.reply.given):
        return say("Thumbs-up saved. It counts for {count} lesson(s) and for the model.", count=used)
    return say("Thumbs-up saved. It counts for the model.")


def audience_name(audience: str, groups: Mapping[str, str]) -> str:
    if audience == EVERYONE:
        return say("everyone")
    name = groups.get(audience.removeprefix("group:"))
    return say("the group {name}", name=name) if name else say("the group")


def once_approved(words: str, waits: bool) -> str:
    return say("{words}, once it is approved", words=words) if waits else words


def scope_phrase(scope: Lesson | Draft, zone: str, folders: Mapping[str, str]) -> str:
    """As in "in every chat in the folder “Acme”, until Friday 2027-01-15"."""
    words = say("in every chat") if scope.always else say("on similar requests")
    if scope.project and scope.project in folders:
        words = say("{words} in the folder “{name}”", words=words, name=folders[scope.project])
    elif is_folder(scope.project):
        words = say("{words} in another folder", words=words)
    elif scope.project:
        words = say("{words} in the project “{name}”", words=words, name=scope.project)
    if scope.until is None:
        return words
    weekday, day = day_in_words(date_of(scope.until, zone)).split()
    return say("{words}, until {weekday} {day}", words=words, weekday=weekday, day=day)


def _replacement_note(lesson: Lesson, older: Lesson) -> str:
    for_one = older.shared and lesson.relation == "overrides"
    return say("It replaces {older} for you." if for_one else "It replaces {older}", older=quoted(older.text, 50))


def taught_toast(taught: Taught, done: str, teacher: Teacher) -> str:
    groups, place, lesson = teacher.groups, teacher.place, taught.lesson
    if lesson.status == "paused":
        return f"{say('Not in use')}: {quoted(lesson.text)} {taught.remark}"
    readers = audience_name(lesson.audience, groups) if lesson.shared else say("only you")
    scope = scope_phrase(lesson, lesson.zone, place.folders)
    parts = [f"{done}: {quoted(lesson.text)}", say("It reaches {readers}, {scope}.", readers=readers, scope=scope)]
    if not place.readers(teacher.user).receives(lesson):
        parts.append(say("It is not used in this chat, which others can read."))
    if taught.older:
        parts.append(_replacement_note(lesson, taught.older))
    if taught.remark:
        parts.append(taught.remark)
    if taught.proposal:
        readers = audience_name(taught.proposal.audience, groups)
        parts.append(say("Once it is approved, it reaches {readers}.", readers=readers))
    return " ".join(parts)


def _withdrawal_note(lesson: Lesson) -> str:
    return f"{say('Lesson withdrawn')}: {quoted(lesson.text)}"


def withdrawn_toast(lessons: Sequence[Lesson]) -> str:
    return " ".join([say("Thumbs-down withdrawn."), *map(_withdrawal_note, lessons)])


def corrected_toast(corrected: Corrected, teacher: Teacher) -> str:
    if taught := corrected.taught:
        saved = say("Lesson saved") if taught.new else say("Lesson saved again")
        parts = [taught_toast(taught, say("Lesson corrected") if corrected.replaced else saved, teacher)]
        if corrected.held and lacks_subject(taught.lesson):
            parts.append(say("It is shared once it says what it is about."))
        elif corrected.held:
            parts.append(say("Sharing comes next, unless it is personal."))
    elif corrected.withdrawn:
        parts = [say("Thumbs-down saved."), _withdrawal_note(corrected.withdrawn)]
    else:
        parts = [say("Thumbs-down saved, with no new lesson.")]
    return " ".join([*parts, *(f"{say('Paused')}: {quoted(paused.text, 50)}" for paused in corrected.paused)])
