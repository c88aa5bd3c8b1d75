"""From a logged error to a lesson, and back to the error when a similar task comes."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from lessonbook.app.context import Context, Transaction, current_settings
from lessonbook.app.injection.candidates import InjectionRequest
from lessonbook.app.known_issues.warnings import quoted_error
from lessonbook.app.lessons.teach import Taught, teach
from lessonbook.errors import NotFoundError
from lessonbook.matching.past_errors import similar_past_errors
from lessonbook.records.actors import Actor, actor_for
from lessonbook.records.checks import Name, TrimmedText, checks_arguments
from lessonbook.records.lessons import Occasion, Origin
from lessonbook.records.limits import MAX_LESSON_CHARS, MAX_WHEN_CHARS
from lessonbook.records.privacy import redact
from lessonbook.records.ratings import ErrorRecord
from lessonbook.records.scope import project_is_among
from lessonbook.records.wording import LessonFields, LessonText, lesson_fields
from lessonbook.store.error_log import get_error, recent_errors, save_resolution

Resolution = Annotated[TrimmedText, Field(max_length=MAX_LESSON_CHARS)]


_ERRORS_CONSIDERED = 200


def fields_from(error: ErrorRecord, text: str) -> LessonFields:
    """The lesson holds in the error's project. It tells the model which tool it is about, unless its text does."""
    unnamed = error.call and error.domain.casefold() not in text.casefold()
    when = {"when": f"the tool {error.domain}"[:MAX_WHEN_CHARS]} if unnamed else {}
    return lesson_fields(text=text, project=error.project or None, **when)


def occasion_of(error: ErrorRecord) -> Occasion:
    return Occasion(f"{error.domain}: {error.message or error.type}", reply_id=error.id, model=error.model)


def own_error(tx: Transaction, actor: Actor, error_id: str, project: str | None = None) -> ErrorRecord:
    """A caller that acts in a `project` does not find those of another."""
    known = get_error(tx.connection, error_id)
    elsewhere = known and project and not project_is_among(known.project, [project])
    if known is None or elsewhere or actor.person not in (None, known.user):
        raise NotFoundError(f"No error has the id {error_id!r}.")
    return known


@checks_arguments
def resolve_error(
    context: Context,
    actor: Actor,
    id: Name,
    resolution: Resolution,
    lesson: LessonText | None,
    origin: Origin = "error",
    general: bool = False,
    project: str | None = None,
) -> Taught | None:
    """Note what fixed an error, which stays on the model's record. The lesson is as private as the error.

    A `general` lesson holds outside the error's project too.
    """
    resolution, taught = redact(resolution, current_settings(context)), None
    with context.writing() as tx:
        known = own_error(tx, actor, id, project)
        if lesson is not None:
            fields = fields_from(replace(known, project="") if general else known, lesson)
            taught = teach(tx, actor_for(known.user), fields, origin, occasion_of(known))
        lesson_id = taught.lesson.id if taught else known.lesson_id
        save_resolution(tx.connection, id, resolution or known.resolution, lesson_id)
        return taught


def past_errors_for(tx: Transaction, request: InjectionRequest, domain: str | None) -> list[str]:
    """Only programs get these, since they are someone's words."""
    if not request.model:
        return []
    errors = recent_errors(tx.connection, request.model, _ERRORS_CONSIDERED, request.actor.account, request.projects)
    similar = similar_past_errors(errors, request.prompt, domain) if errors else []
    return [quoted_error(tx, request.actor, error, request.projects) for error in similar]
