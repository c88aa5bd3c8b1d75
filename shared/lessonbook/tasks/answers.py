"""Asks a model for an answer of a given pydantic class, and reads whatever comes back as leniently as is safe."""

import json
from collections.abc import Iterator
from typing import Any, TypeVar

import regex
from pydantic import BaseModel, ValidationError

from lessonbook.records.models import AskModel, ModelRequest
from lessonbook.records.text import clipped

MAX_ANSWER_CHARS = 20_000
_MAX_OBJECTS_TRIED = 100

_AnswerClass = TypeVar("_AnswerClass", bound=BaseModel)
_Schema = dict[str, Any]

REASONING_BLOCK = regex.compile(
    r"(?is)^.*</(?:think|thinking|reasoning|thought)>|<(?:think|thinking|reasoning|thought)>.*"
)
# What stands before and after a field's name, in broken JSON and in Markdown.
_BEFORE_LABEL = r"""(?im)(?:^[ \t#*-]*+["']?|[{,]\s*+["']?|(?<!\\)")"""
_AFTER_LABEL = r"""["'*]*+[ \t]*+(?::\**|$)"""
_QUOTED = regex.compile(r""""((?:[^"\\\n]|\\.)*+)"(\s*:)?|(?<=[\[,]\s*)'((?:[^'\\\n]|\\.)*+)'""")
_BULLET = regex.compile(r"(?m)^[ \t]*+(?:[-*•]|\d+[.)])[ \t]+(.+)")
# A number at the very end of a list may have been cut short, so one counts only with what follows it.
_LISTED_NUMBER = regex.compile(r"""-?\d++(?:\.\d++)?(?=["']?\s*[,\]\n])""")
_TRUTH_WORDS = {"true": True, "yes": True, "false": False, "no": False}


def _portable_schema(node: _Schema, definitions: _Schema) -> _Schema:
    if "$ref" in node:
        return _portable_schema(definitions[node["$ref"].rpartition("/")[2]], definitions)
    schema: _Schema = {key: node[key] for key in ("type", "enum") if key in node}
    if "const" in node:
        schema["enum"] = [node["const"]]
    if "anyOf" in node:
        schema["anyOf"] = [_portable_schema(option, definitions) for option in node["anyOf"]]
    if "items" in node:
        schema["items"] = _portable_schema(node["items"], definitions)
    if "properties" in node:
        fields = {name: _portable_schema(field, definitions) for name, field in node["properties"].items()}
        schema |= {"properties": fields, "required": list(fields), "additionalProperties": False}
    return schema


def answer_schema(answer_class: type[BaseModel]) -> dict[str, Any]:
    """The class's JSON schema, in the part of the language that OpenAI's strict mode, Ollama and llama.cpp share.

    Every field is required, and there are no references, defaults or bounds. Fields may be texts, numbers, booleans,
    literals, nested classes, lists of these, or optional; a dictionary with free keys cannot be expressed.
    """
    schema = answer_class.model_json_schema()
    return _portable_schema(schema, schema.get("$defs", {}))


def _bare_label(label: str) -> str:
    return regex.sub(r"[_ -]", "", label.lower())


def _non_null(schema: _Schema) -> _Schema:
    return next((option for option in schema.get("anyOf", ()) if option.get("type") != "null"), schema)


def _known_fields(found: dict[str, Any], schema: _Schema) -> dict[str, Any]:
    names = {_bare_label(name): name for name in schema["properties"]}
    return {names[label]: value for key, value in found.items() if (label := _bare_label(key)) in names}


def _json_objects(text: str) -> Iterator[dict[str, Any]]:
    """The whole JSON objects in a text, without those that lie inside another."""
    start = 0
    for _ in range(_MAX_OBJECTS_TRIED):
        if (start := text.find("{", start)) < 0:
            return
        try:
            found, start = json.JSONDecoder(strict=False).raw_decode(text, start)
        except (ValueError, RecursionError):
            start += 1
        else:
            yield found


def _json_fields(text: str, schema: _Schema) -> dict[str, Any]:
    return max((_known_fields(found, schema) for found in _json_objects(text)), key=len, default={})


