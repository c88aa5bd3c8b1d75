"""An offered rule, from the message to the lesson or to nothing."""

from dataclasses import replace
from itertools import count

import pytest

from lessonbook import InvalidInputError, ModelError, NotFoundError, Settings
from lessonbook.app.jobs.apt_model import apt_model
from lessonbook.app.retention.erase import erase_chats, erase_user, expire_deleted
from lessonbook.app.suggestions.capture import claim_message, offer_for_lesson, offer_for_message
from lessonbook.app.suggestions.offers import OfferAnswer, accept_offer, hold_sharing, list_offers, refuse_offer
from lessonbook.app.suggestions.past_chats import reading_progress, start_reading, stop_reading, unread_messages
from lessonbook.openwebui.dialogs.cards import offer_choices
from lessonbook.openwebui.dialogs.toasts import Teacher
from lessonbook.records.jobs import JobQueue
from lessonbook.records.offers import Exchange, Said
from lessonbook.records.places import Place
from lessonbook.records.ratings import Conversation
from tests.support.ageing import let_days_pass
from tests.support.capture import STANDS_ALONE, drafted, noticed, number_of
from tests.support.comparing import finding
from tests.support.interfaces import ANN, BOB, ScriptedModels, run_jobs

ASK, TERSE, RULE = "How long can people send things back?", "no, it's 30 days", "Returns are accepted for 30 days."
WHERE = Conversation("reply", "chat", "alpha", ASK)
IDS = count()


def said(message=TERSE, ask=ASK, at=1_700_000_000.0):
    return Said(f"message-{next(IDS)}", ANN, Exchange(message, ask, "14 days."), "chat", "alpha", "reply", at=at)


def offer(office, message=None, answer=noticed(TERSE, RULE)):  # noqa: B008
    message = message or said()
    ask = answer and (answer if callable(answer) else lambda question: answer)
    return offer_for_message(office.context, message, ask) if claim_message(office.context, message) else None


def waiting(office, user=ANN):
    return [view.offer.draft.text for view in list_offers(office.context, user)]


def test_an_offer_teaches_nothing_and_keeps_no_prompt_until_it_is_accepted(either_office):
    office = either_office
    made = offer(office)
    assert (waiting(office), waiting(office, BOB), office.gets(ANN, ASK)) == ([RULE], [], [])
    assert ASK not in office.everything()
    with pytest.raises(NotFoundError):
        accept_offer(office.context, BOB, made.id, OfferAnswer(), WHERE)

    taught = accept_offer(office.context, ANN, made.id, OfferAnswer(), WHERE)

    assert (taught.lesson.origin, office.gets(ANN, ASK), waiting(office)) == ("chat", [RULE], [])
    assert offer(office) is None
    with pytest.raises(NotFoundError, match="answered already"):
        accept_offer(office.context, ANN, made.id, OfferAnswer(), WHERE)


def test_a_message_is_read_once(office):
    message = said()

    assert [claim_message(office.context, message) for _ in range(2)] == [True, False]


def test_a_refused_offer_is_not_made_again_in_other_words_or_for_another_message(either_office, clock):
    office = either_office
    refuse_offer(office.context, ANN, offer(office).id)
    let_days_pass(office.context, clock, 400)

    assert offer(office, answer=noticed(TERSE, "The return period is 30 days.")) is None
    assert offer(office, said("30 days here"), noticed("30 days here", RULE)) is None
    assert RULE not in office.everything()


def test_an_unanswered_offer_waits_for_seven_days(either_office, clock):
    offer(either_office)
    let_days_pass(either_office.context, clock, 6.9)
    assert waiting(either_office) == [RULE]

    clock.advance(days=0.2)
    expire_deleted(either_office.context)

    assert waiting(either_office) == []
    assert RULE not in either_office.everything()


@pytest.mark.parametrize(
    "erase", [lambda context: erase_chats(context, ["chat"]), lambda context: erase_user(context, ANN.id)]
)
def test_an_offer_goes_with_its_chat_or_user_even_while_the_model_writes(office, erase):
    def slow(question):
        erase(office.context)
        return noticed("30 days", "Returns take 30 days.")

    offer(office)
    offer(office, said("30 days!"), slow)

    assert "30 days" not in office.everything()


def test_a_rule_that_holds_a_secret_is_not_kept(office):
    assert offer(office, said("remember the wifi password: hunter2hunter2"), None) is None
    assert "hunter2" not in office.everything()


def test_without_a_working_model_only_words_to_remember_are_offered(office):
    def failing(question):
        raise ModelError("It is down.")

    assert offer(office, answer=None) is offer(office, answer=failing) is None
    made = offer(office, said("Remember: keep it brief, whatever I ask"), failing)
    assert (made.draft.text, made.draft.always, made.reply_id) == ("keep it brief, whatever I ask", True, "")


@pytest.mark.parametrize(("replacing", "gets"), [(True, 1), (False, 2), (None, 2)])
def test_an_offer_that_contradicts_a_lesson_replaces_it_only_on_request(office, replacing, gets):
    office.teach("Returns are accepted for 14 days.", ASK)
    made = offer(office, answer=lambda question: noticed(TERSE, RULE, contradicts=number_of("14", question.prompt)))

    taught = accept_offer(office.context, ANN, made.id, OfferAnswer(replacing=replacing), WHERE)

    assert len(office.gets(ANN, ASK)) == gets
    assert taught.lesson.relation == {True: "replaces", False: "", None: "conflict"}[replacing]


def test_an_answer_that_is_refused_leaves_the_offer_open(office):
    made = offer(office)

    with pytest.raises(InvalidInputError, match="say what this is about"):
        accept_offer(office.context, ANN, made.id, OfferAnswer("it's 30", audience="everyone"), WHERE)

    assert (waiting(office), office.book.lessons()) == ([RULE], [])


