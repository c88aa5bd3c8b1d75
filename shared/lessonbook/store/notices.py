"""Toasts that wait for someone's next chat. They are never saved with a chat, so they may quote a lesson."""

from sqlalchemy import Connection, bindparam, select

from lessonbook.store.schema import NOTICES

# Stands in for a user id: whichever admin chats next.
ANY_ADMIN = "*admins"

MAX_NOTICES_AT_ONCE = 5

_NOTICES_FOR_USER = select(NOTICES).where(NOTICES.c.user_id == bindparam("user")).limit(MAX_NOTICES_AT_ONCE)


def leave_notice(connection: Connection, user: str, topic: str, text: str) -> None:
    """A later notice on the same topic, usually a lesson's id, replaces an unread one."""
    withdraw_notice(connection, user, topic)
    connection.execute(NOTICES.insert(), {"user_id": user, "topic": topic, "text": text})


def withdraw_notice(connection: Connection, user: str, topic: str) -> None:
    connection.execute(NOTICES.delete().where(NOTICES.c.user_id == user, NOTICES.c.topic == topic))


def take_notices(connection: Connection, user: str) -> list[str]:
    """As many as fit on a screen. The rest wait for the next chat."""
    rows = connection.execute(_NOTICES_FOR_USER, {"user": user}).all()
    for row in rows:
        withdraw_notice(connection, user, row.topic)
    return [row.text for row in rows]
