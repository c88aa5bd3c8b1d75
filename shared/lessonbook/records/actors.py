"""Who acts or reads: a user, whoever owns the store, or an audience of several people."""

from dataclasses import dataclass

from lessonbook.records.checks import Name, checked
from lessonbook.records.lessons import EVERYONE, NOBODY, PRIVATE, Lesson


class Actor:
    """What the three kinds of actor have in common. By default only lessons shared with everyone are received."""

    @property
    def is_admin(self) -> bool:
        return False

    @property
    def person(self) -> str | None:
        """The user whose private lessons, prompts and mutes apply. Only a `User` has one."""
        return None

    @property
    def account(self) -> str:
        """The id under which this actor's replies, ratings, errors and episodes are filed."""
        return self.person or NOBODY

    @property
    def audiences(self) -> tuple[str, ...]:
        return (EVERYONE,)

    @property
    def zone(self) -> str:
        """The name of the time zone in which this actor's days end. Blank for UTC."""
        return ""

    @property
    def reviewed_audiences(self) -> tuple[str, ...]:
        """Those for which an admin has named this actor a reviewer."""
        return ()

    @property
    def is_reviewer(self) -> bool:
        return self.is_admin or bool(self.reviewed_audiences)

    def manages(self, audience: str) -> bool:
        """Whether this actor decides which lessons that audience gets."""
        return audience != PRIVATE and (self.is_admin or audience in self.reviewed_audiences)

    def wrote(self, lesson: Lesson) -> bool:
        return self.person is not None and lesson.user == self.person

    def receives(self, lesson: Lesson) -> bool:
        return self.wrote(lesson) or lesson.audience in self.audiences


@dataclass(frozen=True)
class User(Actor):
    """One person, or an agent that acts under one name. An admin manages shared lessons, and sees no private ones."""

    id: str
    groups: tuple[str, ...] = ()
    admin: bool = False
    zone: str = ""
    reviews: tuple[str, ...] = ()  # audiences; only where a person acts in Open WebUI

    @property
    def is_admin(self) -> bool:
        return self.admin

    @property
    def person(self) -> str:
        return self.id

    @property
    def reviewed_audiences(self) -> tuple[str, ...]:
        """Whoever leaves a group no longer reviews for it."""
        return tuple(audience for audience in self.reviews if audience in self.audiences)

    @property
    def audiences(self) -> tuple[str, ...]:
        return (EVERYONE, *(f"group:{group}" for group in self.groups))


@dataclass(frozen=True)
class StoreOwner(Actor):
    """A script or the command, which names no user. It holds the store, so it may reach private lessons too."""

    @property
    def is_admin(self) -> bool:
        return True


@dataclass(frozen=True)
class Audience(Actor):
    """The readers of a chat that is not one person's alone. Only `asker` can rate the reply."""

    asker: str
    groups: tuple[str, ...] = ()  # that all of them belong to

    @property
    def audiences(self) -> tuple[str, ...]:
        return (EVERYONE, *(f"group:{group}" for group in self.groups))

    @property
    def account(self) -> str:
        return self.asker


OWNER = StoreOwner()


def actor_for(user: str) -> Actor:
    """The actor behind the id under which a record is filed."""
    return User(user) if user else OWNER


def named_actor(user: str | None) -> Actor:
    """The actor that a program names. A blank name is refused: it would share what was meant to be private."""
    return OWNER if user is None else User(checked(Name, user, "user"))
