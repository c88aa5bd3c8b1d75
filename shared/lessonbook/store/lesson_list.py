"""The Lessons page's list, and other searches by words."""

import unicodedata
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, case, func, or_, select

from lessonbook.records.actors import Actor
from lessonbook.records.lessons import PRIVATE, Lesson, LessonFilter, LessonOrder
from lessonbook.records.text import searchable
from lessonbook.store.lessons import (
    UNINDEXED_STATUS,
    active_for,
    get_lessons,
    lesson_from_row,
    managed_by,
    seen_by,
    shared_with,
    written_by,
)
from lessonbook.store.tables import EVIDENCE, LESSONS, MUTES, USES

LESSONS_PER_PAGE = 25
_SEARCH_WORDS = 8


def _lesson_filters(actor: Actor) -> dict[str, ColumnElement[bool]]:
    status, own, shared = UNINDEXED_STATUS, written_by(actor), shared_with(actor)
    in_use = status.in_(["active", "paused"]) & (own | shared)
    # A proposal is shown on the lesson that it was made of, if there is one.
    mine = own & (status != "deleted") & LESSONS.c.source_id.is_(None)
    seen = {
        "all": mine | in_use,
        "mine": mine,
        "shared": in_use & (LESSONS.c.audience != PRIVATE),
        "paused": in_use & (status == "paused"),
        "drafts": own & (status == "draft"),
        "muted": in_use & LESSONS.c.id.in_(select(MUTES.c.lesson_id).where(MUTES.c.user_id == actor.account)),
        "deleted": (status == "deleted") & (own | managed_by(actor)),
    }
    waiting = (LESSONS.c.status == "proposed") & managed_by(actor)
    return {view: seen_by(actor) & chosen for view, chosen in seen.items()} | {"review": waiting}


def _holds_word(word: str) -> ColumnElement[bool]:
    # SQLite folds the case of ASCII only, and accents can be typed in two ways.
    cases = [word] if word.isascii() else [word, word.lower(), word.upper(), word.capitalize()]
    forms = {unicodedata.normalize(form, one) for one in cases for form in ("NFC", "NFD")}
    return or_(*((LESSONS.c.text + " " + LESSONS.c.applies_when).icontains(form, autoescape=True) for form in forms))


def lessons_with_most_words(connection: Connection, actor: Actor, words: Sequence[str], limit: int) -> list[Lesson]:
    """Of the active lessons that the actor receives: by how many of the words they hold, and then the newest."""
    hits = [case((_holds_word(word), 1), else_=0) for word in words]
    order = [sum(hits[1:], hits[0] + 0).desc()] if hits else []
    query = select(LESSONS).where(active_for(actor)).order_by(*order, LESSONS.c.taught_at.desc()).limit(limit)
    return [lesson_from_row(row) for row in connection.execute(query)]


def found_lesson_ids(
    connection: Connection, actor: Actor, view: LessonFilter, words: str, order: LessonOrder, source: str = ""
) -> list[str]:
    """The words are looked for here, since neither database can ignore accents by itself."""
    wanted = searchable(words).split()[:_SEARCH_WORDS]
    query = select(LESSONS.c.id, *([LESSONS.c.text + " " + LESSONS.c.applies_when] if wanted else []))
    query = query.where(_lesson_filters(actor)[view])
    if source:  # The pieces of one heading come together, at the place of the first.
        first_of_heading = func.min(LESSONS.c.created_at).over(partition_by=LESSONS.c.applies_when)
        query = query.where(LESSONS.c.imported_from == source)
        query = query.order_by(first_of_heading, LESSONS.c.applies_when) if order == "oldest" else query
    if (count := {"uses": USES.c.uses, "downs": EVIDENCE.c.downs}.get(order)) is not None:
        query = query.outerjoin(count.table, count.table.c.lesson_id == LESSONS.c.id)
        query = query.order_by(func.coalesce(count, 0).desc())
    query = query.order_by(LESSONS.c.created_at if order == "oldest" else LESSONS.c.created_at.desc(), LESSONS.c.id)
    rows = connection.execute(query)
    return [row[0] for row in rows if not wanted or all(map(searchable(row[1]).__contains__, wanted))]


def page_of_lessons(
    connection: Connection,
    actor: Actor,
    view: LessonFilter,
    words: str,
    order: LessonOrder,
    page: int,
    source: str = "",
) -> tuple[list[Lesson], int, int]:
    """The lessons on a page, their total on all pages, and the page's number. A page past the end is the last."""
    ids = found_lesson_ids(connection, actor, view, words, order, source)
    page = min(page, max(len(ids) - 1, 0) // LESSONS_PER_PAGE)
    shown = ids[page * LESSONS_PER_PAGE :][:LESSONS_PER_PAGE]
    found = get_lessons(connection, shown)
    return [found[name] for name in shown if name in found], len(ids), page
