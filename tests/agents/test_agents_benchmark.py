"""`python -m benchmarks.agents`, at a small size."""

from pathlib import Path
from statistics import mean

import pytest

from benchmarks.agents.arrival import measure_arrival
from benchmarks.agents.drafts import draft_cases, drafts_shown
from benchmarks.agents.hook_time import measure_hook_time
from benchmarks.agents.routes import ERRLORE_ROUTES, OUR_ROUTES


@pytest.fixture(autouse=True)
def this_checkout_in_subprocesses(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2] / "shared"))


@pytest.mark.timeout(900)  # It starts hundreds of processes.
def test_a_tools_lesson_arrives_before_the_call_and_only_in_its_project():
    tallies = measure_arrival(seeds=[0], others=50, tasks=1)
    errlores_best = max(mean(tallies[name].arrived) for name in ERRLORE_ROUTES)
    for name in OUR_ROUTES:
        tally = tallies[name]
        assert len(tally.arrived) >= 16
        assert mean(tally.arrived) >= max(0.95, errlores_best), name
        assert sum(tally.foreign) == tally.foreign_with_failures == 0, name
    # The benchmark can see a miss, a lesson of errlore's, and a lesson of another project.
    assert mean(tallies["Library without `tools`"].arrived) < 0.5 < errlores_best
    assert sum(tallies["errlore's hooks, as installed"].foreign) > 0


def test_the_benchmark_sees_the_drafts_that_hooks_show():
    chosen = {("Prompts", 4): True, ("Prompts", 46): False, ("Calls", 6): True, ("Calls", 26): False}
    cases = [case for case in draft_cases() if (case.kind, case.line) in chosen]
    assert [bool(draft) for draft in drafts_shown(cases)] == [case.wanted for case in cases] == list(chosen.values())


def test_the_benchmark_times_every_hook_warm_cold_and_beside_errlore():
    seconds = measure_hook_time(rounds=1)
    assert {"Session start", "Prompt", "Failed call", "Successful call"} <= seconds.keys()
    for arms in seconds.values():
        assert {arm: len(times) for arm, times in arms.items()} == {"errlore": 1, "warm": 1, "cold": 1}
