"""Teaching by a comment on the host's own thumbs-down."""

from lessonbook.app.context import Context, Transaction
from lessonbook.app.lessons.correct import fields_in_words
from lessonbook.app.lessons.curate import discard
from lessonbook.app.lessons.replacing import undo_replacement
from lessonbook.app.lessons.saving import is_untouched
from lessonbook.app.lessons.teach import Taught, reteach, teach
from lessonbook.app.ratings.rate import occasion_of
from lessonbook.records.actors import User
from lessonbook.records.checks import checked
from lessonbook.records.lessons import Lesson
from lessonbook.records.ratings import Conversation
from lessonbook.records.text import UNSTORABLE, text_key
from lessonbook.records.wording import LessonText, lesson_fields
from lessonbook.store.comments import save_comment, taught_comment
from lessonbook.store.history import lesson_history
from lessonbook.store.lessons import get_lesson


def note_praise(context: Context, actor: User, reply_id: str, comment: str) -> None:
    """The host keeps a comment when the thumb is flipped. One that came with a thumbs-up must not teach then."""
    key = text_key(UNSTORABLE.sub("", comment))
    with context.writing() as tx:
        if (taught_comment(tx.connection, actor.id, reply_id) or (None, None))[0] != key:
            save_comment(tx.connection, actor.id, reply_id, key, None)


def _lesson_of_comment(tx: Transaction, actor: User, reply_id: str) -> tuple[str | None, Lesson | None]:
    """The `text_key` of the comment as we last saw it, and the lesson that it made, if that still stands.

    A lesson that was taught again elsewhere no longer hangs on this comment.
    """
    key, made = taught_comment(tx.connection, actor.id, reply_id) or (None, None)
    lesson = get_lesson(tx.connection, made or "")
    if lesson is None or lesson.status == "deleted" or not actor.wrote(lesson):
        return key, None
    taught_again = any(entry.event == "taught again" for entry in lesson_history(tx.connection, lesson.id, actor.id))
    return key, None if taught_again else lesson


def teach_comment(context: Context, actor: User, conversation: Conversation, comment: str) -> Taught | None:
    """None if this comment was seen before. A reworded one changes the lesson that its earlier words made."""
    text = checked(LessonText, comment, "comment")
    occasion, key = occasion_of(context, actor, conversation, up=False), text_key(text)
    with context.writing() as tx:
        earlier_key, old = _lesson_of_comment(tx, actor, occasion.reply_id)
        # Once its author has edited it or offered it to others, it is more than a comment.
        only_a_comment = old is not None and is_untouched(tx, old)
        if earlier_key == key and not (old and only_a_comment and old.text != text):
            return None
        fields = lesson_fields(**fields_in_words(tx, actor, text, None if only_a_comment else old, conversation))
        if old and not only_a_comment:
            taught = reteach(tx, actor, old, fields, occasion)
        else:
            if old and earlier_key != key:  # The new words may be no instruction either, so they start afresh.
                discard(tx, actor, old, "comment_changed")
            taught = teach(tx, actor, fields, "comment", occasion)
        made = taught.lesson.id if taught.new or (old and taught.lesson.id == old.id) else None
        save_comment(tx.connection, actor.id, occasion.reply_id, key, made)
        return taught.on_prompt(conversation.prompt, occasion)


def clear_comment(context: Context, actor: User, reply_id: str) -> Lesson | None:
    """Deletes the lesson that the comment made, and returns it. A lesson that others have come to rely on stays."""
    with context.writing() as tx:
        key, lesson = _lesson_of_comment(tx, actor, reply_id)
        if key:
            save_comment(tx.connection, actor.id, reply_id, "", None)
        if lesson is None or lesson.shared:
            return None
        discard(tx, actor, lesson, "comment_changed")
        undo_replacement(tx, actor, lesson)
        return lesson
