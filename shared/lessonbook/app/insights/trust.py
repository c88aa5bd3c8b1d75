"""What the ratings say about the models and the lessons. Counts only, and nobody's words."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated

from lessonbook.app.context import Context
from lessonbook.app.known_issues.warnings import all_known_issues
from lessonbook.app.sharing.access import require_admin
from lessonbook.records.actors import Actor
from lessonbook.records.checks import DISTINCT, Name, NameOrBlank, checks_arguments
from lessonbook.records.ratings import KnownIssue, Lift, Reply, Trust
from lessonbook.scoring.lift import lift_between
from lessonbook.scoring.trust import ModelRecord, best_trust, better_model, trust_table
from lessonbook.store.counts import store_counts, user_counts
from lessonbook.store.evidence import model_records
from lessonbook.store.ratings import ratings_by_day, trial_chats

ModelChoice = Annotated[tuple[NameOrBlank, ...], DISTINCT]


@dataclass(frozen=True)
class Insights:
    counts: dict[str, int]
    days: list[dict[str, int]]
    trust: list[Trust]
    issues: list[KnownIssue]
    lift: Lift
    holdout: float


def _rated_models(context: Context) -> dict[str, ModelRecord]:
    with context.reading() as tx:
        return model_records(tx.connection, tx.settings, tx.now)


@checks_arguments
def model_trust(context: Context, model: Name | None = None, domain: Name | None = None) -> list[Trust]:
    return trust_table(_rated_models(context), model, domain)


@checks_arguments
def most_trusted(context: Context, domain: Name | None = None, among: ModelChoice | None = None) -> Trust | None:
    return best_trust(_rated_models(context), domain, among)


def better_rated(context: Context, reply: Reply, among: Collection[str]) -> Trust | None:
    """The best of the models that are credibly better than the reply's at its kind of task."""
    return better_model(_rated_models(context), reply.model, reply.domain, among)


def list_known_issues(context: Context) -> list[KnownIssue]:
    with context.reading() as tx:
        return all_known_issues(tx)


def measure_lift(context: Context) -> Lift:
    with context.reading() as tx:
        return lift_between(**trial_chats(tx.connection))


def count_records(context: Context, actor: Actor) -> dict[str, int]:
    """Of the whole store for an admin, and otherwise of what reaches the actor."""
    with context.snapshot() as tx:
        return store_counts(tx.connection) if actor.is_admin else user_counts(tx.connection, actor.account)


def read_insights(context: Context, actor: Actor) -> Insights:
    require_admin(actor)
    with context.reading() as tx:
        days, holdout = ratings_by_day(tx.connection, tx.now), tx.settings.holdout
    counts = count_records(context, actor)
    return Insights(counts, days, model_trust(context), list_known_issues(context), measure_lift(context), holdout)
