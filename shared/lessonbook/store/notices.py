"""Toasts that wait for someone's next chat. They are never saved with a chat, so they may quote a lesson."""

from sqlalchemy import Connection, bindparam, select

from lessonbook.store.schema import NOTICES

# Stands in for a user id: whichever admin chats next.
ANY_ADMIN = "*admins"

_NOTICES_FOR_USER = select(NOTICES.c.text).where(NOTICES.c.user_id == bindparam("user"))


def leave_notice(connection: Connection, user: str, topic: str, text: str) -> None:
    """A later notice on the same topic, usually a lesson's id, replaces an unread one."""
    withdraw_notice(connection, user, topic)
    connection.execute(NOTICES.insert(), {"user_id": user, "topic": topic, "text": text})


def withdraw_notice(connection: Connection, user: str, topic: str) -> None:
    connection.execute(NOTICES.delete().where(NOTICES.c.user_id == user, NOTICES.c.topic == topic))


def take_notices(connection: Connection, user: str) -> list[str]:
    texts = list(connection.scalars(_NOTICES_FOR_USER, {"user": user}))
    if texts:
        connection.execute(NOTICES.delete().where(NOTICES.c.user_id == user))
    return texts
