"""The names, parameters, records and errors of the library in 1.0.0."""

import dataclasses
import inspect
import pickle
import re
from inspect import Parameter
from operator import attrgetter

import pytest

import lessonbook
from lessonbook import Settings, embedders
from tests.release.recorded import DATA

# test_python_use.py passes each of edit_lesson's keywords.
SIGNATURES = {
    name: inspect.signature(eval(f"lambda {parameters}: None")).parameters
    for name, parameters in re.findall(r"(\S+?)\((.*)\)", (DATA / "signatures.txt").read_text("utf-8"))
}
RECORDS = ["Lesson", "Injection", "Candidate", "Episode", "KnownIssue", "Trust", "Lift"]
# In their order, each with a value that is not its default.
SETTINGS = {
    "top_k": 5,
    "min_relevance": 0.4,
    "min_confidence": 0.1,
    "pause_certainty": 0.9,
    "max_chars": 4000,
    "known_issue_threshold": 2,
    "half_life_days": 45.0,
    "holdout": 0.2,
    "keep_unrated_days": 7,
    "redact_credentials": False,
    "redact_emails": True,
    "redact_patterns": r"ACME-\d+",
    "expansion": False,
    "expansion_model": "small",
}
ERRORS = {
    "LessonbookError": [Exception],
    "InvalidInputError": [lessonbook.LessonbookError, ValueError],
    "LimitError": [lessonbook.InvalidInputError],
    "NotFoundError": [lessonbook.LessonbookError, LookupError],
    "NotAllowedError": [lessonbook.LessonbookError],
    "StoreError": [lessonbook.LessonbookError],
    "StoreTooNewError": [lessonbook.StoreError],
    "EmbedderError": [lessonbook.LessonbookError],
}


def test_every_name_is_still_exported():
    names = {name.partition(".")[0] for name in [*SIGNATURES, *ERRORS, "Settings", "__version__"]}
    assert names <= set(lessonbook.__all__)
    assert [name for name in names if not hasattr(lessonbook, name)] == []


def test_the_embedders_are_also_in_their_documented_module():
    assert (embedders.LocalEmbedder, embedders.OpenAIEmbedder) == (lessonbook.LocalEmbedder, lessonbook.OpenAIEmbedder)


@pytest.mark.parametrize("name", SIGNATURES)
def test_parameters_keep_their_name_kind_position_and_default_and_new_ones_are_optional(name):
    old = SIGNATURES[name]
    new = inspect.signature(attrgetter(name)(lessonbook)).parameters
    for position, was in enumerate(old.values()):
        assert was.name in new
        assert (new[was.name].kind, new[was.name].default) == (was.kind, was.default), was.name
        if was.kind != Parameter.KEYWORD_ONLY:
            assert list(new).index(was.name) == position, was.name
    for added in (new[key] for key in new if key not in old):
        assert added.default is not Parameter.empty or added.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


@pytest.mark.parametrize("name", [*RECORDS, "Settings"])
def test_a_record_is_a_frozen_dataclass_that_can_be_built_copied_compared_and_pickled(name):
    kind = getattr(lessonbook, name)
    values = SETTINGS if kind is Settings else {key: f"a {key}" for key in SIGNATURES[name]}
    record, first = kind(*values.values()), next(iter(values))

    assert list(dataclasses.asdict(record).items())[: len(values)] == list(values.items())
    assert {key: getattr(record, key) for key in values} == values
    assert record == kind(**values) == pickle.loads(pickle.dumps(record))
    assert hash(record) == hash(kind(**values))
    changed = dataclasses.replace(record, **{first: 1})
    assert changed == kind(**{**values, first: 1}) != record
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(record, first, 1)


def test_settings_keep_their_defaults_apart_from_the_two_limits_that_were_raised():
    released = Settings(3, 0.5, 0.0, 0.95, 6000, 3, 90.0, 0.0, 30, True, False, "", True, "")
    assert released == Settings(top_k=3, max_chars=6000)
    assert Settings(**dataclasses.asdict(Settings())) == Settings()
    with pytest.raises(lessonbook.InvalidInputError, match="top_k"):
        Settings(top_k=-1)


@pytest.mark.parametrize("name", ERRORS)
def test_an_error_is_caught_by_the_same_bases_and_by_no_other_of_ours(name):
    kind = getattr(lessonbook, name)
    assert [base for base in ERRORS[name] if not issubclass(kind, base)] == []
    above = {other for other in ERRORS if issubclass(kind, getattr(lessonbook, other))}
    assert above <= {name, "LessonbookError", *(base.__name__ for base in ERRORS[name])}
