"""The host loads a function anew each time that it is saved, and never unloads the old module."""

import gc
import threading
import weakref

from sqlalchemy import Pool, event

from tests.production.support import EUR, INVOICE, PATIENT_MS, eventually, saved, settle
from tests.support.functions import Worker, request_with
from tests.support.provider import hashed_words


async def embed(texts, prefix=None, user=None):
    return [hashed_words("bag", text) for text in texts]


def test_saving_the_functions_again_leaves_no_thread_connection_or_index_behind(target, monkeypatch, request):
    monkeypatch.setenv("LESSONBOOK_DATABASE_URL", target)
    modules, indexes, connections, earlier = [], [], set(), set(threading.enumerate())

    def opened(connection, _record):
        connections.add(connection)

    def closed(connection, _record):
        connections.discard(connection)

    for name, listener in (("connect", opened), ("close", closed)):
        event.listen(Pool, name, listener)
        request.addfinalizer(lambda name=name, listener=listener: event.remove(Pool, name, listener))

    def our_threads():
        return [thread for thread in set(threading.enumerate()) - earlier if thread.name.startswith("lessonbook")]

    worker = Worker(request_with(embed))
    for _ in range(3):
        worker.set_valves(time_budget_ms=PATIENT_MS)
        assert saved(worker.teach(INVOICE, EUR))
        settle(worker)
        assert EUR in worker.ask(INVOICE).text
        settle(worker)
        assert connections and our_threads()
        modules += [worker.module, worker.module]
        indexes.append(weakref.ref(worker.engine.chooser._index))
        worker.load()

    def all_gone():
        gc.collect()
        return not (connections or our_threads() or any(index() for index in indexes))

    eventually(all_gone, 30)
    worker.close()
