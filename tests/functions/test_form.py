"""The form's steps: more options, saved answers, and a form that is lost."""

from tests.support.functions import form, toasts

ASK, EUR, CHF = "Make an invoice", "Invoices are in EUR.", "Invoices are in CHF."


def fields(worker):
    return worker.dialogs[-1]["data"]["requestedSchema"]["properties"]


def texts(book):
    return [lesson.text for lesson in book.lessons()]


def test_more_options_keep_the_sentence(with_form, book):
    with_form.click("down", with_form.ask(ASK), form(lesson=EUR, then="more"))

    assert list(with_form.dialogs[0]["data"]["requestedSchema"]["properties"]) == ["lesson", "then"]
    assert list(fields(with_form)) == ["lesson", "reason", "scope", "audience", "then"]
    assert (fields(with_form)["lesson"]["default"], texts(book)) == (EUR, [])


def test_saved_answers_are_shown_and_can_be_changed_or_added_to(with_form, book):
    reply = with_form.ask(ASK)
    with_form.click("down", reply, form(lesson=EUR, reason="too_verbose", scope="always", audience="everyone"))

    with_form.click("down", reply, form(lesson=CHF, then="save", scope="similar", audience="private"))
    shown = {name: field["default"] for name, field in fields(with_form).items()}
    assert shown == {"lesson": EUR, "reason": "too_verbose", "scope": "always", "audience": "everyone", "then": "save"}
    assert [(lesson.text, lesson.always) for lesson in book.lessons()] == [(CHF, False)]

    with_form.click("down", reply, form(lesson="Put the number first.", then="save"))
    assert texts(book) == [CHF, "Put the number first."]

    with_form.click("down", reply, form(then="withdraw"))
    assert texts(book) == []


def test_withdrawing_a_correction_brings_back_the_words_that_it_replaced(with_form, book):
    lesson, reply = book.add_lesson(EUR, ASK, user="ann"), with_form.ask(ASK)
    with_form.click("down", reply, form(lesson=CHF, **{f"verdict_{lesson.id}": "wrong"}))

    with_form.click("down", reply, form(lesson=CHF, then="withdraw"))

    assert fields(with_form)[f"verdict_{lesson.id}"]["title"].endswith(f"“{EUR}” (changed since)")
    assert (texts(book), book.stats()["ratings"]) == ([EUR], 0)
    assert EUR in with_form.ask(ASK).text


def test_withdrawing_spares_a_lesson_that_was_only_taught_again(with_form, book):
    book.add_lesson(EUR, user="ann")
    reply = with_form.ask("Bake a cake")
    with_form.click("down", reply, form(lesson=EUR, reason="other"))

    with_form.click("down", reply, form(then="withdraw"))

    assert texts(book) == [EUR]


def test_a_verdict_can_be_taken_back(with_form, book):
    lesson, reply = book.add_lesson(EUR, ASK, user="ann"), with_form.ask(ASK)
    with_form.click("down", reply, form(**{f"verdict_{lesson.id}": "wrong"}))
    assert book.lessons()[0].status == "paused"

    with_form.click("down", reply, form(then="save", **{f"verdict_{lesson.id}": "fine"}))

    assert book.lessons()[0].status == "active"


def test_the_wording_sets_the_scope_and_the_toast_says_so(with_form):
    events = with_form.click("down", with_form.ask(ASK), form(lesson="Always keep your answers brief, whatever I ask"))

    assert "in every chat" in toasts(events)[0]
    assert "brief" in with_form.ask("Why is the sky blue?").text


def test_words_that_lean_on_the_chat_are_not_shared_as_they_are(with_form, book):
    events = with_form.click("down", with_form.ask(ASK), form(lesson="no, it's 30 days", audience="everyone"))

    assert "once it says what it is about" in toasts(events)[0]
    assert [(lesson.status, lesson.shared) for lesson in book.lessons()] == [("active", False)]


def test_a_form_that_timed_out_says_how_to_go_on_and_keeps_the_tabs_draft(with_form):
    events = with_form.click("down", with_form.ask(ASK), {"error": "Event call timed out."})

    assert "press the thumb again" in toasts(events)[0]
    assert "removeItem" not in str(events)


def test_withdrawing_on_an_unrecorded_reply_spares_an_earlier_lesson(with_form, book):
    book.add_lesson(EUR, user="ann")
    reply = with_form.ask(ASK, valves={"enabled": False})
    with_form.click("down", reply, form(lesson=EUR, reason="other"))

    with_form.click("down", reply, form(then="withdraw"))

    assert texts(book) == [EUR]


def test_the_scope_follows_new_words_and_stays_for_the_same_ones(with_form, book):
    reply, words = with_form.ask(ASK), "Show VAT in all your answers until tomorrow"
    with_form.click("down", reply, form(lesson=words, scope="similar"))

    with_form.click("down", reply, form(lesson=words, then="save"))
    assert [(lesson.always, bool(lesson.until)) for lesson in book.lessons()] == [(False, True)]

    with_form.click("down", reply, form(lesson="Show VAT on invoices", then="change"))
    assert book.lessons()[0].until is None
