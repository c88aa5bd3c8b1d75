"""Toasts that wait for someone's next chat. They are never saved with a chat, so they may quote a lesson."""

from typing import Any

from sqlalchemy import Connection, bindparam, select

from lessonbook.records.actors import User
from lessonbook.records.language import say
from lessonbook.store.tables import NOTICE_READS, NOTICES

# Stands in for a user id: each admin is told once.
ALL_ADMINS = "*admins"
MAX_NOTICES_AT_ONCE = 5
# The facts of a notice that are in the catalogue too. The others are people's own words.
_OUR_WORDS = ("who", "cause")

_NOTICE_IS_OWN = NOTICES.c.user_id == bindparam("user")
_NOTICE_IS_UNREAD = (NOTICES.c.user_id == ALL_ADMINS) & NOTICES.c.topic.not_in(
    select(NOTICE_READS.c.topic).where(NOTICE_READS.c.user_id == bindparam("user"))
)
_FIRST_NOTICES = select(NOTICES).order_by(NOTICES.c.at).limit(MAX_NOTICES_AT_ONCE)
_NOTICES_FOR_USER = _FIRST_NOTICES.where(_NOTICE_IS_OWN)
_NOTICES_FOR_ADMIN = _FIRST_NOTICES.where(_NOTICE_IS_OWN | _NOTICE_IS_UNREAD)


def leave_notice(connection: Connection, now: float, user: str, topic: str, text: str, **facts: object) -> None:
    """A later notice on the same topic, usually a lesson's id, replaces an earlier one."""
    withdraw_notice(connection, user, topic)
    connection.execute(NOTICES.insert(), {"user_id": user, "topic": topic, "text": text, "facts": facts, "at": now})


def reword_notice(connection: Connection, user: str, topic: str, text: str, **facts: object) -> None:
    """For those who have not read it yet."""
    connection.execute(NOTICES.update().filter_by(user_id=user, topic=topic), {"text": text, "facts": facts})


def withdraw_notice(connection: Connection, user: str, topic: str) -> None:
    if connection.execute(NOTICES.delete().filter_by(user_id=user, topic=topic)).rowcount and user == ALL_ADMINS:
        connection.execute(NOTICE_READS.delete().filter_by(topic=topic))


def mark_notice_read(connection: Connection, admin: str, topic: str) -> None:
    connection.execute(NOTICE_READS.delete().filter_by(user_id=admin, topic=topic))
    connection.execute(NOTICE_READS.insert(), {"user_id": admin, "topic": topic})


def take_notices(connection: Connection, reader: User) -> list[str]:
    """As many as fit on a screen. The rest wait for the next chat."""
    rows = connection.execute(_NOTICES_FOR_ADMIN if reader.admin else _NOTICES_FOR_USER, {"user": reader.id}).all()
    for row in rows:
        (mark_notice_read if row.user_id == ALL_ADMINS else withdraw_notice)(connection, reader.id, row.topic)
    return [_notice_in_words(row.text, row.facts) for row in rows]


def _notice_in_words(text: str, facts: dict[str, Any]) -> str:
    return say(text, **facts | {name: say(facts[name]) for name in _OUR_WORDS if name in facts}).strip()


def expire_admin_notices(connection: Connection, before: float) -> None:
    old = select(NOTICES.c.topic).where(NOTICES.c.user_id == ALL_ADMINS, NOTICES.c.at < before)
    for topic in connection.scalars(old).all():
        withdraw_notice(connection, ALL_ADMINS, topic)
