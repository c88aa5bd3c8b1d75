"""Queries on the history of lessons. An entry is for all who can see its lesson, for one user, or for the admins."""

from sqlalchemy import Connection, Text, func, select

from lessonbook.records.lessons import NOBODY, HistoryEntry, Lesson
from lessonbook.store.tables import HISTORY

# In place of a user's id, where the lesson has no author.
_ADMINS_ONLY = "*admins"


def add_history(connection: Connection, lesson_id: str, entry: HistoryEntry, private_to: str | None) -> None:
    last = connection.scalar(select(func.max(HISTORY.c.position)).where(HISTORY.c.lesson_id == lesson_id)) or 0
    place = {"lesson_id": lesson_id, "position": last + 1, "private_to": private_to or NOBODY}
    connection.execute(HISTORY.insert(), {**place, **vars(entry)})


def lesson_history(
    connection: Connection, lesson_id: str, reader: str | None, admin: bool = False
) -> list[HistoryEntry]:
    """Oldest first, without the entries that are private to someone else."""
    visible = (HISTORY.c.lesson_id == lesson_id) & HISTORY.c.private_to.in_(
        [NOBODY, reader, _ADMINS_ONLY if admin else NOBODY]
    )
    rows = connection.execute(select(HISTORY).where(visible).order_by(HISTORY.c.at, HISTORY.c.position))
    return [HistoryEntry(row.at, row.event, row.text, row.made_by, row.details) for row in rows]


def hide_earlier_wordings(connection: Connection, lesson: Lesson, text: str) -> None:
    """For a change of audience: what the old one read must not pass to the new one, apart from `text`."""
    other_words = (HISTORY.c.text != text) | (HISTORY.c.details.cast(Text) != "{}")
    hidden = HISTORY.update().values(private_to=lesson.user or _ADMINS_ONLY)
    connection.execute(hidden.where(HISTORY.c.lesson_id == lesson.id, HISTORY.c.private_to == NOBODY, other_words))
