"""Which comments on the host's own thumbs have been taught."""

from sqlalchemy import Connection, select

from lessonbook.store.tables import COMMENTS


def taught_comment(connection: Connection, user: str, reply_id: str) -> tuple[str, str | None] | None:
    """The `text_key` of this user's comment on a reply, and the id of the lesson that it created, if it did."""
    query = select(COMMENTS.c.text_key, COMMENTS.c.lesson_id).filter_by(user_id=user, reply_id=reply_id)
    row = connection.execute(query).first()
    return (row.text_key, row.lesson_id) if row else None


def save_comment(connection: Connection, user: str, reply_id: str, key: str, lesson_id: str | None) -> None:
    connection.execute(COMMENTS.delete().filter_by(user_id=user, reply_id=reply_id))
    connection.execute(COMMENTS.insert().values(user_id=user, reply_id=reply_id, text_key=key, lesson_id=lesson_id))
