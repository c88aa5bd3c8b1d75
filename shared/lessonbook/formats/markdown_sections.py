"""The rules in the blocks under one Markdown heading."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import regex
from markdown_it.tree import SyntaxTreeNode

from lessonbook.formats.choices import FileNotes, ReadingChoices
from lessonbook.formats.headings import column_uses
from lessonbook.formats.markdown_signs import ABOUT_THE_FILE, BINDING_HEADING, POINTS_BACK, POINTS_ON, SEQUENCE_HEADING
from lessonbook.formats.markdown_text import LIST_BLOCKS, block_lines, first_line, table_cells, whole_text
from lessonbook.formats.plain_text import ends_sentence, runs_on
from lessonbook.formats.rows import FileRow
from lessonbook.formats.table_rows import labelled, table_entries
from lessonbook.records.limits import MAX_LESSON_CHARS

# Items of so few words are one enumeration: after a lead-in, and with nothing but a heading above them.
_ENUMERATED_WORDS = (4, 1.5)


@dataclass
class DocumentRule:
    line: int
    text: str
    left_out: str = ""
    needs_heading: bool = False  # it is a name, a command or a list of steps, and says nothing by itself
    fields: FileRow = field(default_factory=dict)
    lead: str = ""


def with_lead(lead: str, text: str) -> str:
    if not lead:
        return text
    gap = "\n" if regex.match(r"```|~~~|> |- |\d+\. ", text) else " "
    return f"{lead}{'' if lead.endswith((':', '：')) or ends_sentence(lead) else ':'}{gap}{text}"


def _introduces(text: str) -> bool:
    return text.endswith((":", "：")) or bool(POINTS_ON.search(text[-60:]))


def _enumeration(items: Sequence[SyntaxTreeNode], most_words: float) -> str:
    """Blank if the items are rules of their own."""
    texts = [whole_text(item.children) for item in items]
    short = sum(len(text.split()) for text in texts) <= most_words * len(texts)
    unspaced = any(len(text) > 12 and regex.search(r"\p{Han}|\p{Thai}", text) for text in texts)
    bare = not any(ends_sentence(text) or "\n" in text for text in texts)
    return "; ".join(texts) + "." if short and bare and not unspaced else ""


class SectionReader:
    """Turns the blocks under one heading into rules."""

    def __init__(self, heading: str) -> None:
        self._heading = heading
        self.rules: list[DocumentRule] = []

    def _add(self, line: int, text: str, lead: str = "") -> None:
        if self.rules and not self.rules[-1].left_out and self.rules[-1].lead == lead and POINTS_BACK.match(text):
            self.rules[-1].text += ("\n" if "\n" in self.rules[-1].text + text else " ") + text
        elif text:
            about = "It is about the document." if ABOUT_THE_FILE.match(text) and not lead else ""
            about = "It includes another file. Import that too." if regex.fullmatch(r"@\S+", text) else about
            self.rules.append(DocumentRule(line, with_lead(lead, text), about, lead=lead))

    def read(self, blocks: Sequence[SyntaxTreeNode], lead: str = "") -> None:
        own_lead = carried = ""
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            if block.type == "paragraph":
                own_lead = self._paragraph(block, following, with_lead(lead, carried) if carried else lead)
                if own_lead and following and following.type == "paragraph":
                    carried, own_lead = own_lead, ""
                elif not BINDING_HEADING.search(carried.rstrip(":")):  # One that forbids holds for the section.
                    carried = ""
                continue
            if block.type in LIST_BLOCKS:
                self._list(block, following, lead, own_lead)
            elif block.type == "table":
                self._table(block, with_lead(lead, own_lead) if own_lead else lead)
            elif block.type == "html_block" and not block.content.lstrip().startswith("<!--"):
                self.rules.append(DocumentRule(first_line(block), block.content.strip(), "It is HTML."))
            elif text := whole_text([block]):
                self._quotation(block, text, lead, own_lead)
            else:  # A line across the page, or a comment, to which nothing leads in.
                self._add(first_line(block) - 1, own_lead, lead)
            own_lead = ""

    def _paragraph(self, block: SyntaxTreeNode, following: SyntaxTreeNode | None, lead: str) -> str:
        """Returns its words if they lead in to the next block. Lines that are not wrapped are a rule each."""
        lines, line = block_lines(block), first_line(block)
        punctuated = bool(regex.search(r"[.!?。](\s|$)|[:：]$", " ".join(lines)))
        if any(runs_on(one, other) and (punctuated or one.endswith(",")) for one, other in pairwise(lines)):
            lines = [" ".join(lines)]
        last, before_code = lines[-1] if lines else "", following and following.type not in ("paragraph", *LIST_BLOCKS)
        leads = following and (_introduces(last) or (before_code and not ends_sentence(last)))
        above = ""
        for number, text in enumerate(lines[:-1] if leads else lines):
            if _introduces(text) and number + 1 < len(lines):
                above = text
            elif text.startswith(("❌", "✅")) and self.rules and not self.rules[-1].text.startswith(("❌", "✅")):
                self.rules[-1].text += f"\n{text}"
            else:
                self._add(line + number, text, with_lead(lead, above) if above else lead)
        return last if leads else ""

    def _list(self, block: SyntaxTreeNode, following: SyntaxTreeNode | None, lead: str, own_lead: str) -> None:
        items, line = block.children, first_line(block)
        after = whole_text([following]) if following and following.type == "paragraph" else ""
        texts = [whole_text(item.children) for item in items]
        in_order = block.type == "ordered_list" and (
            SEQUENCE_HEADING.search(own_lead or self._heading) or any(regex.match(r"(?i)then\b", one) for one in texts)
        )
        listed = _enumeration(items, _ENUMERATED_WORDS[0 if own_lead else 1]) if own_lead or self._heading else ""
        # "These can never be returned" is about every item, and "Exceptions:" about the rule before.
        joined = regex.match(r"(?i)(these|those|they)\b", after) or POINTS_BACK.match(own_lead)
        if (in_order or listed or joined) and len(text := whole_text([block])) < MAX_LESSON_CHARS / 2:
            before = len(self.rules)
            self._add(line, with_lead(own_lead, text if in_order else listed or text), lead)
            for rule in self.rules[before:]:
                rule.needs_heading = not (lead or own_lead)
            return
        for item in items:
            self._item(item, with_lead(lead, own_lead) if own_lead else lead)

    def _item(self, item: SyntaxTreeNode, lead: str) -> None:
        """An item keeps what is nested in it, unless it is only the label of a list of rules."""
        first = whole_text(item.children[:1])
        is_label = first.endswith((":", "：")) or (len(first.split()) <= 3 and not ends_sentence(first))
        if is_label and [child.type for child in item.children[:2]] in (["paragraph", kind] for kind in LIST_BLOCKS):
            self.read(item.children, lead)
        else:
            self._add(first_line(item), whole_text(item.children), lead)

    def _table(self, block: SyntaxTreeNode, lead: str) -> None:
        (_, header), *rows = cells = table_cells(block)
        uses = column_uses(header)
        if "text" in uses and set(uses) <= {"text", "when", "examples"} and all(all(row[:1]) for _, row in rows):
            found = table_entries([(str(line), row) for line, row in cells], ReadingChoices(), FileNotes())
            self.rules += (
                DocumentRule(int(at), with_lead(lead, one.get("text", "")), fields=one) for at, _, one in found
            )
            return
        above = ""
        for line, row in rows:
            row[0] = above = row[0] or above * any(row)
            parts = [labelled(heading, cell) for heading, cell in zip(header, row, strict=True) if cell]
            if parts:
                text = " ".join(part if ends_sentence(part) else f"{part}." for part in parts)
                self.rules.append(DocumentRule(line, with_lead(lead, text)))

    def _quotation(self, block: SyntaxTreeNode, text: str, lead: str, own_lead: str) -> None:
        """Code or a quotation goes with the words that introduce it."""
        if own_lead:
            self._add(first_line(block) - 1, with_lead(own_lead, text), lead)
        elif self.rules and not self.rules[-1].left_out:
            self.rules[-1].text += f"\n{text}"
        else:
            self.rules.append(DocumentRule(first_line(block), with_lead(lead, text), needs_heading=True))
