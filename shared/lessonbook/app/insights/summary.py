"""The last month in a few plain sentences, for a mail."""

from lessonbook.app.context import Transaction
from lessonbook.records.actors import Actor
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.text import counted
from lessonbook.store.proof import check_counts, colleagues_chats_since, lessons_taught_since, repeats_since

SUMMARY_DAYS = 30


def month_summary(tx: Transaction, actor: Actor) -> str:
    connection, since = tx.connection, tx.now - SUMMARY_DAYS * SECONDS_PER_DAY
    taught, shared = lessons_taught_since(connection, actor, since)
    chats, checks = colleagues_chats_since(connection, actor, since), check_counts(connection, actor, since)
    followed, checked = sum(row.followed for row in checks), sum(row.followed + row.broken for row in checks)
    repeats = len(repeats_since(connection, actor, since))
    # Older replies are on record only if they were rated.
    at_least = "at least " * (tx.settings.keep_unrated_days < SUMMARY_DAYS)
    following = f"A model checked {counted(checked, 'use')} of a lesson, and found it followed in {followed:,}."
    counts = f"{counted(taught, 'lesson')}, {shared:,} of them shared"
    if actor.is_admin or not actor.is_reviewer:
        teaching = f"{'Lessonbook was taught' if actor.is_admin else 'I taught'} {counts}"
    else:  # A reviewer knows nothing of the members' private lessons.
        teaching = f"our team gained {counted(shared, 'shared lesson')}"
    whose = "a lesson from a colleague" if actor.is_reviewer else "one of my shared lessons"
    sentences = [
        f"In the last {SUMMARY_DAYS} days, {teaching}.",
        f"In {at_least}{counted(chats, 'chat')}, someone got {whose}."
        if chats
        else f"No chat is known to have got {whose}.",
        following if checked else "No reply was checked against its lessons.",
        f"{counted(repeats, 'correction')} had to be repeated."
        if repeats
        else "No correction was seen to be repeated.",
    ]
    return " ".join(sentences)
