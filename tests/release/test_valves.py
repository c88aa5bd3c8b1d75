"""The valves that Open WebUI has saved for earlier releases."""

import pytest
from pydantic import ValidationError

from tests.release.shapes import part
from tests.support.functions import load_function

FILTER, ACTION = "filter_lessons.py", "action_feedback.py"
RANGES = {
    "top_k": (int, 0, 20),
    "min_relevance": (float, 0, 1),
    "min_confidence": (float, 0, 1),
    "pause_certainty": (float, 0.5, 1),
    "max_chars": (int, 0, 50_000),
    "known_issue_threshold": (int, 1, 100),
    "half_life_days": (float, 1, 3650),
    "holdout": (float, 0, 0.5),
    "time_budget_ms": (int, 10, 30_000),
    "keep_unrated_days": (int, 1, 3650),
}
# What the host saves when an admin presses Save in 1.0.0 without changing anything.
SAVED = {
    "top_k": 3,
    "min_relevance": 0.5,
    "min_confidence": 0.0,
    "pause_certainty": 0.95,
    "max_chars": 6000,
    "known_issue_threshold": 3,
    "half_life_days": 90.0,
    "holdout": 0.0,
    "time_budget_ms": 1500,
    "priority": 0,
    "expansion": True,
    "expansion_model": "",
    "keep_unrated_days": 30,
    "redact_credentials": True,
    "redact_emails": False,
    "redact_patterns": "",
}
CHANGED = {
    "priority": -1000,
    "expansion": False,
    "expansion_model": "small",
    "redact_credentials": False,
    "redact_emails": True,
    "redact_patterns": "ACME-\\d+\n\\bsecret\\b",
}


@pytest.fixture(scope="module")
def functions(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LESSONBOOK_DATABASE_URL", str(tmp_path_factory.mktemp("functions") / "lessons.db"))
        return {name: load_function(name) for name in (FILTER, ACTION)}


@pytest.mark.parametrize("saved", [SAVED, CHANGED], ids=["defaults", "changed"])
def test_the_filters_saved_valves_load_with_the_same_values_and_types(functions, saved):
    loaded = part(functions[FILTER].Valves(**saved).model_dump(), saved)
    assert loaded == saved
    assert list(map(type, loaded.values())) == list(map(type, saved.values()))


def test_the_filters_valves_keep_their_defaults_apart_from_the_two_limits_that_were_raised(functions):
    assert part(functions[FILTER].valves.model_dump(), SAVED) | {"top_k": 3, "max_chars": 6000} == SAVED


@pytest.mark.parametrize("name", RANGES)
def test_a_numeric_valve_takes_its_whole_range_and_no_nonsense(functions, name):
    valves, (kind, low, high) = functions[FILTER].Valves, RANGES[name]
    for value in (low, high, kind((low + high) / 2)):
        loaded = getattr(valves(**{name: value}), name)
        assert (loaded, type(loaded)) == (value, kind)
    for value in (-1, 10**12, "many"):
        with pytest.raises(ValidationError):
            valves(**{name: value})


def test_a_user_can_still_turn_lessons_off(functions):
    valves = functions[FILTER].UserValves
    assert (valves().enabled, valves(enabled=False).enabled) == (True, False)


def test_sharing_keeps_its_three_modes_and_is_reviewed_by_default(functions):
    action, modes = functions[ACTION], ["review", "everyone", "off"]
    assert action.valves.sharing == "review"
    assert [action.Valves(sharing=mode).sharing for mode in modes] == modes
    with pytest.raises(ValidationError):
        action.Valves(sharing="nonsense")
