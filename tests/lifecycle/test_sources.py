"""Lessons follow the file that they came from."""

import json
import shutil
from pathlib import Path

import pytest

from lessonbook.app.agents.briefing import opening_lessons
from lessonbook.app.conflicts.settling import settle_pair
from lessonbook.app.injection.candidates import InjectionRequest
from lessonbook.app.lessons.browse import browse_lessons
from lessonbook.app.lessons.curate import delete_lesson
from lessonbook.app.session import Session
from lessonbook.app.sources.identity import list_sources
from lessonbook.app.sources.import_rows import ImportChoices
from lessonbook.app.sources.import_undo import past_imports, undo_import
from lessonbook.app.sources.importing import import_data
from lessonbook.cli.main import main
from lessonbook.errors import ConflictError, InvalidInputError
from lessonbook.formats.choices import FileNotes
from lessonbook.matching.rendering import render_block
from lessonbook.records.actors import OWNER
from tests.support.interfaces import ADMIN, ANN, BOB, OTHER_ADMIN, Office, ScriptedModels, run_jobs

SOURCES = Path(__file__).parents[1] / "samples" / "sources"
V1 = "# Desk\n## Fees\n- Keys cost 18 euros.\n- Parking is free.\n## Hours\n- We open at nine.\n- We close at five.\n"
V2 = "# Desk\n## Fees\n- Keys cost 22 euros.\n## Hours\n- We open at nine.\n- We close at five.\n- Sundays are off.\n"


def bring(office, text, name="desk.md", by=ANN, shared=False, dry_run=False, **choices):
    data = text if isinstance(text, bytes) else text.encode()
    return import_data(office.context, data, name, by, shared=shared, dry_run=dry_run, choices=ImportChoices(**choices))


def book(office):
    return sorted((one.when, one.text) for one in office.book.lessons() if one.status == "active")


def saying(office, words):
    return next(one for one in office.book.lessons() if words in one.text)


def outcomes(report):
    return [(row.outcome, row.text) for row in report.rows if row.outcome != "known"]


def run(office, capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["--db", office.target, *map(str, arguments)])
    out, errors = capsys.readouterr()
    assert not ended.value.code, errors
    return out


def test_a_new_version_is_shown_applied_and_undone(either_office):
    office = either_office
    bring(office, V1)
    run_jobs(office.context, ScriptedModels())
    office.book.report_outcome(office.book.inject_for("We open at nine?", "alpha", user=ANN.id), True)
    before, opening, keys = book(office), saying(office, "nine"), saying(office, "Keys")

    preview = bring(office, V2, dry_run=True)
    assert outcomes(preview) == [
        ("changed", "Keys cost 22 euros."),
        ("new", "Sundays are off."),
        ("removed", "Parking is free."),
    ]
    assert (preview.rows[0].was, book(office)) == ("Keys cost 18 euros.", before)

    first, report = past_imports(office.context, ANN)[0], bring(office, V2)
    assert [text for _, text in book(office)] == [
        *("Keys cost 22 euros.", "Sundays are off.", "We close at five.", "We open at nine."),
    ]
    assert saying(office, "nine") == opening and opening.ups and opening.examples
    assert (
        saying(office, "Keys").id == keys.id and bring(office, V2).summary == "Imported nothing new; 4 already there."
    )

    with pytest.raises(ConflictError, match="Undo that import first"):
        undo_import(office.context, ANN, first.id)
    assert "Put back as before: 2" in undo_import(office.context, ANN, report.undo)
    assert book(office) == before and outcomes(bring(office, V2, dry_run=True)) == outcomes(preview)


@pytest.mark.parametrize("sample", ["revised-guide", "reimport"])
def test_after_a_revised_sample_the_book_equals_it(office, tmp_path, capsys, sample):
    [first], [second] = ((SOURCES / sample / version).iterdir() for version in ("v1", "v2"))
    run(office, capsys, "import", shutil.copy(first, tmp_path), "--shared")

    assert "It is a new version of" in run(office, capsys, "import", shutil.copy(second, tmp_path))

    expected = bring(office, second.read_text(), "other.md", dry_run=True, source="").rows
    assert book(office) == sorted((row.when, row.text) for row in expected)
    assert all(one.audience == "everyone" for one in office.book.lessons())


