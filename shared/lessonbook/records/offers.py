"""A rule that is put to a person before it becomes a lesson, and the part of a chat that it comes from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from lessonbook.records.actors import User
from lessonbook.records.lessons import PRIVATE

KEEP_OFFER_DAYS = 7
EDIT_MARK = "#"


# How a user has answered a reply.
Way = Literal["message", "regeneration", "edited request", "edited reply"]


@dataclass(frozen=True)
class EarlierTurn:
    request: str
    reply: str
    reply_id: str = ""


@dataclass(frozen=True)
class Exchange:
    """A request, the reply to it, and what the user said next. After an edit, `message` lists the changes."""

    message: str
    request: str = ""
    reply: str = ""
    earlier: tuple[EarlierTurn, ...] = ()  # the chat's first turn, and the last few before the request
    today: date | None = None  # for the user, when they said it
    zone: str = ""  # the user's
    way: Way = "message"


@dataclass(frozen=True)
class Draft:
    """A rule made from a correction, for a person to confirm."""

    text: str
    trigger: str = ""
    always: bool = False
    until: float | None = None
    project: str | None = None
    replaces: str | None = None  # the id of a lesson that it contradicts
    question: str = ""  # what the user must still be asked; `text` is then only their own words
    # Whether it is about its user, and not about their team. None if no model has judged that.
    personal: bool | None = field(default=None, compare=False)
    pasted: bool = field(default=False, compare=False)  # its facts come from text that the user pointed at


@dataclass(frozen=True)
class Said:
    """What a user did in a saved chat that may be a correction."""

    id: str  # of a message; for an edited reply, followed by EDIT_MARK and a checksum
    speaker: User
    exchange: Exchange
    chat_id: str
    chat_model: str
    reply_id: str = ""  # that it answers
    answer_id: str = ""  # of the reply that it got
    project: str | None = None
    at: float = 0.0


@dataclass(frozen=True)
class Offer:
    id: str  # of the user's message, or of the lesson that it is about
    user: str
    draft: Draft  # without its trigger, which is read from the chat once the offer is accepted
    chat_id: str = ""
    reply_id: str = ""  # that was corrected
    lesson_id: str | None = None  # that the draft would change; None if it would be a new one
    audience: str = PRIVATE  # that the user has asked for already
    stands_alone: bool = False  # a model has written the draft, or has found that it needs no chat
    said_at: float = 0.0
    at: float = 0.0


# The message with this id, in this user's chat with that id, as the host has it now.
ReadSaid = Callable[[str, str, str], Said | None]
