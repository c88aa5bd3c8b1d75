"""The rows of a table as lessons, whether it came as CSV, in a workbook or in Markdown."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import regex

from lessonbook.errors import InvalidInputError
from lessonbook.formats.choices import ColumnUse, FileNotes, ReadingChoices
from lessonbook.formats.headings import column_uses, header_score, is_clerical, own_use
from lessonbook.formats.host_feedback import FEEDBACK_COLUMNS, feedback_in_row
from lessonbook.formats.plain_text import ends_sentence, without_list_marks
from lessonbook.formats.rows import FileEntry, FileRow, unusable_entry
from lessonbook.formats.spreadsheet import CSV_COLUMNS, FORMULA_START

# Where it stands, and its cells.
TableRow = tuple[str, list[str]]

HEADER_ROWS = 30
_MAX_HEADING_CHARS = 100  # Each row has a copy.
_LIST_COLUMNS = ("triggers", "examples", "near_misses", "models")
_YES_WORDS = ["true", "yes", "y", "1", "x", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "vero", "waar", "истина"]
_NO_WORDS = ["false", "no", "n", "0", "falsch", "nein", "faux", "non", "falso", "onwaar", "ложь"]
_NO_HEADER = 'No column is headed "text". Add a header row, or say which column holds the lessons.'


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The score and the number of the likeliest header, which may come after a title. The score is 0 if none is."""
    best = 0, 0
    for number, cells in enumerate(rows[:HEADER_ROWS]):
        score, wide = header_score(cells), [above for above in rows[:number] if _filled(above) > 1]
        if "detail" in column_uses(cells):  # Many a sentence would pass for a glossary's header.
            is_data = best[0] > 0 or len(wide) > 1
        else:  # A lone "lesson" among rows of data is data.
            rules_above = len(wide) > 1 or any(ends_sentence(cell) for above in wide for cell in above)
            is_data = score == 1 and rules_above and "text" not in map(str.lower, cells)
        wider = score == best[0] == 1 and _filled(cells) > _filled(rows[best[1]])
        if not is_data and (wider or (score > best[0] and best[0] < 2)):
            best = score, number
    return best


def _cell_value(name: str, cell: str) -> Any:
    if "'" in cell:
        cell = regex.sub(FORMULA_START + "'", "", cell)
    if name in _LIST_COLUMNS:
        with suppress(ValueError, RecursionError):
            if cell.startswith('["'):
                return json.loads(cell)
        return regex.split("[\n,;]" if name == "models" else "\n", cell)
    if name == "always":
        return cell.lower() in _YES_WORDS if cell.lower() in _YES_WORDS + _NO_WORDS else cell
    if name == "audience" and cell.lower() == "only me":
        return "private"
    return cell.lower() if name in ("status", "audience") and ":" not in cell else cell


def own_field_names(fields: FileRow) -> FileRow:
    """A lesson that a person wrote, under the store's names."""
    named: FileRow = dict(zip(column_uses(list(fields)), fields.values(), strict=True))
    triggers, group = named.get("triggers") or [], named.get("group")
    if trigger := named.get("trigger"):
        triggers = [trigger, *triggers] if isinstance(triggers, list) else triggers
    for name in ("examples", "near_misses", "models"):
        if isinstance(named.get(name), str):
            named[name] = [named[name]]
    if group and named.get("audience") != "private":
        named["audience"] = f"group:{group}"
    return {**named, "applies_when": named.get("when"), "user_id": named.get("user"), "triggers": triggers}


def labelled(heading: str, cell: str) -> str:
    label = heading[:_MAX_HEADING_CHARS].replace("_", " ").rstrip(": ")
    return f"{label[:1].upper()}{label[1:]}: {cell}" if label else cell


def as_sentences(parts: Iterable[str]) -> str:
    return " ".join(part if ends_sentence(part) else f"{part}." for part in parts)


def lesson_in_row(headings: Sequence[str], uses: Sequence[ColumnUse], cells: Sequence[str]) -> FileRow:
    columns = [(use, heading, cell) for use, heading, cell in zip(uses, headings, cells, strict=False) if cell]
    fields: FileRow = {use: _cell_value(use, cell) for use, _, cell in columns if use not in ("none", "detail")}
    if "detail" in (use for use, _, _ in columns):
        said = [(use, heading, _cell_value(use, cell)) for use, heading, cell in columns if use in ("text", "detail")]
        fields["text"] = as_sentences(cell if use == "text" else labelled(heading, cell) for use, heading, cell in said)
    if ref := fields.pop("ref", None):  # In an export, a blank cell says that the field is blank.
        return {**own_field_names(fields), "ref": ref, "stated": tuple(uses)}
    return own_field_names(fields)


