"""Lessons, and the codes that describe them."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

LessonStatus = Literal["active", "paused", "draft", "proposed", "declined", "deleted"]
CueKind = Literal["trigger", "widen", "narrow"]
# Why a lesson is not in use, or why a proposal cannot be approved. Blank: there is no such reason.
Reason = Literal[
    "",
    "paused_by_author",
    "paused_by_admin",
    "marked_wrong",
    "rated_down",
    "paused_elsewhere",
    "no_instruction",
    "imported_draft",
    "noticed",
    "deleted_by_author",
    "deleted_by_admin",
    "comment_changed",
    "left_its_file",
    "declined",
    "outdated",
    "replaced",
]
# A lesson was taught on the same question as an older one; may contradict it; takes its place for its own author, until
# an admin has decided; or takes its place for all who get it.
Relation = Literal["", "same_question", "conflict", "overrides", "replaces"]
# Where a lesson came from. Blank: it was stored before this was recorded.
Origin = Literal["", "form", "comment", "chat", "page", "mcp", "script", "command", "error", "import"]
HistoryEvent = Literal[
    "taught",
    "taught again",
    "imported",
    "examples written",
    "edited",
    "details replaced",
    "details not used",
    "made a draft",
    "paused",
    "resumed",
    "restored",
    "deleted",
    "proposed",
    "withdrawn",
    "declined",
    "approved",
    "shared",
    "made private",
    "undone",
    "replaced",
]
# Who or what made a change. The owner is a script or the command.
Changer = Literal["", "author", "admin", "reviewer", "owner", "ratings", "model"]
DECIDERS: tuple[Changer, ...] = ("admin", "reviewer")
SharingMode = Literal["review", "everyone", "off"]

# What people are told of a reason. No code reads these sentences back.
REASON_NOTES: dict[Reason, str] = {
    "paused_by_author": "Paused by its author.",
    "paused_by_admin": "Paused by an admin or a reviewer.",
    "marked_wrong": "Its author marked it as wrong.",
    "rated_down": "Replies with it were rated clearly worse than replies without it.",
    "no_instruction": "This comment does not say what to do next time. Edit it to make it a lesson.",
    "noticed": "Noticed in a session of a coding agent. Restore or edit it to make it a lesson.",
    "deleted_by_author": "Deleted by its author.",
    "deleted_by_admin": "Deleted by an admin or a reviewer.",
    "comment_changed": "Its comment changed.",
    "left_its_file": "Its file no longer has it.",
    "replaced": "Another lesson has replaced it.",
    "outdated": "The lesson has been changed since this was proposed. Edit the proposal to agree, or decline it.",
}
# A pause for any other reason is somebody's decision, which no rating undoes.
RATING_REASONS: tuple[Reason, ...] = ("marked_wrong", "rated_down")
DRAFT_REASONS: tuple[Reason, ...] = ("no_instruction", "imported_draft", "noticed")

# A lesson's audience is one of these, or `group:` and a group's id.
PRIVATE = "private"
EVERYONE = "everyone"
# Stands for "no user" in the store, where a NULL would slip past keys and comparisons.
NOBODY = ""


def new_id() -> str:
    return uuid.uuid4().hex[-15:]


@dataclass(frozen=True)
class Cue:
    """A prompt tied to a lesson: one that it was taught on, rated up on (widen) or did not apply to (narrow).

    It holds for `user` alone, or for everyone when that is NOBODY.
    """

    id: str
    lesson_id: str
    user: str
    kind: CueKind
    text: str
    chat_id: str = ""
    public: bool = False  # all who get the lesson may read it, since it was given as part of a shared lesson


@dataclass(frozen=True)
class Lesson:
    """A correction in its author's words, with what decides where it applies."""

    id: str
    text: str
    user: str | None = None
    audience: str = PRIVATE
    status: LessonStatus = "active"
    note: str = ""  # `reason` in words, or what the admin who declined it wrote
    when: str = ""
    examples: tuple[str, ...] = ()
    near_misses: tuple[str, ...] = ()
    always: bool = False
    models: tuple[str, ...] = ()  # empty: every model
    source_id: str | None = None  # of a proposal: the lesson that approval will update
    created_at: float = 0.0
    updated_at: float = 0.0
    taught_at: float = 0.0  # when these words were last taught
    judged_since: float = 0.0  # earlier replies were about other words, or came before a restore, and do not count
    # These five are derived, and filled in where a lesson is handed out.
    triggers: tuple[str, ...] = ()
    confidence: float = 0.0
    uses: int = 0
    ups: int = 0
    downs: int = 0
    reason: Reason = ""
    # Of a deleted lesson: why it was out of use before. Of a proposal: the reason that approval is asked to lift.
    earlier_reason: Reason = ""
    origin: Origin = ""
    model_written: tuple[str, ...] = ()  # which of `when`, `examples` and `near_misses` hold a model's words
    typed_entries: tuple[str, ...] = ()  # the entries that a person added to those
    until: float | None = None  # after this it is not given
    project: str | None = None  # it is given only there: in that folder, or where a program names it
    older_id: str | None = None  # an older lesson, which does not go into a chat without this one
    relation: Relation = ""  # to that lesson
    zone: str = ""  # its author's time zone, in which its dates are meant; blank for UTC
    imported_from: str = ""  # the id of its source, if it came from a file

    @property
    def printed_when(self) -> str:
        """A file's headings may say "never do this", so they reach the model even with an `always` lesson."""
        return "" if self.always and not self.imported_from else self.when

    @property
    def from_file(self) -> bool:
        """Once a person has reworded it, it is a correction."""
        return bool(self.imported_from) and self.origin == "import"

    @property
    def standing(self) -> tuple[bool, float]:
        """Of two lessons that conflict, the greater wins: a correction over a file, and otherwise the newer."""
        return not self.from_file, self.taught_at

    @property
    def replaces(self) -> str | None:
        return self.older_id if self.relation in ("overrides", "replaces") else None

    @property
    def shared(self) -> bool:
        return self.audience != PRIVATE

    @property
    def is_proposal(self) -> bool:
        return self.status in ("proposed", "declined")


