"""Makes and stores the vectors that lessons lack."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from lessonbook.errors import EmbedderError
from lessonbook.matching.terms import Floats
from lessonbook.matching.vectors import (
    CALIBRATION_PROMPTS,
    EMBED_BATCH_TEXTS,
    TextGroups,
    checked_vectors,
    cue_groups,
    embed_in_batches,
    embed_texts,
    own_groups,
    pack_vectors,
    texts_digest,
    unpack_vectors,
)
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Cue
from lessonbook.records.models import OWN_PART, Embedder
from lessonbook.store.cues import cues_with_ids, get_cues, guest_cues, own_cues
from lessonbook.store.database import Connection, Store
from lessonbook.store.lessons import active_lesson_ids, begin_epoch, get_lessons, mark_changed
from lessonbook.store.vectors import CALIBRATION_ID, drop_embedders_vectors, get_vectors, put_vectors

EMBED_BATCH_LESSONS = 16
# So many cues' vectors are written under one hold of the write lock.
EMBED_BATCH_CUES = 100


def prompt_vectors(embedder: Embedder | None, texts: Sequence[str]) -> Floats | None:
    """None if there is no embedder or no text, or if the embedder fails. Words alone then decide."""
    if embedder is None or not texts:
        return None
    try:
        return checked_vectors(embedder.name, embed_texts(embedder, texts), len(texts))
    except EmbedderError:
        return None


def read_calibration_vectors(connection: Connection, embedder_name: str) -> Floats | None:
    stored = get_vectors(connection, embedder_name, [CALIBRATION_ID]).get((CALIBRATION_ID, OWN_PART))
    row = unpack_vectors(stored, (CALIBRATION_PROMPTS,))
    return None if row is None else row.reshape(len(CALIBRATION_PROMPTS), -1)


def _calibration_rows(embedder: Embedder) -> Floats:
    """It takes a dozen requests in a row. Once the embedder has answered one, each gets a second try."""
    first, *others = in_batches(CALIBRATION_PROMPTS, EMBED_BATCH_TEXTS)
    batches = [embed_in_batches(embedder, first)]
    for batch in others:
        try:
            batches.append(embed_in_batches(embedder, batch, batches[0].shape[1]))
        except EmbedderError:
            batches.append(embed_in_batches(embedder, batch, batches[0].shape[1]))
    return np.concatenate(batches)


def calibrate_embedder(store: Store, embedder: Embedder, name: str) -> int:
    """Make sure that the store has this embedder's calibration, and return the length of its vectors."""
    with store.calibrating:
        with store.read() as connection:
            rows = read_calibration_vectors(connection, name)
        if rows is None:
            rows = _calibration_rows(embedder)
            with store.write(durable=False) as connection:
                put_vectors(connection, name, CALIBRATION_ID, OWN_PART, pack_vectors(rows, (CALIBRATION_PROMPTS,)))
    return int(rows.shape[1])


def forget_other_lengths(store: Store, embedder: Embedder) -> None:
    """If another model now answers under the embedder's name, drop the vectors of the old one."""
    name, width = embedder.name, embed_in_batches(embedder, CALIBRATION_PROMPTS[:1]).shape[1]
    with store.write(durable=False) as connection:
        stored = read_calibration_vectors(connection, name)
        if stored is not None and stored.shape[1] != width:
            drop_embedders_vectors(connection, name)
            begin_epoch(connection)


class _EmbeddingRun:
    """Each batch is committed on its own, so an EmbedderError keeps what was done before it."""

    def __init__(self, store: Store, embedder: Embedder, active_only: bool = False) -> None:
        self._store, self._embedder, self._active_only = store, embedder, active_only
        self.name, self._width = embedder.name, 0
        self.changed: set[str] = set()  # the lessons that got any vector

    def _stale_parts(
        self, connection: Connection, ids: Sequence[str], cues: Sequence[Cue]
    ) -> dict[tuple[str, str], TextGroups]:
        lessons = {
            lesson.id: lesson
            for lesson in get_lessons(connection, list({*ids, *(cue.lesson_id for cue in cues)})).values()
            if lesson.status == "active" or (lesson.status != "deleted" and not self._active_only)
        }
        parts = {(name, OWN_PART): own_groups(lessons[name]) for name in ids if name in lessons}
        parts |= {(cue.lesson_id, cue.id): cue_groups(cue) for cue in cues if cue.lesson_id in lessons}
        digests = {key: vectors.digest for key, vectors in get_vectors(connection, self.name, ids, cues).items()}
        return {key: groups for key, groups in parts.items() if digests.get(key) != texts_digest(groups)}

    def _embed_batch(self, ids: Sequence[str], cues: Sequence[Cue]) -> None:
        with self._store.read() as connection:
            wanted = self._stale_parts(connection, ids, cues)
        if not wanted:
            return
        width = self._width = self._width or calibrate_embedder(self._store, self._embedder, self.name)
        texts = sorted({text for groups in wanted.values() for group in groups for text in group}, key=len)
        vectors = dict(zip(texts, embed_in_batches(self._embedder, texts, width), strict=True))
        with self._store.write(durable=False) as connection:
            kept_cues = cues_with_ids(connection, [part for _, part in wanted if part != OWN_PART])
            still_wanted = self._stale_parts(connection, [name for name, part in wanted if part == OWN_PART], kept_cues)
            unchanged = {key: groups for key, groups in wanted.items() if still_wanted.get(key) == groups}
            for key, groups in unchanged.items():
                means = [np.mean([vectors[text] for text in group] or [np.zeros(width)], axis=0) for group in groups]
                put_vectors(connection, self.name, *key, pack_vectors(np.array(means), groups))
            changed = sorted({lesson_id for lesson_id, _ in unchanged})
            mark_changed(connection, changed)
        self.changed.update(changed)

    def embed(self, ids: Sequence[str], cues: Mapping[str, Iterable[Cue]]) -> None:
        """The own words of the lessons with these ids, and these cues, where their vectors are missing or stale."""
        first, *others = [*in_batches([*chain(*cues.values())], EMBED_BATCH_CUES)] or [()]
        self._embed_batch(ids, first)
        for batch in others:
            self._embed_batch((), batch)


def embed_lessons(store: Store, embedder: Embedder, lesson_ids: Sequence[str] | None = None) -> int:
    """Make the missing and stale vectors of these lessons, or of all active ones. Returns how many lessons got any.

    The cues of guests come last. Of named lessons, only those are read that have no vector at all.
    """
    run, whole_store = _EmbeddingRun(store, embedder, active_only=lesson_ids is None), lesson_ids is None
    if lesson_ids is None:
        with store.read() as connection:
            lesson_ids = active_lesson_ids(connection)
    for batch in in_batches(lesson_ids, EMBED_BATCH_LESSONS):
        with store.read() as connection:
            cues = own_cues(connection, batch)
        run.embed(batch, cues)
    for batch in in_batches(lesson_ids, EMBED_BATCH_LESSONS):
        with store.read() as connection:
            cues = guest_cues(connection, batch, None if whole_store else run.name)
        if cues:
            run.embed((), cues)
    return len(run.changed)


def embed_users_cues(store: Store, embedder: Embedder, user: str, lesson_ids: Sequence[str]) -> None:
    """The missing and stale vectors of these lessons' own words and of one user's cues on them. No others are read."""
    run = _EmbeddingRun(store, embedder)
    for batch in in_batches(lesson_ids, EMBED_BATCH_LESSONS):
        with store.read() as connection:
            cues = get_cues(connection, batch, [user])
        run.embed(batch, cues)
