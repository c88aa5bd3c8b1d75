"""The files in which teams keep their rules: Markdown, tables and plain text. The samples are model-written."""

import io
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from docx import Document
from openpyxl import Workbook

from lessonbook import InvalidInputError
from lessonbook.errors import LimitError
from lessonbook.formats.choices import FileNotes, ReadingChoices
from lessonbook.formats.files import MAX_OFFICE_MARKUP_BYTES
from lessonbook.formats.reading import file_entries

SAMPLES = Path(__file__).parents[1] / "samples"


def read(name, content=None, **choices):
    """The lessons that are not left out, and the notes."""
    data = (SAMPLES / name).read_bytes() if content is None else content
    notes = FileNotes()
    entries = file_entries(data.encode() if isinstance(data, str) else data, name, ReadingChoices(**choices), notes)
    return [lesson for _, _, lesson in entries if not lesson.get("left_out")], notes


def texts(*arguments, **choices):
    return [lesson["text"] for lesson in read(*arguments, **choices)[0]]


def pieces(*arguments, **choices):
    return [(lesson["applies_when"] or "", lesson["text"]) for lesson in read(*arguments, **choices)[0]]


def left_out(name, content=None):
    data = (SAMPLES / name).read_bytes() if content is None else content.encode()
    entries = file_entries(data, name, ReadingChoices(), FileNotes())
    return [(lesson["text"], lesson["left_out"]) for _, _, lesson in entries if lesson.get("left_out")]


WHOLE = [
    "Run the tests with:\n\n```sh\n# all of them\nmake test\n```",
    "Use the active voice.\n\nBad: It was sent.\nGood: We sent it.",
    "Never do any of the following.\n\n- Push to main.\n- Force-push.",
    "- Gas cartridges\n- Flares\n\nThese can never be returned.",
    "We never do:\n\nDeploys on Fridays.\n\nSilent fixes.",
    "<details><summary>Never</summary>\n\n- Push to the main branch.\n\n</details>",
    "Do not name competitors\n\n- Keep it under 100 words.",
    "Rules:\n\n- Use tags.\n\nExceptions:\n\n- Legal notices.",
    "1. Use EUR\n2. Use ISO dates",
    "- React\n- Postgres",
    "- Never do any of these:\n- Push to main.\n- Rewrite history.",
    "- [ ] Tag the release.\n- [ ] Then announce it.",
    "- If it is empty, ask:\n  - Which name?\n- Once that is known, begin.",
    "**Avoid**\n\n- Long mails\n- Jargon",
    "Returns take ~~14~~ 30 days. Keep `__init__` short, and see [the wiki](https://example.org).",
    "다음은 하지 마세요.\n\n- 강제 push",
    "Prices by tier:\n\n| Tier | Off |\n|-|-|\n| Gold | 5% |",
]
CUT = {
    "- Name things well.\n\n  ```\n  x = 1\n  ```\n- Be **brief**.\n- Be kind.": [
        ("", "Name things well.\n\n```\nx = 1\n```"),
        ("", "Be **brief**."),
        ("", "Be kind."),
    ],
    "---\n# Keys\n- Never commit one.\n\n---\n": [("Keys", "Never commit one.")],
    "# A\nNever do these:\n## B\n### C\n- Push.": [("A", "Never do these:\n\n**B / C**\n\n- Push.")],
    "## Don't\n### Git\n- Force-push to main": [("Don't / Git", "Force-push to main")],
    "**Avoid:**\n\n- Long mails.\n- Jargon.": [("Avoid", "Long mails."), ("Avoid", "Jargon.")],
    "# Jobs\nSome examples:\n## OK\nTeaching.\n# Pay\nMonthly.\n\n[a]: https://example.org": [
        ("Jobs", "Some examples:\n\n**OK**\n\nTeaching."),
        ("Pay", "Monthly."),
    ],
    "Tests\n- Use pytest.\n\nNaming\n- Be short.": [("", "Tests\n\n- Use pytest."), ("", "Naming\n\n- Be short.")],
    "##\xa0Off limits\n• Edit the lock file": [("Off limits", "Edit the lock file")],
    "| Tier | Off |\n|-|-|\n| Gold | 5% |\n| | 9% |": [("", "Tier: Gold. Off: 5%."), ("", "Tier: Gold. Off: 9%.")],
    "# A\n| Rule | When |\n|---|---|\n| Use EUR. | invoices |": [("A / invoices", "Use EUR.")],
    "Sign with the name below.\n\n---\n\nBe brief.": [("", "Sign with the name below."), ("", "Be brief.")],
    "# Names\nBe short.\n## Bad\n```\nlong_name\n```": [("Names", "Be short.\n\n**Bad**\n\n```\nlong_name\n```")],
    "<!--\n# No\n- a note -->\n## Contents\n- [Tone](#tone)\n## Tone\n- Be warm.": [("Tone", "Be warm.")],
}


