"""The page's routes for what a prompt would be given, why not some lesson, and the mending of that."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from lessonbook.app.context import Context
from lessonbook.app.injection.candidates import InjectionRequest
from lessonbook.app.injection.try_prompt import (
    Hindrance,
    LessonRemedy,
    PromptOutcome,
    apply_remedy,
    hindrance_of,
    try_prompt,
)
from lessonbook.app.lessons.browse import view_lessons_by_id
from lessonbook.errors import NotFoundError
from lessonbook.openwebui.host.calls import base_model_of
from lessonbook.openwebui.host.embedder import TRY_EMBED_SECONDS, host_embedder
from lessonbook.openwebui.host.functions import filter_user_valves, filter_valves, model_has_filter, turn_lessons_on
from lessonbook.openwebui.host.places import folders_of, place_of_folder
from lessonbook.openwebui.page.browsing import lesson_card
from lessonbook.openwebui.page.changing import changed_card
from lessonbook.openwebui.page.visit import ThisVisit, Visit
from lessonbook.records.checks import NameOrBlank, TrimmedText
from lessonbook.records.places import Place


class PromptTrial(BaseModel):
    prompt: Annotated[TrimmedText, Field(min_length=1)]
    model: NameOrBlank = ""
    project: NameOrBlank = ""
    id: NameOrBlank = ""  # of a lesson that was expected


class Mending(PromptTrial):
    remedy: Literal[LessonRemedy, "turn_on"]


async def _outcome_of(visit: Visit, request: InjectionRequest, lesson_id: str) -> PromptOutcome:
    """From the index that chats use, and with the Filter's valves as they are saved now."""

    def work(context: Context) -> PromptOutcome:
        return try_prompt(context, visit.chooser.index_of(context), request, lesson_id)

    valves, embedder = await filter_valves(), await host_embedder(visit.request.app, TRY_EMBED_SECONDS)
    return await visit.runtime.call(work, settings=valves and valves.settings(), embedder=embedder)


async def _general_hindrance(visit: Visit, has_filter: bool) -> Hindrance | None:
    if not has_filter:
        return Hindrance("Chats with this model get no lessons, because an admin has not turned the Filter on for it.")
    if not (await filter_user_valves(visit.actor.id)).get("enabled", True):
        return Hindrance("Your chats get no lessons, because you have turned them off.", "turn_on")
    return None


async def page_try(visit: ThisVisit, trial: PromptTrial) -> dict[str, Any]:
    app, actor = visit.request.app, visit.actor
    if trial.project and trial.project not in await folders_of(actor):
        raise NotFoundError("That is not one of your folders.")
    place = await place_of_folder(trial.project, actor.id) if trial.project else Place()
    models = trial.model, base_model_of(app, trial.model)
    request = InjectionRequest("", trial.prompt, place.readers(actor), *models, projects=list(place.folders))
    outcome = await _outcome_of(visit, request, trial.id)
    off = await _general_hindrance(visit, await model_has_filter(app, trial.model))
    views = await visit.run(lambda context: view_lessons_by_id(context, actor, list(outcome["candidates"])))
    asked = (
        await visit.run(lambda context: hindrance_of(context, actor, request, trial.id, outcome)) if trial.id else None
    )
    lessons = [
        {**lesson_card(actor, view), **outcome["candidates"][name], "in_book": name in outcome["book"]}
        for view in views
        for name in [view.lesson.id]
    ]
    hindrances = {"shared_place": place.is_shared, "off": off and vars(off), "why_not": asked and vars(off or asked)}
    book = {"book": len(outcome["book"]), "book_note": outcome["book_note"]}
    return {"text": outcome["text"], "lessons": lessons, "words_only": outcome["words_only"], **book, **hindrances}


async def page_mend(visit: ThisVisit, mending: Mending) -> dict[str, Any]:
    """Answers with the lesson's status, which is "proposed" if the change waits for an admin."""
    if (remedy := mending.remedy) == "turn_on":
        await turn_lessons_on(visit.actor.id)
        return {"status": "active"}
    return await changed_card(
        visit, lambda context: apply_remedy(context, visit.actor, mending.id, remedy, mending.prompt, mending.model)
    )
