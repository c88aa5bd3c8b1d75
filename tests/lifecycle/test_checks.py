"""Verdicts on replies: what is stored, what follows from it, and what Insights tells whom."""

from dataclasses import replace
from itertools import count

import pytest

from lessonbook import Lessonbook, ModelError, NotFoundError, Settings
from lessonbook.app.checks.check import check_chat_reply, lessons_to_check, overrule_checks
from lessonbook.app.injection.candidates import InjectionRequest, record_injection
from lessonbook.app.injection.chat import inject_into_chat
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.insights.proof import read_proof
from lessonbook.app.jobs.model_calls import share_to_check
from lessonbook.app.lessons.replacing import set_link
from lessonbook.app.lessons.teach import add_lesson
from lessonbook.app.retention.erase import erase_user
from lessonbook.matching.messages import chat_in
from lessonbook.matching.rendering import STRESS_HEADING
from lessonbook.records.verdicts import HABIT_REPLIES, Answered
from lessonbook.records.wording import lesson_fields
from tests.support.ageing import let_days_pass
from tests.support.checking import checked, judged_by_words
from tests.support.interfaces import ADMIN, ANN, BOB

RULE, ASK = "Returns are accepted for 30 days.", "How long do we accept returns?"
RIGHT, WRONG = "Within 30 days.", "Within 14 days, zanzibarite."
IDS = count()


def ask(office, user=ANN, model="alpha", chat=None, prompt=ASK):
    """A chat's first turn. In the same `chat` again, it is regenerated."""
    request = InjectionRequest(f"reply-{next(IDS)}", prompt, user, model, chat_id=chat or f"chat-{next(IDS)}")
    index = LessonIndex(office.context.store)
    index.refresh(None)
    turns = chat_in([{"role": "user", "content": prompt}])
    chosen = inject_into_chat(office.context, index, request, turns, api_client=False)
    record_injection(office.context, chosen.reply, chosen.state)
    return chosen.injection


def check(office, injection, reply, user=ANN, model=lambda question: judged_by_words(question.prompt)):
    record, lessons = lessons_to_check(office.context, user, injection.id)
    return check_chat_reply(office.context, record, lessons, Answered(ASK, reply), model)


def replies(office, texts, user=ANN, model="alpha"):
    """Each text is given as a reply until one is in the sample."""
    for text in texts:
        asked = (ask(office, user, model) for _ in range(200))
        check(office, next(one for one in asked if lessons_to_check(office.context, user, one.id)), text, user)


def checks_among(office, clock, texts, model="alpha"):
    """How many of these replies are checked."""
    checks = 0
    for text in texts:
        clock.advance(1)
        if lessons_to_check(office.context, ANN, (injection := ask(office, model=model)).id):
            check(office, injection, text)
            checks += 1
    return checks


def followed(office, user=ANN):
    return {
        name: (rate.followed, rate.count) for name, rate in read_proof(office.context, user).following.models.items()
    }


def test_a_broken_lesson_is_stressed_in_the_next_answer_and_no_text_is_kept(either_office):
    office = either_office
    lesson = office.teach(RULE, ASK)
    first = ask(office, chat="chat")
    flagged = check(office, first, WRONG)
    assert (STRESS_HEADING in first.text, [one.id for one in flagged.lessons]) == (False, [lesson.id])
    assert "zanzibarite" not in office.everything()

    second = ask(office, chat="chat")
    assert f"{STRESS_HEADING}\n- {RULE}" in second.text
    assert STRESS_HEADING not in ask(office).text + ask(office, model="beta", chat="chat").text
    assert (flagged.again, check(office, second, WRONG).again) == (False, True)


def test_it_was_fine_overrules_the_verdict_for_its_own_user_alone(either_office):
    office = either_office
    lesson, first = office.shared(RULE, trigger=ASK), ask(office, chat="chat")
    check(office, first, WRONG)
    with pytest.raises(NotFoundError):
        overrule_checks(office.context, BOB, first.id, [lesson.id])

    overrule_checks(office.context, ANN, first.id, [lesson.id])

    assert (followed(office), check(office, first, WRONG)) == ({"alpha": (1, 1)}, None)
    assert STRESS_HEADING not in ask(office, chat="chat").text
    overrule_checks(office.context, ANN, first.id, [lesson.id], fine=False)
    assert followed(office) == {"alpha": (0, 1)}


def test_a_checker_that_fails_is_unsure(office):
    def failing(question):
        raise ModelError("It is down.")

    office.teach(RULE, ASK)
    assert check(office, ask(office), WRONG, model=failing) is None
    assert (followed(office), read_proof(office.context, ANN).following.unsure) == ({}, 1)


