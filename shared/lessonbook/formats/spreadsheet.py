"""Lessons as CSV that is safe to open in a spreadsheet."""

import json
from collections.abc import Iterable
from typing import Any

import regex

CSV_COLUMNS = (
    *("text", "when", "triggers", "examples", "near_misses", "always", "models", "user", "audience", "status"),
    *("until", "project", "lessonbook_ref"),
)
# A spreadsheet that expects semicolons starts new cells inside ours, so those places are guarded too.
FORMULA_START = r"(?='*[=+\-@＝＋－＠])(?:^|(?<=[;\t\n])(?!'*- ))"


def csv_line(values: Iterable[Any]) -> str:
    """A list has one entry per line of its cell, or is JSON where that would be misread."""
    cells = []
    for name, value in zip(CSV_COLUMNS, values, strict=True):
        if isinstance(value, list | tuple):
            misread = r'^\["|[\r\n,;]' if name == "models" else r'^\["|[\r\n]'
            plain = not any(regex.search(misread, entry) for entry in value)
            value = "\n".join(value) if plain else json.dumps(value, ensure_ascii=False)
        text = regex.sub(r"\r\n?", "\n", str(value).lower() if isinstance(value, bool) else value or "")
        cells.append('"' + regex.sub(FORMULA_START, "'", text).replace('"', '""') + '"')
    return ",".join(cells) + "\r\n"
