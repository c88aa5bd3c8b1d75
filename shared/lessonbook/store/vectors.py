"""Lessons' vectors, each tagged with the embedder that made it."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, bindparam, select

from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Cue
from lessonbook.records.models import OWN_PART, StoredVectors
from lessonbook.store.tables import EPISODE_VECTORS, VECTORS

# Stands in for a lesson's id on the row that holds an embedder's everyday prompts.
CALIBRATION_ID = "*everyday"

_VECTORS_BY_KEY = select(VECTORS).where(
    VECTORS.c.lesson_id.in_(bindparam("ids", expanding=True)),
    VECTORS.c.embedder == bindparam("name"),
    VECTORS.c.part.in_(bindparam("parts", expanding=True)),
)
# The database tries each of a query's parts with each of its lessons.
_VECTOR_KEYS_AT_ONCE = 50


def get_vectors(
    connection: Connection, embedder: str, lesson_ids: Iterable[str], cues: Iterable[Cue] = ()
) -> dict[tuple[str, str], StoredVectors]:
    """What this embedder made of these lessons' own words and of these cues, by lesson id and part."""
    keys = sorted([*((name, OWN_PART) for name in lesson_ids), *((cue.lesson_id, cue.id) for cue in cues)])
    found = {}
    for batch in in_batches(keys, _VECTOR_KEYS_AT_ONCE):
        ids, parts = (list(set(column)) for column in zip(*batch, strict=True))
        for row in connection.execute(_VECTORS_BY_KEY, {"ids": ids, "name": embedder, "parts": parts}):
            found[row.lesson_id, row.part] = StoredVectors(row.digest, bytes(row.data))
    return found


def put_vectors(connection: Connection, embedder: str, lesson_id: str, part: str, vectors: StoredVectors) -> None:
    key = {"lesson_id": lesson_id, "embedder": embedder, "part": part}
    connection.execute(VECTORS.delete().filter_by(**key))
    connection.execute(VECTORS.insert(), {**key, **vectors._asdict()})


def drop_own_vectors(connection: Connection, lesson_id: str) -> None:
    """Remove what any embedder made of a lesson's own words. Its cues keep theirs."""
    connection.execute(VECTORS.delete().filter_by(lesson_id=lesson_id, part=OWN_PART))


def drop_cue_vectors(connection: Connection, cues: Sequence[Cue]) -> None:
    """Remove every vector to which one of these cues contributed."""
    if cues:
        made_from_cue = (VECTORS.c.lesson_id == bindparam("lesson")) & (VECTORS.c.part == bindparam("cue"))
        keys = [{"lesson": cue.lesson_id, "cue": cue.id} for cue in cues]
        connection.execute(VECTORS.delete().where(made_from_cue), keys)


def drop_embedders_vectors(connection: Connection, embedder: str) -> None:
    for table in (VECTORS, EPISODE_VECTORS):
        connection.execute(table.delete().filter_by(embedder=embedder))
