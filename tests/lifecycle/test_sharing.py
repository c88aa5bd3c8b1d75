"""Proposing, reviewing, editing and erasing lessons, on both databases."""

import json
from dataclasses import replace

import pytest

from lessonbook import InvalidInputError, NotAllowedError, NotFoundError
from lessonbook.app.lessons.comments import teach_comment
from lessonbook.app.lessons.curate import delete_lesson, edit_lesson, mute_lesson, pause_lesson, restore_lesson
from lessonbook.app.retention.erase import erase_chats, erase_user
from lessonbook.app.sharing.review import approve_proposals, decline_proposal, share_lesson
from lessonbook.records.actors import User
from lessonbook.records.lessons import SharingPolicy
from lessonbook.records.ratings import Conversation
from lessonbook.records.wording import lesson_fields
from lessonbook.settings import Settings
from tests.support.ageing import let_days_pass
from tests.support.interfaces import ASK, EUR, EXAMPLES, ScriptedModels, expansion, run_jobs

ANN, BOB, ADMIN = User("user-ann", ("sales",)), User("user-bob"), User("user-root", admin=True)


@pytest.fixture
def office(either_office):
    return either_office


@pytest.fixture
def book(office):
    return office.book


@pytest.fixture
def do(office, clock):
    def run(use_case, *arguments, mode="review"):
        clock.advance(1)
        return use_case(replace(office.context, policy=SharingPolicy(mode)), *arguments)

    return run


def approve(context, actor, proposal_id, seen_at=None):
    return approve_proposals(context, actor, [proposal_id], seen_at)[0]


def chat_about(prompt, reply="reply", model=""):
    return Conversation(reply, "chat", model, prompt)


@pytest.fixture
def lesson(book):
    return book.add_lesson(EUR, "Make an invoice for zebrafinch", user=ANN.id, examples=["Bill zebrafinch"])


@pytest.fixture
def shared(do, lesson):
    return do(approve, ADMIN, do(share_lesson, ANN, lesson.id, "everyone").id)


def gets(book, viewer, prompt=ASK):
    return [lesson.text for lesson in book.inject_for(prompt, user=viewer.id).lessons]


def test_a_lesson_reaches_others_after_approval_and_not_before(book, do, lesson):
    proposal = do(share_lesson, ANN, lesson.id, "everyone")
    assert (gets(book, ANN), gets(book, BOB)) == ([EUR], [])
    with pytest.raises(NotAllowedError):
        do(approve, ANN, proposal.id)
    with pytest.raises(NotAllowedError):
        do(approve, BOB, proposal.id)
    assert do(approve, ADMIN, proposal.id).id == lesson.id
    assert (gets(book, ANN), gets(book, BOB), len(book.lessons())) == ([EUR], [EUR], 1)


def test_a_proposal_leaves_the_trigger_and_its_examples_behind(book, office, do, lesson):
    proposal, models = do(share_lesson, ANN, lesson.id, "everyone"), ScriptedModels()
    run_jobs(replace(office.context, settings=Settings(expansion_model="alpha")), models)
    assert models.prompts and "zebrafinch" not in str(models.prompts)
    assert set(do(approve, ADMIN, proposal.id).examples) == set(EXAMPLES)
    assert (gets(book, ANN, "invoice zebrafinch"), gets(book, BOB, "zebrafinch")) == ([EUR], [])
    assert book.search("invoice", user=BOB.id)[0].triggers == ()


def test_examples_that_the_admin_did_not_see_are_not_approved(book, office, do, clock, lesson):
    proposal = do(share_lesson, ANN, lesson.id, "everyone")
    clock.advance(1)
    run_jobs(office.context)
    with pytest.raises(InvalidInputError, match="changed since"):
        do(approve, ADMIN, proposal.id, proposal.updated_at)


def test_a_lesson_that_is_approved_before_its_examples_come_gets_them_afterwards(book, office, do, lesson):
    proposal = do(share_lesson, ANN, lesson.id, "everyone")

    def answer(question):
        if office.queue():
            do(approve, ADMIN, proposal.id)
        return expansion()

    run_jobs(office.context, ScriptedModels(answer))

    assert [(kept.shared, len(kept.examples)) for kept in book.lessons()] == [(True, 4)]


