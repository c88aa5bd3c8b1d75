"""What the Action tells a user: what was saved, and whom it reaches."""

from collections.abc import Mapping

from lessonbook.app.correct import Corrected
from lessonbook.app.teach import Taught
from lessonbook.records.lessons import EVERYONE, Lesson
from lessonbook.records.ratings import Rated
from lessonbook.records.text import counted, quoted


def rated_up_toast(rated: Rated) -> str:
    if rated.reply is None:
        return "Thumbs-up saved. Lessonbook has no record of this reply, so it counts for no lesson or model."
    used = sum(given.placement == "match" and not given.withheld for given in rated.reply.given)
    return f"Thumbs-up saved. It counts for {counted(used, 'lesson') + ' and for ' if used else ''}the model."


def _audience_name(lesson: Lesson, groups: Mapping[str, str]) -> str:
    if lesson.audience == EVERYONE:
        return "everyone"
    return f"the group {groups.get(lesson.audience.removeprefix('group:'), 'that you chose')}"


def _taught_sentences(taught: Taught, replaced: bool, groups: Mapping[str, str]) -> list[str]:
    lesson = taught.lesson
    if lesson.status == "paused":
        return [f"Not in use: {quoted(lesson.text)}", taught.remark]
    done = "Lesson corrected" if replaced else "Lesson saved" if taught.new else "Lesson saved again"
    readers = _audience_name(lesson, groups) if lesson.shared else "only you"
    where = "in every chat" if lesson.always else "on similar requests"
    review = taught.proposal and f"An admin will review it for {_audience_name(taught.proposal, groups)}."
    return [f"{done}: {quoted(lesson.text)}", f"It reaches {readers}, {where}.", taught.remark, review or ""]


def corrected_toast(corrected: Corrected, groups: Mapping[str, str]) -> str:
    taught = corrected.taught
    parts = (
        _taught_sentences(taught, corrected.replaced, groups) if taught else ["Thumbs-down saved, with no new lesson."]
    )
    parts += (f"Paused: {quoted(paused.text, 50)}" for paused in corrected.paused)
    return " ".join(filter(None, parts))
