"""Splitting a long list of records into batches."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

_Item = TypeVar("_Item")


def in_batches(items: Sequence[_Item], size: int = 500) -> Iterator[Sequence[_Item]]:
    """Slices short enough for an IN list on either database."""
    for start in range(0, len(items), size):
        yield items[start : start + size]