@pytest.mark.parametrize("markdown", [*WHOLE, *CUT])
def test_markdown_is_cut_only_where_its_structure_makes_that_safe(markdown):
    expected = CUT.get(markdown, [("", markdown)])

    assert pieces("CLAUDE.md", markdown) == pieces(".cursorrules", markdown.replace("\n", "\r\n")) == expected


def test_a_list_too_long_for_one_lesson_has_its_paragraph_before_each_part():
    steps = [f"{number}. Tighten bolt {number} of the frame to the torque on its label." for number in range(1, 200)]

    parts = texts("a.md", "Only on the tandem:\n\n" + "\n".join(steps))

    assert len(parts) > 1 and all(part.startswith("Only on the tandem:\n") for part in parts)
    assert [line for part in parts for line in part.split("\n")[1:]] == steps


def test_a_list_nested_ten_deep_loses_nothing():
    nested = "\n".join(f"{'  ' * depth}- Level {depth}" for depth in range(12))

    assert texts("a.md", f"{nested}\n# More\n- The last rule.") == [nested, "The last rule."]


def test_a_rule_file_keeps_its_front_matter_and_its_headings():
    assert pieces("rules.mdc")[0] == (
        "House rules for Terraform, files *.tf / Terraform / Modules",
        "Pin every provider to an exact version.",
    )


def test_the_samples_of_documents_keep_their_meaning():
    assert [text.count("\n- ") for text in texts("sources/style-samples.md")] == [2, 1, 3]
    assert len(texts("sources/forty-bullets.md")) == 40
    lead_ins = pieces("sources/lead-ins.md")
    assert [when for when, text in lead_ins if "Offer a replacement" in text] == ["Support style guide / Apologies"]
    assert ("Support style guide / Email archive", "Keep customer emails for 7 years.") in lead_ins
    [procedure] = texts("sources/procedure.md")
    assert procedure == (SAMPLES / "sources/procedure.md").read_text().partition("\n\n")[2].strip()
    assert texts("sources/paths-and-pipes.md")[0].count(r"\\files\team\_drafts") == 1
    assert "`grep ERROR app.log | wc -l` before you open a ticket" in texts("sources/paths-and-pipes.md")[-1]
    assert texts("a.md", "| Task | Do |\n|-|-|\n| Count | Run `a | b` or c \\| d |") == [
        "Task: Count. Do: Run `a | b` or c | d."
    ]


