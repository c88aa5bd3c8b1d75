"""The rows of export format 1, and the checks on each one that comes in. A row may gain fields, and never loses one."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

from lessonbook.errors import InvalidInputError
from lessonbook.records.checks import DISTINCT, Flag, Name, NameOrBlank, StorableText, TrimmedText, checked
from lessonbook.records.episodes import EpisodeNotes, EpisodeSteps, EpisodeTags, Outcome, TaskText
from lessonbook.records.format_1 import format_1_codes
from lessonbook.records.lessons import Changer, CueKind, Lesson, LessonStatus, Origin, Reason, Relation
from lessonbook.records.limits import MAX_CUES, MAX_EXAMPLES, MAX_LESSON_CHARS
from lessonbook.records.ratings import SIGN_NAME, Verdict
from lessonbook.records.scope import Project, Until, last_moment
from lessonbook.records.sources import EARLIER_IMPORT
from lessonbook.records.wording import EDITABLE_FIELDS, ExampleList, LessonText, ModelList, WhenPhrase, typed_part

FILE_FORMAT = 1
LESSON_TIMES = ("created_at", "updated_at", "taught_at", "judged_since")

FileRow = dict[str, Any]
# Where in the file it stands, the name of its table, and its fields.
FileEntry = tuple[str, str, FileRow]


@contextmanager
def errors_at(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise type(error)(f"{place}: {error}") from None


def unusable_entry(place: str, text: str, why: str) -> FileEntry:
    """Words that are not taken for a lesson, unless the person who imports them says so."""
    return place, "lessons", {"text": text, "left_out": why}


def stable_id(*parts: object) -> str:
    """The same on every import of a file."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:15]


def content_checksum(lesson: Lesson) -> str:
    """Of all that people have said in a lesson. While it stays the same, nobody has edited the lesson."""
    typed = typed_part(lesson)
    return stable_id(*(getattr(typed, name) for name in EDITABLE_FIELDS))[:8]


def export_ref(lesson: Lesson) -> str:
    """By this an edited export finds its lesson again, and knows whether that has changed meanwhile."""
    return f"{lesson.id}.{content_checksum(lesson)}"


_ShortText = Annotated[StorableText, Field(max_length=1_000)]
_LongText = Annotated[StorableText, Field(max_length=1_000_000)]
_Seconds = Annotated[float, Field(strict=True, ge=0, lt=1e11)]
_Number = Annotated[float, Field(strict=True, ge=0, lt=2e9, multiple_of=1), AfterValidator(int)]
# A lesson's id, relevance and basis, and whether it was withheld and is outdated.
_GivenLesson = tuple[Name, float, _ShortText, bool, bool]


class _Row(BaseModel):
    """Unknown fields are passed over, and one that is null counts as left out."""

    model_config = ConfigDict(defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: FileRow) -> FileRow:
        return {name: value for name, value in fields.items() if value is not None}


def _known_audience(audience: str) -> str:
    if not regex.fullmatch("|private|everyone|group:.+", audience):
        raise ValueError(f'must be private, everyone or "group:" and an id; not {audience!r}')
    return audience


class _LessonRow(_Row):
    id: NameOrBlank = ""
    text: LessonText
    user_id: NameOrBlank = ""
    audience: Annotated[NameOrBlank, AfterValidator(_known_audience)] = ""
    status: LessonStatus = "active"
    note: Annotated[TrimmedText, Field(max_length=MAX_LESSON_CHARS)] = ""
    applies_when: WhenPhrase = ""
    examples: ExampleList = ()
    near_misses: ExampleList = ()
    always: Flag = False
    models: ModelList = ()
    source_id: NameOrBlank = ""
    created_at: _Seconds = 0.0
    updated_at: _Seconds = 0.0
    taught_at: _Seconds = 0.0
    judged_since: _Seconds = 0.0
    reason: Reason = ""
    earlier_reason: Reason = ""
    origin: Origin = "import"
    model_written: tuple[Literal["when", "examples", "near_misses"], ...] = ()
    typed_entries: Annotated[tuple[_ShortText, ...], Field(max_length=2 * MAX_EXAMPLES)] = ()
    until: Until = None
    project: Project = None
    older_id: Name | None = None
    relation: Relation = ""
    zone: NameOrBlank = ""
    imported_from: NameOrBlank = ""


class _CueRow(_Row):
    id: _ShortText
    lesson_id: _ShortText = ""
    user_id: _ShortText = ""
    kind: CueKind
    text: _LongText = ""
    chat_id: _ShortText = ""
    reply_id: _ShortText = ""
    position: _Number = 0
    public: Flag | None = None


class _MuteRow(_Row):
    user_id: _ShortText = ""
    lesson_id: _ShortText


class _HistoryRow(_Row):
    lesson_id: _ShortText
    position: _Number
    at: _Seconds = 0.0
    event: _ShortText = ""
    text: _LongText = ""
    private_to: _ShortText = ""
    made_by: Changer = ""
    details: dict[Literal["when", "examples", "near_misses"], list[_ShortText]] = Field(default_factory=dict)


def _given_lessons(given: object) -> list[list[Any]]:
    try:
        return [list(lesson) for lesson in checked(tuple[_GivenLesson, ...], json.loads(str(given) or "[]"), "given")]
    except (ValueError, RecursionError):
        raise ValueError("is not a list of the lessons that the reply had") from None


