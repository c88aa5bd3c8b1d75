"""Finds the logged error that is most like a new task."""

from collections.abc import Sequence

from lessonbook.matching.terms import WordIndex, text_terms
from lessonbook.records.ratings import ErrorRecord
from lessonbook.records.text import clipped

# A word cosine that one shared subject word between two short texts reaches, and shared filler does not.
_SIMILAR_ENOUGH = 0.15
_SHOWN_CHARS = 300


def similar_past_errors(errors: Sequence[ErrorRecord], prompt: str, domain: str | None) -> list[str]:
    """At most one: the nearest in words. If the `domain` that the caller named has errors, it is one of those."""
    in_domain = [error for error in errors if error.domain == domain]
    errors = in_domain or errors
    index: WordIndex[int] = WordIndex()
    for number, error in enumerate(errors):
        index.add(number, text_terms(f"{error.domain} {clipped(error.message, _SHOWN_CHARS)}"))
    nearest = index.score(text_terms(clipped(prompt)), 1)
    similar = [errors[number] for number, score in nearest if score >= _SIMILAR_ENOUGH] or in_domain[:1]
    half = _SHOWN_CHARS // 2
    lines = [
        f"{clipped(error.message, half)} (fixed by: {clipped(error.resolution, half)})"
        if error.resolution
        else clipped(error.message, _SHOWN_CHARS)
        for error in similar
    ]
    return [" ".join(line.split()) for line in lines]
