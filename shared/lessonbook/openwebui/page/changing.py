"""The page's routes that change a lesson. Each answers with the lesson, or with a proposal for an admin."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, Strict

from lessonbook.app.browse import view_lessons
from lessonbook.app.context import Context
from lessonbook.app.curate import delete_lesson, edit_lesson, mute_lesson, pause_lesson, restore_lesson, undo_deletion
from lessonbook.app.review import DeclineReason, approve_proposals, decline_proposal, share_lesson
from lessonbook.app.teach import add_lesson
from lessonbook.openwebui.background import embed_promptly
from lessonbook.openwebui.page.browsing import lesson_card
from lessonbook.openwebui.page.visit import ThisVisit, Visit
from lessonbook.records.checks import Flag, Name, NameOrBlank
from lessonbook.records.lessons import PRIVATE, Lesson
from lessonbook.records.wording import LessonFields


class ChosenLesson(BaseModel):
    id: Name


class NewLesson(LessonFields):
    audience: NameOrBlank = ""


class LessonEdit(LessonFields):
    id: Name
    seen: LessonFields | None = None  # the fields as the form showed them


class Restoring(ChosenLesson):
    undo: Flag = False  # put a deleted lesson back as it was, rather than in use


class Sharing(ChosenLesson):
    audience: Name


class Approval(ChosenLesson):
    seen_at: Annotated[float, Strict()]  # the `updated_at` of the proposal that the admin read


class Declining(ChosenLesson):
    reason: DeclineReason = ""


async def _changed_card(visit: Visit, change: Callable[[Context], Lesson]) -> dict[str, Any]:
    view = await visit.run(lambda context: view_lessons(context, visit.actor, [change(context)])[0])
    if view.lesson.status == "active":
        try:  # It is saved, so nothing that goes wrong here may say otherwise.
            await embed_promptly(visit.runtime, visit.request.app, view.lesson.id)
        except Exception as error:
            visit.runtime.report_error(error)
    visit.wake()
    return lesson_card(visit.actor, view)


async def page_add(visit: ThisVisit, new: NewLesson) -> dict[str, Any]:
    taught = await visit.run(
        lambda context: add_lesson(context, visit.actor, new, "page", audience=new.audience or PRIVATE)
    )
    card = await _changed_card(visit, lambda _: taught.proposal or taught.lesson)
    return {**card, "new": taught.new, "remark": taught.remark}


async def page_edit(visit: ThisVisit, form: LessonEdit) -> dict[str, Any]:
    return await _changed_card(visit, lambda context: edit_lesson(context, visit.actor, form.id, form, form.seen))


async def page_pause(visit: ThisVisit, chosen: ChosenLesson) -> dict[str, Any]:
    return await _changed_card(visit, lambda context: pause_lesson(context, visit.actor, chosen.id))


async def page_restore(visit: ThisVisit, chosen: Restoring) -> dict[str, Any]:
    restore = undo_deletion if chosen.undo else restore_lesson
    return await _changed_card(visit, lambda context: restore(context, visit.actor, chosen.id))


async def page_delete(visit: ThisVisit, chosen: ChosenLesson) -> dict[str, Any]:
    return await _changed_card(visit, lambda context: delete_lesson(context, visit.actor, chosen.id))


async def page_mute(visit: ThisVisit, chosen: ChosenLesson) -> dict[str, Any]:
    return await _changed_card(visit, lambda context: mute_lesson(context, visit.actor, chosen.id))


async def page_unmute(visit: ThisVisit, chosen: ChosenLesson) -> dict[str, Any]:
    return await _changed_card(visit, lambda context: mute_lesson(context, visit.actor, chosen.id, False))


async def page_share(visit: ThisVisit, chosen: Sharing) -> dict[str, Any]:
    return await _changed_card(visit, lambda context: share_lesson(context, visit.actor, chosen.id, chosen.audience))


async def page_approve(visit: ThisVisit, chosen: Approval) -> dict[str, Any]:
    return await _changed_card(
        visit, lambda context: approve_proposals(context, visit.actor, [chosen.id], chosen.seen_at)[0]
    )


async def page_decline(visit: ThisVisit, chosen: Declining) -> dict[str, Any]:
    return await _changed_card(visit, lambda context: decline_proposal(context, visit.actor, chosen.id, chosen.reason))
