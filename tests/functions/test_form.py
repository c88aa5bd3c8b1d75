"""The form's steps: more options, saved answers, and a form that is lost."""

from tests.support.functions import form, toasts

ASK, EUR, CHF = "Make an invoice", "Invoices are in EUR.", "Invoices are in CHF."


def fields(worker):
    return worker.dialogs[-1]["data"]["requestedSchema"]["properties"]


def texts(book):
    return [lesson.text for lesson in book.lessons()]


def test_more_options_keep_the_sentence(worker, book):
    worker.click("down", worker.ask(ASK), form(lesson=EUR, then="more"))

    assert list(worker.dialogs[0]["data"]["requestedSchema"]["properties"]) == ["lesson", "then"]
    assert list(fields(worker)) == ["lesson", "reason", "scope", "audience", "then"]
    assert (fields(worker)["lesson"]["default"], texts(book)) == (EUR, [])


def test_saved_answers_are_shown_and_can_be_changed_or_added_to(worker, book):
    reply = worker.ask(ASK)
    worker.click("down", reply, form(lesson=EUR, reason="too_verbose", scope="always", audience="everyone"))

    worker.click("down", reply, form(lesson=CHF, then="save", scope="similar", audience="private"))
    shown = {name: field["default"] for name, field in fields(worker).items()}
    assert shown == {"lesson": EUR, "reason": "too_verbose", "scope": "always", "audience": "everyone", "then": "save"}
    assert [(lesson.text, lesson.always) for lesson in book.lessons()] == [(CHF, False)]

    worker.click("down", reply, form(lesson="Put the number first.", then="add"))
    assert texts(book) == [CHF, "Put the number first."]

    worker.click("down", reply, form(lesson="Use Verdana.", then="save"))
    assert texts(book) == [CHF, "Use Verdana."]

    worker.click("down", reply, form(then="withdraw"))
    assert texts(book) == []


def test_withdrawing_a_correction_brings_back_the_words_that_it_replaced(worker, book):
    lesson, reply = book.add_lesson(EUR, ASK, user="ann"), worker.ask(ASK)
    worker.click("down", reply, form(lesson=CHF, **{f"verdict_{lesson.id}": "wrong"}))

    worker.click("down", reply, form(lesson=CHF, then="withdraw"))

    assert fields(worker)[f"verdict_{lesson.id}"]["title"].endswith(f"“{EUR}” (changed since)")
    assert (texts(book), book.stats()["ratings"]) == ([EUR], 0)
    assert EUR in worker.ask(ASK).text


def test_withdrawing_spares_a_lesson_that_was_only_taught_again(worker, book):
    book.add_lesson(EUR, user="ann")
    reply = worker.ask("Bake a cake")
    worker.click("down", reply, form(lesson=EUR, reason="other"))

    worker.click("down", reply, form(then="withdraw"))

    assert texts(book) == [EUR]


def test_a_verdict_can_be_taken_back(worker, book):
    lesson, reply = book.add_lesson(EUR, ASK, user="ann"), worker.ask(ASK)
    worker.click("down", reply, form(**{f"verdict_{lesson.id}": "wrong"}))
    assert book.lessons()[0].status == "paused"

    worker.click("down", reply, form(then="save", **{f"verdict_{lesson.id}": "fine"}))

    assert book.lessons()[0].status == "active"


def test_the_wording_sets_the_scope_and_the_toast_says_so(worker):
    events = worker.click("down", worker.ask(ASK), form(lesson="Always keep your answers brief, whatever I ask"))

    assert "in every chat" in toasts(events)[0]
    assert "brief" in worker.ask("Why is the sky blue?").text


def test_words_that_lean_on_the_chat_are_not_shared_as_they_are(worker, book):
    events = worker.click("down", worker.ask(ASK), form(lesson="no, it's 30 days", audience="everyone"))

    assert "once it says what it is about" in toasts(events)[0]
    assert [(lesson.status, lesson.shared) for lesson in book.lessons()] == [("active", False)]


def test_a_form_that_timed_out_says_how_to_go_on_and_keeps_the_tabs_draft(worker):
    events = worker.click("down", worker.ask(ASK), {"error": "Event call timed out."})

    assert "press the thumb again" in toasts(events)[0]
    assert "removeItem" not in str(events)


def test_withdrawing_on_an_unrecorded_reply_spares_an_earlier_lesson(worker, book):
    book.add_lesson(EUR, user="ann")
    reply = worker.ask(ASK, valves={"enabled": False})
    worker.click("down", reply, form(lesson=EUR, reason="other"))

    worker.click("down", reply, form(then="withdraw"))

    assert texts(book) == [EUR]


def test_the_scope_follows_new_words_and_stays_for_the_same_ones(worker, book):
    reply, words = worker.ask(ASK), "Show VAT in all your answers until tomorrow"
    worker.click("down", reply, form(lesson=words, scope="similar"))

    worker.click("down", reply, form(lesson=words, then="save"))
    assert [(lesson.always, bool(lesson.until)) for lesson in book.lessons()] == [(False, True)]

    worker.click("down", reply, form(lesson="Show VAT on invoices", then="change"))
    assert book.lessons()[0].until is None


def test_a_lesson_with_a_key_is_saved_only_once_its_author_has_ticked_that(worker, book):
    words, reply = "Log in to the portal with password: Tr0ub4dor-3", worker.ask(ASK)

    worker.click("down", reply, form(lesson=words, credential=True), form(lesson=words))
    assert texts(book) == [] and "a key or a password" in worker.dialogs[-1]["data"]["message"]

    worker.click("down", reply, form(lesson=words), form(lesson=words, credential=True))
    assert texts(book) == [words]
