"""The page's routes that change lessons. A change to one answers with it, or with a proposal for an admin."""

import time
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, Strict

from lessonbook.app.context import Context
from lessonbook.app.lessons.browse import view_lessons
from lessonbook.app.lessons.bulk_edit import ManyChange, change_many, undo_many, unfinished_change
from lessonbook.app.lessons.curate import (
    delete_lesson,
    edit_lesson,
    mute_lesson,
    pause_lesson,
    restore_lesson,
    undo_deletion,
)
from lessonbook.app.lessons.replacing import settle_conflict
from lessonbook.app.lessons.teach import add_lesson
from lessonbook.app.sharing.review import DeclineReason, approve_proposals, decline_proposal, share_lesson
from lessonbook.app.suggestions.offers import lacks_subject
from lessonbook.errors import InvalidInputError
from lessonbook.openwebui.background import embed_promptly
from lessonbook.openwebui.host.places import place_of_folder
from lessonbook.openwebui.page.browsing import lesson_card
from lessonbook.openwebui.page.visit import ThisVisit, Visit
from lessonbook.records.actors import User
from lessonbook.records.checks import Flag, Name, NameOrBlank
from lessonbook.records.lessons import PRIVATE, Lesson
from lessonbook.records.places import is_folder
from lessonbook.records.scope import scope_in_words
from lessonbook.records.wording import LessonFields, WhenPhrase


class ChosenLesson(BaseModel):
    id: Name


class NewLesson(LessonFields):
    audience: NameOrBlank = ""
    guided: Flag = False  # a person typed it: its scope follows its wording, and it must name its subject to be shared


class LessonEdit(LessonFields):
    id: Name
    seen: LessonFields | None = None  # the fields as the form showed them


class Restoring(ChosenLesson):
    undo: Flag = False  # put a deleted lesson back as it was, rather than in use


class Sharing(ChosenLesson):
    audience: Name
    when: WhenPhrase = ""


class Settling(ChosenLesson):
    replacing: Flag  # the older lesson that it is linked to; otherwise both are kept


class Approval(ChosenLesson):
    seen_at: Annotated[float, Strict()]  # the `updated_at` of the proposal that the admin read
    replacing: Flag | None = None


class Declining(ChosenLesson):
    reason: DeclineReason = ""


async def _is_barred_from_its_folder(lesson: Lesson) -> bool:
    """Whether others can read the chats there who do not receive it."""
    if not (lesson.project and lesson.user and is_folder(lesson.project)):
        return False
    return not (await place_of_folder(lesson.project, lesson.user)).readers(User(lesson.user)).receives(lesson)


async def changed_card(visit: Visit, change: Callable[[Context], Lesson]) -> dict[str, Any]:
    view = await visit.run(lambda context: view_lessons(context, visit.actor, [change(context)])[0])
    if view.lesson.status == "active":
        try:  # It is saved, so nothing that goes wrong here may say otherwise.
            await embed_promptly(visit.runtime, visit.request.app, view.lesson.id)
        except Exception as error:
            visit.runtime.report_error(error)
    visit.wake()
    return {**lesson_card(visit.actor, view), "barred": await _is_barred_from_its_folder(view.lesson)}


async def page_add(visit: ThisVisit, new: NewLesson) -> dict[str, Any]:
    audience, fields = new.audience or PRIVATE, LessonFields(**new.given())
    if new.guided:
        scope = scope_in_words(new.text, time.time(), visit.actor.zone, None)
        fields = LessonFields(**new.given() | {name: getattr(new, name) or value for name, value in scope.items()})
        if audience != PRIVATE and new.text and lacks_subject(Lesson("", **fields.in_zone(""))):
            raise InvalidInputError("Others could not tell what this is about. Fill in when it applies.")
    taught = await visit.run(lambda context: add_lesson(context, visit.actor, fields, "page", audience=audience))
    if new.guided and taught.new:
        visit.compare(taught.lesson)
    card = await changed_card(visit, lambda _: taught.proposal or taught.lesson)
    return {**card, "new": taught.new, "remark": taught.remark}


async def page_edit(visit: ThisVisit, form: LessonEdit) -> dict[str, Any]:
    return await changed_card(visit, lambda context: edit_lesson(context, visit.actor, form.id, form, form.seen))


async def page_pause(visit: ThisVisit, chosen: ChosenLesson) -> dict[str, Any]:
    return await changed_card(visit, lambda context: pause_lesson(context, visit.actor, chosen.id))


async def page_restore(visit: ThisVisit, chosen: Restoring) -> dict[str, Any]:
    restore = undo_deletion if chosen.undo else restore_lesson
    return await changed_card(visit, lambda context: restore(context, visit.actor, chosen.id))


async def page_delete(visit: ThisVisit, chosen: ChosenLesson) -> dict[str, Any]:
    return await changed_card(visit, lambda context: delete_lesson(context, visit.actor, chosen.id))


async def page_mute(visit: ThisVisit, chosen: ChosenLesson) -> dict[str, Any]:
    return await changed_card(visit, lambda context: mute_lesson(context, visit.actor, chosen.id))


async def page_unmute(visit: ThisVisit, chosen: ChosenLesson) -> dict[str, Any]:
    return await changed_card(visit, lambda context: mute_lesson(context, visit.actor, chosen.id, False))


async def page_share(visit: ThisVisit, chosen: Sharing) -> dict[str, Any]:
    return await changed_card(
        visit, lambda context: share_lesson(context, visit.actor, chosen.id, chosen.audience, chosen.when)
    )


async def page_settle(visit: ThisVisit, chosen: Settling) -> dict[str, Any]:
    return await changed_card(visit, lambda context: settle_conflict(context, visit.actor, chosen.id, chosen.replacing))


async def page_approve(visit: ThisVisit, chosen: Approval) -> dict[str, Any]:
    return await changed_card(
        visit, lambda context: approve_proposals(context, visit.actor, [chosen.id], chosen.seen_at, chosen.replacing)[0]
    )


async def page_decline(visit: ThisVisit, chosen: Declining) -> dict[str, Any]:
    return await changed_card(visit, lambda context: decline_proposal(context, visit.actor, chosen.id, chosen.reason))


async def page_change_many(visit: ThisVisit, change: ManyChange) -> dict[str, Any]:
    outcome = await visit.run(lambda context: change_many(context, visit.actor, change))
    visit.wake()
    return vars(outcome)


async def page_unfinished(visit: ThisVisit) -> dict[str, Any]:
    outcome = await visit.run(lambda context: unfinished_change(context, visit.actor))
    return {"change": outcome and vars(outcome)}


async def page_undo_many(visit: ThisVisit, chosen: ChosenLesson) -> dict[str, Any]:
    summary = await visit.run(lambda context: undo_many(context, visit.actor, chosen.id))
    visit.wake()
    return {"summary": summary}