def test_an_authors_edit_needs_approval_again(book, do, shared):
    proposal = do(edit_lesson, ANN, shared.id, lesson_fields(text="Invoices are in CHF."))
    assert gets(book, BOB) == [EUR]
    do(approve, ADMIN, proposal.id)
    assert gets(book, BOB) == ["Invoices are in CHF."]


def test_teaching_a_shared_lesson_again_cannot_widen_it_for_others(book, shared):
    book.add_lesson(EUR, "Tell me about volcanoes", user=ANN.id, always=True)
    assert (gets(book, ANN, "Tell me about volcanoes"), gets(book, BOB, "Tell me about volcanoes")) == ([EUR], [])


def test_an_author_cannot_undo_an_admins_pause(book, do, shared):
    do(pause_lesson, ADMIN, shared.id)
    book.add_lesson(EUR, user=ANN.id)
    do(delete_lesson, ANN, shared.id)
    assert do(restore_lesson, ANN, shared.id).status == "proposed"
    assert gets(book, BOB) == []


def test_an_author_can_undo_their_own_deletion(book, do, shared):
    do(delete_lesson, ANN, shared.id)
    assert gets(book, BOB) == []
    do(restore_lesson, ANN, shared.id)
    assert gets(book, BOB) == [EUR]


def test_others_can_only_mute_a_shared_lesson(book, office, do, shared):
    for use_case, *arguments in ((pause_lesson,), (delete_lesson,), (share_lesson, "private")):
        with pytest.raises(NotAllowedError):
            do(use_case, BOB, shared.id, *arguments)
    do(mute_lesson, BOB, shared.id)
    assert (gets(book, ANN), gets(book, BOB)) == ([EUR], [])


def test_an_admin_cannot_reach_a_private_lesson_or_its_earlier_words(office, do, lesson):
    with pytest.raises(NotFoundError):
        do(pause_lesson, ADMIN, lesson.id)
    do(edit_lesson, ANN, lesson.id, lesson_fields(text="Invoices are in CHF."))
    do(share_lesson, ANN, lesson.id, "everyone", mode="everyone")
    texts = [{entry.text for entry in office.history(lesson, who)} for who in (ANN, ADMIN)]
    assert texts == [{EUR, "Invoices are in CHF."}, {"Invoices are in CHF."}]


def test_one_can_propose_only_for_ones_own_groups(book, do, lesson):
    with pytest.raises(NotAllowedError):
        do(share_lesson, ANN, lesson.id, "group:legal", mode="everyone")
    assert do(share_lesson, ANN, lesson.id, "group:sales", mode="everyone").audience == "group:sales"
    assert gets(book, BOB) == []


def test_a_declined_lesson_stays_its_authors_who_is_told_why(book, office, do, lesson):
    do(decline_proposal, ADMIN, do(share_lesson, ANN, lesson.id, "everyone").id, "Sales bills in USD.")
    assert (gets(book, ANN), gets(book, BOB)) == ([EUR], [])
    assert "Sales bills in USD." in office.notices(ANN)


def test_a_deleted_user_leaves_only_their_shared_lessons(book, office, do, shared):
    private = book.add_lesson("Sign as zebrafinch.", "Write a letter", user=ANN.id)
    do(share_lesson, ANN, private.id, "everyone")
    do(teach_comment, ANN, chat_about("zebrafinch", "reply"), "Mention zebrafinch.")
    book.report_outcome(book.inject_for(ASK, "alpha", user=ANN.id), True, prompt="zebrafinch")
    book.log_error("alpha", "code", "zebrafinch broke", user=ANN.id)
    book.remember("Feed the zebrafinch", outcome="success", user=ANN.id)
    erase_user(office.context, ANN.id)
    assert ANN.id not in office.everything() and "zebrafinch" not in office.everything()
    assert [(kept.text, kept.user, kept.ups) for kept in book.lessons()] == [(EUR, None, 0)]
    assert gets(book, BOB) == [EUR]
    if office.context.store.path:
        assert b"zebrafinch" not in b"".join(
            file.read_bytes() for file in office.context.store.path.parent.glob("lessons.db*")
        )


