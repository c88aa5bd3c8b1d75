"""Store formats. A migration's number is its place in the list, and the list is only ever appended to."""

from collections.abc import Callable

from sqlalchemy import Connection, inspect

from lessonbook.errors import StoreTooNewError
from lessonbook.store.episodes import EPISODE_TABLES
from lessonbook.store.meta import read_meta, write_meta
from lessonbook.store.rating_tables import RATING_TABLES
from lessonbook.store.schema import LESSON_TABLES, META, METADATA
from lessonbook.store.vectors import VECTOR_TABLES

ALL_TABLES = (*LESSON_TABLES, *VECTOR_TABLES, *RATING_TABLES, *EPISODE_TABLES)


def _create_tables(connection: Connection) -> None:
    # This makes today's tables, so a later migration must skip a change that is already there.
    METADATA.create_all(connection, ALL_TABLES)


MIGRATIONS: list[Callable[[Connection], None]] = [_create_tables]


def stored_format(connection: Connection) -> int:
    """The store's format; 0 for a blank database."""
    return int(read_meta(connection, "format", 0)) if inspect(connection).has_table(META.name) else 0


def refuse_newer_format(found: int, program: str) -> None:
    if found > len(MIGRATIONS):
        raise StoreTooNewError(
            f"The store has format {found}, and this version reads up to format {len(MIGRATIONS)}. Update {program}."
        )


def migrate(connection: Connection, program: str) -> None:
    """Bring the store up to date. The caller holds the write lock, so only the first of several workers does."""
    found = stored_format(connection)
    refuse_newer_format(found, program)
    for number, migration in enumerate(MIGRATIONS[found:], start=found + 1):
        migration(connection)
        write_meta(connection, "format", number)
