"""A waiting proposal, while its author, the admins and the ratings all act on the lesson."""

import pytest

from lessonbook.app.lessons.curate import delete_lesson, pause_lesson, restore_lesson
from tests.support.interfaces import ADMIN, ANN, ASK, BOB, CHF, EUR, OTHER_ADMIN, Refused

APPROVING = ["page", "command"]


@pytest.fixture
def lesson(office):
    """Shared as EUR, with its author's edit to CHF waiting."""
    shared = office.shared()
    office.edit(shared, text=CHF)
    return shared


def test_a_second_edit_starts_from_the_waiting_one(office, lesson):
    page = office.through("page")
    assert page.call("lesson", id=lesson.id)["editable"]["text"] == CHF
    page.edit(lesson, when="billing")
    page.call("edit", id=lesson.id, text=EUR, when="", models=["beta"])  # As release 1.0.0's form sends it.
    assert [(one.text, one.when, one.models) for one in office.queue()] == [(CHF, "billing", ("beta",))]


def test_editing_back_to_the_approved_words_withdraws_the_proposal(office, lesson):
    office.through("page").edit(lesson, text=EUR)
    assert office.queue() == [] and CHF in [entry.text for entry in office.history(lesson)]


@pytest.mark.parametrize("paused_by", [ANN, ADMIN])
def test_restoring_keeps_the_waiting_edit(office, lesson, paused_by):
    pause_lesson(office.context, paused_by, lesson.id)
    office.through("page").restore(lesson)
    office.approve(*office.queue())
    assert office.gets(BOB) == [CHF]


def test_only_me_gives_the_author_their_waiting_words(office, lesson):
    office.through("page").share(lesson, "private")
    assert (office.gets(ANN), office.gets(BOB), office.queue()) == ([CHF], [], [])


@pytest.mark.parametrize("interface", ["page", "library", "mcp", "form"])
def test_sharing_again_with_the_same_audience_changes_nothing(office, lesson, interface):
    [before] = office.queue()
    office.through(interface).share(lesson)
    assert office.queue() == [before]


def test_another_audience_keeps_the_waiting_words(office, lesson):
    office.through("page").share(lesson, "group:sales")
    assert [(one.text, one.audience) for one in office.queue()] == [(CHF, "group:sales")]


def test_an_admin_who_changes_the_audience_neither_approves_nor_loses_the_edit(office, lesson):
    office.through("page", ADMIN).share(lesson, "group:sales")
    assert office.now(lesson).text == EUR
    assert (office.approve(*office.queue()).audience, office.now(lesson).text) == ("group:sales", CHF)


@pytest.mark.parametrize("interface", APPROVING)
def test_new_words_can_be_approved_after_ratings_paused_the_old(office, lesson, interface):
    office.rate_down_until_paused(lesson)
    [proposal] = office.queue()
    [warning] = office.view(proposal, ADMIN).warnings
    assert "rated clearly worse" in warning and "back in use, with new words" in warning
    office.through(interface, ADMIN).approve(proposal)
    assert (office.gets(BOB), office.now(lesson).downs) == ([CHF], 0)


def test_review_says_why_the_words_that_an_author_asks_to_restore_were_paused(office):
    lesson = office.rate_down_until_paused(office.shared())
    proposal = restore_lesson(office.context, ANN, lesson.id)
    [warning] = office.through("page", ADMIN).call("lesson", id=proposal.id)["warnings"]
    assert "rated clearly worse" in warning and "with the same words" in warning


def test_approving_an_edit_does_not_end_a_pause_that_nobody_asked_to_end(office, lesson):
    pause_lesson(office.context, ANN, lesson.id)
    assert (office.approve(*office.queue()).status, office.now(lesson).text) == ("paused", CHF)


@pytest.mark.parametrize("interface", ["page", "library", "command"])
def test_an_admins_edit_of_a_proposal_survives_the_authors_next_save(office, interface):
    lesson = office.teach()
    office.edit(office.propose(lesson), ADMIN, text="All invoices are in EUR.", models=["alpha"])
    office.through(interface).edit(lesson, when="billing")
    approved = office.approve(*office.queue())
    assert (approved.text, approved.models, approved.when) == ("All invoices are in EUR.", ("alpha",), "billing")


def test_review_shows_an_admins_words_that_the_author_has_replaced(office):
    lesson = office.teach()
    proposal = office.edit(office.propose(lesson), ADMIN, text="All invoices are in EUR.")
    office.edit(lesson, text=CHF)
    assert "All invoices are in EUR." in office.view(proposal, ADMIN).warnings[0]


@pytest.mark.parametrize("interface", ["page", "library", "command"])
def test_an_admins_edit_of_the_lesson_survives_an_older_proposal(office, lesson, interface):
    office.through(interface, ADMIN).edit(lesson, when="billing", models=["alpha"])
    approved = office.approve(*office.queue())
    assert (approved.text, approved.when, approved.models) == (CHF, "billing", ("alpha",))


@pytest.mark.parametrize("interface", APPROVING)
def test_an_older_proposal_for_the_words_that_an_admin_changed_needs_a_second_look(office, lesson, interface):
    office.edit(lesson, ADMIN, text="Invoices are in GBP.")
    [proposal] = office.queue()
    with pytest.raises(Refused, match="The lesson has been changed since"):
        office.through(interface, ADMIN).approve(proposal)
    assert "approve" not in office.view(proposal, ADMIN).actions and office.gets(BOB) == ["Invoices are in GBP."]
    office.through("page", ADMIN).edit(proposal)
    office.through(interface, ADMIN).approve(proposal)
    assert office.gets(BOB) == [CHF]


