"""The kind of task, told from the prompt."""

import pytest

from lessonbook.matching.domains import domain_of

PROMPTS = {
    "code": [
        "Write a Python function to parse dates",
        "why?\n```\nx = 1\n```",
        "Напиши функцию сортировки",
        "修复这段代码",
    ],
    "extraction": ["Extract dates from this contract", "提取发票日期", "Извлеки даты из договора"],
    "translation": ["Translate this summary into German", "Übersetze das bitte", "How do you say cat in Welsh?"],
    "summary": ["Summarise this:\nWe rewrote the Python API.", "Fasse den Text kurz zusammen", "この記事を要約して"],
    "maths": ["What is 17 * 23?", "Solve for x", "Berechne die Fläche", "What is 15% of 80?"],
    "writing": ["Draft an email to the landlord", "Escribe un poema", "写一首诗"],
    "general": [
        "hi",
        "",
        "What is the capital of Peru?",
        "What is the dress code?",
        "Is it due on 2030-01-05?",
        "What is the function of the liver?",
        "How do I solve a conflict with my boss?",
        "Is the first draft due today?",
    ],
}


@pytest.mark.parametrize(("domain", "prompt"), [(name, prompt) for name in PROMPTS for prompt in PROMPTS[name]])
def test_a_prompt_gets_its_domain(domain, prompt):
    assert domain_of(prompt) == domain


def test_a_short_follow_up_keeps_the_domain_and_a_new_request_does_not():
    previous = ["Write a poem", "Fix my SQL", "no, the other one"]
    assert domain_of("shorter, please", previous) == "code"
    assert domain_of("Now translate it", previous) == "translation"
    assert domain_of("Where should we go for a long weekend in spring, with two small children?", previous) == "general"


def test_only_the_ends_of_a_huge_prompt_are_read():
    filler = "lorem ipsum " * 50_000
    assert domain_of(f"{filler} translate {filler}") == "general"
    assert domain_of(f"{filler}{filler} Summarise the above.") == "summary"
