"""The page's routes for whether lessons work: the answers of Insights, replays, and overruling a check."""

from dataclasses import asdict
from typing import Annotated, Any

from pydantic import BaseModel, Field

from lessonbook.app.checks.check import overrule_checks
from lessonbook.app.checks.replay import ReplayPlan, list_replays, plan_replay
from lessonbook.app.checks.replay_runs import (
    MAX_REPLAYED_MODELS,
    choose_judge,
    first_run_of,
    replay_progress,
    start_replay,
    stop_replay,
    within_own_providers,
)
from lessonbook.app.context import Context
from lessonbook.app.insights.proof import UNUSED_AFTER_DAYS, read_proof
from lessonbook.errors import NotAllowedError
from lessonbook.openwebui.background import HostTaskModels
from lessonbook.openwebui.dialogs.flagging import show_findings
from lessonbook.openwebui.host.calls import reply_emitter, usable_models
from lessonbook.openwebui.page.browsing import lesson_card, related_card
from lessonbook.openwebui.page.explaining import page_reply
from lessonbook.openwebui.page.visit import ThisVisit, Visit
from lessonbook.records.checks import Flag, Name


class CheckOverruling(BaseModel):
    reply: Name
    id: Name
    fine: Flag = True


class ReplayChoice(BaseModel):
    models: Annotated[list[Name], Field(min_length=1, max_length=MAX_REPLAYED_MODELS)]
    id: Name | None = None  # of the one lesson to try
    resume: Flag = True


class AgreedReplay(ReplayChoice):
    calls: Annotated[int, Field(strict=True, ge=1)]  # the most that the user has agreed to


async def page_proof(visit: ThisVisit) -> dict[str, Any]:
    proof = await visit.run(lambda context: read_proof(context, visit.actor))

    def with_cards(part: Any) -> dict[str, Any]:
        return {
            **asdict(part),
            "lessons": [{**asdict(row), "lesson": related_card(row.lesson)} for row in part.lessons],
        }

    neglected = {
        why: {**vars(found), "lessons": [lesson_card(visit.actor, view) for view in found.lessons]}
        for why, found in proof.neglected.items()
    }
    parts = {"repeats": with_cards(proof.repeats), "following": with_cards(proof.following), "neglected": neglected}
    return {
        **parts,
        "book": vars(proof.book),
        "summary": proof.summary,
        "check": proof.check,
        "unused_days": UNUSED_AFTER_DAYS,
    }


async def page_fine(visit: ThisVisit, said: CheckOverruling) -> dict[str, Any]:
    checks = await visit.run(lambda context: overrule_checks(context, visit.actor, said.reply, [said.id], said.fine))
    shown = await page_reply(visit, said.reply)
    if shown["chat_id"]:
        emit = await reply_emitter(visit.actor.id, shown["chat_id"], said.reply)
        await show_findings(emit, sum(check.flagged for check in checks))
    return shown


async def page_replays(visit: ThisVisit, id: Name | None = None) -> dict[str, Any]:
    """The answers are given only for the one lesson with that `id`."""
    progress = await visit.run(lambda context: replay_progress(context, visit.actor))
    rows = [
        {
            "lesson": related_card(lesson),
            "replays": [
                {
                    **{name: getattr(one, name) for name in ("model", "judge", "at", "result")},
                    "answered": all(trial.answer is not None for trial in one.trials),
                    "trials": [asdict(trial) for trial in one.trials if id],
                }
                for one in replays
            ],
        }
        for lesson, replays in await visit.run(lambda context: list_replays(context, visit.actor))
        if id in (None, lesson.id)
    ]
    return {"lessons": rows, "progress": vars(progress), "most_models": MAX_REPLAYED_MODELS}


async def _planned(visit: Visit, choice: ReplayChoice) -> tuple[ReplayPlan, str, bool]:
    """With its judge, and whether that has yet to be tested."""
    actor, models = visit.actor, list(dict.fromkeys(choice.models))
    if refused := set(models) - set(await usable_models(visit.request, actor.id)):
        raise NotAllowedError(f"{min(refused)} is not one of the models that you may use.")
    host = HostTaskModels(visit.request.app, visit.request, actor.id)

    def plan(context: Context) -> tuple[ReplayPlan, str, bool]:
        judge, untested = choose_judge(context, host, actor, models)
        whole = plan_replay(context, actor, models, judge, choice.id, choice.resume)
        return within_own_providers(context, host, actor, whole), judge, untested

    return await visit.run(plan)


async def page_plan_replay(visit: ThisVisit, choice: ReplayChoice) -> dict[str, Any]:
    plan, judge, untested = await _planned(visit, choice)
    replays = first_run_of(plan)
    return {
        "calls": sum(replay.calls_left for replay in replays),
        "lessons": len({replay.lesson_id for replay in replays}),
        "more": len(replays) < len(plan.replays),
        "finished": len(plan.finished),
        "without_examples": plan.without_examples,
        "kept_private": plan.kept_private,
        "judge": judge,
        "judge_untested": untested,
    }


async def page_start_replay(visit: ThisVisit, agreed: AgreedReplay) -> dict[str, Any]:
    plan, _, _ = await _planned(visit, agreed)
    await visit.run(lambda context: start_replay(context, visit.actor, plan, agreed.calls))
    visit.wake()
    return await page_replays(visit)


async def page_stop_replay(visit: ThisVisit) -> dict[str, Any]:
    await visit.run(lambda context: stop_replay(context, visit.actor))
    return await page_replays(visit)
