"""Who is told of what happens to a lesson. A notice is a toast in that person's next chat."""

from collections.abc import Collection

from lessonbook.app.context import Transaction
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import NOBODY, Changer, HistoryEvent, Lesson
from lessonbook.records.limits import KEEP_DELETED_DAYS
from lessonbook.records.text import quoted
from lessonbook.store.lessons import count_proposals
from lessonbook.store.notices import ALL_ADMINS, leave_notice, mark_notice_read, reword_notice, withdraw_notice
from lessonbook.store.reviewers import all_reviewers, proposals_by_reviewer

REVIEW_TOPIC = "review"
# What an author is told of a change that somebody else made.
_AUTHOR_NOTICES: dict[HistoryEvent, str] = {
    "edited": "{who} edited your lesson. It now reads {lesson}",
    "paused": "Your lesson {lesson} is paused. {cause} To get it back, press Restore on the Lessons page.",
    "deleted": "{who} deleted your lesson {lesson} It can be restored on the Lessons page for {days} days.",
    "replaced": "Your lesson {lesson} is paused, since another has replaced it.",
    "restored": "{who} restored your lesson {lesson}",
    "approved": "Your lesson {lesson} is now shared.",
    "shared": "{who} changed who gets your lesson {lesson}",
    "made private": "{who} stopped sharing your lesson {lesson} It still reaches you.",
    "made a draft": "Your comment did not say what to do next time, so it is a draft on the Lessons page.",
}
# What the admins are told when a shared lesson goes out of use.
_ADMIN_NOTICES: dict[HistoryEvent, str] = {
    "paused": "The shared lesson {lesson} is paused. {cause} You can restore it on the Lessons page.",
    "deleted": "The shared lesson {lesson} was deleted by its author.",
    "made private": "The shared lesson {lesson} was taken back by its author.",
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
        text = "{count} lesson(s) wait for your review on the Lessons page."
        text = "1 lesson waits for your review on the Lessons page." if waiting == 1 else text
        if not waiting:
            withdraw_notice(tx.connection, reader, REVIEW_TOPIC)
        elif reader in told_again:
            leave_notice(tx.connection, tx.now, reader, REVIEW_TOPIC, text, count=waiting)
        else:
            reword_notice(tx.connection, reader, REVIEW_TOPIC, text, count=waiting)


def _facts_of(lesson: Lesson, actor: Actor | None) -> dict[str, object]:
    who = "An admin" if actor is None or actor.is_admin else "A reviewer"
    return {
        "lesson": quoted(lesson.text),
        "note": lesson.note,
        "cause": lesson.note,
        "days": KEEP_DELETED_DAYS,
        "who": who,
    }


def tell_author(tx: Transaction, lesson: Lesson, text: str, actor: Actor | None) -> None:
    """Of what `actor` has done. `text` may name the facts of `_facts_of`."""
    if lesson.user:
        leave_notice(
            tx.connection, tx.now, lesson.user, lesson.source_id or lesson.id, text, **_facts_of(lesson, actor)
        )


def tell_of_change(
    tx: Transaction, before: Lesson, after: Lesson, event: HistoryEvent, changer: Changer, actor: Actor | None
) -> None:
    connection = tx.connection
    if before.status != "active" and after.status == "active":
        for reader in (ALL_ADMINS, after.user or NOBODY):
            withdraw_notice(connection, reader, after.id)
    if changer != "author" and event in _AUTHOR_NOTICES:
        tell_author(tx, after, _AUTHOR_NOTICES[event], actor)
    # An admin or a script that clears out many lessons must not bury the other admins in notices.
    if before.shared and event in _ADMIN_NOTICES and (event == "paused" or changer == "author"):
        facts = _facts_of(after, actor) | {"lesson": quoted(before.text)}
        leave_notice(connection, tx.now, ALL_ADMINS, after.id, _ADMIN_NOTICES[event], **facts)
        if informed := actor.person if actor else after.user:
            mark_notice_read(connection, informed, after.id)
