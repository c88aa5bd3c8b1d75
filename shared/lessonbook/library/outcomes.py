"""What a program reports back: how a reply went, an error, and what fixed it.

Where `user` is None the caller holds the store. Otherwise another's record gives the same error as a missing one.
"""

from collections.abc import Mapping
from functools import partial

from lessonbook.errors import InvalidInputError, NotFoundError
from lessonbook.learning.failures import get_error, mark_resolved, record_error
from lessonbook.learning.ratings import rate
from lessonbook.learning.replies import get_reply
from lessonbook.lessons.teaching import Occasion, teach
from lessonbook.library.shelf import Shelf
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson, new_id
from lessonbook.records.privacy import redact
from lessonbook.records.ratings import Verdict


def rate_injection(
    shelf: Shelf,
    injection_id: str,
    user: str | None,
    success: bool,
    reason: str | None,
    verdicts: Mapping[str, Verdict] | None,
    prompt: str,
) -> None:
    settings = shelf.settings()
    kept = prompt and redact(prompt, settings)
    with shelf.store.write() as connection:
        reply = get_reply(connection, injection_id, user)
        if reply is None:
            raise NotFoundError(f"No injection has the id {injection_id!r}; unreported ones expire.")
        if strangers := set(verdicts or ()) - {given.lesson_id for given in reply.given if not given.withheld}:
            raise InvalidInputError(f"The injection had no lesson with the id {min(strangers)!r} to give a verdict on.")
        now = shelf.store.now()
        rate(connection, settings, now, reply.id, reply.user, success, reason=reason, verdicts=verdicts, prompt=kept)


def file_error(shelf: Shelf, model: str, domain: str, error: str | BaseException, user: str) -> str:
    scrub, now = partial(redact, settings=shelf.settings()), shelf.store.now()
    with shelf.store.write() as connection:
        return record_error(connection, now, model, domain, error, user=user, source="library", redact=scrub).id


def resolve_error(shelf: Shelf, error_id: str, user: str | None, resolution: str, lesson: str | None) -> Lesson | None:
    """The lesson is as private as the error."""
    resolution, now, taught = redact(resolution, shelf.settings()), shelf.store.now(), None
    with shelf.store.write() as connection:
        known = get_error(connection, error_id)
        if known is None or user not in (None, known.user):
            raise NotFoundError(f"No error has the id {error_id!r}.")
        if lesson is not None:
            draft = Lesson(new_id(), lesson, known.user or None, PRIVATE if known.user else EVERYONE)
            occasion = Occasion(f"{known.domain}: {known.message or known.type}", model=known.model)
            taught = teach(connection, now, draft, occasion).lesson
        mark_resolved(connection, now, error_id, resolution or known.resolution, taught.id if taught else None)
    return shelf.made_ready(taught, user) if taught else None
