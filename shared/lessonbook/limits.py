"""Size limits, and the checks that apply them to what callers pass in."""

from collections.abc import Iterable

import regex

from lessonbook.errors import InvalidInputError, LimitError

MAX_LESSON_CHARS = 4_000
MAX_WHEN_CHARS = 300
MAX_EXAMPLES = 20
MAX_EXAMPLE_CHARS = 500
MAX_NAME_CHARS = 400
MAX_MODELS_PER_LESSON = 100
MAX_LESSONS_PER_USER = 20_000
MAX_LESSONS_PER_MINUTE = 120
# Of a longer prompt we keep the start and the end, where people put their question.
MAX_CUE_CHARS = 1_000
# For each lesson, user and kind of cue; the oldest gives way.
MAX_CUES = 10

# PostgreSQL refuses NUL, and no database takes half of a surrogate pair.
_UNSTORABLE = regex.compile("[\\x00\\ud800-\\udfff]")


def checked_text(value: object, what: str, limit: int, *, blank: bool = False) -> str:
    """`value` without surrounding space, or an error that names `what` and the cause."""
    if not isinstance(value, str):
        raise InvalidInputError(f"{what} must be text, not {type(value).__name__}.")
    text = value.strip()
    if not text and not blank:
        raise InvalidInputError(f"{what} is blank.")
    if len(text) > limit:
        raise LimitError(f"{what} has {len(text):,} characters; the limit is {limit:,}.")
    if found := _UNSTORABLE.search(text):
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


def clipped(text: str, limit: int = MAX_CUE_CHARS) -> str:
    """Text that we did not ask for, such as a prompt, made storable: at most `limit` characters from its two ends."""
    if len(text) > limit:
        half = (limit - 3) // 2
        text = f"{text[:half]}\n…\n{text[-half:]}"
    return _UNSTORABLE.sub(" ", text).strip()
