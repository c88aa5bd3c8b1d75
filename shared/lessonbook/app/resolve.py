"""From a logged error to a lesson, and back to the error when a similar task comes."""

from typing import Annotated

from pydantic import Field

from lessonbook.app.context import Context, Transaction, current_settings
from lessonbook.app.teach import Taught, teach
from lessonbook.errors import NotFoundError
from lessonbook.matching.past_errors import similar_past_errors
from lessonbook.records.actors import Actor, actor_for
from lessonbook.records.checks import Name, TrimmedText, checks_arguments
from lessonbook.records.lessons import Occasion, Origin
from lessonbook.records.limits import MAX_LESSON_CHARS
from lessonbook.records.privacy import redact
from lessonbook.records.wording import LessonFields, LessonText
from lessonbook.store.error_log import get_error, recent_errors, save_resolution

Resolution = Annotated[TrimmedText, Field(max_length=MAX_LESSON_CHARS)]


_ERRORS_CONSIDERED = 200


@checks_arguments
def resolve_error(
    context: Context,
    actor: Actor,
    id: Name,
    resolution: Resolution,
    lesson: LessonText | None,
    origin: Origin = "error",
) -> Taught | None:
    """Note what fixed an error, which stays on the model's record. The lesson is as private as the error."""
    resolution, taught = redact(resolution, current_settings(context)), None
    with context.writing() as tx:
        known = get_error(tx.connection, id)
        if known is None or actor.person not in (None, known.user):
            raise NotFoundError(f"No error has the id {id!r}.")
        if lesson is not None:
            occasion = Occasion(f"{known.domain}: {known.message or known.type}", reply_id=known.id, model=known.model)
            taught = teach(tx, actor_for(known.user), LessonFields(text=lesson), origin, occasion)
        lesson_id = taught.lesson.id if taught else known.lesson_id
        save_resolution(tx.connection, id, resolution or known.resolution, lesson_id)
        return taught


def past_errors_for(tx: Transaction, actor: Actor, prompt: str, model: str, domain: str | None) -> list[str]:
    """Only programs get these, since they are someone's words."""
    errors = recent_errors(tx.connection, model, _ERRORS_CONSIDERED, actor.account) if model else []
    return similar_past_errors(errors, prompt, domain) if errors else []
