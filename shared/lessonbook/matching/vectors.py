"""Vectors: asking an embedder for them, putting every embedder's on one scale, and packing them for the store."""

import hashlib
from collections.abc import Sequence

import numpy as np

from lessonbook.errors import EmbedderError, describe_error
from lessonbook.matching.domain_examples import DOMAIN_EXAMPLES
from lessonbook.matching.domains import DomainReader
from lessonbook.matching.everyday import EVERYDAY_BY_LANGUAGE, EVERYDAY_PROMPTS
from lessonbook.matching.passages import without_pasted_document
from lessonbook.matching.terms import Floats
from lessonbook.matching.typed_words import leans_on_chat
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Cue, Lesson
from lessonbook.records.models import Embedder, StoredVectors
from lessonbook.records.text import clipped

EMBED_BATCH_TEXTS = 32
# Some endpoints refuse a long text instead of cutting it, and one such text would hold up all that come after.
MAX_EMBEDDED_CHARS = 500
# Between these two amounts of likeness to all of a language, a text goes from readable to unreadable.
# Set by benchmarks/matching.py.
UNREADABLE_RANGE = (0.15, 0.45)
CALIBRATION_PROMPTS = (*EVERYDAY_PROMPTS, *(prompt for _, prompt in DOMAIN_EXAMPLES))
# Part of every digest: other prompts, or another layout of the stored vectors, make them all stale.
_RECIPE = hashlib.sha256(repr((3, CALIBRATION_PROMPTS)).encode()).hexdigest()[:16]


def unit_rows(rows: Floats) -> Floats:
    scaled: Floats = rows / np.maximum(np.sqrt((rows * rows).sum(axis=-1, keepdims=True)), 1e-9)
    return scaled


def has_zero_row(rows: Floats) -> bool:
    """Zeros mean a failure, or a text that the embedder cannot read. Such a row resembles nothing."""
    return not rows.any(axis=1).all()


def _as_unit_rows(embedder_name: str, answer: object, count: int) -> Floats:
    try:
        rows = np.asarray(answer, np.float32)
    except (TypeError, ValueError):
        rows = np.zeros(0, np.float32)
    if rows.ndim != 2 or len(rows) != count or not rows.size or not (np.abs(rows) < 1e15).all():
        raise EmbedderError(f"The embedder {embedder_name} did not return one row of finite numbers per text.")
    return unit_rows(rows)


def checked_vectors(embedder_name: str, answer: object, count: int) -> Floats:
    """An embedder's answer for the `count` texts of a prompt, as unit rows."""
    if has_zero_row(rows := _as_unit_rows(embedder_name, answer, count)):
        raise EmbedderError(f"The embedder {embedder_name} returned nothing but zeros for a text.")
    return rows


def embed_texts(embedder: Embedder, texts: Sequence[str]) -> Floats:
    """One unit vector per text, from one call. We compare prompts with prompts, so all are embedded as queries."""
    try:
        answer = getattr(embedder, "embed_queries", embedder.embed)(list(texts))
    except EmbedderError:
        raise
    except Exception as error:
        raise EmbedderError(f"The embedder {embedder.name} failed: {describe_error(error)}") from error
    return _as_unit_rows(embedder.name, answer, len(texts))


def embed_in_batches(embedder: Embedder, texts: Sequence[str], width: int | None = None) -> Floats:
    """Any number of texts of any length. A row of zeros stays only if the embedder cannot read its text."""
    batches = []
    for batch in in_batches([clipped(text, MAX_EMBEDDED_CHARS) for text in texts], EMBED_BATCH_TEXTS):
        batches.append(rows := embed_texts(embedder, batch))
        if rows.shape[1] != (width or batches[0].shape[1]):
            raise EmbedderError(f"The vectors of {embedder.name} changed in length.")
        if zeros := np.flatnonzero(~rows.any(axis=1)).tolist():
            # Again, before a text that any embedder can read, which tells a failure from an unreadable text.
            again = embed_texts(embedder, [*(batch[at] for at in zeros), CALIBRATION_PROMPTS[0]])
            if again.shape[1] != rows.shape[1] or not again[-1].any():
                raise EmbedderError(f"The embedder {embedder.name} returned nothing but zeros for a text.")
            rows[zeros] = again[:-1]
    return np.concatenate(batches)


class Calibration:
    """What an embedder makes of everyday prompts, by which one threshold serves every embedder."""

    def __init__(self, vectors: Floats) -> None:
        """`vectors` has a row for each of the calibration prompts."""
        self.width, self.domains = int(vectors.shape[1]), DomainReader(vectors)
        ends = np.cumsum([len(prompts) for prompts in EVERYDAY_BY_LANGUAGE])
        english, *others = (rows.mean(axis=0) for rows in np.split(vectors, ends)[:-1])
        self._centre, self._languages = english, np.array(others)
        self._usual_cosine = min(float(english @ english), 0.99)

    def centred(self, vectors: Floats) -> Floats:
        """Without what all texts have in common, so that unrelated ones have a cosine of about 0."""
        return unit_rows(vectors - self._centre * vectors.any(axis=1, keepdims=True))

    def unreadable(self, vectors: Floats) -> Floats:
        """0 where the embedder knows a text's language, and 1 where it finds all texts in that language alike."""
        likeness = ((vectors @ self._languages.T).max(axis=1) - self._usual_cosine) / (1 - self._usual_cosine)
        low, high = UNREADABLE_RANGE
        share: Floats = ((likeness - low) / (high - low)).clip(0, 1)
        return share


def lesson_texts(lesson: Lesson) -> tuple[str, ...]:
    """Those whose vectors are stored under the lesson itself. Its near misses come last."""
    # Alone, "no, it's 30 days" resembles every question about days. What it is about stands in its `when`.
    text = "" if lesson.when and not lesson.examples and leans_on_chat(lesson.text) else lesson.text
    return (*filter(None, (text, lesson.when)), *lesson.examples, *lesson.near_misses)


def cue_texts(cue: Cue) -> tuple[str, ...]:
    return (without_pasted_document(cue.text),)


def texts_digest(texts: tuple[str, ...]) -> str:
    return hashlib.sha256("\0".join((_RECIPE, *texts)).encode(errors="replace")).hexdigest()[:24]


def pack_vectors(rows: Floats, texts: tuple[str, ...]) -> StoredVectors:
    return StoredVectors(texts_digest(texts), rows.astype("<f2").tobytes())


def unpack_vectors(stored: StoredVectors | None, texts: tuple[str, ...], width: int | None = None) -> Floats | None:
    """One row per text. None if they are missing, were made from other texts, or have another length than `width`."""
    if stored is None or stored.digest != texts_digest(texts):
        return None
    rows = np.frombuffer(stored.data, "<f2").astype(np.float32).reshape(len(texts), -1)
    return rows if width in (None, rows.shape[1]) else None
