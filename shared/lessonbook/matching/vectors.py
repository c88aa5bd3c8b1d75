"""Turns the texts of lessons, cues and everyday prompts into vectors, and packs them for the store."""

import hashlib
from collections.abc import Sequence

import numpy as np
import regex

from lessonbook.errors import EmbedderError, describe_error
from lessonbook.matching.domain_examples import DOMAIN_EXAMPLES
from lessonbook.matching.everyday import EVERYDAY_ENGLISH, EVERYDAY_OTHER
from lessonbook.matching.terms import Floats
from lessonbook.matching.typed_words import leans_on_chat
from lessonbook.matching.views import cue_request
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Cue, Lesson
from lessonbook.records.models import Embedder, StoredVectors
from lessonbook.records.text import clipped

EMBED_BATCH_TEXTS = 32
SAFE_EMBED_CHARS = 240
_PASSING_TROUBLE = regex.compile(r"(?i)\b(429|50[234])\b|rate.?limit|too many req|took over|not answer|be reached")
EVERYDAY_GROUPS = tuple(
    tuple(line.split("|")) for line in (EVERYDAY_ENGLISH.replace("\n", "|"), *EVERYDAY_OTHER.splitlines())
)
EVERYDAY_PROMPTS = tuple(prompt for group in EVERYDAY_GROUPS for prompt in group)
# An embedder is calibrated with these.
CALIBRATION_PROMPTS = (*EVERYDAY_PROMPTS, *(prompt for _, prompt in DOMAIN_EXAMPLES))
# Part of every digest: other prompts, or another layout of the stored vectors, make them all stale.
VECTOR_RECIPE = hashlib.sha256(repr((2, CALIBRATION_PROMPTS)).encode()).hexdigest()[:16]

# The texts behind one stored row, in groups. Each group is stored as the mean of its vectors.
TextGroups = tuple[tuple[str, ...], ...]


def unit_rows(rows: Floats) -> Floats:
    scaled: Floats = rows / np.maximum(np.sqrt((rows * rows).sum(axis=-1, keepdims=True)), 1e-9)
    return scaled


def checked_vectors(embedder_name: str, answer: object, count: int) -> Floats:
    """An embedder's answer for `count` texts, as unit rows."""
    try:
        rows = np.asarray(answer, np.float32)
    except (TypeError, ValueError):
        rows = np.zeros(0, np.float32)
    if rows.ndim != 2 or len(rows) != count or not rows.size or not (np.abs(rows) < 1e15).all():
        raise EmbedderError(f"The embedder {embedder_name} did not return one row of finite numbers per text.")
    if not rows.any(axis=1).all():
        raise EmbedderError(f"The embedder {embedder_name} returned nothing but zeros for a text.")
    return unit_rows(rows)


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


def own_groups(lesson: Lesson) -> TextGroups:
    """The lesson's own row holds its text, its `when`, its near misses together, and then each example."""
    examples = ((example,) for example in lesson.examples)
    # Alone, "no, it's 30 days" resembles every question about days. What it is about stands in its `when`.
    text = lesson.when if lesson.when and not lesson.examples and leans_on_chat(lesson.text) else lesson.text
    return ((text,), (lesson.when,) if lesson.when else (), lesson.near_misses, *examples)


def cue_groups(cue: Cue) -> TextGroups:
    return ((cue_request(cue.text),),)


def texts_digest(groups: TextGroups) -> str:
    return hashlib.sha256(ascii((VECTOR_RECIPE, groups)).encode()).hexdigest()[:24]


def unpack_vectors(stored: StoredVectors | None, groups: TextGroups) -> Floats | None:
    """One row per group, or None if they are missing or were made from other texts."""
    if stored is None or stored.digest != texts_digest(groups):
        return None
    return np.frombuffer(stored.data, "<f2").astype(np.float32).reshape(len(groups), -1)


def pack_vectors(rows: Floats, groups: TextGroups) -> StoredVectors:
    return StoredVectors(texts_digest(groups), rows.astype("<f2").tobytes())


def _embed_or_shorten(embedder: Embedder, texts: Sequence[str]) -> Floats:
    """Some endpoints refuse a long text instead of cutting it. One such text must not hold up all that come after.

    A text is cut only if it is refused again once the endpoint has taken its cut form.
    """
    try:
        return embed_texts(embedder, texts)
    except EmbedderError:
        if max(map(len, texts)) <= SAFE_EMBED_CHARS:
            raise
    rows = embed_texts(embedder, [clipped(text, SAFE_EMBED_CHARS) for text in texts])
    for at in (at for at, text in enumerate(texts) if len(text) > SAFE_EMBED_CHARS):
        try:
            rows[at] = embed_texts(embedder, [texts[at]])[0]
        except EmbedderError as error:
            if _PASSING_TROUBLE.search(str(error)):
                raise
    return rows


def _rows_of_width(embedder: Embedder, texts: Sequence[str], width: int | None) -> Floats:
    rows = _embed_or_shorten(embedder, texts)
    if width and rows.shape[1] != width:
        raise EmbedderError(f"The vectors of {embedder.name} changed in length.")
    return rows


def has_zero_row(rows: Floats) -> bool:
    """Such a row resembles nothing, and would count against all that it is compared with."""
    return not rows.any(axis=1).all()


def embed_in_batches(embedder: Embedder, texts: Sequence[str], width: int | None = None) -> Floats:
    """A row of zeros may mean a failure, or a text that the embedder cannot read.

    So its text is sent again, followed by one that the embedder can read, which shows whether it works.
    """
    batches = []
    for batch in in_batches(texts, EMBED_BATCH_TEXTS):
        rows = _rows_of_width(embedder, batch, width)
        width, answered = rows.shape[1], rows.any(axis=1)
        if zeros := np.flatnonzero(~answered).tolist():
            readable = batch[int(answered.argmax())] if answered.any() else EVERYDAY_PROMPTS[0]
            again = _rows_of_width(embedder, [*(batch[at] for at in zeros), readable], width)
            if not again[-1].any():
                raise EmbedderError(f"The embedder {embedder.name} returned nothing but zeros for a text.")
            rows[zeros] = again[:-1]
        batches.append(rows)
    return np.concatenate(batches)
