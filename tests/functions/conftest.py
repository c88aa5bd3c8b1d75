import pytest

from lessonbook import Lessonbook
from tests.support.functions import Worker


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("LESSONBOOK_DATABASE_URL", str(tmp_path / "lessonbook.db"))
    return tmp_path / "lessonbook.db"


@pytest.fixture
def book(path):
    """The functions' store, through the library."""
    with Lessonbook(path) as opened:
        yield opened


@pytest.fixture
def new_worker(path):
    workers = []

    def make(request=None, **options):
        workers.append(Worker(request, **options))
        workers[-1].set_valves(time_budget_ms=30_000)
        return workers[-1]

    yield make
    for made in workers:
        made.close()


@pytest.fixture
def worker(new_worker):
    return new_worker()


@pytest.fixture
def stored_bytes(path):
    """All that is on disk, the write-ahead log included."""
    return lambda: b"".join(file.read_bytes() for file in path.parent.glob("lessonbook.db*"))
