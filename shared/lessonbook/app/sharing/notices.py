"""Who is told of what happens to a lesson. A notice is a toast in that person's next chat."""

from collections.abc import Collection

from lessonbook.app.context import Transaction
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import NOBODY, Changer, HistoryEvent, Lesson
from lessonbook.records.limits import KEEP_DELETED_DAYS
from lessonbook.records.text import counted, quoted
from lessonbook.store.lessons import count_proposals
from lessonbook.store.notices import ALL_ADMINS, leave_notice, mark_notice_read, reword_notice, withdraw_notice
from lessonbook.store.reviewers import all_reviewers, proposals_by_reviewer

REVIEW_TOPIC = "review"
# What an author is told of a change that somebody else made.
_AUTHOR_NOTICES: dict[HistoryEvent, str] = {
    "edited": "{who} edited your lesson. It now reads {text}",
    "paused": "Your lesson {text} is paused. {note} To get it back, press Restore on the Lessons page.",
    "deleted": "{who} deleted your lesson {text} It can be restored on the Lessons page for {days} days.",
    "replaced": "Your lesson {text} is paused, since another has replaced it.",
    "restored": "{who} restored your lesson {text}",
    "approved": "Your lesson {text} is now shared.",
    "shared": "{who} changed who gets your lesson {text}",
    "made private": "{who} stopped sharing your lesson {text} It still reaches you.",
    "made a draft": "Your comment did not say what to do next time, so it is a draft on the Lessons page.",
}
# What the admins are told when a shared lesson goes out of use.
_ADMIN_NOTICES: dict[HistoryEvent, str] = {
    "paused": "The shared lesson {text} is paused. {note} You can restore it on the Lessons page.",
    "deleted": "The shared lesson {text} was deleted by its author.",
    "made private": "The shared lesson {text} was taken back by its author.",
}


def reviewers_of(tx: Transaction, audiences: Collection[str]) -> set[str]:
    """With ALL_ADMINS, if there is any audience."""
    named = {user for user, audience in all_reviewers(tx.connection) if audience in audiences}
    return named | {ALL_ADMINS} if audiences else named


def announce_queue(tx: Transaction, *, grown: Collection[str] = ()) -> None:
    """Keep each reviewer's notice in step with the queue. Where it has `grown`, its reviewers are told again."""
    told_again = reviewers_of(tx, grown)
    for reader, waiting in (
        {ALL_ADMINS: count_proposals(tx.connection)} | proposals_by_reviewer(tx.connection)
    ).items():
        text = (
            f"{counted(waiting, 'lesson')} {'waits' if waiting == 1 else 'wait'} for your review on the Lessons page."
        )
        if not waiting:
            withdraw_notice(tx.connection, reader, REVIEW_TOPIC)
        elif reader in told_again:
            leave_notice(tx.connection, tx.now, reader, REVIEW_TOPIC, text)
        else:
            reword_notice(tx.connection, reader, REVIEW_TOPIC, text)


def who_decided(actor: Actor | None) -> str:
    """To begin a sentence."""
    return "An admin" if actor is None or actor.is_admin else "A reviewer"


def tell_author(tx: Transaction, lesson: Lesson, text: str) -> None:
    if lesson.user:
        leave_notice(tx.connection, tx.now, lesson.user, lesson.source_id or lesson.id, text)


def tell_of_change(
    tx: Transaction, before: Lesson, after: Lesson, event: HistoryEvent, changer: Changer, actor: Actor | None
) -> None:
    connection = tx.connection
    facts = {"text": quoted(after.text), "note": after.note, "days": KEEP_DELETED_DAYS, "who": who_decided(actor)}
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
