"""The Action, loaded from the generated file."""

import asyncio

import pytest

from lessonbook.records.limits import MAX_LESSON_CHARS
from tests.support.functions import form, toasts

INVOICE, EUR = "Make an invoice for the March workshop", "Invoices are in EUR."
REWORDED = "Please prepare an invoice for our new client"


def test_five_corrections_are_five_lessons(worker, book):
    texts = ["Use EUR.", "Dates are ISO.", "Sign as Support.", "No emoji.", "Keep it under 100 words."]
    for text in texts:
        [said] = toasts(worker.teach("Write the usual message", text))
        assert said.startswith("Lesson saved") and text in said and "only you" in said
    assert sorted(lesson.text for lesson in book.lessons()) == sorted(texts)


def test_the_same_correction_twice_is_one_lesson_and_its_opposite_another(worker, book):
    worker.teach(INVOICE, "invoices are in eur!")
    worker.teach("Bill the bakery for catering", EUR)
    [lesson] = book.lessons()
    assert (lesson.text, len(lesson.triggers)) == (EUR, 2)
    assert EUR in worker.ask("Bill the bakery for the catering in May").text
    worker.teach(INVOICE, "Invoices are not in EUR.")
    text = worker.ask(INVOICE).text
    assert text.index(EUR) < text.index("Invoices are not in EUR.") and "the later one wins" in text


def test_rating_an_older_reply_credits_that_reply_and_its_real_model(worker, book):
    book.add_lesson(EUR, INVOICE)
    book.add_lesson("We run PostgreSQL 16.", "Write a SQL query for monthly totals")
    older = worker.ask(INVOICE, model="alpha", chat_id="one")
    worker.ask("Write a SQL query for weekly totals", model="beta", chat_id="one")
    worker.click("up", older, model="arena")
    assert {lesson.text: lesson.ups for lesson in book.lessons()} == {EUR: 1, "We run PostgreSQL 16.": 0}
    assert {trust.model for trust in book.trust()} == {"alpha"}


def test_a_double_click_and_a_change_of_mind_leave_one_rating(worker, book):
    book.add_lesson(EUR, INVOICE)
    sent = worker.ask(INVOICE)

    async def twice(button):
        async def slow_cancel():
            await asyncio.sleep(0.05)
            return False

        await asyncio.gather(worker.press(button, sent, slow_cancel), worker.press(button, sent, slow_cancel))

    worker.runner.run(twice("up"))
    assert (book.lessons()[0].ups, book.stats()["ratings"]) == (1, 1)
    worker.runner.run(twice("down"))
    [lesson] = book.lessons()
    assert (lesson.ups, lesson.downs, book.stats()["ratings"], len(worker.dialogs)) == (0, 1, 1, 1)


async def never():
    await asyncio.Event().wait()


async def breaks():
    raise ConnectionError("the tab is gone")


@pytest.mark.parametrize(
    "answer",
    [False, None, "", "  ", True, {"error": "closed"}, {"action": "decline"}, form(), form(lesson=3), never, breaks],
)
def test_a_dialog_without_a_correction_keeps_only_the_thumb(new_worker, book, answer):
    worker = new_worker(host_version=(0, 10, 0))
    worker.module.PLAIN_DIALOG_SECONDS = 0.1
    assert toasts(worker.click("down", worker.ask(INVOICE), answer)) == ["Thumbs-down saved, with no new lesson."]
    assert (book.stats()["downs"], book.lessons()) == (1, [])


def test_a_correction_over_the_limit_is_refused_and_offered_back(worker, book):
    long = "x" * (MAX_LESSON_CHARS + 1)
    refusal, saved = toasts(worker.click("down", worker.ask(INVOICE), long, long[1:]))
    assert f"{MAX_LESSON_CHARS:,}" in refusal and saved.startswith("Lesson saved")
    assert worker.dialogs[1]["data"]["requestedSchema"]["properties"]["lesson"]["default"] == long
    assert [lesson.text for lesson in book.lessons()] == [long[1:]]
    assert long[1:] in worker.ask(INVOICE).text


def test_someone_elses_reply_id_credits_and_shows_nothing(worker, book):
    worker.teach(INVOICE, "Invoices go to zebrafinch.")
    before = book.trust()
    sent = worker.ask(INVOICE)
    events = worker.click("up", sent, user="bob") + worker.click("down", sent, form(), user="bob")
    assert "zebrafinch" not in str(events) + str(worker.dialogs[1:])
    assert (book.lessons()[0].ups, book.lessons()[0].downs) == (0, 0)
    assert [trust.count for trust in book.trust()] == [trust.count for trust in before]


def test_a_reply_with_no_record_can_be_taught_from(worker):
    sent = worker.ask(INVOICE, valves={"enabled": False})
    worker.click("down", sent, EUR)
    assert EUR in worker.ask(REWORDED).text


def test_only_the_lesson_field_of_the_form_lacks_a_choice(worker):
    worker.click("down", worker.ask(INVOICE))
    fields = worker.dialogs[0]["data"]["requestedSchema"]["properties"]
    assert next(iter(fields)) == "lesson"
    assert all(field["default"] in field.get("enum", [False]) for name, field in fields.items() if name != "lesson")


