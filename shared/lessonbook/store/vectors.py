"""Lessons' vectors, each tagged with the embedder that made it."""

from collections.abc import Sequence

from sqlalchemy import Column, Connection, LargeBinary, Table, Text

from lessonbook.records import Cue
from lessonbook.store.schema import METADATA, in_batches

VECTORS = Table(
    "lessonbook_vectors",
    METADATA,
    Column("lesson_id", Text, primary_key=True),
    Column("embedder", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

VECTOR_TABLES = (VECTORS,)


def drop_lesson_vectors(connection: Connection, lesson_ids: Sequence[str]) -> None:
    for batch in in_batches(lesson_ids):
        connection.execute(VECTORS.delete().where(VECTORS.c.lesson_id.in_(batch)))


def drop_cue_vectors(connection: Connection, cues: Sequence[Cue]) -> None:
    """Remove every vector to which one of these cues contributed."""
    drop_lesson_vectors(connection, [cue.lesson_id for cue in cues])