def test_a_file_from_another_place_with_only_its_name_and_title_in_common_is_a_question(office, capsys):
    run(office, capsys, "import", SOURCES / "reimport/v1/RULES.md", "--shared")
    with pytest.raises(AssertionError, match=r"may be a new version of the source RULES.*--source"):
        run(office, capsys, "import", SOURCES / "reimport/v2/RULES.md")

    run(office, capsys, "import", SOURCES / "reimport/v2/RULES.md", "--source", "RULES.md")

    assert [text for _, text in book(office)] == [
        "Functions are at most 60 lines long.",
        "Gradle is the only build tool.",
    ]


def test_another_file_of_the_same_name_is_another_source(office, tmp_path, capsys):
    for folder in ("shop", "blog"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "CLAUDE.md").write_text(f"# CLAUDE.md\n- Deploy the {folder} on Mondays.")
        run(office, capsys, "import", tmp_path / folder / "CLAUDE.md", "--shared")
    (tmp_path / "shop" / "CLAUDE.md").write_text("- Use tabs.")
    run(office, capsys, "import", tmp_path / "shop" / "CLAUDE.md")

    assert [text for _, text in book(office)] == ["Use tabs.", "Deploy the blog on Mondays."]


def test_a_renamed_file_is_followed_by_any_admin_and_by_nobody_else(office):
    bring(office, V1, by=ADMIN, shared=True)

    assert bring(office, V2, "desk-2027.md", by=BOB, dry_run=True).source == ""
    with pytest.raises(InvalidInputError, match=r"may be a new version of the source desk\.md"):
        bring(office, V1.replace("free", "extra"), "desk-2027.md", by=OTHER_ADMIN)
    assert bring(office, V2, "desk-2027.md", by=OTHER_ADMIN, source="desk.md").removed == 1

    assert office.gets(BOB, "Are Sundays off?") == ["Sundays are off."]
    assert [(one.name, one.lessons, one.followable) for one in list_sources(office.context, BOB)] == [
        ("desk-2027.md", 4, False)
    ]


def test_a_private_source_is_seen_by_nobody_else(office):
    bring(office, V1, "my-diagnosis.md")
    office.approve(office.propose(saying(office, "nine")))

    assert list_sources(office.context, ADMIN) == list_sources(office.context, BOB) == []


def test_an_edited_lesson_is_a_question(office):
    bring(office, V1)
    office.edit(saying(office, "Keys"), text="Keys cost 20 euros.")
    office.edit(saying(office, "Parking"), when="visitors")
    assert bring(office, V1).summary == "Imported nothing new; 4 already there."

    asked = [row for row in bring(office, V2).rows if row.outcome == "kept"]
    assert [row.was for row in asked] == ["Keys cost 20 euros.", ""] and "edited" in asked[0].why
    assert {"Keys cost 20 euros.", "Parking is free."} <= {text for _, text in book(office)}

    again = [row.number for row in bring(office, V2, dry_run=True).rows if row.outcome == "kept"]
    report = bring(office, V2, rows={number: {"use": True} for number in again})
    assert outcomes(report) == [("changed", "Keys cost 22 euros."), ("removed", "Parking is free.")]


def test_what_was_unticked_deleted_split_or_joined_stays_so(office):
    rows = {2: {"use": False}, 4: {"join": True}, 1: {"texts": ["Keys cost 18.", "That is in euros."]}}
    bring(office, V1 + "- Be kind.\n", rows=rows)
    delete_lesson(office.context, ANN, saying(office, "kind").id)
    before = book(office)
    assert [text for _, text in before] == ["Keys cost 18.", "That is in euros.", "We open at nine.\nWe close at five."]

    report = bring(office, V1 + "- Be kind.\n")

    assert book(office) == before
    assert outcomes(report) == [("left_out", "Parking is free."), ("left_out", "Be kind.")]
    report = bring(office, V1 + "- Be kind.\n", rows={2: {"use": True}, 4: {"join": False}, 5: {"use": True}})
    assert len(book(office)) == 6


