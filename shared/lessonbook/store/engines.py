"""Turns a path or URL into a SQLAlchemy engine for SQLite or PostgreSQL."""

import os
import sqlite3
import time
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import URL, Engine, StaticPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from lessonbook.errors import InvalidInputError, StoreError

LOCK_WAIT_SECONDS = 15
CONNECT_SECONDS = 5
MAX_SILENCE_SECONDS = 25
KEPT_CONNECTIONS = 4
MAX_CONNECTIONS = 12


def parse_target(target: str | os.PathLike[str]) -> URL:
    """The URL for a path, a database URL or ":memory:"."""
    text = os.fspath(target).strip() if isinstance(target, str | os.PathLike) else ""
    if not text:
        raise InvalidInputError(f'The store must be a path, a database URL or ":memory:", not {target!r}.')
    try:
        url = make_url(text) if "://" in text else URL.create("sqlite", database=text)
        # Read in any other way, these would put a password into a file's name or a message.
        if "://" not in text and (text.startswith(("postgres:", "postgresql:")) or "password=" in text):
            raise ValueError
        if url.host and "@" in f"{url.host}{url.database}":
            raise ValueError
    except (ArgumentError, ValueError):
        form = "postgresql://user:password@host/name, with %40 for an @ in the password"
        raise InvalidInputError(f"The store's URL is not of the form {form}.") from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise InvalidInputError(f"The store must be SQLite or PostgreSQL, not {backend}.")
    if url.database in (None, "", ":memory:"):
        return URL.create("sqlite", database=":memory:")
    return URL.create("sqlite", database=str(Path(str(url.database)).expanduser().absolute()))


def execute_in_turn(connection: Any, statement: str) -> None:
    """Wait for SQLite's write lock. Left to itself it asks ever more rarely, so busy workers starve a waiting one."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    connection.execute("PRAGMA busy_timeout=0")
    try:
        while True:
            try:
                connection.execute(statement)
                return
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.003)
    finally:
        connection.execute(f"PRAGMA busy_timeout={int(1000 * LOCK_WAIT_SECONDS)}")


def _try_wal_in(folder: Path) -> None:
    """Raises where it does not work. That shows only at the first read, when others would fail on a real store too."""
    with TemporaryDirectory(dir=folder) as scratch, closing(sqlite3.connect(Path(scratch, "trial.db"))) as connection:
        connection.executescript("PRAGMA synchronous=OFF; PRAGMA journal_mode=WAL; PRAGMA schema_version")


def prefer_wal(path: Path) -> None:
    """Let readers pass a writer. Where the file system refuses that, the rollback journal serves."""
    with (
        suppress(sqlite3.OperationalError, OSError),
        closing(sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS)) as connection,
    ):
        if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            _try_wal_in(path.resolve().parent)
            execute_in_turn(connection, "PRAGMA journal_mode=WAL")


def keep_from_other_accounts(path: Path) -> None:
    """A group that may write was let in on purpose, and stays. SQLite gives later side files the same mode."""
    for ending in ("", "-wal", "-shm"):
        with suppress(OSError):  # It is missing, or another account's.
            file = Path(f"{path.resolve()}{ending}")
            mode = file.stat().st_mode & 0o777
            file.chmod(mode & (0o770 if mode & 0o020 else 0o700))


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA secure_delete=ON")  # Deleted words must not linger in free pages.


def _connect_postgres(dialect: Any, _record: object, arguments: Any, options: Any) -> Any:
    """A frozen server's kernel still answers, so no setting of libpq ends the wait for it."""
    driver = dialect.loaded_dbapi

    class Impatient(driver.Connection):  # type: ignore[name-defined,misc]
        def wait(self, steps: Any, *others: Any, **named: Any) -> Any:
            def watched() -> Generator[Any, Any, Any]:
                heard, ready = time.monotonic(), None
                while ready or time.monotonic() - heard < MAX_SILENCE_SECONDS:
                    try:
                        wanted = steps.send(ready)
                    except StopIteration as end:
                        return end.value
                    heard = time.monotonic() if ready else heard
                    ready = yield wanted
                self.pgconn.finish()
                raise driver.OperationalError(f"the server has not answered for {MAX_SILENCE_SECONDS} s")

            return super().wait(watched(), *others, **named)

    return Impatient.connect(*arguments, **options)


def make_engine(url: URL) -> Engine:
    """An engine in autocommit mode: `Store` begins and ends transactions itself."""
    options: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True}
    if url.database == ":memory:":
        options.update(poolclass=StaticPool)
    else:
        options.update(pool_size=KEPT_CONNECTIONS, max_overflow=MAX_CONNECTIONS - KEPT_CONNECTIONS)
        options.update(pool_timeout=LOCK_WAIT_SECONDS, pool_use_lifo=True)
    if url.drivername == "sqlite":
        engine = create_engine(url, connect_args={"timeout": LOCK_WAIT_SECONDS, "check_same_thread": False}, **options)
        event.listen(engine, "connect", _prepare_sqlite)
        return engine
    defaults = {"connect_timeout": CONNECT_SECONDS, "application_name": "lessonbook", "client_encoding": "utf8"}
    # No prepared statements: they break behind a pooler in transaction mode.
    arguments = {name: value for name, value in defaults.items() if name not in url.query} | {"prepare_threshold": None}
    try:
        engine = create_engine(url, connect_args=arguments, pool_pre_ping=True, **options)
    except ImportError:
        raise StoreError("PostgreSQL needs psycopg: install Lessonbook with its [postgres] extra.") from None
    event.listen(engine, "do_connect", _connect_postgres)
    return engine


def open_connections(engine: Engine) -> set[int]:
    """A set that is kept up to date, with an entry for each."""
    opened: set[int] = set()
    event.listen(engine, "connect", lambda connection, _: opened.add(id(connection)))
    event.listen(engine, "close", lambda connection, _: opened.discard(id(connection)))
    return opened
