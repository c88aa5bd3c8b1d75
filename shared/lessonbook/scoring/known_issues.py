"""Warnings about failures that a model keeps repeating on one kind of task."""

from collections.abc import Callable, Container, Iterable

import regex

from lessonbook.records.lessons import NOBODY
from lessonbook.records.ratings import SIGN_NAME, ErrorRecord, KnownIssue, Rating, Sign

MAX_KNOWN_ISSUES = 3
# So many up ratings since a failure was last seen wipe its count.
UPS_TO_CLEAR = 8

# What a model is told, by the kind of failure. An exception's type has no entry.
ISSUE_WORDING = {
    "dont_like_the_style": ("disliked style", "write plainly, in the tone of the request"),
    "too_verbose": ("too verbose", "keep it short"),
    "not_helpful": ("not helpful", "answer the question directly and concretely"),
    "not_factually_correct": ("factual errors", "check facts, and say when you are unsure"),
    "didnt_fully_follow_instructions": ("missed instructions", "follow every part of the request"),
    "refused_when_it_shouldnt_have": ("needless refusals", "help with harmless requests"),
    "being_lazy": ("incomplete work", "do the whole task, with no placeholders"),
    "ignored_lesson": ("ignored lessons", "follow each lesson that applies"),
    "cut_off": ("cut off at the length limit", "be brief enough to finish"),
    "bad_tool_call": ("malformed tool calls", "call only listed tools, with valid JSON arguments"),
    "bad_json": ("invalid JSON", "return valid JSON in the requested shape"),
}


def habit_issue(model: str, domain: str, count: int) -> KnownIssue:
    """It points at the stressed lessons, since a warning holds nobody's words."""
    advice = "before you answer, check your answer against each rule under IMPORTANT"
    return KnownIssue(model, domain, "broken lessons", count, advice)


def kind_of_error(error: ErrorRecord) -> str:
    """Errors count as one kind if they have the same type or, lacking one, the same words."""
    if error.type:
        return error.type if regex.fullmatch(SIGN_NAME, error.type) else "Exception"
    return " ".join(error.message.casefold().split())[:120]


def failure_in(rating: Rating) -> str:
    """The kind of failure that a rating reports, if it is one that a model can act on."""
    if rating.up:
        return ""
    if rating.reason in ISSUE_WORDING:
        return rating.reason
    return "ignored_lesson" if "ignored" in rating.verdicts.values() else ""


def standing_issues(
    signs: Iterable[Sign],
    threshold: int,
    model: str,
    domain: str,
    reporters: Container[str] | None,
    detail: Callable[[str], str] = lambda kind: "",
) -> list[KnownIssue]:
    """From a model's signs, oldest first. What one person alone reported counts if they are among `reporters`.

    What the store's owner reported counts for all.
    `detail` gives what may be said of a kind of error that has no wording of its own.
    """
    # Of each kind of failure, the signs since its count was last wiped: the ups before each, and its reporter.
    runs: dict[tuple[str, bool], list[tuple[int, str]]] = {}
    ups = 0
    for kind, scope, reporter in signs:
        if not kind:
            ups += 1
        else:
            run = runs.setdefault((kind, scope == "own"), [])
            if run and ups - run[-1][0] >= UPS_TO_CLEAR:
                run.clear()
            run.append((ups, reporter))
    issues = []
    for (kind, words), run in runs.items():
        alone = len({reporter for _, reporter in run}) == 1
        count = sum(
            not alone or reporter == NOBODY or reporters is None or reporter in reporters for _, reporter in run
        )
        if count >= threshold and ups - run[-1][0] < UPS_TO_CLEAR:
            worded = ISSUE_WORDING.get(kind)
            label, advice = worded or ("repeated error" if words and not kind.isidentifier() else kind, detail(kind))
            issues.append(KnownIssue(model, domain, label, count, advice))
    return sorted(issues, key=lambda issue: (-issue.count, issue.kind))
