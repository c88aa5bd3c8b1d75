"""Checks on what callers pass in."""

from collections.abc import Iterable

from lessonbook.errors import InvalidInputError, LimitError
from lessonbook.records.limits import MAX_NAME_CHARS
from lessonbook.records.text import UNSTORABLE


def checked_text(value: object, what: str, limit: int, *, blank: bool = False) -> str:
    """`value` without surrounding space, or an error that names `what` and the cause."""
    if not isinstance(value, str):
        raise InvalidInputError(f"{what} must be text, not {type(value).__name__}.")
    text = value.strip()
    if not text and not blank:
        raise InvalidInputError(f"{what} is blank.")
    if len(text) > limit:
        raise LimitError(f"{what} has {len(text):,} characters; the limit is {limit:,}.")
    if found := UNSTORABLE.search(text):
        raise InvalidInputError(f"{what} holds U+{ord(found[0]):04X}, a character that cannot be stored.")
    return text


def checked_texts(values: object, what: str, most: int, limit: int) -> tuple[str, ...]:
    """A list of texts without blanks or repeats."""
    if isinstance(values, str | bytes | dict) or not isinstance(values, Iterable):
        raise InvalidInputError(f"{what} must be a list of texts, not {type(values).__name__}.")
    texts = dict.fromkeys(checked_text(value, f"An entry of {what.lower()}", limit, blank=True) for value in values)
    texts.pop("", None)
    if len(texts) > most:
        raise LimitError(f"{what} has {len(texts):,} entries; the limit is {most:,}.")
    return tuple(texts)


def checked_name(value: object, what: str) -> str:
    """An id or a name, such as a user's or a model's."""
    return checked_text(value, what, MAX_NAME_CHARS)


def checked_count(value: object, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise InvalidInputError(f"{what} must be a whole number, 0 or more, not {value!r}.")
    return value
