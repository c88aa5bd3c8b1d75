"""A newer lesson and the older one that it may contradict."""

from datetime import date

import pytest

from lessonbook import InvalidInputError, NotAllowedError, NotFoundError
from lessonbook.app.lessons.replacing import settle_conflict
from lessonbook.app.sharing.review import approve_proposals
from lessonbook.app.sources.importing import import_data
from lessonbook.records.actors import OWNER, User
from tests.support.interfaces import ADMIN, ANN, BOB, Office, run_jobs

OLD, NEW, TERSE = "Free shipping starts at 49 EUR.", "Free shipping starts at 59 EUR.", "it's 59 now"
ASK, REWORDED = "When is delivery without charge?", "From what amount is shipping free?"
CAT = User("cat")


def test_the_older_lesson_never_arrives_without_the_newer(either_office, clock):
    book = either_office.book
    book.add_lesson(OLD, ASK)
    clock.advance(1)
    newer = book.add_lesson(TERSE, ASK)

    assert newer.relation == "conflict"
    assert f"- {OLD}\n- {TERSE}\n" in book.inject_for(REWORDED).text
    assert [lesson.text for lesson in book.inject_for(REWORDED, top_k=1).lessons] == [TERSE]
    assert OLD not in book.inject_into([{"role": "user", "content": "Bake a cake"}], whole_book=True).text


def test_deleting_the_middle_one_of_three_keeps_the_others_together(office):
    _, middle, _ = (office.teach(text, ASK) for text in (OLD, "no, 55", TERSE))

    office.book.delete_lesson(middle)

    assert set(office.gets(ANN, REWORDED)) == {OLD, TERSE}


def test_a_correction_on_a_reply_is_linked_to_the_lesson_that_it_had(office):
    office.shared(OLD, trigger=ASK)
    form = office.through("form", BOB)

    form.correct(form.ask(REWORDED), TERSE)

    assert set(office.gets(BOB, "free shipping threshold")) == {OLD, TERSE}
    assert office.gets(CAT, "free shipping threshold") == [OLD]


def test_a_replacement_pauses_the_older_lesson_and_is_found_where_that_was(either_office):
    book = either_office.book
    older = book.add_lesson(OLD, ASK, when="shipping costs", examples=["Do I pay for postage?"])

    newer = book.add_lesson(TERSE, replaces=older)

    assert (newer.replaces, either_office.now(older).reason) == (older.id, "replaced")
    for prompt in (ASK, "Do I pay for postage?"):
        assert f"- For shipping costs: {TERSE}" in book.inject_for(prompt).text
        assert OLD not in book.inject_for(prompt).text


def test_a_running_chat_gets_the_replacement_in_place_of_the_older_lesson(book):
    older, first = book.add_lesson(OLD, ASK), [{"role": "user", "content": ASK}]
    book.inject_into(first)
    book.add_lesson(NEW, replaces=older)

    sent = str(
        book.inject_into(
            [*first, {"role": "assistant", "content": "49."}, {"role": "user", "content": "Write a poem"}]
        ).messages
    )

    assert (OLD in sent, NEW in sent) == (False, True)


def test_a_replacement_with_an_end_or_a_project_gives_way_outside_it(book, clock):
    older = book.add_lesson(OLD, ASK)
    book.add_lesson(NEW, replaces=older, until=clock() + 60, project="Sale")

    def gets(project):
        return [lesson.text for lesson in book.inject_for(ASK, project=project).lessons]

    assert (gets("Sale"), gets(None)) == ([NEW], [OLD])
    clock.advance(minutes=2)
    assert gets("Sale") == [OLD]


@pytest.fixture
def overridden(office):
    """Bob's shared lesson, and Ann's correction of it."""
    older = office.approve(office.propose(office.teach(OLD, ASK, BOB), by=BOB))
    return older, office.book.add_lesson(NEW, user=ANN.id, replaces=older)


def test_a_users_correction_overrides_a_shared_lesson_for_them_alone(office, overridden):
    assert (office.gets(ANN, REWORDED), office.gets(BOB, REWORDED)) == ([NEW], [OLD])
    assert [lesson.text for lesson in office.book.search("free shipping", user=ANN.id)] == [NEW]

    office.book.delete_lesson(overridden[1])

    assert office.gets(ANN, REWORDED) == [OLD]


def test_review_shows_the_older_lesson_and_approval_replaces_it(office, overridden):
    proposal = office.propose(overridden[1])
    assert (office.view(proposal, ADMIN).older.text, office.view(proposal, ADMIN).relation) == (OLD, "overrides")

    office.approve(proposal)

    assert [office.gets(user, REWORDED) for user in (ANN, BOB, CAT)] == [[NEW]] * 3
    assert office.gets(BOB, ASK) == [NEW]
    assert "another has replaced it" in office.notices(BOB)
    assert ASK not in office.export(ANN) + office.export(ADMIN)


def test_an_admin_can_keep_both(office, overridden):
    approve_proposals(office.context, ADMIN, [office.propose(overridden[1]).id], replacing=False)

    assert set(office.gets(ANN, REWORDED)) == set(office.gets(CAT, REWORDED)) == {OLD, NEW}


def test_without_review_a_user_still_cannot_retire_another_persons_lesson(office, overridden):
    office.set_policy("everyone")
    newer = office.through("page").call("share", id=overridden[1].id, audience="everyone")
    assert set(office.gets(CAT, REWORDED)) == {OLD, NEW}
    with pytest.raises(NotAllowedError):
        settle_conflict(office.context, CAT, newer["id"], True)

    assert "settle" in office.view(overridden[1], ADMIN).actions
    settle_conflict(office.context, ADMIN, newer["id"], True)

    assert office.gets(CAT, REWORDED) == [NEW]


