"""What follows when a reply goes against a lesson: it is stressed, and a person's second correction is counted."""

from collections.abc import Sequence

from lessonbook.app.context import Context, Transaction
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import Lesson
from lessonbook.records.offers import Said
from lessonbook.records.ratings import Rating, Reply
from lessonbook.store.chat_states import note_broken
from lessonbook.store.checks import checks_of, drop_repeats, habits_among, is_repeated_on, put_repeat
from lessonbook.store.ratings import get_rating
from lessonbook.store.replies import get_reply


def _called_ignored(rating: Rating | None) -> set[str]:
    return {name for name, verdict in rating.verdicts.items() if verdict == "ignored"} if rating else set()


def mark_for_stress(tx: Transaction, reply: Reply) -> None:
    """The lessons that a check has flagged, and those that the user has called ignored."""
    flagged = {name for name, check in checks_of(tx.connection, reply).items() if check.flagged}
    ignored = _called_ignored(get_rating(tx.connection, reply.id, reply.user))
    note_broken(tx.connection, reply, sorted(flagged | ignored))


def habits_of(tx: Transaction, model: str, lesson_ids: Sequence[str]) -> dict[str, int]:
    """Those of the lessons that the model keeps breaking, and how often it lately has."""
    if not (model and lesson_ids) or tx.settings.check == "off":
        return {}
    return habits_among(tx.connection, model, lesson_ids, tx.settings.known_issue_threshold)


def note_repeat(tx: Transaction, actor: Actor, reply_id: str, lesson: Lesson) -> None:
    """The user has had to say this lesson again. That counts only if the reply could have had it."""
    reply = get_reply(tx.connection, reply_id, actor.account) if reply_id else None
    if reply is None or lesson.status != "active":
        return
    given = next((one for one in reply.given if one.lesson_id == lesson.id), None)
    if given and not given.withheld:
        put_repeat(tx.connection, reply, lesson.id, "ignored")
    elif not given and max(lesson.created_at, lesson.judged_since) < reply.at:
        put_repeat(tx.connection, reply, lesson.id, "missed")


def follow_rating(tx: Transaction, reply: Reply, earlier: Rating | None, rating: Rating | None) -> None:
    """The verdict "ignored" is a repeat too. Taking back a thumbs-down takes back the reply's repeats."""
    before, after = _called_ignored(earlier), _called_ignored(rating)
    if earlier and not earlier.up and (rating is None or rating.up):
        drop_repeats(tx.connection, reply)
    if before != after:
        drop_repeats(tx.connection, reply, before - after)
        for name in after - before:
            put_repeat(tx.connection, reply, name, "ignored")
        mark_for_stress(tx, reply)


def repeats_a_lesson(context: Context, said: Said) -> bool:
    """Whether the message corrected a reply in a way that a lesson already does."""
    with context.reading() as tx:
        return said.exchange.way == "message" and is_repeated_on(tx.connection, said.speaker.id, said.reply_id)
