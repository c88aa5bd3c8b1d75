import pytest

from tests.support.interfaces import Office


@pytest.fixture
def office(tmp_path, monkeypatch, new_sqlite_store):
    monkeypatch.setenv("LESSONBOOK_DATABASE_URL", str(tmp_path / "lessonbook.db"))
    opened = Office(new_sqlite_store(tmp_path / "lessonbook.db"))
    with opened.exits:
        yield opened


@pytest.fixture
def either_office(target, clock):
    """On both databases, with a clock that moves only when told."""
    opened = Office(target, clock)
    with opened.exits:
        yield opened
