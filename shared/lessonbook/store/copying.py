"""Copies a whole store, row for row, between any two databases: the work behind `backup` and `move`."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, Table, select

from lessonbook.errors import InvalidInputError, StoreError
from lessonbook.store.database import Store
from lessonbook.store.lessons import begin_epoch
from lessonbook.store.tables import ALL_TABLES, META, NOTICE_READS, NOTICES, VECTORS, short_name

# The functions write to these as soon as they start, so a store that has nothing else is still empty.
_START_UP_TABLES = (META, NOTICES, NOTICE_READS, VECTORS)


def _batches(connection: Connection, table: Table) -> Iterator[Sequence[Row[Any]]]:
    with connection.execute(select(table).execution_options(yield_per=1_000)) as result:
        yield from result.partitions()


def _checksum(rows: Iterable[Row[Any]]) -> int:
    """A sum, because the two databases order text differently."""
    return sum(int.from_bytes(hashlib.sha256(ascii(tuple(row)).encode()).digest()) for row in rows)


def copy_store(source: Store, target: Store) -> dict[str, int]:
    """Copy one moment of `source` and read it back, in one transaction. Returns the number of rows by table."""
    if source.url == target.url:
        raise InvalidInputError("The target is the store itself.")
    counts = {}
    with target.write() as writing, source.snapshot() as reading:
        source.check_format(reading)
        for table in ALL_TABLES:
            if table not in _START_UP_TABLES and writing.execute(select(table).limit(1)).first():
                raise InvalidInputError(
                    f"{target.location} is not empty, so nothing was copied. To merge two stores, export and import."
                )
        for table in ALL_TABLES:
            writing.execute(table.delete())
            count = expected = 0
            for batch in _batches(reading, table):
                writing.execute(table.insert(), [row._asdict() for row in batch])
                count, expected = count + len(batch), expected + _checksum(batch)
            if sum(map(_checksum, _batches(writing, table))) != expected:
                raise StoreError(f"The copy of {table.name} differs from the original, so nothing was copied.")
            counts[short_name(table)] = count
        begin_epoch(writing)  # A running worker may come to read it in place of the store that it has indexed.
    return counts


def write_backup(source: Store, path: Path) -> dict[str, int]:
    """Fill an empty file, which is then a store of its own."""
    with closing(Store(path)) as target:
        counts = copy_store(source, target)
        # Only the main file is kept. Closing would move the log into it too, but says nothing if the disk is full.
        with target.read() as connection:
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StoreError("Another program held the unfinished backup open, so none was made.")
        return counts