def test_replacing_an_override_goes_on_overriding(office, overridden):
    office.book.add_lesson("Free shipping starts at 69 EUR.", user=ANN.id, replaces=overridden[1])

    assert office.gets(ANN, REWORDED) == ["Free shipping starts at 69 EUR."]


def test_calling_a_shared_lesson_wrong_overrides_it(office):
    older = office.approve(office.propose(office.teach(OLD, ASK, BOB), by=BOB))
    form = office.through("form")

    toast = form.correct(form.ask(REWORDED), NEW, audience="everyone", **{f"verdict_{older.id}": "wrong"})
    office.approve(office.queue()[0])

    assert f"It replaces “{OLD}” for you" in toast
    assert office.gets(CAT, REWORDED) == [NEW]


def test_the_older_words_can_come_back_by_restoring_or_by_teaching_them(office):
    older = office.teach(OLD, ASK)
    newer = office.book.add_lesson(NEW, user=ANN.id, replaces=older)
    office.book.restore_lesson(older)
    assert (set(office.gets(ANN, ASK)), office.now(newer).relation) == ({OLD, NEW}, "conflict")

    settle_conflict(office.context, ANN, newer.id, True)
    office.book.add_lesson(OLD, user=ANN.id, replaces=newer)

    assert office.gets(ANN, ASK) == [OLD]


def test_only_a_lesson_in_sight_can_be_replaced_and_a_refusal_stores_nothing(office):
    private, deleted = office.teach(OLD, ASK, BOB), office.teach("Shipping is 5 EUR.")
    office.book.delete_lesson(deleted)

    with pytest.raises(NotFoundError):
        office.book.add_lesson(NEW, user=ANN.id, replaces=private)
    with pytest.raises(InvalidInputError, match="to replace is deleted"):
        office.book.add_lesson(NEW, user=ANN.id, replaces=deleted)
    assert NEW not in office.everything()


def test_links_survive_export_and_import(office, overridden, tmp_path):
    other = Office(tmp_path / "other.db")
    with other.exits:
        import_data(other.context, office.export(OWNER).encode(), "all.jsonl", OWNER)

        assert (other.gets(ANN, REWORDED), other.gets(CAT, REWORDED)) == ([NEW], [OLD])


def test_sharing_leaves_a_lesson_as_easy_to_find_for_its_author(office):
    lesson = office.teach()
    run_jobs(office.context)
    assert office.gets(ANN, "Charge them for the repair") == [lesson.text]

    office.approve(office.propose(lesson))

    assert office.gets(ANN, "Charge them for the repair") == [lesson.text]
    assert "repair" not in office.export(BOB) + office.export(ADMIN)


def test_review_warns_of_words_without_a_subject_until_one_is_named(office):
    lesson, page = office.teach("no, it's 30 days", "How long for returns?"), office.through("page")
    assert office.view(lesson, ANN).lacks_subject
    assert "may not say what they are about" in office.view(office.propose(lesson), ADMIN).warnings[0]

    page.call("share", id=lesson.id, audience="everyone", when="returns")

    [proposal] = office.queue()
    assert (proposal.when, office.view(proposal, ADMIN).warnings) == ("returns", ())


def test_an_author_cannot_relink_a_reviewed_lesson(office, overridden):
    older, newer = overridden
    office.edit(newer, until=date(2099, 1, 1))
    office.approve(office.propose(newer))
    assert office.gets(CAT, REWORDED) == [NEW]

    with pytest.raises(NotAllowedError, match="a reviewer decides"):
        settle_conflict(office.context, ANN, newer.id, False)
    office.book.add_lesson(older.text, user=BOB.id, replaces=newer)

    assert (office.gets(CAT, REWORDED), office.gets(BOB, REWORDED)) == ([NEW], [OLD])


def test_approval_never_replaces_a_lesson_that_review_did_not_show(office):
    older = office.approve(office.propose(office.teach(OLD, ASK, BOB), by=BOB))
    seen = office.propose(office.teach())

    office.book.add_lesson(seen.text, user=ANN.id, replaces=older)

    with pytest.raises(InvalidInputError, match="has changed since"):
        approve_proposals(office.context, ADMIN, [seen.id], seen.updated_at)


def test_a_second_correction_stands_against_the_first_once_that_is_approved(office, overridden):
    second = office.book.add_lesson("Free shipping starts at 69 EUR.", user=CAT.id, replaces=overridden[0])
    proposal = office.propose(second, by=CAT)

    office.approve(office.propose(overridden[1]))

    assert office.view(proposal, ADMIN).older.text == NEW
    assert office.gets(CAT, REWORDED) == [second.text]


def test_restoring_the_middle_of_three_reopens_its_question(office, overridden):
    newest = office.book.add_lesson("Free shipping starts at 69 EUR.", user=ANN.id, replaces=overridden[1])

    office.book.restore_lesson(overridden[1])

    assert (office.now(newest).older_id, office.now(newest).relation) == (overridden[1].id, "conflict")


def test_withdrawing_a_replacement_brings_the_older_lesson_back(office):
    office.teach(OLD, ASK)
    form = office.through("form")
    form.correct(reply := form.ask(ASK), NEW)
    settle_conflict(office.context, ANN, office.book.lessons()[1].id, True)

    form.correct(reply, NEW, then="withdraw")

    assert office.gets(ANN, ASK) == [OLD]
