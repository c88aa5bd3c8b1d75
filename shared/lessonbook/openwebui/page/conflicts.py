"""The page's list of lessons that contradict or repeat each other."""

from typing import Any, Literal

from pydantic import BaseModel

from lessonbook.app.conflicts.settling import check_book, open_book, settle_pair
from lessonbook.app.context import Context
from lessonbook.app.lessons.browse import view_lessons
from lessonbook.openwebui.page.browsing import lesson_card
from lessonbook.openwebui.page.changing import changed_card
from lessonbook.openwebui.page.visit import ThisVisit
from lessonbook.records.checks import Name
from lessonbook.records.wording import LessonText


class PairDecision(BaseModel):
    id: Name  # of the lesson that stays
    other: Name
    decision: Literal["replace", "merge", "both"]
    text: LessonText | None = None


async def page_conflicts(visit: ThisVisit) -> dict[str, Any]:
    def read(context: Context) -> dict[str, Any]:
        state = open_book(context, visit.actor)
        views = iter(
            view_lessons(context, visit.actor, [one for pair in state.pairs for one in (pair.winner, pair.loser)])
        )
        pairs = [
            {"finding": pair.finding, **{side: lesson_card(visit.actor, next(views)) for side in ("winner", "loser")}}
            for pair in state.pairs
        ]
        return {**vars(state), "pairs": pairs}

    return await visit.run(read)


async def page_check_book(visit: ThisVisit) -> dict[str, Any]:
    await visit.run(lambda context: check_book(context, visit.actor))
    visit.wake()
    return {}


async def page_settle_pair(visit: ThisVisit, chosen: PairDecision) -> dict[str, Any]:
    return await changed_card(
        visit, lambda context: settle_pair(context, visit.actor, chosen.id, chosen.other, chosen.decision, chosen.text)
    )
