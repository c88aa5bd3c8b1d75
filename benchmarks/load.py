"""Is anything lost when many workers write at once, or are killed in the middle of a write?

    python -m benchmarks.load

Each process runs the generated Filter and Action. What they acknowledged is then compared with the store. The exit
status is 1 if anything is missing, doubled or half applied. PostgreSQL is a private server that this starts.
"""

import argparse
import gc
import json
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path

import numpy as np
from sqlalchemy import Engine, event

from lessonbook import Lessonbook
from lessonbook.store.engines import make_engine, parse_target
from tests.production.audit import audit
from tests.production.support import PATIENT_MS, said, saved, settle
from tests.support.functions import Worker
from tests.support.postgres import Postgres

SUBJECTS = ("invoice", "contract", "roadmap", "newsletter", "budget", "interview", "migration", "itinerary")
# Forked from a parent that has loaded the functions and has neither threads nor connections.
FORK = multiprocessing.get_context("fork")


def use(worker, name, turns, journal):
    """Chat, rate and teach. Each line of the journal is written after the user was told how it went."""
    choices = random.Random(name)
    with journal.open("a", buffering=1) as lines:
        for turn in turns:
            # With 16 users, workers meet on the same rows; and no one comes near the limit on teaching.
            user, subject = f"user{choices.randrange(16)}", choices.choice(SUBJECTS)
            started = time.perf_counter()
            chat = worker.ask(f"Draft the {subject} for client {name}", user, model=choices.choice(["alpha", "beta"]))
            asked = time.perf_counter()
            lesson = f"The {subject} carries the code {name}-{turn}." if turn % 10 == 0 else None
            up = lesson is None and choices.random() < 0.8
            events = worker.click("up" if up else "down", chat, *filter(None, [lesson]))
            done = saved(events) if lesson else said(events).startswith(f"Thumbs-{'up' if up else 'down'} saved")
            entry = {"reply": chat.id, "user": user, "up": up, "lesson": lesson, "given": not chat.untouched}
            entry |= {"refusal": "" if done else said(events), "chat": asked - started}
            print(json.dumps({**entry, "click": time.perf_counter() - asked}), file=lines)
    settle(worker)


def work(worker, name, turns, journal, start):
    start.wait()
    use(worker, name, range(turns), journal)
    worker.module.credit_early_ratings(worker.engine.runtime.context())  # Its next round is up to a minute away.


def die_writing(worker, number, journal):
    """Work until SIGKILL comes: between two statements of a write or, every fourth time, during its COMMIT."""
    choices, in_commit = random.Random(number), number % 4 == 3
    left = [choices.randint(1, 12) if in_commit else choices.randint(1, 250)]
    moment = threading.Event()

    def kill_soon():
        moment.wait()  # We get the interpreter when the committing thread lets go of it.
        os.kill(os.getpid(), signal.SIGKILL)

    @event.listens_for(Engine, "before_cursor_execute")
    def before(connection, _cursor, statement, *_):
        if statement in ("COMMIT", "ROLLBACK"):
            wrote = connection.info.pop("wrote", False) and in_commit
        else:
            wrote = connection.info.get("wrote") and not in_commit
            if statement.lstrip().startswith(("INSERT", "UPDATE", "DELETE", "CREATE")):
                connection.info["wrote"] = True
        left[0] -= bool(wrote)
        if wrote and left[0] <= 0:
            moment.set() if in_commit else os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=kill_soon, daemon=True).start()
    use(worker, f"k{number}", count(), journal)


def loaded_worker(target):
    os.environ["LESSONBOOK_DATABASE_URL"] = target
    worker = Worker()
    worker.set_valves(time_budget_ms=PATIENT_MS)
    # Imports and compiled patterns that each child would otherwise pay for again.
    with Lessonbook(":memory:") as book:
        book.add_lesson("Warm up.", "Warm up")
        book.inject_for("Warm up")
    make_engine(parse_target(target)).dispose()
    gc.freeze()
    return worker


