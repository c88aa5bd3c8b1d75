"""Removes rows for good, with all that was derived from them."""

import json
import time
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, Text, select

from lessonbook.records.batches import in_batches
from lessonbook.records.jobs import REPLAY_JOBS
from lessonbook.records.lessons import NOBODY
from lessonbook.records.offers import EDIT_MARK
from lessonbook.records.ratings import reply_error_id
from lessonbook.store.cues import drop_cues
from lessonbook.store.database import Store
from lessonbook.store.episodes import drop_user_episodes
from lessonbook.store.jobs import cancel_jobs_of
from lessonbook.store.known_chats import forget_seen
from lessonbook.store.lessons import mark_changed
from lessonbook.store.offers import drop_offers
from lessonbook.store.pairs import drop_pairs
from lessonbook.store.recounting import drop_lesson_totals, recount_raters
from lessonbook.store.tables import (
    ALL_TABLES,
    CHAT_STATES,
    CHECKS,
    COMPARISONS,
    CUES,
    ERRORS,
    HABITS,
    HISTORY,
    JOBS,
    LESSONS,
    MUTES,
    NOTICE_READS,
    NOTICES,
    OFFERS,
    RATING_TOTALS,
    REPEATS,
    REPLAYS,
    REPLIES,
    SOURCES,
    UNDOS,
    USES,
    VECTORS,
)

_SCRUB_TRIES = 10


def purge_lessons(connection: Connection, ids: Sequence[str]) -> None:
    """The ratings of their replies stay, since those are about the model too."""
    for batch in in_batches(ids):
        drop_lesson_totals(connection, list(batch))
        drop_pairs(connection, batch)
        for table in (CUES, MUTES, HISTORY, VECTORS, USES, CHECKS, HABITS, REPEATS, REPLAYS, COMPARISONS):
            connection.execute(table.delete().where(table.c.lesson_id.in_(batch)))
        for table in (NOTICES, NOTICE_READS):
            connection.execute(table.delete().where(table.c.topic.in_(batch)))
        connection.execute(JOBS.delete().where(JOBS.c.kind == "expansion", JOBS.c.subject.in_(batch)))
        # With no lesson left to hold them back, agents would be given its fixes again.
        connection.execute(ERRORS.update().where(ERRORS.c.lesson_id.in_(batch)).values(lesson_id=None, resolution=""))
        drop_offers(connection, OFFERS.c.id.in_(batch))
        connection.execute(LESSONS.delete().where(LESSONS.c.id.in_(batch)))
    mark_changed(connection, ids)


def purge_chat_text(connection: Connection, chat_id: str) -> None:
    """A chat's prompts, offers and checksums, and its provider errors, which may quote a prompt."""
    drop_cues(connection, CUES.c.chat_id == chat_id)
    forget_seen(connection, "chat", chat_id)
    connection.execute(CHAT_STATES.delete().where(CHAT_STATES.c.scope == chat_id))
    connection.execute(OFFERS.delete().where(OFFERS.c.chat_id == chat_id, OFFERS.c.status != "refused"))
    connection.execute(OFFERS.update().where(OFFERS.c.chat_id == chat_id).values(chat_id="", said_key=""))
    connection.execute(ERRORS.update().where(ERRORS.c.chat_id == chat_id).values(message=""))


def purge_message_text(connection: Connection, chat_id: str, messages: Collection[str], before: float) -> None:
    """As `purge_chat_text`, for what came from other messages than these, which the chat had at that time."""
    cues = connection.execute(
        select(CUES.c.id, CUES.c.reply_id).where(CUES.c.chat_id == chat_id, CUES.c.reply_id != "")
    )
    drop_cues(connection, CUES.c.id.in_([name for name, reply_id in cues.all() if reply_id not in messages]))
    offers = OFFERS.c.chat_id == chat_id, OFFERS.c.at < before
    for name, content in connection.execute(select(OFFERS.c.id, OFFERS.c.content).where(*offers)).all():
        if content and (content["reply_id"] if content["lesson_id"] else name.partition(EDIT_MARK)[0]) not in messages:
            drop_offers(connection, OFFERS.c.chat_id == chat_id, OFFERS.c.id == name)
    errors = connection.execute(
        select(ERRORS.c.id, ERRORS.c.source, ERRORS.c.user_id).where(ERRORS.c.chat_id == chat_id)
    )
    for name, source, user in errors.all():
        if name not in {reply_error_id(source, user, message) for message in messages}:
            connection.execute(ERRORS.update().where(ERRORS.c.id == name, ERRORS.c.at < before).values(message=""))


def purge_user_rows(connection: Connection, user: str) -> None:
    """All that is filed under a user but their lessons, and their part in every total but the count of uses."""
    drop_user_episodes(connection, user)
    forget_seen(connection, "user", user)
    drop_cues(connection, CUES.c.user_id == user)
    connection.execute(HISTORY.delete().where(HISTORY.c.private_to == user))
    for kind in ("noticing", *REPLAY_JOBS):
        cancel_jobs_of(connection, kind, user)
    # An admin's record may quote this user's lessons.
    quoting = UNDOS.c.content.cast(Text).contains(f'"user": {json.dumps(user)}', autoescape=True)
    connection.execute(UNDOS.delete().where(quoting))
    connection.execute(
        SOURCES.update().where(SOURCES.c.user_id == user, SOURCES.c.reach != "private"), {"user_id": NOBODY}
    )
    connection.execute(JOBS.update().where(JOBS.c.user_id == user), {"user_id": NOBODY})
    for table in ALL_TABLES:
        if "user_id" in table.c and table not in (LESSONS, RATING_TOTALS):
            connection.execute(table.delete().where(table.c.user_id == user))
    recount_raters(connection, [user])


def chats_holding_text(connection: Connection, user: str) -> list[str]:
    """The chats that this user took part in from which we hold anyone's prompt, its checksum, or an error."""
    joined = select(REPLIES.c.chat_id).where(REPLIES.c.user_id == user)
    queries = [
        select(table.c.chat_id).where((table.c.user_id == user) | table.c.chat_id.in_(joined), table.c.chat_id != "")
        for table in (CUES, ERRORS, OFFERS)
    ]
    with_blocks = select(CHAT_STATES.c.scope).where(CHAT_STATES.c.user_id == user, CHAT_STATES.c.reply_id != "")
    return list(connection.scalars(with_blocks.union(*queries)))


def scrub_log(store: Store) -> None:
    """SQLite's write-ahead log still holds the old pages. Emptying it blocks writers, so we wait little for readers."""
    if store.path:
        with store.read() as connection:
            patience = connection.exec_driver_sql("PRAGMA busy_timeout").scalar()
            connection.exec_driver_sql("PRAGMA busy_timeout=100")
            try:
                for _ in range(_SCRUB_TRIES):
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")  # The copying, which blocks nobody.
                    if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                        break
                    time.sleep(0.4)
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={patience}")