def test_without_review_an_authors_old_form_does_not_undo_an_admins_edit(office):
    lesson = office.shared()
    office.set_policy("everyone")
    save = office.through("page").open_form(lesson)
    office.edit(lesson, ADMIN, text=CHF)
    save(when="billing")
    assert (office.now(lesson).text, office.now(lesson).when) == (CHF, "billing")


@pytest.mark.parametrize("interface", APPROVING)
@pytest.mark.parametrize(("policy", "cause"), [(("review", ()), "no longer exists"), (("off",), "turned off")])
def test_nothing_is_approved_for_a_deleted_group_or_while_sharing_is_off(office, interface, policy, cause):
    proposal = office.propose(office.teach(), "group:sales")
    office.set_policy(*policy)
    with pytest.raises(Refused, match=cause):
        office.through(interface, ADMIN).approve(proposal)
    assert office.queue() and office.notices(ANN) == ""
    assert cause in office.view(proposal, ADMIN).warnings[0]


def test_approving_the_whole_queue_passes_over_what_cannot_be_approved_and_says_so(office):
    stuck = office.propose(office.teach(), "group:sales")
    office.propose(office.teach(CHF))
    office.set_policy(groups=())
    with pytest.raises(Refused, match=f"{stuck.id}. Its group no longer exists"):
        office.through("command").call("approve", "--all")
    assert (office.gets(BOB), office.queue()) == ([CHF], [stuck])


def test_while_sharing_is_off_a_program_can_propose_nothing_and_keeps_its_lesson(office):
    office.set_policy("off")
    answer = office.through("mcp").call("add_lesson", text=EUR, trigger=ASK, share=True)
    assert not answer["waiting_for_review"] and "turned off" in answer["remark"] and office.gets(ANN) == [EUR]
    with pytest.raises(Refused, match="turned off"):
        office.through("library").share(office.teach())


@pytest.mark.parametrize("interface", ["library", "mcp"])
def test_what_a_program_proposes_is_reviewed_even_where_people_share_freely(office, interface):
    office.set_policy("everyone")
    office.through(interface).share(office.teach())
    assert office.gets(BOB) == [] and len(office.queue()) == 1


def test_unapproved_words_are_not_in_the_history_that_others_read(office, lesson):
    delete_lesson(office.context, ANN, office.queue()[0].id)
    assert CHF in str(office.history(lesson)) and CHF not in str(office.history(lesson, BOB)) + office.export(BOB)


def test_examples_that_the_author_typed_stay_in_their_history_when_the_lesson_is_shared(office):
    lesson = office.shared(examples=["Bill zebrafinch"])
    assert "zebrafinch" in str(office.history(lesson)) and "zebrafinch" not in office.export(BOB) + office.export(ADMIN)


@pytest.mark.parametrize("interface", ["page", "library", "command"])
@pytest.mark.parametrize(("action", "told"), [("edit", "edited"), ("pause", "paused"), ("delete", "deleted")])
def test_an_author_is_told_what_an_admin_did_to_their_lesson(office, interface, action, told):
    lesson = office.shared()
    office.notices(ANN)
    getattr(office.through(interface, ADMIN), action)(lesson, **{"text": CHF} if action == "edit" else {})
    assert told in office.notices(ANN)


def test_an_author_is_not_told_of_their_own_changes(office):
    lesson = office.teach()
    office.edit(lesson, text=CHF)
    pause_lesson(office.context, ANN, lesson.id)
    assert office.notices(ANN) == ""


def test_every_admin_hears_of_a_proposal_once_and_again_when_another_comes(office):
    first = office.propose(office.teach())
    assert ["1 lesson waits" in office.notices(admin) for admin in (ADMIN, OTHER_ADMIN, ADMIN)] == [True, True, False]
    office.propose(office.teach(CHF))
    assert "2 lessons wait" in office.notices(ADMIN)
    office.approve(first)
    assert (office.notices(ADMIN), "1 lesson waits" in office.notices(OTHER_ADMIN)) == ("", True)


@pytest.mark.parametrize("by", ["ratings", ANN, ADMIN], ids=["ratings", "author", "admin"])
def test_the_admins_hear_that_a_shared_lesson_is_paused(office, by):
    lesson = office.shared()
    office.rate_down_until_paused(lesson) if by == "ratings" else pause_lesson(office.context, by, lesson.id)
    assert ["is paused" in office.notices(one) for one in (ADMIN, OTHER_ADMIN, BOB)] == [by != ADMIN, True, False]


def test_nobody_else_hears_of_a_private_lessons_pause(office):
    office.rate_down_until_paused(office.teach())
    assert ("is paused" in office.notices(ANN), office.notices(ADMIN)) == (True, "")


@pytest.mark.parametrize(
    ("by", "mode", "actions"),
    [
        (ANN, "review", "mute edit share pause delete"),
        (ANN, "off", "mute share pause delete"),
        (BOB, "review", "mute"),
        (ADMIN, "off", "mute edit share pause delete"),
    ],
)
def test_the_server_tells_the_page_which_actions_a_user_has(office, by, mode, actions):
    lesson = office.shared()
    office.set_policy(mode)
    assert office.through("page", by).call("lesson", id=lesson.id)["actions"] == actions.split()
