"""Embedding in the background, so that a lesson matches by meaning before anyone needs it."""

from collections.abc import Sequence
from contextlib import suppress

from lessonbook.app.context import Context
from lessonbook.app.embedding import embed_lessons
from lessonbook.errors import EmbedderError


def embed_if_possible(context: Context, lesson_ids: Sequence[str]) -> None:
    if context.embedder and lesson_ids:
        with suppress(EmbedderError):  # The lesson matches on words, and the next chat tries again.
            embed_lessons(context.store, context.embedder, lesson_ids)
