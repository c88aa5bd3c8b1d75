"""Checks on what callers pass to `Lessonbook`. Each returns the value to use, or raises an error naming the cause."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from lessonbook.errors import InvalidInputError
from lessonbook.records.checks import checked_count, checked_name
from lessonbook.records.episodes import checked_outcome
from lessonbook.records.lessons import NOBODY
from lessonbook.records.ratings import REASONS, Verdict
from lessonbook.settings import Settings


def book_options(
    store: object, embedder: Any, clock: object, chat: object, settings: object, max_episodes: object
) -> None:
    if "\0" in str(store):
        raise InvalidInputError("The store's path holds a NUL character.")
    if embedder is not None:
        if not isinstance(getattr(embedder, "name", None), str) or not callable(getattr(embedder, "embed", None)):
            raise InvalidInputError("An embedder needs a `name` and an `embed(texts)` method.")
        checked_name(embedder.name, "The embedder's name")
    if clock is not None and not (callable(clock) and isinstance(now := clock(), int | float) and abs(now) < 1e11):
        raise InvalidInputError("clock must be a function that returns seconds since 1970, as time.time does.")
    if chat is not None and not callable(chat):
        raise InvalidInputError("chat must be a function from messages to the model's answer.")
    if settings is not None and not isinstance(settings, Settings):
        raise InvalidInputError(f"settings must be a Settings, not {type(settings).__name__}.")
    if max_episodes is not None and not checked_count(max_episodes, "max_episodes"):
        raise InvalidInputError("max_episodes must be 1 or more, or None for no limit.")


def true_or_false(value: object, what: str) -> bool:
    """Strict, since "false" and a score of 0.2 are both true to Python."""
    if not isinstance(value, bool | np.bool_):
        raise InvalidInputError(f"{what} must be true or false, not {value!r:.60}.")
    return bool(value)


def zero_to_one(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InvalidInputError(f"{what} must be a number from 0 to 1, not {value!r:.60}.")
    return value


def any_text(value: object, what: str) -> str:
    """A prompt or a query, of which we look at a bounded part, so that it needs no limit."""
    if not isinstance(value, str):
        raise InvalidInputError(f"{what} must be text, not {type(value).__name__}.")
    return value


def optional_name(value: object, what: str) -> str | None:
    return None if value is None else checked_name(value, what)


def optional_outcome(value: object) -> str | None:
    return None if value is None else checked_outcome(value)


def user_or_nobody(user: object) -> str:
    """A blank user is refused: it would share what was meant to be private."""
    return optional_name(user, "The user") or NOBODY


def record_id(record: object) -> str:
    return checked_name(getattr(record, "id", record), "The id")


def earlier_turns(previous: object) -> list[str]:
    turns = previous if isinstance(previous, list | tuple) else [] if previous is None else [previous]
    return [any_text(turn, "A previous turn") for turn in turns]


def given_or(value: Any, default: object) -> Any:
    """Anything but None is left for the record's own checks, which name the field."""
    return default if value is None else value


def failure_reason(reason: object, success: bool) -> str | None:
    if reason is None:
        return None
    if not isinstance(reason, str) or reason not in REASONS:
        raise InvalidInputError(f"The reason must be one of {', '.join(REASONS)}; not {reason!r:.60}.")
    if success:
        raise InvalidInputError("A reason says why a reply failed, so it does not go with a success.")
    return reason


def lesson_verdicts(verdicts: object) -> dict[str, Any] | None:
    if verdicts is None:
        return None
    if not isinstance(verdicts, Mapping):
        raise InvalidInputError(f"verdicts must map lessons' ids to verdicts, not be a {type(verdicts).__name__}.")
    for verdict in verdicts.values():
        if not isinstance(verdict, str) or verdict not in get_args(Verdict):
            raise InvalidInputError(f"A verdict must be one of {', '.join(get_args(Verdict))}; not {verdict!r:.60}.")
    return {record_id(lesson): verdict for lesson, verdict in verdicts.items()}
