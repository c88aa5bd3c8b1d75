"""Proposing, reviewing, editing and erasing lessons, on both databases."""

import json

import pytest
from sqlalchemy import select

from lessonbook import InvalidInputError, Lessonbook, NotFoundError
from lessonbook.app.correct import teach_comment
from lessonbook.app.curate import delete_lesson, edit_lesson, mute_lesson, pause_lesson, restore_lesson
from lessonbook.app.erase import erase_chats, erase_user, expire_deleted
from lessonbook.errors import NotAllowedError
from lessonbook.records.actors import User
from lessonbook.records.lessons import Occasion
from lessonbook.store.history import lesson_history
from lessonbook.store.notices import take_notices
from lessonbook.store.tables import ALL_TABLES

ANN, BOB, ADMIN = User("user-ann", ("sales",)), User("user-bob"), User("user-root", admin=True)
EUR, ASK = "Invoices are in EUR.", "Make an invoice"
EXAMPLES = ["Bill the client for May", "Draft a receipt for the order", "Charge them for the repair", "Send a quote"]
ANSWER = json.dumps(
    {"instruction": True, "when": "billing a customer", "examples": EXAMPLES, "near_misses": ["Who invented invoices?"]}
)


@pytest.fixture
def book(store, target, clock):
    with Lessonbook(target, clock=clock) as opened:
        yield opened


@pytest.fixture
def do(store, clock):
    def run(service, *arguments):
        clock.advance(1)
        with store.write() as connection:
            return service(connection, store.now(), *arguments)

    return run


@pytest.fixture
def lesson(book):
    return book.add_lesson(EUR, "Make an invoice for zebrafinch", user=ANN.id, examples=["Bill zebrafinch"])


@pytest.fixture
def shared(do, lesson):
    return do(approve, ADMIN, do(propose, ANN, lesson.id, "everyone", "review").id)


def gets(book, viewer, prompt=ASK):
    return [lesson.text for lesson in book.inject_for(prompt, user=viewer.id).lessons]


def everything(store):
    with store.read() as connection:
        return str([connection.execute(select(table)).all() for table in ALL_TABLES])


def test_a_lesson_reaches_others_after_approval_and_not_before(book, do, lesson):
    proposal = do(propose, ANN, lesson.id, "everyone", "review")
    assert (gets(book, ANN), gets(book, BOB)) == ([EUR], [])
    with pytest.raises(NotAllowedError):
        do(approve, ANN, proposal.id)
    with pytest.raises(NotFoundError):
        do(approve, BOB, proposal.id)
    assert do(approve, ADMIN, proposal.id).id == lesson.id
    assert (gets(book, ANN), gets(book, BOB), len(book.lessons())) == ([EUR], [EUR], 1)


def test_a_proposal_leaves_the_trigger_and_its_examples_behind(book, store, do, lesson):
    proposal, asked = do(propose, ANN, lesson.id, "everyone", "review"), []
    expand_next(store, lambda _: lambda messages: asked.append(messages) or ANSWER)
    assert asked and "zebrafinch" not in str(asked)
    assert set(do(approve, ADMIN, proposal.id).examples) == set(EXAMPLES)
    assert (gets(book, ANN, "invoice zebrafinch"), gets(book, BOB, "zebrafinch")) == ([EUR], [])
    assert book.search("invoice", user=BOB.id)[0].triggers == ()


def test_examples_that_the_admin_did_not_see_are_not_approved(book, store, do, clock, lesson):
    proposal = do(propose, ANN, lesson.id, "everyone", "review")
    clock.advance(1)
    expand_next(store, lambda _: lambda _: ANSWER)
    with pytest.raises(InvalidInputError, match="changed since"):
        do(approve, ADMIN, proposal.id, proposal.updated_at)


def test_an_expansion_that_ends_after_approval_is_thrown_away(book, store, do, lesson):
    proposal = do(propose, ANN, lesson.id, "everyone", "review")
    expand_next(store, lambda _: lambda _: do(approve, ADMIN, proposal.id) and ANSWER)
    assert [(kept.shared, kept.examples) for kept in book.lessons()] == [(True, ())]


def test_an_authors_edit_needs_approval_again(book, do, shared):
    proposal = do(edit_lesson, ANN, shared.id, {"text": "Invoices are in CHF."}, "review")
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
    assert do(restore_lesson, ANN, shared.id, "review").status == "proposed"
    assert gets(book, BOB) == []


def test_an_author_can_undo_their_own_deletion(book, do, shared):
    do(delete_lesson, ANN, shared.id)
    assert gets(book, BOB) == []
    do(restore_lesson, ANN, shared.id, "review")
    assert gets(book, BOB) == [EUR]


