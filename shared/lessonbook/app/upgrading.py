"""The gap in an upgrade: once the store is migrated, an older Event function can no longer write to it."""

from lessonbook.app.context import Context
from lessonbook.records.clock import CLOCK_SLACK_SECONDS
from lessonbook.store.meta import read_meta, write_meta
from lessonbook.store.migrations import EVENTS_MISSED_SINCE
from lessonbook.store.ratings import get_rating


def events_missed_since(context: Context) -> float | None:
    """Early enough for those that were under way."""
    with context.reading() as tx:
        migrated_at: float | None = read_meta(tx.connection, EVENTS_MISSED_SINCE)
    return migrated_at and migrated_at - CLOCK_SLACK_SECONDS


def is_superseded(context: Context, feedback_id: str, user: str, reply_id: str, at: float) -> bool:
    """Whether the user has rated that reply in another way since."""
    with context.reading() as tx:
        rating = get_rating(tx.connection, reply_id, user)
    return rating is not None and rating.feedback_id != feedback_id and rating.at >= at


def note_caught_up(context: Context) -> None:
    with context.writing() as tx:
        write_meta(tx.connection, EVENTS_MISSED_SINCE, None)