def test_a_reply_with_no_lesson_or_of_another_user_is_not_checked(office):
    office.teach(RULE, ASK)
    assert lessons_to_check(office.context, ANN, ask(office, prompt="Name a river").id) is None
    assert lessons_to_check(office.context, BOB, ask(office).id) is None


def test_a_lesson_that_changes_while_it_is_checked_is_not_flagged(either_office, clock):
    lesson = either_office.teach(RULE, ASK)

    def slow(question):
        clock.advance(days=0.01)
        either_office.edit(lesson, text="Returns are accepted for 14 days.")
        return checked("broken")

    assert check(either_office, ask(either_office), WRONG, model=slow) is None


def test_a_habit_is_stressed_from_the_start_for_that_model_until_it_is_lost(either_office, clock):
    office = either_office
    lesson = office.shared(RULE, trigger=ASK)
    replies(office, [WRONG] * 2)
    assert STRESS_HEADING not in ask(office).text
    replies(office, [WRONG] * 10)

    stressed = ask(office, BOB)
    assert STRESS_HEADING in stressed.text and "check your answer against each rule" in stressed.text
    assert STRESS_HEADING not in ask(office, BOB, "beta").text
    assert [(issue.model, issue.kind) for issue in office.book.known_issues()] == [("alpha", "broken lessons")]
    now = office.now(lesson)
    assert (now.status, now.ups, now.downs, office.book.trust()) == ("active", 0, 0, [])

    clock.advance(days=1)
    replies(office, [RIGHT] * HABIT_REPLIES)
    assert STRESS_HEADING not in ask(office).text


def test_a_block_of_only_stressed_lessons_is_neither_doubled_nor_kept_when_a_program_passes_it_back(office):
    lesson = office.shared(RULE, trigger=ASK)
    replies(office, [WRONG] * 3)
    first = office.book.inject_into([{"role": "user", "content": ASK}], "alpha").messages
    assert first[0]["content"].startswith(f"<lessons>\n{STRESS_HEADING}")
    assert office.book.inject_into(first, "alpha").messages == first

    office.book.delete_lesson(lesson)
    assert RULE not in str(office.book.inject_into(first, "alpha").messages)


def test_new_words_or_the_valve_end_a_habit(either_office, clock):
    office = either_office
    lesson = office.teach(RULE, ASK)
    replies(office, [WRONG] * 3)
    with_checks, office.context = office.context, replace(office.context, settings=Settings(check="off"))
    assert STRESS_HEADING not in ask(office).text
    office.context = with_checks
    clock.advance(days=1)
    office.edit(lesson, text="Returns are accepted for 45 days.")
    assert (STRESS_HEADING in ask(office).text, followed(office)) == (False, {})


@pytest.mark.parametrize(("spent", "share"), [({}, 1), ({"bob": 70}, 1), ({"bob": 75}, 0.5), ({"ann": 40}, 0)])
def test_ever_fewer_replies_are_checked_as_the_days_calls_run_out(spent, share):
    assert share_to_check(100, spent, "ann") == pytest.approx(share)


def test_a_lesson_is_checked_less_often_once_a_model_keeps_following_it(office, clock):
    lesson = office.teach(RULE, ASK, always=True)
    assert checks_among(office, clock, [RIGHT] * 3) == 3
    assert 10 <= checks_among(office, clock, [RIGHT] * 197) <= 45
    assert checks_among(office, clock, [RIGHT] * 3, "beta") == 3
    office.edit(lesson, text="Returns are possible for 30 days.")
    assert checks_among(office, clock, [RIGHT] * 3) == 3


@pytest.mark.parametrize("event", ["it is broken", "another lesson is taught"])
def test_every_reply_is_checked_again_when_there_is_something_new_to_watch(either_office, clock, event):
    office = either_office
    office.teach(RULE, ASK)
    replies(office, [RIGHT] * 6)
    clock.advance(1)
    if event == "it is broken":
        replies(office, [WRONG])
    else:
        office.teach("Refunds for returns take up to 30 days.", ASK)
    assert checks_among(office, clock, [RIGHT] * 3) == 3


def test_a_habit_is_checked_in_every_reply_while_it_lasts(office, clock):
    office.teach(RULE, ASK)
    assert checks_among(office, clock, [WRONG] * 3 + [RIGHT] * 15) == 18


