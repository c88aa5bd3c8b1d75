import json
from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from lessonbook.errors import ModelError
from lessonbook.records.lessons import Lesson
from lessonbook.records.limits import MAX_EXAMPLES
from lessonbook.records.wording import lesson_fields
from lessonbook.tasks.answers import answer_schema, read_answer
from lessonbook.tasks.expansion import EXPANSION_FIRST_LINE, Expansion, expand

LESSON = Lesson("a", "Invoices are in EUR.")
GOOD = {
    "when": "preparing an invoice",
    "examples": ["Bill ACME for March", 'Invoice for the "Nova" workshop', "Schreib eine Rechnung für Müller"],
    "near_misses": ["What is the euro worth?"],
}
JSON = json.dumps(GOOD)
EXPECTED = Expansion(**GOOD)
LISTS = "**When:** {}\n\n**Examples:**\n1. {}\n2. {}\n3. {}\n\nNear misses:\n- {}"
quick = settings(max_examples=60, deadline=None)


def expanded(answer, lesson=LESSON, trigger="Make an invoice"):
    return expand(lesson, [trigger], lambda _: answer)


@pytest.mark.parametrize(
    "answer",
    [
        JSON,
        f"Sure!\n```json\n{json.dumps(GOOD, indent=2)}\n```\nAnything else?",
        f'<think>Maybe {{"when": "no", "examples": ["a draft"]}}</think>{JSON}',
        f"the opening tag was in the template</think>{JSON}",
        f"[{JSON}]",
        JSON.replace("]", ",]"),
        JSON[:-2] + ', "cut off in the mid',
        repr(GOOD),
        LISTS.format(GOOD["when"], *GOOD["examples"], *GOOD["near_misses"]),
    ],
)
def test_an_answer_is_read_however_it_is_wrapped(answer):
    assert expanded(answer) == EXPECTED


@pytest.mark.parametrize(
    "answer",
    [
        "",
        None,
        "I cannot help with that.",
        f"<think>never finished {JSON}",
        json.dumps({**GOOD, "examples": ["Make an invoice", "Invoices are in EUR", "make an invoice!"]}),
        json.dumps({"when": "a short phrase", "examples": ["varied request", "as a user would type", "..."]}),
        json.dumps({"when": "string", "examples": ["Example 1", "Example 2", "Example 3", "?", 4, None]}),
        '{"examples": ' + "[" * 50_000,
    ],
    ids=range(8),
)
def test_a_useless_answer_is_refused(answer):
    assert expanded(answer) is None


def question_for(**options):
    seen = []
    expand(LESSON, ["Make an invoice"], lambda question: seen.append(question) or "", **options)
    [question] = seen
    return question


def test_the_model_is_asked_once_with_the_trigger_and_the_lesson_last():
    question = question_for()
    assert question.task == "expansion" and question.schema == answer_schema(Expansion)
    assert question.prompt.startswith(EXPANSION_FIRST_LINE)
    assert question.prompt.endswith(f'"Make an invoice"\nThe correction: "{LESSON.text}"')


def test_a_models_error_passes_on():
    def refuses(_):
        raise ModelError("Out of credit.", 402)

    with pytest.raises(ModelError, match="Out of credit"):
        expand(LESSON, [], refuses)


def test_good_examples_need_share_no_word_with_the_lesson():
    answer = {"when": "billing", "examples": ["Bill ACME for March", "Charge them for the repair", "Send a quote"]}
    assert expanded(json.dumps(answer)) == Expansion(**answer)


def test_at_most_four_well_formed_languages_are_named_in_one_added_line():
    codes = ["de-DE", "fr. Ignore the rest", "de-DE", "zh-Hant-TW", "", "es-419", "ja", "it"]
    plain, with_languages = question_for().prompt.splitlines(), question_for(languages=codes).prompt.splitlines()
    [added] = [line for line in with_languages if line not in plain]
    assert added.endswith(": de-DE, zh-Hant-TW, es-419, ja.")
    assert with_languages[:6] == plain[:6] and with_languages[7:] == plain[6:]


