"""The words of Markdown's blocks, without their markup."""

from collections.abc import Iterator, Sequence

import regex
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

LIST_BLOCKS = ("bullet_list", "ordered_list")
CODE_BLOCKS = ("fence", "code_block")


def _parsed(text: str) -> list[SyntaxTreeNode]:
    """Bullets and spaces that were pasted from a word processor count as Markdown's, and indenting makes no code."""
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("code")
    plain = regex.sub(r"(?m)^([ \t]*)[•◦▪‣●][ \t]*", r"\1- ", text.replace("\xa0", " "))
    return SyntaxTreeNode(parser.parse(plain)).children


def _without_tags(html: str) -> str:
    """A <summary> or a tag such as <never_do> is a heading until it closes. Every line keeps its place."""
    lines = []
    for line in html.split("\n"):
        if found := regex.search(r"<summary>(?:<\w+>)*([^<]*)", line):
            line = f"###### {found[1]}"
        elif found := regex.fullmatch(r"\s*<(/?)([\w-]+)[^<>]*>\s*", line):
            layout = found[2] in ("div", "p", "br", "img", "center", "hr") or line.strip().startswith("<details")
            line = "" if layout else "######" if found[1] else f"###### {found[2].replace('_', ' ')}"
        lines.append(line)
    return "\n".join(lines)


def markdown_blocks(text: str) -> list[SyntaxTreeNode]:
    lines = text.split("\n")
    for block in _parsed(text):
        is_tagged = block.type in ("html_block", "paragraph", *LIST_BLOCKS) and not any(
            part.type == "fence" for part in block.walk()
        )
        if is_tagged and block.map:
            place = slice(*block.map)
            lines[place] = _without_tags("\n".join(lines[place])).split("\n")
    return _parsed("\n".join(lines))


def _inline_pieces(node: SyntaxTreeNode) -> Iterator[str]:
    inner = "".join(piece for child in node.children for piece in _inline_pieces(child))
    if node.type in ("softbreak", "hardbreak"):
        yield "\n"
    elif node.type == "code_inline":
        yield f"`{node.content}`"
    elif node.type == "link":
        address = str(node.attrs["href"])
        yield inner if address.startswith("#") or address.endswith(inner) else f"{inner} ({address})"
    elif node.type in ("em", "strong"):  # `__init__` and `*.ts or *.js` are more often names than stress.
        yield inner if node.markup == "**" else f"{node.markup}{inner}{node.markup}"
    elif node.type == "s":
        yield ""
    elif node.type == "html_inline":
        yield "" if node.content.startswith("<!--") else regex.sub(r"(?i)<br ?/?>", " ", node.content)
    else:
        yield inner if node.children else node.content


def block_lines(block: SyntaxTreeNode) -> list[str]:
    """Of a paragraph, a heading or a table's cell."""
    text = "".join(piece for child in block.children for piece in _inline_pieces(child))
    return [
        regex.sub(r"(?<=\S)  (?=\S)", " ", line.strip())
        for line in regex.sub(r"^\[[ xX]\] ", "", text).split("\n")
        if line.strip()
    ]


def table_cells(table: SyntaxTreeNode) -> list[tuple[int, list[str]]]:
    """Each row with its line, the header first."""
    rows = (row for part in table.children for row in part.children)
    return [(first_line(row), [" ".join(block_lines(cell)) for cell in row.children]) for row in rows]


def first_line(block: SyntaxTreeNode) -> int:
    return block.map[0] + 1 if block.map else 1


def whole_text(blocks: Sequence[SyntaxTreeNode]) -> str:
    """Blocks that belong to one rule, as that rule's text."""
    parts = []
    for block in blocks:
        if block.type in CODE_BLOCKS:
            parts.append(f"{block.markup}{block.info}\n{block.content}{block.markup}")
        elif block.type in LIST_BLOCKS:
            for number, item in enumerate(block.children, int(block.attrs.get("start", 1))):
                mark = f"{number}." if block.type == "ordered_list" else "-"
                parts.append(f"{mark} " + whole_text(item.children).replace("\n", "\n  "))
        elif block.type == "blockquote":
            parts.append("> " + whole_text(block.children).replace("\n", "\n> "))
        elif block.type == "table":
            parts += (" | ".join(cells) for _, cells in table_cells(block))
        elif block.type in ("paragraph", "heading"):
            parts.append(" ".join(block_lines(block)))
    return "\n".join(parts)
