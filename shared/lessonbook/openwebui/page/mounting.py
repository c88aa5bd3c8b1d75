"""Mounts the Lessons page on the host's app, and checks every request before it reaches a handler."""

from functools import partial
from typing import Any

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lessonbook.app.sharing.reviewers import with_reviews
from lessonbook.errors import NotAllowedError
from lessonbook.openwebui.chat.choosing import Chooser
from lessonbook.openwebui.chat.conversation import plain_id
from lessonbook.openwebui.dialogs.capturing import Capturer
from lessonbook.openwebui.functions.link import NoEngineError, any_engine
from lessonbook.openwebui.host.calls import ChatTab, all_host_groups, host_groups, signed_in_user
from lessonbook.openwebui.host.functions import sharing_valve
from lessonbook.openwebui.page.document import page_document
from lessonbook.openwebui.page.routes import JsonAnswer, page_api
from lessonbook.openwebui.page.visit import MAX_REQUEST_BYTES, VISIT_KEY, Visit, refusal
from lessonbook.openwebui.runtime import Runtime, Wake
from lessonbook.records.actors import User
from lessonbook.records.lessons import Lesson, SharingMode, SharingPolicy
from lessonbook.records.limits import MAX_IMPORT_BYTES

PAGE_PATH = "/lessonbook"
_ACTION_IS_OFF = "This page needs Lessonbook Feedback. An admin can turn that on in Admin Panel > Functions."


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


async def _signed_in_actor(request: Request) -> tuple[User, dict[str, str]]:
    """With the names of the groups that they can share with."""
    user = await signed_in_user(request)
    if user.role not in ("user", "admin"):
        raise HTTPException(403, "Your account is waiting for an admin's approval.")
    own, admin = await host_groups(user.id), user.role == "admin"
    return User(user.id, tuple(own), admin, plain_id(user.timezone)), await all_host_groups() if admin else own


def _limited(receive: Receive, limit: int) -> Receive:
    """Stops reading a body at the limit, whatever length the request declares."""
    received = 0

    async def receive_within_limit() -> Message:
        nonlocal received
        message = await receive()
        if (received := received + len(message.get("body", b""))) > limit:
            raise HTTPException(413, f"This is too large: the limit is {limit / 1e6:.0f} MB.")
        return message

    return receive_within_limit


def _with_our_headers(app: ASGIApp) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
            await send(message)

        await app(scope, receive, send_with_headers)

    return answer


def _action_is_off(request: Request) -> ASGIApp:
    opened = "text/html" in request.headers.get("accept", "")
    return PlainTextResponse(_ACTION_IS_OFF, 404) if opened else JsonAnswer({"detail": _ACTION_IS_OFF}, 404)


class Page:
    def __init__(self, runtime: Runtime, chooser: Chooser, capturer: Capturer, wake: Wake) -> None:
        self._runtime, self._chooser, self._capturer, self._wake = runtime, chooser, capturer, wake
        self._api: ASGIApp | None = None

    async def serve(self, request: Request) -> ASGIApp:
        if (sharing := await sharing_valve()) is None:
            return _action_is_off(request)
        opening = request.method != "POST" and not request.path_params.get("rest")
        try:
            answer = await (self._open(request) if opening else self._call(request, sharing))
        except Exception as error:
            status, cause = refusal(self._runtime, error)
            # The script signs in with the web app's token, which may outlive the cookie, or says what is wrong.
            signing_in = opening and isinstance(error, HTTPException)
            answer = page_document(status) if signing_in else JsonAnswer({"detail": cause}, status)
        return _with_our_headers(answer)

    async def _open(self, request: Request) -> ASGIApp:
        if request.headers.get("sec-fetch-mode") != "navigate":  # A link to the page may stand anywhere.
            _refuse_other_origins(request)
        await _signed_in_actor(request)
        return page_document(200)

    async def _call(self, request: Request, sharing: SharingMode) -> ASGIApp:
        _refuse_other_origins(request)
        # A browser sends the cookie along whoever asks it to, so the cookie alone opens nothing.
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise HTTPException(401, "Sign in to Open WebUI, or send a Bearer token.")
        actor, groups = await _signed_in_actor(request)
        actor = await self._runtime.call(partial(with_reviews, user=actor))
        policy, wake = SharingPolicy(sharing, tuple(groups)), partial(self._wake, request.app, request, actor.id)

        def compare(lesson: Lesson) -> None:
            tab = ChatTab(request.app, None, actor.id, "", None, None)
            self._runtime.spawn(self._capturer.after_teaching(tab, lesson.id, "", next(iter(lesson.models), "")))

        visit = Visit(request, self._runtime, self._chooser, actor, policy, groups, wake, compare)
        api = self._api = self._api or page_api()
        limit = MAX_IMPORT_BYTES if request.path_params.get("rest") == "api/import" else MAX_REQUEST_BYTES

        async def call_api(scope: Scope, receive: Receive, send: Send) -> None:
            # A body is JSON whatever type it declares. The token has shown that no other site sent it.
            headers = [pair for pair in scope["headers"] if pair[0] != b"content-type"]
            ours = {**scope, VISIT_KEY: visit, "headers": [*headers, (b"content-type", b"application/json")]}
            await api(ours, _limited(receive, limit), send)

        return call_api


async def _serve_by_saved_action(request: Request) -> ASGIApp:
    """The Action may have been saved again through another worker, and then its own code must answer."""
    try:
        engine = await any_engine(request.app)
    except NoEngineError:
        return _action_is_off(request)
    answer: ASGIApp = await engine.serve_page(request)
    return answer


def mount_page(app: Any) -> None:
    """In place of the routes of an earlier Action."""
    routes, paths = app.router.routes, (PAGE_PATH, PAGE_PATH + "/{rest:path}")
    ours = [Route(path, _serve_by_saved_action, methods=["GET", "POST"]) for path in paths]
    # In front, or the web app's mount would answer first.
    routes[:] = [*ours, *(route for route in routes if getattr(route, "path", None) not in paths)]
