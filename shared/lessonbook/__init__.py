"""Lessonbook: correct a chat model once, and later prompts on that subject carry the lesson."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lessonbook.app.inject import Injection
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

# Each name is imported on first use, so that `lessonbook hook` starts without the store's libraries.
_HOMES = {
    "app.inject": ("Injection",),
    "async_book": ("AsyncLessonbook",),
    "book": ("Lessonbook",),
    "determinism": ("DeterministicRun", "seed_everything"),
    "embedders": ("LocalEmbedder", "OpenAIEmbedder"),
    "endpoints": ("OpenAIChat",),
    "errors": (
        "EmbedderError",
        "InvalidInputError",
        "LessonbookError",
        "LimitError",
        "ModelError",
        "NotAllowedError",
        "NotFoundError",
        "StoreError",
        "StoreTooNewError",
    ),
    "matching.selection": ("Candidate",),
    "records.episodes": ("Episode",),
    "records.lessons": ("Lesson",),
    "records.models": ("Embedder",),
    "records.offers": ("Draft",),
    "records.ratings": ("KnownIssue", "Lift", "Trust"),
    "records.replays": ("Replay", "Trial"),
    "settings": ("Settings",),
    "version": ("__version__",),
}


def _exported(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if not TYPE_CHECKING:  # A type checker would otherwise accept any name.
    __getattr__ = _exported


def __dir__() -> list[str]:
    return __all__