def read_journals(directory):
    lines = (line for journal in directory.glob("*.jsonl") for line in journal.read_text().splitlines(keepends=True))
    return [json.loads(line) for line in lines if line.endswith("\n")]


def run_all(children, seconds):
    try:
        for child in children:
            child.start()
        for child in children:
            child.join(seconds)
        return [child.exitcode for child in children]
    finally:
        for child in children:
            with suppress(AttributeError):  # It never started.
                child.kill()


def summary(target, entries, problems, *, exact):
    problems += [f"Refused: {text} ({n} times)" for text, n in Counter(e["refusal"] for e in entries).items() if text]
    acknowledged = [entry for entry in entries if not entry["refusal"]]
    return {
        "ratings": len(acknowledged),
        "lessons": sum(bool(entry["lesson"]) for entry in acknowledged),
        "prompts given lessons": sum(entry["given"] for entry in entries),
        "problems": problems + audit(target, acknowledged, exact=exact),
    }


def crowd(target, directory, processes, operations):
    """The processes open a blank store at the same moment. Half of the operations are prompts, half ratings."""
    worker, start, turns = loaded_worker(target), FORK.Barrier(processes), operations // processes // 2
    children = [
        FORK.Process(target=work, args=(worker, f"w{number}", turns, directory / f"{number}.jsonl", start))
        for number in range(processes)
    ]
    started = time.perf_counter()
    problems = [f"A worker ended with {code}" for code in run_all(children, 3600) if code != 0]
    seconds, entries = time.perf_counter() - started, read_journals(directory)
    result = summary(target, entries, problems, exact=True) | {"operations a second": round(2 * len(entries) / seconds)}
    for kind in ("chat", "click"):
        times = np.percentile([1000 * entry[kind] for entry in entries], [50, 99, 100])
        result[f"{kind} ms (median, p99, max)"] = [round(value) for value in times]
    return result


def kills(target, directory, number):
    """Two workers at a time, so that one waits on the lock of the other as it dies."""
    worker, codes = loaded_worker(target), []
    for first in range(0, number, 2):
        rounds = range(first, min(first + 2, number))
        children = [FORK.Process(target=die_writing, args=(worker, n, directory / f"{n}.jsonl")) for n in rounds]
        codes += run_all(children, 120)
    problems = [f"A worker ended with {code}" for code in codes if code != -signal.SIGKILL]
    return {"kills": codes.count(-signal.SIGKILL)} | summary(target, read_journals(directory), problems, exact=False)


def measure(trial, target, options):
    with tempfile.TemporaryDirectory() as scratch:
        target = target or f"{scratch}/lessons.db"
        if trial == "crowd":
            return crowd(target, Path(scratch), options.processes, options.operations)
        return kills(target, Path(scratch), options.kills)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--processes", type=int, default=8)
    parser.add_argument("--operations", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--only", choices=["crowd", "kills"])
    parser.add_argument("--database", choices=["sqlite", "postgres"], help="by default both")
    parser.add_argument("--target", help="with --only: an empty store to use instead, and print JSON")
    options = parser.parse_args()
    if options.target:
        if not options.only:
            parser.error("--target needs --only")
        results = [measure(options.only, options.target, options)]
        print(json.dumps(results[0]))
    else:
        results = []
        for database in [options.database] if options.database else ["sqlite", "postgres"]:
            with Postgres(fsync="on") if database == "postgres" else nullcontext() as server:
                for trial in [options.only] if options.only else ["crowd", "kills"]:
                    results.append(measure(trial, server and server.new_database(), options))
                    rows = (f"| {name} | {'none' if value == [] else value} |" for name, value in results[-1].items())
                    print(f"| {trial} | {database} |", "|---|---|", *rows, "", sep="\n", flush=True)
    sys.exit(any(result["problems"] for result in results))


if __name__ == "__main__":
    main()
