"""From a file's bytes to entries: tells the encoding and the format."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import regex
from chardet import EncodingEra, detect

from lessonbook.errors import InvalidInputError, LimitError
from lessonbook.formats.choices import FileNotes, ReadingChoices
from lessonbook.formats.host_feedback import feedback_entries
from lessonbook.formats.markdown import markdown_entries
from lessonbook.formats.memories import memory_entries
from lessonbook.formats.plain_text import plain_entries
from lessonbook.formats.rows import FILE_FORMAT, FileEntry
from lessonbook.formats.table_files import csv_entries, has_table_header
from lessonbook.formats.table_rows import own_field_names
from lessonbook.formats.word import word_entries
from lessonbook.formats.workbooks import workbook_entries
from lessonbook.records.limits import MAX_IMPORT_RECORDS

_JSON_GAP = regex.compile(r"[\s,\ufeff]*")
MARKDOWN_SUFFIXES = ("md", "mdc", "mdx", "markdown", "cursorrules", "windsurfrules", "clinerules")
# What we cannot read: its suffixes, how such a file begins, and what to save it as.
_UNREAD_KINDS = (
    ("a PDF", "pdf", rb"%PDF-", "Markdown or plain text"),
    ("a word processor's document", "doc odt pages rtf", rb"\{\\rtf", ".docx or plain text"),
    ("a presentation", "ppt pptx odp key", rb"(?!)", "Markdown or plain text"),
    ("a spreadsheet of another kind", "xls xlsb ods numbers", rb"\xd0\xcf\x11\xe0", ".xlsx or CSV"),
    ("a web page", "html htm mhtml", rb"(?i)\s*<(!doctype html|html)", "Markdown or plain text"),
    ("XML", "xml tbx tmx xliff xlf", rb"(\xef\xbb\xbf)?\s*<\?xml", "CSV"),
    ("a mail", "eml msg mbox", rb"(?!)", "plain text"),
    ("source code or markup", "py js ts sh rst tex adoc", rb"(?!)", "Markdown or plain text"),
    ("a configuration file", "yaml yml toml ini", rb"(?!)", "Markdown, CSV or JSON"),
    ("an archive", "zip gz tar 7z", rb"PK\x03\x04|\x1f\x8b", "single files"),
    ("a database", "db sqlite", rb"SQLite format", "JSON Lines, with `lessonbook export`"),
    ("a picture", "png jpg jpeg gif webp", rb"\x89PNG", "plain text"),
)


def decoded_file(data: bytes, encoding: str = "") -> tuple[str, str]:
    """The text with plain line ends, and its encoding."""
    # chardet names none for text that begins as some picture or program does, such as "BMW".
    encoding = (
        encoding or detect(data, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(data) + 1)["encoding"] or "utf-8"
    )
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InvalidInputError(f"There is no encoding {encoding!r}. Some are utf-8, cp1252 and mac-roman.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InvalidInputError(f"line {line}: This is not text in {encoding}. Name its encoding.") from None
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n"), encoding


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
        elif "text" not in value and (memories := memory_entries(place, value)) is not None:
            yield from memories
        elif "solution" in value:
            raise InvalidInputError(f"{place}: This is errlore's. Give its whole directory to `lessonbook import`.")
        else:
            yield place, "lessons", own_field_names(value)


def _refuse_other_kinds(data: bytes, suffix: str) -> None:
    named = (kind for kind in _UNREAD_KINDS if suffix in kind[1].split())
    for name, _, _, remedy in (*named, *(kind for kind in _UNREAD_KINDS if regex.match(kind[2], data[:200]))):
        raise InvalidInputError(f"This is {name}, which cannot be imported. Save it as {remedy}.")


def file_entries(
    data: bytes, file_name: str, choices: ReadingChoices, notes: FileNotes, most_rows: int = MAX_IMPORT_RECORDS
) -> Iterable[FileEntry]:
    suffix = file_name.lower().rpartition(".")[2] if "." in file_name else ""
    if suffix in ("xlsx", "xlsm"):
        return workbook_entries(data, choices, notes)
    if suffix == "docx":
        return word_entries(data, notes)
    _refuse_other_kinds(data, suffix)
    text, notes.encoding = decoded_file(data, choices.encoding)
    if fenced := regex.fullmatch(r"(\s*)```\w*(\n(?:(?!```).*\n)*+)```\s*", text):  # As copied out of a chat.
        text = fenced[1] + fenced[2]
    if not text.strip():
        raise InvalidInputError("line 1: The file is empty.")
    is_markdown = suffix in MARKDOWN_SUFFIXES or (not suffix and regex.match(r"\s*#{1,3} \S", text))
    if not choices.layout:
        is_json = suffix in ("json", "jsonl", "ndjson")
        with suppress(InvalidInputError):
            is_json = is_json or isinstance(next(json_values(text), ("", None))[1], dict)
        if is_json:
            return _json_entries(text)
        if suffix in ("csv", "tsv") or choices.columns or (not is_markdown and has_table_header(text)):
            return csv_entries(text, choices, notes, most_rows)
    notes.layout = choices.layout or ("markdown" if is_markdown else "lines")
    if notes.layout != "markdown" and text.count("\n") > 2 * most_rows:
        raise LimitError(f"The limit for an import is {most_rows:,} records. Split the file.")
    return markdown_entries(text) if notes.layout == "markdown" else plain_entries(text, notes)
