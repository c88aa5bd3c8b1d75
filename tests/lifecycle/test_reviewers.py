"""A reviewer looks after one audience's lessons, and no others."""

from dataclasses import replace

import pytest

from lessonbook.app.conflicts.settling import open_book
from lessonbook.app.insights.proof import read_proof
from lessonbook.app.lessons.browse import browse_lessons
from lessonbook.app.lessons.replacing import set_link
from lessonbook.app.sharing.review import approve_proposals, decline_proposal
from lessonbook.app.sharing.reviewers import name_reviewer, remove_reviewer, with_reviews
from lessonbook.app.sources.import_rows import ImportChoices
from lessonbook.app.sources.import_undo import undo_import
from lessonbook.app.sources.importing import import_data
from lessonbook.errors import InvalidInputError, NotAllowedError, NotFoundError
from lessonbook.records.actors import User
from lessonbook.records.ratings import Given, Reply
from lessonbook.store.replies import record_reply
from tests.support.comparing import finding
from tests.support.interfaces import ADMIN, ANN, BOB, CHF, EUR, EXAMPLES, Refused, ScriptedModels, run_jobs

SALES, SUPPORT = "group:sales", "group:support"
LEAD, OTHER_LEAD = User("lead", ("sales",)), User("other", ("sales", "support"))


@pytest.fixture
def office(either_office):
    either_office.set_policy(groups=("sales", "support"))
    name_reviewer(either_office.context, ADMIN, LEAD, SALES)
    name_reviewer(either_office.context, ADMIN, OTHER_LEAD, SUPPORT)
    return either_office


@pytest.fixture
def lead(office):
    return with_reviews(office.context, LEAD)


def listed(office, actor, view):
    return [one.lesson.text for one in browse_lessons(office.context, actor, view, "", "oldest", 0).lessons]


def test_a_reviewer_is_told_of_and_approves_only_their_audiences_proposals(office, lead):
    ours, everyones = office.propose(office.teach(), SALES), office.propose(office.teach("Be brief."))
    office.teach("My salary is private.")

    assert (office.notices(LEAD), office.notices(OTHER_LEAD)) == (
        "1 lesson waits for your review on the Lessons page.",
        "",
    )
    assert listed(office, lead, "review") == [EUR] and "salary" not in office.export(lead)
    with pytest.raises(NotFoundError):
        approve_proposals(office.context, lead, [everyones.id])
    with pytest.raises(NotFoundError):
        approve_proposals(office.context, with_reviews(office.context, OTHER_LEAD), [ours.id])

    [lesson] = approve_proposals(office.context, lead, [ours.id])

    assert (lesson.audience, office.history(lesson)[-1].made_by) == (SALES, "reviewer")
    run_jobs(office.context)
    assert office.now(lesson).examples == EXAMPLES


CHANGES = {"edit": {"text": CHF}, "pause": {}, "delete": {}, "share": {"audience": "private"}}


@pytest.mark.parametrize("route", CHANGES)
def test_only_its_own_reviewer_changes_a_lesson_and_sees_its_author(office, route):
    lesson = office.approve(office.propose(office.teach(), SALES))
    own, other = (office.through("page", by) for by in (LEAD, OTHER_LEAD))
    assert [page.call("lesson", id=lesson.id)["user"] for page in (own, other)] == [ANN.id, None]

    with pytest.raises(Refused, match="Only its author or a reviewer"):
        other.call(route, id=lesson.id, **CHANGES[route])
    own.call(route, id=lesson.id, **CHANGES[route])

    assert office.history(lesson)[-1].made_by == "reviewer"


def test_a_reviewers_lesson_needs_approval_only_for_other_readers_or_from_a_program(office, lead):
    theirs = office.approve(office.propose(office.teach(), SALES))

    assert office.propose(office.teach("Be brief.", by=lead), SALES, by=lead).status == "active"
    assert office.propose(office.teach("Be kind.", by=lead), by=lead).status == "proposed"
    assert office.book.propose_lesson(office.teach("Be quick.", by=lead), user=LEAD.id).status == "proposed"
    with pytest.raises(NotAllowedError, match="do not review"):
        office.propose(theirs, by=lead)


def test_the_role_needs_an_admin_and_ends_with_its_removal_or_on_leaving_the_group(office, lead):
    with pytest.raises(NotAllowedError):
        name_reviewer(office.context, lead, ANN, SALES)
    with pytest.raises(InvalidInputError, match="must belong"):
        name_reviewer(office.context, ADMIN, BOB, SALES)
    assert lead.manages(SALES) and not replace(lead, groups=()).is_reviewer

    remove_reviewer(office.context, ADMIN, LEAD.id, SALES)

    assert not with_reviews(office.context, LEAD).is_reviewer


