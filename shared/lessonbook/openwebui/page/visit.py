"""One request to the page, after its sender has been checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi import Request

from lessonbook.app.lesson_index import LessonIndex
from lessonbook.errors import InvalidInputError, LimitError, NotAllowedError, NotFoundError
from lessonbook.lessons.sharing import SharingMode
from lessonbook.openwebui.runtime import Runtime
from lessonbook.records.actors import Actor
from lessonbook.records.checks import checked_text
from lessonbook.records.limits import MAX_NAME_CHARS
from lessonbook.settings import Settings
from lessonbook.store.database import Connection, Store
from lessonbook.store.meta import read_settings

MAX_REQUEST_BYTES = 1_000_000

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Visit:
    request: Request
    runtime: Runtime
    actor: Actor
    mode: SharingMode
    fields: dict[str, Any]  # the query, or the JSON body
    wake: Callable[[], None]  # starts the jobs that a change has queued
    indexes: dict[Actor, LessonIndex]  # outlives the request: the passing index of whoever last tried a prompt

    def text(self, name: str, limit: int = MAX_NAME_CHARS) -> str:
        return checked_text(self.fields.get(name, ""), f"The field {name}", limit, blank=True)

    def choice(self, name: str, *options: str) -> str:
        """The first option is the default."""
        if (value := self.text(name) or options[0]) not in options:
            raise InvalidInputError(f"{name} must be one of {', '.join(options)}, not {value!r}.")
        return value

    async def in_store(self, work: Callable[[Connection, Settings, float], _Answer], write: bool = False) -> _Answer:
        def run(store: Store) -> _Answer:
            with store.write() if write else store.read() as connection:
                return work(connection, read_settings(connection), store.now())

        return await self.runtime.call(run)


class BodyTooLargeError(LimitError):
    pass


def refusal(runtime: Runtime, error: Exception) -> tuple[int, str]:
    """The status and the cause. A user's own mistake is not trouble for the log."""
    for kind, status in (
        (BodyTooLargeError, 413),
        (InvalidInputError, 400),
        (NotAllowedError, 403),
        (NotFoundError, 404),
    ):
        if isinstance(error, kind):
            return status, str(error)
    return 503, runtime.trouble(error)


async def limited_body(request: Request, limit: int) -> bytes:
    """Stops reading at the limit, whatever length the request declares."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise BodyTooLargeError(f"This is too large: the limit is {limit / 1e6:.0f} MB.")
    return bytes(body)
