"""The admins' routes: insights, health, and their say over the task models."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel

from lessonbook.app.aptitude import overrule_aptitude, repeat_aptitude_test
from lessonbook.app.context import Context
from lessonbook.app.health import read_health
from lessonbook.app.insights import read_insights
from lessonbook.app.model_calls import retry_now
from lessonbook.openwebui.host import embedding_setup, looks_replicated
from lessonbook.openwebui.page.visit import ThisVisit, Visit
from lessonbook.records.actors import Actor
from lessonbook.records.checks import Name
from lessonbook.records.jobs import Overrule
from lessonbook.scoring.lift import MIN_TRIAL_CHATS
from lessonbook.version import __version__


class TestedModel(BaseModel):
    model: Name
    task: Name


class Overruling(TestedModel):
    overrule: Overrule


async def page_insights(visit: ThisVisit) -> dict[str, Any]:
    found = asdict(await visit.run(lambda context: read_insights(context, visit.actor)))
    lift = {**found["lift"], "holdout": found.pop("holdout"), "chats_needed": MIN_TRIAL_CHATS}
    return {**found, "lift": lift}


def health_report(context: Context, actor: Actor, embedder: str | None, replicated: bool) -> dict[str, Any]:
    health, store = read_health(context, actor), context.store
    versions = {**health.versions, "action_feedback.py": __version__}
    problem = health.embedder.get("problem", "") if health.embedder.get("name") == embedder else ""
    unexpanded = health.expansion_problem
    warnings = {
        "This host looks replicated, but the store is a SQLite file, so each replica keeps lessons of its own. "
        "Point LESSONBOOK_DATABASE_URL at PostgreSQL.": replicated and store.sqlite,
        "The Filter has not run yet. Turn it on for your models.": "filter_lessons.py" not in versions,
        "The pasted files are of different versions. Update the older ones.": len(set(versions.values())) > 1,
        f"Lessons match on words only. {problem or 'The host has no embedder.'}": problem or not embedder,
        f"Some lessons have no examples yet, and are found in fewer wordings. {unexpanded}": unexpanded,
    }
    models = [
        {
            **vars(state),
            "aptitudes": [{**asdict(one), "apt": one.apt, "testing": one in health.testing} for one in aptitudes],
        }
        for state, aptitudes in health.task_models
    ]
    return {
        **{name: value for name, value in vars(health).items() if name != "testing"},
        "store": {"kind": "sqlite" if store.sqlite else "postgresql", "location": store.location},
        "replicated": replicated,
        "embedder": {"name": embedder, "problem": problem} if embedder else None,
        "versions": versions,
        "task_models": models,
        "warnings": [warning for warning, holds in warnings.items() if holds],
    }


async def page_health(visit: ThisVisit) -> dict[str, Any]:
    setup, replicated = await embedding_setup(visit.request.app), looks_replicated()
    return await visit.run(lambda context: health_report(context, visit.actor, setup[0] if setup else None, replicated))


async def _health_after(visit: Visit, change: Callable[[Context], None]) -> dict[str, Any]:
    await visit.run(change)
    visit.wake()
    return await page_health(visit)


async def page_retry(visit: ThisVisit) -> dict[str, Any]:
    return await _health_after(visit, lambda context: retry_now(context, visit.actor))


async def page_retest(visit: ThisVisit, chosen: TestedModel) -> dict[str, Any]:
    return await _health_after(
        visit, lambda context: repeat_aptitude_test(context, visit.actor, chosen.model, chosen.task)
    )


async def page_overrule(visit: ThisVisit, chosen: Overruling) -> dict[str, Any]:
    return await _health_after(
        visit, lambda context: overrule_aptitude(context, visit.actor, chosen.model, chosen.task, chosen.overrule)
    )
