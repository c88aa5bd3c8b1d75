"""Mounts the Lessons page on the host's app, and checks every request before it reaches a handler."""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from fastapi import HTTPException, Request, Response
from starlette.routing import Route

from lessonbook.errors import InvalidInputError, NotAllowedError, NotFoundError
from lessonbook.openwebui.host import active_action, host_groups, in_host, signed_in_user
from lessonbook.openwebui.page.browsing import page_lesson, page_lessons, page_session
from lessonbook.openwebui.page.changing import LESSON_CHANGES, page_change
from lessonbook.openwebui.page.document import page_document
from lessonbook.openwebui.page.explaining import page_rate, page_reply, page_try
from lessonbook.openwebui.page.files import page_export, page_import
from lessonbook.openwebui.page.insights import page_health, page_insights
from lessonbook.openwebui.page.visit import MAX_REQUEST_BYTES, Visit, limited_body, refusal
from lessonbook.records.actors import Actor, User

PAGE_PATH = "/lessonbook"
PAGE_ROUTES: dict[str, Callable[[Visit], Awaitable[object]]] = {
    "GET api/session": page_session,
    "GET api/lessons": page_lessons,
    "GET api/lesson": page_lesson,
    "GET api/reply": page_reply,
    "GET api/insights": page_insights,
    "GET api/health": page_health,
    "GET api/export": page_export,
    "POST api/import": page_import,
    "POST api/rate": page_rate,
    "POST api/try": page_try,
    **{f"POST api/{change}": partial(page_change, change) for change in LESSON_CHANGES},
}
_ADMIN_ROUTES = ("GET api/insights", "GET api/health", "POST api/approve", "POST api/decline")


def _json_answer(content: object, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


def _refuse_other_origins(request: Request) -> None:
    """The host's CORS lets any origin through. Browsers leave out Sec-Fetch-Site on plain HTTP."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        foreign = site not in ("same-origin", "none")
    else:
        ours = (headers.get("host"), headers.get("x-forwarded-host"))
        foreign = "origin" in headers and headers["origin"].partition("://")[2] not in ours
    if foreign:
        raise NotAllowedError("Requests by other origins are refused.")


async def _page_viewer(request: Request) -> Actor:
    user = await signed_in_user(request)
    if user.role not in ("user", "admin"):
        raise HTTPException(403, "Your account is waiting for an admin's approval.")
    return User(user.id, tuple(await host_groups(user.id)), user.role == "admin")


async def _body_fields(request: Request) -> dict[str, Any]:
    body = await limited_body(request, MAX_REQUEST_BYTES)
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InvalidInputError("The request's body must be a JSON object.")
    return fields


async def _answer_call(request: Request, action: Any, valves: dict[str, Any], indexes: dict[Actor, Any]) -> Response:
    _refuse_other_origins(request)
    # A browser sends the cookie along whoever asks it to, so the cookie alone opens nothing.
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise HTTPException(401, "Sign in to Open WebUI, or send a Bearer token.")
    actor, route = await _page_viewer(request), f"{request.method} {request.path_params.get('rest')}"
    if route not in PAGE_ROUTES:
        raise NotFoundError("The Lessons page has no such route.")
    if route in _ADMIN_ROUTES and not actor.is_admin:
        raise NotAllowedError("This is for admins only.")
    in_body = request.method == "POST" and route != "POST api/import"
    fields = await _body_fields(request) if in_body else dict(request.query_params)
    wake = partial(action.wake_lessonbook, request.app, request, actor.account)
    mode = action.Valves(**valves).sharing  # The host renews `action.valves` only for a click.
    answer = await PAGE_ROUTES[route](Visit(request, action.runtime, actor, mode, fields, wake, indexes))
    return answer if isinstance(answer, Response) else _json_answer(answer)


async def _answer_visit(request: Request, action: Any, valves: dict[str, Any], indexes: dict[Actor, Any]) -> Response:
    opening = request.method != "POST" and not request.path_params.get("rest")
    try:
        if not opening:
            return await _answer_call(request, action, valves, indexes)
        if request.headers.get("sec-fetch-mode") != "navigate":  # A link to the page may stand anywhere.
            _refuse_other_origins(request)
        await _page_viewer(request)
        return page_document(200)
    except HTTPException as error:
        # The script signs in with the web app's token, which may outlive the cookie, or says what is wrong.
        status = error.status_code
        return page_document(status) if opening else _json_answer({"detail": error.detail}, status)
    except Exception as error:
        status, cause = refusal(action.runtime, error)
        return _json_answer({"detail": cause}, status)


class _MountedPage:
    """Hangs off the app, and is the page's only hold on an Action."""

    def __init__(self, action: Any) -> None:
        self.action = action
        self.indexes: dict[Actor, Any] = {}

    async def serve(self, request: Request) -> Response:
        app = request.app
        action, valves = await active_action(app)
        if action is None:
            self.action = None
            return _json_answer({"detail": "Lessonbook is turned off on this server."}, 404)
        if action is not self.action:  # It was saved again through another worker, and its own code must answer.
            action.wake_lessonbook(app)
            if app.state.lessonbook_page is not self:
                return await app.state.lessonbook_page.serve(request)  # type: ignore[no-any-return]
        response = await _answer_visit(request, action, valves, self.indexes)
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        return response


def mount_page(app: Any, action: Any) -> None:
    """Safe to repeat. Another Action's routes are replaced, which lets go of that Action."""
    routes = getattr(getattr(app, "router", None), "routes", None)
    if routes is None or not in_host() or getattr(getattr(app.state, "lessonbook_page", None), "action", 0) is action:
        return
    page = app.state.lessonbook_page = _MountedPage(action)
    paths = (PAGE_PATH, PAGE_PATH + "/{rest:path}")
    # In front, or the web app's mount would answer first.
    ours = [Route(path, page.serve, methods=["GET", "POST"]) for path in paths]
    routes[:] = [*ours, *(route for route in routes if getattr(route, "path", None) not in paths)]
