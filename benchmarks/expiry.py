"""The longest hold of the write lock while old rows expire and while chats and users are erased.

python benchmarks/expiry.py [--db URL]
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table

from lessonbook.app.context import Context
from lessonbook.app.erase import erase_chats, erase_user, expire_deleted, expire_unrated
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson
from lessonbook.records.ratings import Given
from lessonbook.store.database import Store
from lessonbook.store.lessons import lesson_to_row
from lessonbook.store.recounting import recount_everyone
from lessonbook.store.replies import given_as_json
from lessonbook.store.tables import CHECKS, CUES, ERRORS, LESSONS, RATINGS, REPLIES

USERS, LESSON_COUNT, RATING_COUNT = 2_000, 40_000, 100_000
DAY = 86_400


class TimedStore(Store):
    holds: list[float]

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Connection]:
        with super().write(durable=durable) as connection:
            started = time.perf_counter()
            yield connection
        self.holds.append(time.perf_counter() - started)


def lesson_number(n: int, now: float) -> Lesson:
    """The first 4,000 were deleted long ago, and the next 2,000 are those of one user."""
    user, audience = "prolific" if 4_000 <= n < 6_000 else f"u{n % USERS}", PRIVATE if n else EVERYONE
    if n < 4_000:
        return Lesson(f"l{n}", f"Rule {n}.", user, audience, status="deleted", updated_at=now - 40 * DAY)
    return Lesson(f"l{n}", f"Rule {n}.", user, audience, updated_at=now)


def fill(store: Store) -> None:
    """A fifth of the ratings are of one deleted lesson. 50,000 replies, 20,000 checks and 20,000 errors are due."""
    now, old = store.now(), store.now() - 400 * DAY

    def reply(n: int) -> dict[str, Any]:
        given = given_as_json((Given(f"l{n % LESSON_COUNT if n % 5 else 0}", 0.8, "words"),))
        place = {"model": "m", "domain": "code", "chat_id": f"c{n}", "at": now - 35 * DAY}
        return {"id": f"r{n}", "user_id": f"u{n % 1_999}", "given": given, "rated": n < RATING_COUNT, **place}

    def of_reply(n: int, **others: Any) -> dict[str, Any]:
        return {"user_id": f"u{n % 1_999}", "reply_id": f"r{n}", **others}

    rating = {"up": True, "reason": "", "verdicts": {}, "at": now, "feedback_id": "", "counted": True, "arm": ""}
    cue = {"kind": "trigger", "text": "Some words of a prompt. " * 10, "position": 0}
    check = {"model": "m", "finding": "followed", "at": old, "overruled": False}
    error = dict.fromkeys(("domain", "type", "message", "resolution", "user_id", "source", "chat_id"), "")
    tables: list[tuple[Table, int, Callable[[int], dict[str, Any]]]] = [
        (LESSONS, LESSON_COUNT, lambda n: lesson_to_row(lesson_number(n, now))),
        (REPLIES, RATING_COUNT + 50_000, reply),
        (RATINGS, RATING_COUNT, lambda n: of_reply(n, chat_id=f"c{n}", muted=[], **rating)),
        (CUES, LESSON_COUNT, lambda n: of_reply(n, id=f"q{n}", lesson_id=f"l{n}", chat_id=f"c{n}", **cue)),
        (CHECKS, 20_000, lambda n: of_reply(n, lesson_id=f"l{n + 6_000}", **check)),
        (ERRORS, 20_000, lambda n: {"id": f"e{n}", "model": "m", "at": old, **error}),
    ]
    for table, count, row in tables:
        for numbers in in_batches(range(count), 10_000):
            with store.write() as connection:
                connection.execute(table.insert(), [row(n) for n in numbers])
    with store.write() as connection:
        recount_everyone(connection)
        connection.exec_driver_sql("ANALYZE" if not store.sqlite else "SELECT 1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="the URL of an empty PostgreSQL database; otherwise a temporary SQLite file")
    with tempfile.TemporaryDirectory() as folder:
        store = TimedStore(parser.parse_args().db or Path(folder, "lessons.db"))
        store.holds, context = [], Context(store)
        fill(store)
        works: dict[str, Callable[[], None]] = {
            "Erasing 1,000 chats": lambda: erase_chats(context, [f"c{n}" for n in range(10_000, 11_000)]),
            "Erasing a user with 2,000 lessons": lambda: erase_user(context, "prolific"),
            "Expiring deleted lessons, checks and errors": lambda: expire_deleted(context),
            "Expiring unrated replies": lambda: expire_unrated(context),
        }
        for name, work in works.items():
            store.holds, started = [], time.perf_counter()
            work()
            holds, seconds = sorted(store.holds), time.perf_counter() - started
            steps = f"median {1000 * holds[len(holds) // 2]:.0f} ms, longest {1000 * holds[-1]:.0f} ms"
            print(
                f"{name}: {len(holds)} steps in {seconds:.1f} s; {steps}; last {1000 * store.holds[-1]:.0f} ms",
                flush=True,
            )
        store.close()


if __name__ == "__main__":
    main()
