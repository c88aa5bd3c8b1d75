"""What the tests of faults and load have in common."""

import asyncio
import sqlite3
import time
from contextlib import closing

from tests.support.functions import toasts

EUR = "Invoices are in EUR, never USD."
INVOICE = "Make an invoice for the consulting work"
METRIC = "Give shipping weights in kilograms."
PARCEL = "Write the shipping label with the parcel weight"
PATIENT_MS = 30_000


def eventually(condition, seconds=60):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s"
        time.sleep(0.02)
    return value


def settle(worker, seconds=120):
    """Run a worker's event loop until its queued writes and background work are done."""

    async def wait():
        runtime = worker.engine.runtime
        async with asyncio.timeout(seconds):
            while runtime._tasks or runtime._background_tasks:  # noqa: ASYNC110
                await asyncio.sleep(0.005)

    worker.runner.run(wait())


def said(events):
    return " ".join(toasts(events))


def saved(events):
    return "Lesson saved" in said(events)


def together(worker, *chats):
    """Run chats at once. Returns their results and the seconds taken."""

    async def run():
        return await asyncio.gather(*chats)

    started = time.monotonic()
    return worker.runner.run(run()), time.monotonic() - started


def contents(path):
    """A sound SQLite file's rows, as SQL."""
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return list(connection.iterdump())
