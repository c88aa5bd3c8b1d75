"""The names that a program imports from `lessonbook`."""

from lessonbook.app.injection.candidates import Injection
from lessonbook.async_book import AsyncLessonbook
from lessonbook.book import Lessonbook
from lessonbook.determinism import DeterministicRun, seed_everything
from lessonbook.embedders import LocalEmbedder, OpenAIEmbedder
from lessonbook.endpoints import OpenAIChat
from lessonbook.errors import (
    EmbedderError,
    InvalidInputError,
    LessonbookError,
    LimitError,
    ModelError,
    NotAllowedError,
    NotFoundError,
    StoreError,
    StoreTooNewError,
)
from lessonbook.matching.selection import Candidate
from lessonbook.records.episodes import Episode
from lessonbook.records.lessons import Lesson
from lessonbook.records.models import Embedder
from lessonbook.records.offers import Draft
from lessonbook.records.ratings import KnownIssue, Lift, Trust
from lessonbook.records.replays import Replay, Trial
from lessonbook.settings import Settings
from lessonbook.version import __version__

__all__ = [
    "AsyncLessonbook",
    "Candidate",
    "DeterministicRun",
    "Draft",
    "Embedder",
    "EmbedderError",
    "Episode",
    "Injection",
    "InvalidInputError",
    "KnownIssue",
    "Lesson",
    "Lessonbook",
    "LessonbookError",
    "Lift",
    "LimitError",
    "LocalEmbedder",
    "ModelError",
    "NotAllowedError",
    "NotFoundError",
    "OpenAIChat",
    "OpenAIEmbedder",
    "Replay",
    "Settings",
    "StoreError",
    "StoreTooNewError",
    "Trial",
    "Trust",
    "__version__",
    "seed_everything",
]
