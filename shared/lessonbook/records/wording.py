"""The fields of a lesson that people edit, and the rules on whose words they hold: a person's or a model's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from lessonbook.errors import InvalidInputError
from lessonbook.records.checks import DISTINCT, Flag, NameOrBlank, TrimmedText, checked
from lessonbook.records.lessons import Lesson
from lessonbook.records.limits import (
    MAX_EXAMPLE_CHARS,
    MAX_EXAMPLES,
    MAX_LESSON_CHARS,
    MAX_MODELS_PER_LESSON,
    MAX_WHEN_CHARS,
)
from lessonbook.records.scope import Project, Until, last_moment, same_project
from lessonbook.records.text import text_key

LessonText = Annotated[TrimmedText, Field(min_length=1, max_length=MAX_LESSON_CHARS)]
WhenPhrase = Annotated[TrimmedText, Field(max_length=MAX_WHEN_CHARS)]
ExampleList = Annotated[
    tuple[Annotated[TrimmedText, Field(max_length=MAX_EXAMPLE_CHARS)], ...], DISTINCT, Field(max_length=MAX_EXAMPLES)
]
ModelList = Annotated[tuple[NameOrBlank, ...], DISTINCT, Field(max_length=MAX_MODELS_PER_LESSON)]


class LessonFields(BaseModel):
    """What a person can say of a lesson. In an edit, only the fields that were given count."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    text: LessonText = ""
    when: WhenPhrase = ""
    examples: ExampleList = ()
    near_misses: ExampleList = ()
    always: Flag = False
    models: ModelList = ()
    until: Until = None
    project: Project = None

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in EDITABLE_FIELDS if name in self.model_fields_set}

    def in_zone(self, zone: str) -> dict[str, Any]:
        """The given fields as a lesson has them, with a last day that ends in that time zone."""
        return {name: last_moment(value, zone) if name == "until" else value for name, value in self.given().items()}


EDITABLE_FIELDS = ("text", "when", "examples", "near_misses", "always", "models", "until", "project")
# The fields that a model may fill in.
DETAIL_FIELDS = ("when", "examples", "near_misses")


def lesson_fields(**given: Any) -> LessonFields:
    """Checked fields out of a program's arguments."""
    if unknown := sorted(given.keys() - set(EDITABLE_FIELDS)):
        raise InvalidInputError(f"{unknown[0]!r} cannot be edited; these can: {', '.join(EDITABLE_FIELDS)}.")
    found: LessonFields = checked(LessonFields, given)
    return found


def _entries_of(lesson: Lesson, name: str) -> tuple[str, ...]:
    return tuple(filter(None, [lesson.when] if name == "when" else getattr(lesson, name)))


def is_reworded(before: Lesson, after: Lesson) -> bool:
    """Whether the text says something else, beyond its capitals and punctuation."""
    return before.text != after.text and text_key(before.text) != text_key(after.text)


def typed_when(lesson: Lesson) -> str:
    return "" if "when" in lesson.model_written else " ".join(lesson.when.casefold().split())


def same_scope(one: Lesson, other: Lesson) -> bool:
    """A file's words mean what their headings make of them: "Use emoji" may stand under both "Do" and "Don't"."""
    if not same_project(one.project, other.project):
        return False
    return not one.imported_from or (typed_when(one), set(one.models)) == (typed_when(other), set(other.models))


def typed_part(lesson: Lesson) -> Lesson:
    """The lesson without anything that a model wrote."""
    kept: dict[str, Any] = {
        name: "" if name == "when" else tuple(text for text in getattr(lesson, name) if text in lesson.typed_entries)
        for name in lesson.model_written
    }
    return replace(lesson, **kept, model_written=(), typed_entries=())


def _marked(lesson: Lesson, models_texts: Mapping[str, Collection[str]]) -> Lesson:
    """With the record of which of its entries are among `models_texts`."""
    entries = {name: _entries_of(lesson, name) for name in DETAIL_FIELDS}
    written = tuple(name for name in entries if any(text in models_texts[name] for text in entries[name]))
    typed = tuple(text for name in written for text in entries[name] if text not in models_texts[name])
    return replace(lesson, model_written=written, typed_entries=typed)


def _models_texts(lesson: Lesson) -> dict[str, set[str]]:
    typed = typed_part(lesson)
    return {name: set(_entries_of(lesson, name)) - set(_entries_of(typed, name)) for name in DETAIL_FIELDS}


def with_changes(lesson: Lesson, changes: Mapping[str, Any]) -> Lesson:
    """After a person's edit. New words drop what a model wrote about the old ones, and are no longer a file's."""
    changed = _marked(replace(lesson, **changes), _models_texts(lesson))
    if not is_reworded(lesson, changed):
        return changed
    return replace(typed_part(changed), origin="page" if lesson.from_file else lesson.origin)


def with_model_details(lesson: Lesson, when: str, examples: Sequence[str], near_misses: Sequence[str]) -> Lesson:
    """With a model's details in place of an earlier model's, and after whatever people typed."""
    typed = typed_part(lesson)
    filled = replace(
        typed,
        when=typed.when or when,
        examples=tuple(dict.fromkeys((*typed.examples, *examples)))[:MAX_EXAMPLES],
        near_misses=typed.near_misses or tuple(near_misses)[:MAX_EXAMPLES],
    )
    new = {name: set(_entries_of(filled, name)) - set(_entries_of(typed, name)) for name in DETAIL_FIELDS}
    return _marked(filled, new)


def with_further_examples(lesson: Lesson, examples: Sequence[str]) -> Lesson:
    """With more of a model's examples, after all that it has."""
    written, new = _models_texts(lesson), [text for text in examples if text not in lesson.examples]
    written["examples"].update(new)
    return _marked(replace(lesson, examples=(*lesson.examples, *new)[:MAX_EXAMPLES]), written)


def replaced_details(before: Lesson, after: Lesson) -> dict[str, list[str]]:
    """The entries that people typed into `before`, and that `after` no longer has."""
    typed = typed_part(before)
    gone = {
        name: [text for text in _entries_of(typed, name) if text not in _entries_of(after, name)]
        for name in DETAIL_FIELDS
    }
    return {name: texts for name, texts in gone.items() if texts}


def shareable_part(lesson: Lesson) -> Lesson:
    """What a proposal may hold. A private lesson's examples, and a model's `when`, may come from private prompts."""
    return lesson if lesson.shared else replace(typed_part(lesson), examples=(), near_misses=())


def with_content_of(lesson: Lesson, other: Lesson) -> Lesson:
    """With the other's words and reach, and with its own id, status and record."""
    copied = (*EDITABLE_FIELDS, "zone", "audience", "origin", "model_written", "typed_entries")
    return replace(lesson, **{name: getattr(other, name) for name in copied})
