"""Embedding in the background, so that a lesson matches by meaning before anyone needs it."""

from collections.abc import Sequence
from contextlib import suppress

from lessonbook.app.context import Context
from lessonbook.app.embedding import embed_lessons
from lessonbook.errors import EmbedderError
from lessonbook.store.lessons import changes_since, latest_change

_LATEST_CHANGES = 100


def embed_if_possible(context: Context, lesson_ids: Sequence[str]) -> None:
    if context.embedder and lesson_ids:
        with suppress(EmbedderError):  # The lesson matches on words, and the Filter tries again.
            embed_lessons(context.store, context.embedder, lesson_ids)


def embed_latest(context: Context) -> None:
    """For lessons that came by comment or import. Left to the Filter, the chat that first needs one would miss it."""
    with context.reading() as tx:
        changes = changes_since(tx.connection, latest_change(tx.connection) - _LATEST_CHANGES, _LATEST_CHANGES)
    embed_if_possible(context, [lesson_id for _, lesson_id in changes])