def _json_text(text: object) -> object:
    try:
        return json.loads(str(text))
    except (ValueError, RecursionError):
        raise ValueError("is not JSON") from None


class _ReplyRow(_Row):
    id: _ShortText
    user_id: _ShortText = ""
    model: _ShortText = ""
    domain: _ShortText = ""
    chat_id: _ShortText = ""
    at: _Seconds = 0.0
    given: Annotated[list[list[Any]], PlainValidator(_given_lessons)] = Field(default_factory=list)
    rated: Flag = False
    background: Annotated[dict[Literal["earlier", "book", "left_out"], list[Name]], BeforeValidator(_json_text)] = (
        Field(default_factory=dict)
    )


class _RatingRow(_Row):
    user_id: _ShortText = ""
    reply_id: _ShortText
    up: Flag = False
    reason: _ShortText = ""
    verdicts: dict[_ShortText, Verdict] = Field(default_factory=dict)
    at: _Seconds = 0.0
    chat_id: _ShortText = ""
    feedback_id: _ShortText = ""
    counted: Flag = False
    arm: _ShortText = ""
    muted: Annotated[tuple[NameOrBlank, ...], DISTINCT, Field(max_length=999)] = ()
    guessed: Flag = False


class _UsesRow(_Row):
    lesson_id: _ShortText
    uses: _Number = 0


class _ErrorRow(_Row):
    id: _ShortText
    model: _ShortText = ""
    domain: _ShortText = ""
    type: _ShortText = ""
    message: _LongText = ""
    at: _Seconds = 0.0
    resolution: _LongText = ""
    lesson_id: _ShortText | None = None
    user_id: _ShortText = ""
    source: _ShortText = ""
    chat_id: _ShortText = ""
    project: _ShortText = ""
    call: _LongText = ""


class _SignRow(_Row):
    user_id: _ShortText = ""
    id: _ShortText
    model: _ShortText = ""
    domain: _ShortText = ""
    at: _Seconds = 0.0
    turn: _Number = 0
    kind: _ShortText = ""
    reach: _ShortText = ""
    project: _ShortText = ""

    @model_validator(mode="after")
    def _is_one_name(self) -> Self:
        if self.reach != "own" and not regex.fullmatch(SIGN_NAME, self.kind):
            raise InvalidInputError("The kind of a failure that models are warned of must be a single name.")
        return self


class _CommentRow(_Row):
    user_id: _ShortText = ""
    reply_id: _ShortText
    text_key: _ShortText = ""
    lesson_id: _ShortText | None = None


class _EpisodeRow(_Row):
    id: _ShortText
    user_id: _ShortText = ""
    task: TaskText
    outcome: Outcome
    steps: EpisodeSteps = ()
    notes: EpisodeNotes = ""
    tags: EpisodeTags = ()
    created_at: _Seconds = 0.0
    position: _Number = 0


# By the name of the store's table, in the order in which they are written.
FILE_TABLES: dict[str, type[_Row]] = {
    "lessons": _LessonRow,
    "cues": _CueRow,
    "mutes": _MuteRow,
    "history": _HistoryRow,
    "replies": _ReplyRow,
    "ratings": _RatingRow,
    "uses": _UsesRow,
    "errors": _ErrorRow,
    "signs": _SignRow,
    "comments": _CommentRow,
    "episodes": _EpisodeRow,
}
TriggerList = Annotated[
    tuple[Annotated[TrimmedText, Field(max_length=1_000_000)], ...], DISTINCT, Field(max_length=2 * MAX_CUES)
]


def checked_row(name: str, fields: FileRow) -> FileRow:
    """A row that both databases take and all our queries can read. What is left out is blank."""
    if name not in FILE_TABLES:
        raise InvalidInputError(f"The table must be one of {', '.join(FILE_TABLES)}; not {name!r:.60}.")
    return dict(vars(checked(FILE_TABLES[name], fields)))


def lesson_in(
    fields: FileRow, history: Sequence[tuple[str, str]] = (), has_trigger: bool = False, zone: str = ""
) -> Lesson:
    """A lesson as the file has it: the id, audience and times that it does not state are blank.

    Where the file has no codes, they follow from the lesson's status, its note and its `history` in the file.
    A last day ends in `zone`, the importer's, unless the file names another.
    """
    if fields.get("text") is None:
        raise InvalidInputError('The lesson has no "text".')
    row = checked_row("lessons", fields)
    if not row["reason"]:
        row["reason"] = (codes := format_1_codes(row, history, has_trigger))["reason"]
        if "reason" not in fields:
            row |= {name: codes[name] for name in ("earlier_reason", "model_written")}
    if fields.get("origin") == "import" and "imported_from" not in fields:  # As in the migration of a store.
        row["imported_from"] = EARLIER_IMPORT
    row["zone"] = row["zone"] or ("" if row["id"] else zone)
    renamed = {
        "until": last_moment(row["until"], row["zone"]),
        "user": row.pop("user_id") or None,
        "when": row.pop("applies_when"),
        "source_id": row["source_id"] or None,
    }
    return Lesson(**{**row, **renamed, "model_written": tuple(row["model_written"])})
