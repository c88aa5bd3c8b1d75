"""Checks on what callers pass in. pydantic does the checking; this words its findings as our errors."""

from collections.abc import Callable, Sequence
from functools import cache, wraps
from inspect import signature
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, get_args, get_origin

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, Strict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from lessonbook.errors import InvalidInputError, LimitError
from lessonbook.records.limits import MAX_NAME_CHARS
from lessonbook.records.text import UNSTORABLE

_Checked = TypeVar("_Checked")
_Arguments = ParamSpec("_Arguments")


def _storable(text: str) -> str:
    if found := UNSTORABLE.search(text):
        raise ValueError(f"holds U+{ord(found[0]):04X}, a character that cannot be stored")
    return text


def _without_blanks_or_repeats(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))


def _plain_bool(value: object) -> object:
    return bool(value) if isinstance(value, np.bool_) else value


# A prompt or a query. We look at a bounded part of it, so it needs no limit.
AnyText = Annotated[str, Strict()]
StorableText = Annotated[AnyText, AfterValidator(_storable)]
TrimmedText = Annotated[StorableText, AfterValidator(str.strip)]
NameOrBlank = Annotated[TrimmedText, Field(max_length=MAX_NAME_CHARS)]
# An id or a name, such as a user's or a model's.
Name = Annotated[NameOrBlank, Field(min_length=1)]
Count = Annotated[int, Field(strict=True, ge=0)]
Share = Annotated[float, Field(strict=True, ge=0, le=1)]
# Strict, since "false" and a score of 0.2 are both true to Python.
Flag = Annotated[bool, Strict(), BeforeValidator(_plain_bool)]
DISTINCT = AfterValidator(_without_blanks_or_repeats)

# What an error calls an argument or a field, where its own name would not read well.
_FIELD_LABELS = {
    "text": "The lesson",
    "lesson": "The lesson",
    "when": "The when phrase",
    "applies_when": "The when phrase",
    "notes": "The text of the notes",
    "examples": "The list of examples",
    "near_misses": "The list of near misses",
    "models": "The list of models",
    "among": "The list of models",
    "triggers": "The list of triggers",
    "tags": "The list of tags",
    "previous": "The list of previous turns",
    "verdicts": "The mapping of verdicts",
    "lesson_id": "The lesson's id",
    "until": "The end date",
    **{
        name: f"The {name}"
        for name in (
            *(
                "audience",
                "comment",
                "domain",
                "id",
                "model",
                "note",
                "outcome",
                "project",
                "prompt",
                "query",
                "reason",
            ),
            *("resolution", "seed", "status", "table", "task", "trigger", "user"),
        )
    },
}
# By the type of pydantic's finding. Any other is given in pydantic's own words.
_FINDINGS = {
    "missing": "is missing",
    "too_short": "is blank",
    "too_long": "has {length:,} {unit}; the limit is {max_length:,}",
    "value_error": "{error}",
    "string_type": "must be text, not {kind}",
    "tuple_type": "must be a list, not {kind}",
    "list_type": "must be a list, not {kind}",
    "dict_type": "must be a mapping, not {kind}",
    "bool_type": "must be true or false, not {value}",
    "bool_parsing": "must be true or false, not {value}",
    "int_type": "must be a whole number, not {value}",
    "int_parsing": "must be a whole number, not {value}",
    "float_type": "must be a number, not {value}",
    "greater_than_equal": "must be {ge:g} or more, not {value}",
    "less_than_equal": "must be {le:g} or less, not {value}",
    "literal_error": "must be one of {expected}; not {value}",
}


def input_error(finding: ErrorDetails, name: str = "") -> InvalidInputError:
    """One of pydantic's findings as a sentence that names the field and the cause."""
    facts, value = finding.get("ctx", {}), finding["input"]
    if isinstance(own := facts.get("error"), InvalidInputError):
        return own
    field, *inside = (name, *finding["loc"]) if name else finding["loc"] or ["The input"]
    label = _FIELD_LABELS.get(str(field), str(field))
    if field == "verdicts" and len(inside) == 1:
        label = "A verdict"
    elif inside:
        label = f"An entry of {label[0].lower()}{label[1:]}"
    fallback = finding["msg"].replace("Input should", "must").replace("{", "{{").replace("}", "}}")
    cause = _FINDINGS.get(finding["type"], fallback + ", not {value}").format(
        **{"length": facts.get("actual_length"), **facts},
        unit="characters" if isinstance(value, str) else "entries",
        kind=type(value).__name__,
        value=f"{value!r:.60}",
    )
    return (LimitError if finding["type"] == "too_long" else InvalidInputError)(f"{label} {cause}.")


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


def checked(annotation: Any, value: object, name: str = "") -> Any:
    """`value` as `annotation` makes it, or an error about `name`. A pydantic model names its own fields."""
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        raise input_error(error.errors()[0], name) from None


def _has_rules(annotation: Any) -> bool:
    return get_origin(annotation) in (Annotated, Literal) or any(map(_has_rules, get_args(annotation)))


def checks_arguments(function: Callable[_Arguments, _Checked]) -> Callable[_Arguments, _Checked]:
    """Check each argument whose annotation states rules, so that every interface gets the same errors."""
    declared = signature(function)
    ruled = {name: each.annotation for name, each in declared.parameters.items() if _has_rules(each.annotation)}

    @wraps(function)
    def call(*positional: _Arguments.args, **named: _Arguments.kwargs) -> _Checked:
        bound = declared.bind(*positional, **named)
        for name, value in bound.arguments.items():
            if name in ruled:
                bound.arguments[name] = checked(ruled[name], value, name)
        return function(*bound.args, **bound.kwargs)

    return call
