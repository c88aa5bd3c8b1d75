"""Who is told of what happens to a lesson. A notice is a toast in that person's next chat."""

from lessonbook.app.context import Transaction
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import NOBODY, Changer, HistoryEvent, Lesson
from lessonbook.records.limits import KEEP_DELETED_DAYS
from lessonbook.records.text import counted, quoted
from lessonbook.store.lessons import count_proposals
from lessonbook.store.notices import ALL_ADMINS, leave_notice, mark_notice_read, reword_notice, withdraw_notice

_REVIEW_TOPIC = "review"
# What an author is told of a change that somebody else made.
_AUTHOR_NOTICES: dict[HistoryEvent, str] = {
    "edited": "An admin edited your lesson. It now reads {text}",
    "paused": "Your lesson {text} is paused. {note} To get it back, press Restore on the Lessons page.",
    "deleted": "An admin deleted your lesson {text} It can be restored on the Lessons page for {days} days.",
    "replaced": "Your lesson {text} is paused, because an admin has replaced it with another.",
    "restored": "An admin restored your lesson {text}",
    "approved": "Your lesson {text} is now shared.",
    "shared": "An admin changed who gets your lesson {text}",
    "made private": "An admin stopped sharing your lesson {text} It still reaches you.",
    "made a draft": "Your comment did not say what to do next time, so it is a draft on the Lessons page.",
}
# What the admins are told when a shared lesson goes out of use.
_ADMIN_NOTICES: dict[HistoryEvent, str] = {
    "paused": "The shared lesson {text} is paused. {note} You can restore it on the Lessons page.",
    "deleted": "The shared lesson {text} was deleted by its author.",
    "made private": "The shared lesson {text} was taken back by its author.",
}


def announce_queue(tx: Transaction, *, grown: bool = False) -> None:
    """Keep the admins' notice in step with the review queue. If it has `grown`, those who read it are told again."""
    waiting = count_proposals(tx.connection)
    text = f"{counted(waiting, 'lesson')} {'waits' if waiting == 1 else 'wait'} for your review on the Lessons page."
    if not waiting:
        withdraw_notice(tx.connection, ALL_ADMINS, _REVIEW_TOPIC)
    elif grown:
        leave_notice(tx.connection, tx.now, ALL_ADMINS, _REVIEW_TOPIC, text)
    else:
        reword_notice(tx.connection, ALL_ADMINS, _REVIEW_TOPIC, text)


def tell_author(tx: Transaction, lesson: Lesson, text: str) -> None:
    if lesson.user:
        leave_notice(tx.connection, tx.now, lesson.user, lesson.source_id or lesson.id, text)


def tell_of_change(
    tx: Transaction, before: Lesson, after: Lesson, event: HistoryEvent, changer: Changer, actor: Actor | None
) -> None:
    connection = tx.connection
    facts = {"text": quoted(after.text), "note": after.note, "days": KEEP_DELETED_DAYS}
    if before.status != "active" and after.status == "active":
        for reader in (ALL_ADMINS, after.user or NOBODY):
            withdraw_notice(connection, reader, after.id)
    if changer != "author" and event in _AUTHOR_NOTICES:
        tell_author(tx, after, _AUTHOR_NOTICES[event].format(**facts))
    # An admin or a script that clears out many lessons must not bury the other admins in notices.
    if before.shared and event in _ADMIN_NOTICES and (event == "paused" or changer == "author"):
        notice = _ADMIN_NOTICES[event].format(**{**facts, "text": quoted(before.text)})
        leave_notice(connection, tx.now, ALL_ADMINS, after.id, notice)
        if informed := actor.person if actor else after.user:
            mark_notice_read(connection, informed, after.id)
