"""One request to the page, after its sender has been checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException as StarletteHTTPException

from lessonbook.app.context import Context
from lessonbook.errors import CredentialError, InvalidInputError, NotAllowedError, NotFoundError
from lessonbook.openwebui.chat.choosing import Chooser
from lessonbook.openwebui.runtime import Runtime
from lessonbook.records.actors import User
from lessonbook.records.checks import input_error
from lessonbook.records.lessons import Lesson, SharingPolicy
from lessonbook.records.models import Embedder

MAX_REQUEST_BYTES = 1_000_000
# Under this key of the request's scope, a handler finds its Visit.
VISIT_KEY = "lessonbook_visit"
_NOT_AN_OBJECT = "The request's body must be a JSON object."

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Visit:
    request: Request  # the host's own, whose `app` is Open WebUI
    runtime: Runtime
    chooser: Chooser
    actor: User
    policy: SharingPolicy
    groups: dict[str, str]  # the names of the user's groups by id, and for an admin of all groups
    wake: Callable[[], None]  # starts the jobs that a change has queued
    compare: Callable[[Lesson], None] = lambda lesson: None  # has a model look for a lesson that this one contradicts

    async def run(self, use_case: Callable[[Context], _Answer], embedder: Embedder | None = None) -> _Answer:
        confirmed = "allow_credential" in self.request.query_params
        return await self.runtime.call(
            use_case, policy=self.policy, attended=True, embedder=embedder, credential_confirmed=confirmed
        )


async def _visit_of(request: Request) -> Visit:
    visit: Visit = request.scope[VISIT_KEY]
    return visit


ThisVisit = Annotated[Visit, Depends(_visit_of)]


def refusal(runtime: Runtime, error: Exception) -> tuple[int, str]:
    """The status and the cause. A user's own mistake does not go into the log."""
    if isinstance(error, RequestValidationError):
        finding = error.errors()[0]
        if finding["loc"][0] == "body" and (len(finding["loc"]) == 1 or finding["type"] == "json_invalid"):
            return 400, _NOT_AN_OBJECT
        error = input_error(finding | {"loc": finding["loc"][1:]})
    if isinstance(error, StarletteHTTPException):
        if isinstance(error.__cause__, RecursionError | UnicodeDecodeError):
            return 400, _NOT_AN_OBJECT
        return error.status_code, error.detail
    for kind, status in (
        (CredentialError, 409),
        (InvalidInputError, 400),
        (NotAllowedError, 403),
        (NotFoundError, 404),
    ):
        if isinstance(error, kind):
            return status, str(error)
    return 503, runtime.report_error(error)
