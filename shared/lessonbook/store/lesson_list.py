"""The Lessons page's list. Paging and search are done by the database."""

import unicodedata

from sqlalchemy import ColumnElement, Connection, func, or_, select

from lessonbook.records.actors import Actor
from lessonbook.records.lessons import PRIVATE, Lesson, LessonFilter, LessonOrder
from lessonbook.store.lessons import count_lessons, lesson_from_row, written_by
from lessonbook.store.tables import EVIDENCE, LESSONS, MUTES, USES

LESSONS_PER_PAGE = 25
_SEARCH_WORDS = 8


def _lesson_filters(actor: Actor) -> dict[str, ColumnElement[bool]]:
    status, own = LESSONS.c.status, written_by(actor)
    shared = LESSONS.c.audience != PRIVATE if actor.is_admin else LESSONS.c.audience.in_(actor.audiences)
    in_use = status.in_(["active", "paused"]) & (own | shared)
    # A proposal is shown on the lesson that it was made of, if there is one.
    mine = own & (status != "deleted") & LESSONS.c.source_id.is_(None)
    return {
        "all": mine | in_use,
        "mine": mine,
        "shared": in_use & (LESSONS.c.audience != PRIVATE),
        "paused": in_use & (status == "paused"),
        "drafts": own & (status == "draft"),
        "muted": in_use & LESSONS.c.id.in_(select(MUTES.c.lesson_id).where(MUTES.c.user_id == actor.account)),
        "deleted": (status == "deleted") & (own | shared if actor.is_admin else own),
        "review": status == "proposed",
    }


def _holds_word(word: str) -> ColumnElement[bool]:
    # SQLite folds the case of ASCII only, and accents can be typed in two ways.
    cases = [word] if word.isascii() else [word, word.lower(), word.upper(), word.capitalize()]
    forms = {unicodedata.normalize(form, one) for one in cases for form in ("NFC", "NFD")}
    return or_(*((LESSONS.c.text + " " + LESSONS.c.applies_when).icontains(form, autoescape=True) for form in forms))


def page_of_lessons(
    connection: Connection, actor: Actor, view: LessonFilter, words: str, order: LessonOrder, page: int
) -> tuple[list[Lesson], int, int]:
    """The lessons on a page, their total on all pages, and the page's number. A page past the end is the last."""
    wanted = [_lesson_filters(actor)[view], *map(_holds_word, words.split()[:_SEARCH_WORDS])]
    query = select(LESSONS).where(*wanted)
    if (count := {"uses": USES.c.uses, "downs": EVIDENCE.c.downs}.get(order)) is not None:
        query = query.outerjoin(count.table, count.table.c.lesson_id == LESSONS.c.id)
        query = query.order_by(func.coalesce(count, 0).desc())
    query = query.order_by(LESSONS.c.created_at if order == "oldest" else LESSONS.c.created_at.desc(), LESSONS.c.id)
    total = count_lessons(connection, *wanted)
    page = min(page, max(total - 1, 0) // LESSONS_PER_PAGE)
    rows = connection.execute(query.offset(page * LESSONS_PER_PAGE).limit(LESSONS_PER_PAGE))
    return [lesson_from_row(row) for row in rows], total, page
