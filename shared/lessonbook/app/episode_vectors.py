"""Makes and stores the vectors of episodes. An episode never changes, so its vector never goes stale."""

from collections.abc import Sequence

import numpy as np

from lessonbook.app.embedding import calibrate_embedder, read_calibration
from lessonbook.errors import EmbedderError
from lessonbook.matching.terms import Floats
from lessonbook.matching.vectors import Calibration, embed_in_batches, unit_rows
from lessonbook.records.models import Embedder
from lessonbook.records.text import clipped
from lessonbook.store.database import Store
from lessonbook.store.episodes import get_episode_vectors, get_gists, put_episode_vectors

EPISODE_BATCH = 256
# The weight of notes and tags beside the task. Untuned.
DETAILS_SHARE = 0.7


def episode_calibration(store: Store, embedder: Embedder) -> Calibration:
    """The one that lessons use."""
    calibrate_embedder(store, embedder, embedder.name)
    with store.read() as connection:
        calibration = read_calibration(connection, embedder.name)
    if calibration is None:
        raise EmbedderError(f"The store lost the vectors of {embedder.name} while they were being made.")
    return calibration


def episode_vectors(store: Store, embedder: Embedder, ids: Sequence[str], width: int) -> dict[str, Floats]:
    """The vectors of those of `ids` that exist: from the store, or else made now and stored."""
    with store.read() as connection:
        stored = get_episode_vectors(connection, embedder.name, ids)
        stored = {name: data for name, data in stored.items() if len(data) == 2 * width}
        gists = get_gists(connection, [name for name in ids if name not in stored])
    if gists:
        pairs = {gist.id: (clipped(gist.task), clipped(f"{gist.notes}\n{', '.join(gist.tags)}")) for gist in gists}
        texts = sorted({text for pair in pairs.values() for text in pair if text}, key=len)
        rows = dict(zip(texts, embed_in_batches(embedder, texts, width), strict=True))
        made = {
            name: unit_rows(rows[task] + DETAILS_SHARE * rows.get(details, rows[task])).astype("<f2").tobytes()
            for name, (task, details) in pairs.items()
        }
        with store.write(durable=False) as connection:
            put_episode_vectors(connection, embedder.name, made)
        stored |= made
    return {name: np.frombuffer(data, "<f2").astype(np.float32) for name, data in stored.items()}
