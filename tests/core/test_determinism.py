"""Repeatable runs."""

import json
import random
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from lessonbook.determinism import DeterministicRun, seed_everything
from lessonbook.errors import InvalidInputError


def draw():
    return random.random(), np.random.random()


def test_a_manifest_repeats_a_run_that_chose_its_own_seed_and_time():
    with DeterministicRun(freeze_time=True) as run:
        first = draw(), time.time()
    with DeterministicRun.from_manifest(json.loads(json.dumps(run.manifest()))):
        assert (draw(), time.time()) == first


def test_the_wall_clock_is_pinned_and_the_monotonic_one_runs_on():
    with DeterministicRun(1, freeze_time=datetime(2030, 1, 1, tzinfo=UTC)):
        began = time.monotonic()
        time.sleep(0.002)
        assert (time.time(), time.time_ns()) == (1_893_456_000, 1_893_456_000 * 10**9)
        assert time.monotonic() > began


def test_everything_is_put_back_after_a_nested_run_that_raises():
    clocks = time.time, time.time_ns
    with DeterministicRun(1):
        assert (time.time, time.time_ns) == clocks
        expected = draw(), draw()
    with DeterministicRun(1, freeze_time=0) as outer:
        first = draw()
        with pytest.raises(KeyError), DeterministicRun(2, freeze_time=5), outer:
            draw()
            raise KeyError
        assert ((first, draw()), time.time()) == (expected, 0)
    assert (time.time, time.time_ns) == clocks


def test_seed_everything_seeds_both_generators():
    with DeterministicRun():
        first, again, other = [(seed_everything(seed), draw())[1] for seed in (7, 7, 8)]
    assert first == again
    assert first[0] != other[0] and first[1] != other[1]


@pytest.mark.parametrize(
    "options", [{"seed": -1}, {"seed": "1"}, {"seed": 2**32}, {"freeze_time": "noon"}, {"freeze_time": float("nan")}]
)
def test_a_bad_seed_or_time_is_refused(options):
    with pytest.raises(InvalidInputError, match=next(iter(options))):
        DeterministicRun(**options)
