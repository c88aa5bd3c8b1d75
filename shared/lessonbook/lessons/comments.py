"""A comment on the host's own thumbs-down, as a private lesson."""

from dataclasses import replace

from sqlalchemy import select

from lessonbook.lessons.teaching import Occasion, Taught, check_teaching_rate, teach
from lessonbook.records.checks import checked_text
from lessonbook.records.lessons import Lesson, new_id
from lessonbook.records.limits import MAX_LESSON_CHARS
from lessonbook.records.text import text_key
from lessonbook.store.database import Connection
from lessonbook.store.jobs import cancel_job
from lessonbook.store.lessons import count_lessons, get_lesson, save_lesson
from lessonbook.store.schema import COMMENTS, LESSONS


def teach_comment(connection: Connection, now: float, user: str, occasion: Occasion, comment: str) -> Taught | None:
    """None if this comment was taught before. A reworded one deletes the lesson that its earlier words made."""
    key = text_key(checked_text(comment, "The comment", MAX_LESSON_CHARS))
    this_comment = COMMENTS.c.user_id == user, COMMENTS.c.reply_id == occasion.reply_id
    earlier = connection.execute(select(COMMENTS).where(*this_comment)).first()
    if earlier and earlier.text_key == key:
        return None
    check_teaching_rate(connection, now, user)
    old = get_lesson(connection, earlier.lesson_id) if earlier and earlier.lesson_id else None
    # Not if its author has since taught it again, reworded it or offered it to others: then it is more than a comment.
    untouched = old and not old.shared and old.status != "deleted" and old.taught_at == old.created_at
    if old and untouched and not count_lessons(connection, LESSONS.c.source_id == old.id):
        cancel_job(connection, old.id)
        save_lesson(connection, replace(old, status="deleted", note="Its comment changed.", updated_at=now), "deleted")
    taught = teach(connection, now, Lesson(new_id(), comment, user), occasion, screen=True)
    connection.execute(COMMENTS.delete().where(*this_comment))
    made = taught.lesson.id if taught.new else None
    connection.execute(COMMENTS.insert().values(user_id=user, reply_id=occasion.reply_id, text_key=key, lesson_id=made))
    return taught
