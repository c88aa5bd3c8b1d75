"""The routes under /lessonbook/api, as a FastAPI application of their own."""

import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.routing import APIRoute
from starlette.responses import JSONResponse

from lessonbook.app.sharing.access import require_admin, require_reviewer
from lessonbook.errors import NotFoundError
from lessonbook.openwebui.page.browsing import page_lesson, page_lessons, page_session
from lessonbook.openwebui.page.changing import (
    page_add,
    page_approve,
    page_change_many,
    page_decline,
    page_delete,
    page_edit,
    page_mute,
    page_pause,
    page_restore,
    page_settle,
    page_share,
    page_undo_many,
    page_unfinished,
    page_unmute,
)
from lessonbook.openwebui.page.conflicts import page_check_book, page_conflicts, page_settle_pair
from lessonbook.openwebui.page.explaining import page_rate, page_reply
from lessonbook.openwebui.page.files import (
    page_distil,
    page_export,
    page_files,
    page_import,
    page_received,
    page_sources,
    page_undo_import,
)
from lessonbook.openwebui.page.insights import page_health, page_insights, page_overrule, page_retest, page_retry
from lessonbook.openwebui.page.proving import (
    page_fine,
    page_plan_replay,
    page_proof,
    page_replays,
    page_start_replay,
    page_stop_replay,
)
from lessonbook.openwebui.page.reviewers import page_name_reviewer, page_remove_reviewer, page_reviewers
from lessonbook.openwebui.page.suggestions import (
    page_accept,
    page_offers,
    page_plan_reading,
    page_refuse,
    page_start_reading,
    page_stop_reading,
)
from lessonbook.openwebui.page.trying import page_mend, page_try
from lessonbook.openwebui.page.visit import VISIT_KEY, ThisVisit, refusal

PAGE_API_PATH = "/lessonbook/api"
READING_ROUTES: dict[str, Callable[..., Any]] = {
    "session": page_session,
    "lessons": page_lessons,
    "lesson": page_lesson,
    "reply": page_reply,
    "offers": page_offers,
    "insights": page_insights,
    "proof": page_proof,
    "replays": page_replays,
    "health": page_health,
    "export": page_export,
    "received": page_received,
    "files": page_files,
    "sources": page_sources,
    "reviewers": page_reviewers,
    "conflicts": page_conflicts,
    "unfinished": page_unfinished,
}
POSTED_ROUTES: dict[str, Callable[..., Any]] = {
    "add": page_add,
    "edit": page_edit,
    "pause": page_pause,
    "restore": page_restore,
    "delete": page_delete,
    "mute": page_mute,
    "unmute": page_unmute,
    "share": page_share,
    "settle": page_settle,
    "settle-pair": page_settle_pair,
    "check-book": page_check_book,
    "many": page_change_many,
    "undo-many": page_undo_many,
    "accept": page_accept,
    "refuse": page_refuse,
    "plan-reading": page_plan_reading,
    "start-reading": page_start_reading,
    "stop-reading": page_stop_reading,
    "approve": page_approve,
    "decline": page_decline,
    "name-reviewer": page_name_reviewer,
    "remove-reviewer": page_remove_reviewer,
    "rate": page_rate,
    "fine": page_fine,
    "plan-replay": page_plan_replay,
    "start-replay": page_start_replay,
    "stop-replay": page_stop_replay,
    "try": page_try,
    "mend": page_mend,
    "import": page_import,
    "undo-import": page_undo_import,
    "distil": page_distil,
    "retry": page_retry,
    "retest": page_retest,
    "overrule": page_overrule,
}
# Their use cases refuse other people too. This does so before the request's fields are looked at.
_ADMIN_ROUTES = ("retest", "overrule", "name-reviewer", "remove-reviewer")
_REVIEWER_ROUTES = ("approve", "decline")


class JsonAnswer(JSONResponse):
    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()  # In ASCII, so that half of a surrogate pair cannot fail it.


class _PageRoute(APIRoute):
    """Answers any error with its cause."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                return await handle(request)
            except Exception as error:
                status, cause = refusal(request.scope[VISIT_KEY].runtime, error)
                return JsonAnswer({"detail": cause}, status)

        return answer


async def _admins_only(visit: ThisVisit) -> None:
    require_admin(visit.actor)


async def _reviewers_only(visit: ThisVisit) -> None:
    require_reviewer(visit.actor)


async def _no_such_route() -> None:
    raise NotFoundError("The Lessons page has no such route.")


def page_api() -> FastAPI:
    api = FastAPI(openapi_url=None, default_response_class=JsonAnswer)
    api.router.route_class = _PageRoute
    for method, routes in (("GET", READING_ROUTES), ("POST", POSTED_ROUTES)):
        for name, handler in routes.items():
            guards = [Depends(_admins_only)] if name in _ADMIN_ROUTES else []
            guards += [Depends(_reviewers_only)] if name in _REVIEWER_ROUTES else []
            api.add_api_route(
                f"{PAGE_API_PATH}/{name}", handler, methods=[method], response_model=None, dependencies=guards
            )
    api.add_api_route("/{rest:path}", _no_such_route, methods=["GET", "POST"], response_model=None)
    return api
