"""The episode record, its limits, and the checks that apply them."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, PlainValidator

from lessonbook.errors import InvalidInputError, LimitError
from lessonbook.records.checks import DISTINCT, TrimmedText
from lessonbook.records.privacy import JsonRedactor
from lessonbook.settings import Settings

Outcome = Literal["success", "fail", "partial"]

MAX_TASK_CHARS = 4_000
MAX_NOTES_CHARS = 20_000
MAX_TAGS = 50
MAX_TAG_CHARS = 100
MAX_STEPS_CHARS = 1_000_000  # of all steps together, as compact JSON
MAX_STEP_DEPTH = 32
# Several times what the built-in patterns take on the largest episode.
_EPISODE_REDACTION_SECONDS = 30


@dataclass(frozen=True)
class Episode:
    """One attempt at a task. `score`, from 0 to 1, is set only where it was recalled."""

    id: str
    task: str
    outcome: Outcome
    steps: tuple[Any, ...] = ()
    notes: str = ""
    tags: tuple[str, ...] = ()
    user: str | None = None
    created_at: float = 0.0
    score: float | None = None

    def __hash__(self) -> int:
        return hash(self.id)  # Steps may hold lists and dicts.


def _least_size(value: object, where: str, depth: int, room: int) -> int:
    """Refuse what JSON would drop or alter. Gives up once `room` is used, so that a huge value is refused quickly."""
    size = 1
    if isinstance(value, str):
        size += len(value)
    elif isinstance(value, dict | list | tuple):
        if depth > MAX_STEP_DEPTH:
            raise LimitError(f"{where} is nested too deeply, or holds itself; the limit is {MAX_STEP_DEPTH} levels.")
        for item in value:
            if isinstance(value, dict):
                if not isinstance(item, str):
                    raise InvalidInputError(f"{where} is not JSON: a key must be text, not {type(item).__name__}.")
                size, item = size + len(item), value[item]
            size += _least_size(item, where, depth + 1, room - size)
    elif isinstance(value, float) and not math.isfinite(value):
        raise InvalidInputError(f"{where} is not JSON: it holds the number {value}.")
    elif isinstance(value, int) and value.bit_length() > 1024:
        raise InvalidInputError(f"{where} holds a number too large for JSON readers.")
    elif not isinstance(value, int | float | None):
        raise InvalidInputError(f"{where} is not JSON: it holds a value of type {type(value).__name__}.")
    if size > room:
        raise _too_many_steps()
    return size


def _too_many_steps() -> LimitError:
    return LimitError(f"The steps are too large; the limit is {MAX_STEPS_CHARS:,} characters of JSON.")


def _checked_steps(steps: object) -> tuple[Any, ...]:
    """A copy, exactly as the store will give it back."""
    if not isinstance(steps, list | tuple):
        raise InvalidInputError(f"The steps must be a list of JSON values, not {type(steps).__name__}.")
    room = MAX_STEPS_CHARS
    for number, step in enumerate(steps, 1):
        room -= _least_size(step, f"Step {number}", 1, room)
    text = json.dumps(steps, ensure_ascii=False, separators=(",", ":"))
    if len(text) > MAX_STEPS_CHARS:
        raise _too_many_steps()
    try:
        return tuple(json.loads(text.encode()))
    except UnicodeEncodeError:
        raise InvalidInputError("The steps hold half of a surrogate pair, which is not valid text.") from None


def _cut_to(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def redacted_episode(
    settings: Settings, task: str, steps: Sequence[Any], notes: str, tags: Sequence[str]
) -> dict[str, Any]:
    """These fields, by name, as we may store them. It can be slow, so never call this under the write lock.

    The mark may be longer than the secret, so the limits are applied again: an export must be fit to import.
    """
    redactor = JsonRedactor(settings, _EPISODE_REDACTION_SECONDS)
    try:
        return {
            "task": _cut_to(redactor.text(task), MAX_TASK_CHARS),
            "steps": _checked_steps(redactor.value(steps)),
            "notes": _cut_to(redactor.text(notes), MAX_NOTES_CHARS),
            "tags": tuple(dict.fromkeys(_cut_to(redactor.text(tag), MAX_TAG_CHARS) for tag in tags)),
        }
    except TimeoutError:
        raise LimitError(
            "Redacting the episode took too long, so it was not stored. Shorten it, or check redact_patterns."
        ) from None
    except LimitError:
        raise LimitError(f"Once redacted, the steps pass the limit of {MAX_STEPS_CHARS:,} characters.") from None


class EpisodeGist(NamedTuple):
    """What an episode is matched on, and ordered by."""

    id: str
    user_id: str
    task: str
    outcome: str
    notes: str
    tags: Sequence[str]
    created_at: float
    position: int


TaskText = Annotated[TrimmedText, Field(min_length=1, max_length=MAX_TASK_CHARS)]
EpisodeNotes = Annotated[TrimmedText, Field(max_length=MAX_NOTES_CHARS)]
EpisodeSteps = Annotated[Sequence[Any], PlainValidator(_checked_steps)]
EpisodeTags = Annotated[
    tuple[Annotated[TrimmedText, Field(max_length=MAX_TAG_CHARS)], ...], DISTINCT, Field(max_length=MAX_TAGS)
]
