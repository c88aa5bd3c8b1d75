"""An import's preview, the choices made on it, its undoing, and the way back out as Markdown."""

import json
from pathlib import Path

import pytest
from errlore.lessons.graduation import is_quarantined

from lessonbook import InvalidInputError, NotFoundError
from lessonbook.app.conflicts.settling import settle_pair
from lessonbook.app.sources.import_rows import ImportChoices, KnownNames
from lessonbook.app.sources.import_undo import past_imports, undo_import
from lessonbook.app.sources.importing import import_data
from lessonbook.formats.choices import FileNotes
from lessonbook.formats.errlore import errlore_entries
from lessonbook.records.actors import OWNER
from lessonbook.tasks.distilling import distil_rules
from tests.support.interfaces import ADMIN, ANN, BOB, CHF, EUR, ScriptedModels, run_jobs

SAMPLES = Path(__file__).parents[1] / "samples"
FEEDBACK_CSV = (
    "id,user_id,chat_id,model_id,sibling_model_ids,rating,reason,comment,created_at,updated_at\n"
    'f1,ann,c1,alpha,,-1,too_verbose,"Be brief, please",1700000000,1700000000\nf2,bob,c2,alpha,,1,,,1700000000,0'
)


def bring(office, name, content=None, by=ANN, choices=None, **options):
    data = (SAMPLES / name).read_bytes() if content is None else content.encode()
    return import_data(office.context, data, name, by, choices=ImportChoices(**choices or {}), **options)


def stored(office):
    return [lesson.text for lesson in office.book.lessons()]


def test_the_preview_lists_what_is_then_stored(either_office):
    office = either_office
    preview = bring(office, "style-guide.md", dry_run=True)
    assert (stored(office), preview.undo) == ([], "")
    assert "have not been compared" in preview.comparing

    assert bring(office, "style-guide.md").rows == preview.rows

    assert stored(office) == [row.text for row in preview.rows if row.outcome == "new"]
    run_jobs(office.context, models := ScriptedModels(lambda question: ""))
    assert len(models.prompts) == preview.model_calls == len(stored(office))


def test_rows_are_unticked_ticked_edited_and_split(office):
    rows = {1: {"use": False}, 2: {"texts": ["Be brief.", "Be warm."], "when": "mail"}, 3: {"use": True}}
    report = bring(office, "a.md", "- Use tabs.\n- Be brief and warm.\n## Never use var", choices={"rows": rows})
    assert (stored(office), report.left_out) == (["Be brief.", "Be warm.", "Never use var"], 1)
    assert office.book.lessons()[1].when == "mail"


def test_the_same_rules_from_a_list_and_a_sheet_are_not_doubled(office):
    bring(office, "a.md", f"# Money\n- {EUR}\n- Quotes hold for a month.")
    assert bring(office, "a.csv", f"Rule,When\n{EUR},money\nQuotes hold for a month,Money").known == 2


def test_models_and_groups_go_by_their_shown_names_and_unknown_ones_are_reported(office):
    names, notes = KnownNames({"llama3:8b": "Llama3"}, {"sales": "Finance"}), FileNotes()
    [row] = bring(office, "models-commas.csv", names=names, notes=notes).rows
    assert row.models == ("gpt-x", "llama3:8b") and ["gpt-x" in warning for warning in notes.warnings] == [True]
    [row] = bring(office, "singular.csv", by=ADMIN, shared=True, names=names).rows
    assert (row.audience, row.models) == ("group:sales", ("gpt-x",))
    [row] = bring(office, "singular.csv", by=OWNER, shared=True, dry_run=True, notes=notes, choices={"source": ""}).rows
    assert row.audience == "group:finance" and "No group is known as “finance”" in notes.warnings[-1]


def test_a_private_row_is_never_shared(office):
    assert "names no owner" in bring(office, "private-no-owner.csv", by=OWNER, shared=True).rows[0].why
    bring(office, "private-no-owner.csv", by=ADMIN, shared=True)
    bring(office, "private-no-owner.csv", by=OWNER, shared=True, choices={"owner": "ann"})
    for by in (ADMIN, OWNER):
        bring(office, "host-memories.json", by=by, shared=True)
    assert sorted((one.user, one.shared) for one in office.book.lessons()) == [
        (user, False) for user in ("ann", "root", "root", "u1")
    ]


def test_importing_again_fills_blank_fields_only_when_asked_and_that_is_undone_too(either_office):
    office, sheet = either_office, f"text,when,examples\n{EUR},billing,Charge them"
    lesson = office.teach(EUR)
    assert (bring(office, "a.csv", sheet).fillable, office.now(lesson).examples) == (1, ())

    report = bring(office, "a.csv", sheet, choices={"fill": True})

    assert (office.now(lesson).when, office.now(lesson).examples) == ("billing", ("Charge them",))
    undo_import(office.context, ANN, report.undo)
    assert (office.now(lesson).when, office.now(lesson).examples) == ("", ())


