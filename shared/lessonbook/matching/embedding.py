"""Makes and stores the vectors of lessons, cues and everyday prompts."""

import hashlib
from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, select

from lessonbook.errors import EmbedderError, describe_error
from lessonbook.limits import clipped
from lessonbook.matching.everyday import EVERYDAY_ENGLISH, EVERYDAY_OTHER
from lessonbook.matching.terms import Floats
from lessonbook.matching.views import cue_request
from lessonbook.records import Cue, Embedder, Lesson
from lessonbook.store.cues import get_cues
from lessonbook.store.database import Store
from lessonbook.store.lessons import get_lessons, mark_changed
from lessonbook.store.schema import LESSONS, in_batches
from lessonbook.store.vectors import CALIBRATION_ID, OWN_PART, StoredVectors, get_vectors, put_vectors

EMBED_BATCH_TEXTS = 32
EMBED_BATCH_LESSONS = 16
SAFE_EMBED_CHARS = 240
EVERYDAY_GROUPS = tuple(
    tuple(line.split("|")) for line in (EVERYDAY_ENGLISH.replace("\n", "|"), *EVERYDAY_OTHER.splitlines())
)
EVERYDAY_PROMPTS = tuple(prompt for group in EVERYDAY_GROUPS for prompt in group)
# Part of every digest: other prompts, or another layout of the stored vectors, make them all stale.
VECTOR_RECIPE = hashlib.sha256(repr((1, EVERYDAY_PROMPTS)).encode()).hexdigest()[:16]

# The texts behind one stored row, in groups. Each group is stored as the mean of its vectors.
TextGroups = tuple[tuple[str, ...], ...]


def unit_rows(rows: Floats) -> Floats:
    scaled: Floats = rows / np.maximum(np.sqrt((rows * rows).sum(axis=-1, keepdims=True)), 1e-9)
    return scaled


def embed_texts(embedder: Embedder, texts: Sequence[str]) -> Floats:
    """One unit vector per text, from one call. We compare prompts with prompts, so all are embedded as queries."""
    try:
        rows = np.asarray(getattr(embedder, "embed_queries", embedder.embed)(list(texts)), np.float32)
    except EmbedderError:
        raise
    except Exception as error:
        raise EmbedderError(f"The embedder {embedder.name} failed: {describe_error(error)}") from error
    if rows.ndim != 2 or len(rows) != len(texts) or not rows.size or not (np.abs(rows) < 1e15).all():
        raise EmbedderError(f"The embedder {embedder.name} did not return one row of finite numbers per text.")
    return unit_rows(rows)


def lesson_parts(lesson: Lesson, cues: Sequence[Cue]) -> dict[str, TextGroups]:
    own = ((lesson.text,), (lesson.when,) if lesson.when else (), lesson.examples, lesson.near_misses)
    return {OWN_PART: own, **{cue.id: ((cue_request(cue.text),),) for cue in cues}}


def texts_digest(groups: TextGroups) -> str:
    return hashlib.sha256(ascii((VECTOR_RECIPE, groups)).encode()).hexdigest()[:24]


def unpack_vectors(stored: StoredVectors | None, groups: TextGroups) -> Floats | None:
    """One row per group, or None if they are missing or were made from other texts."""
    if stored is None or stored.digest != texts_digest(groups):
        return None
    return np.frombuffer(stored.data, "<f2").astype(np.float32).reshape(len(groups), -1)


def _pack_vectors(rows: Floats, groups: TextGroups) -> StoredVectors:
    return StoredVectors(texts_digest(groups), rows.astype("<f2").tobytes())


def read_everyday_vectors(connection: Connection, embedder_name: str) -> Floats | None:
    stored = get_vectors(connection, embedder_name, [CALIBRATION_ID]).get((CALIBRATION_ID, OWN_PART))
    row = unpack_vectors(stored, (EVERYDAY_PROMPTS,))
    return None if row is None else row.reshape(len(EVERYDAY_PROMPTS), -1)


def _embed_or_shorten(embedder: Embedder, texts: Sequence[str]) -> Floats:
    """Some endpoints refuse a long text instead of cutting it. One such text must not hold up all that come after."""
    try:
        return embed_texts(embedder, texts)
    except EmbedderError:
        if max(map(len, texts)) <= SAFE_EMBED_CHARS:
            raise
        return embed_texts(embedder, [clipped(text, SAFE_EMBED_CHARS) for text in texts])


def embed_in_batches(embedder: Embedder, texts: Sequence[str], width: int | None = None) -> Floats:
    batches = [_embed_or_shorten(embedder, batch) for batch in in_batches(texts, EMBED_BATCH_TEXTS)]
    if any(batch.shape[1] != (width or batches[0].shape[1]) for batch in batches):
        raise EmbedderError(f"The vectors of {embedder.name} changed in length. Another model needs another name.")
    return np.concatenate(batches)


def calibrate_embedder(store: Store, embedder: Embedder, name: str) -> int:
    """Make sure that the store has this embedder's everyday prompts, and return the length of its vectors."""
    with store.calibrating:
        with store.read() as connection:
            rows = read_everyday_vectors(connection, name)
        if rows is None:
            rows = embed_in_batches(embedder, EVERYDAY_PROMPTS)
            with store.write(durable=False) as connection:
                put_vectors(connection, name, CALIBRATION_ID, OWN_PART, _pack_vectors(rows, (EVERYDAY_PROMPTS,)))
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
            active = select(LESSONS.c.id).where(LESSONS.c.status == "active")
            lesson_ids = connection.scalars(active.order_by(LESSONS.c.updated_at.desc())).all()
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
                put_vectors(connection, name, *key, _pack_vectors(np.array(means), groups))
            changed = sorted({lesson_id for lesson_id, _ in unchanged})
            mark_changed(connection, changed)
        done += len(changed)
    return done
