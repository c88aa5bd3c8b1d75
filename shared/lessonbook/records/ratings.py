"""Plain records about replies, ratings and what follows from them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lessonbook.records.lessons import NOBODY, Lesson
from lessonbook.records.places import Place

Verdict = Literal["wrong", "did_not_apply", "ignored"]
FailureReason = Literal[
    "dont_like_the_style",
    "too_verbose",
    "not_helpful",
    "not_factually_correct",
    "didnt_fully_follow_instructions",
    "refused_when_it_shouldnt_have",
    "being_lazy",
    "other",
]
# Who is warned of a failure: everyone once two people have reported it, or only the one who did.
WarningScope = Literal["reporters", "own"]
Placement = Literal["match", "earlier", "book"]
ErrorSource = Literal["library", "provider", "length"]

# The host's reasons for a thumbs-down.
REASONS = {
    "dont_like_the_style": "Don't like the style",
    "too_verbose": "Too verbose",
    "not_helpful": "Not helpful",
    "not_factually_correct": "Not factually correct",
    "didnt_fully_follow_instructions": "Didn't fully follow instructions",
    "refused_when_it_shouldnt_have": "Refused when it shouldn't have",
    "being_lazy": "Being lazy",
    "other": "Other",
}


@dataclass(frozen=True)
class Given:
    """A lesson in a reply's request. If `withheld`, it matched, but the chat was held out and went without it."""

    lesson_id: str
    relevance: float
    basis: str
    withheld: bool = False
    outdated: bool = False  # the lesson was corrected or restored after this, but in the same tick of the clock
    # A bare thumb counts only for a match. A verdict can name a lesson from an earlier turn or from the whole book too.
    placement: Placement = "match"


@dataclass(frozen=True)
class Reply:
    """Who got a reply, from which model and with which lessons. It holds no text."""

    id: str
    user: str
    model: str
    domain: str
    chat_id: str
    at: float
    given: tuple[Given, ...] = ()
    left_out: tuple[str, ...] = ()  # the lessons that matched, but for which there was no room


@dataclass(frozen=True)
class Rating:
    """One person's thumb on one reply. `verdicts` are by lesson id."""

    reply_id: str
    user: str
    up: bool
    reason: str = ""
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    at: float = 0.0
    chat_id: str = ""
    feedback_id: str = ""  # the host's id, if its own thumb was used
    counted: bool = False  # whether this person's reply was on record
    arm: str = ""  # in the holdout trial: "given" or "withheld"
    muted: tuple[str, ...] = ()  # the lessons that are muted on account of this rating
    guessed: bool = False  # a model said how it went, so it counts against no lesson


@dataclass(frozen=True)
class Rated:
    """What a rating did."""

    reply: Reply | None  # None if there is no record of giving this person the reply, so that it counts for nothing
    paused: tuple[Lesson, ...] = ()


@dataclass(frozen=True)
class KnownIssue:
    """A failure that a model has lately repeated on one kind of task."""

    model: str
    domain: str
    kind: str
    count: int
    advice: str = ""

    @property
    def line(self) -> str:
        return f"{self.kind} (x{self.count})" + (f": {self.advice}" if self.advice else "")


@dataclass(frozen=True)
class Trust:
    """The chance that a model's reply is rated up, with a 95% interval. No `domain` means all of them."""

    model: str
    domain: str | None
    estimate: float
    low: float
    high: float
    count: int
    one_sided: bool = False  # nearly all ratings of all models are the same thumb, so `estimate` says little


@dataclass(frozen=True)
class Lift:
    """How much shared lessons raise the share of up ratings, with a 95% interval; None until there are enough."""

    effect: float | None
    low: float | None
    high: float | None
    given: int  # ratings of replies that had their lessons
    withheld: int  # ratings of replies that were held out

    @property
    def summary(self) -> str:
        if self.effect is None or self.low is None or self.high is None:
            return "not enough ratings yet"
        return f"{self.effect * 100:+.0f} points (95% interval {self.low * 100:+.0f} to {self.high * 100:+.0f})"

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True)
class ErrorRecord:
    """A model's failure. `type` is blank for an error that was described only in words."""

    id: str
    model: str
    domain: str
    type: str
    message: str
    at: float
    resolution: str = ""
    lesson_id: str | None = None
    user: str = NOBODY
    source: ErrorSource = "library"
    project: str = ""
    call: str = ""  # the arguments of the failed call, where `domain` is a tool


def reply_error_id(source: str, user: str, reply_id: str) -> str:
    return hashlib.sha256(repr((source, user, reply_id)).encode()).hexdigest()[:15]


class Vote(NamedTuple):
    """What one rating says about one lesson."""

    user_id: str
    reply_id: str
    lesson_id: str
    at: float
    up: bool
    wrong: bool


class Sign(NamedTuple):
    """One of a model's failures or, with a blank `kind`, one of its successes."""

    kind: str
    scope: WarningScope
    reporter: str


# What a warning that others read may be called: one name, with no room for a sentence.
SIGN_NAME = "[A-Za-z0-9_]{0,60}"


@dataclass(frozen=True)
class Conversation:
    """A chat up to a reply, as an interface read it. Its words are not redacted yet, and blank for a temporary chat."""

    reply_id: str
    chat_id: str = ""
    model: str = ""
    prompt: str = ""
    previous: Sequence[str] = ()
    place: Place = field(default_factory=Place)


def background_lesson(lesson_id: str, placement: Placement) -> Given:
    basis = "given earlier in this chat" if placement == "earlier" else "given with the whole book"
    return Given(lesson_id, 0.0, basis, placement=placement)
