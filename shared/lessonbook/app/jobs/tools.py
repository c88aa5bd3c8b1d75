"""What a job is given to work with, besides its context."""

from collections.abc import Callable
from dataclasses import dataclass

from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.records.lessons import Cue
from lessonbook.records.models import AskModel


@dataclass(frozen=True)
class JobTools:
    ask: AskModel
    may_send: Callable[[Cue], bool]  # whether this model may have that prompt
    may_quote: Callable[[str], bool] = lambda user: True  # whether it may have that user's private words
    groups_of: Callable[[str], tuple[str, ...]] = lambda user: ()
    index: LessonIndex | None = None
