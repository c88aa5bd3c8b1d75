"""Answers hooks one after another, and keeps the store's index between them."""

import os
from contextlib import suppress

from lessonbook.app.context import open_context
from lessonbook.app.session import Session
from lessonbook.claude_code.events import answer_event
from lessonbook.claude_code.request import HookRequest


def _state_of(store: str) -> object:
    """Differs once someone else has written, replaced or removed the file."""
    with suppress(OSError):
        found = os.stat(store)
        return store, found.st_ino, found.st_size, found.st_mtime_ns
    return store


class Answerer:
    def __init__(self) -> None:
        self._session: Session | None = None
        self._left_as: object = None

    def answer(self, request: HookRequest) -> str:
        """It leaves no connection open, since nobody would think of this process before copying over the file."""
        session, self._session = self._session, None
        if session is None or self._left_as != _state_of(request.store):
            session = Session(open_context(request.store))
        try:
            answer = answer_event(session, request)
        finally:
            session.context.store.close_idle_connections()
        self._session, self._left_as = session, _state_of(request.store)
        return answer
