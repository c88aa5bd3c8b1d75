"""Long work on the store in short transactions, between which chats and thumbs get the write lock."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from lessonbook.app.context import Context, Transaction
from lessonbook.records.batches import in_batches
from lessonbook.store.expiring import RowChange, change_rows, rows_to_change

ROWS_PER_STEP = 200
LESSONS_PER_STEP = 20
CHATS_PER_STEP = 10
EDITS_PER_STEP = 10
# Longer than the interval at which another process asks for SQLite's lock.
_PAUSE_AFTER_STEP_SECONDS = 0.005

_Edited = TypeVar("_Edited")
_Written = TypeVar("_Written")


@contextmanager
def short_step(context: Context, *, durable: bool = False) -> Iterator[Transaction]:
    with context.writing(durable=durable) as tx:
        yield tx
    time.sleep(_PAUSE_AFTER_STEP_SECONDS)


def change_in_steps(context: Context, changes: Iterable[RowChange]) -> None:
    for change in changes:
        while True:
            with context.reading() as tx:
                keys = rows_to_change(tx.connection, change, ROWS_PER_STEP)
            if not keys:
                break
            with short_step(context) as tx:
                change_rows(tx.connection, change, keys)


def edit_in_steps(
    context: Context, items: Sequence[_Edited], edit: Callable[[Transaction, Sequence[_Edited]], _Written]
) -> list[_Written]:
    """Hands them to `edit` a few at a time, each time in a new transaction. Returns its results."""
    results = []
    for batch in in_batches(items, EDITS_PER_STEP):
        with short_step(context, durable=True) as tx:
            results.append(edit(tx, batch))
    return results
