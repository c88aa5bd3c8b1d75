"""Who may see a lesson, and who may do what to it. The use cases enforce these rules, and the page shows them."""

from typing import Literal

from lessonbook.app.context import Transaction
from lessonbook.errors import ConflictError, InvalidInputError, LessonbookError, NotAllowedError, NotFoundError
from lessonbook.records.actors import Actor, StoreOwner
from lessonbook.records.checks import Name, checked
from lessonbook.records.lessons import EVERYONE, Changer, Cue, Lesson, SharingPolicy
from lessonbook.store.lessons import get_lesson
from lessonbook.store.reviewers import all_reviewers

LessonAction = Literal[
    "edit", "share", "pause", "restore", "delete", "mute", "unmute", "approve", "decline", "withdraw", "settle"
]

_FOR_REVIEWERS = "Only an admin, or a reviewer for its audience, can review a lesson."
_SHARING_IS_OFF = "Sharing is turned off on this server."


def may_see(actor: Actor, lesson: Lesson) -> bool:
    if isinstance(actor, StoreOwner) or actor.wrote(lesson):
        return True
    return actor.manages(lesson.audience) or (lesson.status in ("active", "paused") and actor.receives(lesson))


def may_change(actor: Actor, lesson: Lesson) -> bool:
    return isinstance(actor, StoreOwner) or actor.wrote(lesson) or actor.manages(lesson.audience)


def may_read_cue(actor: Actor, cue: Cue) -> bool:
    return isinstance(actor, StoreOwner) or cue.public or cue.user == actor.person


def role_of(actor: Actor, lesson: Lesson) -> Changer:
    if actor.wrote(lesson):
        return "author"
    return "owner" if isinstance(actor, StoreOwner) else "admin" if actor.is_admin else "reviewer"


def may_know_author(actor: Actor, lesson: Lesson) -> bool:
    return actor.is_admin or actor.manages(lesson.audience)


def require_admin(actor: Actor) -> None:
    if not actor.is_admin:
        raise NotAllowedError("This is for admins only.")


def require_reviewer(actor: Actor) -> None:
    if not actor.is_reviewer:
        raise NotAllowedError(_FOR_REVIEWERS)


def needs_review(tx: Transaction, actor: Actor, audience: str) -> bool:
    """What a program proposes in a user's name is always reviewed, since a model may have written it."""
    return not actor.manages(audience) and not (tx.attended and tx.policy.mode == "everyone")


def changes_by_proposal(actor: Actor, lesson: Lesson) -> bool:
    """Whether this actor's changes to the lesson would reach other people, and so go the way of a proposal."""
    return lesson.shared and not lesson.is_proposal and not actor.manages(lesson.audience)


def may_relink(tx: Transaction, actor: Actor, lesson: Lesson) -> bool:
    """A link changes where a lesson goes, and is not reviewed. So a lesson that needs review keeps the one it has."""
    return may_change(actor, lesson) and not (
        changes_by_proposal(actor, lesson) and needs_review(tx, actor, lesson.audience)
    )


def restores_by_proposal(actor: Actor, lesson: Lesson) -> bool:
    """An author may undo their own pause or deletion of a shared lesson, and nobody else's."""
    own_doing = {lesson.reason, lesson.earlier_reason} <= {"", "paused_by_author", "deleted_by_author"}
    return changes_by_proposal(actor, lesson) and not own_doing


def sharing_obstacle(actor: Actor, audience: str, policy: SharingPolicy) -> LessonbookError | None:
    """Why this actor cannot put words before that audience, if they cannot."""
    if audience != EVERYONE and not audience.startswith("group:"):
        return InvalidInputError(f'The audience must be "everyone" or "group:" and a group\'s id, not {audience!r}.')
    if policy.mode == "off":
        return NotAllowedError(_SHARING_IS_OFF)
    if not actor.is_admin and audience not in actor.audiences:
        return NotAllowedError("You can share only with everyone or with a group that you belong to.")
    if not policy.knows(audience):
        return InvalidInputError("Its group no longer exists, so it would reach nobody.")
    return None


def open_audiences(actor: Actor, policy: SharingPolicy) -> list[str]:
    """Those that this actor can share with."""
    known = dict.fromkeys([*actor.audiences, *(f"group:{group}" for group in policy.groups or ())])
    return [audience for audience in known if not sharing_obstacle(actor, audience, policy)]


def teams_of(tx: Transaction, actor: Actor) -> tuple[str, ...]:
    """The actor's own audiences that have a reviewer and can be shared with, a group before everyone."""
    reviewed = {audience for _, audience in all_reviewers(tx.connection)} & set(actor.audiences)
    return tuple(sorted(reviewed & set(open_audiences(actor, tx.policy)), key=lambda name: (name == EVERYONE, name)))


def _review_obstacle(
    action: LessonAction, actor: Actor, lesson: Lesson, policy: SharingPolicy
) -> LessonbookError | None:
    if not actor.manages(lesson.audience):
        return NotAllowedError(_FOR_REVIEWERS)
    if lesson.status != "proposed":
        return InvalidInputError("This lesson is not waiting for review.")
    if action == "decline":
        return None
    if lesson.reason == "outdated":
        return ConflictError(lesson.note)
    return sharing_obstacle(actor, lesson.audience, policy)


def _change_obstacle(
    action: LessonAction, actor: Actor, lesson: Lesson, policy: SharingPolicy
) -> LessonbookError | None:
    status = lesson.status
    if not may_change(actor, lesson):
        return NotAllowedError(
            "Only its author or a reviewer can change a shared lesson. You can mute it for yourself."
        )
    if action == "edit" and status in ("deleted", "declined"):
        return InvalidInputError(f"This lesson is {status}, so it cannot be edited.")
    if action == "pause" and status not in ("active", "paused"):
        return InvalidInputError(f"Only an active lesson can be paused; this one is {status}.")
    if action == "restore" and lesson.is_proposal:
        return InvalidInputError("This is a proposal; only approval makes it active.")
    if action == "share" and lesson.is_proposal:
        return InvalidInputError("This is a proposal. Delete it to withdraw it.")
    if action == "settle" and status != "active":
        return InvalidInputError(f"Only an active lesson can replace another; this one is {status}.")
    proposes = {"edit": changes_by_proposal, "restore": restores_by_proposal}.get(action)
    return sharing_obstacle(actor, lesson.audience, policy) if proposes and proposes(actor, lesson) else None


def action_obstacle(
    action: LessonAction, actor: Actor, lesson: Lesson, policy: SharingPolicy
) -> LessonbookError | None:
    """Why an actor who can see a lesson cannot do this to it, if they cannot."""
    if action in ("mute", "unmute"):
        return None if actor.person else NotAllowedError("Only a user can mute a lesson.")
    return (_review_obstacle if action in ("approve", "decline") else _change_obstacle)(action, actor, lesson, policy)


def visible_lesson(tx: Transaction, actor: Actor, lesson_id: str) -> Lesson:
    """The same error whether the lesson is missing or someone else's."""
    lesson = get_lesson(tx.connection, checked(Name, lesson_id, "lesson_id"))
    if lesson is None or not may_see(actor, lesson):
        raise NotFoundError(f"There is no lesson with the id {lesson_id!r}.")
    return lesson


def lesson_to(action: LessonAction, tx: Transaction, actor: Actor, lesson_id: str) -> Lesson:
    """The lesson, if the actor may do this to it."""
    lesson = visible_lesson(tx, actor, lesson_id)
    if obstacle := action_obstacle(action, actor, lesson, tx.policy):
        raise obstacle
    return lesson
