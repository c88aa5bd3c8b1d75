import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessonbook.records.checks import checked_text, checked_texts
from lessonbook.records.lessons import Lesson
from lessonbook.records.limits import MAX_EXAMPLE_CHARS, MAX_EXAMPLES, MAX_WHEN_CHARS
from lessonbook.tasks.expansion import EXPANSION_FIRST_LINE, Expansion, expand, parse_expansion

LESSON = Lesson("a", "Invoices are in EUR.")
GOOD = {
    "when": "preparing an invoice",
    "examples": ["Bill ACME for March", 'Invoice for the "Nova" workshop', "Schreib eine Rechnung für Müller"],
    "near_misses": ["What is the euro worth?"],
}
JSON = json.dumps(GOOD)
EXPECTED = Expansion(GOOD["when"], tuple(GOOD["examples"]), tuple(GOOD["near_misses"]))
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
        json.dumps({"when": "cooking", "examples": ["Boil an egg", "Bake some bread", "Fry onions"]}),
        '{"examples": ' + "[" * 50_000,
    ],
    ids=range(8),
)
def test_a_useless_answer_is_refused(answer):
    assert expanded(answer) is None


def test_the_model_gets_one_user_message_with_the_lesson_and_its_trigger():
    seen = []
    expand(LESSON, ["Make an invoice"], lambda messages: seen.extend(messages) or "")
    [message] = seen
    assert message["role"] == "user"
    assert message["content"].startswith(EXPANSION_FIRST_LINE)
    assert LESSON.text in message["content"] and "Make an invoice" in message["content"]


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
    assert checked_text(found.when, "when", MAX_WHEN_CHARS, blank=True) == found.when
    for texts in (found.examples, found.near_misses):
        assert checked_texts(texts, "texts", MAX_EXAMPLES, MAX_EXAMPLE_CHARS) == texts


@quick
@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=50), unique=True))
def test_any_examples_come_back_from_json(examples):
    assert parse_expansion(json.dumps({"examples": examples})).examples == tuple(examples)


def test_an_answer_cut_anywhere_gives_only_whole_examples():
    for end in range(len(JSON)):
        examples = parse_expansion(JSON[:end]).examples
        assert examples == EXPECTED.examples[: len(examples)]
