"""Queries on what checks have found, on the habits that follow from that, and on repeated corrections."""

from collections.abc import Collection, Sequence
from dataclasses import asdict

from sqlalchemy import Connection, bindparam, func, select

from lessonbook.records.lessons import Lesson
from lessonbook.records.ratings import Reply
from lessonbook.records.verdicts import HABIT_REPLIES, Check, RepeatCause
from lessonbook.store.tables import CHECKS, HABITS, LESSONS, REPEATS

_HABITS_IN_FORCE = (
    select(HABITS)
    .join(LESSONS, LESSONS.c.id == HABITS.c.lesson_id)
    .where(HABITS.c.at >= LESSONS.c.judged_since, HABITS.c.broken >= bindparam("least"), LESSONS.c.status == "active")
)
_HABITS_AMONG = _HABITS_IN_FORCE.where(
    HABITS.c.model == bindparam("model"), HABITS.c.lesson_id.in_(bindparam("ids", expanding=True))
)


def checks_of(connection: Connection, reply: Reply) -> dict[str, Check]:
    """By lesson."""
    rows = connection.execute(select(CHECKS).filter_by(user_id=reply.user, reply_id=reply.id))
    return {row.lesson_id: Check(*row) for row in rows}


def put_check(connection: Connection, check: Check, lesson: Lesson) -> None:
    """In place of an earlier one. The model's habit is counted again."""
    connection.execute(CHECKS.delete().filter_by(user_id=check.user_id, reply_id=check.reply_id, lesson_id=lesson.id))
    connection.execute(CHECKS.insert(), asdict(check))
    pair = {"model": check.model, "lesson_id": lesson.id}
    decided = CHECKS.c.finding.in_(["followed", "broken"]), CHECKS.c.at >= lesson.judged_since
    query = select(CHECKS).filter_by(**pair).where(*decided).order_by(CHECKS.c.at.desc()).limit(HABIT_REPLIES)
    flagged = [one for one in (Check(*row) for row in connection.execute(query)) if one.flagged]
    connection.execute(HABITS.delete().filter_by(**pair))
    if flagged:
        connection.execute(HABITS.insert(), {**pair, "broken": len(flagged), "at": flagged[0].at})


def latest_checks(connection: Connection, model: str, lesson: Lesson, count: int) -> list[Check]:
    """Of the lesson's present words, newest first. Those that were unsure are left out."""
    sure = CHECKS.c.finding != "unsure", CHECKS.c.at >= lesson.judged_since
    query = select(CHECKS).filter_by(model=model, lesson_id=lesson.id).where(*sure).order_by(CHECKS.c.at.desc())
    return [Check(*row) for row in connection.execute(query.limit(count))]


def habits_among(connection: Connection, model: str, lesson_ids: Sequence[str], least: int) -> dict[str, int]:
    """Those that the model has lately broken at least so often, in their present words, and how often."""
    rows = connection.execute(_HABITS_AMONG, {"model": model, "ids": lesson_ids, "least": least})
    return {row.lesson_id: row.broken for row in rows}


def habits_by_model(connection: Connection, least: int) -> Sequence[tuple[str, int]]:
    habits = _HABITS_IN_FORCE.subquery()
    query = select(habits.c.model, func.sum(habits.c.broken)).group_by(habits.c.model).order_by(habits.c.model)
    return connection.execute(query, {"least": least}).tuples().all()


def put_repeat(connection: Connection, reply: Reply, lesson_id: str, cause: RepeatCause) -> None:
    drop_repeats(connection, reply, [lesson_id])
    row = {"user_id": reply.user, "reply_id": reply.id, "lesson_id": lesson_id, "cause": cause, "at": reply.at}
    connection.execute(REPEATS.insert(), row)


def drop_repeats(connection: Connection, reply: Reply, lesson_ids: Collection[str] | None = None) -> None:
    chosen = [] if lesson_ids is None else [REPEATS.c.lesson_id.in_(lesson_ids)]
    connection.execute(REPEATS.delete().filter_by(user_id=reply.user, reply_id=reply.id).where(*chosen))


def is_repeated_on(connection: Connection, user: str, reply_id: str) -> bool:
    return connection.scalar(select(REPEATS.c.cause).filter_by(user_id=user, reply_id=reply_id).limit(1)) is not None