def test_the_samples_of_tables_keep_what_gives_a_row_its_meaning():
    asked = "Question: May guests use the gym? Answer: No."
    assert (texts("sources/faq.csv")[0], len(texts("sources/faq.csv"))) == (asked, 4)
    assert texts("sources/faq.csv", columns={"Answer": "text"})[0] == "Question: May guests use the gym? No."
    assert texts("a.csv", "No.,Kunde,Regel\n1,Acme,12% Rabatt.") == ["Kunde: Acme. 12% Rabatt."]
    assert texts("a.csv", "Item,Price\nPoster,18.50\nFlyer,3")[0] == "Item: Poster. Price: 18.50."
    for name in ("merged.xlsx", "sheets.xlsx"):
        topics = [when for when, _ in pieces(f"sources/{name}")]
        assert Counter(topics) == dict.fromkeys(["Invoices", "Customer emails", "Social media", "Code", "Reports"], 8)
    assert (
        texts("sources/struck-out.xlsx") == ["Invoices are in EUR."] and len(left_out("sources/struck-out.xlsx")) == 2
    )
    assert [text.partition("Definition: ")[2] for text in texts("sources/number-formats.xlsx")] == [
        *("19%.", "5%.", "35.00 €.", "02134.", "2027-03-31 17:00."),
    ]


def workbook_of(*rows, prepare=lambda sheet: None):
    workbook, saved = Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    prepare(workbook.active)
    workbook.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (-1234.5, "[$€-407] #,##0.00;[Red]-[$€-407] #,##0.00", "-€ 1,234.50"),
        (2.5, "_($* #,##0_);_($* (#,##0)", "$3"),
        (0.1 + 0.2, "General", "0.3"),
        (0.25, "# ?/?", None),
        (5551234, "000-0000", None),
        (1500, "#,##0,", None),
        (datetime(2027, 3, 1), "mmmm yyyy", None),
    ],
)
def test_a_cell_reads_as_the_sheet_shows_it_or_is_flagged(value, number_format, shown):
    data = workbook_of(["Rule"], [value], prepare=lambda sheet: setattr(sheet["A2"], "number_format", number_format))

    [lesson], notes = read("a.xlsx", data)

    assert (lesson["text"], notes.warnings) == (shown, []) if shown else "cell A2 is read as" in notes.warnings[0]


def test_a_formula_without_a_result_is_flagged():
    assert "no saved result" in read("a.xlsx", workbook_of(["Rule", "When"], ["Use EUR.", "=A2"]))[1].warnings[0]


def test_a_word_file_is_read_as_a_document(monkeypatch):
    document, saved = Document(), io.BytesIO()
    document.add_heading("Handbook", 0)
    document.add_heading("Never", 1)
    for text, style in (("Blame the courier", "List Bullet"), ("Not even in jest", "List Bullet 2")):
        document.add_paragraph(text, style)
    document.add_paragraph("Promise ", "List Bullet").add_run("nothing but ").font.strike = True
    document.paragraphs[-1].add_run("a date")
    document.add_heading("Refunds", 1)
    for text, style in (("Do this:", None), ("Find the order", "List Number"), ("Pay", "List Number")):
        document.add_paragraph(text, style)
    document.add_heading("Fees", 1)
    table = document.add_table(3, 2)
    for cell, text in zip(table._cells, ["Item", "Fee", "Keys", "18 euros", "", "22 at night"], strict=True):
        cell.text = text
    for cell in table.rows[0].cells:
        cell.paragraphs[0].runs[0].bold = True
    table.cell(1, 0).merge(table.cell(2, 0))
    document.add_heading("Hours", 1)
    for cell, text in zip(document.add_table(2, 2)._cells, ["Monday", "9", "Friday", "10"], strict=True):
        cell.text = text
    document.save(saved)

    assert pieces("a.docx", saved.getvalue()) == [
        ("Handbook / Never", "- Blame the courier\n   - Not even in jest\n- Promise a date"),
        ("Handbook / Refunds", "Do this:\n\n1. Find the order\n2. Pay"),
        ("Handbook / Fees", "Item: Keys. Fee: 18 euros."),
        ("Handbook / Fees", "Item: Keys. Fee: 22 at night."),
        ("Handbook / Hours", "Monday | 9\nFriday | 10"),
    ]
    assert read("a.docx", saved.getvalue())[1].warnings == ["Not read: hidden and struck-out words (1)."]
    with pytest.raises(InvalidInputError, match="This Word file cannot be read"):
        read("a.docx", b"PK\3\4")
    monkeypatch.setitem(sys.modules, "docx", None)
    with pytest.raises(InvalidInputError, match="needs python-docx"):
        read("a.docx", saved.getvalue())


