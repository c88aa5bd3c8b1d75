"""Queries on the files that lessons follow."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from lessonbook.records.actors import Actor
from lessonbook.records.sources import Piece, Source
from lessonbook.store.lessons import UNINDEXED_STATUS, seen_by
from lessonbook.store.tables import LESSONS, SOURCES

_SOURCE_COLUMNS = [column for column in SOURCES.c if column.name != "pieces"]


def sources_seen_by(connection: Connection, actor: Actor) -> list[Source]:
    """Their own, and those whose lessons are shared. The latest comes first."""
    seen = (SOURCES.c.user_id == actor.account) | (SOURCES.c.reach != "private")
    return [
        Source(*row) for row in connection.execute(select(*_SOURCE_COLUMNS).where(seen).order_by(SOURCES.c.at.desc()))
    ]


def get_source(connection: Connection, source_id: str) -> Source | None:
    row = connection.execute(select(*_SOURCE_COLUMNS).where(SOURCES.c.id == source_id)).first()
    return Source(*row) if row else None


def pieces_of(connection: Connection, source_id: str) -> list[Piece]:
    return [Piece(*piece) for piece in connection.scalar(select(SOURCES.c.pieces).filter_by(id=source_id)) or ()]


def drop_source(connection: Connection, source_id: str) -> None:
    connection.execute(SOURCES.delete().filter_by(id=source_id))


def save_source(connection: Connection, source: Source, pieces: Sequence[Piece]) -> None:
    drop_source(connection, source.id)
    connection.execute(SOURCES.insert(), {**vars(source), "pieces": list(map(list, pieces))})


def lesson_counts_by_source(connection: Connection, reader: Actor) -> dict[str, int]:
    kept = LESSONS.c.imported_from > "", UNINDEXED_STATUS.in_(["active", "paused", "proposed"]), seen_by(reader)
    query = select(LESSONS.c.imported_from, func.count()).where(*kept, LESSONS.c.source_id.is_(None))
    return dict(connection.execute(query.group_by(LESSONS.c.imported_from)).tuples().all())
