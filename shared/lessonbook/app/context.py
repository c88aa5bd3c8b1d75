"""What every use case works with: the store, the settings, the clock and the embedder."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from lessonbook.records.lessons import SharingPolicy
from lessonbook.records.models import Embedder
from lessonbook.records.offers import ReadSaid
from lessonbook.settings import SETTING_NAMES, Settings, given_settings
from lessonbook.store.database import Connection, Store
from lessonbook.store.meta import read_policy, read_settings


@dataclass(frozen=True)
class Context:
    """The clock is the store's. What `settings` does not give, and a missing `policy`, are read from the store."""

    store: Store
    settings: Settings | None = None
    embedder: Embedder | None = None
    policy: SharingPolicy | None = None
    attended: bool = False  # a person is acting in Open WebUI, rather than a program
    read_said: ReadSaid | None = None  # from the host's chats, for jobs
    credential_confirmed: bool = False  # the author wants the lesson stored although it seems to hold a credential
    connection: Connection | None = None  # of an open write, in which all use cases then take part

    @contextmanager
    def reading(self) -> Iterator["Transaction"]:
        """Each query sees the latest commits."""
        with nullcontext(self.connection) if self.connection else self.store.read() as connection:
            yield Transaction(self, connection)

    @contextmanager
    def snapshot(self) -> Iterator["Transaction"]:
        """All queries see the same moment."""
        with self.store.snapshot() as connection:
            yield Transaction(self, connection)

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator["Transaction"]:
        """All or nothing. Without `durable`, a power cut may undo it."""
        with (
            self.store.savepoint(self.connection)
            if self.connection
            else self.store.write(durable=durable) as connection
        ):
            yield Transaction(self, connection)


class Transaction:
    """One connection at one time. A use case opens it, and passes it to the rules that it applies."""

    def __init__(self, context: Context, connection: Connection) -> None:
        self.connection, self.now, self.attended = connection, context.store.now(), context.attended
        self.credential_confirmed = context.credential_confirmed
        self._given, self._policy = context.settings, context.policy
        self._settings: Settings | None = None

    @property
    def settings(self) -> Settings:
        if self._settings is None:
            given = given_settings(self._given) if self._given else {}
            self._settings = _complete(self._given) or read_settings(self.connection, given)
        return self._settings

    @property
    def policy(self) -> SharingPolicy:
        self._policy = self._policy or read_policy(self.connection)
        return self._policy


# What a job has to write once its model has answered. It runs only if the job is still wanted.
JobOutcome = Callable[[Transaction], None]


def _complete(settings: Settings | None) -> Settings | None:
    """The Filter gives every field, and so need not read the store's."""
    return settings if settings and len(given_settings(settings)) == len(SETTING_NAMES) else None


def current_settings(context: Context) -> Settings:
    if complete := _complete(context.settings):
        return complete
    with context.reading() as tx:
        return tx.settings


def open_context(
    target: str | os.PathLike[str],
    *,
    clock: Callable[[], float] | None = None,
    program: str = "the lessonbook package",
    create: bool = True,
) -> Context:
    """Open a store, and migrate it if it is older. `program` is what to update if the store is newer."""
    return Context(Store(target, clock=clock, program=program, create=create))


def check_store_format(context: Context) -> None:
    """Raise if a newer function has migrated the store since we opened it."""
    with context.store.read() as connection:
        context.store.check_format(connection)