def _unescaped(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"', strict=False))
    except ValueError:
        return text.replace("\\'", "'")


def _section_texts(section: str) -> list[str]:
    """The entries of something like a list. One that was cut off has no closing quote, and is left out."""
    if not section.lstrip().startswith("[") and (bullets := _BULLET.findall(section)):
        return [bullet.strip().strip('",') for bullet in bullets]
    return [_unescaped(double or single) for double, is_key, single in _QUOTED.findall(section) if not is_key]


def _section_value(section: str, schema: _Schema) -> object:
    """What follows a field's label, up to the next label."""
    if schema.get("type") == "object":
        return next(_json_objects(section), None)
    if schema.get("type") == "array":
        kind = schema["items"].get("type")
        if kind in ("integer", "number"):
            return _LISTED_NUMBER.findall(section) or _section_texts(section)
        return list(_json_objects(section)) if kind == "object" else _section_texts(section)
    line = section.strip().partition("\n")[0]
    if line.startswith(('"', "[")):
        return next(iter(_section_texts(line)), None)
    return None if (bare := line.rstrip("}").strip(" ',")) in ("null", "None") else bare


def _labelled_fields(text: str, schema: _Schema) -> dict[str, Any]:
    labels = "|".join("[_ -]?".join(map(regex.escape, name.split("_"))) for name in schema["properties"])
    pieces = regex.split(f"{_BEFORE_LABEL}({labels}){_AFTER_LABEL}", text)
    fields: dict[str, Any] = {}
    for label, section in zip(pieces[1::2], pieces[2::2], strict=True):
        for name in _known_fields({label: section}, schema):
            fields.setdefault(name, _section_value(section, _non_null(schema["properties"][name])))
    return fields


def _fitted_object(value: object, schema: _Schema) -> dict[str, Any] | None:
    fields = {}
    for name, given in _known_fields(value if isinstance(value, dict) else {}, schema).items():
        field = schema["properties"][name]
        fitted = _fitted_value(given, _non_null(field))
        if fitted is not None or (given is None and "anyOf" in field):
            fields[name] = fitted
    return fields or None


def _fitted_value(value: object, schema: _Schema) -> object:
    """The value in the shape that the schema asks for, or None if it cannot be given that shape."""
    kind = schema.get("type")
    if value is None:
        return None
    if kind == "object":
        return _fitted_object(value, schema)
    if kind == "array":
        entries = (_fitted_value(entry, schema["items"]) for entry in (value if isinstance(value, list) else [value]))
        return [entry for entry in entries if entry not in (None, "")]
    if isinstance(value, list | dict):  # Models wrap a plain value, as in {"request": "..."}.
        value = next(iter(value.values() if isinstance(value, dict) else value), None)
    if not isinstance(value, str):
        return value if kind != "string" and isinstance(value, int | float) else None
    text = " ".join(clipped(value, MAX_ANSWER_CHARS).split())
    if kind == "boolean":
        return _TRUTH_WORDS.get(regex.split(r"\W", text.lower())[0])
    if "enum" in schema:
        return next((option for option in schema["enum"] if _bare_label(str(option)) == _bare_label(text)), None)
    return text


def _validated(fields: dict[str, Any], answer_class: type[_AnswerClass]) -> _AnswerClass | None:
    """Drops each list entry or field that the class refuses, so that one flaw does not cost the whole answer."""
    while fields:
        try:
            return answer_class.model_validate(fields)
        except ValidationError as error:
            place = error.errors()[0]["loc"]
        if not place or (name := str(place[0])) not in fields:
            break
        if len(place) > 1 and isinstance(place[1], int):
            del fields[name][place[1]]
        else:
            del fields[name]
    return None


def read_answer(text: str, answer_class: type[_AnswerClass]) -> _AnswerClass | None:
    """Whatever can be read from JSON, fenced, broken or cut-off JSON, or labelled lists. Never raises.

    Texts come back on one line, and a field that cannot be read gets its default. The result is None when no field
    can be read, or when one that has no default cannot.
    """
    schema, text = answer_schema(answer_class), text[-5 * MAX_ANSWER_CHARS :]
    # Plain JSON is tried first, because one of its texts may mention a reasoning tag.
    fields = _json_fields(text[:MAX_ANSWER_CHARS], schema) if text.lstrip().startswith("{") else {}
    if not fields:
        text = REASONING_BLOCK.sub("", text)[:MAX_ANSWER_CHARS]
        fields = _json_fields(text, schema) or _labelled_fields(text, schema)
    return _validated(_fitted_object(fields, schema) or {}, answer_class)


def ask_for_answer(
    ask: AskModel, task: str, prompt: str, answer_class: type[_AnswerClass], max_tokens: int
) -> _AnswerClass | None:
    """Ask once. None if the answer cannot be read; errors of `ask` pass on."""
    text = ask(ModelRequest(task, prompt, max_tokens, answer_schema(answer_class)))
    return read_answer(text, answer_class) if isinstance(text, str) else None
