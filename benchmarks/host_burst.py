"""Many chats at once in a real Open WebUI, with default valves and an embedder that takes 50 to 300 ms.

    python -m benchmarks.host_burst [--chats 20 50 100]

Each of 10 users has 20 lessons and sends the example of one, and all have one shared lesson that always applies. The
same burst first goes to a model without the Filter. The last burst is the first thing that a restarted host meets.
The host and the store share a PostgreSQL, since on SQLite the host itself refuses chats in a burst.
"""

import argparse
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from lessonbook import Lessonbook
from lessonbook.store.tables import REPLIES, VECTORS
from tests.support.host import FILTER, PATIENT, Host, wait_until
from tests.support.host_user import User
from tests.support.postgres import Postgres
from tests.support.provider import Provider

ALWAYS = "Answer in British English."
USERS, LESSONS_PER_USER = 10, 20


def subject(user: int, number: int) -> str:
    draw = random.Random(f"{user} {number}")
    return " ".join("".join(draw.choices("bdfgklmnprstaeiou", k=7)) for _ in range(4))


def prepare(host: Host) -> list[User]:
    host.install(models=[host.add_model("taught", "alpha")])
    users = [host.add_user() for _ in range(USERS)]
    with Lessonbook(host.store_target) as book:
        book.add_lesson(ALWAYS, always=True)
        for at, user in enumerate(users):
            user.connect()
            user.patience = 300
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
    host.restart()
    for user in users:
        user.connect()
    ours, *counts = burst(host, users, "taught", max(sizes))
    print(f"| {max(sizes)}, right after a restart | | {ours:.1f} | {' | '.join(map(str, counts))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--chats", type=int, nargs="+", default=[20, 50, 100])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Provider() as provider, Postgres(max_connections=600) as server:
        url = server.new_database()
        # With its default pool, the host refuses chats in a burst.
        env = {"LESSONBOOK_DATABASE_URL": url, "DATABASE_POOL_SIZE": "50", "DATABASE_POOL_MAX_OVERFLOW": "450"}
        with Host(folder, provider, embedder="provider", database_url=url, env=env) as host:
            measure(host, prepare(host), options.chats)


if __name__ == "__main__":
    main()
