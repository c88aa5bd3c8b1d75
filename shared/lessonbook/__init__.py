"""Lessonbook: correct a chat model once, and later prompts on that subject carry the lesson."""

from lessonbook.app.inject import Injection
from lessonbook.book import Lessonbook
from lessonbook.determinism import DeterministicRun, seed_everything
from lessonbook.embedders import LocalEmbedder, OpenAIEmbedder
from lessonbook.errors import (
    EmbedderError,
    InvalidInputError,
    LessonbookError,
    LimitError,
    NotAllowedError,
    NotFoundError,
    StoreError,
    StoreTooNewError,
)
from lessonbook.matching.selection import Candidate
from lessonbook.records.episodes import Episode
from lessonbook.records.lessons import Lesson
from lessonbook.records.models import Embedder
from lessonbook.records.ratings import KnownIssue, Lift, Trust
from lessonbook.settings import Settings
from lessonbook.version import __version__

__all__ = [
    "Candidate",
    "DeterministicRun",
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
    "NotAllowedError",
    "NotFoundError",
    "OpenAIEmbedder",
    "Settings",
    "StoreError",
    "StoreTooNewError",
    "Trust",
    "__version__",
    "seed_everything",
]