def draft(office, lesson, answer):
    return offer_for_lesson(
        office.context, ANN, lesson, Exchange(lesson.text, ASK, "14 days."), WHERE, lambda question: answer
    )


@pytest.mark.parametrize("fields", [{"missing": "Which dose?"}, {"stands_alone": True, "contradicts": 1}])
def test_the_first_choice_for_a_personal_lesson_that_waits_to_be_shared_is_private(office, fields):
    office.teach("The dose is 10 mg for returns.", ASK)
    lesson = office.teach("The dose for returns is 20 mg.", ASK)
    with office.context.writing() as tx:
        hold_sharing(tx, ANN, lesson, "everyone", WHERE, chosen=False)
    draft(office, lesson, drafted(personal=True, **fields))

    [view] = list_offers(office.context, ANN)

    who, answer = next(iter(offer_choices(view, ["everyone"], Teacher(ANN, {}, Place())).values()))
    assert (view.only_shares, who, answer.audience) == (False, "Only for you", "private")


def test_a_drafted_rule_takes_the_place_of_the_users_words_only_once_accepted(office):
    lesson = office.teach(TERSE, ASK)
    made = draft(office, lesson, drafted(RULE))
    assert office.gets(ANN, ASK) == [TERSE]

    accept_offer(office.context, ANN, made.id, OfferAnswer(), WHERE)

    assert office.gets(ANN, ASK) == [RULE]
    assert [entry.text for entry in office.history(lesson)] == [TERSE, RULE]


@pytest.mark.parametrize("answer", [STANDS_ALONE, "", drafted("")])
def test_words_that_stand_alone_or_an_unusable_draft_change_nothing(office, answer):
    lesson = office.teach(RULE, ASK)

    assert draft(office, lesson, answer) is None
    assert office.now(lesson) == lesson


def test_a_draft_does_not_undo_a_later_edit(office):
    lesson = office.teach(TERSE, ASK)
    draft(office, lesson, drafted(RULE))

    office.edit(lesson, text="Returns: one month.")

    assert waiting(office) == []


@pytest.mark.parametrize(
    ("capture", "capable", "asked"),
    [("auto", True, True), ("auto", False, False), ("on", False, True), ("off", True, False)],
)
def test_a_model_reads_messages_only_as_the_valve_and_its_test_allow(office, capture, capable, asked):
    context, models = replace(office.context, settings=Settings(capture=capture)), ScriptedModels()
    queue = JobQueue("noticing", ANN.id, "alpha")
    if not capable:
        models.aptitude = lambda question: "No idea."
    assert (apt_model(context, models, queue).ask is not None) == (capture == "on")

    run_jobs(context, models)

    assert (apt_model(context, models, queue).ask is not None) == asked


def test_past_messages_are_read_once_each_and_can_be_stopped(either_office):
    office, messages = either_office, [said(f"no, {days} days") for days in (30, 31, 32)]
    by_id = {one.id: one for one in messages}
    context, seen = replace(office.context, read_said=lambda user, chat, name: by_id[name]), []

    def answer(question):
        seen.append(reading_progress(context, ANN).done)
        if len(seen) == 3:
            stop_reading(context, ANN)
        return noticed("days", f"Returns take 30, 31 or 32 days ({len(seen)}).") if len(seen) > 1 else "Unusable."

    start_reading(context, ANN, messages)
    with pytest.raises(InvalidInputError, match="being read already"):
        start_reading(context, ANN, messages)
    run_jobs(context, ScriptedModels(answer))

    assert (seen, waiting(office)) == ([0, 1, 2], ["Returns take 30, 31 or 32 days (2)."])
    assert (reading_progress(context, ANN).total, len(unread_messages(context, ANN, messages))) == (0, 1)


def test_past_messages_wait_with_the_cause_when_the_model_fails_its_test(office):
    models = ScriptedModels()
    models.aptitude = lambda question: "No idea."
    start_reading(office.context, ANN, [said()])

    run_jobs(office.context, models)

    assert "alpha has not passed" in reading_progress(office.context, ANN).problem
    assert models.prompts == []


def test_a_message_that_no_model_read_is_left_for_later(office):
    offer(office, unread := said(), None)
    offer(office, read := said("30 days"), "Unusable.")

    assert unread_messages(office.context, ANN, [unread, read]) == [unread]


def test_a_typed_correction_renews_an_expired_lesson(office):
    office.teach(RULE, ASK, until=1)

    accept_offer(office.context, ANN, offer(office).id, OfferAnswer(), WHERE)

    assert office.gets(ANN, ASK) == [RULE]


def test_two_waiting_offers_that_disagree_are_compared_when_both_are_saved(office):
    newer = "Returns are accepted for 45 days."
    made = [offer(office), offer(office, said("45 now", "Return period?"), noticed("45 now", newer))]

    first, second = (accept_offer(office.context, ANN, one.id, OfferAnswer(), Conversation("")).lesson for one in made)

    run_jobs(office.context, ScriptedModels(compare=finding([(RULE, newer)])))
    assert office.view(second, ANN).rivals[0].id == first.id


def test_lessons_on_one_question_are_not_linked_once_a_model_has_compared_them(office):
    office.teach("Returns need the receipt.", ASK)
    assert accept_offer(office.context, ANN, offer(office).id, OfferAnswer(), WHERE).lesson.older_id is None

    lesson = office.teach("Returns go to the Leeds depot.", ASK)
    draft(office, lesson, STANDS_ALONE)

    assert (lesson.relation, office.now(lesson).relation) == ("same_question", "")


def test_the_words_of_a_shared_lesson_are_not_offered(office):
    office.book.add_lesson(RULE)

    assert offer(office) is None
