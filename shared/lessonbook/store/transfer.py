"""Reads and writes the tables that travel in a file, as plain rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, select

from lessonbook.store.tables import ALL_TABLES, LESSONS, short_name

_TABLES_BY_NAME = {short_name(table): table for table in ALL_TABLES}


def table_rows(connection: Connection, name: str, users: Collection[str] | None = None) -> Iterator[dict[str, Any]]:
    """In the order of their keys. With `users`, only the rows that are filed under those, if the table says whose."""
    table = _TABLES_BY_NAME[name]
    query = select(table).order_by(*table.primary_key)
    if users is not None and (owner := table.c.get("user_id", table.c.get("private_to"))) is not None:
        query = query.where(owner.in_(users))
    return (dict(row) for row in connection.execute(query).mappings())


def row_key(name: str, row: Mapping[str, Any]) -> tuple[object, ...]:
    return tuple(row[key.name] for key in _TABLES_BY_NAME[name].primary_key)


def stored_keys(connection: Connection, name: str) -> set[tuple[object, ...]]:
    return set(map(tuple, connection.execute(select(*_TABLES_BY_NAME[name].primary_key))))


def insert_rows(connection: Connection, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
    connection.execute(_TABLES_BY_NAME[name].insert(), rows)


def stored_text_keys(connection: Connection) -> Sequence[tuple[str, str]]:
    """Each lesson's `text_key` with its id."""
    return connection.execute(select(LESSONS.c.text_key, LESSONS.c.id)).tuples().all()
