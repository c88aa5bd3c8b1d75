"""Removing for good: a chat's prompts, a user's data, and whatever has expired."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from lessonbook.app.context import Context, current_settings
from lessonbook.app.sharing.notices import announce_queue
from lessonbook.app.sharing.proposals import remove_proposal
from lessonbook.app.steps import CHATS_PER_STEP, LESSONS_PER_STEP, change_in_steps, short_step
from lessonbook.records.batches import in_batches
from lessonbook.records.checks import Name, checks_arguments
from lessonbook.records.lessons import Lesson
from lessonbook.records.limits import KEEP_DELETED_DAYS, SECONDS_PER_DAY
from lessonbook.store.counts import user_row_counts
from lessonbook.store.erasing import (
    chats_holding_text,
    purge_chat_text,
    purge_lessons,
    purge_message_text,
    purge_user_rows,
    scrub_log,
)
from lessonbook.store.expiring import record_expiry, unrated_expiry
from lessonbook.store.lessons import discarded_lesson_ids, find_lessons, get_lessons, last_updated_at, save_lesson
from lessonbook.store.meta import read_meta, write_meta
from lessonbook.store.notices import expire_admin_notices

# A clock that leaps by more than this is believed only once it has run on for as long.
_CLOCK_LEAP_SECONDS = 7 * SECONDS_PER_DAY


def _after_reading(now: float, believed: float, doubted: float | None) -> tuple[float, float | None]:
    """The time that we believe, and the first reading since a leap if the clock is in doubt."""
    if doubted is not None and now >= doubted + _CLOCK_LEAP_SECONDS and abs(now - believed) > _CLOCK_LEAP_SECONDS:
        believed, doubted = doubted + _CLOCK_LEAP_SECONDS, None
    if abs(now - believed) <= _CLOCK_LEAP_SECONDS:
        return now, None
    return believed, now if doubted is None else min(doubted, now)


def expiry_time(context: Context) -> float:
    """The time as of which things may be removed. After a leap of the clock, it stands still for a while."""
    with context.writing(durable=False) as tx:
        # A script's clock may run ahead, and must not expire what others keep here. Scripts cannot pin `datetime`.
        now = min(tx.now, datetime.now(UTC).timestamp())
        believed, doubted = read_meta(tx.connection, "clock") or (last_updated_at(tx.connection) or now, None)
        believed, doubted = _after_reading(now, believed, doubted)
        write_meta(tx.connection, "clock", (believed, doubted))
    return min(now, believed)


def chats_with_text(context: Context, user: str) -> list[str]:
    with context.reading() as tx:
        return chats_holding_text(tx.connection, user)


def erase_chats(context: Context, chat_ids: Sequence[str]) -> None:
    """Remove the text that we kept from these chats. Their lessons and ratings stay."""
    for batch in in_batches(list(filter(None, chat_ids)), CHATS_PER_STEP):
        with short_step(context, durable=True) as tx:
            for chat_id in batch:
                purge_chat_text(tx.connection, chat_id)
    scrub_log(context.store)


def erase_messages(context: Context, chat_id: str, remaining: Collection[str], as_of: float) -> None:
    """Remove the text that we kept from those of a chat's messages that are gone."""
    with short_step(context, durable=True) as tx:
        purge_message_text(tx.connection, chat_id, remaining, as_of)


@checks_arguments
def records_of_user(context: Context, user: Name) -> dict[str, int]:
    """How many rows of each table `erase_user` would have to look at."""
    with context.reading() as tx:
        return user_row_counts(tx.connection, user)


def _outlives_its_author(lesson: Lesson) -> bool:
    return lesson.shared and lesson.status in ("active", "paused")


@checks_arguments
def erase_user(context: Context, user: Name) -> None:
    """Remove all that is a user's. Lessons approved for sharing stay, without an author."""
    with context.writing() as tx:
        theirs = find_lessons(tx.connection, author=user)
        purge_lessons(tx.connection, [lesson.id for lesson in theirs if not _outlives_its_author(lesson)])
        for lesson in filter(_outlives_its_author, theirs):
            save_lesson(tx.connection, replace(lesson, user=None))
        purge_user_rows(tx.connection, user)
        announce_queue(tx)
    scrub_log(context.store)


def expire_unrated(context: Context) -> None:
    change_in_steps(context, unrated_expiry(expiry_time(context), current_settings(context).keep_unrated_days))


def _purge_discarded(context: Context, ids: Sequence[str], before: float) -> None:
    with short_step(context) as tx:
        # One may have been restored since it was found.
        lessons = [lesson for lesson in get_lessons(tx.connection, ids).values() if lesson.updated_at < before]
        for proposal in (lesson for lesson in lessons if lesson.is_proposal):
            remove_proposal(tx, proposal)
        purge_lessons(tx.connection, [lesson.id for lesson in lessons if not lesson.is_proposal])


def expire_deleted(context: Context) -> None:
    """Lessons that can no longer be restored, and all else but replies that has had its time."""
    now = expiry_time(context)
    before = now - KEEP_DELETED_DAYS * SECONDS_PER_DAY
    with context.reading() as tx:
        discarded = discarded_lesson_ids(tx.connection, before)
    for batch in in_batches(discarded, LESSONS_PER_STEP):
        _purge_discarded(context, batch, before)
    with short_step(context) as tx:
        expire_admin_notices(tx.connection, before)
    change_in_steps(context, record_expiry(now, current_settings(context).keep_unrated_days))
