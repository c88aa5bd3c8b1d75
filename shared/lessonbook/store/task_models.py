"""What is known of the models that do our tasks: their pauses, their aptitudes and the day's calls."""

from dataclasses import asdict

from sqlalchemy import Connection, bindparam, select

from lessonbook.records.jobs import Aptitude, RequestForm, TaskModel
from lessonbook.records.models import AptitudeResult
from lessonbook.store.meta import read_meta, write_meta
from lessonbook.store.tables import APTITUDES, MODEL_CALLS, TASK_MODELS

_APTITUDE = select(APTITUDES).filter_by(model=bindparam("model"), task=bindparam("task"))


def get_task_model(connection: Connection, model: str) -> TaskModel:
    row = connection.execute(select(TASK_MODELS).filter_by(model=model)).first()
    return TaskModel(*row) if row else TaskModel(model)


def all_task_models(connection: Connection) -> list[TaskModel]:
    return [TaskModel(*row) for row in connection.execute(select(TASK_MODELS).order_by(TASK_MODELS.c.model))]


def save_task_model(connection: Connection, state: TaskModel) -> None:
    connection.execute(TASK_MODELS.delete().filter_by(model=state.model))
    connection.execute(TASK_MODELS.insert(), asdict(state))


def get_request_form(connection: Connection, model: str) -> tuple[RequestForm, float]:
    """With the time at which it was found."""
    stored = read_meta(connection, f"request form:{model}")
    return (RequestForm(**stored["form"]), stored["at"]) if stored else (RequestForm(), 0.0)


def save_request_form(connection: Connection, now: float, model: str, form: RequestForm) -> None:
    write_meta(connection, f"request form:{model}", {"form": asdict(form), "at": now})


def get_aptitude(connection: Connection, model: str, task: str, version: int) -> Aptitude:
    """The result of another `version` of the test counts as none. An admin's word stays."""
    row = connection.execute(_APTITUDE, {"model": model, "task": task}).first()
    if row is None:
        return Aptitude(model, task)
    taken = row.result and row.version == version
    result = AptitudeResult(**{**row.result, "faults": tuple(row.result["faults"])}) if taken else None
    return Aptitude(model, task, result, row.version, row.tested_at, row.overrule)


def save_aptitude(connection: Connection, aptitude: Aptitude) -> None:
    connection.execute(APTITUDES.delete().filter_by(model=aptitude.model, task=aptitude.task))
    connection.execute(APTITUDES.insert(), asdict(aptitude))


def model_calls_on(connection: Connection, day: int) -> dict[str, int]:
    """By the user for whom they were made."""
    query = select(MODEL_CALLS.c.user_id, MODEL_CALLS.c.calls).where(MODEL_CALLS.c.day == day)
    return dict(connection.execute(query).tuples().all())


def count_model_calls(connection: Connection, day: int, user: str, calls: int) -> None:
    """Earlier days are forgotten."""
    more = MODEL_CALLS.update().filter_by(day=day, user_id=user).values(calls=MODEL_CALLS.c.calls + calls)
    if not connection.execute(more).rowcount and calls > 0:
        connection.execute(MODEL_CALLS.delete().where(MODEL_CALLS.c.day < day))
        connection.execute(MODEL_CALLS.insert(), {"day": day, "user_id": user, "calls": calls})