def test_an_unticked_change_or_removal_keeps_the_lesson_for_good(office):
    bring(office, V1)
    rows = {row.number: {"use": False} for row in bring(office, V2, dry_run=True).rows if row.needs_a_look}

    bring(office, V2, rows=rows)

    assert outcomes(bring(office, V2)) == []
    assert {"Keys cost 18 euros.", "Parking is free."} <= {text for _, text in book(office)}


def test_the_same_words_hold_in_each_of_their_scopes(office):
    for name in ("same-words.md", "same-words.csv"):
        bring(office, (SOURCES / name).read_bytes(), name)
    office.teach("Use emoji.", "")
    bring(office, "# Don't\n- Use emoji.")

    assert len(book(office)) == 3 + 4 + 2
    text = office.book.inject_for("Photo ID for lost keys and a parcel collection", "alpha", user=ANN.id).text
    assert text.count("Ask for photo ID first.") == 2
    assert office.approve(office.propose(saying(office, "photo ID"))).status == "active"


def test_every_heading_reaches_the_model_once(office):
    bring(office, (SOURCES / "always-nested.mdc").read_bytes(), "always-nested.mdc")

    text = office.book.inject_for("Hello there, what is the time?", "alpha", user=ANN.id).text

    assert "- For 개발 규칙 / 하지 말아야 할 것 / Git: \n  - main 브랜치에 바로 push 하기\n  - 공유" in text
    assert "하지 말아야 할 것" in office.export(ANN, "md")


def test_a_long_heading_leaves_room_for_all_its_rules(office):
    bring(office, (SOURCES / "long-headings.mdc").read_bytes(), "long-headings.mdc")

    lessons, without_room = opening_lessons(Session(office.context), InjectionRequest("", "", ANN), 9_000)
    text = render_block(lessons, ())

    assert (text.count(" service uses "), text.count("Prefixes of Error Codes"), without_room) == (48, 1, 0)


def test_the_command_follows_includes_inside_the_folder_only(office, tmp_path, capsys):
    folder = shutil.copytree(SOURCES / "includes", tmp_path / "project")
    (tmp_path / "outside.md").write_text("- A secret.")
    (folder / "link.md").symlink_to(tmp_path / "outside.md")
    (folder / "AGENTS.md").write_text(
        (folder / "AGENTS.md").read_text() + "\n# More\n@CLAUDE.md\n# Out\n@../outside.md"
    )

    for path in (folder / "CLAUDE.md", folder):
        rows = json.loads(run(office, capsys, "import", path, "--dry-run", "--json"))["rows"]
        assert [(row["outcome"], row["text"]) for row in rows] == [
            ("new", "Run `just check` before each commit."),
            ("left_out", "@../outside.md"),
            ("new", "Table names are singular."),
        ]
        assert rows[-1]["place"] == "docs/sql.md, line 3"


@pytest.mark.parametrize("format", ["csv", "md", "jsonl"])
def test_an_edited_export_updates_its_lessons(office, format):
    euro, font = office.teach(), office.teach("Use Arial.", "Format this")
    run_jobs(office.context, ScriptedModels())
    office.teach("Be brief.", "", always=True, when="answers")
    exported = office.export(ANN, format)
    assert outcomes(bring(office, exported, f"lessons.{format}")) == []
    office.edit(font, text="Use Georgia.")

    edited = exported.replace("in EUR", "in CHF").replace("Arial", "Verdana")
    report = bring(office, edited, f"lessons.{format}")

    assert sorted(outcomes(report)) == [("changed", "Invoices are in CHF."), ("kept", "Use Verdana.")]
    assert (office.now(euro).text, office.now(font).text, len(book(office))) == (
        "Invoices are in CHF.",
        "Use Georgia.",
        3,
    )
    assert bring(office, edited.replace("in CHF", "in GBP"), f"lessons.{format}", by=BOB).changed == 0
    undo_import(office.context, ANN, report.undo)
    assert office.now(euro).text == euro.text


