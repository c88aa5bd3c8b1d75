"""The in-memory index of episodes: keeps up with the store, and ranks episodes for a task."""

import threading
from collections.abc import Sequence

import numpy as np

from lessonbook.app.embedding import prompt_vectors
from lessonbook.app.episode_vectors import EPISODE_BATCH, episode_calibration, episode_vectors
from lessonbook.app.optional_embedder import OptionalEmbedder
from lessonbook.matching.episode_index import EpisodeIndex
from lessonbook.matching.passages import end_sentences
from lessonbook.matching.small_talk import MAX_SUBJECT_CHARS
from lessonbook.matching.terms import Floats
from lessonbook.records.batches import in_batches
from lessonbook.records.models import Embedder
from lessonbook.records.text import clipped
from lessonbook.store.database import Store
from lessonbook.store.episodes import (
    episode_changes_from,
    episode_ids,
    get_gists,
)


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
