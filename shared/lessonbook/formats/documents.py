"""Cuts a document into lessons: each a piece in the document's own words, under all of its headings.

Only the structure decides, so it works in any language. Where a cut is in doubt the piece stays whole, since a long
lesson costs tokens, and a fragment can be false.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile, zip_longest
from textwrap import dedent
from typing import Literal

import regex

from lessonbook.errors import LimitError
from lessonbook.formats.headings import column_uses
from lessonbook.formats.plain_text import ends_sentence
from lessonbook.formats.rows import FileEntry
from lessonbook.formats.table_rows import as_sentences, labelled, lesson_in_row
from lessonbook.records.limits import MAX_LESSON_CHARS, MAX_WHEN_CHARS

# Set by benchmarks/import_speed.py, as are the limits on other files.
MAX_DOCUMENT_CHARS = 2_000_000
MAX_DOCUMENT_LINES = 25_000
HEADING_JOINT = " / "
BARE_HEADING = "It is a heading with nothing under it."
_MAX_LABEL_CHARS = 80
_BOLD_LINE = regex.compile(r"(\*\*|__)([^*_\n]+)\1[:：]?")
# Comments, pictures, links to the document's own headings, and tags that stand alone.
_WORDLESS_MARKUP = regex.compile(
    r"(?s:<!--.*?(?:-->|\Z))|\[?!\[[^][]*\]\([^()]*\)(?:\]\([^()]*\))?|\[[^][]*\]\(#[^()]*\)|</?\w[^<>]*>"
)
# A task's box, a list inside an item, or an item that leads in to the next.
_NOT_FLAT = regex.compile(r"\A\s*\S +\[[ xX]\] |\n[ \t]*(?:[-*+]|\d+[.)]) |[:：]\Z")
INCLUDE_LINES = regex.compile(r"(?:\s*@\S+)+")


@dataclass(frozen=True)
class DocumentBlock:
    """A sample is code or a quotation. A break is a line across the page."""

    kind: Literal["heading", "prose", "bullets", "steps", "table", "sample", "break"]
    line: int
    text: str
    level: int = 0  # of a heading
    items: Sequence[tuple[int, str]] = ()  # of a list, with their marks; each after its line
    cells: Sequence[tuple[int, list[str]]] = ()  # of a table, the header first


@dataclass
class _DocumentSection:
    headings: tuple[str, ...]
    blocks: list[DocumentBlock]


def check_document_size(chars: int, lines: int) -> None:
    if chars > MAX_DOCUMENT_CHARS or lines > MAX_DOCUMENT_LINES:
        raise LimitError(
            f"The limit for a document is {MAX_DOCUMENT_CHARS:,} characters and {MAX_DOCUMENT_LINES:,} lines. Split it."
        )


def _piece(line: int, text: str, headings: Sequence[str], why: str = "") -> FileEntry:
    if INCLUDE_LINES.fullmatch(text):
        why = "It includes another file. Import that too."
    elif not regex.search(r"\w", _WORDLESS_MARKUP.sub("", text[: MAX_LESSON_CHARS + 1])):
        why = why or "It has no words of its own."
    when = HEADING_JOINT.join(filter(None, headings))
    if len(text) > MAX_LESSON_CHARS or len(when) > MAX_WHEN_CHARS:
        why = why or "It is too long for one lesson."
    return f"line {line}", "lessons", {"text": text, "applies_when": when, "left_out": why, "headed": True}


def _title_words(title: str) -> str:
    bold = _BOLD_LINE.fullmatch(title := title[: MAX_WHEN_CHARS + 5])  # Each piece has a copy.
    return (bold[2] if bold else title).rstrip(":： ")


def _aside_of(block: DocumentBlock) -> str:
    """Why it is no part of the rules, if it is none."""
    if block.text.startswith("<!--") and not block.text.partition("-->")[2].strip():
        return "It is a comment."
    if block.kind == "prose" and all(regex.match(r"\[[^]^]+\]: *\S+$", line) for line in block.text.split("\n")):
        return "It only gives the addresses of links."
    links = block.items and all(
        not regex.search(r"\p{L}", _WORDLESS_MARKUP.sub("", item[:9_999])) for _, item in block.items
    )
    return "It is a table of contents." if links and "](#" in block.text else ""


def _document_sections(
    blocks: Sequence[DocumentBlock], above: Sequence[str], asides: list[FileEntry]
) -> list[_DocumentSection]:
    sections, path = [_DocumentSection(tuple(above), [])], dict[int, str]()
    for at, block in enumerate(blocks):
        if block.kind == "heading":
            following = next((one for one in blocks[at + 1 : at + 9] if one.kind != "break"), None)
            path = {level: title for level, title in path.items() if level < block.level}
            if following is None or (following.kind == "heading" and following.level <= block.level):
                asides.append(_piece(block.line, block.text, [*above, *path.values()], BARE_HEADING))
            path[block.level] = _title_words(block.text)
        if block.kind in ("heading", "break"):
            sections.append(_DocumentSection((*above, *path.values()), []))
        elif why := _aside_of(block):
            asides.append(_piece(block.line, block.text, sections[-1].headings, why))
        else:
            sections[-1].blocks.append(block)
    return _with_their_subsections([section for section in sections if section.blocks])


def _with_their_subsections(sections: Sequence[_DocumentSection]) -> list[_DocumentSection]:
    """A subsection belongs to the words above it if those end in a colon, or if it has nothing but samples."""
    joined: list[_DocumentSection] = []
    leads_in = False
    for section in sections:
        above = joined[-1].headings if joined else section.headings
        inner = section.headings[len(above) :] if section.headings[: len(above)] == above else ()
        if inner and (leads_in or all(one.kind == "sample" for one in section.blocks)):
            title = HEADING_JOINT.join(inner)
            joined[-1].blocks += [DocumentBlock("prose", section.blocks[0].line, f"**{title}**"), *section.blocks]
        else:
            joined.append(section)
            leads_in = section.blocks[-1].text.endswith((":", "："))
    return joined


def _is_label(block: DocumentBlock) -> bool:
    """Whether a paragraph looks like a title."""
    words = _title_words(block.text)
    short = block.kind == "prose" and len(words) <= _MAX_LABEL_CHARS and "\n" not in words and not ends_sentence(words)
    return short and (bool(_BOLD_LINE.fullmatch(block.text)) or words == block.text)


def _whole_text(blocks: Sequence[DocumentBlock]) -> str:
    return "\n\n".join(block.text for block in blocks)


def _is_flat(block: DocumentBlock) -> bool:
    """A table, or a list of sentences with nothing nested. Names, topics and tasks make sense only all together."""
    texts = [text for _, text in block.items]
    if block.kind != "bullets" or any(_NOT_FLAT.search(text) for text in texts):
        return bool(block.cells[1:])
    return 2 * sum(map(ends_sentence, texts)) > len(texts) or len(texts) == 1


def _without_mark(item: str) -> str:
    mark = regex.match(r"\s*\S+ *", item)
    first, _, rest = item[mark.end() if mark else 0 :].partition("\n")
    return f"{first}\n{dedent(rest)}".strip()


def _row_texts(table: DocumentBlock) -> Iterator[tuple[int, str]]:
    """Each cell comes after its column's heading. A blank first cell repeats the one above."""
    (_, header), *rows = table.cells
    above = ""
    for line, (first, *rest) in rows:
        above = first or above[:_MAX_LABEL_CHARS] * any(rest)
        if parts := [
            labelled(title, cell) for title, cell in zip_longest(header, [above, *rest], fillvalue="") if cell
        ]:
            yield line, as_sentences(parts)