def test_other_assistants_memories_are_private_lessons():
    lessons = [*read("sources/memories-claude.json")[0], *read("sources/memories-mem0.json")[0]]

    assert [(lesson["text"], lesson["audience"]) for lesson in lessons] == [
        ("Sam keeps the books for a small bakery.", "private"),
        ("Sam wants temperatures in Celsius.", "private"),
        ("Does not eat shellfish", "private"),
    ]
    assert texts("a.json", '{"results": [{"memory": "Likes tea"}, {"memory": "Has a cat"}]}') == [
        "Likes tea",
        "Has a cat",
    ]


def test_a_file_past_a_limit_is_refused_before_it_is_read():
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * (MAX_OFFICE_MARKUP_BYTES + 1))
    far = workbook_of(["Rule"], prepare=lambda sheet: sheet.cell(1_000_000, 9, "x"))
    files = {
        "a.md": "| a | b |\n" * 40_000,
        "a.csv": "text\n" + "a\n" * 50_000,
        "a.docx": packed.getvalue(),
        "a.xlsx": far,
    }

    for name, content in files.items():
        with pytest.raises(LimitError, match="The limit"):
            read(name, content)


def test_bullets_and_numbers_are_no_part_of_a_lesson_in_any_format():
    files = {
        "a.txt": "1. Use EUR.\n2) Be brief.",
        "b.txt": "- Use EUR.\n• Be brief.",
        "a.md": "* Use EUR.\n* Be brief.",
    }
    files["a.csv"] = "text\n1. Use EUR.\n2. Be brief."
    assert {tuple(texts(name, content)) for name, content in files.items()} == {("Use EUR.", "Be brief.")}
    whole = ["1. Mai ist ein Feiertag.", "-5 degrees is the limit."]
    assert texts("a.txt", "\n".join(whole)) == whole


def test_plain_text_is_a_lesson_per_line_and_warns_of_a_line_that_runs_on():
    assert (len(texts("memories.txt")), read("memories.txt")[1].warnings) == (6, [])
    assert len(texts("wrapped.txt")) == 3 and "Line 1 seems to run on" in read("wrapped.txt")[1].warnings[0]
    assert [text.split()[-3:] for text in texts("wrapped.txt", layout="paragraphs")] == [
        ["full", "card", "number."],
        ["are", "ISO", "8601."],
    ]


def test_glossaries_and_termbases_keep_each_cell_with_its_heading():
    assert texts("glossary.csv")[0] == (
        "Term: Harbour. Definition: Our customer billing portal. Do not use: Billing Hub, PayCentre."
    )
    assert texts("terms.csv", "ID;en-GB;de-DE;Status\n7;invoice;Rechnung;approved") == [
        "En-GB: invoice. De-DE: Rechnung. Status: approved."
    ]


def test_the_forms_own_labels_are_headings():
    content = "Lesson,When it applies,Prompts that need it,Only for certain models,Who gets it\nA,b,c,d,Only me"
    [lesson], notes = read("a.csv", content)
    assert [use for _, use in notes.columns] == ["text", "when", "examples", "models", "audience"]
    assert lesson["audience"] == "private"


def test_a_column_that_is_not_used_is_named():
    assert texts("numbered-header.csv") == ["Use EUR.", "Use ISO dates."]
    assert read("numbered-header.csv")[1].warnings == ["Columns that are not used: “Lesson #”."]


