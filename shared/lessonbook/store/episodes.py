"""Reads and writes the tables of episodes."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from lessonbook.records.batches import in_batches
from lessonbook.records.episodes import Episode, EpisodeGist
from lessonbook.records.lessons import NOBODY
from lessonbook.store.tables import EPISODE_CHANGES, EPISODE_VECTORS, EPISODES

_AMONG_IDS = EPISODES.c.id.in_(bindparam("ids", expanding=True))
_EPISODES_BY_ID = select(EPISODES).where(_AMONG_IDS)
_NEWEST_FIRST = (EPISODES.c.created_at.desc(), EPISODES.c.position.desc())
_CHANGES_FROM = (
    select(EPISODE_CHANGES).where(EPISODE_CHANGES.c.number >= bindparam("start")).order_by(EPISODE_CHANGES.c.number)
)
# Both databases refuse a larger LIMIT or OFFSET.
_MOST_ROWS = 2**63 - 1


def _episode_from_row(row: Row[Any]) -> Episode:
    user = row.user_id or None
    return Episode(row.id, row.task, row.outcome, tuple(row.steps), row.notes, tuple(row.tags), user, row.created_at)


def insert_episode(connection: Connection, episode: Episode) -> None:
    row = {**vars(episode), "user_id": episode.user or NOBODY}
    row["position"] = mark_episodes_changed(connection, [episode.id])
    connection.execute(EPISODES.insert(), {column.name: row[column.name] for column in EPISODES.c})


def remove_episodes(connection: Connection, ids: Sequence[str]) -> None:
    for batch in in_batches(ids):
        connection.execute(EPISODE_VECTORS.delete().where(EPISODE_VECTORS.c.episode_id.in_(batch)))
        connection.execute(EPISODES.delete().where(EPISODES.c.id.in_(batch)))
    mark_episodes_changed(connection, ids)


def episodes_beyond(connection: Connection, owner: str, keep: int) -> Sequence[str]:
    """The ids of an owner's episodes other than the newest `keep`."""
    theirs = select(EPISODES.c.id).where(EPISODES.c.user_id == owner).order_by(*_NEWEST_FIRST)
    return connection.scalars(theirs.offset(min(keep, _MOST_ROWS))).all()


def get_episodes(connection: Connection, ids: Sequence[str]) -> dict[str, Episode]:
    rows = (row for batch in in_batches(ids) for row in connection.execute(_EPISODES_BY_ID, {"ids": batch}))
    return {row.id: _episode_from_row(row) for row in rows}


def get_gists(connection: Connection, ids: Sequence[str]) -> list[EpisodeGist]:
    query = select(*(EPISODES.c[name] for name in EpisodeGist._fields)).where(_AMONG_IDS)
    return [EpisodeGist(*row) for batch in in_batches(ids) for row in connection.execute(query, {"ids": batch})]


def newest_episodes(
    connection: Connection, user: str, limit: int, outcome: str | None, offset: int = 0
) -> list[Episode]:
    """The user's and the shared ones. One query for each, so that both follow the index."""
    query = select(EPISODES.c.id, EPISODES.c.created_at, EPISODES.c.position).order_by(*_NEWEST_FIRST)
    query = query.limit(min(offset + limit, _MOST_ROWS))
    if outcome is not None:
        query = query.where(EPISODES.c.outcome == outcome)
    rows = [row for owner in {NOBODY, user} for row in connection.execute(query.where(EPISODES.c.user_id == owner))]
    rows.sort(key=lambda row: (row.created_at, row.position), reverse=True)
    ids = [row.id for row in rows[offset:][:limit]]
    found = get_episodes(connection, ids)
    return [found[name] for name in ids if name in found]


def episode_ids(connection: Connection) -> Sequence[str]:
    return connection.scalars(select(EPISODES.c.id)).all()


def episode_counts(connection: Connection, user: str | None = None) -> dict[str, int]:
    """Of the whole store, or of what one user can recall."""
    query = select(EPISODES.c.outcome, func.count()).group_by(EPISODES.c.outcome)
    if user is not None:
        query = query.where(EPISODES.c.user_id.in_([NOBODY, user]))
    counts = {outcome: count for outcome, count in connection.execute(query)}  # noqa: C416
    by_outcome = {f"episodes_{outcome}": counts.get(outcome, 0) for outcome in ("success", "fail", "partial")}
    return {"episodes": sum(counts.values()), **by_outcome}


def episode_changes_from(connection: Connection, number: int) -> list[tuple[int, str]]:
    """The number and episode id of the changes from `number` on, in order."""
    return [(row.number, row.episode_id) for row in connection.execute(_CHANGES_FROM, {"start": number})]


def get_episode_vectors(connection: Connection, embedder: str, ids: Sequence[str]) -> dict[str, bytes]:
    query = select(EPISODE_VECTORS).where(
        EPISODE_VECTORS.c.embedder == embedder, EPISODE_VECTORS.c.episode_id.in_(bindparam("ids", expanding=True))
    )
    rows = (row for batch in in_batches(ids) for row in connection.execute(query, {"ids": batch}))
    return {row.episode_id: bytes(row.data) for row in rows}


def put_episode_vectors(connection: Connection, embedder: str, vectors: Mapping[str, bytes]) -> None:
    """An episode that was forgotten while it was being embedded gets none."""
    if alive := connection.scalars(select(EPISODES.c.id).where(_AMONG_IDS), {"ids": list(vectors)}).all():
        connection.execute(
            EPISODE_VECTORS.delete().filter_by(embedder=embedder).where(EPISODE_VECTORS.c.episode_id.in_(alive))
        )
        rows = [{"episode_id": name, "embedder": embedder, "data": vectors[name]} for name in alive]
        connection.execute(EPISODE_VECTORS.insert(), rows)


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
    remove_episodes(connection, connection.scalars(select(EPISODES.c.id).filter_by(user_id=user)).all())
