"""Reads a Word file as a document, with its tracked changes accepted."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import regex

from lessonbook.errors import InvalidInputError
from lessonbook.formats.choices import FileNotes
from lessonbook.formats.documents import DocumentBlock, check_document_size, document_entries
from lessonbook.formats.files import office_file
from lessonbook.formats.rows import FileEntry

_WORD_NAMESPACE = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_IS_ON = '[not(@w:val="0" or @w:val="false")]'
_STRUCK_RUN = f"w:rPr/*[self::w:strike or self::w:dstrike or self::w:vanish]{_IS_ON}"
# A row that is marked or styled as a header, or is all in bold.
_HEADER_SIGNS = (
    f'w:trPr/w:tblHeader | w:trPr/w:cnfStyle[@w:firstRow="1"] | self::*[not(.//w:r[w:t][not(w:rPr/w:b{_IS_ON})])]'
)
_UNREAD_PARTS = {
    "pictures and drawings": ".//w:drawing | .//w:pict",
    "footnotes": ".//w:footnoteReference | .//w:endnoteReference",
    "comments": ".//w:commentReference",
    "hidden and struck-out words": f".//w:r[w:t][{_STRUCK_RUN}]",
}


def _shown_runs(paragraph: Any) -> list[Any]:
    return list(paragraph.xpath(f".//w:r[not({_STRUCK_RUN} or ancestor::w:del or ancestor::w:moveFrom)]"))


def _paragraph_text(paragraph: Any) -> str:
    return "".join(run.text for run in _shown_runs(paragraph)).strip()


def _table_block(table: Any, number: int) -> DocumentBlock:
    """A merged cell counts for each row and column that it spans."""
    rows: list[list[str]] = []
    elements = table.xpath("w:tr | w:sdt/w:sdtContent/w:tr")
    for row in elements:
        cells = [""] * row.grid_before
        for cell in row.xpath("w:tc | w:sdt/w:sdtContent/w:tc"):
            above = rows[-1][len(cells) :] if rows and cell.vMerge == "continue" else []
            own = " ".join(filter(None, map(_paragraph_text, cell.iter(f"{_WORD_NAMESPACE}p"))))
            cells += [above[0][:200] if above else own] + [own[:200]] * min(cell.grid_span - 1, 20)
        rows.append(cells or [""])
    text = "\n".join(" | ".join(cells) for cells in rows) or "|"
    if not (elements and elements[0].xpath(_HEADER_SIGNS)):  # Its first row may be data like the others.
        return DocumentBlock("table", number, text, items=[(number, line) for line in text.split("\n")])
    return DocumentBlock("table", number, text, cells=[(number, cells) for cells in rows])


class _WordReader:
    def __init__(self, document: Any) -> None:
        self._body = document.element.body
        self._styles = {style.styleId: style for style in document.styles.element.style_lst}
        parts = [link.target_part for link in document.part.rels.values() if link.reltype.endswith("/numbering")]
        self._numbering = parts[0].element if parts else None
        self._counts: Counter[tuple[str, int]] = Counter()

    def _property(self, paragraph: Any, path: str) -> str:
        """The paragraph's own, or else that of its style or of one which that is based on."""
        holder, style = paragraph, paragraph.style
        for _ in range(20):
            if found := holder.xpath(f"w:pPr/{path}/@w:val"):
                return str(found[0])
            if (holder := self._styles.get(style)) is None:
                break
            style = holder.basedOn_val
        return ""

    def _mark(self, paragraph: Any) -> str:
        """With its indent. Blank unless it is an item of a list."""
        name, depth = (
            self._property(paragraph, "w:numPr/w:numId"),
            int(self._property(paragraph, "w:numPr/w:ilvl") or 0),
        )
        if self._numbering is None or not int(name or 0):
            return ""
        definition = f'w:abstractNum[@w:abstractNumId = ../w:num[@w:numId="{int(name)}"]/w:abstractNumId/@w:val]'
        form = self._numbering.xpath(f'{definition}/w:lvl[@w:ilvl="{depth}"]/w:numFmt/@w:val')
        self._counts[name, depth] += 1
        self._counts[name, depth + 1] = 0
        # Word's own styles show a level by their indent, and are named as in "List Bullet 2".
        nested = regex.fullmatch(r"List(?:Bullet|Number)(\d)", paragraph.style or "")
        indent = "   " * min(depth or (int(nested[1]) - 1 if nested else 0), 9)
        return indent + ("- " if form == ["bullet"] else f"{self._counts[name, depth]}. ")

    def _paragraph_block(self, paragraph: Any, number: int, text: str) -> DocumentBlock:
        style, outline = self._styles.get(paragraph.style), int(self._property(paragraph, "w:outlineLvl") or 9)
        name = (style.name_val or "").lower() if style is not None else ""
        if name == "title" or outline < 9:
            return DocumentBlock("heading", number, " ".join(text.split()), 0 if name == "title" else outline + 1)
        if name.startswith("toc"):
            return DocumentBlock("bullets", number, link := f"- [{text}](#)", items=[(number, link)])
        if mark := self._mark(paragraph):
            return DocumentBlock(
                "bullets" if "-" in mark else "steps", number, mark + text, items=[(number, mark + text)]
            )
        bold = all(run.xpath(f"w:rPr/w:b{_IS_ON}") for run in _shown_runs(paragraph) if run.text.strip())
        return DocumentBlock("prose", number, f"**{text}**" if bold else text)

    def blocks(self) -> Iterator[DocumentBlock]:
        """A list comes item by item."""
        outermost = ".//*[self::w:p or self::w:tbl][not(ancestor::w:p or ancestor::w:tbl)]"
        for number, element in enumerate(self._body.xpath(outermost), 1):
            if element.tag == f"{_WORD_NAMESPACE}tbl":
                yield _table_block(element, number)
            elif text := _paragraph_text(element):
                yield self._paragraph_block(element, number, text)


def _with_whole_lists(blocks: Iterable[DocumentBlock]) -> Iterator[DocumentBlock]:
    for listed, run in groupby(blocks, lambda block: block.kind in ("bullets", "steps")):
        first, *rest = run
        if not listed:
            yield from (first, *rest)
            continue
        items = [[first]]
        for block in rest:
            if len(block.text) - len(block.text.lstrip()) <= len(first.text) - len(first.text.lstrip()):
                items.append([])
            items[-1].append(block)
        texts = [(item[0].line, "\n".join(block.text for block in item)) for item in items]
        flat = all(item[0].kind == "bullets" for item in items)
        yield DocumentBlock(
            "bullets" if flat else "steps", first.line, "\n".join(text for _, text in texts), items=texts
        )


def word_entries(data: bytes, notes: FileNotes) -> list[FileEntry]:
    try:
        from docx import Document  # The host's slim image lacks it.
    except ImportError:
        raise InvalidInputError("A Word file needs python-docx. Install that, or save it as plain text.") from None
    with office_file(data, "Word file"):
        document = Document(io.BytesIO(data))
        check_document_size(0, len(document.element.body.xpath(".//w:p")))
        blocks = list(_with_whole_lists(_WordReader(document).blocks()))
    unread = {name: len(document.element.body.xpath(path)) for name, path in _UNREAD_PARTS.items()}
    if listed := ", ".join(f"{name} ({count:,})" for name, count in unread.items() if count):
        notes.warn(f"Not read: {listed}.")
    return [(place.replace("line", "paragraph"), table, row) for place, table, row in document_entries(blocks)]