def _flat_pieces(block: DocumentBlock, headings: Sequence[str]) -> Iterator[FileEntry]:
    """One for each bullet or row."""
    uses = column_uses(block.cells[0][1]) if block.cells else []
    if uses[:1] == ["text"] and set(uses) <= {"text", "when", "examples"} and all(row[0] for _, row in block.cells):
        for line, row in block.cells[1:]:
            fields = lesson_in_row(block.cells[0][1], uses, row)
            place, table, piece = _piece(line, fields["text"], [*headings, fields["applies_when"]])
            yield place, table, {**fields, **piece}
    else:
        texts = _row_texts(block) if block.cells else ((line, _without_mark(item)) for line, item in block.items)
        yield from (_piece(line, text, headings) for line, text in texts if text)


def _runs(blocks: Sequence[DocumentBlock], begins: Callable[[DocumentBlock], object]) -> list[list[DocumentBlock]]:
    runs: list[list[DocumentBlock]] = []
    for block in blocks:
        # What ends in a colon or is a label goes with whatever follows it.
        leads_in = runs and (_is_label(last := runs[-1][-1]) or (last.kind == "prose" and last.text[-1] in ":："))
        if not runs or (begins(block) and not leads_in):
            runs.append([])
        runs[-1].append(block)
    return runs


