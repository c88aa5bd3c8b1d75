"""Scripted answers to the tasks of noticing and drafting."""

import json

from lessonbook.tasks.capture_cases import CAPTURE_APTITUDE
from lessonbook.tasks.noticing import noticing_prompt

NOTHING_NOTICED = json.dumps({"kind": "request"})
STANDS_ALONE = json.dumps({"stands_alone": True})
_APT_RULES = {
    "terse": "Members can keep a library book for 21 days.",
    "newer fact": "El envío es gratis a partir de 55 euros.",
    "in passing": "Our fire assembly point is the tennis court.",
}


def noticed(quote, rule, **fields):
    return json.dumps({"kind": "standing", "quote": quote, "rule": rule, **fields})


def drafted(rule="", **fields):
    return json.dumps({"stands_alone": False, "rule": rule, **fields})


def number_of(lesson, prompt):
    """The number under which the prompt shows a saved lesson, or 0."""
    lines = (line for line in prompt.splitlines() if line.startswith("Saved lesson") and lesson in line)
    return next((int(line.split()[2].rstrip(":")) for line in lines), 0)


def apt_noticing(prompt):
    """None if the prompt is not one of the aptitude test's."""
    for case in CAPTURE_APTITUDE.cases:
        if prompt == noticing_prompt(case.exchange, case.lessons):
            rule = _APT_RULES.get(case.name)
            return noticed(case.message, rule, contradicts=len(case.lessons)) if rule else NOTHING_NOTICED
    return None
