"""Removing for good: a chat's prompts, a user's data, and whatever has expired."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import select

from lessonbook.learning.replies import expire_replies
from lessonbook.learning.upkeep import forget_chat_replies, forget_lesson_ratings, forget_user_ratings
from lessonbook.lessons.sharing import announce_queue
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import NOBODY
from lessonbook.settings import Settings
from lessonbook.store.cues import drop_cues
from lessonbook.store.database import Connection, Store
from lessonbook.store.episodes import drop_user_episodes
from lessonbook.store.lessons import find_lessons, remove_lesson_rows, save_lesson
from lessonbook.store.rating_tables import ERRORS, REPLIES
from lessonbook.store.schema import COMMENTS, CUES, HISTORY, JOBS, LESSONS, MUTES, NOTICES
from lessonbook.store.vectors import drop_lesson_vectors

KEEP_DELETED_DAYS = 30
_EXPIRY_BATCH = 500
_SCRUB_TRIES = 10


def purge_lessons(connection: Connection, ids: Sequence[str]) -> None:
    forget_lesson_ratings(connection, ids)
    drop_lesson_vectors(connection, ids)
    remove_lesson_rows(connection, ids)
    for batch in in_batches(ids):
        connection.execute(NOTICES.delete().where(NOTICES.c.topic.in_(batch)))


def _scrub_log(store: Store) -> None:
    """SQLite's write-ahead log still holds the old pages. Emptying it blocks writers, so we wait little for readers."""
    if store.path:
        with store.read() as connection:
            patience = connection.exec_driver_sql("PRAGMA busy_timeout").scalar()
            connection.exec_driver_sql("PRAGMA busy_timeout=100")
            try:
                for _ in range(_SCRUB_TRIES):
                    if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                        break
                    time.sleep(0.4)
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={patience}")


def chats_with_text(store: Store, user: str) -> list[str]:
    """The chats that this user took part in from which we hold anyone's prompt, or an error that may quote one."""
    joined = select(REPLIES.c.chat_id).where(REPLIES.c.user_id == user)
    queries = [
        select(table.c.chat_id).where((table.c.user_id == user) | table.c.chat_id.in_(joined), table.c.chat_id != "")
        for table in (CUES, ERRORS)
    ]
    with store.read() as connection:
        return list(connection.scalars(queries[0].union(queries[1])))


def erase_chats(store: Store, chat_ids: Sequence[str]) -> None:
    """Remove the text that we kept from these chats. Their lessons and ratings stay."""
    with store.write() as connection:
        for chat_id in filter(None, chat_ids):
            drop_cues(connection, CUES.c.chat_id == chat_id)
            forget_chat_replies(connection, chat_id)
    _scrub_log(store)


def erase_user(store: Store, user: str) -> None:
    """Remove all that is a user's. Lessons approved for sharing stay, without an author."""
    if user == NOBODY:
        return
    with store.write() as connection:
        forget_user_ratings(connection, user)
        drop_user_episodes(connection, user)
        drop_cues(connection, CUES.c.user_id == user)
        theirs = find_lessons(connection, LESSONS.c.user_id == user)
        staying = {lesson.id: lesson for lesson in theirs if lesson.shared and lesson.status in ("active", "paused")}
        purge_lessons(connection, [lesson.id for lesson in theirs if lesson.id not in staying])
        for lesson in staying.values():
            save_lesson(connection, replace(lesson, user=None))
        connection.execute(HISTORY.delete().where(HISTORY.c.private_to == user))
        connection.execute(JOBS.update().where(JOBS.c.user_id == user), {"user_id": NOBODY})
        for table in (MUTES, NOTICES, COMMENTS):
            connection.execute(table.delete().where(table.c.user_id == user))
        announce_queue(connection)
    _scrub_log(store)


def _expiry_time(store: Store) -> float:
    """A script's clock may run ahead, and must not expire what others keep here. Scripts cannot pin `datetime`."""
    return min(store.now(), datetime.now(UTC).timestamp())


def expire_unrated(store: Store, settings: Settings) -> None:
    """In small transactions, so that chats can write in between."""
    while True:
        with store.write(durable=False) as connection:
            if expire_replies(connection, settings, _expiry_time(store), limit=_EXPIRY_BATCH) < _EXPIRY_BATCH:
                return


def expire_deleted(store: Store) -> None:
    with store.write() as connection:
        old = LESSONS.c.updated_at < _expiry_time(store) - KEEP_DELETED_DAYS * 86_400
        gone = find_lessons(connection, LESSONS.c.status.in_(["deleted", "declined"]), old)
        purge_lessons(connection, [lesson.id for lesson in gone])
