"""A thumb and what came with it, from our form, the page or the host's own buttons."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from lessonbook.learning.ratings import rate
from lessonbook.lessons.editing import edit_lesson
from lessonbook.lessons.sharing import SharingMode, propose
from lessonbook.lessons.teaching import Occasion, check_teaching_rate, same_lesson, teach
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import PRIVATE, Lesson, new_id
from lessonbook.records.ratings import Verdict
from lessonbook.settings import Settings
from lessonbook.store.cues import add_cue
from lessonbook.store.database import Connection
from lessonbook.store.lessons import get_lesson


@dataclass(frozen=True)
class Correction:
    """The answers on the thumbs-down form."""

    text: str = ""
    reason: str | None = None
    always: bool = False
    audience: str = PRIVATE
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)


@dataclass(frozen=True)
class Corrected:
    lesson: Lesson | None = None
    new: bool = False
    replaced: bool = False  # the text took the place of a lesson that was called wrong
    proposal: Lesson | None = None  # waits for an admin
    paused: tuple[Lesson, ...] = ()


def apply_correction(
    connection: Connection,
    settings: Settings,
    now: float,
    actor: Actor,
    occasion: Occasion,
    correction: Correction,
    mode: SharingMode,
) -> Corrected:
    """Rate the reply down with the form's reason and verdicts, and teach its text if there is any."""
    rated = rate(
        connection,
        settings,
        now,
        occasion.reply_id,
        actor.account,
        False,
        reason=correction.reason,
        verdicts=correction.verdicts or None,
        prompt=occasion.prompt,
        chat_id=occasion.chat_id,
    )
    if not correction.text.strip():
        return Corrected(paused=rated.paused)
    check_teaching_rate(connection, now, actor.account)
    draft = Lesson(new_id(), correction.text, actor.account, always=correction.always)
    wrong = [get_lesson(connection, name) for name, verdict in correction.verdicts.items() if verdict == "wrong"]
    # A shared lesson keeps its approved words: the correction of one becomes a private lesson beside it.
    own = [old for old in wrong if old and actor.wrote(old) and not old.shared and old.status != "deleted"]
    if own and same_lesson(connection, draft) is None:
        changes = {"text": draft.text, "always": draft.always or own[0].always}
        result = Corrected(edit_lesson(connection, now, actor, own[0].id, changes, mode), replaced=True)
        add_cue(connection, own[0].id, actor.account, "trigger", occasion.prompt, occasion.chat_id, occasion.reply_id)
    else:
        taught = teach(connection, now, draft, occasion)
        result = Corrected(taught.lesson, taught.new)
    assert result.lesson is not None
    if correction.audience != PRIVATE:
        shared = propose(connection, now, actor, result.lesson.id, correction.audience, mode, occasion.model)
        result = replace(result, proposal=shared) if shared.status == "proposed" else replace(result, lesson=shared)
    assert result.lesson is not None
    return replace(result, paused=tuple(lesson for lesson in rated.paused if lesson.id != result.lesson.id))
