"""Where a chat is, and the one rule for who gets a lesson there: everyone who can read the chat must receive it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lessonbook.records.actors import Actor, Audience, User

# A lesson's project is this and a folder's id, or else a name that a program gives.
FOLDER_PREFIX = "folder:"


@dataclass(frozen=True)
class Place:
    folders: Mapping[str, str] = field(default_factory=dict)  # names by project: the chat's, then those around it
    common_groups: tuple[str, ...] | None = None  # of all who can read the chat; None if only its user can

    @property
    def project(self) -> str | None:
        return next(iter(self.folders), None)

    @property
    def is_shared(self) -> bool:
        return self.common_groups is not None

    def readers(self, user: User) -> Actor:
        """Whose lessons a chat of this user's gets here."""
        return user if self.common_groups is None else Audience(user.id, self.common_groups)

    def audience_among(self, audiences: tuple[str, ...]) -> str | None:
        """The one to share a lesson with, so that it holds here: a group before everyone. None if there is no need."""
        reaching = Audience("", self.common_groups).audiences if self.common_groups is not None else ()
        return next((one for one in (*reaching[1:], *reaching[:1]) if one in audiences), None)


def is_folder(project: str | None) -> bool:
    return bool(project and project.startswith(FOLDER_PREFIX))


def project_in_words(project: str, folders: Mapping[str, str]) -> str:
    if project in folders:
        return f"the folder “{folders[project]}”"
    return "another folder" if is_folder(project) else f"the project “{project}”"
