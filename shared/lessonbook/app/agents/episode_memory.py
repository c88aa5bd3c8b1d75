"""The in-memory index of episodes: makes their vectors, keeps up with the store, and ranks them for a task."""

import threading
from collections.abc import Sequence

import numpy as np

from lessonbook.app.injection.embedding import calibrate_embedder, prompt_vectors, read_calibration
from lessonbook.app.injection.optional_embedder import OptionalEmbedder
from lessonbook.errors import EmbedderError
from lessonbook.matching.episode_index import EpisodeIndex
from lessonbook.matching.passages import end_sentences
from lessonbook.matching.small_talk import MAX_SUBJECT_CHARS
from lessonbook.matching.terms import Floats
from lessonbook.matching.vectors import Calibration, embed_in_batches, unit_rows
from lessonbook.records.batches import in_batches
from lessonbook.records.models import Embedder
from lessonbook.records.text import clipped
from lessonbook.store.database import Store
from lessonbook.store.episodes import (
    episode_changes_from,
    episode_ids,
    get_episode_vectors,
    get_gists,
    put_episode_vectors,
)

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


class EpisodeMemory:
    """Safe to share between threads. A user has their own episodes in sight, and those of no user."""

    def __init__(self, store: Store, embedder: OptionalEmbedder) -> None:
        self._store, self._embedder = store, embedder
        self._index = EpisodeIndex()
        self._last_change: tuple[int, str] | None = None
        self._embedder_name: str | None = None
        self._lock = threading.Lock()  # guards the index, and is never held over an embedder's call

    def embed(self, episode_id: str) -> None:
        self._embedder.attempt(lambda embedder: self._embed(embedder, [episode_id]))

    def scores(self, query: str, user: str, outcome: str | None, limit: int) -> dict[str, float]:
        """By id, best first."""
        with self._lock:
            self._catch_up()
            if not limit or not self._index.slots:
                return {}
        # What would be small talk in a chat, such as "hello", may well be the name of a task.
        texts = [task := clipped(query, MAX_SUBJECT_CHARS), *end_sentences(task)]
        queries = self._embedder.attempt(lambda embedder: self._query_vectors(embedder, texts, user))
        with self._lock:
            return self._index.rank(texts, queries, user, outcome, limit)

    def _catch_up(self) -> None:
        last, index = self._last_change, self._index
        with self._store.read() as connection:
            changes = episode_changes_from(connection, last[0] if last else 0)
            if last and changes[:1] == [last]:
                touched = list({name for _, name in changes[1:]})
            else:  # The first look, or we are further behind than the log goes, or a backup was restored.
                changes = episode_changes_from(connection, 0) if last else changes
                stored = set(episode_ids(connection))
                if len(index.slots.keys() - stored) > len(stored):  # Removing so many takes longer than starting anew.
                    index = self._index = EpisodeIndex()
                    self._embedder_name = None
                touched = sorted(index.slots.keys() ^ stored)
        for batch in in_batches(touched):
            with self._store.read() as connection:
                gists = get_gists(connection, batch)
            for name in batch:
                index.remove(name)
            for gist in gists:
                index.add(gist)
        self._last_change = changes[-1] if changes else None

    def _embed(self, embedder: Embedder, ids: Sequence[str]) -> int:
        """Give these episodes their vectors, in the store and in the index. Returns the length of a vector."""
        name, calibration = embedder.name, self._index.calibration
        if calibration is None or name != self._embedder_name:
            calibration = episode_calibration(self._store, embedder)
            with self._lock:
                if name != self._embedder_name:
                    self._index.calibrate(calibration)
                    self._embedder_name = name
        for batch in in_batches(ids, EPISODE_BATCH):
            vectors = episode_vectors(self._store, embedder, batch, calibration.width)
            with self._lock:
                self._index.put_vectors(list(vectors), np.array(list(vectors.values())))
        return calibration.width

    def _query_vectors(self, embedder: Embedder, texts: list[str], user: str) -> Floats | None:
        if not texts[0]:
            return None
        self._embed(embedder, [])
        with self._lock:
            missing = self._index.unembedded(user)
        width, rows = self._embed(embedder, missing), prompt_vectors(embedder, texts)
        return rows if rows is not None and rows.shape[1] == width else None
