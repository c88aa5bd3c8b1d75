"""The wall time of each installed hook command, as a whole process, beside errlore's on the same lessons."""

import random
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.agents.hooks import Hooks, call_event, errlore_hooks, our_hooks, prompt_event, start_event
from benchmarks.agents.world import history_of, suite_lines, teach_lessonbook

_OTHER_LESSONS = 50


class Timed(NamedTuple):
    event: dict
    errlore_event: dict | None = None  # where it has no hook for ours


def _timed_events(pitfall: dict) -> dict[str, Timed]:
    stop = {"hook_event_name": "Stop", "last_assistant_message": "Done."}
    return {
        "Session start": Timed(start_event()),
        "Prompt": Timed(prompt_event(pitfall["tasks"][0]), errlore_event=start_event()),
        "Failed call": Timed(call_event(pitfall["failure"])),
        "End of a reply": Timed(stop, errlore_event=call_event(pitfall["fix"])),
    }


def measure_hook_time(rounds: int) -> dict[str, dict[str, list[float]]]:
    """Seconds by event, arm and round. The three arms of an event run back to back, in a shuffled order."""
    rng, history = random.Random(0), history_of(0, _OTHER_LESSONS)
    pitfalls = [row for row in suite_lines("pitfalls") if row["failure"]["tool"] == "Bash"]
    seconds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        teach_lessonbook(store := Path(folder, "lessons.db"), history)
        with our_hooks(store) as warm, our_hooks(store) as cold, errlore_hooks(history) as errlore:
            arms: dict[str, Hooks] = {"errlore": errlore, "warm": warm, "cold": cold}
            for hooks in arms.values():  # It starts the warm one's process, and fills the caches of all.
                if not hooks.send(pitfalls[0]["project"], "first", start_event()).for_model:
                    raise SystemExit("A session started without lessons, so the times would mean nothing.")
            for number in range(rounds):
                pitfall = pitfalls[number % len(pitfalls)]
                for name, timed in _timed_events(pitfall).items():
                    session = pitfall["project"], f"{number} {name}"
                    cold.end_resident()
                    for arm in rng.sample(list(arms), len(arms)):
                        event = timed.errlore_event if arm == "errlore" and timed.errlore_event else timed.event
                        seconds[name][arm].append(arms[arm].send(*session, event).seconds)
    return seconds


def _ratio(ours: list[float], theirs: list[float]) -> str:
    """Taken within each round, so that a change in the machine's load falls on both."""
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    low, _, high = statistics.quantiles(ratios, method="inclusive") if len(ratios) > 1 else ratios * 3
    return f"{statistics.median(ratios):.2f} ({low:.2f} to {high:.2f})"


def print_hook_time(rounds: int) -> None:
    print(
        f"\n| Median of {rounds} rounds | errlore, ms | Warm, ms | Ratio (quartiles) | Cold, ms | Ratio (quartiles) |"
    )
    print("|---|---|---|---|---|---|")
    for name, arms in measure_hook_time(rounds).items():
        errlore, warm, cold = (f"{1000 * statistics.median(arms[arm]):,.0f}" for arm in ("errlore", "warm", "cold"))
        ratios = [_ratio(arms[arm], arms["errlore"]) for arm in ("warm", "cold")]
        print(f"| {name} | {errlore} | {warm} | {ratios[0]} | {cold} | {ratios[1]} |")
