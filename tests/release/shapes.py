"""The JSON that 1.0.0 answers with. A shape is a type, a tuple of choices, `[item]`, or a dict of required keys."""

NULL = type(None)
NUMBER = (int, float)


def assert_shape(value, shape, place="the answer"):
    """Further keys pass. A list must not be empty, or nothing would be checked; `list` stands for one that may be."""
    if isinstance(shape, dict):
        assert isinstance(value, dict), f"{place} is {value!r}, not an object"
        for key, inner in shape.items():
            assert key in value, f"{place} lacks {key}"
            assert_shape(value[key], inner, f"{place}.{key}")
    elif isinstance(shape, list):
        assert isinstance(value, list) and value, f"{place} is {value!r}, not a list with items"
        for item in value:
            assert_shape(item, shape[0], f"{place}[]")
    else:
        assert isinstance(value, shape), f"{place} is {value!r}, not {shape}"


def part(mapping, like):
    """Those of the mapping's items whose keys are in `like`."""
    return {key: mapping[key] for key in like if key in mapping}


def assert_holds(mapping, **wanted):
    assert part(mapping, wanted) == wanted


LESSON = {
    **dict.fromkeys(["id", "text", "audience", "status", "note", "when"], str),
    "user": (str, NULL),
    **dict.fromkeys(["examples", "near_misses", "models", "triggers"], list),
    **dict.fromkeys(["created_at", "confidence"], NUMBER),
    **dict.fromkeys(["uses", "ups", "downs"], int),
    "always": bool,
}
EPISODE = {
    **dict.fromkeys(["id", "task", "outcome", "notes"], str),
    "steps": list,
    "tags": list,
    "created_at": NUMBER,
    "score": (*NUMBER, NULL),
}
TRUST = {"model": str, "domain": (str, NULL), "estimate": NUMBER, "low": NUMBER, "high": NUMBER, "count": int}
KNOWN_ISSUE = {"model": str, "domain": str, "kind": str, "count": int, "advice": str}
USER_COUNTS = dict.fromkeys(
    ["lessons", "shared", "proposed", "episodes", "episodes_success", "episodes_fail", "episodes_partial"], int
)
COUNTS = USER_COUNTS | dict.fromkeys(
    ["paused", "drafts", "expansions_waiting", "replies", "ratings", "ups", "downs", "errors"], int
)
MANIFEST = {"seed": int, "freeze_time": (*NUMBER, NULL), "versions": {"python": str, "numpy": str, "lessonbook": str}}
