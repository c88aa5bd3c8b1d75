"""Keeps a program's stores safe when it forks.

A child that inherits an open SQLite connection believes that it holds the file's locks, also on connections of its own.
When the parent closes the file, it removes the log that the child is still writing to.
"""

import os
import weakref
from collections.abc import Callable
from pathlib import Path

from lessonbook.app.context import Context, open_context
from lessonbook.errors import StoreError
from lessonbook.store.database import Store
from lessonbook.store.engines import parse_target

_STORES: weakref.WeakSet[Store] = weakref.WeakSet()
_INHERITED_FILES: set[Path] = set()


def _before_fork() -> None:
    for store in list(_STORES):
        store.close_idle_connections()


def _in_child() -> None:
    _INHERITED_FILES.update(store.path.resolve() for store in list(_STORES) if store.leave_to_parent() and store.path)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)


def open_forkable(target: str | os.PathLike[str], clock: Callable[[], float] | None, create: bool) -> Context:
    if _INHERITED_FILES and Path(str(parse_target(target).database)).resolve() in _INHERITED_FILES:
        raise StoreError(
            f"This process was forked while another thread was using {target}, so its writes could be lost."
            ' Start it with the "spawn" method, or fork while the book is idle.'
        )
    context = open_context(target, clock=clock, create=create)
    _STORES.add(context.store)
    return context
