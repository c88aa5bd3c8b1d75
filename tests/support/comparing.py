"""Scripted answers to the comparing task."""

import json
import re

from lessonbook.tasks.comparing import COMPARING_APTITUDE, COMPARING_FIRST_LINE


def is_comparing(prompt):
    return prompt.startswith(COMPARING_FIRST_LINE)


def pairs_answer(found):
    pairs = [{"new": low + 1, "other": high + 1, "finding": finding} for (low, high), finding in found.items()]
    return json.dumps({"pairs": pairs})


def apt_comparing(prompt):
    """The right answer if the prompt is an aptitude case, or else None."""
    cases = (case for case in COMPARING_APTITUDE.cases if is_comparing(prompt) and case.new[0] in prompt)
    return next((pairs_answer(case.right) for case in cases), None)


def finding(contradicts=(), same=()):
    """A model that pairs the listed lessons which hold two words or phrases of one of these groups."""

    def answer(prompt):
        lines, found = re.findall(r"(?m)^\d+\. .*", prompt), {}
        for name, groups in (("contradicts", contradicts), ("same", same)):
            for group in groups:
                places = [at for at, line in enumerate(lines) if any(words in line for words in group)]
                found |= {(low, high): name for low in places for high in places if low < high}
        return pairs_answer(found)

    return answer
