"""The page's changes to a lesson. The rules are those of the services that they call."""

from collections.abc import Callable
from typing import Any

from lessonbook.errors import InvalidInputError, NotAllowedError
from lessonbook.lessons.editing import (
    EDITABLE_FIELDS,
    delete_lesson,
    edit_lesson,
    mute_lesson,
    pause_lesson,
    restore_lesson,
)
from lessonbook.lessons.sharing import approve, decline, propose, unshare
from lessonbook.lessons.teaching import Occasion, check_teaching_rate, teach
from lessonbook.openwebui.chores import embed_promptly
from lessonbook.openwebui.page.browsing import lesson_cards
from lessonbook.openwebui.page.visit import Visit
from lessonbook.records.lessons import PRIVATE, Lesson, new_id
from lessonbook.settings import Settings
from lessonbook.store.database import Connection

LESSON_CHANGES = ("add", "edit", "pause", "restore", "delete", "mute", "unmute", "share", "approve", "decline")


def _changed_lesson(connection: Connection, now: float, visit: Visit, change: str) -> Lesson:
    actor, mode, name, audience = visit.actor, visit.mode, visit.text("id"), visit.text("audience")
    typed = {key: visit.fields[key] for key in EDITABLE_FIELDS if key in visit.fields}

    def shared(lesson_id: str) -> Lesson:
        if audience == PRIVATE:
            return unshare(connection, now, actor, lesson_id)
        return propose(connection, now, actor, lesson_id, audience, mode)

    def added() -> Lesson:
        check_teaching_rate(connection, now, actor.account)
        lesson = teach(
            connection, now, Lesson(new_id(), user=actor.account, **{"text": "", **typed}), Occasion()
        ).lesson
        if audience in ("", PRIVATE):
            return lesson
        # Proposing leaves a lesson's examples behind, but these were typed in order to be shared.
        examples = {key: typed[key] for key in ("examples", "near_misses") if typed.get(key)}
        return edit_lesson(connection, now, actor, shared(lesson.id).id, examples, mode)

    def approved() -> Lesson:
        if mode == "off":
            raise NotAllowedError("Sharing is turned off on this server.")
        if not isinstance(seen_at := visit.fields.get("seen_at"), int | float):
            raise InvalidInputError("seen_at must be the updated_at of the proposal that you read.")
        return approve(connection, now, actor, name, seen_at)

    changes: dict[str, Callable[[], Lesson]] = {
        "add": added,
        "edit": lambda: edit_lesson(connection, now, actor, name, typed, mode),
        "pause": lambda: pause_lesson(connection, now, actor, name),
        "restore": lambda: restore_lesson(connection, now, actor, name, mode),
        "delete": lambda: delete_lesson(connection, now, actor, name),
        "mute": lambda: mute_lesson(connection, actor, name),
        "unmute": lambda: mute_lesson(connection, actor, name, False),
        "share": lambda: shared(name),
        "approve": approved,
        "decline": lambda: decline(connection, now, actor, name, visit.text("reason")),
    }
    return changes[change]()


async def page_change(change: str, visit: Visit) -> dict[str, Any]:
    """Answers with the changed lesson, or with the proposal where the change waits for an admin."""

    def write(connection: Connection, settings: Settings, now: float) -> dict[str, Any]:
        lesson = _changed_lesson(connection, now, visit, change)
        return lesson_cards(connection, settings, now, visit.actor, [lesson])[0]

    card = await visit.in_store(write, write=True)
    if card["status"] == "active" and change not in ("mute", "unmute"):
        try:  # It is saved, so nothing that goes wrong here may say otherwise.
            await embed_promptly(visit.runtime, visit.request.app, card["id"])
        except Exception as error:
            visit.runtime.trouble(error)
    visit.wake()
    return card
