"""How often a pitfall's lesson is in what the agent is given: before a later task, and when the error returns."""

import statistics
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.agents.routes import OUR_ROUTES, ROUTES, Route, Setting
from benchmarks.agents.world import PROJECTS, Taught, history_of, suite_lines, teach_lessonbook


@dataclass
class Tally:
    arrived: list[bool] = field(default_factory=list)  # for each task
    characters: list[int] = field(default_factory=list)
    foreign: list[int] = field(default_factory=list)  # lessons of another project
    answered: list[bool] = field(default_factory=list)  # for each error that returns
    misled: list[bool] = field(default_factory=list)  # for each unrelated failure
    foreign_with_failures: int = 0
    misses: Counter[str] = field(default_factory=Counter)


def _found_in(text: str, history: Sequence[Taught]) -> list[Taught]:
    return [one for one in history if one.text in text or (one.fix and one.fix in text)]


def _play(route: Route, setting: Setting, tally: Tally, tasks: int, every: int) -> None:
    """Tasks come first, since a failure is recorded and could change what they get."""

    def foreign(found: Sequence[Taught]) -> int:
        return sum(not one.holds_in(setting.project) for one in found)

    def given_with(failure: dict) -> list[Taught]:
        found = _found_in(route.after_failure(failure), setting.history)
        tally.foreign_with_failures += foreign(found)
        return found

    pitfalls = [row for row in suite_lines("pitfalls") if row["project"] == setting.project]
    for pitfall in pitfalls:
        for task in pitfall["tasks"][:tasks]:
            text = route.before_task(task)
            tally.arrived.append(pitfall["lesson"] in text)
            tally.characters.append(len(text))
            tally.foreign.append(foreign(_found_in(text, setting.history)))
            tally.misses[f"not before the task: {pitfall['id']}"] += not tally.arrived[-1]
    by_id = {pitfall["id"]: pitfall for pitfall in pitfalls}
    for failure in suite_lines("returning_failures")[::every]:
        if pitfall := by_id.get(failure["id"]):
            tally.answered.append(any(one.text == pitfall["lesson"] for one in given_with(failure)))
            tally.misses[f"not with its error: {pitfall['id']}"] += not tally.answered[-1]
    for failure in suite_lines("unrelated_failures")[::every]:
        if failure["project"] == setting.project:
            tally.misled.append(bool(given_with(failure)))


def measure_arrival(
    seeds: Sequence[int], others: int, tasks: int = 5, every: int = 1, routes: Mapping[str, Callable] = ROUTES
) -> dict[str, Tally]:
    """A short run takes fewer `tasks` of each pitfall, and only one in `every` failures."""
    tallies = {name: Tally() for name in routes}
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            history, store = history_of(seed, others), Path(folder, "lessons.db")
            teach_lessonbook(store, history)
            for setting in (Setting(history, store, project) for project in PROJECTS):
                for name, opened in routes.items():
                    with opened(setting) as route:
                        _play(route, setting, tallies[name], tasks, every)
    return tallies


def print_arrival(seeds: Sequence[int], others: int, misses: bool) -> None:
    tallies = measure_arrival(seeds, others)
    one = tallies["Hooks"]
    print(f"\n{len(one.arrived)} tasks, {len(one.answered)} errors that return, {len(one.misled)} unrelated failures\n")
    print(
        f"| Among {others} other lessons | Before the call | Characters | Of another project "
        "| With its error | With an unrelated failure |\n|---|---|---|---|---|---|"
    )
    for name, tally in tallies.items():
        arrived, characters, foreign, answered, misled = map(
            statistics.mean, (tally.arrived, tally.characters, tally.foreign, tally.answered, tally.misled)
        )
        print(f"| {name} | {arrived:.0%} | {characters:,.0f} | {foreign:.2g} | {answered:.0%} | {misled:.0%} |")
    leaked = sum(tallies[name].foreign_with_failures for name in OUR_ROUTES)
    print(f"\nLessons of another project that Lessonbook gave with a failure: {leaked}", flush=True)
    if misses:
        for miss, count in sorted(sum((tallies[name].misses for name in OUR_ROUTES), Counter()).items()):
            print(f"{miss} ({count} times in {len(seeds)} seeds of {len(OUR_ROUTES)} routes)")