def test_an_import_is_undone_in_one_step_and_what_was_used_or_edited_can_be_restored(either_office):
    office = either_office
    office.teach("Be brief.", "")
    report = bring(office, "a.csv", f"text,trigger\nBe brief.,zanzibar\n{EUR},\nUse tabs.,\nSign as kestrel.,")
    run_jobs(office.context)
    office.edit(next(one for one in office.book.lessons() if "tabs" in one.text), text="Use spaces.")
    with pytest.raises(NotFoundError):
        undo_import(office.context, BOB, report.undo)

    summary = undo_import(office.context, ANN, report.undo)

    assert summary == "Undone: 3 lessons removed. Of those, used or changed since, and so kept under Deleted: 1."
    assert (stored(office), past_imports(office.context, ANN)) == (["Be brief."], [])
    assert [word in office.everything() for word in ("Use spaces", "kestrel", "zanzibar")] == [True, False, False]


def test_the_hosts_feedback_counts_once_in_either_format_and_is_undone(either_office):
    office = either_office
    report = bring(office, "feedback.csv", FEEDBACK_CSV, ADMIN)
    assert (report.added["ratings"], stored(office), office.book.trust()[0].count) == (2, ["Be brief, please"], 2)
    item = {"id": "f2", "user_id": "bob", "data": {"rating": 1, "model_id": "alpha"}, "meta": {"message_id": "m"}}
    assert not bring(office, "feedback.json", json.dumps([item]), ADMIN).added

    undo_import(office.context, ADMIN, report.undo)

    assert (stored(office), office.book.trust()) == ([], [])


@pytest.mark.parametrize(("good", "bad"), [(0, 0), (0, 3), (0, 4), (16, 4), (15, 5), (900, 50), (900, 70)])
def test_what_errlore_quarantined_arrives_paused(good, bad):
    line = json.dumps({"solution": EUR, "success_count": good, "failure_count": bad}).encode()
    lesson = next(errlore_entries({"lessons.jsonl": line}, 0))[2]
    assert (lesson.get("status") == "paused") == is_quarantined(good, bad)


def test_markdown_holds_what_the_reader_gets_and_comes_back_word_for_word(office):
    wanted = {("Use **bold**:\n\n```\n# x\n- y\n```", "", False), ("Version 2 is out.", "Bad examples", False)}
    wanted |= {("1. Be brief.", "", True), (EUR, "billing", False)}
    for text, when, always in wanted:
        office.teach(text, when=when, always=always)
    office.teach("Only for beta.", models=["beta"])
    office.teach("Bob's own.", by=BOB)
    office.book.pause_lesson(office.teach("Paused."))

    markdown = office.export(ANN, "md")

    assert "1 lesson limited to" in markdown and "Bob" not in office.export(OWNER, "md")
    assert {(row.text, row.when, row.always) for row in bring(office, "AGENTS.md", markdown, BOB).rows} == wanted
    typed = bring(office, "AGENTS.md", f"{markdown}\n## Never\n- Push to the main branch.\n", BOB).rows
    assert [(row.when, row.text) for row in typed if row.outcome == "new"] == [
        ("Lessons / Never", "Push to the main branch.")
    ]


@pytest.mark.parametrize(
    ("answer", "rules"),
    [('{"rules": ["Refunds take 5 days."]}', ["Refunds take 5 days."]), ('{"rules": ["In 9 days."]}', []), ("Hm", [])],
)
def test_prose_becomes_rules_only_with_its_own_numbers(answer, rules):
    assert distil_rules("We refund. It takes 5 days. Be kind.", "Refunds", lambda question: answer) == rules


def test_undoing_an_import_brings_back_the_lesson_that_one_of_its_own_replaced(office):
    old, report = office.teach(EUR), bring(office, "a.txt", CHF)
    settle_pair(
        office.context, ANN, next(one.id for one in office.book.lessons() if one.text == CHF), old.id, "replace"
    )
    undo_import(office.context, ANN, report.undo)
    assert office.gets(ANN) == [EUR]


@pytest.mark.parametrize("used", [False, True])
def test_a_lesson_that_came_with_uses_is_kept_only_if_it_was_used_since(office, used):
    rows = [
        {"table": "lessons", "id": "a", "text": EUR, "always": True},
        {"table": "uses", "lesson_id": "a", "uses": 7},
    ]
    report = bring(office, "a.json", json.dumps(rows), OWNER, shared=True)
    office.book.inject_for("hello", record=used)
    undo_import(office.context, OWNER, report.undo)
    assert (EUR in office.everything()) == used


def test_a_row_that_cannot_be_read_is_left_out_only_when_asked(office):
    sheet = f"text,until\n{EUR},\nQuotes hold.,for ever"
    with pytest.raises(InvalidInputError, match="line 3"):
        bring(office, "a.csv", sheet)
    assert "for ever" in bring(office, "a.csv", sheet, choices={"skip_bad": True}).rows[1].why
    assert stored(office) == [EUR]


def test_undo_leaves_what_others_have(office):
    reports = [bring(office, "a.txt", text) for text in (EUR, CHF)]
    proposals = {lesson.text: office.propose(lesson) for lesson in office.book.lessons()}
    office.approve(proposals[EUR])
    assert "Left in use" in undo_import(office.context, ANN, reports[0].undo)
    assert office.gets(BOB, "Which currency are invoices in?") == [EUR]


def test_feedback_that_is_no_thumb_is_named_and_the_headers_case_does_not_matter(office):
    sheet, notes = FEEDBACK_CSV.replace(",1,", ",n/a,").replace("rating", "RATING"), FileNotes()
    assert bring(office, "feedback.csv", sheet, ADMIN, notes=notes).added["ratings"] == 1
    assert notes.warnings[0].endswith("line 3.")