def test_an_always_lesson_reaches_every_prompt_of_its_author(worker):
    events = worker.click("down", worker.ask(INVOICE), form(lesson="Use British spelling.", scope="always"))
    assert "in every chat" in toasts(events)[0]
    assert "British" in worker.ask("How tall is Everest?").text
    assert worker.ask("How tall is Everest?", "bob").untouched


def test_regenerating_happens_only_when_asked_for(worker):
    sent = worker.ask(INVOICE)

    def regenerations(**answer):
        events = worker.click("down", sent, form(lesson=EUR, **answer))
        return [event for event in events if event["type"] == "execute" and "regenerate" in event["data"]["code"]]

    assert regenerations() == []
    [event] = regenerations(regenerate=True)
    assert sent.id in event["data"]["code"]


def test_correcting_a_wrong_lesson_replaces_it(worker, book):
    lesson = book.add_lesson(EUR, INVOICE, user="ann")
    answer = form(lesson="Invoices are in CHF.", **{f"verdict_{lesson.id}": "wrong"})
    assert toasts(worker.click("down", worker.ask(INVOICE), answer))[0].startswith("Lesson corrected")
    [now] = book.lessons()
    assert (now.id, now.text, now.status, now.downs) == (lesson.id, "Invoices are in CHF.", "active", 0)


def test_calling_ones_own_lesson_wrong_pauses_it_and_says_so(worker, book):
    lesson = book.add_lesson(EUR, INVOICE, user="ann")
    events = worker.click("down", worker.ask(INVOICE), form(**{f"verdict_{lesson.id}": "wrong"}))
    assert "Paused" in toasts(events)[0]
    assert worker.ask(INVOICE).untouched


def test_correcting_a_shared_lesson_changes_only_ones_own_prompts(worker, book):
    lesson = book.add_lesson(EUR, INVOICE)
    answer = form(lesson="Invoices are in CHF.", **{f"verdict_{lesson.id}": "wrong"})
    worker.click("down", worker.ask(INVOICE), answer)
    mine, theirs = worker.ask(INVOICE).text, worker.ask(INVOICE, "bob").text
    assert ("CHF" in mine, "EUR" in mine, "CHF" in theirs, "EUR" in theirs) == (True, False, False, True)


def test_did_not_apply_narrows_a_lesson_until_the_rating_changes(worker, book):
    lesson = book.add_lesson(EUR, INVOICE)
    sent = worker.ask(REWORDED)
    worker.click("down", sent, form(**{f"verdict_{lesson.id}": "did_not_apply"}))
    assert worker.ask(REWORDED).untouched
    assert EUR in worker.ask(INVOICE).text and EUR in worker.ask(REWORDED, "bob").text
    worker.click("up", sent)
    assert EUR in worker.ask(REWORDED).text


@pytest.mark.parametrize(
    ("sharing", "role", "reaches"),
    [("review", "user", False), ("review", "admin", True), ("everyone", "user", True), ("off", "admin", False)],
)
def test_the_sharing_valve_decides_whether_the_form_shares(worker, sharing, role, reaches):
    worker.action.valves = worker.action.Valves(sharing=sharing)
    worker.click("down", worker.ask(INVOICE, role=role), form(lesson=EUR, audience="everyone"))
    assert EUR in worker.ask(INVOICE).text
    assert (EUR in worker.ask("Which currency are invoices in?", "bob").text) == reaches


def test_an_admin_is_told_once_that_a_proposal_waits(worker):
    worker.click("down", worker.ask(INVOICE), form(lesson=EUR, audience="everyone"))
    assert toasts(worker.ask("hi", "bob").events) == []
    assert "1 lesson waits" in toasts(worker.ask("hi", "root", role="admin").events)[0]
    assert toasts(worker.ask("hi", "root", role="admin").events) == []


def test_teaching_in_a_temporary_chat_keeps_the_correction_alone(worker, book, stored_bytes):
    worker.teach("Make an invoice for zebrafinch", EUR, chat_id="temporary:1")
    worker.click("up", worker.ask("Make an invoice for zebrafinch", chat_id="temporary:1"))
    assert [(lesson.text, lesson.triggers, lesson.ups) for lesson in book.lessons()] == [(EUR, (), 1)]
    assert b"zebrafinch" not in stored_bytes()


def test_a_key_in_the_prompt_is_not_stored(worker, book, stored_bytes):
    worker.teach("Call the billing API with sk-abcdefghijklmnopqrstuvwx please", "Use version 2 of the API.")
    assert book.lessons()[0].triggers == ("Call the billing API with [redacted] please",)
    assert b"abcdefghijklmnop" not in stored_bytes()


def test_a_lesson_taught_on_a_follow_up_keeps_its_subject(worker):
    history = [{"role": "user", "content": INVOICE}, {"role": "assistant", "content": "Total: $5"}]
    worker.teach("again", "Always use EUR.", history=history)
    assert "EUR" in worker.ask("Make an invoice for the April workshop").text
