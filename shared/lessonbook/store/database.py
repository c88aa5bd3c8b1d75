"""The open store: connections, transactions and the one write lock."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from lessonbook.errors import LessonbookError, StoreBusyError, StoreError
from lessonbook.store.engines import (
    LOCK_WAIT_SECONDS,
    execute_in_turn,
    keep_from_other_accounts,
    make_engine,
    open_connections,
    parse_target,
    prefer_wal,
)
from lessonbook.store.meta import read_meta
from lessonbook.store.migrations import latest_format, migrate, refuse_newer_format, stored_format

__all__ = ["Connection", "Store"]  # Use cases pass a connection on to the named queries.

_ADVISORY_LOCK = 0x6C6573736F6E  # "lesson"
# SQLite's own words for these do not say what to look for.
_LIKELY_CAUSES = {
    "unable to open": " (it must be a file on a local disk, in a directory that is not read-only)",
    "disk I/O error": " (the disk may be full or failing)",
}


class Store:
    """A migrated database, safe to share between threads. Every failure of the database comes out as a StoreError.

    Writers take turns, on PostgreSQL as on SQLite. So a transaction may read and then write without a race, and change
    numbers are committed in order. Do not nest `read` or `write`: pass the connection on.
    """

    def __init__(
        self,
        target: str | os.PathLike[str],
        *,
        clock: Callable[[], float] | None = None,
        program: str = "the lessonbook package",
        create: bool = True,
    ) -> None:
        self.url = parse_target(target)
        self.sqlite = self.url.drivername == "sqlite"
        self.path = Path(str(self.url.database)) if self.sqlite and self.url.database != ":memory:" else None
        # The query may hold a password too.
        self.location = str(self.url.database if self.sqlite else self.url.set(drivername="postgresql", query={}))
        self.program = program
        self.calibrating = threading.Lock()  # So that several threads do not all embed the everyday prompts.
        self._clock = clock
        self._closed = False
        self._writer = threading.RLock()
        # An in-memory store is a single connection, so there readers take turns too.
        self._reader: AbstractContextManager[object] = self._writer if self.sqlite and not self.path else nullcontext()
        self._engine = make_engine(self.url)
        self._connections = open_connections(self._engine)
        self._dispose = weakref.finalize(self, self._engine.dispose)
        try:
            self._open(create)
            self._seen_file = self._file_state()
        except BaseException:
            self.close()
            raise

    def _open(self, create: bool) -> None:
        with self._named_failures():
            if self.path and not self.path.exists():
                if not create:
                    raise StoreError(f"There is no store at {self.location}.")
                self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.read() as connection:
            found = stored_format(connection)
        refuse_newer_format(found, self.program)
        if not found and not create:
            raise StoreError(f"{self.location} holds no Lessonbook store.")
        if self.path:
            keep_from_other_accounts(self.path)
        if self.path and create:
            with self._named_failures():
                prefer_wal(self.path)
        if found < latest_format():
            with self._locked(durable=True) as connection:
                migrate(connection, self.program)

    def _file_state(self) -> tuple[int, ...]:
        """A connection goes on writing to a file that was replaced, and stays read-only once it was. So writes look."""
        with self._named_failures():
            try:
                return ((found := self.path.stat()).st_ino, found.st_mode, found.st_uid) if self.path else ()
            except FileNotFoundError:
                raise StoreError(f"The store at {self.location} was removed. Restart to begin a new one.") from None

    def now(self) -> float:
        return self._clock() if self._clock else time.time()

    def close(self) -> None:
        self._closed = True
        self._dispose()

    def close_idle_connections(self) -> None:
        """As before a fork, since two processes must never share one. New ones are opened as they are needed."""
        if self.path or not self.sqlite:
            self._engine.dispose()

    def leave_to_parent(self) -> bool:
        """In a forked child. If another thread was using the store, close it here, and say so."""
        if not self._connections or (self.sqlite and not self.path):
            return False
        self._closed = True
        self._dispose.detach()
        return True

    def check_format(self, connection: Connection) -> None:
        """Raise if a newer function has migrated the store since we opened it."""
        refuse_newer_format(read_meta(connection, "format", 0), self.program)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each query sees the latest commits."""
        if self._closed:
            raise StoreError("This Lessonbook is closed.")
        with self._reader, self._named_failures(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection on which all queries see the same moment."""
        begin = "BEGIN" if self.sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self.read() as connection, self._transaction(connection, begin):
            yield connection

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Connection]:
        """All or nothing, under the write lock. Without `durable`, a power cut (but no crash of ours) may undo it."""
        if not self._closed and (state := self._file_state()) != self._seen_file:
            self._engine.dispose()
            self._seen_file = state
        with self._locked(durable) as connection:
            self.check_format(connection)
            yield connection

    @contextmanager
    def savepoint(self, connection: Connection) -> Iterator[Connection]:
        """All or nothing, within a write that goes on either way."""
        connection.exec_driver_sql("SAVEPOINT part")
        try:
            yield connection
        except LessonbookError:
            connection.exec_driver_sql("ROLLBACK TO part")
            raise
        connection.exec_driver_sql("RELEASE part")

    def damage(self) -> str:
        """What SQLite's own check finds wrong with the file. Blank if it is sound, and on PostgreSQL."""
        with self.read() as connection:
            found = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() if self.sqlite else "ok"
        return "" if found == "ok" else str(found)

    @contextmanager
    def _locked(self, durable: bool) -> Iterator[Connection]:
        if not self._writer.acquire(timeout=LOCK_WAIT_SECONDS):
            raise StoreBusyError(f"The store at {self.location} is busy: another write has held it too long.")
        try:
            with self.read() as connection:
                if self.sqlite:
                    if connection.info.get("durable") != durable:
                        connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
                        connection.info["durable"] = durable
                    execute_in_turn(connection.connection.driver_connection, "BEGIN IMMEDIATE")
                    begin = ""
                else:
                    begin = (
                        f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s';"
                        # A frozen worker must not keep the lock from all the others.
                        " SET LOCAL idle_in_transaction_session_timeout = '60s';"
                        f"{'' if durable else ' SET LOCAL synchronous_commit = off;'}"
                        f" SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})"
                    )
                with self._transaction(connection, begin):
                    yield connection
        finally:
            self._writer.release()

    @staticmethod
    @contextmanager
    def _transaction(connection: Connection, begin: str) -> Iterator[None]:
        try:
            if begin:
                connection.exec_driver_sql(begin)
            yield
            connection.exec_driver_sql("COMMIT")
        except BaseException:
            with suppress(SQLAlchemyError):  # The database may have rolled back already, or be gone.
                connection.exec_driver_sql("ROLLBACK")
            raise

    @contextmanager
    def _named_failures(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, sqlite3.Error, OSError) as error:
            cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
            if self.path:
                cause += "".join(hint for words, hint in _LIKELY_CAUSES.items() if words in cause)
                # One connection that was opened read-only keeps all others so. The pool itself stays, since those that
                # are in use would return to a replaced pool, and never be closed.
                if "readonly" in cause:
                    self._engine.pool.dispose()
            kind = StoreBusyError if "database is locked" in cause or "lock timeout" in cause else StoreError
            raise kind(f"The store at {self.location} failed: {cause}") from error
