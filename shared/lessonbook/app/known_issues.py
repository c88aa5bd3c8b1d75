"""Reads each model's latest failures, for the warnings that follow from them."""

from collections.abc import Container

from lessonbook.app.context import Transaction
from lessonbook.records.actors import Actor, Audience
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.ratings import KnownIssue
from lessonbook.scoring.known_issues import MAX_KNOWN_ISSUES, standing_issues
from lessonbook.store.signs import latest_signs, signed_places


def _latest_issues(
    tx: Transaction, model: str, domain: str, reporter: str | None, reporters: Container[str] | None
) -> list[KnownIssue]:
    since = tx.now - tx.settings.half_life_days * SECONDS_PER_DAY
    signs = latest_signs(tx.connection, model, domain, since, reporter)
    return standing_issues(signs, tx.settings.known_issue_threshold, model, domain, reporters)


def known_issues_for(tx: Transaction, actor: Actor, model: str, domain: str) -> list[KnownIssue]:
    """The warnings for this actor's next prompt. An audience gets only those that are for everyone."""
    own = [] if isinstance(actor, Audience) else [actor.account]
    return _latest_issues(tx, model, domain, next(iter(own), None), own)[:MAX_KNOWN_ISSUES]


def all_known_issues(tx: Transaction) -> list[KnownIssue]:
    """Every model's warnings, for admins: those that only one person sees too."""
    return [issue for place in signed_places(tx.connection) for issue in _latest_issues(tx, *place, None, None)]
