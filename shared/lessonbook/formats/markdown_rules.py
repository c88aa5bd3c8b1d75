"""Markdown as whole rules, which keep the meaning of their headings, lead-ins, tables and code."""

from collections.abc import Iterator, Sequence

import regex
from markdown_it.tree import SyntaxTreeNode

from lessonbook.errors import InvalidInputError
from lessonbook.formats.markdown_export import MARKDOWN_MARK, exported_entries
from lessonbook.formats.markdown_sections import SectionReader, with_lead
from lessonbook.formats.markdown_signs import (
    BINDING_HEADING,
    CONTENTS_HEADING,
    EMPTY_HEADING,
    HEADING_NUMBER,
    MIXED_HEADING,
    POINTS_ON,
    RETIRED_HEADING,
    SAMPLE_HEADING,
)
from lessonbook.formats.markdown_text import LIST_BLOCKS, block_lines, first_line, markdown_blocks
from lessonbook.formats.plain_text import ends_sentence
from lessonbook.formats.rows import FileEntry, unusable_entry
from lessonbook.records.limits import MAX_LESSON_CHARS, MAX_WHEN_CHARS

_FRONT_MATTER = regex.compile(r"\s*---[ \t]*\n((?:[\w-]+:.*\n|[ \t-].*\n|\n)+?)---[ \t]*(?:\n|$)")
_TITLE_WORDS = 6
_BOLD_TITLE_LEVEL = 7


def _title_level(block: SyntaxTreeNode, following: SyntaxTreeNode | None) -> int:
    """A few words on a line of their own, in bold or above a list, serve as a heading too. 0 if it is none."""
    if block.type != "paragraph" or following is None:
        return int(block.tag[1]) if block.type == "heading" else 0
    text = "\n".join(block_lines(block))
    bold = [child.type for child in block.children[0].children if child.type != "text" or child.content] == ["strong"]
    short = len(text.split()) <= _TITLE_WORDS and not (ends_sentence(text) or regex.search("[\n:：]", text))
    # "Use tabs" and "Do not name competitors" are rules, where "Error Handling" and "Never do these" are titles.
    titled = len(text.split()) == 1 or text.split()[-1][:1].isupper() or POINTS_ON.search(text) if text else False
    return _BOLD_TITLE_LEVEL if short and (bold or (titled and following.type in LIST_BLOCKS)) else 0


def _sections(blocks: Sequence[SyntaxTreeNode]) -> Iterator[tuple[list[str], list[SyntaxTreeNode]]]:
    """The blocks under each heading, with the headings above them."""
    path: dict[int, str] = {}
    body: list[SyntaxTreeNode] = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if level := _title_level(block, following):
            yield list(path.values()), body
            path, body = {above: title for above, title in path.items() if above < level}, []
            path[level] = HEADING_NUMBER.sub("", " ".join(block_lines(block)))
        else:
            body.append(block)
    yield list(path.values()), body


def _front_matter(text: str) -> tuple[str, str, bool]:
    """The text with blank lines in its place, what it says of where the rules apply, and whether they always do."""
    if not (found := _FRONT_MATTER.match(text[:20_000])):
        return text, "", False
    pairs = regex.findall(r"(?m)^([\w-]+):(.*(?:\n[ \t-].*)*)", found[1])
    said = {key.lower(): " ".join(regex.sub(r"(?m)^\s*[->|]\s|[\"'\[\]]", " ", value).split()) for key, value in pairs}
    files = said.get("globs") or said.get("paths") or said.get("applyto") or ""
    files = "" if files in ("*", "**", "**/*") else f"files {files}" if files else ""
    about = ", ".join(filter(None, [said.get("description") or said.get("title"), files]))
    return "\n" * found[0].count("\n") + text[found.end() :], about, said.get("alwaysapply", "").lower() == "true"


def _section_entries(
    headings: Sequence[str], body: Sequence[SyntaxTreeNode], about: str, always: bool
) -> Iterator[FileEntry]:
    titles = [title for title in headings if title and not EMPTY_HEADING.fullmatch(title)]
    binding = [title for title in titles if BINDING_HEADING.search(title) and not MIXED_HEADING.search(title)]
    last = titles[-1] if titles else ""
    reader = SectionReader(last)
    reader.read(body)
    left_out = "It is an example, not a rule." if any(map(SAMPLE_HEADING.fullmatch, titles)) else ""
    left_out = "It is about the document." if CONTENTS_HEADING.fullmatch(last) else left_out
    left_out = "Its section no longer applies." if any(map(RETIRED_HEADING.search, titles)) else left_out
    subjects = [title for title in titles if title not in binding and title.casefold() not in about.casefold()]
    when = " / ".join(filter(None, [about, *subjects]))
    when = when if len(when) <= MAX_WHEN_CHARS else f"…{when[1 - MAX_WHEN_CHARS :]}"
    for rule in reader.rules:
        fragment = len(reader.rules) == len(body) == 1 and body[0].type == "paragraph" and not ends_sentence(rule.text)
        # A lesson that always applies is given without its `when`.
        named = last and not rule.left_out and (left_out or always or rule.needs_heading or fragment)
        text = rule.text
        for title in reversed(dict.fromkeys([*binding, *([last] if named else [])])):
            text = with_lead(title, text)
        why = rule.left_out or left_out or ("It is too long for one lesson." if len(text) > MAX_LESSON_CHARS else "")
        own = {name: value for name, value in rule.fields.items() if value}
        yield (
            f"line {rule.line}",
            "lessons",
            {"applies_when": when, "always": always, **own, "text": text, "left_out": why},
        )


def _bare_headings(blocks: Sequence[SyntaxTreeNode]) -> Iterator[FileEntry]:
    """Some people write a rule as a heading."""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        bare = following is None or (following.type == "heading" and following.tag <= block.tag)
        if block.type == "heading" and bare and (text := " ".join(block_lines(block))):
            yield unusable_entry(f"line {first_line(block)}", text, "It is a heading with nothing under it.")


def markdown_entries(text: str) -> list[FileEntry]:
    entries, text = exported_entries(text) if MARKDOWN_MARK in text[:1_000] else ([], text)
    text, about, always = _front_matter(text)
    try:
        blocks = markdown_blocks(text)
        entries += () if entries else _bare_headings(blocks)
        for headings, body in _sections(blocks):
            entries += _section_entries(headings, body, about, always)
    except RecursionError:
        raise InvalidInputError("Its markup is nested too deeply. Read it as lines or paragraphs.") from None
    return sorted(entries, key=lambda entry: int(entry[0].removeprefix("line ")))