def test_a_table_without_a_header_is_refused_until_its_columns_are_named():
    with pytest.raises(InvalidInputError, match="Add a header row"):
        read("headerless.csv")
    assert len(texts("headerless.csv", headless=True, columns={"1": "text", "2": "when"})) == 4
    assert texts("a.csv", "Thema;Vorgabe\nGeld;In EUR, nie USD", columns={"vorgabe": "text"}) == ["In EUR, nie USD"]
    with pytest.raises(InvalidInputError, match="There is no column 'Regel'"):
        read("headerless.csv", columns={"Regel": "text"})


def test_a_second_table_has_its_own_header():
    pairs = [(lesson["text"], lesson["applies_when"]) for lesson in read("two-tables.csv")[0]]
    assert pairs == [("Use EUR.", "invoices"), ("Use ISO.", "dates")]


def test_both_kinds_of_trigger_count():
    assert read("trigger-and-triggers.jsonl")[0][0]["triggers"] == ["Make an invoice", "Bill them"]


def test_the_encoding_is_named_and_can_be_overruled():
    assert "złotych" in texts("cp1250-pl.csv")[0] and "金額" in texts("shift-jis.csv")[0]
    assert read("macroman.csv")[1].encoding == "Windows-1252"
    assert "Grüße" in texts("macroman.csv", encoding="mac-roman")[0]
    assert texts("a.txt", "BMW parts are quoted net.") == ["BMW parts are quoted net."]
    assert texts("a.txt", "Be brief.\n" * 30_000 + "Say café.")[-1] == "Say café."
    for encoding, cause in (("klingon", "no encoding"), ("base64", "no encoding"), ("utf-8", "line 2")):
        with pytest.raises(InvalidInputError, match=cause):
            read("macroman.csv", encoding=encoding)


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [("a.odt", b"PK\3\4", "word processor"), ("-", b"%PDF-1.7", "a PDF"), ("a.yaml", b"a: b", "configuration")],
)
def test_another_kind_of_file_is_refused_by_name(name, data, kind):
    with pytest.raises(InvalidInputError, match=f"{kind}.*Save it as"):
        read(name, data)


def test_a_workbook_is_read_where_openpyxl_is_present(monkeypatch):
    workbook, saved = Workbook(), io.BytesIO()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Rules")
    for row in (["House rules"], [], ["Rule", "Always", "Last day"], ["Use EUR.", True, datetime(2030, 1, 31)], [30.0]):
        sheet.append(row)
    sheet["A5"].number_format, sheet["A5"].value = "0.0%", 0.025
    workbook.save(saved)

    (first, second), notes = read("a.xlsx", saved.getvalue())

    assert (first["text"], first["always"], first["until"], second["text"]) == ("Use EUR.", True, "2030-01-31", "2.5%")
    assert "“Sheet” is not used" in notes.warnings[0]
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InvalidInputError, match="save the sheet as CSV"):
        read("a.xlsx", saved.getvalue())


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_a_sentence_with_commas_is_no_glossarys_header(name):
    lines = ["Avoid, where possible, the passive voice.", "We speak English, German, French and Polish.", "Be brief."]
    assert texts(name, "\n\n".join(["text", *lines] if name == "a.csv" else lines)) == lines


def test_a_title_of_two_cells_hides_no_header_and_avoid_is_no_id():
    assert texts("a.csv", "Team rules,Finance\nLesson,Notes\nUse EUR.,x") == ["Use EUR."]
    assert texts("a.csv", "Term ID,Avoid,Use instead\n1,utilise,use") == ["Avoid: utilise. Use instead: use."]


def test_nothing_vanishes_unlisted_and_endless_nesting_is_refused():
    listed = left_out("a.md", "<!-- draft -->\n\n@docs/a.md\n## Never use var\n## Logo\n![logo](a.png)")
    assert [text for text, _ in listed] == ["<!-- draft -->", "@docs/a.md", "Never use var", "![logo](a.png)"]
    with pytest.raises(InvalidInputError, match="nested too deeply"):
        read("a.md", "> " * 2_000 + "a")
