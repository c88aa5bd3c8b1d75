"""Does a worker's memory stay flat, and what do large inputs cost? Runs the generated Filter and Action on SQLite.

    python -m benchmarks.load_memory

Memory is the resident size as Linux reports it. The embedder is a hashed bag of words with 384 numbers a text, so the
times are ours alone.
"""

import argparse
import gc
import os
import random
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.load import FORK, loaded_worker
from lessonbook.app.context import Context
from lessonbook.app.lessons.teach import teach
from lessonbook.records.actors import OWNER
from lessonbook.records.lessons import Occasion
from lessonbook.records.limits import MAX_LESSON_CHARS, MAX_LESSONS_PER_MINUTE, MAX_LESSONS_PER_USER
from lessonbook.records.wording import LessonFields
from lessonbook.store.database import Store
from tests.production.support import said, saved, settle
from tests.support.functions import request_with
from tests.support.provider import hashed_words

_LETTERS = random.Random(0)
WORDS = ["".join(_LETTERS.choices("abcdefghilmnoprstu", k=7)) for _ in range(20_000)]


def resident_mb():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def words(choices, characters):
    return " ".join(choices.choices(WORDS, k=characters // 8))


async def embed(texts, prefix=None, user=None):
    return [hashed_words("bag", text, 384) for text in texts]


def filled(directory, lessons, characters, embedder=True):
    """A worker whose index holds that many lessons of one user, and their triggers."""
    choices, path = random.Random(1), f"{directory}/lessons.db"
    triggers = [words(choices, 64) for _ in range(lessons)]
    with closing(Store(path)) as store, Context(store).writing() as tx:
        for number, trigger in enumerate(triggers):
            tx.now = number
            # Shared ones, to fill the store without counting the user's lessons each time.
            teach(tx, OWNER, LessonFields(text=words(choices, characters)), "script", Occasion(trigger))
        tx.connection.exec_driver_sql("UPDATE lessonbook_lessons SET user_id = 'ann', audience = 'private'")
    worker = loaded_worker(path)
    worker.request = request_with(embed) if embedder else None
    before = resident_mb()
    for _ in range(3):
        worker.ask(triggers[0])
        settle(worker)
    return worker, triggers, before


def timed(work, times=15):
    """The median of the process's CPU time, in ms, which a busy machine changes little."""
    spent = []
    for _ in range(times):
        started = time.process_time()
        work()
        spent.append(1000 * (time.process_time() - started))
    return statistics.median(spent)


def flat_memory(directory, prompts):
    worker, triggers, _ = filled(directory, 200, 96)
    choices, given = random.Random(2), 0
    print("| Prompts | Resident MB | Prompts given lessons |\n|---|---|---|")
    for number in range(1, prompts + 1):
        # New words, users, models and chats all the time, so that any cache of them would grow.
        user = "ann" if number % 2 else f"user{number}"
        prompt = f"{choices.choice(triggers)} {choices.getrandbits(60):x}"
        given += not worker.ask(prompt, user, model=f"model{number % 1000}").untouched
        if number in (prompts // 100, prompts // 10) or number % (prompts // 4) == 0:
            print(f"| {number:,} | {resident_mb():.1f} | {given:,} |", flush=True)


def one_size(directory, lessons, characters, prompt_characters):
    worker, triggers, before = filled(directory, lessons, characters)
    choices = random.Random(3)
    prompt = f"{words(choices, prompt_characters - 64)}\n\n{triggers[0]}".strip()
    found = not worker.ask(prompt).untouched
    chat, reply = timed(lambda: worker.ask(prompt)), worker.ask(prompt)
    clicks = []
    teaching = timed(lambda: clicks.append(worker.click("down", reply, words(choices, characters))))
    assert all(map(saved, clicks))
    size = f"{lessons:,} | {characters:,} | {prompt_characters:,}"
    print(
        f"| {size} | {'yes' if found else 'no'} | {chat:.1f} | {teaching:.0f} | {resident_mb() - before:.0f} |",
        flush=True,
    )


def refusals(directory):
    worker, triggers, _ = filled(directory, MAX_LESSONS_PER_USER, 32, embedder=False)
    for number in range(MAX_LESSONS_PER_MINUTE):
        worker.teach("Hello", f"Rule {number}.", "bob")
    print("| Refusal | CPU ms for the click |\n|---|---|")
    for user, lesson in (("bob", "One more."), ("ann", "One more."), ("cat", "x" * 250 * MAX_LESSON_CHARS)):
        reply = worker.ask(triggers[0], user)
        told = said(worker.click("down", reply, lesson)).removeprefix("The lesson was not saved. ")
        assert "limit is" in told, told
        spent = timed(lambda: worker.click("down", reply, lesson), 5)  # noqa: B023
        print(f"| {told.partition(' Thumbs-down')[0]} | {spent:.0f} |", flush=True)


def in_child(work, *arguments):
    with tempfile.TemporaryDirectory() as directory:
        child = FORK.Process(target=work, args=(directory, *arguments))
        child.start()
        child.join()
    if child.exitcode:
        raise SystemExit(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--prompts", type=int, default=100_000)
    parser.add_argument("--only", choices=["sizes", "refusals", "flat"])
    options = parser.parse_args()
    if options.only in (None, "sizes"):
        print("| Lessons | Characters each | Prompt characters | Found | Chat CPU ms | Teach CPU ms | Added MB |")
        print("|---|---|---|---|---|---|---|", flush=True)
        for size in ((200, 200, 400), (2_000, 200, 400), (200, 2_000, 400), (200, 200, 4_000), (200, 200, 1_000_000)):
            in_child(one_size, *size)
        print(flush=True)
    if options.only in (None, "refusals"):
        in_child(refusals)
        print(flush=True)
    if options.only in (None, "flat"):
        in_child(flat_memory, options.prompts)


if __name__ == "__main__":
    main()
