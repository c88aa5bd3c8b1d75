"""Removing for good: a chat's prompts, a user's data, and whatever has expired."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from lessonbook.app.context import Context, Transaction
from lessonbook.app.notices import announce_queue
from lessonbook.app.proposals import remove_proposal
from lessonbook.records.checks import Name, checks_arguments
from lessonbook.records.limits import KEEP_DELETED_DAYS, SECONDS_PER_DAY
from lessonbook.store.chat_states import expire_chat_states
from lessonbook.store.counts import user_row_counts
from lessonbook.store.erasing import chats_holding_text, purge_chat_text, purge_lessons, purge_user_rows, scrub_log
from lessonbook.store.lessons import discarded_lesson_ids, find_lessons, get_lessons, save_lesson
from lessonbook.store.notices import expire_admin_notices
from lessonbook.store.replies import expire_replies

_EXPIRY_BATCH = 500


def chats_with_text(context: Context, user: str) -> list[str]:
    with context.reading() as tx:
        return chats_holding_text(tx.connection, user)


def erase_chats(context: Context, chat_ids: Sequence[str]) -> None:
    """Remove the text that we kept from these chats. Their lessons and ratings stay."""
    with context.writing() as tx:
        for chat_id in filter(None, chat_ids):
            purge_chat_text(tx.connection, chat_id)
    scrub_log(context.store)


@checks_arguments
def records_of_user(context: Context, user: Name) -> dict[str, int]:
    """How many rows of each table `erase_user` would have to look at."""
    with context.reading() as tx:
        return user_row_counts(tx.connection, user)


@checks_arguments
def erase_user(context: Context, user: Name) -> None:
    """Remove all that is a user's. Lessons approved for sharing stay, without an author."""
    with context.writing() as tx:
        theirs = find_lessons(tx.connection, author=user)
        staying = {lesson.id: lesson for lesson in theirs if lesson.shared and lesson.status in ("active", "paused")}
        purge_lessons(tx.connection, [lesson.id for lesson in theirs if lesson.id not in staying])
        purge_user_rows(tx.connection, user)
        for lesson in staying.values():
            save_lesson(tx.connection, replace(lesson, user=None))
        announce_queue(tx)
    scrub_log(context.store)


def _expiry_time(tx: Transaction) -> float:
    """A script's clock may run ahead, and must not expire what others keep here. Scripts cannot pin `datetime`."""
    return min(tx.now, datetime.now(UTC).timestamp())


def expire_unrated(context: Context) -> None:
    """In small transactions, so that chats can write in between."""
    while True:
        with context.writing(durable=False) as tx:
            now, days = _expiry_time(tx), tx.settings.keep_unrated_days
            replies = expire_replies(tx.connection, tx.settings, now, limit=_EXPIRY_BATCH)
            if (
                max(replies, expire_chat_states(tx.connection, now - days * SECONDS_PER_DAY, _EXPIRY_BATCH))
                < _EXPIRY_BATCH
            ):
                return


def expire_deleted(context: Context) -> None:
    with context.writing() as tx:
        before = _expiry_time(tx) - KEEP_DELETED_DAYS * SECONDS_PER_DAY
        for lesson in get_lessons(tx.connection, discarded_lesson_ids(tx.connection, before)).values():
            if lesson.is_proposal:
                remove_proposal(tx, lesson)
            else:
                purge_lessons(tx.connection, [lesson.id])
        expire_admin_notices(tx.connection, before)