def test_verdicts_go_with_their_user_and_with_time(either_office, clock):
    office = either_office
    office.shared(RULE, trigger=ASK)
    replies(office, [WRONG] * 3)
    replies(office, [RIGHT], BOB)
    erase_user(office.context, BOB.id)
    assert followed(office, ADMIN) == {"alpha": (0, 3)}
    let_days_pass(office.context, clock, 91)
    assert (followed(office, ADMIN), office.book.known_issues()) == ({}, [])


def test_an_admin_sees_private_lessons_only_counted_and_a_user_only_their_own_replies(either_office):
    office = either_office
    office.teach(RULE, ASK)
    replies(office, [RIGHT] * 9)
    replies(office, [WRONG] * 9, model="beta")

    proof = read_proof(office.context, ADMIN)

    assert RULE not in str(proof) and proof.following.leader == "alpha"
    assert followed(office, ADMIN) == followed(office) == {"alpha": (9, 9), "beta": (0, 9)}
    assert followed(office, BOB) == {}
    [row] = read_proof(office.context, ANN).following.lessons
    assert (row.lesson.text, row.stressed_for) == (RULE, ["beta"])


def test_a_second_correction_says_whether_the_lesson_was_missed_or_ignored(office):
    form = office.through("form")
    form.correct(form.ask(ASK), RULE)
    form.correct(form.ask(ASK), RULE)
    for _ in range(2):
        form.correct(form.ask("Is it too late to send the shoes back?" if _ else "Refund deadline?"), RULE)

    repeats = read_proof(office.context, ANN).repeats

    assert [(row.lesson.text, row.missed, row.ignored) for row in repeats.lessons] == [(RULE, 2, 1)]
    assert (repeats.weeks[-1].new, read_proof(office.context, ADMIN).repeats.unlisted) == (1, 3)


def test_corrections_are_counted_in_the_week_of_each(either_office, clock):
    for number, (author, days) in enumerate([(ANN, 70), (ANN, 1), (BOB, 13), (ANN, 2)]):
        add_lesson(either_office.context, author, lesson_fields(text=f"Rule {number}."), "chat")
        clock.advance(days=days)
    either_office.teach("One from the page corrects no chat.")

    def weeks(user):
        return [week.new for week in read_proof(either_office.context, user).repeats.weeks]

    assert (weeks(ADMIN), weeks(BOB)) == ([0] * 9 + [2, 0, 1], [0] * 9 + [1, 0, 0])


def test_a_conflict_needs_care_for_as_long_as_both_lessons_are_in_force(either_office):
    office = either_office
    older, newer = office.teach(RULE, ""), office.teach("Returns are accepted for 45 days.", "")
    with office.context.writing() as tx:
        set_link(tx, newer, older.id, "conflict")

    def conflicts(user):
        return read_proof(office.context, user).book.conflicts

    assert [conflicts(user) for user in (ANN, ADMIN, BOB)] == [1, 0, 0]
    office.book.pause_lesson(older)
    assert conflicts(ANN) == 0


def test_lessons_that_need_care_are_listed_for_whoever_can_mend_them(either_office, clock):
    office = either_office
    office.teach(RULE, ASK)
    office.book.add_lesson("The lift is out of order.", until=clock() + 86_400)
    add_lesson(office.context, BOB, lesson_fields(text="Hives are inspected weekly."), "page", "")
    ask(office)
    clock.advance(days=15)

    def needing_care(user):
        found = read_proof(office.context, user).neglected.items()
        return {
            why: ([view.lesson.text for view in part.lessons], part.private)
            for why, part in found
            if part.total or part.private
        }

    assert needing_care(ADMIN) == {"expired": (["The lift is out of order."], 0), "unused": ([], 1)}
    assert needing_care(BOB) == {"unused": (["Hives are inspected weekly."], 0)}


def test_a_program_checks_its_own_replies(tmp_path):
    with Lessonbook(tmp_path / "book.db", chat=lambda messages: judged_by_words(messages[-1]["content"])) as book:
        lesson = book.add_lesson(RULE, examples=[ASK])
        assert book.check_reply(book.inject_for(ASK, "alpha").id, ASK, RIGHT) == {lesson.id: "followed"}
        for _ in range(3):
            assert book.check_reply(book.inject_for(ASK, "alpha"), ASK, WRONG) == {lesson.id: "broken"}
        assert STRESS_HEADING in book.inject_for(ASK, "alpha").text


def test_both_lessons_that_were_taught_on_one_prompt_are_checked(office):
    form = office.through("form")
    for text in (RULE, "Mention the receipt."):
        form.correct(form.ask(ASK), text)
    assert len(lessons_to_check(office.context, ANN, ask(office).id)[1]) == 2
