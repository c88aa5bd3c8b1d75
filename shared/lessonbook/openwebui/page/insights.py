"""The admins' routes: insights, health, and their say over the task models."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from pydantic import BaseModel

from lessonbook.app.context import Context, current_settings
from lessonbook.app.insights.health_checks import host_findings, setup_findings
from lessonbook.app.insights.health_report import store_report
from lessonbook.app.insights.trust import read_insights
from lessonbook.app.jobs.aptitude import overrule_aptitude, repeat_aptitude_test
from lessonbook.app.jobs.model_calls import failing_models, probe_model, retry_now
from lessonbook.app.jobs.providers import TaskModels, routes_finding
from lessonbook.app.sharing.access import require_admin
from lessonbook.errors import ModelError
from lessonbook.openwebui.background import HostTaskModels
from lessonbook.openwebui.functions.valves import FilterValves
from lessonbook.openwebui.host.calls import host_setup, looks_replicated
from lessonbook.openwebui.host.functions import filter_valves, saved_versions
from lessonbook.openwebui.page.visit import ThisVisit, Visit
from lessonbook.records.actors import Actor
from lessonbook.records.checks import Name
from lessonbook.records.health import HostSetup
from lessonbook.records.jobs import Overrule
from lessonbook.records.privacy import redact
from lessonbook.scoring.lift import MIN_TRIAL_CHATS

_PROBE_WAIT_SECONDS = 10


class TestedModel(BaseModel):
    model: Name
    task: Name


class Overruling(TestedModel):
    overrule: Overrule


async def page_insights(visit: ThisVisit) -> dict[str, Any]:
    found = asdict(await visit.run(lambda context: read_insights(context, visit.actor)))
    lift = {**found["lift"], "holdout": found.pop("holdout"), "chats_needed": MIN_TRIAL_CHATS}
    return {**found, "lift": lift}


def health_report(
    context: Context,
    actor: Actor,
    embedder: dict[str, Any] | None,
    versions: dict[str, str],
    replicated: bool = False,
    setup: HostSetup | None = None,
    models: TaskModels | None = None,
) -> dict[str, Any]:
    """`versions` are those of the functions that are turned on."""
    report = store_report(context, actor) | {
        "replicated": replicated,
        "filter_on": "filter_lessons.py" in versions,
        "embedder": embedder and {**embedder, "problem": redact(embedder["problem"], current_settings(context))},
        "versions": versions,
    }
    findings = [*host_findings(report), *setup_findings(setup or HostSetup())]
    with suppress(ModelError):  # The host cannot list its models, which the other checks report.
        findings += [routes_finding(context, models, actor)] if models else []
    warnings = [f"{one.detail} {one.fix}" for one in findings if one.state != "ok"]
    return {**report, "findings": [asdict(one) for one in findings], "warnings": warnings}


async def page_health(visit: ThisVisit) -> dict[str, Any]:
    require_admin(visit.actor)  # Before the embedder is asked.
    app, valves = visit.request.app, await filter_valves() or FilterValves()
    embedder = await visit.chooser.embedder_state(app, valves.time_budget_ms / 1000)
    of_host = embedder, await saved_versions(), looks_replicated(), await host_setup(app)
    models = HostTaskModels(app, visit.request, visit.actor.id)

    def report(context: Context) -> dict[str, Any]:
        return health_report(context, visit.actor, *of_host, models)

    return await visit.run(report)


async def _health_after(visit: Visit, change: Callable[[Context], None]) -> dict[str, Any]:
    await visit.run(change)
    visit.wake()
    return await page_health(visit)


async def _retry_models(visit: Visit) -> None:
    models, admin = HostTaskModels(visit.request.app, visit.request, visit.actor.id), visit.actor

    def probe(model: str, context: Context) -> None:
        if not models.reason_not_to_test(admin.id, model):
            probe_model(context, models, admin, model)

    failing = await visit.run(failing_models)
    for model in failing:
        visit.runtime.run_in_background(f"probe {model}", partial(probe, model))
    await asyncio.gather(*(visit.runtime.wait_for_background(f"probe {one}", _PROBE_WAIT_SECONDS) for one in failing))
    visit.wake()


async def _retry_vectors(visit: Visit) -> None:
    await visit.chooser.catch_up(visit.request.app)
    await visit.runtime.wait_for_background("embed", _PROBE_WAIT_SECONDS)


async def page_retry(visit: ThisVisit) -> dict[str, Any]:
    await visit.run(lambda context: retry_now(context, visit.actor))
    await asyncio.gather(_retry_models(visit), _retry_vectors(visit))
    return await page_health(visit)


async def page_retest(visit: ThisVisit, chosen: TestedModel) -> dict[str, Any]:
    return await _health_after(
        visit, lambda context: repeat_aptitude_test(context, visit.actor, chosen.model, chosen.task)
    )


async def page_overrule(visit: ThisVisit, chosen: Overruling) -> dict[str, Any]:
    return await _health_after(
        visit, lambda context: overrule_aptitude(context, visit.actor, chosen.model, chosen.task, chosen.overrule)
    )
