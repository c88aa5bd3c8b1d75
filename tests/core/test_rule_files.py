"""The files in which teams keep their rules: Markdown, tables and plain text. The samples are model-written."""

import io
import sys
from datetime import datetime
from pathlib import Path

import pytest
from openpyxl import Workbook

from lessonbook import InvalidInputError
from lessonbook.formats.choices import FileNotes, ReadingChoices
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


def test_a_rule_file_keeps_wrapped_bullets_whole_and_prohibitions_forbidding():
    lessons, _ = read("rules.mdc")
    assert [lesson["text"] for lesson in lessons] == [
        "Pin every provider to an exact version.",
        "A Terraform module's variables each need a description, except in throwaway sandboxes.",
        "Never do these: Commit the state file to git",
        "Never do these: Run apply from a laptop",
        "Save the plan with -out before applying.",
    ]
    assert lessons[0]["applies_when"] == "House rules for Terraform, files *.tf / Modules"


def test_a_style_guide_gives_whole_rules_under_their_sections():
    lessons = {lesson["text"]: lesson["applies_when"] for lesson in read("style-guide.md")[0]}
    assert lessons["On Instagram only: Emojis are fine."].endswith("/ Social media")
    assert "Words we avoid: Don't write: ticket. Write: your message." in lessons
    assert ["can never be returned" in text for text in lessons if "Gas cartridges" in text] == [True]
    assert [text.count("\n") for text in lessons if "Greeting" in text] == [4]
    assert not [text for text in lessons if "valued customer" in text or "Version 4" in text]


MARKDOWN = {
    "## Build\nRun the tests with:\n\n```sh\nmake test\n```\n": ["Run the tests with:\n```sh\nmake test\n```"],
    "## Build\n```\nmake\n```\n": ["Build:\n```\nmake\n```"],
    "- Name things well.\n\n  ```\n  - x = 1\n  ```\n- Be **brief**.": [
        "Name things well.\n```\n- x = 1\n```",
        "Be brief.",
    ],
    "## Don't\n### Git\n- Force-push to main": ["Don't: Force-push to main"],
    "**Avoid**\n\n- Long mails to clients\n- Jargon in a subject": [
        "Avoid: Long mails to clients",
        "Avoid: Jargon in a subject",
    ],
    "- In tests:\n  - Use pytest.\n  - Mock nothing.": ["In tests: Use pytest.", "In tests: Mock nothing."],
    "- Quote prices in EUR to all.\n  - Swiss ones get CHF.": ["Quote prices in EUR to all.\n- Swiss ones get CHF."],
    "Use tabs\nKeep `__init__` short\nSee [the wiki](https://example.org)": [
        "Use tabs",
        "Keep `__init__` short",
        "See the wiki (https://example.org)",
    ],
    "Use the active voice.\n\nBad: It was sent.\nGood: We sent it.": [
        "Use the active voice. Bad: It was sent. Good: We sent it."
    ],
    "Never do any of the following.\n\n- Push to main.": ["Never do any of the following. Push to main."],
    "We never do:\n\nDeploys on Fridays.\n\nSilent fixes.": [
        "We never do: Deploys on Fridays.",
        "We never do: Silent fixes.",
    ],
    "<details><summary>Never</summary>\n\n- Push to the main branch.\n\n</details>\n\nBe brief.": [
        "Never: Push to the main branch.",
        "Be brief.",
    ],
    "<rules>\n- Quote all prices in EUR.\n</rules>": ["Quote all prices in EUR."],
    "Never do these\nUse the any type": ["Never do these: Use the any type"],
    "##\xa0Off limits\n- Edit the lock file": ["Off limits: Edit the lock file"],
    "Do not name competitors\n- Keep it under 100 words.": ["Do not name competitors", "Keep it under 100 words."],
    "docker compose runs all of our local services\npnpm installs": [
        "docker compose runs all of our local services",
        "pnpm installs",
    ],
    "On X:\n- Use tags.\n\nOn Y:\n- But stay formal.": ["On X: Use tags.", "On Y: But stay formal."],
    "Promise no dates.\n\n❌ It comes on Friday.": ["Promise no dates.\n❌ It comes on Friday."],
    "| Rule | Owner |\n|-|-|\n| Use EUR. | Finance |": ["Rule: Use EUR. Owner: Finance."],
    "## Changelog\n- Last modified dates are in UTC.": ["Last modified dates are in UTC."],
    "Returns take ~~14~~ 30 days.\n## Old rules (no longer apply)\nWe fax.": ["Returns take 30 days."],
    "| Tier | Off |\n|-|-|\n| Gold | 5% |\n| | 9% |": ["Tier: Gold. Off: 5%.", "Tier: Gold. Off: 9%."],
    "Discounts below 10% need no approval.\n\nBe brief.": ["Discounts below 10% need no approval.", "Be brief."],
    "Sign with the name below.\n\n---\n\nBe brief.": ["Sign with the name below.", "Be brief."],
    "## Stack\n- React\n- Postgres": ["Stack: React; Postgres."],
    "## Rules\n1. Use EUR\n2. Use ISO dates": ["Use EUR", "Use ISO dates"],
    "| Rule | When |\n|---|---|\n| Use EUR. | invoices |": ["Use EUR."],
    "---\nalwaysApply: true\n---\n## SQL\n• Keywords are in capitals.": ["SQL: Keywords are in capitals."],
    "<!-- a note -->\n## Contents\n- [Tone](#tone)\n## Tone\n- [ ] Be warm and direct.": ["Be warm and direct."],
}


@pytest.mark.parametrize("markdown", MARKDOWN)
def test_markdown_keeps_its_meaning(markdown):
    assert texts("CLAUDE.md", markdown) == texts(".cursorrules", markdown.replace("\n", "\r\n")) == MARKDOWN[markdown]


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
    [("a.docx", b"PK\3\4", "word processor"), ("-", b"%PDF-1.7", "a PDF"), ("a.yaml", b"a: b", "configuration")],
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


def test_no_heading_vanishes_unlisted_and_endless_markup_is_refused():
    entries = file_entries(b"## Never use var\n## Write tests", "a.md", ReadingChoices(), FileNotes())
    assert [lesson["text"] for _, _, lesson in entries] == ["Never use var", "Write tests"]
    with pytest.raises(InvalidInputError, match="nested too deeply"):
        read("a.md", "*" * 2_000 + "a" + "*" * 2_000)