def _packed(parts: Iterable[tuple[int, str]], lead: str = "") -> list[tuple[int, str]]:
    """In as few pieces as will hold them, each after the `lead`."""
    pieces: list[tuple[int, str]] = []
    for line, text in parts:
        if pieces and len(joined := pieces[-1][1] + ("\n" if lead else "\n\n") + text) <= MAX_LESSON_CHARS:
            pieces[-1] = pieces[-1][0], joined
        else:
            pieces.append((line, f"{lead}\n{text}".strip()))
    return pieces


def _parts_of_paragraph(blocks: Sequence[DocumentBlock]) -> list[tuple[int, str]]:
    """A paragraph with what follows it. If that is too long, the paragraph stands before each part of the rest."""
    lead = list(takewhile(lambda block: block.kind == "prose", blocks))
    text, is_all_prose = _whole_text(blocks), len(lead) == len(blocks)
    if len(text) <= MAX_LESSON_CHARS or (not is_all_prose and len(_whole_text(lead)) > MAX_LESSON_CHARS / 2):
        return [(blocks[0].line, text)]
    if is_all_prose:  # Many rule files have a rule on each line, and no bullets.
        return _packed(enumerate(text.split("\n"), blocks[0].line))
    parts = (
        _row_texts(block) if block.cells else block.items or [(block.line, block.text)] for block in blocks[len(lead) :]
    )
    return _packed(chain(*parts), _whole_text(lead))


def _section_pieces(blocks: Sequence[DocumentBlock], headings: Sequence[str]) -> Iterator[FileEntry]:
    def is_bold(block: DocumentBlock) -> bool:
        return _is_label(block) and bool(_BOLD_LINE.fullmatch(block.text))

    labelled_lists = len(blocks) % 2 == 0 and all(
        _is_label(label) and items.kind == "bullets" for label, items in zip(blocks[::2], blocks[1::2], strict=True)
    )
    if all(block.kind == blocks[0].kind and _is_flat(block) for block in blocks):
        yield from (piece for block in blocks for piece in _flat_pieces(block, headings))
    elif labelled_lists:
        for label, items in zip(blocks[::2], blocks[1::2], strict=True):
            if is_bold(label) and _is_flat(items):
                yield from _flat_pieces(items, [*headings, _title_words(label.text)])
            else:
                yield from (_piece(line, text, headings) for line, text in _parts_of_paragraph([label, items]))
    elif len(text := _whole_text(blocks)) <= MAX_LESSON_CHARS:
        yield _piece(blocks[0].line, text, headings)
    else:
        for first, *rest in _runs(blocks, is_bold):
            title = [_title_words(first.text)] if rest and is_bold(first) else []
            paragraphs = _runs(rest if title else [first, *rest], lambda block: block.kind == "prose")
            parts = chain(*map(_parts_of_paragraph, paragraphs))
            yield from (_piece(line, text, [*headings, *title]) for line, text in _packed(parts))


def document_entries(blocks: Sequence[DocumentBlock], above: Sequence[str] = ()) -> list[FileEntry]:
    """In the document's order. All of it stands under the headings `above`."""
    entries: list[FileEntry] = []
    for section in _document_sections(blocks, above, entries):
        entries += _section_pieces(section.blocks, section.headings)
    return in_order_of_lines(entries)


def in_order_of_lines(entries: Iterable[FileEntry]) -> list[FileEntry]:
    return sorted(entries, key=lambda entry: int(entry[0].removeprefix("line ")))
