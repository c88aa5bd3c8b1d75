import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from lessonbook.errors import ModelError
from lessonbook.records.lessons import Lesson
from lessonbook.records.models import AptitudeResult, ModelRequest
from lessonbook.tasks.aptitude import AptitudeTest, run_aptitude_test
from lessonbook.tasks.expansion import EXPANSION_FIRST_LINE, expansion_prompt
from lessonbook.tasks.expansion_cases import EXPANSION_APTITUDE
from tests.support.aptitude import APT_EXPANSIONS, apt_answer, expansion_case_of
from tests.support.provider import Call, Provider

CASES = {case.name: case for case in EXPANSION_APTITUDE.cases}
RESULTS = Path(__file__).parents[2] / "benchmarks/results"


@dataclass
class EchoCase:
    name: str

    def fault(self, ask):
        return None if ask(ModelRequest("echo", self.name, 10)) == self.name else f"Missed {self.name}."


@pytest.mark.parametrize(
    ("known", "expected"),
    [
        ("abcd", AptitudeResult(True, 3, 3)),
        ("acd", AptitudeResult(True, 3, 4, ("Missed b.",))),
        ("ab", AptitudeResult(False, 2, 4, ("Missed c.", "Missed d."))),
        ("cd", AptitudeResult(False, 0, 2, ("Missed a.", "Missed b."))),
    ],
)
def test_a_test_stops_as_soon_as_its_outcome_is_sure(known, expected):
    asked = []

    def ask(question):
        asked.append(question.prompt)
        return question.prompt if question.prompt in known else ""

    assert run_aptitude_test(AptitudeTest("echo", 1, tuple(map(EchoCase, "abcd")), 3), ask) == expected
    assert asked == list("abcd")[: expected.total]


def test_a_providers_error_is_not_taken_for_a_failure():
    def refuses(_):
        raise ModelError("Out of credit.", 402)

    with pytest.raises(ModelError):
        run_aptitude_test(EXPANSION_APTITUDE, refuses)


@pytest.mark.parametrize("name", CASES)
def test_a_capable_model_gets_every_case_right_in_one_call(name):
    asked = []
    assert CASES[name].fault(lambda question: asked.append(question) or apt_answer(question.prompt)) is None
    [question] = asked
    assert question.prompt.startswith(EXPANSION_FIRST_LINE)


def fault_with(name, **changes):
    return CASES[name].fault(lambda _: json.dumps(APT_EXPANSIONS[name] | changes))


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("parcels", {"when": "International shipments", "near_misses": []}),
        (
            "parcels",
            {"examples": ["ship to bergen", "norway postage for a 2 kg box", "A client in Oslo wants two. Go"]},
        ),
        ("parcels", {"near_misses": ["Send an email to Oslo", "Send money to Norway", "Ship from Norway to Bergen"]}),
        ("recipes", {"when": "Cooking or baking instructions with measurements"}),
        ("recipes", {"near_misses": ["How do I make a budget?", "How long do I bake a potato?", "Convert 5 cups"]}),
        ("German", {"when": "writing rejection letters to job applicants"}),
        ("complaint", {"when": "", "examples": [], "near_misses": []}),
    ],
)
def test_other_valid_answers_are_right_too(name, changes):
    assert fault_with(name, **changes) is None


STATEMENTS = ["The recipe uses flour.", "A cake needs eggs.", "Use grams when baking", "This soup serves four."]
REWORDINGS = ["Bake banana bread", "Vegan banana bread recipe", "Banana bread with walnuts, please"]
ENGLISH = APT_EXPANSIONS["German"]["examples"][-3:]


@pytest.mark.parametrize(
    ("name", "changes", "fault"),
    [
        ("recipes", {"examples": []}, "no usable examples"),
        ("recipes", {"examples": STATEMENTS}, "statements"),
        ("recipes", {"examples": REWORDINGS}, "only reworded"),
        ("recipes", {"near_misses": ["How do I make carrot cake?", "A recipe for rye bread"]}, "near misses"),
        ("recipes", {"near_misses": ["How much milk goes in this batter?"]}, "near misses"),
        ("recipes", {"when": "making banana bread"}, "kind of request"),
        ("recipes", {"when": "after a mistake"}, "kind of request"),
        ("parcels", {"examples": APT_EXPANSIONS["recipes"]["examples"]}, "does not apply"),
        ("parcels", {"near_misses": ["Ship a chair to Bergen", "Post a parcel to Tromsø"]}, "near misses"),
        ("German", {"examples": ENGLISH}, "language"),
        ("complaint", {"instruction": True}, "only complains"),
    ],
)
def test_a_harmful_answer_is_a_fault_that_says_what_was_wrong(name, changes, fault):
    assert fault in fault_with(name, **changes)


@pytest.mark.parametrize("size", ["360M", "1.7B"])
def test_the_small_models_whose_expansions_do_not_help_fail(size):
    lines = (RESULTS / f"aptitude_HuggingFaceTB-SmolLM2-{size}-Instruct.jsonl").read_text("utf-8").splitlines()
    answers = {
        expansion_case_of(row["request"]["messages"][-1]["content"]): row["answer"] for row in map(json.loads, lines)
    }
    assert not run_aptitude_test(
        EXPANSION_APTITUDE, lambda question: answers[expansion_case_of(question.prompt)]
    ).passed


def test_the_scripted_provider_passes_by_default_and_tells_cases_from_real_expansions():
    def call_with(prompt):
        return Call({"model": "alpha", "messages": [{"role": "user", "content": prompt}]})

    with Provider() as provider:

        def passes():
            return run_aptitude_test(
                EXPANSION_APTITUDE, lambda asked: provider.answer(call_with(asked.prompt)).text
            ).passed

        assert passes()
        provider.aptitude = lambda call: "No idea."
        assert not passes()
    assert {call.kind for call in provider.calls} == {"aptitude"}
    assert call_with(expansion_prompt(Lesson("a", "Invoices are in EUR."), [])).kind == "expansion"
