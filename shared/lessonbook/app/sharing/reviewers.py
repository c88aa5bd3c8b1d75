"""The people whom an admin has named to look after one audience's lessons."""

from dataclasses import replace

from lessonbook.app.context import Context
from lessonbook.app.sharing.access import require_admin
from lessonbook.app.sharing.notices import REVIEW_TOPIC, announce_queue
from lessonbook.errors import InvalidInputError
from lessonbook.records.actors import Actor, User
from lessonbook.store.notices import withdraw_notice
from lessonbook.store.reviewers import all_reviewers, audiences_reviewed_by, set_reviewer


def with_reviews(context: Context, user: User) -> User:
    """For a person who acts in Open WebUI. What a program does in their name is reviewed like anyone's."""
    with context.reading() as tx:
        return replace(user, reviews=audiences_reviewed_by(tx.connection, user.id))


def list_reviewers(context: Context, admin: Actor) -> list[tuple[str, str]]:
    require_admin(admin)
    with context.reading() as tx:
        return all_reviewers(tx.connection)


def name_reviewer(context: Context, admin: Actor, reviewer: User, audience: str) -> None:
    require_admin(admin)
    if audience not in reviewer.audiences:
        raise InvalidInputError("A reviewer must belong to the group. Add them to it in Open WebUI first.")
    with context.writing() as tx:
        set_reviewer(tx.connection, reviewer.id, audience, True)
        announce_queue(tx, grown=[audience])


def remove_reviewer(context: Context, admin: Actor, user: str, audience: str) -> None:
    require_admin(admin)
    with context.writing() as tx:
        set_reviewer(tx.connection, user, audience, False)
        withdraw_notice(tx.connection, user, REVIEW_TOPIC)
