"""Whether cost follows the job: the same work on a store of 2,000 users, and on one a tenth of its size.

    python -m benchmarks.scale [--users 2000] [--postgres]

Each user has 20 lessons and 50 ratings. Of 20 shared lessons, one came with a fifth of all rated replies and one with a
fiftieth. Chats go through the generated Filter, with a stand-in embedder that takes no time.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from lessonbook.app.context import Context
from lessonbook.app.insights.proof import read_proof
from lessonbook.app.insights.trust import better_rated, read_insights
from lessonbook.app.lessons.curate import edit_lesson
from lessonbook.app.ratings.rate import rate_reply
from lessonbook.app.retention.erase import erase_user, expire_deleted, expire_unrated
from lessonbook.app.sources.exporting import export_data
from lessonbook.app.sources.importing import import_data
from lessonbook.records.actors import OWNER, User
from lessonbook.records.lessons import new_id
from lessonbook.records.ratings import Conversation, Given, Reply
from lessonbook.records.wording import lesson_fields
from lessonbook.settings import Settings
from lessonbook.store.database import Store
from lessonbook.store.meta import write_settings
from lessonbook.store.replies import record_reply
from tests.production.support import PATIENT_MS, settle
from tests.support.crowd import MODELS, POPULAR, fill_crowd, subject
from tests.support.functions import Worker, request_with
from tests.support.postgres import Postgres
from tests.support.provider import hashed_words

Figures = Iterator[tuple[str, float]]
REPEATS = 15


class TimedStore(Store):
    """Notes how long each write holds the lock, its commit included."""

    def __init__(self, target: str) -> None:
        self.holds: list[float] = []
        super().__init__(target)

    @contextmanager
    def _locked(self, durable: bool) -> Iterator[object]:
        with super()._locked(durable) as connection:
            began = time.perf_counter()
            yield connection
        self.holds.append(time.perf_counter() - began)


def warm_up(worker: Worker, prompt: str) -> None:
    """The index gets all lessons and their vectors."""
    worker.set_valves(time_budget_ms=PATIENT_MS)
    worker.ask(prompt, "user 0")
    settle(worker, 1_800)


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def usually(work: Callable[[], object]) -> float:
    return statistics.median(timed(work) for _ in range(REPEATS))


def longest_hold(context: Context, work: Callable[[], object]) -> float:
    context.store.holds.clear()
    work()
    return max(context.store.holds)


def thumb(context: Context, lesson_id: str, user: str, up: bool) -> Callable[[], object]:
    """Records a reply that had the lesson. The function returned rates it."""
    reply = Reply(
        new_id(), user, MODELS[0], "general", new_id(), context.store.now(), (Given(lesson_id, 0.8, "words"),)
    )
    with context.writing() as tx:
        record_reply(tx.connection, reply)
    said = Conversation(reply.id, reply.chat_id, prompt=f"{subject(lesson_id)} {subject(reply.id)}")
    return lambda: rate_reply(context, User(user), said, up)


def chats(context: Context, target: str, users: int) -> Figures:
    async def embed(texts: list[str], prefix: str | None = None, user: object = None) -> list[list[float]]:
        return [hashed_words("bag", text, 384) for text in texts]

    def chat(lesson_id: str, user: str = "user 0") -> None:
        if f"Mind the {subject(lesson_id)}" not in worker.ask(subject(lesson_id), user).text:
            raise SystemExit(f"A chat of {user} went without the lesson {lesson_id}.")

    os.environ["LESSONBOOK_DATABASE_URL"] = target
    with closing(Worker(request_with(embed, "stand-in"))) as worker:
        warm_up(worker, subject("shared 0"))
        yield "A usual chat", usually(lambda: chat("shared 0"))
        for name, share in POPULAR.items():
            taken = []
            for number in range(REPEATS):
                thumb(context, name, f"user {number + 1}", True)()
                taken.append(timed(lambda name=name: chat(name)))
                settle(worker)
            yield (
                f"The next chat after a thumbs-up on a lesson with {share:.0%} of all ratings",
                statistics.median(taken),
            )


def readings(context: Context) -> Figures:
    reply = Reply("reply", "user 0", MODELS[0], "code", "chat", 0)
    yield "One user's export", usually(lambda: list(export_data(context, User("user 0"), "jsonl")))
    yield "The better-model hint", usually(lambda: better_rated(context, reply, MODELS))
    yield "Insights, for an admin", usually(lambda: (read_insights(context, OWNER), read_proof(context, OWNER)))
    yield "Insights, for a user", usually(lambda: read_proof(context, User("user 0")))


def host_feedback(number: int) -> dict[str, object]:
    about = {"message_id": f"imported {number}", "chat_id": "imported"}
    rating = {"rating": 1, "model_id": MODELS[0]}
    return {"id": str(number), "user_id": f"user {number}", "type": "rating", "data": rating, "meta": about}


def locks(context: Context) -> Figures:
    for name, share in POPULAR.items():
        holds = [longest_hold(context, thumb(context, name, f"user {n}", False)) for n in range(REPEATS)]
        yield f"a thumbs-down on a lesson with {share:.0%} of all ratings", statistics.median(holds)
    ratings = json.dumps([host_feedback(number) | {"created_at": int(context.store.now())} for number in range(4)])
    rate_once = thumb(context, "user 0 0", "user 0", True)

    def change_half_life() -> None:
        with context.writing() as tx:
            write_settings(tx.connection, Settings(half_life_days=7))
        rate_once()

    work: dict[str, Callable[[], object]] = {
        "importing 4 ratings": lambda: import_data(context, ratings.encode(), "feedback.json", OWNER),
        "importing one line": lambda: import_data(context, b"Quotes hold for a month.", "rules.txt", User("user 0")),
        "the hourly expiry": lambda: (expire_deleted(context), expire_unrated(context)),
        "erasing a user": lambda: erase_user(context, "user 7"),
        "changing `half_life_days`": change_half_life,
        "rewording the most rated lesson": lambda: edit_lesson(context, OWNER, "shared 0", lesson_fields(text="Anew.")),
    }
    for name, step in work.items():
        yield name, longest_hold(context, step)


def measure(target: str, users: int) -> dict[str, float]:
    with closing(TimedStore(target)) as store:
        fill_crowd(store, users)
        context = Context(store, attended=True)
        figures = dict(chats(context, target, users)) | dict(readings(context))
        return figures | {f"Longest hold of the lock: {name}": held for name, held in locks(context)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--users", type=int, default=2_000)
    parser.add_argument("--postgres", action="store_true", help="start a server of our own, in place of SQLite")
    options = parser.parse_args()
    sizes = options.users // 10, options.users
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        server = stack.enter_context(Postgres(fsync="on")) if options.postgres else None
        small, large = (measure(server.new_database() if server else str(Path(folder, f"{n}.db")), n) for n in sizes)
    print(f"| | {sizes[0]:,} users | {sizes[1]:,} users | Ratio |\n|---|---|---|---|")
    for name, seconds in small.items():
        print(f"| {name} | {1000 * seconds:.1f} ms | {1000 * large[name]:.1f} ms | {large[name] / seconds:.1f} |")


if __name__ == "__main__":
    main()
