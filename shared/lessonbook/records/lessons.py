"""Lessons, and the codes that describe them."""

import uuid
from dataclasses import dataclass
from typing import Literal

LessonStatus = Literal["active", "paused", "draft", "proposed", "declined", "deleted"]
CueKind = Literal["trigger", "widen", "narrow"]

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


@dataclass(frozen=True)
class Lesson:
    """A correction in its author's words, with what decides where it applies."""

    id: str
    text: str
    user: str | None = None
    audience: str = PRIVATE
    status: LessonStatus = "active"
    note: str = ""  # why it is paused, declined or a draft
    when: str = ""
    examples: tuple[str, ...] = ()
    near_misses: tuple[str, ...] = ()
    always: bool = False
    models: tuple[str, ...] = ()  # empty: every model
    source_id: str | None = None  # of a proposal: the lesson that approval will update
    created_at: float = 0.0
    updated_at: float = 0.0
    taught_at: float = 0.0  # when these words were last taught; the newer of two conflicting lessons wins
    judged_since: float = 0.0  # earlier replies were about other words, or came before a restore, and do not count
    # The rest is derived, and filled in where a lesson is handed out.
    triggers: tuple[str, ...] = ()
    confidence: float = 0.0
    uses: int = 0
    ups: int = 0
    downs: int = 0

    @property
    def shared(self) -> bool:
        return self.audience != PRIVATE


@dataclass(frozen=True)
class Match:
    """How well a lesson fits a prompt, from 0 to 1. `basis` says how we know, and quotes nobody's words."""

    lesson_id: str
    relevance: float
    basis: str
    vetoed: bool = False  # this user said that it does not apply to prompts like this one
    displaced: bool = False  # the prompt has the name or code of a lesson that is otherwise much the same
