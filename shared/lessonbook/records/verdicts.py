"""What a model finds when it holds a reply against its lessons. These are never people's ratings."""

from dataclasses import dataclass
from typing import Literal

Finding = Literal["followed", "broken", "not_relevant", "unsure"]
# Why a lesson had to be taught again: the reply was not given it, or was given it and went against it.
RepeatCause = Literal["missed", "ignored"]

KEEP_CHECKS_DAYS = 90
# A model's habit is judged on so many of its latest replies that either followed a lesson or broke it.
HABIT_REPLIES = 20


@dataclass(frozen=True)
class Answered:
    """A request and the reply to it."""

    request: str
    reply: str
    earlier: str = ""  # the user's turns before, which may name the subject or make an exception


@dataclass(frozen=True)
class Check:
    """One lesson in one reply. It holds no text."""

    user_id: str
    reply_id: str
    lesson_id: str
    model: str
    finding: Finding
    at: float  # of the reply
    overruled: bool = False  # its user said that the reply was fine

    @property
    def flagged(self) -> bool:
        return self.finding == "broken" and not self.overruled