def test_others_can_only_mute_a_shared_lesson(book, store, do, shared):
    for service in (pause_lesson, delete_lesson, unshare):
        with pytest.raises(NotAllowedError):
            do(service, BOB, shared.id)
    with store.write() as connection:
        mute_lesson(connection, BOB, shared.id)
    assert (gets(book, ANN), gets(book, BOB)) == ([EUR], [])


def test_an_admin_cannot_reach_a_private_lesson_or_its_earlier_words(store, do, lesson):
    with pytest.raises(NotFoundError):
        do(pause_lesson, ADMIN, lesson.id)
    do(edit_lesson, ANN, lesson.id, {"text": "Invoices are in CHF."}, "review")
    do(propose, ANN, lesson.id, "everyone", "everyone")
    with store.read() as connection:
        texts = [{entry.text for entry in lesson_history(connection, lesson.id, who.id)} for who in (ANN, ADMIN)]
    assert texts == [{EUR, "Invoices are in CHF."}, {"Invoices are in CHF."}]


def test_one_can_propose_only_for_ones_own_groups(book, do, lesson):
    with pytest.raises(NotAllowedError):
        do(propose, ANN, lesson.id, "group:legal", "everyone")
    assert do(propose, ANN, lesson.id, "group:sales", "everyone").audience == "group:sales"
    assert gets(book, BOB) == []


def test_a_declined_lesson_stays_its_authors_who_is_told_why(book, store, do, lesson):
    do(decline, ADMIN, do(propose, ANN, lesson.id, "everyone", "review").id, "Sales bills in USD.")
    assert (gets(book, ANN), gets(book, BOB)) == ([EUR], [])
    with store.write() as connection:
        assert "Sales bills in USD." in take_notices(connection, ANN.id)[0]


def test_a_deleted_user_leaves_only_their_shared_lessons(book, store, do, shared):
    private = book.add_lesson("Sign as zebrafinch.", "Write a letter", user=ANN.id)
    do(propose, ANN, private.id, "everyone", "review")
    do(teach_comment, ANN.id, Occasion("zebrafinch", "chat", "reply"), "Mention zebrafinch.")
    book.report_outcome(book.inject_for(ASK, "alpha", user=ANN.id), True, prompt="zebrafinch")
    book.log_error("alpha", "code", "zebrafinch broke", user=ANN.id)
    book.remember("Feed the zebrafinch", outcome="success", user=ANN.id)
    erase_user(store, ANN.id)
    assert ANN.id not in everything(store) and "zebrafinch" not in everything(store)
    assert [(kept.text, kept.user, kept.ups) for kept in book.lessons()] == [(EUR, None, 0)]
    assert gets(book, BOB) == [EUR]
    if store.path:
        assert b"zebrafinch" not in b"".join(file.read_bytes() for file in store.path.parent.glob("lessons.db*"))


def test_a_deleted_chat_takes_its_prompt_and_leaves_the_lesson(book, store, do):
    do(teach_comment, ANN.id, Occasion("An invoice for zebrafinch", "chat", "reply"), EUR)
    erase_chats(store, ["another chat"])
    assert "zebrafinch" in everything(store)
    erase_chats(store, ["chat"])
    assert "zebrafinch" not in everything(store) and gets(book, ANN) == [EUR]


def test_a_deleted_lesson_is_gone_for_good_after_thirty_days(store, do, clock, lesson):
    do(delete_lesson, ANN, lesson.id)
    for days, kept in [(29, True), (2, False)]:
        clock.advance(days=days)
        expire_deleted(store)
        assert (EUR in everything(store)) == kept


def test_a_comment_is_taught_once_and_replaced_when_reworded(book, do):
    occasion = Occasion(ASK, "chat", "reply")
    first = do(teach_comment, ANN.id, occasion, "Invoices are in UER.")
    assert do(teach_comment, ANN.id, occasion, "Invoices are in UER.") is None
    second = do(teach_comment, ANN.id, occasion, EUR)
    assert first.new and gets(book, ANN) == [EUR]
    do(delete_lesson, ANN, second.lesson.id)
    assert do(teach_comment, ANN.id, occasion, EUR) is None and gets(book, ANN) == []


def test_a_comment_with_no_instruction_goes_back_to_a_draft(book, store, do):
    do(teach_comment, ANN.id, Occasion(ASK, "chat", "reply"), "awful")
    assert gets(book, ANN) == ["awful"]
    expand_next(store, lambda _: lambda _: json.dumps({"instruction": False}))
    assert gets(book, ANN) == [] and book.lessons()[0].status == "draft"
    do(edit_lesson, ANN, book.lessons()[0].id, {"text": EUR}, "review")
    assert gets(book, ANN) == [EUR]


