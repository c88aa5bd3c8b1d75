"""Having the task model turn a file's prose into rules, for its importer to review. Nothing is stored."""

from lessonbook.app.context import Context
from lessonbook.app.jobs.apt_model import apt_model
from lessonbook.app.jobs.model_calls import OutOfCallsError
from lessonbook.app.jobs.providers import TaskModels
from lessonbook.errors import InvalidInputError, ModelError
from lessonbook.records.actors import User
from lessonbook.records.jobs import JobQueue
from lessonbook.tasks.distilling import distil_rules


def rules_in_prose(context: Context, models: TaskModels, actor: User, text: str, when: str) -> list[str] | None:
    """None while the model takes its test, which is that of noticing: there it has to write whole rules too."""
    found = apt_model(context, models, JobQueue("noticing", actor.id))
    if found.being_tested:
        return None
    try:
        if found.ask:
            return distil_rules(text, when, found.ask)
    except (ModelError, OutOfCallsError) as error:
        raise InvalidInputError(str(error) or "Today's model calls are used up.") from None
    raise InvalidInputError(
        "No model can do this now. That takes one which has passed the test of noticing corrections and is answering, "
        "and some of today's model calls for imports."
    )
