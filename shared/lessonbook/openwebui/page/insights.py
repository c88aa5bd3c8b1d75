"""The admins' routes: insights, health, and their say over the task models."""

import asyncio
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from pydantic import BaseModel

from lessonbook.app.aptitude import overrule_aptitude, repeat_aptitude_test
from lessonbook.app.context import Context
from lessonbook.app.findings import host_findings, setup_findings
from lessonbook.app.health import store_report
from lessonbook.app.insights import read_insights
from lessonbook.app.model_calls import failing_models, probe_model, retry_now
from lessonbook.openwebui.background import HostTaskModels
from lessonbook.openwebui.host import active_filter, embedding_setup, filter_is_on, host_setup, looks_replicated
from lessonbook.openwebui.page.visit import ThisVisit, Visit
from lessonbook.records.actors import Actor
from lessonbook.records.checks import Name
from lessonbook.records.health import HostSetup
from lessonbook.records.jobs import Overrule
from lessonbook.scoring.lift import MIN_TRIAL_CHATS
from lessonbook.version import __version__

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
    embedder: str | None,
    replicated: bool,
    setup: HostSetup | None = None,
    filter_on: bool = True,
) -> dict[str, Any]:
    report = store_report(context, actor)
    seen = report["embedder"] if report["embedder"].get("name") == embedder else {"name": embedder, "problem": ""}
    report |= {
        "replicated": replicated,
        "filter_on": filter_on,
        "embedder": seen if embedder else None,
        "versions": {**report["versions"], "action_feedback.py": __version__},
    }
    findings = [*host_findings(report), *setup_findings(setup or HostSetup())]
    warnings = [f"{one.detail} {one.fix}" for one in findings if one.state != "ok"]
    return {**report, "findings": [asdict(one) for one in findings], "warnings": warnings}


async def page_health(visit: ThisVisit) -> dict[str, Any]:
    app = visit.request.app
    embedding, setup, filter_on = await embedding_setup(app), await host_setup(app), await filter_is_on()
    embedder, replicated = embedding[0] if embedding else None, looks_replicated()
    return await visit.run(lambda context: health_report(context, visit.actor, embedder, replicated, setup, filter_on))


async def _health_after(visit: Visit, change: Callable[[Context], None]) -> dict[str, Any]:
    await visit.run(change)
    visit.wake()
    return await page_health(visit)


async def _retry_models(visit: Visit) -> None:
    models, admin = HostTaskModels(visit.request.app, visit.request, visit.actor.id), visit.actor

    def probe(model: str, context: Context) -> None:
        if not models.reason_not_to_test(admin.id, model):
            probe_model(context, admin, model, partial(models.ask, admin.id, model))

    failing = await visit.run(failing_models)
    for model in failing:
        visit.runtime.run_in_background(f"probe {model}", partial(probe, model))
    await asyncio.gather(*(visit.runtime.wait_for_background(f"probe {one}", _PROBE_WAIT_SECONDS) for one in failing))
    visit.wake()


async def _retry_embedder(app: Any) -> None:
    lessons_filter, _ = await active_filter(app, "")
    if retry_embedder := getattr(lessons_filter, "retry_embedder", None):
        await retry_embedder(app)


async def page_retry(visit: ThisVisit) -> dict[str, Any]:
    await visit.run(lambda context: retry_now(context, visit.actor))
    await asyncio.gather(_retry_models(visit), _retry_embedder(visit.request.app))
    return await page_health(visit)


async def page_retest(visit: ThisVisit, chosen: TestedModel) -> dict[str, Any]:
    return await _health_after(
        visit, lambda context: repeat_aptitude_test(context, visit.actor, chosen.model, chosen.task)
    )


async def page_overrule(visit: ThisVisit, chosen: Overruling) -> dict[str, Any]:
    return await _health_after(
        visit, lambda context: overrule_aptitude(context, visit.actor, chosen.model, chosen.task, chosen.overrule)
    )
