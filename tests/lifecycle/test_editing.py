"""Editing, pausing, deleting and restoring, through each interface that can."""

from dataclasses import replace

import pytest

from lessonbook.app.lessons.curate import pause_lesson, restore_lesson
from lessonbook.store.lessons import save_lesson
from tests.support.interfaces import (
    ADMIN,
    ANN,
    ASK,
    BOB,
    CHF,
    EUR,
    EXAMPLES,
    Refused,
    ScriptedModels,
    expansion,
    run_jobs,
)

CHANGING = ["library", "command", "page"]
EGENCIA, NAVAN = "Book all travel through Egencia.", "Book all travel through Navan."
IN_EGENCIA = ["Open a trip in Egencia", "Reserve a hotel in Egencia", "Get me a flight via Egencia", "Rent a car"]


@pytest.fixture
def expanded(office):
    lesson = office.teach(EGENCIA, "Book my travel")
    run_jobs(office.context, ScriptedModels(lambda _: expansion("booking travel in Egencia", IN_EGENCIA)))
    assert office.now(lesson).model_written == ("when", "examples", "near_misses")
    return lesson


@pytest.mark.parametrize("interface", [*CHANGING, "form"])
def test_new_words_drop_what_a_model_wrote_and_have_it_written_anew(office, expanded, interface):
    editor = office.through(interface)
    if interface == "form":
        editor.correct(editor.ask("Book my travel"), NAVAN, **{f"verdict_{expanded.id}": "wrong"})
    else:
        editor.edit(expanded, text=NAVAN)
    given = office.book.inject_for("Book my travel", user=ANN.id).text
    assert NAVAN in given and "Egencia" not in given and office.now(expanded).examples == ()
    models = ScriptedModels(lambda _: expansion("booking travel"))
    run_jobs(office.context, models)
    assert office.now(expanded).when == "booking travel" and "Egencia" not in str(models.prompts)


@pytest.mark.parametrize("interface", CHANGING)
def test_new_words_keep_what_a_person_typed_beside_the_models(office, expanded, interface):
    editor = office.through(interface)
    editor.edit(expanded, when="any trip", examples=[*IN_EGENCIA, "Plan the offsite"])
    editor.edit(expanded, text=NAVAN)
    assert (office.now(expanded).when, office.now(expanded).examples) == ("any trip", ("Plan the offsite",))
    run_jobs(office.context)
    assert (office.now(expanded).when, office.now(expanded).examples) == ("any trip", ("Plan the offsite", *EXAMPLES))


def test_an_authors_new_words_for_a_shared_lesson_drop_the_models_too(office):
    proposal = office.propose(office.teach(EGENCIA))
    run_jobs(office.context, ScriptedModels(lambda _: expansion("booking travel in Egencia", IN_EGENCIA)))
    lesson = office.approve(proposal)
    assert lesson.when == "booking travel in Egencia"
    office.through("page").edit(lesson, text=NAVAN)
    assert (office.approve(*office.queue()).when, office.now(lesson).examples) == ("", ())


@pytest.mark.parametrize("interface", CHANGING)
@pytest.mark.parametrize("by_ratings", [False, True])
def test_an_edit_leaves_a_paused_lesson_paused(office, interface, by_ratings):
    lesson, editor = office.teach(), office.through(interface)
    office.rate_down_until_paused(lesson) if by_ratings else editor.pause(lesson)
    editor.edit(lesson, text=CHF)
    assert (office.now(lesson).status, office.now(lesson).text, office.gets(ANN)) == ("paused", CHF, [])
    editor.restore(lesson)
    assert office.gets(ANN) == [CHF]


def test_an_edit_without_review_leaves_an_admins_pause_in_place(office):
    lesson = office.shared()
    office.set_policy("everyone")
    pause_lesson(office.context, ADMIN, lesson.id)
    office.through("page").edit(lesson, text=CHF)
    assert (office.now(lesson).text, office.gets(BOB)) == (CHF, [])


