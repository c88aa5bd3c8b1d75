"""Counts of what a store holds."""

from sqlalchemy import func, select

from lessonbook.episodes.queries import episode_counts
from lessonbook.learning.upkeep import rating_counts
from lessonbook.records.lessons import EVERYONE, PRIVATE
from lessonbook.store.database import Connection
from lessonbook.store.lessons import count_lessons
from lessonbook.store.schema import JOBS, LESSONS


def store_counts(connection: Connection) -> dict[str, int]:
    """`lessons` are the active and the paused ones."""
    status, in_use = LESSONS.c.status, LESSONS.c.status.in_(["active", "paused"])
    return {
        "lessons": count_lessons(connection, in_use),
        "shared": count_lessons(connection, in_use, LESSONS.c.audience != PRIVATE),
        "paused": count_lessons(connection, status == "paused"),
        "drafts": count_lessons(connection, status == "draft"),
        "proposed": count_lessons(connection, status == "proposed"),
        "expansions_waiting": connection.scalar(select(func.count()).select_from(JOBS)) or 0,
        **rating_counts(connection),
        **episode_counts(connection),
    }


def user_counts(connection: Connection, user: str) -> dict[str, int]:
    """Of what is shared with everyone and what is the user's own, so that it tells nothing of other people's."""
    status, theirs, shared = LESSONS.c.status, LESSONS.c.user_id == user, LESSONS.c.audience == EVERYONE
    in_use = status.in_(["active", "paused"])
    return {
        "lessons": count_lessons(connection, in_use, theirs | shared),
        "shared": count_lessons(connection, in_use, theirs | shared, LESSONS.c.audience != PRIVATE),
        "proposed": count_lessons(connection, status == "proposed", theirs),
        **episode_counts(connection, user),
    }
