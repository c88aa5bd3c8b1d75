"""Scripted answers to the tasks of checking a reply."""

import json
import re

from lessonbook.tasks.checking import MISUSE_FIRST_LINE
from lessonbook.tasks.checking_cases import CHECKING_APTITUDE


def checked(*verdicts, quote=""):
    checks = ({"should": "what the rule says", "says": quote, "verdict": verdict} for verdict in verdicts)
    return json.dumps({f"rule_{number}": check for number, check in enumerate(checks, 1)})


def material_of(prompt):
    """What the prompt puts before the checker, by label."""
    parts = re.findall(r'([A-Z][\w ]+): ("(?:[^"\\]|\\.)*")', prompt.rpartition("\n")[2])
    return {label: json.loads(text) for label, text in parts}


def judged_by_words(prompt):
    """A checker that knows only numbers: a reply follows a rule if it has the rule's, and breaks it with another."""
    material = material_of(prompt)
    said = set(re.findall(r"\d+", material["Reply"]))
    rules = [set(re.findall(r"\d+", text)) for label, text in material.items() if label.startswith("Rule")]
    if prompt.startswith(MISUSE_FIRST_LINE):
        quote = min(said & rules[0], default="")
        return json.dumps({"quote": quote, "verdict": "misapplied" if quote else "left_out"})
    verdicts = ("not_relevant" if not (said and rule) else "followed" if said & rule else "broken" for rule in rules)
    return checked(*verdicts, quote=min(said, default=""))


def apt_checking(prompt):
    """None if the prompt is not one of the aptitude test's."""
    for case in CHECKING_APTITUDE.cases:
        if material_of(prompt).get("Reply") == case.reply:
            found = dict.fromkeys(case.broken, "broken") | dict.fromkeys(case.followed, "followed")
            return checked(*(found.get(lesson.id, "not_relevant") for lesson in case.lessons))
    return None