def test_a_source_lists_its_lessons_by_heading(either_office):
    bring(either_office, V1)
    either_office.teach()
    source = bring(either_office, V1.replace("## Hours", "- Towels are extra.\n## Hours")).source

    listed = browse_lessons(either_office.context, ANN, "all", "", "oldest", 0, source).lessons

    assert [view.lesson.when for view in listed] == ["Desk / Fees"] * 3 + ["Desk / Hours"] * 2


def test_a_store_that_was_restored_from_an_export_follows_its_files_again(office, tmp_path):
    bring(office, V1)
    restored = Office(tmp_path / "restored.db")
    with restored.exits:
        bring(restored, office.export(ANN), "all.jsonl")
        bring(restored, V1)

        assert (bring(restored, V2).removed, len(book(restored))) == (1, 4)


def test_a_new_title_brings_back_nothing_that_was_unticked_deleted_or_replaced(office):
    bring(office, V1, rows={2: {"use": False}})
    delete_lesson(office.context, ANN, saying(office, "nine").id)
    settle_pair(office.context, ANN, office.teach("Keys cost 22.", "").id, saying(office, "18").id, "replace")

    bring(office, V1.replace("# Desk", "# Desk 2027"))

    assert book(office) == [("", "Keys cost 22."), ("Desk 2027 / Hours", "We close at five.")]


@pytest.mark.parametrize("row", ["The fee is 7 euros.,bob,", "The fee is 7 euros.,,group:sales"])
def test_a_lesson_never_gets_the_words_of_a_row_for_other_readers(office, row):
    head = "text,user,audience\nBe brief.,,\n"
    bring(office, f"{head}The fee is 5 euros.,cat,", "fees.csv", OWNER, shared=True)

    report = bring(office, head + row, "fees.csv", OWNER, shared=True)

    assert outcomes(report) == [("new", "The fee is 7 euros."), ("removed", "The fee is 5 euros.")]


def test_a_rule_of_two_files_stays_until_both_have_dropped_it(office):
    both, first, second = "Ask for photo ID.\n", "Be brief.\nBe kind.", "Use EUR.\nUse tabs."
    for name, text in (("a.txt", both + first), ("b.txt", both + second), ("a.txt", first)):
        bring(office, text, name)
    assert ("", both.strip()) in book(office)

    assert bring(office, second, "b.txt").removed == 1


def test_a_row_that_changes_into_another_lessons_words_is_that_lesson(office):
    bring(office, "Keys cost 18 euros.\nKeys cost 19 euros.\nBe brief.", "a.txt")
    office.teach("Keys cost 22 euros.", "")

    bring(office, "Keys cost 22 euros.\nBe brief.", "a.txt")

    assert book(office) == [("", "Be brief."), ("", "Keys cost 22 euros.")]


def test_a_members_new_version_of_a_shared_lesson_waits_for_review(office):
    bring(office, V1)
    office.approve(office.propose(saying(office, "Keys")))

    assert bring(office, V2).waiting == 1 and office.gets(BOB, "What do keys cost?") == ["Keys cost 18 euros."]


def test_an_edited_lesson_is_still_a_question_under_a_new_heading(office):
    bring(office, V1)
    office.edit(saying(office, "Keys"), text="Keys cost 20 euros.")

    report = bring(office, V1.replace("Fees", "Fees and fines").replace("18", "22"))

    assert outcomes(report) == [("kept", "Keys cost 22 euros."), ("changed", "Parking is free.")]


def test_an_export_says_that_it_changes_no_status(office):
    office.teach()
    notes, edited = FileNotes(), office.export(ANN, "csv").replace("active", "paused")

    import_data(office.context, edited.encode(), "lessons.csv", ANN, notes=notes)

    assert "nor its status" in notes.warnings[0]
