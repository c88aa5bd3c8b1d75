"""The time of one rating, committed to disk: beside errlore at 10,000 lessons, and as the record of replies grows.

python -m benchmarks.rating_speed
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from errlore import AgentMemory
from errlore.lessons.models import Lesson as ErrloreLesson

from lessonbook import Lessonbook
from lessonbook.determinism import DeterministicRun
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import EVERYONE, Lesson, new_id
from lessonbook.records.ratings import Given, Reply
from lessonbook.store.database import Store
from lessonbook.store.lessons import lesson_to_row
from lessonbook.store.recounting import recount_everyone
from lessonbook.store.replies import given_as_json, record_reply
from lessonbook.store.tables import LESSONS, RATINGS, REPLIES

LESSON_COUNT = 10_000
USERS = [f"user-{number}" for number in range(50)]
MODELS = ["small", "medium", "large"]
RATED_SHARE = 0.05


def some_reply(at: float) -> Reply:
    given = tuple(Given(f"lesson-{number}", 0.8, "words") for number in random.sample(range(LESSON_COUNT), 3))
    return Reply(new_id(), random.choice(USERS), random.choice(MODELS), "code", new_id(), at, given)


def fill(store: Store, replies: int) -> None:
    """Lessons, and a month of replies of which some are rated, written in bulk."""
    lessons = [Lesson(f"lesson-{n}", f"For topic{n}, follow leaflet {n}.", None, EVERYONE) for n in range(LESSON_COUNT)]
    blank = {"reason": "", "verdicts": {}, "feedback_id": "", "counted": True, "arm": "", "muted": []}
    start, step = store.now() - 29 * 86_400, 29 * 86_400 / replies
    with store.write() as connection:
        connection.exec_driver_sql("PRAGMA cache_size=-500000")
        connection.execute(LESSONS.insert(), [lesson_to_row(lesson) for lesson in lessons])
        for numbers in in_batches(range(replies), 20_000):
            rows = [
                {**vars(reply), "user_id": reply.user, "given": given_as_json(reply.given)}
                | {"rated": random.random() < RATED_SHARE}
                for reply in (some_reply(start + number * step) for number in numbers)
            ]
            connection.execute(REPLIES.insert(), rows)
            rated = [
                {**row, **blank, "reply_id": row["id"], "up": random.random() < 0.7} for row in rows if row["rated"]
            ]
            connection.execute(RATINGS.insert(), rated)
        recount_everyone(connection)


def our_rater(stack: ExitStack, path: Path, replies: int) -> Callable[[bool], float]:
    store = Store(path)
    stack.callback(store.close)
    fill(store, replies)
    book = stack.enter_context(Lessonbook(path))

    def timed(up: bool) -> float:
        reply = some_reply(store.now())
        with store.write(durable=False) as connection:
            record_reply(connection, reply)
        began = time.perf_counter()
        book.report_outcome(reply.id, up)
        return time.perf_counter() - began

    return timed


def errlore_rater(folder: Path) -> Callable[[bool], float]:
    folder.mkdir()
    lessons = [
        ErrloreLesson(pattern=f"topic{n} question", solution=f"Follow leaflet {n}.", task_type="chat")
        for n in range(LESSON_COUNT)
    ]
    (folder / "lessons.jsonl").write_text("".join(json.dumps(lesson.to_dict()) + "\n" for lesson in lessons))
    memory = AgentMemory(folder)

    def timed(up: bool) -> float:
        injection = memory.inject_for(f"topic{random.randrange(LESSON_COUNT)} question", "small", task_type="chat")
        if len(injection.lesson_ids) != 3:
            raise SystemExit(f"errlore gave {len(injection.lesson_ids)} lessons, where ours are rated with 3.")
        began = time.perf_counter()
        memory.report_outcome(injection, up)
        return time.perf_counter() - began

    return timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--replies", type=int, default=1_000_000)
    many = parser.parse_args().replies
    with DeterministicRun(1), tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        raters = {
            "Lessonbook, 1,000 earlier replies": our_rater(stack, Path(folder, "few.db"), 1_000),
            f"Lessonbook, {many:,} earlier replies": our_rater(stack, Path(folder, "many.db"), many),
        }
        errlore = errlore_rater(Path(folder, "errlore"))
        times = {name: [] for name in (*raters, "errlore 0.5.0, no earlier replies")}
        # In turns, so that a busy machine slows all alike.
        for turn in range(300):
            up = random.random() < 0.7
            for name, timed in raters.items():
                times[name].append(timed(up))
            if turn % 30 == 0:
                times["errlore 0.5.0, no earlier replies"].append(errlore(up))
    first = statistics.median(next(iter(times.values())))
    print("| 10,000 lessons, 3 in the rated reply | Median | Mean | Median against the first row |\n|---|---|---|---|")
    for name, taken in times.items():
        median = statistics.median(taken)
        print(f"| {name} | {1000 * median:.1f} ms | {1000 * statistics.mean(taken):.1f} ms | {median / first:.1f}x |")


if __name__ == "__main__":
    main()