def _chosen_uses(place: str, headings: Sequence[str], choices: ReadingChoices, notes: FileNotes) -> list[ColumnUse]:
    uses, names = column_uses(headings), [heading.casefold() for heading in headings]
    chosen: dict[int, ColumnUse] = {}
    for name, use in choices.columns.items():
        at = int(name) - 1 if name.isdecimal() else names.index(name.casefold()) if name.casefold() in names else -1
        if not 0 <= at < len(uses):
            raise InvalidInputError(f"{place}: There is no column {name!r}. There are: {', '.join(headings)}.")
        chosen[at] = use
    if "text" in chosen.values():  # It is no glossary after all.
        uses = ["none" if use == "detail" else use for use in uses]
    uses = [
        chosen.get(at, "none" if use != "detail" and use in chosen.values() else use) for at, use in enumerate(uses)
    ]
    # What stands before the lesson says what it is about: a question, a customer, a product.
    for at in range(uses.index("text") if "text" in uses else 0):
        if uses[at] == "none" and at not in chosen and not is_clerical(headings[at]):
            uses[at] = "detail"
    shown = [heading or str(number) for number, heading in enumerate(headings, 1)]
    notes.columns = notes.columns or list(zip(shown, uses, strict=True))
    if twice := [use for use in uses if use not in ("none", "detail") and uses.count(use) > 1]:
        raise InvalidInputError(f'{place}: There are two columns for "{twice[0]}". Say which one to use.')
    if not {"text", "detail"} & set(uses):
        raise InvalidInputError(f"{place}: {_NO_HEADER}")
    return uses


def _begins_another_table(cells: Sequence[str], header: Sequence[str], after_gap: bool) -> bool:
    alike = "text" in column_uses(cells) or "detail" in column_uses(header)
    return cells == header or (
        alike and header_score(cells) > 1 and (after_gap or all(own_use(cell) != "none" for cell in cells if cell))
    )


def _table_lessons(rows: Sequence[TableRow], choices: ReadingChoices, notes: FileNotes) -> Iterator[FileEntry]:
    """The first row is the header."""
    (place, header), after_gap, unused = rows[0], False, dict[str, None]()
    uses = _chosen_uses(place, header, choices, notes)
    for (place, cells), (_, following) in zip(rows[1:], [*rows[2:], ("", [])], strict=False):
        if any(cells) and _begins_another_table(cells, header, after_gap):
            header, uses = cells, uses if cells == header else _chosen_uses(place, cells, ReadingChoices(), notes)
        elif after_gap and _filled(cells) == 1 < len(header) and _begins_another_table(following, header, True):
            yield unusable_entry(place, max(cells), "It is the title of a table.")
            continue
        elif any(cells[len(header) :]):
            raise InvalidInputError(f"{place}: It has more cells than headings. Put quotes around text with a comma.")
        elif any(cells):
            columns = enumerate(zip(header, uses, cells, strict=False), 1)
            unused |= {f"“{heading or at}”": None for at, (heading, use, cell) in columns if cell and use == "none"}
            yield place, "lessons", lesson_in_row(header, uses, cells)
        after_gap = not any(cells)
    if unused:
        notes.warn(f"Columns that are not used: {', '.join(unused)}.")


def _heads_numbers(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether it heads a list of facts, such as prices: words, above a column that has numbers throughout."""
    if _filled(header) < 2 or any(ends_sentence(cell) or regex.search(r"\d", cell) for cell in header):
        return False
    columns = ([cell for cell in column if cell] for column in zip(*filter(any, rows), strict=False))
    return any(
        len(cells) > 1 and all(regex.search(r"\d", cell) and len(cell) < 20 for cell in cells) for cells in columns
    )


def table_entries(rows: Sequence[TableRow], choices: ReadingChoices, notes: FileNotes) -> Iterator[FileEntry]:
    score, start = (0, 0) if choices.headless else find_header([cells for _, cells in rows[:HEADER_ROWS]])
    widest = max(_filled(cells) for _, cells in rows[:HEADER_ROWS])
    if choices.headless:
        rows = [(rows[0][0], [""] * max(len(cells) for _, cells in rows)), *rows]
    elif not score:
        start = next(at for at, (_, cells) in enumerate(rows) if _filled(cells) >= min(widest, 2))
        if not choices.columns and _heads_numbers(
            rows[start][1], [cells for _, cells in rows[start + 1 :][:HEADER_ROWS]]
        ):
            unknown = (at for at, use in enumerate(column_uses(rows[start][1]), 1) if use == "none")
            choices = choices.model_copy(update={"columns": {str(at): "detail" for at in unknown}})
    if set(header := [cell.lower() for cell in rows[start][1]]) >= FEEDBACK_COLUMNS:
        for place, cells in rows[start + 1 :]:
            yield from feedback_in_row(place, dict(zip(header, cells, strict=False))) if any(cells) else ()
        return
    for place, cells in rows[:start]:
        if any(cells) and cells[0].lower() != "sep=":
            yield unusable_entry(place, " ".join(filter(None, cells)), "It stands above the header.")
    entries = list(_table_lessons(rows[start:], choices, notes))
    if header[:10] != list(CSV_COLUMNS[:10]):  # In our own export, the text is as it was taught.
        lessons = [fields for _, name, fields in entries if name == "lessons" and "text" in fields]
        for lesson, text in zip(lessons, without_list_marks([one["text"] for one in lessons]), strict=True):
            lesson["text"] = text
    yield from entries