def test_a_deleted_chat_takes_its_prompt_and_leaves_the_lesson(book, office, do):
    do(teach_comment, ANN, chat_about("An invoice for zebrafinch", "reply"), EUR)
    erase_chats(office.context, ["another chat"])
    assert "zebrafinch" in office.everything()
    erase_chats(office.context, ["chat"])
    assert "zebrafinch" not in office.everything() and gets(book, ANN) == [EUR]


def test_a_deleted_lesson_is_gone_for_good_after_thirty_days(office, do, clock, lesson):
    do(delete_lesson, ANN, lesson.id)
    for days, kept in [(29, True), (2, False)]:
        let_days_pass(office.context, clock, days)
        assert (EUR in office.everything()) == kept


def test_a_comment_is_taught_once_and_replaced_when_reworded(book, do):
    occasion = chat_about(ASK, "reply")
    first = do(teach_comment, ANN, occasion, "Invoices are in UER.")
    assert do(teach_comment, ANN, occasion, "Invoices are in UER.") is None
    second = do(teach_comment, ANN, occasion, EUR)
    assert first.new and gets(book, ANN) == [EUR]
    do(delete_lesson, ANN, second.lesson.id)
    assert do(teach_comment, ANN, occasion, EUR) is None and gets(book, ANN) == []


def test_a_comment_with_no_instruction_goes_back_to_a_draft(book, office, do):
    do(teach_comment, ANN, chat_about(ASK, "reply"), "awful")
    assert gets(book, ANN) == ["awful"]
    run_jobs(office.context, ScriptedModels(lambda _: json.dumps({"instruction": False})))
    assert gets(book, ANN) == [] and book.lessons()[0].status == "draft"
    do(edit_lesson, ANN, book.lessons()[0].id, lesson_fields(text=EUR))
    assert gets(book, ANN) == [EUR]


def test_a_waiting_proposal_follows_its_authors_edit_and_not_a_pause(book, do, lesson):
    proposal = do(share_lesson, ANN, lesson.id, "everyone")
    do(edit_lesson, ANN, lesson.id, lesson_fields(text="Invoices are in CHF.", models=["alpha"]))
    do(pause_lesson, ANN, lesson.id)
    with pytest.raises(InvalidInputError, match="paused since"):
        do(approve, ADMIN, proposal.id)
    do(restore_lesson, ANN, lesson.id)
    approved = do(approve, ADMIN, proposal.id)
    assert (approved.text, approved.models, approved.examples) == ("Invoices are in CHF.", ("alpha",), ())


def test_a_groups_wording_does_not_pass_to_everyone(office, do, lesson):
    do(share_lesson, ANN, lesson.id, "group:sales", mode="everyone")
    do(edit_lesson, ANN, lesson.id, lesson_fields(text="Invoices are in CHF."), mode="everyone")
    do(share_lesson, ANN, lesson.id, "everyone", mode="everyone")
    assert {entry.text for entry in office.history(lesson, BOB)} == {"Invoices are in CHF."}


def test_someone_who_left_a_group_cannot_change_what_it_gets(do, lesson):
    do(share_lesson, ANN, lesson.id, "group:sales", mode="everyone")
    with pytest.raises(NotAllowedError):
        do(edit_lesson, User(ANN.id), lesson.id, lesson_fields(always=True), mode="everyone")


def test_the_same_complaint_again_stays_a_draft(book, office, do):
    do(teach_comment, ANN, chat_about(ASK, "one"), "awful")
    run_jobs(office.context, ScriptedModels(lambda _: json.dumps({"instruction": False})))
    assert do(teach_comment, ANN, chat_about(ASK, "two"), "Awful!").lesson.status == "draft"
    assert gets(book, ANN) == []


def test_rewording_a_comment_keeps_a_lesson_that_was_taught_again(book, do):
    do(teach_comment, ANN, chat_about(ASK, "one"), EUR)
    do(teach_comment, ANN, chat_about(ASK, "two"), EUR)
    do(teach_comment, ANN, chat_about(ASK, "one"), "Invoices need a number.")
    assert EUR in gets(book, ANN)


def test_lessons_for_other_models_do_not_crowd_out_the_one_that_applies(book):
    for number in range(20):
        book.add_lesson(f"Invoice rule {number}.", ASK, models=["beta"])
    book.add_lesson("Amounts on an invoice are always given in EUR.", "Draft an invoice for the Berlin workshop")
    assert len(book.inject_for(ASK, "alpha").lessons) == 1
