"""Copying a whole store. Each call returns the number of rows by table."""

from contextlib import closing
from pathlib import Path

from lessonbook.app.context import Context
from lessonbook.errors import InvalidInputError
from lessonbook.formats.files import replacing
from lessonbook.store.copying import copy_store, write_backup
from lessonbook.store.database import Store
from lessonbook.store.engines import parse_target


def back_up(context: Context, path: Path) -> dict[str, int]:
    if path.exists():
        raise InvalidInputError(f"{path} exists already. Name a new file.")
    with replacing(path) as unfinished:
        return write_backup(context.store, unfinished)


def move_store(context: Context, target: str) -> tuple[str, dict[str, int]]:
    """Also returns the target's location, without its password."""
    with closing(Store(target)) as copy:
        return copy.location, copy_store(context.store, copy)


def is_missing_file(target: str) -> bool:
    """Whether a store's path or URL names a SQLite file that does not exist."""
    url = parse_target(target)
    return url.drivername == "sqlite" and not Path(str(url.database)).exists()
