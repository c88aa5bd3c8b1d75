"""How long a reply's first token takes on a real Ollama, with `capture` and `check` on and off.

    python -m benchmarks.first_token [--release DIR] [--pauses 0 5 idle] [--follow-ups]

A real Open WebUI talks straight to Ollama, with the host's tools off. In each chat an `always` lesson applies. The
user sends the next message after a pause of so many seconds, or once Ollama is `idle`. All arms get the same messages.
--follow-ups turns on the host's follow-up suggestions, as they are by default. Ollama gets one thread, so its
CPU time during a wait says what that wait would be on a machine that does nothing else.
"""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.background_calls import install_functions
from benchmarks.host_latency import suite_rows
from lessonbook import Lessonbook
from scripts.ollama_server import SMALLEST_MODEL, Ollama, fetch_model
from tests.support.functions import ROOT
from tests.support.host import Host
from tests.support.ollama import connected
from tests.support.provider import Provider

FOLLOW_UPS = (
    "Now make that shorter and more formal.",
    "Add that we will call them on Monday.",
    "Who should get a copy of it?",
    "Give it a subject line.",
    "List the open questions.",
)
IDLE_SECONDS, IDLE_SHARE = 10, 0.02  # On a busy machine, our first call may take some seconds to begin.


def cpu_seconds(pid: int) -> float:
    """Of that process and its children, on Linux."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return (int(fields[11]) + int(fields[12])) / 100 + sum(cpu_seconds(int(child)) for child in children)


def wait_until_idle(ollama: Ollama) -> None:
    used = float("-inf")
    while (now := cpu_seconds(ollama.server.process.pid)) - used > IDLE_SHARE * IDLE_SECONDS:
        used = now
        time.sleep(IDLE_SECONDS)


def has_text(event: dict) -> bool:
    data = event.get("data") or {}
    return event["type"].endswith(":completion") and any(data.get(name) for name in ("delta", "output", "content"))


def timed_turn(user, ollama: Ollama, text: str, model: str, after, **extra):
    """The reply, and the seconds until the user's socket had its first words: by the clock, and of Ollama's CPU."""
    pid = ollama.server.process.pid
    seen, start, cpu = len(user.events), time.perf_counter(), cpu_seconds(pid)
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(user.ask, text, model, after=after, **extra)
        while not (any(has_text(event) for _, event in user.events[seen:]) or asking.done()):
            time.sleep(0.01)
        wait = time.perf_counter() - start, cpu_seconds(pid) - cpu
    return asking.result(), wait


def waits_in_a_chat(host: Host, ollama: Ollama, model: str, pause: str, options: argparse.Namespace) -> list:
    user, waits = host.add_user(), []
    with Lessonbook(host.store_target) as book:
        book.add_lesson("Write in British English.", user=user.id, always=True, when="any", examples=["Write a mail"])
    pasted = next(chat["turns"][0] for chat in suite_rows("queries") if chat["kind"] == "pasted")
    extra = {"background_tasks": {"follow_up_generation": True}} if options.follow_ups else {}
    extra["params"] = {"max_tokens": options.reply_tokens, "temperature": 0, "num_thread": 1}
    reply = user.ask(pasted, model, **extra)
    for text in FOLLOW_UPS[: options.turns]:
        wait_until_idle(ollama) if pause == "idle" else time.sleep(float(pause))
        reply, wait = timed_turn(user, ollama, text, model, reply, **extra)
        waits.append(wait)
    wait_until_idle(ollama)
    return waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--release", type=Path, help="an unpacked release to measure too")
    parser.add_argument("--model", default=SMALLEST_MODEL)
    parser.add_argument("--pauses", nargs="+", default=["0", "5", "idle"])
    parser.add_argument("--turns", type=int, default=3, help="that are timed in each chat, at most 5")
    parser.add_argument("--reply-tokens", type=int, default=40)
    parser.add_argument("--follow-ups", action="store_true")
    options = parser.parse_args()
    arms = [("off", ROOT, "off"), ("on", ROOT, "on"), *[("release, on", options.release, "on")] * bool(options.release)]
    env = {"ENABLE_FOLLOW_UP_GENERATION": str(options.follow_ups)}
    with (
        tempfile.TemporaryDirectory() as directory,
        Provider() as provider,
        Ollama(Path(directory, "ollama")) as ollama,
        Host(Path(directory, "host"), provider, embedder=None, env=env) as host,
    ):
        base = ollama.create("small", fetch_model(options.model))
        with connected(host, ollama.url):
            model, off = host.add_model("chat", base=base), {}
            print("| capture and check | Pause | Waits, s | Ollama's CPU, s | Median CPU, times that with both off |")
            print("|---|---|---|---|---|")
            for arm, folder, valve in arms:
                install_functions(host, folder, capture=valve, check=valve, whole_book="off", expansion=False)
                for pause in options.pauses:
                    waits, cpu = zip(*waits_in_a_chat(host, ollama, model, pause, options), strict=True)
                    ratio = statistics.median(cpu) / off.setdefault(pause, statistics.median(cpu))
                    listed = " | ".join(", ".join(f"{one:.2f}" for one in each) for each in (waits, cpu))
                    print(f"| {arm} | {pause} | {listed} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
