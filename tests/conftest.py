"""Fixtures for every level of test, and the rule that a skip can be made a failure."""

import gc
import os
import shutil
from functools import partial
from pathlib import Path

import pytest

from lessonbook.app.context import Context
from lessonbook.claude_code.request import HOME_STORE
from lessonbook.store.database import Store
from tests.support.postgres import Postgres

# A warning is an error when it points at our code: the package, a pasteable file, a script or a test.
OUR_MODULES = r"(lessonbook|tests|scripts|benchmarks|function_lessonbook|filter_lessons|action_feedback|event_sync).*"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")
    parser.addoption("--no-embedder", action="store_true", help="run Open WebUI without one; use with -m browser")
    parser.addoption("--host-python", help="run Open WebUI with this interpreter instead of pytest's own")


def pytest_configure(config):
    gc.set_threshold(50_000)  # At Python's default, collecting takes about 15% of a run.
    config.addinivalue_line("filterwarnings", f"error:::{OUR_MODULES}")
    config.addinivalue_line("filterwarnings", "error::sqlalchemy.exc.SAWarning")
    config.addinivalue_line("filterwarnings", "error::pytest.PytestUnhandledThreadExceptionWarning")
    config.addinivalue_line("filterwarnings", "error:coroutine .* was never awaited:RuntimeWarning")
    if config.getoption("--no-skips"):
        config.pluginmanager.register(NoSkips())


class NoSkips:
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self):
        return self.refuse((yield))

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self):
        return self.refuse((yield))

    @staticmethod
    def refuse(report):
        if report.skipped and not hasattr(report, "wasxfail"):
            report.outcome = "failed"
            report.longrepr = f"{report.longrepr[2]} (a failure under --no-skips)"
        return report


@pytest.fixture(autouse=True)
def spare_own_lessons(monkeypatch, tmp_path_factory):
    """A command that is given no store would otherwise use that of the developer's own hooks."""
    if Path(HOME_STORE).expanduser().exists():
        for name, folder in (("XDG_CACHE_HOME", ".cache"), ("XDG_CONFIG_HOME", ".config")):
            monkeypatch.setenv(name, os.environ.get(name) or str(Path.home() / folder))
        monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))


class Clock:
    """Call it for the time, which moves only by `advance`."""

    def __init__(self, now=1_700_000_000.0):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, seconds=0, *, minutes=0, hours=0, days=0):
        self.now += seconds + 60 * (minutes + 60 * (hours + 24 * days))


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session")
def postgres():
    """The run's one PostgreSQL server. A test that stops a server starts a `Postgres()` of its own."""
    with Postgres(autovacuum="off", full_page_writes="off") as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty database."""
    url = postgres.new_database()
    yield url
    postgres.drop_database(url)


@pytest.fixture(scope="session")
def new_sqlite_store(tmp_path_factory):
    """`new_sqlite_store(path)` puts an empty store there. Copying one is much faster than making its tables."""
    Store(original := tmp_path_factory.mktemp("empty") / "lessons.db").close()
    return partial(shutil.copy, original)


@pytest.fixture(scope="session")
def empty_postgres_store(postgres):
    Store(url := postgres.new_database()).close()
    return url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def target(request, tmp_path, new_sqlite_store):
    """Where a new store can be opened: once a SQLite path, once a PostgreSQL URL.

    It is blank, unless a fixture will open it before the test begins.
    """
    opened = {"store", "either_office"}.intersection(request.fixturenames)
    if request.param == "sqlite":
        yield str(new_sqlite_store(tmp_path / "lessons.db") if opened else tmp_path / "lessons.db")
    elif opened:
        server = request.getfixturevalue("postgres")
        yield (url := server.new_database(request.getfixturevalue("empty_postgres_store")))
        server.drop_database(url)
    else:
        yield request.getfixturevalue("postgres_url")


@pytest.fixture
def store(target, clock):
    opened = Store(target, clock=clock)
    yield opened
    opened.close()


@pytest.fixture
def context(store):
    return Context(store)


@pytest.fixture
def book(tmp_path, clock, new_sqlite_store):
    from lessonbook import Lessonbook

    with Lessonbook(new_sqlite_store(tmp_path / "book.db"), clock=clock) as opened:
        yield opened
