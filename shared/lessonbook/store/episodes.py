"""The tables of episodes: what an agent tried and what happened. Only EPISODES holds facts; the rest is derived."""

from collections.abc import Sequence

from sqlalchemy import JSON, BigInteger, Column, Connection, Double, Index, LargeBinary, Table, Text, func, select

from lessonbook.store.schema import METADATA

EPISODES = Table(
    "lessonbook_episodes",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("task", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("steps", JSON, nullable=False),
    Column("notes", Text, nullable=False),
    Column("tags", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("position", BigInteger, nullable=False),  # orders the episodes of one instant
    Index("lessonbook_episodes_by_age", "user_id", "created_at", "position"),
)

EPISODE_VECTORS = Table(
    "lessonbook_episode_vectors",
    METADATA,
    Column("episode_id", Text, primary_key=True),
    Column("embedder", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# The latest additions and deletions. An index that is further behind compares itself with EPISODES instead.
EPISODE_CHANGES = Table(
    "lessonbook_episode_changes",
    METADATA,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("episode_id", Text, nullable=False),
)

EPISODE_TABLES = (EPISODES, EPISODE_VECTORS, EPISODE_CHANGES)
EPISODE_CHANGES_KEPT = 5_000


def mark_episodes_changed(connection: Connection, ids: Sequence[str]) -> int:
    """Tell every index that these episodes were added or removed. Returns the number of the last change."""
    last: int = connection.scalar(select(func.max(EPISODE_CHANGES.c.number))) or 0
    if ids:
        rows = [{"number": number, "episode_id": name} for number, name in enumerate(ids, last + 1)]
        last += len(ids)
        connection.execute(EPISODE_CHANGES.insert(), rows[-EPISODE_CHANGES_KEPT:])
        connection.execute(EPISODE_CHANGES.delete().where(EPISODE_CHANGES.c.number <= last - EPISODE_CHANGES_KEPT))
    return last


def drop_user_episodes(connection: Connection, user: str) -> None:
    theirs = select(EPISODES.c.id).where(EPISODES.c.user_id == user)
    mark_episodes_changed(connection, connection.scalars(theirs).all())
    connection.execute(EPISODE_VECTORS.delete().where(EPISODE_VECTORS.c.episode_id.in_(theirs)))
    connection.execute(EPISODES.delete().where(EPISODES.c.user_id == user))
