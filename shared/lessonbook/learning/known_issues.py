"""Warnings about failures that a model keeps repeating on one kind of task."""

from sqlalchemy import select

from lessonbook.learning.replies import SECONDS_PER_DAY
from lessonbook.records.ratings import KnownIssue, Rating
from lessonbook.settings import Settings
from lessonbook.store.database import Connection
from lessonbook.store.rating_tables import SIGNS
from lessonbook.store.signs import latest_signs

MAX_KNOWN_ISSUES = 3
# So many up ratings since a failure was last seen wipe its count.
UPS_TO_CLEAR = 8

# What a model is told, by the kind of failure. An exception's type has no entry, and is shown bare.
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


def failure_in(rating: Rating) -> str:
    """The kind of failure that a rating reports, if it is one that a model can act on."""
    if rating.up:
        return ""
    if rating.reason in ISSUE_WORDING:
        return rating.reason
    return "ignored_lesson" if "ignored" in rating.verdicts.values() else ""


def _standing_issues(
    connection: Connection, settings: Settings, now: float, model: str, domain: str, user: str | None
) -> list[KnownIssue]:
    # Of each kind of failure, the signs since its count was last wiped: the ups before each, its reach and reporter.
    runs: dict[tuple[str, bool], list[tuple[int, str, str]]] = {}
    ups = 0
    since = now - settings.half_life_days * SECONDS_PER_DAY
    for kind, reach, reporter in latest_signs(connection, model, domain, since, user):
        if not kind:
            ups += 1
        else:
            run = runs.setdefault((kind, reach == "own"), [])
            if run and ups - run[-1][0] >= UPS_TO_CLEAR:
                run.clear()
            run.append((ups, reach, reporter))
    issues = []
    for (kind, words), run in runs.items():
        alone = len({reporter for _, _, reporter in run}) == 1
        count = sum(not alone or reach == "everyone" or user in (None, reporter) for _, reach, reporter in run)
        if count >= settings.known_issue_threshold and ups - run[-1][0] < UPS_TO_CLEAR:
            label, advice = ("repeated error", "") if words else ISSUE_WORDING.get(kind, (kind, ""))
            issues.append(KnownIssue(model, domain, label, count, advice))
    return sorted(issues, key=lambda issue: (-issue.count, issue.kind))


def known_issues(
    connection: Connection, settings: Settings, now: float, model: str, domain: str, user: str
) -> list[KnownIssue]:
    """The warnings for this person's next prompt. They never hold anyone's words."""
    return _standing_issues(connection, settings, now, model, domain, user)[:MAX_KNOWN_ISSUES]


def all_known_issues(connection: Connection, settings: Settings, now: float) -> list[KnownIssue]:
    """Every model's warnings, for admins: those that only one person sees too."""
    places = select(SIGNS.c.model, SIGNS.c.domain).distinct().order_by(SIGNS.c.model, SIGNS.c.domain)
    return [
        issue
        for model, domain in connection.execute(places).all()
        for issue in _standing_issues(connection, settings, now, model, domain, None)
    ]