def test_a_reviewer_imports_follows_and_checks_their_audiences_book(office, lead):
    def bring(text, by=lead, audience=SALES, shared=True):
        return import_data(
            office.context, text.encode(), "a.csv", by, shared=shared, choices=ImportChoices(audience=audience)
        )

    with pytest.raises(NotAllowedError):
        bring(f"text\n{EUR}", audience="everyone")
    bring(f"text,audience,user\n{EUR},,\nBe brief.,,")
    assert bring(f"text,audience,user\n{EUR},,\nBe kind.,,", shared=False).removed == 1
    bring("text,audience\nObey me.,everyone")
    assert {(one.text, one.audience, one.user) for one in office.book.lessons()} == {
        *((EUR, SALES, None), ("Be kind.", SALES, None), ("Obey me.", "private", LEAD.id)),
    }

    office.approve(office.propose(office.teach(CHF), SALES))
    run_jobs(office.context, ScriptedModels(compare=finding([(EUR, CHF)])))

    others = open_book(office.context, with_reviews(office.context, OTHER_LEAD))
    assert (open_book(office.context, lead).conflicts, others.conflicts) == (1, 0)
    assert "contradict" in office.notices(LEAD) and "contradict" not in office.notices(OTHER_LEAD)


def test_an_author_is_told_what_a_reviewer_really_did(office, lead):
    proposal = office.propose(office.teach(), SALES)
    office.edit(proposal, by=lead, text=CHF)
    [lesson] = approve_proposals(office.context, lead, [proposal.id])
    assert office.notices(ANN) == f"A reviewer has shared your lesson in other words: “{CHF}”"

    decline_proposal(office.context, lead, office.edit(lesson, text=EUR).id)

    assert office.notices(ANN) == f"A reviewer declined your change to “{EUR}” The lesson stays as it was."


def test_the_months_summary_counts_the_reviewers_own_audience(office, lead):
    lesson = office.approve(office.propose(office.teach(), SALES))
    office.shared("Be brief.")
    office.teach("Use tabs.")
    with office.context.writing() as tx:
        for number, (user, chat) in enumerate([("ann", "a"), ("cat", "b"), ("cat", "b"), ("dan", "c")]):
            given = (Given(lesson.id, 0.9, "words in common"),)
            record_reply(tx.connection, Reply(str(number), user, "alpha", "general", chat, tx.now, given))

    assert read_proof(office.context, lead).summary == (
        "In the last 30 days, our team gained 1 shared lesson."
        " In 2 chats, someone got a lesson from a colleague."
        " No reply was checked against its lessons. No correction was seen to be repeated."
    )
    assert "taught 3 lessons, 2 of them shared" in read_proof(office.context, ADMIN).summary
    assert "I taught 0 lessons" in read_proof(office.context, BOB).summary


def bring_for_sales(office, lead, text):
    choices = ImportChoices(audience=SALES, source="")
    return import_data(office.context, text.encode(), "a.csv", lead, shared=True, choices=choices)


def test_a_reviewers_import_publishes_no_owned_row_and_widens_no_other_lesson(office, lead):
    everyones = office.shared()

    bring_for_sales(office, lead, f"text,trigger,user\n{EUR},Acme's renewal,\nI am on sick leave.,,bob")

    assert "Acme's renewal" not in office.view(everyones, BOB).lesson.triggers
    assert [one.shared for one in office.book.lessons() if "sick" in one.text] == [False]


def test_a_former_reviewer_cannot_undo_the_teams_lessons_away(office, lead):
    report = bring_for_sales(office, lead, f"text\n{EUR}")

    assert "Left in use" in undo_import(office.context, LEAD, report.undo)


def test_a_reviewer_never_reads_what_was_proposed_to_another_audience(office, lead):
    lesson = office.approve(office.propose(office.teach(), SALES))
    office.propose(lesson)
    office.edit(lesson, text="Refund up to 500.")

    assert office.propose(lesson, "private", by=lead).text == EUR

    other = office.teach("Refund up to 900.", "")
    office.edit(office.propose(other), text="Refund up to 100.")
    assert "900" not in str(office.history(office.propose(other, SALES), lead))


def test_a_conflict_with_another_audiences_lesson_stays_open_for_an_admin(office, lead):
    older, lesson = office.shared(), office.teach(CHF, "")
    with office.context.writing() as tx:
        set_link(tx, lesson, older.id, "conflict")
    proposal = office.propose(lesson, SALES)
    assert "that you do not review" in office.view(proposal, lead).warnings[-1]

    approve_proposals(office.context, lead, [proposal.id], replacing=False)

    assert open_book(office.context, ADMIN).conflicts == 1 and "settle" not in office.view(lesson, lead).actions
