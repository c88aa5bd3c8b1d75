"""The same words a second time: nothing that the lesson had is lost, through any interface."""

import pytest

from lessonbook.app.lessons.comments import teach_comment
from lessonbook.records.limits import MAX_LESSONS_PER_MINUTE
from lessonbook.records.ratings import Conversation
from tests.support.interfaces import ADMIN, ANN, ASK, BOB, EUR, EXAMPLES, Refused, run_jobs

ADDING = ["library", "command", "mcp", "page", "form"]


@pytest.mark.parametrize("interface", ADDING)
def test_a_harmful_lesson_stays_paused_with_its_ratings_and_the_teacher_is_told(office, interface):
    paused = office.rate_down_until_paused(office.teach())
    said = office.through(interface).add(EUR)
    [lesson] = office.book.lessons()
    assert (lesson.status, lesson.reason, lesson.downs) == ("paused", "rated_down", paused.downs) and paused.downs
    assert "paused" in said and office.gets(ANN) == []


@pytest.mark.parametrize("interface", ADDING)
def test_a_model_limit_and_typed_details_stay(office, interface):
    office.teach(models=["beta"], when="billing", examples=["Bill ACME"], near_misses=["Pay ACME"], always=True)
    office.through(interface).add(EUR)
    [lesson] = office.book.lessons()
    assert (lesson.models, lesson.when, lesson.always) == (("beta",), "billing", True)
    assert (lesson.examples, lesson.near_misses) == (("Bill ACME",), ("Pay ACME",))


@pytest.mark.parametrize("interface", ["library", "command", "mcp", "page"])
def test_new_examples_are_added_and_a_second_when_is_kept_in_the_history(office, interface):
    lesson = office.teach(when="billing", examples=["Bill ACME"])
    said = office.through(interface).add(EUR, when="quoting", examples=["Quote for ACME"])
    assert (office.now(lesson).when, office.now(lesson).examples) == ("billing", ("Bill ACME", "Quote for ACME"))
    assert office.history(lesson)[-1].details == {"when": ["quoting"]}
    assert interface == "library" or "keeps its own when phrase" in said


@pytest.mark.parametrize("interface", ADDING)
def test_the_newer_spelling_wins_and_keeps_the_ratings_and_examples(office, interface):
    lesson = office.teach("Invoices come from Brightdesk.")
    run_jobs(office.context)
    office.book.report_outcome(office.book.inject_for(ASK, "alpha", user=ANN.id), True)
    office.through(interface).add("Invoices come from BrightDesk")
    [kept] = office.book.lessons()
    assert (kept.id, kept.text, kept.ups, kept.examples) == (lesson.id, "Invoices come from BrightDesk", 1, EXAMPLES)


def test_a_comment_whose_capitals_are_mended_is_respelt(office):
    for comment in ("Say Brightdesk.", "Say BrightDesk."):
        teach_comment(office.context, ANN, Conversation("reply", "chat", prompt=ASK), comment)
    assert [lesson.text for lesson in office.book.lessons()] == ["Say BrightDesk."]


@pytest.mark.parametrize("interface", ADDING)
def test_a_new_spelling_of_a_shared_lesson_goes_to_review(office, interface):
    office.shared("Invoices come from Brightdesk.")
    office.through(interface).add("Invoices come from BrightDesk.")
    assert office.gets(BOB) == ["Invoices come from Brightdesk."]
    office.approve(*office.queue())
    assert office.gets(BOB) == ["Invoices come from BrightDesk."]


def test_a_script_that_adds_its_lessons_at_each_start_does_not_undo_an_admins_spelling(office):
    lesson = office.book.add_lesson("Invoices come from brightdesk.")
    office.edit(lesson, ADMIN, text="Invoices come from BrightDesk.")
    assert office.book.add_lesson("Invoices come from brightdesk.").text == "Invoices come from BrightDesk."


def test_mending_the_capitals_of_a_lesson_that_one_calls_wrong_leaves_it_in_use(office):
    lesson, chat = office.teach("Invoices come from Brightdesk."), office.through("form")
    chat.correct(chat.ask(), "Invoices come from BrightDesk.", **{f"verdict_{lesson.id}": "wrong"})
    assert office.gets(ANN) == ["Invoices come from BrightDesk."]


@pytest.mark.parametrize(("interface", "limited"), [("mcp", True), ("page", True), ("form", True), ("library", False)])
def test_the_teaching_limit_holds_for_people_and_models_but_not_for_scripts(office, interface, limited):
    teacher = office.through(interface)
    for number in range(MAX_LESSONS_PER_MINUTE):
        office.teach(f"Rule {number}.", "")
    try:
        said = teacher.add("One more.")
    except Refused as refusal:
        said = str(refusal)
    assert ("a minute" in said, len(office.book.lessons())) == (limited, MAX_LESSONS_PER_MINUTE + (not limited))


def test_a_model_cannot_get_round_the_limit_by_resolving_errors(office):
    agent = office.through("mcp")
    for number in range(MAX_LESSONS_PER_MINUTE):
        office.teach(f"Rule {number}.", "")
    error = agent.call("log_error", model="alpha", domain="code", error="It broke")["error_id"]
    with pytest.raises(Refused, match="a minute"):
        agent.call("resolve_error", error_id=error, lesson="One more.")


@pytest.mark.parametrize(("interface", "origin"), [("library", "script"), *((name, name) for name in ADDING[1:])])
def test_a_lesson_records_where_it_came_from(office, interface, origin):
    office.through(interface).add(EUR)
    assert [lesson.origin for lesson in office.book.lessons()] == [origin]
