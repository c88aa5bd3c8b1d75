"""Teaching by a comment on the host's own thumbs-down."""

from lessonbook.app.context import Context
from lessonbook.app.lessons.curate import discard
from lessonbook.app.lessons.saving import is_untouched
from lessonbook.app.lessons.teach import Taught, teach
from lessonbook.app.ratings.rate import occasion_of
from lessonbook.records.actors import User
from lessonbook.records.checks import checked
from lessonbook.records.ratings import Conversation
from lessonbook.records.scope import date_of, scope_in_words
from lessonbook.records.text import UNSTORABLE, text_key
from lessonbook.records.wording import LessonText, lesson_fields
from lessonbook.store.comments import save_comment, taught_comment
from lessonbook.store.lessons import get_lesson


def note_praise(context: Context, actor: User, reply_id: str, comment: str) -> None:
    """The host keeps a comment when the thumb is flipped. One that came with a thumbs-up must not teach then."""
    key = text_key(UNSTORABLE.sub("", comment))
    with context.writing() as tx:
        if (taught_comment(tx.connection, actor.id, reply_id) or (None, None))[0] != key:
            save_comment(tx.connection, actor.id, reply_id, key, None)


def teach_comment(context: Context, actor: User, conversation: Conversation, comment: str) -> Taught | None:
    """None if this comment was seen before. A reworded one deletes the lesson that its earlier words made."""
    text = checked(LessonText, comment, "comment")
    occasion, key = occasion_of(context, actor, conversation, up=False), text_key(text)
    with context.writing() as tx:
        earlier_key, made = taught_comment(tx.connection, actor.id, occasion.reply_id) or (None, None)
        old = get_lesson(tx.connection, made or "")
        # Once its author has taught it again, edited it or offered it to others, it is more than a comment.
        only_a_comment = old is not None and is_untouched(tx, old)
        if earlier_key == key and not (old and only_a_comment and old.text != text):
            return None
        if old and only_a_comment and earlier_key != key:
            discard(tx, actor, old, "comment_changed")
        scope = scope_in_words(text, conversation.today or date_of(tx.now), conversation.project)
        taught = teach(tx, actor, lesson_fields(text=text, **scope), "comment", occasion)
        made = taught.lesson.id if taught.new or taught.lesson.id == made else None
        save_comment(tx.connection, actor.id, occasion.reply_id, key, made)
        return taught.on_prompt(conversation.prompt, occasion)
