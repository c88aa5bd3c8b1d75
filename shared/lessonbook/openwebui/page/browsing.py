"""The page's routes that list and read lessons."""

from typing import Annotated, Any

from pydantic import Field

from lessonbook.app.lessons.browse import LessonView, abilities_of, browse_lessons, open_lesson, projects_in_sight
from lessonbook.app.sharing.access import may_change, may_know_author
from lessonbook.openwebui.host.calls import host_user_names, usable_models
from lessonbook.openwebui.host.places import folder_names, folders_of
from lessonbook.openwebui.page.visit import ThisVisit, Visit
from lessonbook.records.actors import Actor
from lessonbook.records.checks import NameOrBlank
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson, LessonFilter, LessonOrder
from lessonbook.records.wording import EDITABLE_FIELDS


def related_card(lesson: Lesson | None) -> dict[str, Any] | None:
    return {name: getattr(lesson, name) for name in ("id", "text", "audience", "status", "note")} if lesson else None


def _scope_of(lesson: Lesson) -> dict[str, Any]:
    """Of a proposal's lesson, so that Review can show what would change."""
    return {name: getattr(lesson, name) for name in ("when", "always", "models", "until", "project", "zone")}


def lesson_card(actor: Actor, view: LessonView) -> dict[str, Any]:
    """Only its reviewers learn who wrote a lesson."""
    lesson = view.lesson
    return {
        **vars(lesson),
        **{name: getattr(view, name) for name in ("actions", "audiences", "muted", "expanding", "warnings")},
        **{name: getattr(view, name) for name in ("relation", "expired", "lacks_subject", "compared")},
        "rivals": list(map(related_card, view.rivals)),
        "user": lesson.user if may_know_author(actor, lesson) else None,
        "mine": actor.wrote(lesson),
        "changeable": may_change(actor, lesson),
        "proposal": related_card(view.proposal),
        "source": view.source and {**(related_card(view.source) or {}), **_scope_of(view.source)},
        "older": related_card(view.older),
        "older_id": view.older and view.older.id,
        "editable": {name: getattr(view.editable, name) for name in (*EDITABLE_FIELDS, "zone", "model_written")},
    }


async def _session_folders(visit: Visit) -> dict[str, dict[str, Any]]:
    """By project: those that the user can choose, and the others to which a lesson that they see is confined."""
    actor, paths = visit.actor, await folders_of(visit.actor)
    named = await folder_names(await visit.run(lambda context: projects_in_sight(context, actor)))
    folders: dict[str, dict[str, Any]] = {project: {"name": name} for project, name in named.items()}
    return folders | {project: {"name": " / ".join(path), "open": True} for project, path in paths.items()}


async def page_session(visit: ThisVisit) -> dict[str, Any]:
    abilities = await visit.run(lambda context: abilities_of(context, visit.actor))
    groups = {f"group:{group}": name for group, name in visit.groups.items()}
    return {
        "admin": visit.actor.admin,
        "sharing": visit.policy.mode,
        "audiences": {PRIVATE: "Only me", EVERYONE: "Everyone", **groups},
        "models": await usable_models(visit.request, visit.actor.id),
        "folders": await _session_folders(visit),
        "waiting": abilities.waiting,
        "offers": abilities.offers,
        "conflicts": abilities.conflicts,
        "captures": abilities.captures,
        "actions": abilities.actions,
        "new_lesson_audiences": abilities.audiences,
        "needs_review": bool(abilities.needing_review),
        "reviews": abilities.reviews,
    }


async def page_lessons(
    visit: ThisVisit,
    view: LessonFilter = "all",
    q: NameOrBlank = "",
    sort: LessonOrder = "newest",
    page: Annotated[int, Field(ge=0)] = 0,
    source: NameOrBlank = "",
) -> dict[str, Any]:
    found = await visit.run(lambda context: browse_lessons(context, visit.actor, view, q, sort, page, source))
    cards = [lesson_card(visit.actor, one) for one in found.lessons]
    authors = [card["user"] for card in cards if card["user"]]
    return {**vars(found), "lessons": cards, "names": await host_user_names(authors) if authors else {}}


async def page_lesson(visit: ThisVisit, id: str = "") -> dict[str, Any]:
    view, history = await visit.run(lambda context: open_lesson(context, visit.actor, id))
    return {**lesson_card(visit.actor, view), "history": [vars(entry) for entry in history]}