def with_status(lesson: Lesson, status: LessonStatus, reason: Reason = "", earlier_reason: Reason = "") -> Lesson:
    note = REASON_NOTES.get(reason, "")
    return replace(lesson, status=status, reason=reason, note=note, earlier_reason=earlier_reason)


@dataclass(frozen=True)
class HistoryEntry:
    """One step in a lesson's life, with its text after that step. `details` holds typed fields that it left out."""

    at: float
    event: HistoryEvent
    text: str
    made_by: Changer = ""
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class SharingPolicy:
    """What the host allows: the Action's `sharing` valve, and the ids of its groups if they are known."""

    mode: SharingMode = "review"
    groups: tuple[str, ...] | None = None

    def knows(self, audience: str) -> bool:
        return self.groups is None or audience == EVERYONE or audience.removeprefix("group:") in self.groups


@dataclass(frozen=True)
class Match:
    """How well a lesson fits a prompt, from 0 to 1. `basis` says how we know, and quotes nobody's words."""

    lesson_id: str
    relevance: float
    basis: str
    vetoed: bool = False  # this user said that it does not apply to prompts like this one
    displaced: bool = False  # the prompt has the name or code of a lesson that is otherwise much the same
    pinned: bool = False  # it belongs in this chat whatever the prompt says, so only a lack of room keeps it out
    carried: bool = False  # it is pinned only because its block on an earlier turn is lost, and is not pointed out
    tied: bool = False  # it came from the error of a tool that is on offer, so it needs no relevance and takes no place


@dataclass(frozen=True)
class Occasion:
    """Where a lesson was taught. `prompt` is already redacted, and blank for a temporary chat."""

    prompt: str = ""
    chat_id: str = ""
    reply_id: str = ""
    model: str = ""


LessonFilter = Literal["all", "mine", "shared", "paused", "drafts", "muted", "deleted", "review"]
LessonOrder = Literal["newest", "oldest", "uses", "downs"]
