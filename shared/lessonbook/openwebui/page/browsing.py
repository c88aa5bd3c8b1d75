"""Listing, searching and reading lessons. Paging and search are done by the database."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, func, or_, select

from lessonbook.errors import InvalidInputError, NotAllowedError
from lessonbook.lessons.access import may_change, may_see, visible_lesson
from lessonbook.lessons.listing import described
from lessonbook.openwebui.host import all_host_groups, host_groups, host_user_names, usable_models
from lessonbook.openwebui.page.visit import Visit
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson
from lessonbook.settings import Settings
from lessonbook.store.cues import muted_lessons
from lessonbook.store.database import Connection
from lessonbook.store.lessons import count_lessons, find_lessons, get_lessons, lesson_from_row, lesson_history
from lessonbook.store.rating_tables import EVIDENCE, USES
from lessonbook.store.schema import JOBS, LESSONS, MUTES


def lesson_cards(
    connection: Connection, settings: Settings, now: float, actor: Actor, lessons: Sequence[Lesson]
) -> list[dict[str, Any]]:
    """Lessons that the actor may see, as the page shows them. Only admins learn who wrote one."""
    ids, muted = [lesson.id for lesson in lessons], muted_lessons(connection, actor.account)
    proposals = {one.source_id: one for one in find_lessons(connection, LESSONS.c.source_id.in_(ids))}
    sources = get_lessons(connection, [lesson.source_id for lesson in lessons if lesson.source_id])
    expanding = set(connection.scalars(select(JOBS.c.lesson_id).where(JOBS.c.lesson_id.in_(ids), JOBS.c.error == "")))

    def related(other: Lesson | None) -> dict[str, Any] | None:
        if other is None or not may_see(actor, other):
            return None
        return {name: getattr(other, name) for name in ("id", "text", "audience", "status", "note")}

    return [
        {
            **vars(lesson),
            "user": lesson.user if actor.is_admin else None,
            "mine": actor.wrote(lesson),
            "changeable": may_change(actor, lesson),
            "muted": lesson.id in muted,
            "expanding": settings.expansion and lesson.id in expanding,
            "proposal": related(proposals.get(lesson.id)),
            "source": related(sources.get(lesson.source_id or "")),
        }
        for lesson in described(connection, settings, now, actor, lessons)
    ]


async def page_session(visit: Visit) -> dict[str, Any]:
    actor = visit.actor
    groups = await (all_host_groups() if actor.is_admin else host_groups(actor.account))
    queue = LESSONS.c.status == "proposed"
    return {
        "admin": actor.is_admin,
        "sharing": visit.mode,
        "audiences": {PRIVATE: "Only me", EVERYONE: "Everyone", **{f"group:{key}": groups[key] for key in groups}},
        "models": await usable_models(visit.request, actor.account),
        "waiting": await visit.in_store(lambda connection, *_: count_lessons(connection, queue))
        if actor.is_admin
        else 0,
    }


async def page_lessons(visit: Visit) -> dict[str, Any]:
    views = _lesson_views(visit.actor)
    view, page = visit.choice("view", *views), visit.text("page", 6) or "0"
    if view == "review" and not visit.actor.is_admin:
        raise NotAllowedError("Only an admin can review lessons.")
    if not page.isdecimal():
        raise InvalidInputError(f"page must be a whole number, 0 or more, not {page!r}.")
    wanted = [views[view], *map(_holds_word, visit.text("q").split()[:_SEARCH_WORDS])]
    query = select(LESSONS).where(*wanted)
    sort = visit.choice("sort", "newest", "oldest", "uses", "downs")
    if (count := {"uses": USES.c.uses, "downs": EVIDENCE.c.downs}.get(sort)) is not None:
        query = query.outerjoin(count.table, count.table.c.lesson_id == LESSONS.c.id)
        query = query.order_by(func.coalesce(count, 0).desc())
    query = query.order_by(LESSONS.c.created_at if sort == "oldest" else LESSONS.c.created_at.desc(), LESSONS.c.id)

    def find(connection: Connection, settings: Settings, now: float) -> dict[str, Any]:
        total = count_lessons(connection, *wanted)
        start = min(int(page), max(total - 1, 0) // LESSONS_PER_PAGE) * LESSONS_PER_PAGE
        lessons = [lesson_from_row(row) for row in connection.execute(query.offset(start).limit(LESSONS_PER_PAGE))]
        cards = lesson_cards(connection, settings, now, visit.actor, lessons)
        return {"lessons": cards, "total": total, "start": start, "page": start // LESSONS_PER_PAGE}

    found = await visit.in_store(find)
    authors = [card["user"] for card in found["lessons"] if card["user"]]
    return {**found, "names": await host_user_names(authors) if authors else {}}


async def page_lesson(visit: Visit) -> dict[str, Any]:
    def find(connection: Connection, settings: Settings, now: float) -> dict[str, Any]:
        lesson = visible_lesson(connection, visit.actor, visit.text("id"))
        history = [vars(entry) for entry in lesson_history(connection, lesson.id, visit.actor.account)]
        return {**lesson_cards(connection, settings, now, visit.actor, [lesson])[0], "history": history}

    return await visit.in_store(find)
