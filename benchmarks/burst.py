"""Many chats at once through the generated Filter, with default valves and an embedder that takes 50 to 300 ms.

    python -m benchmarks.burst [--chats 200] [--users 200] [--store URL]

Each user has 20 lessons and sends the example of one of them, and all have one shared lesson that always applies.
Three bursts meet a loaded index. A last one comes after a restart, while the index loads.
"""

import argparse
import asyncio
import json
import os
import random
import tempfile
from pathlib import Path

from lessonbook.app.context import open_context
from lessonbook.app.importing import import_data
from lessonbook.records.actors import OWNER
from lessonbook.store.replies import get_reply
from tests.production.support import PATIENT_MS, settle, together
from tests.support.functions import Worker, request_with
from tests.support.provider import hashed_words

ALWAYS = "Answer in British English."
LESSONS_PER_USER = 20


def subject(user: int, number: int) -> str:
    draw = random.Random(f"{user} {number}")
    return " ".join("".join(draw.choices("bdfgklmnprstaeiou", k=7)) for _ in range(4))


def fill(target: str, users: int) -> None:
    lessons = [
        {"text": f"Mind the {subject(user, number)}.", "examples": [subject(user, number)], "user": f"user {user}"}
        for user in range(users)
        for number in range(LESSONS_PER_USER)
    ]
    context, data = open_context(target), json.dumps([*lessons, {"text": ALWAYS, "always": True}]).encode()
    import_data(context, data, "lessons.json", OWNER, shared=True)
    context.store.close()


def warm_up(worker: Worker, prompt: str) -> None:
    """Until the index has all lessons and their vectors. It loads in a thread of its own, which `settle` leaves."""
    worker.set_valves(time_budget_ms=PATIENT_MS)
    while True:
        worker.ask(prompt, "user 0")
        settle(worker)
        index = worker.filter._chooser.index
        index.refresh(index._embedder_name)
        if not index.lacks_vectors:
            return


def burst(worker: Worker, options: argparse.Namespace, lesson: int) -> str:
    users = [chat % options.users for chat in range(options.chats)]
    chats, seconds = together(worker, *(worker.send(subject(user, lesson), f"user {user}") for user in users))
    own, always = (sum(text in chat.text for chat in chats) for text in ("Mind the", ALWAYS))
    settle(worker)
    with worker.filter._runtime.context().reading() as tx:
        recorded = sum(get_reply(tx.connection, chat.id, chat.user["id"]) is not None for chat in chats)
    counts = f"{own} got their lesson, {always} the shared one and {recorded} a record"
    return f"Of {len(chats)} chats in {seconds:.2f} s, {counts}."


def measure(options: argparse.Namespace) -> None:
    delays = [0.0, 0.0]

    async def embed(texts: list[str], prefix: str | None = None, user: object = None) -> list[list[float]]:
        await asyncio.sleep(random.uniform(*delays))
        return [hashed_words("bag", text, 384) for text in texts]

    worker = Worker(request_with(embed, "stand-in"))
    warm_up(worker, subject(0, 0))
    worker.set_valves()
    delays[:] = 0.05, 0.3
    for lesson in range(3):
        print(burst(worker, options, lesson))
    worker.close()
    worker = Worker(request_with(embed, "stand-in"))
    for user in range(options.users - 1, options.users - 4, -1):  # Their lessons are the last in the store.
        text = worker.ask(subject(user, 0), f"user {user}").text
        print(f"After a restart, a first chat got its lesson: {'Mind the' in text}; the shared one: {ALWAYS in text}.")
    print("Right after those:", burst(worker, options, 3))
    worker.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--chats", type=int, default=200)
    parser.add_argument("--users", type=int, default=200)
    parser.add_argument("--store", help="an empty PostgreSQL database; by default a new SQLite file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LESSONBOOK_DATABASE_URL"] = options.store or str(Path(folder, "lessons.db"))
        fill(os.environ["LESSONBOOK_DATABASE_URL"], options.users)
        measure(options)


if __name__ == "__main__":
    main()
