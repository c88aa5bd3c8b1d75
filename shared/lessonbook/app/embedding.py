"""Makes and stores the vectors that lessons lack."""

from collections.abc import Sequence

import numpy as np

from lessonbook.matching.terms import Floats
from lessonbook.matching.vectors import (
    EVERYDAY_PROMPTS,
    TextGroups,
    embed_in_batches,
    lesson_parts,
    pack_vectors,
    texts_digest,
    unpack_vectors,
)
from lessonbook.records.batches import in_batches
from lessonbook.records.models import OWN_PART, Embedder
from lessonbook.store.cues import get_cues
from lessonbook.store.database import Connection, Store
from lessonbook.store.lessons import active_lesson_ids, get_lessons, mark_changed
from lessonbook.store.vectors import CALIBRATION_ID, get_vectors, put_vectors

EMBED_BATCH_LESSONS = 16


def read_everyday_vectors(connection: Connection, embedder_name: str) -> Floats | None:
    stored = get_vectors(connection, embedder_name, [CALIBRATION_ID]).get((CALIBRATION_ID, OWN_PART))
    row = unpack_vectors(stored, (EVERYDAY_PROMPTS,))
    return None if row is None else row.reshape(len(EVERYDAY_PROMPTS), -1)


def calibrate_embedder(store: Store, embedder: Embedder, name: str) -> int:
    """Make sure that the store has this embedder's everyday prompts, and return the length of its vectors."""
    with store.calibrating:
        with store.read() as connection:
            rows = read_everyday_vectors(connection, name)
        if rows is None:
            rows = embed_in_batches(embedder, EVERYDAY_PROMPTS)
            with store.write(durable=False) as connection:
                put_vectors(connection, name, CALIBRATION_ID, OWN_PART, pack_vectors(rows, (EVERYDAY_PROMPTS,)))
    return int(rows.shape[1])


def _stale_parts(
    connection: Connection, name: str, ids: Sequence[str], active_only: bool
) -> dict[tuple[str, str], TextGroups]:
    cues, stored = get_cues(connection, ids), get_vectors(connection, name, ids)
    return {
        (lesson.id, part): groups
        for lesson in get_lessons(connection, ids).values()
        if lesson.status == "active" or (lesson.status != "deleted" and not active_only)
        for part, groups in lesson_parts(lesson, cues.get(lesson.id, ())).items()
        if (lesson.id, part) not in stored or stored[lesson.id, part].digest != texts_digest(groups)
    }


def embed_lessons(store: Store, embedder: Embedder, lesson_ids: Sequence[str] | None = None) -> int:
    """Make the missing and stale vectors of these lessons, or of all active ones. Returns how many lessons got any.

    Each batch is committed on its own, so an EmbedderError keeps what was done before it.
    """
    name, width, done, active_only = embedder.name, 0, 0, lesson_ids is None
    if lesson_ids is None:
        with store.read() as connection:
            lesson_ids = active_lesson_ids(connection)
    for batch in in_batches(lesson_ids, EMBED_BATCH_LESSONS):
        with store.read() as connection:
            wanted = _stale_parts(connection, name, batch, active_only)
        if not wanted:
            continue
        width = width or calibrate_embedder(store, embedder, name)
        texts = sorted({text for groups in wanted.values() for group in groups for text in group}, key=len)
        vectors = dict(zip(texts, embed_in_batches(embedder, texts, width), strict=True))
        with store.write(durable=False) as connection:
            still_wanted = _stale_parts(connection, name, batch, active_only)
            unchanged = {key: groups for key, groups in wanted.items() if still_wanted.get(key) == groups}
            for key, groups in unchanged.items():
                means = [np.mean([vectors[text] for text in group] or [np.zeros(width)], axis=0) for group in groups]
                put_vectors(connection, name, *key, pack_vectors(np.array(means), groups))
            changed = sorted({lesson_id for lesson_id, _ in unchanged})
            mark_changed(connection, changed)
        done += len(changed)
    return done
