"""The rows of a workbook, as its sheets show them."""

import io
from collections.abc import Iterator
from datetime import datetime
from datetime import time as time_of_day
from decimal import ROUND_HALF_UP, Decimal
from typing import Any
from zipfile import ZipFile

import regex

from lessonbook.errors import InvalidInputError, LimitError
from lessonbook.formats.choices import FileNotes, ReadingChoices
from lessonbook.formats.documents import HEADING_JOINT
from lessonbook.formats.files import office_file
from lessonbook.formats.rows import FileEntry
from lessonbook.formats.table_rows import TableRow, find_header, table_entries

_MAX_SHEET_COLUMNS = 200
# Merged cells and far corners take memory that the file's size does not show.
MAX_WORKBOOK_CELLS = 300_000
# What a number format prints as it is: a currency in brackets, quoted text, an escaped or a plain sign.
_FORMAT_LITERAL = r"""(?:\[\$([^]-]*)[^]]*\]|\[[A-Za-z]+\]|"([^"]*)"|\\(.)|[_*].|([^\w#?.,@/[])|(\p{Sc}))"""
_NUMBER_FORMAT = regex.compile(
    rf"(?P<before>{_FORMAT_LITERAL}*?)(?P<whole>[#0,]*[#0])(?:\.(?P<fraction>0*#*))?(?P<after>{_FORMAT_LITERAL}*)"
)


def _printed_literals(part: str) -> str:
    return "".join("".join(groups) for groups in regex.findall(_FORMAT_LITERAL, part))


def _shown_number(value: float, number_format: str) -> str | None:
    """None if the format is one that is not rendered here, such as a fraction or a mask."""
    if number_format in ("General", "@"):
        return f"{value:.15g}"
    if not (found := _NUMBER_FORMAT.fullmatch(number_format.partition(";")[0])):
        return None
    before, after, fraction = (
        _printed_literals(found["before"]),
        _printed_literals(found["after"]),
        found["fraction"] or "",
    )
    # A sign in quotes is only printed, and does not scale the number.
    scale = 100 if "%" in regex.sub(r'"[^"]*"|\\.', "", found[0]) else 1
    rounded = (abs(Decimal(str(value))) * scale).quantize(Decimal(10) ** -len(fraction), ROUND_HALF_UP)
    whole, _, decimals = f"{rounded:{',' * (',' in found['whole'])}f}".partition(".")
    decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
    digits = whole.zfill(found["whole"].count("0")) + (decimals and f".{decimals}")
    return f"{'-' * (value < 0)}{before}{digits}{after}".strip()


def _shown_moment(value: datetime | time_of_day, number_format: str) -> str | None:
    """A date is given as in 2027-03-31, which nobody misreads. None if the sheet shows only a part of it."""
    shown = set(regex.sub(r'\[[^]]*\]|"[^"]*"', "", number_format).lower())
    clock = value.strftime("%H:%M:%S" if value.second else "%H:%M")
    if isinstance(value, time_of_day) or ("h" in shown and not shown & {"d", "y"}):
        return clock
    return (
        f"{value.date()} {clock if 'h' in shown and clock != '00:00' else ''}".strip() if {"d", "y"} <= shown else None
    )


def _cell_text(cell: Any, notes: FileNotes) -> str:
    value, shown = cell.value, None
    if value is None or isinstance(value, str | bool | list):
        return str("" if value is None else value).replace("\xa0", " ").strip()
    if isinstance(value, datetime | time_of_day):
        shown = _shown_moment(value, cell.number_format)
    elif isinstance(value, int | float) and abs(value) < 1e15:
        shown = _shown_number(value, cell.number_format[:200])
    if shown is None:
        shown = str(value).removesuffix(" 00:00:00")
        notes.warn(
            f"{cell.parent.title}, cell {cell.coordinate} is read as {shown}, which the sheet may show otherwise."
        )
    return shown


