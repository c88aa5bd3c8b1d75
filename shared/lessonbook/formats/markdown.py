"""Reads Markdown as a document. Only its blocks are parsed, so the words stay as they were written."""

from collections.abc import Iterator
from typing import Any

import regex
from markdown_it import MarkdownIt

from lessonbook.errors import InvalidInputError
from lessonbook.formats.documents import (
    BARE_HEADING,
    DocumentBlock,
    check_document_size,
    document_entries,
    in_order_of_lines,
)
from lessonbook.formats.markdown_export import MARKDOWN_MARK, exported_entries
from lessonbook.formats.rows import FileEntry

_FRONT_MATTER = regex.compile(r"\s*---[ \t]*\n(?=(?:#.*\n)*[\w-]+:)((?:[\w-]+:.*\n|[ \t#-].*\n|\n)+?)---[ \t]*(?:\n|$)")
# The parser drops what is nested deeper than its own limit, so ours is lower.
_MAX_NESTING = 100
_TABLE_RULE = regex.compile(r"(?=.*\|)[ |:]*-[ |:-]*")
_TABLE_CELL = regex.compile(r"((?:\\.|`[^`]*`|[^|])*)(?:\||$)")
_BLOCK_KINDS: dict[str, Any] = {
    "bullet_list_open": "bullets",
    "ordered_list_open": "steps",
    "fence": "sample",
    "blockquote_open": "sample",
    "hr": "break",
}


def _front_matter(text: str) -> tuple[str, str, bool]:
    """The text with blank lines in its place, what it says of where the rules apply, and whether they always do."""
    if not (found := _FRONT_MATTER.match(text[:20_000])):
        return text, "", False
    pairs = regex.findall(r"(?m)^([\w-]+):(.*(?:\n[ \t-].*)*)", found[1])
    said = {key.lower(): " ".join(regex.sub(r"(?m)^\s*[->|]\s|[\"\[\]]", " ", value).split()) for key, value in pairs}
    said = {key: value.strip("'") for key, value in said.items()}
    files = said.get("globs") or said.get("paths") or said.get("applyto") or ""
    files = "" if files in ("*", "**", "**/*") else f"files {files}" if files else ""
    about = ", ".join(filter(None, [said.get("description") or said.get("title"), files]))
    return "\n" * found[0].count("\n") + text[found.end() :], about, said.get("alwaysapply", "").lower() == "true"


def _cells_of(line: str) -> list[str]:
    """A bar between backticks is part of its cell."""
    cells = [cell.strip().replace("\\|", "|") for cell in _TABLE_CELL.findall(line.strip().removeprefix("|"))]
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _paragraph_blocks(line: int, lines: list[str]) -> Iterator[DocumentBlock]:
    """To a parser without tables, a table is a paragraph or the end of one."""
    rule = next((at for at, one in enumerate(lines) if at and _TABLE_RULE.fullmatch(one.strip())), 0)
    if before := lines[: rule - 1] if rule else lines:
        yield DocumentBlock("prose", line, "\n".join(before).strip())
    if rule:
        cells = [(line + at, _cells_of(lines[at])) for at in range(rule - 1, len(lines)) if at != rule]
        yield DocumentBlock("table", line + rule - 1, "\n".join(lines[rule - 1 :]), cells=cells)


def _markdown_blocks(text: str) -> Iterator[DocumentBlock]:
    """Bullets and spaces that were pasted from a word processor count as Markdown's, and indenting makes no code."""
    text = regex.sub(r"(?m)^([ \t]*)[•◦▪‣●][ \t]*", r"\1- ", text.replace("\xa0", " "))
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING + 2}).disable(["code", "inline", "reference"])
    lines, tokens = [line.rstrip() for line in text.split("\n")], parser.parse(text)
    items: list[tuple[int, str]] = []
    for at, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.level > _MAX_NESTING:
            raise InvalidInputError(f"line {start + 1}: It is nested too deeply. Read the file as lines or paragraphs.")
        if token.level == 1 and token.type == "list_item_open":
            items.append((start + 1, "\n".join(lines[start:end]).rstrip()))
        elif token.level or not token.map:
            continue
        elif token.type == "heading_open":
            yield DocumentBlock("heading", start + 1, " ".join(tokens[at + 1].content.split()), int(token.tag[1]))
        elif token.type == "paragraph_open":
            yield from _paragraph_blocks(start + 1, lines[start:end])
        else:
            items = []  # A list's are filled in as they come.
            whole = "\n".join(lines[start:end]).strip("\n").rstrip()
            yield DocumentBlock(_BLOCK_KINDS.get(token.type, "prose"), start + 1, whole, items=items)


def markdown_entries(text: str) -> list[FileEntry]:
    check_document_size(len(text), text.count("\n"))
    exported, text = exported_entries(text) if MARKDOWN_MARK in text[:1_000] else ([], text)
    text, about, always = _front_matter(text)
    entries = document_entries([block for block in _markdown_blocks(text) if block.text], [about] if about else [])
    for _, _, fields in entries:
        fields["always"] = always
    # The bullets that were read first have left their headings bare.
    typed = [entry for entry in entries if not (exported and entry[2]["left_out"] == BARE_HEADING)]
    return in_order_of_lines([*exported, *typed])
