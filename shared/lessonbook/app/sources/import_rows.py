"""Checks a file's entries, and applies what the person who imports it has chosen."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from lessonbook.app.sources.import_plan import LessonWithTriggers, with_import_owner
from lessonbook.app.sources.import_report import ImportedRow
from lessonbook.errors import InvalidInputError
from lessonbook.formats.choices import FileNotes, ReadingChoices
from lessonbook.formats.rows import FileEntry, FileRow, TriggerList, checked_row, content_checksum, errors_at, lesson_in
from lessonbook.records.actors import Actor, StoreOwner
from lessonbook.records.checks import Flag, Name, NameOrBlank, checked
from lessonbook.records.episodes import redacted_episode
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson
from lessonbook.records.limits import MAX_LESSON_CHARS
from lessonbook.records.places import is_folder
from lessonbook.records.privacy import credentials_in, redact
from lessonbook.records.scope import Project
from lessonbook.records.sources import UNTICKED, Piece
from lessonbook.records.text import clipped
from lessonbook.records.wording import EDITABLE_FIELDS
from lessonbook.settings import Settings

# The fields that hold a prompt or an error's words.
_REDACTED_FIELDS = {"cues": ("text",), "errors": ("message", "resolution", "call"), "signs": ("kind",)}
_SHOWN_LEFT_OUT_CHARS = 20_000
# No lesson has this checksum, so a later change in the file is a question.
_EDITED_IN_PREVIEW = "edited"


class RowChoice(BaseModel):
    use: Flag | None = None  # None: unless the reader has left it out
    texts: Annotated[list[str], Field(max_length=500)] = []  # in place of its own; each becomes a lesson
    when: str | None = None
    join: Flag | None = None  # to the row before it. None: as at its source's last import


class ImportChoices(ReadingChoices):
    rows: dict[int, RowChoice] = Field(default_factory=dict)  # by their number
    fill: Flag = False  # the blank fields of lessons that are there already
    skip_bad: Flag = False  # a lesson that cannot be read is left out, and does not refuse the file
    owner: Name | None = None  # of the lessons that name none
    project: Project = None  # of the lessons that name none
    audience: Name = EVERYONE  # of the lessons that are shared at once, and name none
    source: NameOrBlank | None = None  # of which the file is a new version. Blank: of none. None: tell it from the file
    mirrors: Flag = False  # the file is a project's export, so it speaks for its lessons wherever they came from


@dataclass(frozen=True)
class KnownNames:
    """Shown names by id. None where it is not known which there are."""

    models: Mapping[str, str] | None = None
    groups: Mapping[str, str] | None = None
    folders: Mapping[str, str] | None = None  # by project


class FileLesson(NamedTuple):
    number: int
    place: str
    lesson: Lesson
    triggers: list[str]
    key: str
    state: str  # of its piece, if that is not its lesson's checksum
    joined: Mapping[int, str]  # the keys of the rows that were joined to it, by their numbers
    ref: str  # of an export's row
    stated: Sequence[str]  # the fields that its export has

    def as_piece(self, ids: list[str]) -> Piece:
        return Piece(self.key, ids, self.state or content_checksum(self.lesson), list(self.joined.values()))


@dataclass
class CheckedFile:
    count: int = 0  # of the file's rows of lessons
    lessons: list[FileLesson] = field(default_factory=list)
    unticked: list[Piece] = field(default_factory=list)
    left_out: list[ImportedRow] = field(default_factory=list)
    rows: dict[str, list[FileRow]] = field(default_factory=lambda: defaultdict(list))  # of the other tables


def _id_named(name: str, shown: Mapping[str, str] | None) -> str | None:
    if shown is None or name in shown:
        return name
    found = [key for key, label in shown.items() if name.casefold() in (key.casefold(), label.casefold())]
    return found[0] if len(found) == 1 else None


@dataclass(frozen=True)
class EntryChecker:
    actor: Actor
    shared: bool
    settings: Settings
    choices: ImportChoices
    names: KnownNames
    notes: FileNotes
    store_is_unused: bool  # so that the export of a whole store restores that store, with what it shared
    source_id: str
    states: Mapping[str, str]  # of the pieces of its source's last version, by their keys

    def _with_ids(self, lesson: Lesson) -> Lesson:
        """A name that is not known stays as it is, so the lesson never reaches further than the file meant."""
        models = {name: _id_named(name, self.names.models) for name in lesson.models}
        for name in (name for name, found in models.items() if found is None):
            self.notes.warn(f"No model is known as “{name}”. Lessons for it reach no other model.")
        audience = lesson.audience
        if audience.startswith("group:"):
            group = audience.removeprefix("group:")
            audience = f"group:{(found := _id_named(group, self.names.groups)) or group}"
            if not self.actor.manages(audience):
                self.notes.warn("Only its reviewers can import lessons for a group, so these are yours alone.")
            elif found is None:
                self.notes.warn(f"No group is known as “{group}”. Lessons for it reach no other group.")
        project = lesson.project and _id_named(lesson.project, self.names.folders)
        if lesson.project and not project and not is_folder(lesson.project):
            self.notes.warn(
                f"You have no folder “{lesson.project}”, or several. Choose one for its lessons afterwards."
            )
        known_models = tuple(dict.fromkeys(models[one] or one for one in models))
        return replace(lesson, models=known_models, audience=audience, project=project or lesson.project)

    def _chosen(self, number: int, stated: FileRow) -> tuple[list[FileRow], str]:
        """The lessons that a row stands for, or why it is left out."""
        choice = self.choices.rows.get(number, RowChoice())
        state = self.states.get(stated["key"])
        if choice.use is None and state == UNTICKED:
            return [], "You left it out before."
        if stated.get("left_out") and not (choice.use or state not in (None, UNTICKED)):
            return [], stated["left_out"]
        # On the page a Memory becomes the importer's, since it may come from another server.
        owner = stated.get("user_id") or self.choices.owner or (None if self.actor.person else stated.get("memory_of"))
        fields = {**stated, "user_id": owner, **({} if choice.when is None else {"applies_when": choice.when})}
        audience = str(fields.get("audience") or "")
        if group := next((key for key, name in (self.names.groups or {}).items() if name.lower() == audience), None):
            fields["audience"] = fields["audience"] if audience in (PRIVATE, EVERYONE) else f"group:{group}"
        if audience == PRIVATE and not (owner or self.actor.person or stated.get("id")):
            return [], "It is private, and names no owner. Name one with --user."
        typed = (str(fields.get(name) or "") for name in ("applies_when", "examples", "near_misses"))
        words = [clipped(text, MAX_LESSON_CHARS) for text in (*(choice.texts or [str(fields.get("text"))]), *typed)]
        # A lesson with an id has been in a store, and so has been confirmed.
        confirmed = choice.use is not None or stated.get("id") or state
        if self.settings.redact_credentials and not confirmed and credentials_in(words):
            return [], "It seems to hold a key or a password. Keep it only if it should be stored and sent to models."
        if state and not (choice.texts or choice.use):  # It may have been split to fit, and its lessons stand.
            fields["text"] = clipped(str(fields.get("text")), MAX_LESSON_CHARS)
        if len(choice.texts) > 1:
            fields["id"] = ""
        return [{**fields, "text": text} for text in choice.texts] or [fields], ""

    def _lesson(
        self, stated: FileRow, history: Sequence[tuple[str, str]], cued: bool, whole_store: bool
    ) -> LessonWithTriggers:
        lesson = lesson_in(stated, history, cued, self.actor.zone)
        source = lesson.imported_from if lesson.id else self.source_id
        lesson = replace(lesson, project=lesson.project or self.choices.project, imported_from=source)
        lesson = with_import_owner(
            lesson if lesson.id else self._with_ids(lesson),
            self.actor,
            self.shared or (whole_store and self.store_is_unused),
            whole_store,
            self.choices.audience,
        )
        return lesson, [
            redact(text, self.settings) for text in checked(TriggerList, stated.get("triggers") or (), "triggers")
        ]

    def _take_row(
        self,
        found: CheckedFile,
        number: int,
        place: str,
        stated: FileRow,
        read: Callable[[FileRow], LessonWithTriggers],
    ) -> None:
        chosen, why = self._chosen(number, stated)
        choice, key, joined = self.choices.rows.get(number), stated["key"], stated["joined"]
        state = _EDITED_IN_PREVIEW if choice and (choice.texts or choice.when is not None) else ""
        export = (
            str(stated.get("ref") or ""),
            stated["stated"] if type(stated.get("stated")) is tuple else EDITABLE_FIELDS,
        )
        if choice.use is False if choice and choice.use is not None else self.states.get(key) == UNTICKED:
            found.unticked.append(Piece(key, [], UNTICKED, list(joined.values())))
        try:
            found.lessons += [FileLesson(number, place, *read(one), key, state, joined, *export) for one in chosen]
        except InvalidInputError as error:
            why, self.notes.bad_row = str(error), True
            if not (self.choices.skip_bad or (choice and choice.use is False)):
                raise
        if why:
            text, when = (str(stated.get(part) or "") for part in ("text", "applies_when"))
            shown = clipped(text, _SHOWN_LEFT_OUT_CHARS), clipped(when), clipped(str(why))
            found.left_out.append(ImportedRow(number, place, "left_out", *shown, joined=tuple(joined)))

    def check(self, entries: Sequence[FileEntry], report: Callable[[int], None]) -> CheckedFile:
        found, whole_store, number = CheckedFile(), False, 0
        history: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for _, name, stated in entries:
            if name == "history":
                history[str(stated.get("lesson_id"))].append((stated.get("event", ""), stated.get("text", "")))
        cued = {str(stated.get("lesson_id")) for _, name, stated in entries if name == "cues"}
        for done, (place, name, stated) in enumerate(entries):
            if not done % 500:
                report(done)
            with errors_at(place):
                if name == "header":
                    whole_store = isinstance(self.actor, StoreOwner) and stated.get("whole_store") is True
                elif name == "lessons":
                    key, number = str(stated.get("id")), number + 1
                    read = partial(
                        self._lesson, history=history.get(key, ()), cued=key in cued, whole_store=whole_store
                    )
                    if stated["key"]:
                        self._take_row(found, number, place, stated, read)
                else:
                    row = stated if name == "unusable" else checked_row(name, stated)
                    row |= {key: redact(row[key], self.settings) for key in _REDACTED_FIELDS.get(name, ()) if row[key]}
                    if name == "episodes":
                        row |= redacted_episode(self.settings, row["task"], row["steps"], row["notes"], row["tags"])
                    found.rows[name].append(row)
                    if name == "unusable":
                        self.notes.warn(f"Left out, as neither a lesson nor a thumb on a model's reply: {place}.")
        _mark_public_cues(found.rows)
        found.count = number
        return found


def _mark_public_cues(rows: dict[str, list[FileRow]]) -> None:
    """Release 1.0.0 did not say which are."""
    from_errors = {(row["lesson_id"], f"{row['domain']}: {row['message'] or row['type']}") for row in rows["errors"]}
    for row in rows["cues"]:
        if row["public"] is None:
            row["public"] = (row["lesson_id"], row["text"]) not in from_errors