def test_a_form_that_was_opened_earlier_changes_only_what_was_typed_into_it(office):
    lesson = office.teach()
    save = office.through("page").open_form(lesson)
    office.edit(lesson, text=CHF, models=["beta"])
    run_jobs(office.context)
    save(when="any invoice")
    after = office.now(lesson)
    assert (after.text, after.models, after.examples, after.when) == (CHF, ("beta",), EXAMPLES, "any invoice")


def test_a_form_is_refused_where_someone_changed_the_same_field(office):
    lesson = office.teach()
    save = office.through("page").open_form(lesson)
    office.edit(lesson, text=CHF)
    with pytest.raises(Refused, match=r"changed its words since you opened it.*CHF"):
        save(text="Invoices are in GBP.")
    assert office.gets(ANN) == [CHF]


def test_a_correction_of_an_older_reply_does_not_overwrite_newer_words(office):
    lesson, chat = office.teach(), office.through("form")
    reply = chat.ask()
    office.edit(lesson, text=CHF)
    chat.correct(reply, "Invoices need a number.", **{f"verdict_{lesson.id}": "wrong"})
    assert set(office.gets(ANN)) == {CHF, "Invoices need a number."}


@pytest.mark.parametrize("interface", CHANGING)
def test_restoring_or_rewording_makes_no_duplicate(office, interface):
    editor, first = office.through(interface), office.teach()
    editor.delete(first)
    editor.pause(office.teach())
    for attempt in (lambda: editor.restore(first), lambda: editor.edit(office.teach(CHF), text=EUR)):
        with pytest.raises(Refused, match="already says this, though it is paused"):
            attempt()
    assert [lesson.text for lesson in office.book.lessons()] == [EUR, CHF]


@pytest.mark.parametrize("interface", CHANGING)
def test_restoring_a_shared_lesson_does_not_double_somebody_elses(office, interface):
    editor, first = office.through(interface, ADMIN), office.shared()
    editor.delete(first)
    office.book.add_lesson(EUR)
    with pytest.raises(Refused, match="already says this"):
        editor.restore(first)


@pytest.mark.parametrize("interface", CHANGING)
@pytest.mark.parametrize("deleted", [False, True])
def test_a_lesson_that_ratings_paused_starts_afresh_even_by_way_of_deletion(office, interface, deleted):
    editor, lesson = office.through(interface), office.rate_down_until_paused(office.teach())
    if deleted:
        editor.delete(lesson)
    editor.restore(lesson)
    office.book.report_outcome(office.book.inject_for(ASK, "alpha", user=ANN.id), False)
    assert (office.now(lesson).status, office.now(lesson).downs) == ("active", 1)


@pytest.mark.parametrize("interface", CHANGING)
def test_a_lesson_that_a_person_paused_or_deleted_keeps_its_ratings(office, interface):
    editor, lesson = office.through(interface), office.teach()
    office.book.report_outcome(office.book.inject_for(ASK, "alpha", user=ANN.id), True)
    for step in (editor.pause, editor.delete, editor.restore):
        step(lesson)
    assert office.now(lesson).ups == 1


def test_undoing_a_deletion_brings_back_the_pause_with_its_reason_and_ratings(office):
    page, lesson = office.through("page"), office.rate_down_until_paused(office.teach())
    page.delete(lesson)
    back = page.call("restore", id=lesson.id, undo=True)
    assert (back["status"], back["reason"], back["downs"]) == ("paused", "rated_down", lesson.downs)


def test_a_scripts_wrong_verdict_counts_against_a_lesson_and_mutes_it_for_nobody(office):
    lesson = office.book.add_lesson(EUR, ASK)
    office.book.report_outcome(office.book.inject_for(ASK), False, verdicts={lesson.id: "wrong"})
    assert office.now(lesson).downs == 1 and EUR in office.book.inject_for(ASK).text
    assert EUR in office.through("form").ask(chat_id="channel:news").text


def test_what_a_user_may_do_does_not_depend_on_the_words_of_a_note(office):
    lesson = office.shared()
    pause_lesson(office.context, ADMIN, lesson.id)
    with office.context.writing() as tx:
        save_lesson(tx.connection, replace(office.now(lesson), note="Paused by its author."))
    assert restore_lesson(office.context, ANN, lesson.id).status == "proposed"
