"""Teaching from a bad reply: through our form, or by a comment on the host's own thumbs-down."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lessonbook.app.access import visible_lesson
from lessonbook.app.context import Context, Transaction
from lessonbook.app.curate import discard
from lessonbook.app.rate import occasion_of
from lessonbook.app.rating_rules import rate
from lessonbook.app.revising import revise
from lessonbook.app.saving import is_untouched, renew_expansion, same_lesson
from lessonbook.app.teach import Taught, share_taught, teach, tie_to_occasion
from lessonbook.records.actors import User
from lessonbook.records.checks import checked
from lessonbook.records.lessons import PRIVATE, Lesson, Occasion, with_status
from lessonbook.records.ratings import Conversation, Verdict
from lessonbook.records.text import text_key
from lessonbook.records.wording import LessonFields, LessonText, lesson_fields, with_changes
from lessonbook.scoring.votes import judged_lessons
from lessonbook.store.comments import save_comment, taught_comment
from lessonbook.store.lessons import get_lesson, get_lessons
from lessonbook.store.replies import get_reply


@dataclass(frozen=True)
class Correction:
    """The answers on the thumbs-down form."""

    text: str = ""
    reason: str | None = None
    always: bool = False
    audience: str = PRIVATE
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)


@dataclass(frozen=True)
class Corrected:
    taught: Taught | None = None
    replaced: bool = False  # the text took the place of a lesson that was called wrong
    paused: tuple[Lesson, ...] = ()


def _replaceable(tx: Transaction, actor: User, reply_id: str, correction: Correction) -> Lesson | None:
    """The user's private lesson that they call wrong, if it is still as the reply had it.

    A shared lesson keeps its approved words: the correction of one becomes a private lesson beside it.
    """
    reply = get_reply(tx.connection, reply_id, actor.id)
    wrong = get_lessons(tx.connection, [name for name, verdict in correction.verdicts.items() if verdict == "wrong"])
    unchanged = judged_lessons(reply, {name: lesson.judged_since for name, lesson in wrong.items()}) if reply else []
    own = (wrong[name] for name in unchanged if actor.wrote(wrong[name]) and not wrong[name].shared)
    return next((lesson for lesson in own if lesson.reason in ("", "marked_wrong")), None)


def _replace_words(
    tx: Transaction, actor: User, lesson_id: str, fields: LessonFields, occasion: Occasion
) -> Taught | None:
    """None if another lesson has these words already."""
    before = visible_lesson(tx, actor, lesson_id)
    after = with_changes(before, {"text": fields.text, "always": fields.always or before.always})
    if same_lesson(tx, after):
        return None
    after = revise(tx, actor, before, with_status(after, "active"), "edited", afresh=True)
    tie_to_occasion(tx, actor, after, occasion)
    renew_expansion(tx, actor.id, after, before, occasion.model)
    return Taught(after, new=False)


def correct_reply(context: Context, actor: User, conversation: Conversation, correction: Correction) -> Corrected:
    """Rate the reply down with the form's reason and verdicts, and teach its text if there is any."""
    occasion = occasion_of(context, actor, conversation, up=False)
    fields = lesson_fields(text=correction.text, always=correction.always) if correction.text.strip() else None
    with context.writing() as tx:
        wrong = _replaceable(tx, actor, occasion.reply_id, correction)
        rated = rate(tx, actor, occasion, False, reason=correction.reason, verdicts=correction.verdicts or None)
        if fields is None:
            return Corrected(paused=rated.paused)
        replaced = _replace_words(tx, actor, wrong.id, fields, occasion) if wrong else None
        taught = replaced or teach(tx, actor, fields, "form", occasion)
        taught = share_taught(tx, actor, taught, correction.audience, {}, occasion.model)
        return Corrected(taught, bool(replaced), tuple(one for one in rated.paused if one.id != taught.lesson.id))


def teach_comment(context: Context, actor: User, conversation: Conversation, comment: str) -> Taught | None:
    """None if this comment was taught before. A reworded one deletes the lesson that its earlier words made."""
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
        taught = teach(tx, actor, LessonFields(text=text), "comment", occasion)
        made = taught.lesson.id if taught.new or taught.lesson.id == made else None
        save_comment(tx.connection, actor.id, occasion.reply_id, key, made)
        return taught


def lessons_of_reply(context: Context, actor: User, reply_id: str) -> list[Lesson]:
    """The reply's lessons that the form asks about. The whole book would make it too long, and is on the page."""
    with context.reading() as tx:
        reply = get_reply(tx.connection, reply_id, actor.id)
        ids = [one.lesson_id for one in (reply.given if reply else ()) if not one.withheld and one.placement != "book"]
        used = get_lessons(tx.connection, ids)
    return [
        used[name] for name in ids if name in used and used[name].status != "deleted" and actor.receives(used[name])
    ]
