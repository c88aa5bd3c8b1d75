import asyncio
from contextlib import suppress

import pytest
from sqlalchemy import Pool, event

from tests.production.support import PATIENT_MS, settle
from tests.support.functions import Worker


@pytest.fixture
def free_event_loop():
    """Fails the test if a connection is taken on an event loop's thread, where a wait would stop every chat."""
    loops = []

    def note(*_):
        with suppress(RuntimeError):
            loops.append(asyncio.get_running_loop())

    event.listen(Pool, "checkout", note)
    yield
    event.remove(Pool, "checkout", note)
    assert not loops, "The store was used on the event loop."


@pytest.fixture
def worker_on(monkeypatch, free_event_loop):
    """`worker_on(target)` loads the Filter and the Action on that store, with time to spare on a busy machine."""
    workers = []

    def load(target, request=None):
        monkeypatch.setenv("LESSONBOOK_DATABASE_URL", str(target))
        workers.append(Worker(request))
        workers[-1].set_valves(time_budget_ms=PATIENT_MS)
        return workers[-1]

    yield load
    for worker in workers:
        settle(worker)
        worker.close()
        worker.close_store()
