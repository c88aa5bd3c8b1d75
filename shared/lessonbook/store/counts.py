"""Counts of what a store holds."""

from sqlalchemy import Connection, func, select

from lessonbook.records.lessons import EVERYONE, PRIVATE
from lessonbook.store.episodes import episode_counts
from lessonbook.store.jobs import count_jobs
from lessonbook.store.lessons import IS_SHARED, UNINDEXED_STATUS, count_lessons
from lessonbook.store.ratings import count_thumbs
from lessonbook.store.tables import ALL_TABLES, ERRORS, LESSONS, REPLIES, short_name


def store_counts(connection: Connection) -> dict[str, int]:
    """`lessons` are the active and the paused ones."""
    status, in_use = LESSONS.c.status, LESSONS.c.status.in_(["active", "paused"])
    return {
        "lessons": count_lessons(connection, in_use),
        "shared": count_lessons(connection, UNINDEXED_STATUS.in_(["active", "paused"]), IS_SHARED),
        "paused": count_lessons(connection, status == "paused"),
        "drafts": count_lessons(connection, status == "draft"),
        "proposed": count_lessons(connection, status == "proposed"),
        "expansions_waiting": count_jobs(connection, "expansion")[0],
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


def rating_counts(connection: Connection) -> dict[str, int]:
    """How many replies, ratings and errors are on record."""
    thumbs = count_thumbs(connection)
    return {
        "replies": connection.scalar(select(func.count()).select_from(REPLIES)) or 0,
        "ratings": sum(thumbs.values()),
        **thumbs,
        "errors": connection.scalar(select(func.count()).select_from(ERRORS)) or 0,
    }


def user_row_counts(connection: Connection, user: str) -> dict[str, int]:
    """How many rows of each table are filed under a user."""
    return {
        short_name(table): connection.scalar(select(func.count()).where(table.c.user_id == user)) or 0
        for table in ALL_TABLES
        if "user_id" in table.c
    }
