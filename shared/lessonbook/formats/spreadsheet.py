"""Lessons as CSV: safe to open in a spreadsheet, and read again however the spreadsheet saved it."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import regex

from lessonbook.errors import InvalidInputError
from lessonbook.formats.rows import FileEntry, FileRow

CSV_COLUMNS = ("text", "when", "triggers", "examples", "near_misses", "always", "models", "user", "audience", "status")
_LIST_COLUMNS = ("triggers", "examples", "near_misses", "models")
_OTHER_HEADINGS = {
    "trigger": "trigger",
    "prompt": "trigger",
    "lesson": "text",
    "lessontext": "text",
    "applieswhen": "when",
    "owner": "user",
    "userid": "user",
}
_HEADINGS = {name.replace("_", ""): name for name in CSV_COLUMNS} | _OTHER_HEADINGS
_YES_WORDS = ["true", "yes", "y", "1", "x", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "vero", "waar", "истина"]
_NO_WORDS = ["false", "no", "n", "0", "falsch", "nein", "faux", "non", "falso", "onwaar", "ложь"]
# A spreadsheet that expects semicolons starts new cells inside ours, so those places are guarded too.
_FORMULA_START = r"(?='*[=+\-@＝＋－＠])(?:^|(?<=[;\t\n])(?!'*- ))"


def csv_line(values: Iterable[Any]) -> str:
    """A list has one entry per line of its cell, or is JSON where that would be misread."""
    cells = []
    for value in values:
        if isinstance(value, list | tuple):
            plain = not any(regex.search(r'^\["|[\r\n]', entry) for entry in value)
            value = "\n".join(value) if plain else json.dumps(value, ensure_ascii=False)
        text = regex.sub(r"\r\n?", "\n", str(value).lower() if isinstance(value, bool) else value or "")
        cells.append('"' + regex.sub(_FORMULA_START, "'", text).replace('"', '""') + '"')
    return ",".join(cells) + "\r\n"


def heading_of(cell: str) -> str:
    return _HEADINGS.get("".join(filter(str.isalpha, cell[:99].lower())), "")


def find_header(text: str) -> tuple[int, int, str]:
    """How many of our columns the likeliest header names, its row, and the delimiter. It may come after a title."""
    best = 0, False, 0, ","
    for delimiter in ",;\t|":
        with suppress(csv.Error):
            for number, row in enumerate(islice(csv.reader(io.StringIO(text[:99_999]), delimiter=delimiter), 30)):
                names = set(map(heading_of, row)) - {""}
                if "text" in names and (len(names), len(row) > 1) > best[:2]:
                    best = len(names), len(row) > 1, number, delimiter
    # In a single column nothing is a delimiter: a spreadsheet quotes only its own, and we cannot tell which that is.
    return best[0], best[2], best[3] if best[1] else "\x1f"


def _cell_value(name: str, cell: str) -> Any:
    if "'" in cell:
        cell = regex.sub(_FORMULA_START + "'", "", cell)
    if name in _LIST_COLUMNS:
        with suppress(ValueError, RecursionError):
            if cell.startswith('["'):
                return json.loads(cell)
        return cell.split("\n")
    if name == "always":
        return cell.lower() in _YES_WORDS if cell.lower() in _YES_WORDS + _NO_WORDS else cell
    return cell.lower() if name in ("status", "audience") and ":" not in cell else cell


def csv_lessons(text: str) -> Iterator[FileEntry]:
    found, header_row, delimiter = find_header(text)
    if not found:
        raise InvalidInputError('line 1: No column is headed "text". Add a header row that names the columns.')
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        header = [cell.strip() for cell in next(islice(reader, header_row, None), [])]
        names, line = list(map(heading_of, header)), reader.line_num + 1
        if twice := [name for name in names if name and names.count(name) > 1]:
            raise csv.Error(f'the header above has two columns for "{twice[0]}"')
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise csv.Error(f"more cells than headings; put quotes around text that holds {delimiter!r}")
            if any(cells) and cells != header:
                pairs = zip(names, cells, strict=False)
                fields: FileRow = {name: _cell_value(name, cell) for name, cell in pairs if name and cell}
                yield f"line {line}", "lessons", own_field_names(fields)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(f"line {line}: This is not valid CSV ({error}).") from None


def own_field_names(fields: FileRow) -> FileRow:
    """A lesson that a person wrote, under the store's names."""
    named = {heading_of(name): value for name, value in fields.items()}
    triggers = named.get("triggers") or [named.get("trigger") or ""]
    return {**named, "applies_when": named.get("when"), "user_id": named.get("user"), "triggers": triggers}
