"""The rows of a CSV file, however it was saved."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from lessonbook.errors import InvalidInputError, LimitError
from lessonbook.formats.choices import FileNotes, ReadingChoices
from lessonbook.formats.headings import column_uses, header_score
from lessonbook.formats.rows import FileEntry
from lessonbook.formats.table_rows import HEADER_ROWS, TableRow, find_header, table_entries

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


def csv_entries(text: str, choices: ReadingChoices, notes: FileNotes, most_rows: int) -> Iterator[FileEntry]:
    delimiter, line = _likeliest_delimiter(text)[0], 1
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[TableRow] = []
    try:
        for row in reader:
            rows.append((f"line {line}", [cell.strip() for cell in row]))
            line = reader.line_num + 1
            if len(rows) > most_rows:
                raise LimitError(f"The limit for an import is {most_rows:,} records. Split the file.")
    except csv.Error as error:
        raise InvalidInputError(f"line {line}: This is not valid CSV ({error}).") from None
    return table_entries(rows, choices, notes)
