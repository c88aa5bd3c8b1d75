"""Reads and writes the tables that travel in a file, as plain rows."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Column, Connection, Row, Select, bindparam, select

from lessonbook.records.actors import Actor, StoreOwner
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import NOBODY
from lessonbook.store.cues import drop_cues
from lessonbook.store.episodes import remove_episodes
from lessonbook.store.lessons import seen_by
from lessonbook.store.tables import ALL_TABLES, CUES, HISTORY, LESSONS, RATINGS, REPLIES, USES, short_name

_TABLES_BY_NAME = {short_name(table): table for table in ALL_TABLES}
# A query tries each value of a key's first part with each of its second.
_KEYS_AT_ONCE = 100


def readable_rows(connection: Connection, name: str, reader: Actor) -> Iterator[dict[str, Any]]:
    """In the order of their keys: what is filed under the reader, and what all may read of the lessons they see."""
    table, filed = _TABLES_BY_NAME[name], [reader.account, NOBODY]
    query, seen = select(table).order_by(*table.primary_key), select(LESSONS.c.id).where(seen_by(reader))
    if isinstance(reader, StoreOwner):
        pass
    elif table is CUES:
        readable = CUES.c.user_id.in_(filed), CUES.c.public | (CUES.c.user_id == reader.person)
        query = query.where(CUES.c.lesson_id.in_(seen), *readable)
    elif table is HISTORY:
        query = query.where(HISTORY.c.lesson_id.in_(seen), HISTORY.c.private_to.in_(filed))
    elif table is USES:
        query = query.where(USES.c.lesson_id.in_(seen))
    else:
        query = query.where(table.c.user_id == reader.account)
    return (dict(row) for row in connection.execute(query).mappings())


def row_key(name: str, row: Mapping[str, Any]) -> tuple[object, ...]:
    return tuple(row[key.name] for key in _TABLES_BY_NAME[name].primary_key)


def _rows_with_keys(
    connection: Connection, query: Select[Any], columns: Sequence[Column[Any]], keys: Iterable[tuple[Any, ...]]
) -> Iterator[Row[Any]]:
    """Each once. `query` begins with `columns`, which have an IN list each: SQLite uses no index for one of tuples."""
    query = query.where(*(column.in_(bindparam(column.name, expanding=True)) for column in columns))
    for batch in in_batches(sorted(set(keys)), _KEYS_AT_ONCE):
        lists, wanted = {column.name: list({key[at] for key in batch}) for at, column in enumerate(columns)}, set(batch)
        yield from (row for row in connection.execute(query, lists) if row[: len(columns)] in wanted)


def stored_keys(connection: Connection, name: str, rows: Iterable[Mapping[str, Any]]) -> set[tuple[object, ...]]:
    """Those of these rows' keys that are taken."""
    columns = list(_TABLES_BY_NAME[name].primary_key)
    return set(map(tuple, _rows_with_keys(connection, select(*columns), columns, (row_key(name, row) for row in rows))))


def stored_cues(connection: Connection, holders: Iterable[tuple[str, str]]) -> list[tuple[str, ...]]:
    """The lesson, user, kind and text of the cues of these lessons and users."""
    columns = CUES.c.lesson_id, CUES.c.user_id
    return list(map(tuple, _rows_with_keys(connection, select(*columns, CUES.c.kind, CUES.c.text), columns, holders)))


def stored_twins(connection: Connection, text_keys: Collection[str]) -> list[tuple[str, ...]]:
    """The `text_key`, user, audience and id of the lessons that have these words. Those of one key are oldest first."""
    query = select(LESSONS.c.text_key, LESSONS.c.user_id, LESSONS.c.audience, LESSONS.c.id)
    query = query.order_by(LESSONS.c.created_at, LESSONS.c.id)
    return list(map(tuple, _rows_with_keys(connection, query, [LESSONS.c.text_key], zip(text_keys))))


def insert_rows(connection: Connection, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
    connection.execute(_TABLES_BY_NAME[name].insert(), rows)


def remove_rows(connection: Connection, name: str, keys: Sequence[Sequence[Any]]) -> None:
    """By their keys, with what was derived from them. The totals of ratings need a recount afterwards."""
    table = _TABLES_BY_NAME[name]
    for batch in in_batches(keys, 200):
        if name == "episodes":
            remove_episodes(connection, [key[0] for key in batch])
        elif name == "cues":
            drop_cues(connection, table.c.id.in_([key[0] for key in batch]))
        else:
            query = table.delete().where(
                *(column == bindparam(f"key_{at}") for at, column in enumerate(table.primary_key))
            )
            connection.execute(query, [{f"key_{at}": part for at, part in enumerate(key)} for key in batch])


def stored_feedback(connection: Connection, feedback_ids: Iterable[str]) -> dict[str, str]:
    """The id of the rated reply, by that of the host's feedback."""
    query, keys = select(RATINGS.c.feedback_id, RATINGS.c.reply_id), zip(filter(None, feedback_ids))
    return {row.feedback_id: row.reply_id for row in _rows_with_keys(connection, query, [RATINGS.c.feedback_id], keys)}


def answering_models(connection: Connection) -> Sequence[str]:
    return connection.scalars(select(REPLIES.c.model).where(REPLIES.c.model != "").distinct()).all()
