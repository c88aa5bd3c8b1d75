"""Store formats. A blank database gets today's tables, and an older store each migration that it has not had."""

from collections.abc import Callable

from sqlalchemy import Connection, inspect

from lessonbook.errors import StoreTooNewError
from lessonbook.store.format_2 import migrate_to_format_2
from lessonbook.store.format_3 import migrate_to_format_3
from lessonbook.store.meta import read_meta, write_meta
from lessonbook.store.recounting import recount_if_unknown
from lessonbook.store.tables import ALL_TABLES, META, METADATA

# The migration from format 1 comes first. The list is only ever appended to, and a released entry never changes.
MIGRATIONS: list[Callable[[Connection], None]] = [migrate_to_format_2, migrate_to_format_3]


def latest_format() -> int:
    return len(MIGRATIONS) + 1


def stored_format(connection: Connection) -> int:
    """The store's format; 0 for a blank database."""
    return int(read_meta(connection, "format", 0)) if inspect(connection).has_table(META.name) else 0


def refuse_newer_format(found: int, program: str) -> None:
    if found > latest_format():
        raise StoreTooNewError(
            f"The store has format {found}, and this version reads up to format {latest_format()}. Update {program}."
        )


def migrate(connection: Connection, program: str) -> None:
    """Bring the store up to date. The caller holds the write lock, so only the first of several workers does."""
    found = stored_format(connection)
    refuse_newer_format(found, program)
    if found:
        for migration in MIGRATIONS[found - 1 :]:
            migration(connection)
        recount_if_unknown(connection)
    else:
        METADATA.create_all(connection, ALL_TABLES)
    write_meta(connection, "format", latest_format())
