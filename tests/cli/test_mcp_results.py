"""The cap on a result, at the limits of what the store takes."""

import json

import pytest

from lessonbook import NotFoundError
from lessonbook.mcp.results import KEPT_CUT_RESULTS, MAX_RESULT_CHARS, CutResults
from lessonbook.records.episodes import MAX_NOTES_CHARS, MAX_STEP_DEPTH, MAX_TASK_CHARS

DEEP = json.loads("[" * (MAX_STEP_DEPTH - 1) + "0" + "]" * (MAX_STEP_DEPTH - 1))


@pytest.mark.parametrize("count", [1, 7, 50])
@pytest.mark.parametrize("letter", ["a", "\x01", "語"])
@pytest.mark.parametrize("steps", [[0] * 20_000, [DEEP] * 100, [{"k" * 50_000: 1}], [""] * 20_000], ids=range(4))
def test_the_largest_result_fits_and_every_change_is_named(count, letter, steps):
    episode = {"id": "e", "task": letter * MAX_TASK_CHARS, "notes": letter * MAX_NOTES_CHARS, "steps": steps}
    episode["tags"] = [letter * 100] * 50
    kept = CutResults().capped({"episodes": [episode] * count, "text": letter * 2_000 * count})
    assert len(json.dumps(kept, indent=2, ensure_ascii=False)) <= MAX_RESULT_CHARS
    assert kept["episodes"] and len(kept["episodes"]) + len(kept["cut"]["left_out"]) == count
    for number, shown in enumerate(kept["episodes"]):
        for name, value in episode.items():
            assert type(shown[name]) is type(value)
            assert (shown[name] != value) == (f"episodes.{number}.{name}" in kept["cut"]["shortened"])


def test_only_the_latest_large_results_stay_in_memory():
    results = CutResults()
    oldest, *others = (results.capped({"text": "a" * 30_000})["cut"]["result_id"] for _ in range(KEPT_CUT_RESULTS + 1))
    assert [results.read(name, "text", 29_999)["text"] for name in others] == ["a"] * KEPT_CUT_RESULTS
    with pytest.raises(NotFoundError, match="Repeat the call"):
        results.read(oldest, "text", 0)