def test_a_failed_expansion_does_no_harm_and_is_tried_again_later(book, store, clock):
    def fails(_):
        raise ConnectionError("no model")

    book.add_lesson(EUR, ASK, user=ANN.id)
    assert expand_next(store, lambda _: fails) and expand_next(store, lambda _: fails) is None
    assert gets(book, ANN) == [EUR] and gets(book, ANN, "Bill the client for June") == []
    clock.advance(minutes=2)
    expand_next(store, lambda _: lambda _: ANSWER)
    assert gets(book, ANN, "Bill the client for June") == [EUR] and book.stats()["expansions_waiting"] == 0


def test_a_job_whose_worker_died_is_taken_over_when_its_lease_ends(book, store, clock):
    def dies(_):
        raise SystemExit

    book.add_lesson(EUR, ASK)
    with pytest.raises(SystemExit):
        expand_next(store, lambda _: dies)
    assert expand_next(store, lambda _: lambda _: ANSWER) is None
    clock.advance(minutes=6)
    expand_next(store, lambda _: lambda _: ANSWER)
    assert book.lessons()[0].when == "billing a customer"


def test_a_waiting_proposal_follows_its_authors_edit_and_not_a_pause(book, do, lesson):
    proposal = do(propose, ANN, lesson.id, "everyone", "review")
    do(edit_lesson, ANN, lesson.id, {"text": "Invoices are in CHF.", "models": ["alpha"]}, "review")
    do(pause_lesson, ANN, lesson.id)
    with pytest.raises(InvalidInputError, match="paused since"):
        do(approve, ADMIN, proposal.id)
    do(restore_lesson, ANN, lesson.id, "review")
    approved = do(approve, ADMIN, proposal.id)
    assert (approved.text, approved.models, approved.examples) == ("Invoices are in CHF.", ("alpha",), ())


def test_a_groups_wording_does_not_pass_to_everyone(store, do, lesson):
    do(propose, ANN, lesson.id, "group:sales", "everyone")
    do(edit_lesson, ANN, lesson.id, {"text": "Invoices are in CHF."}, "everyone")
    do(propose, ANN, lesson.id, "everyone", "everyone")
    with store.read() as connection:
        assert {entry.text for entry in lesson_history(connection, lesson.id, BOB.id)} == {"Invoices are in CHF."}


def test_someone_who_left_a_group_cannot_change_what_it_gets(do, lesson):
    do(propose, ANN, lesson.id, "group:sales", "everyone")
    with pytest.raises(NotAllowedError):
        do(edit_lesson, User(ANN.id), lesson.id, {"always": True}, "everyone")


def test_the_same_complaint_again_stays_a_draft(book, store, do):
    do(teach_comment, ANN.id, Occasion(ASK, "chat", "one"), "awful")
    expand_next(store, lambda _: lambda _: json.dumps({"instruction": False}))
    assert do(teach_comment, ANN.id, Occasion(ASK, "chat", "two"), "Awful!").lesson.status == "draft"
    assert gets(book, ANN) == []


def test_rewording_a_comment_keeps_a_lesson_that_was_taught_again(book, do):
    do(teach_comment, ANN.id, Occasion(ASK, "chat", "one"), EUR)
    do(teach_comment, ANN.id, Occasion(ASK, "chat", "two"), EUR)
    do(teach_comment, ANN.id, Occasion(ASK, "chat", "one"), "Invoices need a number.")
    assert EUR in gets(book, ANN)


def test_a_trigger_goes_only_to_the_model_that_it_was_typed_to(book, store, do):
    asked = {}

    def chat_for(job):
        return lambda messages: asked.update({job.model: str(messages)}) or ANSWER

    taught = do(teach_comment, ANN.id, Occasion("An invoice for zebrafinch", "chat", "reply", "local"), EUR)
    do(edit_lesson, ANN, taught.lesson.id, {"text": "Invoices are in CHF."}, "review")
    book.add_lesson("Invoices need a number.", "An invoice for zebrafinch", user=ANN.id)
    while expand_next(store, chat_for, any_model=True):
        pass
    assert {model: "zebrafinch" in text for model, text in asked.items()} == {"local": True, "": False}


def test_lessons_for_other_models_do_not_crowd_out_the_one_that_applies(book):
    for number in range(20):
        book.add_lesson(f"Invoice rule {number}.", ASK, models=["beta"])
    book.add_lesson("Amounts on an invoice are always given in EUR.", "Draft an invoice for the Berlin workshop")
    assert len(book.inject_for(ASK, "alpha").lessons) == 1
