"""From a file's bytes to entries: tells the encoding and the format."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import regex

from lessonbook.errors import InvalidInputError
from lessonbook.formats.host_feedback import feedback_entries
from lessonbook.formats.rows import FILE_FORMAT, FileEntry
from lessonbook.formats.spreadsheet import csv_lessons, find_header, own_field_names

_JSON_GAP = regex.compile(r"[\s,\ufeff]*")


def decoded_file(data: bytes) -> tuple[str, str]:
    """The text with plain line ends, and a remark if the encoding had to be guessed."""
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"SQLite format", b"%PDF", b"\x1f\x8b", b"{\\rtf")):
        raise InvalidInputError("line 1: This is not a text file. Save it as CSV, JSON Lines or plain text.")
    marked = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    encoding = "utf-16" if marked else {0: "utf-16-be", 1: "utf-16-le"}.get(data.find(0, 0, 2), "utf-8")
    try:
        text, remark = data.decode(encoding), ""
    except UnicodeDecodeError as error:
        # Western text has its accents one or two at a time. Other code pages and damaged UTF-8 are not guessed at.
        if encoding != "utf-8" or regex.search(
            rb"[\x80-\xff]{4}|[\xc2\xc3\xe2][\x80-\xbf]|[\0\x81\x8d\x8f\x90\x9d]", data
        ):
            line = data.count(b"\n", 0, error.start) + 1
            raise InvalidInputError(f"line {line}: This is not valid {encoding}. Save the file as UTF-8.") from None
        text, remark = data.decode("cp1252"), "read as Windows-1252, so check the accents"
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n"), remark


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def json_values(text: str) -> Iterator[tuple[str, Any]]:
    """Each value of JSON Lines or of one JSON list, with its place. One at a time: exported chats are large."""
    decoder, text = json.JSONDecoder(parse_constant=_no_constant), text.rstrip()
    at = counted = 0
    line, end = 1, len(text)
    if text.lstrip().startswith("[") and text.endswith("]"):
        at, end = text.index("[") + 1, end - 1
    while (gap := _JSON_GAP.match(text, at)) and (at := gap.end()) < end:
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(f"line {line}: This is not valid JSON ({error}).") from None
        yield f"line {line}", value


def _json_entries(text: str) -> Iterator[FileEntry]:
    for place, value in json_values(text):
        if isinstance(value, str):
            value = {"text": value}
        if not isinstance(value, dict):
            raise InvalidInputError(f'{place}: Expected an object such as {{"text": "..."}}, not {value!r:.60}.')
        if "table" in value:
            yield place, str(value["table"]), value
        elif "lessonbook" in value:
            if value["lessonbook"] != FILE_FORMAT:
                raise InvalidInputError(f"{place}: This file has a newer format. Update Lessonbook.")
            yield place, "header", value
        elif "data" in value and "text" not in value:
            yield from feedback_entries(place, value)
        elif "solution" in value:
            raise InvalidInputError(f"{place}: This is errlore's. Give its whole directory to `lessonbook import`.")
        else:
            yield place, "lessons", own_field_names(value)


def file_entries(text: str, file_name: str) -> Iterator[FileEntry]:
    if fenced := regex.fullmatch(r"(\s*)```\w*(\n(?:(?!```).*\n)*+)```\s*", text):  # As copied out of a chat.
        text = fenced[1] + fenced[2]
    if not text.strip():
        raise InvalidInputError("line 1: The file is empty.")
    suffix = file_name.lower().rpartition(".")[2]
    is_json = suffix in ("json", "jsonl", "ndjson")
    with suppress(InvalidInputError):
        is_json = is_json or isinstance(next(json_values(text), ("", None))[1], dict)
    if is_json:
        return _json_entries(text)
    if suffix in ("csv", "tsv") or find_header(text)[0] > 1:
        return csv_lessons(text)
    lines = enumerate(text.split("\n"), 1)
    return ((f"line {number}", "lessons", {"text": line}) for number, line in lines if line.strip())
