"""Reads each model's latest failures, for the warnings that follow from them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lessonbook.app.context import Transaction
from lessonbook.matching.past_errors import error_line
from lessonbook.matching.selection import Reader
from lessonbook.records.actors import Actor, Audience
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.ratings import ErrorRecord, KnownIssue
from lessonbook.scoring.known_issues import MAX_KNOWN_ISSUES, habit_issue, kind_of_error, standing_issues
from lessonbook.store.checks import habits_by_model
from lessonbook.store.cues import muted_lessons
from lessonbook.store.error_log import own_errors
from lessonbook.store.lessons import get_lessons
from lessonbook.store.model_outcomes import failing_domains, latest_signs, signed_places

_ERRORS_QUOTED_FROM = 100


def _signs_since(tx: Transaction) -> float:
    return tx.now - tx.settings.half_life_days * SECONDS_PER_DAY


def quoted_error(tx: Transaction, actor: Actor, error: ErrorRecord, projects: Sequence[str]) -> str:
    """With its fix, unless that became a lesson which this actor does not get here and now."""
    if error.lesson_id and (lesson := get_lessons(tx.connection, [error.lesson_id]).get(error.lesson_id)):
        muted = muted_lessons(tx.connection, actor.person) if actor.person else ()
        reader = Reader(actor, [error.model], muted, tx.settings, now=tx.now, projects=projects)
        if lesson.status != "active" or reader.objection(lesson):
            error = replace(error, resolution="")
    return error_line(error)


def _issues_in(tx: Transaction, actor: Actor, model: str, domain: str, projects: Sequence[str]) -> list[KnownIssue]:
    own = [] if isinstance(actor, Audience) else [actor.account]

    def latest_of(kind: str) -> str:
        """An error's words go only to the caller who logged it."""
        errors = (
            one for user in own for one in own_errors(tx.connection, model, domain, _ERRORS_QUOTED_FROM, user, projects)
        )
        error = next((one for one in errors if kind_of_error(one) == kind), None)
        return f"last seen in {domain} as {quoted_error(tx, actor, error, projects)}" if error else ""

    signs = latest_signs(tx.connection, model, domain, _signs_since(tx), next(iter(own), None), projects)
    return standing_issues(signs, tx.settings.known_issue_threshold, model, domain, own, latest_of)


def known_issues_for(
    tx: Transaction, actor: Actor, model: str, domain: str, projects: Sequence[str] = (), tools: Sequence[str] = ()
) -> list[KnownIssue]:
    """The warnings for this actor's next prompt. An audience gets only those that are for everyone."""
    domains = dict.fromkeys([domain, *(failing_domains(tx.connection, model, tools) if tools else ())])
    return [issue for name in domains for issue in _issues_in(tx, actor, model, name, projects)][:MAX_KNOWN_ISSUES]


def all_known_issues(tx: Transaction) -> list[KnownIssue]:
    """Every model's warnings, for admins: those that only one person sees too."""
    issues = []
    for model, domain in signed_places(tx.connection):
        signs = latest_signs(tx.connection, model, domain, _signs_since(tx), None)
        issues += standing_issues(signs, tx.settings.known_issue_threshold, model, domain, None)
    habits = habits_by_model(tx.connection, tx.settings.known_issue_threshold) if tx.settings.check != "off" else ()
    return [*issues, *(habit_issue(model, "any", count) for model, count in habits if model)]


def with_habit(issues: Sequence[KnownIssue], habits: Mapping[str, int], model: str, domain: str) -> list[KnownIssue]:
    """`habits` are those of the lessons that the prompt gets."""
    first = [habit_issue(model, domain, sum(habits.values()))] if habits else []
    return [*first, *issues][:MAX_KNOWN_ISSUES]