def _sheet_rows(sheet: Any, notes: FileNotes) -> tuple[list[TableRow], dict[str, str]]:
    """Also returns, by their places, why some rows are left out."""
    merged = {
        place: sheet.cell(area.min_row, area.min_col)
        for area in sheet.merged_cells.ranges
        for place in area.cells
        # A title that spans the table is said once.
        if area.min_row < area.max_row or place[1] == area.min_col or area.min_col > 1
    }
    hidden = [range(one.min, one.max + 1) for one in sheet.column_dimensions.values() if one.hidden and one.min]
    if hidden:
        notes.warn(f"The hidden columns of “{sheet.title}” are not used.")
    rows, left_out = [], {}
    for number, row in enumerate(sheet.iter_rows(max_col=min(sheet.max_column, _MAX_SHEET_COLUMNS)), 1):
        cells = [merged.get((number, one.column), one) for one in row if not any(one.column in at for at in hidden)]
        rows.append((place := f"{sheet.title}, row {number}", [_cell_text(cell, notes) for cell in cells]))
        if number in sheet.row_dimensions and sheet.row_dimensions[number].hidden:
            left_out[place] = "Its row is hidden."
        elif any(cell.value is not None and _is_struck(cell) for cell in cells):
            left_out[place] = "It is struck out, wholly or in part."
    return rows, left_out


def _is_struck(cell: Any) -> bool:
    runs = cell.value if isinstance(cell.value, list) else ()
    return bool(cell.font.strike) or any(run.font.strike for run in runs if not isinstance(run, str))


def _check_sheets(archive: ZipFile, notes: FileNotes) -> None:
    """Before openpyxl makes an object for each cell."""
    from openpyxl.utils import range_boundaries

    cells = 0
    for markup in (archive.read(name) for name in archive.namelist() if "worksheets/" in name):
        areas = [range_boundaries(area.decode()) for area in regex.findall(rb'mergeCell ref="([^"]+)"', markup)]
        cells += sum((right - left + 1) * (bottom - top + 1) for left, top, right, bottom in areas)
        if regex.search(rb"</f>(?:<v ?/>|<v></v>)?</c>", markup):
            notes.warn("Some formulas have no saved result, and are read as blank. Save the workbook again in Excel.")
    _check_cell_count(cells)


def _check_cell_count(cells: int) -> None:
    if cells > MAX_WORKBOOK_CELLS:
        raise LimitError(f"The limit is {MAX_WORKBOOK_CELLS:,} cells. Save the sheet as CSV.")


def _workbook_sheets(data: bytes, notes: FileNotes) -> dict[str, tuple[list[TableRow], dict[str, str]]]:
    """Those that are shown, and are not empty."""
    try:
        from openpyxl import load_workbook  # The host's slim image lacks it.
    except ImportError:
        raise InvalidInputError("A workbook needs openpyxl. Install that, or save the sheet as CSV.") from None
    with office_file(data, "workbook") as archive:
        _check_sheets(archive, notes)
        sheets = load_workbook(io.BytesIO(data), data_only=True, rich_text=True).worksheets
        for sheet in (one for one in sheets if one.sheet_state != "visible"):
            notes.warn(f"The sheet “{sheet.title}” is hidden, and is not used.")
        shown = [one for one in sheets if one.sheet_state == "visible"]
        _check_cell_count(sum(one.max_row * min(one.max_column, _MAX_SHEET_COLUMNS) for one in shown))
        read = {sheet.title: _sheet_rows(sheet, notes) for sheet in shown}
    return {name: found for name, found in read.items() if any(any(cells) for _, cells in found[0])}


def workbook_entries(data: bytes, choices: ReadingChoices, notes: FileNotes) -> Iterator[FileEntry]:
    """The choices are about the first sheet that has a header, or else the first, and about all that begin like it.

    Where several sheets are read, each one's name says when its lessons apply.
    """
    if not (sheets := _workbook_sheets(data, notes)):
        raise InvalidInputError("The workbook is empty.")
    headers = {name: find_header([cells for _, cells in rows]) for name, (rows, _) in sheets.items()}
    tops = {name: sheets[name][0][at][1] for name, (_, at) in headers.items()}
    first = next((name for name, (score, _) in headers.items() if score), next(iter(sheets)))
    alike = [name for name in sheets if tops[name] == tops[first] or choices.headless]
    used = [name for name in sheets if name in alike or headers[name][0]]
    for name, (rows, left_out) in sheets.items():
        if name not in used:
            notes.warn(f"The sheet “{name}” is not used, since it has no column of lessons. It has {len(rows):,} rows.")
            continue
        for place, table, fields in table_entries(rows, choices if name in alike else ReadingChoices(), notes):
            if len(used) > 1 and table == "lessons":
                fields["applies_when"] = HEADING_JOINT.join(dict.fromkeys([name, fields.get("applies_when") or name]))
            yield place, table, {**fields, "left_out": left_out[place]} if place in left_out else fields
