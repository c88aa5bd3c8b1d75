"""What the Action tells a user: what was saved, and whom it reaches."""

from collections.abc import Mapping

from lessonbook.lessons.feedback import Corrected
from lessonbook.records.lessons import EVERYONE, Lesson
from lessonbook.records.ratings import Rated
from lessonbook.records.text import counted, quoted


def rated_up_toast(rated: Rated) -> str:
    if rated.reply is None:
        return "Thumbs-up saved. Lessonbook has no record of this reply, so it counts for no lesson or model."
    used = sum(not given.withheld for given in rated.reply.given)
    return f"Thumbs-up saved. It counts for {counted(used, 'lesson') + ' and for ' if used else ''}the model."


def _audience_name(lesson: Lesson, groups: Mapping[str, str]) -> str:
    if lesson.audience == EVERYONE:
        return "everyone"
    return f"the group {groups.get(lesson.audience.removeprefix('group:'), 'that you chose')}"


def corrected_toast(corrected: Corrected, groups: Mapping[str, str]) -> str:
    lesson = corrected.lesson
    if lesson is None:
        parts = ["Thumbs-down saved, with no new lesson."]
    else:
        done = "Lesson corrected" if corrected.replaced else "Lesson saved" if corrected.new else "Lesson saved again"
        reach = f"It reaches {_audience_name(lesson, groups) if lesson.shared else 'only you'}"
        parts = [
            f"{done}: {quoted(lesson.text)}",
            f"{reach}, {'in every chat' if lesson.always else 'on similar requests'}.",
        ]
    if corrected.proposal:
        parts.append(f"An admin will review it for {_audience_name(corrected.proposal, groups)}.")
    parts += (f"Paused: {quoted(paused.text, 50)}" for paused in corrected.paused)
    return " ".join(parts)
