"""Forgetting, recounting and counting."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import func, select

from lessonbook.learning.replies import SECONDS_PER_DAY
from lessonbook.learning.totals import counted_half_life, drop_lesson_totals, rebuild_totals, refresh_evidence
from lessonbook.records.batches import in_batches
from lessonbook.store.cues import drop_cues
from lessonbook.store.database import Connection
from lessonbook.store.rating_tables import ERRORS, FACT_TABLES, RATINGS, REPLIES, TALLIES, USES, VOTES
from lessonbook.store.schema import CUES


def forget_user_ratings(connection: Connection, user: str) -> None:
    """Remove a person's replies, ratings and errors, and their part in every total but `uses`."""
    lesson_ids = connection.scalars(select(VOTES.c.lesson_id).where(VOTES.c.user_id == user).distinct()).all()
    for table in (*FACT_TABLES, VOTES, TALLIES):
        if "user_id" in table.c:
            connection.execute(table.delete().where(table.c.user_id == user))
    drop_cues(connection, (CUES.c.user_id == user) & (CUES.c.kind != "trigger"))
    refresh_evidence(connection, counted_half_life(connection), lesson_ids)


def forget_lesson_ratings(connection: Connection, lesson_ids: Sequence[str]) -> None:
    """For purged lessons. The ratings themselves stay, since they are about the model too."""
    for batch in in_batches(lesson_ids):
        drop_lesson_totals(connection, list(batch))
        connection.execute(USES.delete().where(USES.c.lesson_id.in_(batch)))
        connection.execute(ERRORS.update().where(ERRORS.c.lesson_id.in_(batch)).values(lesson_id=None))


def forget_chat_replies(connection: Connection, chat_id: str) -> None:
    """Remove the text that came from a chat: its rated prompts, and provider errors, which may quote a prompt."""
    if chat_id:
        drop_cues(connection, (CUES.c.chat_id == chat_id) & (CUES.c.kind != "trigger"))
        connection.execute(ERRORS.update().where(ERRORS.c.chat_id == chat_id).values(message=""))


def recount(connection: Connection) -> None:
    """Rebuild every cached total from FACT_TABLES."""
    rebuild_totals(connection, counted_half_life(connection))


def ratings_by_day(connection: Connection, now: float, days: int) -> list[tuple[str, int, int]]:
    """The date (UTC, as 2030-01-31), ups and downs of each of the last `days` days, today last."""
    today = int(now // SECONDS_PER_DAY)
    counts = {day: [0, 0] for day in range(today - days + 1, today + 1)}
    recent = RATINGS.c.at >= (today - days + 1) * SECONDS_PER_DAY, RATINGS.c.at < (today + 1) * SECONDS_PER_DAY
    dated = select(func.floor(RATINGS.c.at / SECONDS_PER_DAY).label("day"), RATINGS.c.up).where(*recent).subquery()
    for day, up, count in connection.execute(select(dated, func.count()).group_by(*dated.c)):
        counts[int(day)][not up] = count
    return [
        (datetime.fromtimestamp(day * SECONDS_PER_DAY, UTC).date().isoformat(), ups, downs)
        for day, (ups, downs) in counts.items()
    ]


def rating_counts(connection: Connection) -> dict[str, int]:
    """How many replies, ratings and errors are on record."""
    thumbs = dict(connection.execute(select(RATINGS.c.up, func.count()).group_by(RATINGS.c.up)).tuples().all())
    return {
        "replies": connection.scalar(select(func.count()).select_from(REPLIES)) or 0,
        "ratings": sum(thumbs.values()),
        "ups": thumbs.get(True, 0),
        "downs": thumbs.get(False, 0),
        "errors": connection.scalar(select(func.count()).select_from(ERRORS)) or 0,
    }
