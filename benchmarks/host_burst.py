"""Many chats at once in a real Open WebUI, with default valves and an embedder that takes 50 to 300 ms.

    python -m benchmarks.host_burst [--chats 20 50 100]

The lessons are those of `benchmarks.burst`, for 10 users. The same burst first goes to a model without the Filter.
The host and the store share a PostgreSQL, since on SQLite the host itself refuses chats in a burst.
"""

import argparse
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.burst import ALWAYS, LESSONS_PER_USER, subject
from lessonbook import Lessonbook
from lessonbook.store.tables import REPLIES, VECTORS
from tests.support.functions import ROOT
from tests.support.host import FILTER, PATIENT, Host, wait_until
from tests.support.host_user import User
from tests.support.postgres import Postgres
from tests.support.provider import Provider

USERS = 10


def prepare(host: Host, filter_file: Path) -> list[User]:
    function = {"id": FILTER, "name": FILTER, "content": filter_file.read_text("utf-8"), "meta": {}}
    host.admin.post("/api/v1/functions/create", function)
    host.admin.post(f"/api/v1/functions/id/{FILTER}/toggle")
    host.add_model("taught", "alpha", filterIds=[FILTER])
    users = [host.add_user() for _ in range(USERS)]
    with Lessonbook(host.store_target) as book:
        book.add_lesson(ALWAYS, always=True)
        for at, user in enumerate(users):
            user.connect()
            for number in range(LESSONS_PER_USER):
                book.add_lesson(f"Mind the {subject(at, number)}.", user=user.id, examples=[subject(at, number)])
    with host.valves(FILTER, **PATIENT):
        for at, user in enumerate(users):  # The index is loaded, and gets its vectors.
            user.ask(subject(at, 0), "taught")
    wait_until(lambda: len(host.rows(VECTORS.select())) > USERS * LESSONS_PER_USER, "the vectors")
    return users


def burst(host: Host, users: list[User], model: str, chats: int) -> tuple[float, int, int, int]:
    """The median seconds until the provider is asked, and the chats with their lesson, the shared one and a record."""
    calls, start = [], time.perf_counter()
    host.provider.respond = lambda call: calls.append((time.perf_counter() - start, call.text)) or "Done."

    def chat(number: int) -> str:
        return users[number % USERS].ask(subject(number % USERS, number // USERS % LESSONS_PER_USER), model).id

    with ThreadPoolExecutor(chats) as threads:
        ids = list(threads.map(chat, range(chats)))
    time.sleep(5)  # Records wait for the end of a burst.
    own, always = (sum(words in text for _, text in calls) for words in ("Mind the", ALWAYS))
    recorded = len(host.rows(REPLIES.select().where(REPLIES.c.id.in_(ids))))
    return statistics.median(seconds for seconds, _ in calls), own, always, recorded


def measure(host: Host, users: list[User], sizes: list[int]) -> None:
    embed = host.provider.embed
    host.provider.embed = lambda *given: time.sleep(random.uniform(0.05, 0.3)) or embed(*given)
    print("| Chats | Median wait without the Filter, s | With it | Own lesson | Shared one | Record |")
    print("|---|---|---|---|---|---|")
    for chats in sizes:
        (bare, *_), (ours, *counts) = (burst(host, users, model, chats) for model in ("alpha", "taught"))
        print(f"| {chats} | {bare:.1f} | {ours:.1f} | {' | '.join(map(str, counts))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--filter", type=Path, default=ROOT / "filter_lessons.py")
    parser.add_argument("--chats", type=int, nargs="+", default=[20, 50, 100])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Provider() as provider, Postgres(max_connections=600) as server:
        url = server.new_database()
        # With its default pool, the host refuses chats in a burst.
        env = {"LESSONBOOK_DATABASE_URL": url, "DATABASE_POOL_SIZE": "50", "DATABASE_POOL_MAX_OVERFLOW": "450"}
        with Host(folder, provider, embedder="provider", database_url=url, env=env) as host:
            measure(host, prepare(host, options.filter), options.chats)


if __name__ == "__main__":
    main()
