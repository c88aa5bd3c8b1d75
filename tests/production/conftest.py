import pytest

from tests.production.support import PATIENT_MS, settle
from tests.support.functions import Worker


@pytest.fixture
def worker_on(monkeypatch):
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
        for runtime in (worker.filter._runtime, worker.action.runtime):
            if runtime._store:
                runtime._store.close()
