"""Turns a path or URL into a SQLAlchemy engine for SQLite or PostgreSQL."""

import os
import sqlite3
import time
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, StaticPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from lessonbook.errors import InvalidInputError, StoreError

LOCK_WAIT_SECONDS = 15
MAX_CONNECTIONS = 4


def parse_target(target: str | os.PathLike[str]) -> URL:
    """The URL for a path, a database URL or ":memory:"."""
    text = os.fspath(target).strip() if isinstance(target, str | os.PathLike) else ""
    if not text:
        raise InvalidInputError(f'The store must be a path, a database URL or ":memory:", not {target!r}.')
    try:
        url = make_url(text) if "://" in text else URL.create("sqlite", database=text)
    except (ArgumentError, ValueError):
        raise InvalidInputError("The store's URL is not of the form postgresql://user:password@host/name.") from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise InvalidInputError(f"The store must be SQLite or PostgreSQL, not {backend}.")
    if url.database in (None, "", ":memory:"):
        return URL.create("sqlite", database=":memory:")
    return URL.create("sqlite", database=str(Path(str(url.database)).expanduser().absolute()))


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    # Changing the journal mode does not wait for other workers by itself. Where WAL is refused, the old mode serves.
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                break
            time.sleep(0.02)
    connection.execute("PRAGMA secure_delete=ON")  # Deleted words must not linger in free pages.


def make_engine(url: URL) -> Engine:
    """An engine in autocommit mode: `Store` begins and ends transactions itself."""
    options: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True}
    if url.database == ":memory:":
        options.update(poolclass=StaticPool)
    else:
        options.update(pool_size=MAX_CONNECTIONS, max_overflow=0, pool_timeout=LOCK_WAIT_SECONDS, pool_use_lifo=True)
    if url.drivername == "sqlite":
        engine = create_engine(url, connect_args={"timeout": LOCK_WAIT_SECONDS, "check_same_thread": False}, **options)
        event.listen(engine, "connect", _prepare_sqlite)
        return engine
    patience = {
        "connect_timeout": 3,
        "tcp_user_timeout": 20_000,
        "keepalives_idle": 30,
        "application_name": "lessonbook",
    }
    arguments = {name: value for name, value in patience.items() if name not in url.query}
    try:
        # No prepared statements: they break behind a pooler in transaction mode.
        return create_engine(url, connect_args={**arguments, "prepare_threshold": None}, pool_pre_ping=True, **options)
    except ImportError:
        raise StoreError("PostgreSQL needs psycopg: install Lessonbook with its [postgres] extra.") from None
