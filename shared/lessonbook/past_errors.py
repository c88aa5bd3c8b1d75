"""Finds the logged error that is most like a new task. Only library callers get these: they are someone's words."""

from sqlalchemy import Connection

from lessonbook.learning.failures import recent_errors
from lessonbook.limits import clipped
from lessonbook.matching.terms import WordIndex, text_terms

_ERRORS_CONSIDERED = 200
# A word cosine that one shared subject word between two short texts reaches, and shared filler does not.
_SIMILAR_ENOUGH = 0.15
_SHOWN_CHARS = 300


def similar_past_errors(connection: Connection, prompt: str, model: str, domain: str | None, user: str) -> list[str]:
    """At most one: the nearest in words, or else the latest in the `domain` that the caller named."""
    errors = recent_errors(connection, model, _ERRORS_CONSIDERED, user)
    if not errors:
        return []
    index: WordIndex[int] = WordIndex()
    for number, error in enumerate(errors):
        index.add(number, text_terms(f"{error.domain} {error.message}"))
    similar = [
        errors[number] for number, score in index.score(text_terms(clipped(prompt)), 1) if score >= _SIMILAR_ENOUGH
    ]
    similar += [error for error in errors if error.domain == domain]
    lines = [
        f"{error.message} (fixed by: {error.resolution})" if error.resolution else error.message
        for error in similar[:1]
    ]
    return [" ".join(clipped(line, _SHOWN_CHARS).split()) for line in lines]
