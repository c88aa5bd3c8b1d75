"""What a user taught on one reply, and what a lesson said when that reply was given."""

from lessonbook.app.context import Transaction
from lessonbook.records.actors import User
from lessonbook.records.lessons import Lesson
from lessonbook.store.chat_states import taught_on
from lessonbook.store.cues import triggered_by
from lessonbook.store.history import lesson_history
from lessonbook.store.lessons import get_lessons
from lessonbook.store.ratings import get_rating
from lessonbook.store.replies import get_reply


def words_at(tx: Transaction, actor: User, lesson: Lesson, at: float) -> str:
    """Today's words, where the earlier ones are not for this reader. A proposal's wordings were never given."""
    if lesson.taught_at <= at:
        return lesson.text
    history = lesson_history(tx.connection, lesson.id, None if lesson.shared else actor.id)
    given = [entry for entry in history if entry.at <= at and entry.event not in ("proposed", "withdrawn", "declined")]
    return given[-1].text if given else lesson.text


def lessons_from_reply(tx: Transaction, actor: User, reply_id: str) -> list[Lesson]:
    """Those that began there or got their words there, the latest first. One that was merely taught again did not."""
    reply = get_reply(tx.connection, reply_id, actor.id)
    ids = [*triggered_by(tx.connection, actor.id, reply_id), *(taught_on(tx.connection, reply) if reply else ())]
    rating = get_rating(tx.connection, reply_id, actor.id)
    had = {given.lesson_id for given in reply.given} if reply else set()

    def is_from_there(lesson: Lesson) -> bool:
        if reply is None:
            return rating is not None and lesson.created_at >= rating.at
        return (
            words_at(tx, actor, lesson, reply.at) != lesson.text if lesson.id in had else lesson.created_at >= reply.at
        )

    own = (
        one
        for one in get_lessons(tx.connection, ids).values()
        if actor.wrote(one) and one.status in ("active", "draft")
    )
    return sorted(filter(is_from_there, own), key=lambda lesson: -lesson.taught_at)
