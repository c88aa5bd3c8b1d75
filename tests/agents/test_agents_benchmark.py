"""The arrival of lessons in `python -m benchmarks.agents`, at a small size."""

from contextlib import nullcontext
from pathlib import Path
from statistics import mean

import pytest

from benchmarks.agents.arrival import measure_arrival
from benchmarks.agents.routes import CONTROL_ROUTES, OUR_ROUTES, Route


def every_lesson(setting):
    text = "\n".join(one.text for one in setting.history)
    return nullcontext(Route(lambda task: text, lambda call: text))


@pytest.mark.slow
def test_a_tools_lesson_arrives_before_the_call_and_only_in_its_project(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2] / "shared"))
    routes = {**OUR_ROUTES, **CONTROL_ROUTES, "Every lesson": every_lesson}
    tallies = measure_arrival(seeds=[0], others=50, tasks=1, every=7, routes=routes)
    for name in OUR_ROUTES:
        tally = tallies[name]
        assert len(tally.arrived) >= 16 and all(tally.arrived), name
        assert sum(tally.foreign) == tally.foreign_with_failures == 0, name
    # The benchmark can see a miss, and a lesson of another project.
    assert mean(tallies["Library without `tools`"].arrived) < 0.5
    assert all(tallies["Every lesson"].foreign) and tallies["Every lesson"].foreign_with_failures
