"""The rows of a CSV file or a workbook, however it was saved."""

import csv
import io
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from itertools import islice
from typing import Any

from lessonbook.errors import InvalidInputError, LimitError, describe_error
from lessonbook.formats.choices import FileNotes, ReadingChoices
from lessonbook.formats.headings import column_uses, header_score
from lessonbook.formats.rows import FileEntry
from lessonbook.formats.table_rows import HEADER_ROWS, TableRow, find_header, table_entries

# A small workbook can unpack to any size.
MAX_WORKBOOK_CELLS = 1_000_000
_MAX_SHEET_COLUMNS = 200
_NO_DELIMITER = "\x1f"


def _likeliest_delimiter(text: str) -> tuple[str, list[str]]:
    """With the header that it gives. Without a header, it is the one that cuts the most rows alike."""
    best, found = (0, False, 0), (_NO_DELIMITER, list[str]())
    for delimiter in ",;\t|":
        rows: list[list[str]] = []
        with suppress(csv.Error):
            for row in islice(csv.reader(io.StringIO(text[:99_999]), delimiter=delimiter), HEADER_ROWS):
                rows.append([cell.strip() for cell in row])
        (score, header), widths = find_header(rows), [len(row) for row in rows if any(row)]
        alike = max((widths.count(width) * width for width in widths if width > 1), default=0)
        cuts = len(rows[header]) > 1 if score else 2 * sum(width > 1 for width in widths) > len(widths)
        # In a single column nothing is a delimiter: a spreadsheet quotes only its own, which we cannot tell.
        if (score, cuts, alike) > best:
            best, found = (score, cuts, alike), (delimiter if cuts else _NO_DELIMITER, rows[header] if score else [])
    return found


def has_table_header(text: str) -> bool:
    """For a file whose suffix does not say. A sentence with commas must not pass for a glossary's header."""
    delimiter, header = _likeliest_delimiter(text)
    return header_score(header) > 1 and (delimiter == "\t" or "text" in column_uses(header))


def csv_entries(text: str, choices: ReadingChoices, notes: FileNotes) -> Iterator[FileEntry]:
    delimiter, line = _likeliest_delimiter(text)[0], 1
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[TableRow] = []
    try:
        for row in reader:
            rows.append((f"line {line}", [cell.strip() for cell in row]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(f"line {line}: This is not valid CSV ({error}).") from None
    return table_entries(rows, choices, notes)


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, int | float) and "%" in (cell.number_format or ""):
        return f"{100 * value:g}%"
    if isinstance(value, datetime):
        return value.date().isoformat()
    return (
        "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    )


def _sheets(data: bytes) -> dict[str, list[TableRow]]:
    """Those that are shown, and are not empty."""
    try:
        from openpyxl import load_workbook  # The host's slim image lacks it.
    except ImportError:
        raise InvalidInputError("A workbook needs openpyxl. Install that, or save the sheet as CSV.") from None
    sheets: dict[str, list[TableRow]] = {}
    room = MAX_WORKBOOK_CELLS
    try:
        with closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as workbook:
            for sheet in (one for one in workbook.worksheets if one.sheet_state == "visible"):
                sheet.reset_dimensions()  # Some programs state them wrongly.
                for number, row in enumerate(sheet.iter_rows(), 1):
                    if (room := room - len(row) - 1) < 0:
                        raise LimitError(f"The limit is {MAX_WORKBOOK_CELLS:,} cells. Save the sheet as CSV.")
                    cells = list(map(_cell_text, row[:_MAX_SHEET_COLUMNS]))
                    sheets.setdefault(sheet.title, []).append((f"{sheet.title}, row {number}", cells))
    except LimitError:
        raise
    except Exception as error:
        raise InvalidInputError(f"This workbook cannot be read ({describe_error(error)}).") from None
    return {name: rows for name, rows in sheets.items() if any(any(cells) for _, cells in rows)}


def workbook_entries(data: bytes, choices: ReadingChoices, notes: FileNotes) -> Iterator[FileEntry]:
    """Every sheet that has a header, or else the first. The choices are about the first of those."""
    if not (sheets := _sheets(data)):
        raise InvalidInputError("The workbook is empty.")
    headed = [name for name, rows in sheets.items() if find_header([cells for _, cells in rows])[0]] or [*sheets][:1]
    for name, rows in sheets.items():
        if name in headed:
            width = max(len(cells) for _, cells in rows)
            even = [(place, cells + [""] * (width - len(cells))) for place, cells in rows]
            yield from table_entries(even, choices if name == headed[0] else ReadingChoices(), notes)
        else:
            notes.warn(f"The sheet “{name}” is not used, since it has no column of lessons.")