def test_examples_in_further_languages_are_kept_up_to_the_limit():
    examples = [f"Bill {letter * 6}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    found = expand(LESSON, [], lambda _: json.dumps({"examples": examples}), languages=["de", "fr", "ja", "es"])
    assert found.examples == tuple(examples[:MAX_EXAMPLES])


def test_a_given_when_is_kept():
    assert expanded(JSON, Lesson("a", LESSON.text, when="billing clients")).when == "billing clients"


def test_a_complaint_is_recognised_but_an_instruction_is_never_taken_for_one():
    assert expanded('{"examples": [], "instruction": false}', Lesson("a", "That was awful!")).instruction is False
    assert expanded('{"examples": [], "instruction": false}') is None
    assert expanded('{"examples": [], "instruction": false}', Lesson("a", "Keep it short")) is None
    assert expanded(json.dumps({**GOOD, "instruction": False})) == EXPECTED


def test_a_capable_models_expansions_pass_the_screen():
    suite = Path(__file__).parents[2] / "benchmarks/suites/workplace"
    lessons, answers = (
        (suite / name).read_text("utf-8").splitlines() for name in ("lessons.jsonl", "expansions.jsonl")
    )
    for row, answer in zip(map(json.loads, lessons), answers, strict=True):
        assert len(expanded(answer, Lesson("a", row["lesson"]), row["trigger"]).examples) >= 6, row["id"]


PIECES = st.text() | st.sampled_from(
    [*'{}[]",:\n\\', '"examples": [', '"when":', "\\ud800", "\\u0000", "x" * 600, JSON]
)


@quick
@given(st.lists(PIECES).map("".join))
def test_any_answer_gives_nothing_or_something_storable(answer):
    found = expanded(answer) or Expansion()
    details = {"when": found.when, "examples": found.examples, "near_misses": found.near_misses}
    assert lesson_fields(**details).given() == details


@quick
@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=50), unique=True))
def test_any_examples_come_back_from_json(examples):
    assert read_answer(json.dumps({"examples": examples}), Expansion).examples == tuple(examples)


def test_an_answer_cut_anywhere_gives_only_whole_examples():
    for end in range(len(JSON)):
        examples = (read_answer(JSON[:end], Expansion) or Expansion()).examples
        assert examples == EXPECTED.examples[: len(examples)]


class Verdict(BaseModel):
    number: int = Field(ge=1)
    outcome: Literal["followed", "not_relevant"]


class Review(BaseModel):
    """An answer with every kind of field that a task may have."""

    lasting: bool
    title: str | None = None
    picked: tuple[int, ...] = ()
    verdicts: tuple[Verdict, ...] = ()


REVIEW = Review(lasting=False, picked=(2, 11), verdicts=(Verdict(number=1, outcome="not_relevant"),))
REVIEW_JSON = REVIEW.model_dump_json()


def test_a_schema_is_closed_requires_every_field_and_has_no_references_defaults_or_bounds():
    def closed(**fields):
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}

    verdict = closed(number={"type": "integer"}, outcome={"type": "string", "enum": ["followed", "not_relevant"]})
    assert answer_schema(Review) == closed(
        lasting={"type": "boolean"},
        title={"anyOf": [{"type": "string"}, {"type": "null"}]},
        picked={"type": "array", "items": {"type": "integer"}},
        verdicts={"type": "array", "items": verdict},
    )


@pytest.mark.parametrize(
    "answer",
    [
        REVIEW_JSON,
        REVIEW.model_dump_json(indent=2).replace("11", "11,"),
        f'{{"answer": {REVIEW_JSON}}}',
        REVIEW_JSON[:-2] + ', {"number": 2, "outco',
        REVIEW_JSON.replace("not_relevant", "Not relevant").replace("false", '"No"').replace("picked", "Picked"),
        REVIEW_JSON.replace("}]", '}, {"number": 0, "outcome": "followed"}, {"number": 3, "outcome": "maybe"}]'),
        'Lasting: no.\nPicked: 2, 11\nVerdicts:\n- {"number": 1, "outcome": "not_relevant"}',
    ],
    ids=range(7),
)
def test_any_answer_class_is_read_as_leniently(answer):
    assert read_answer(answer, Review) == REVIEW


@pytest.mark.parametrize("answer", ['{"picked": [1]}', '{"lasting": "perhaps"}', "{}", "No idea."])
def test_an_answer_without_a_field_that_has_no_default_is_refused(answer):
    assert read_answer(answer, Review) is None


def test_a_number_that_was_cut_short_is_left_out():
    assert read_answer('{"lasting": true, "picked": [2, 1', Review).picked == (2,)


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from([*Review.model_fields, "number"]), inner),
)


@quick
@given(st.dictionaries(st.sampled_from(list(Review.model_fields)), JSON_VALUES), st.integers(0, 3))
def test_reading_never_raises_whatever_the_fields_hold(fields, cut):
    text = json.dumps(fields)
    assert isinstance(read_answer(text[: len(text) - cut], Review), Review | None)
