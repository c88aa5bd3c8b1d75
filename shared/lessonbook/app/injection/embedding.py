"""Makes and stores the vectors that lessons lack."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from lessonbook.app.context import Context
from lessonbook.errors import EmbedderError
from lessonbook.matching.terms import Floats
from lessonbook.matching.vectors import (
    CALIBRATION_PROMPTS,
    Calibration,
    checked_vectors,
    cue_texts,
    embed_in_batches,
    embed_texts,
    lesson_texts,
    pack_vectors,
    texts_digest,
    unpack_vectors,
)
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Cue
from lessonbook.records.models import OWN_PART, Embedder
from lessonbook.store.cues import cues_with_ids, cues_without_vectors, get_cues
from lessonbook.store.database import Connection, Store
from lessonbook.store.lessons import active_lesson_ids, begin_epoch, get_lessons, mark_changed
from lessonbook.store.vectors import CALIBRATION_ID, drop_embedders_vectors, get_vectors, put_vectors

EMBED_BATCH_LESSONS = 16
# So many cues' vectors are written under one hold of the write lock.
EMBED_BATCH_CUES = 100
# So often, and with so many of the everyday prompts, an embedder is asked whether it is still the same model.
EMBEDDER_CHECK_SECONDS = 60
_PROBED_PROMPTS = 2
# Batching and quantising move a vector by a few hundredths of its size, and another model by more than all of it.
_SAME_MODEL_DRIFT = 0.3


def prompt_vectors(embedder: Embedder | None, texts: Sequence[str]) -> Floats | None:
    """None if there is no embedder or no text, or if the embedder fails. Words alone then decide."""
    if embedder is None or not texts:
        return None
    try:
        return checked_vectors(embedder.name, embed_texts(embedder, texts), len(texts))
    except EmbedderError:
        return None


def _calibration_vectors(connection: Connection, embedder_name: str) -> Floats | None:
    stored = get_vectors(connection, embedder_name, [CALIBRATION_ID]).get((CALIBRATION_ID, OWN_PART))
    return unpack_vectors(stored, CALIBRATION_PROMPTS)


def read_calibration(connection: Connection, embedder_name: str) -> Calibration | None:
    rows = _calibration_vectors(connection, embedder_name)
    return None if rows is None else Calibration(rows)


def calibrate_embedder(store: Store, embedder: Embedder, name: str) -> int:
    """Make sure that the store has this embedder's calibration, and return the length of its vectors."""
    with store.calibrating:
        with store.read() as connection:
            rows = _calibration_vectors(connection, name)
        if rows is None:
            rows = embed_in_batches(embedder, CALIBRATION_PROMPTS)
            with store.write(durable=False) as connection:
                put_vectors(connection, name, CALIBRATION_ID, OWN_PART, pack_vectors(rows, CALIBRATION_PROMPTS))
    return int(rows.shape[1])


def forget_if_changed(store: Store, embedder: Embedder) -> bool:
    """If another model now answers under the embedder's name, drop the vectors of the old one, and return True."""
    with store.read() as connection:
        stored = _calibration_vectors(connection, embedder.name)
    if stored is None:
        return False
    then, now = stored[:_PROBED_PROMPTS], embed_in_batches(embedder, CALIBRATION_PROMPTS[:_PROBED_PROMPTS])
    if then.shape == now.shape and np.abs(then - now).sum() <= _SAME_MODEL_DRIFT * np.abs(then).sum():
        return False
    with store.write(durable=False) as connection:
        drop_embedders_vectors(connection, embedder.name)
        begin_epoch(connection)
    return True


def _stale_parts(
    connection: Connection, name: str, ids: Sequence[str], cues: Sequence[Cue]
) -> dict[tuple[str, str], tuple[str, ...]]:
    """By lesson and part, the texts of those lessons and cues whose vectors are missing or stale."""
    lessons = get_lessons(connection, list({*ids, *(cue.lesson_id for cue in cues)}))
    kept = {lesson.id for lesson in lessons.values() if lesson.status != "deleted"}
    parts = {(one, OWN_PART): lesson_texts(lessons[one]) for one in ids if one in kept}
    parts |= {(cue.lesson_id, cue.id): cue_texts(cue) for cue in cues if cue.lesson_id in kept}
    digests = {key: vectors.digest for key, vectors in get_vectors(connection, name, ids, cues).items()}
    return {key: texts for key, texts in parts.items() if digests.get(key) != texts_digest(texts)}


def _embed_batch(store: Store, embedder: Embedder, name: str, ids: Sequence[str], cues: Sequence[Cue]) -> set[str]:
    """Returns the lessons that got any vector. What was changed or removed while the embedder worked gets none."""
    with store.read() as connection:
        wanted = _stale_parts(connection, name, ids, cues)
    if not wanted:
        return set()
    width, distinct = calibrate_embedder(store, embedder, name), sorted(set(chain(*wanted.values())), key=len)
    vectors = dict(zip(distinct, embed_in_batches(embedder, distinct, width), strict=True))
    with store.write(durable=False) as connection:
        still_wanted = _stale_parts(connection, name, ids, cues_with_ids(connection, [cue.id for cue in cues]))
        unchanged = {key: texts for key, texts in wanted.items() if still_wanted.get(key) == texts}
        for key, texts in unchanged.items():
            put_vectors(connection, name, *key, pack_vectors(np.array([vectors[text] for text in texts]), texts))
        changed = {lesson_id for lesson_id, _ in unchanged}
        mark_changed(connection, sorted(changed))
    return changed


def embed_lessons(
    store: Store, embedder: Embedder, lesson_ids: Sequence[str] | None = None, users: Collection[str] | None = None
) -> int:
    """Make the missing and stale vectors of these lessons, or of all active ones. Returns how many lessons got any.

    Each batch is committed on its own, so an EmbedderError keeps what was done before it. A named lesson may have
    thousands of cues, so only those of the `users` are read, or else those that have no vector at all.
    """
    name, changed, only_new = embedder.name, set[str](), lesson_ids is not None and users is None
    if lesson_ids is None:
        with store.read() as connection:
            lesson_ids = active_lesson_ids(connection)
    for ids in in_batches(lesson_ids, EMBED_BATCH_LESSONS):
        with store.read() as connection:
            cues = cues_without_vectors(connection, ids, name) if only_new else get_cues(connection, ids, users)
        for number, batch in enumerate([*in_batches([*chain(*cues.values())], EMBED_BATCH_CUES)] or [()]):
            changed |= _embed_batch(store, embedder, name, () if number else ids, batch)
    return len(changed)


def embed_if_possible(context: Context, lesson_ids: Sequence[str]) -> None:
    if context.embedder and lesson_ids:
        with suppress(EmbedderError):  # The lesson matches on words, and the next chat tries again.
            embed_lessons(context.store, context.embedder, lesson_ids)
