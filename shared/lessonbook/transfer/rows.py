"""The tables that travel in a file, and the checks on each row that comes in."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

import regex
from sqlalchemy import JSON, Column

from lessonbook.errors import InvalidInputError
from lessonbook.learning.failures import SIGN_NAME
from lessonbook.lessons.teaching import checked_lesson
from lessonbook.records.checks import checked_name, checked_text, checked_texts
from lessonbook.records.episodes import Episode, checked_episode
from lessonbook.records.lessons import CueKind, Lesson, LessonStatus
from lessonbook.records.limits import MAX_LESSON_CHARS, MAX_NAME_CHARS
from lessonbook.records.ratings import Verdict
from lessonbook.store.episodes import EPISODES
from lessonbook.store.rating_tables import FACT_TABLES
from lessonbook.store.schema import COMMENTS, CUES, HISTORY, LESSONS, MUTES

FILE_FORMAT = 1
FILE_TABLES = {
    table.name.removeprefix("lessonbook_"): table
    for table in (LESSONS, CUES, MUTES, HISTORY, *FACT_TABLES, COMMENTS, EPISODES)
}
LESSON_TIMES = ("created_at", "updated_at", "taught_at", "judged_since")
_LONG_FIELDS = ("text", "message", "resolution", "given", "task", "notes")

FileRow = dict[str, Any]
# Where in the file it stands, the name of its table, and its fields.
FileEntry = tuple[str, str, FileRow]


@contextmanager
def errors_at(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise type(error)(f"{place}: {error}") from None


def stable_id(*parts: object) -> str:
    """The same on every import of a file."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:15]


def _one_of(value: object, what: str, choices: tuple[str, ...]) -> Any:
    if value not in choices:
        raise InvalidInputError(f"{what} must be one of {', '.join(choices)}; not {value!r:.60}.")
    return value


def _checked_field(column: Column[Any], value: Any) -> Any:
    name, kind = column.name, list if isinstance(column.type, JSON) else column.type.python_type
    if value is None:
        if column.primary_key and name != "user_id":
            raise InvalidInputError(f"{name} is missing.")
        return None if column.nullable else kind()
    if kind is str:
        checked_text(value, name, 1_000_000 if name in _LONG_FIELDS else 1_000, blank=True)
    elif kind is bool and not isinstance(value, bool):
        raise InvalidInputError(f"{name} must be true or false, not {value!r:.60}.")
    elif kind in (int, float):
        if type(value) not in (int, float) or not 0 <= value < (1e11 if kind is float else 2e9) or kind(value) != value:
            raise InvalidInputError(f"{name} must be a count or a time in seconds, not {value!r:.60}.")
        return kind(value)
    return value


def checked_row(name: str, fields: FileRow) -> FileRow:
    """A row that both databases take and all our queries can read. What is left out is blank."""
    table = FILE_TABLES[_one_of(name, "The table", tuple(FILE_TABLES))]
    row = {column.name: _checked_field(column, fields.get(column.name)) for column in table.c}
    if name == "cues":
        _one_of(row["kind"], "kind", get_args(CueKind))
    elif name == "ratings":
        row["verdicts"], row["muted"] = row["verdicts"] or {}, checked_texts(row["muted"], "muted", 999, MAX_NAME_CHARS)
        for verdict in row["verdicts"].values() if isinstance(row["verdicts"], dict) else [None]:
            _one_of(verdict, "A verdict", get_args(Verdict))
    elif name == "signs" and row["reach"] != "own" and not regex.fullmatch(SIGN_NAME, row["kind"]):
        raise InvalidInputError("The kind of a failure that models are warned of must be a single name.")
    elif name == "episodes":
        checked_episode(Episode(*(row[key] for key in ("id", "task", "outcome", "steps", "notes", "tags"))))
    elif name == "replies":
        try:
            given = json.loads(row["given"] or "[]")
            row["given"] = [[checked_name(a, "id"), float(b), str(c), bool(d), bool(e)] for a, b, c, d, e in given]
        except (TypeError, ValueError, OverflowError, RecursionError):
            raise InvalidInputError("given is not a list of the lessons that the reply had.") from None
    return row


def lesson_in(fields: FileRow) -> Lesson:
    """A lesson as the file has it: the id, audience and times that it does not state are blank."""
    stated = {name: value for name, value in fields.items() if value is not None}
    if "text" not in stated:
        raise InvalidInputError('The lesson has no "text".')
    audience = checked_text(stated.get("audience", ""), "The audience", MAX_NAME_CHARS, blank=True)
    if not regex.fullmatch("|private|everyone|group:.+", audience):
        raise InvalidInputError(f'The audience must be private, everyone or "group:" and an id; not {audience!r}.')
    names = {
        name: checked_text(stated.get(name, ""), name, MAX_NAME_CHARS, blank=True)
        for name in ("id", "user_id", "source_id")
    }
    lesson = Lesson(
        names["id"],
        stated["text"],
        names["user_id"] or None,
        audience,
        _one_of(stated.get("status", "active"), "The status", get_args(LessonStatus)),
        checked_text(stated.get("note", ""), "The note", MAX_LESSON_CHARS, blank=True),
        stated.get("applies_when", ""),
        source_id=names["source_id"] or None,
        **{name: stated[name] for name in ("examples", "near_misses", "always", "models") if name in stated},
        **{name: _checked_field(LESSONS.c[name], stated.get(name)) for name in LESSON_TIMES},
    )
    return checked_lesson(lesson)
