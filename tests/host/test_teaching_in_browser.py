"""The loop as a person sees it, in Chromium."""

import pytest

from lessonbook.records.limits import MAX_LESSON_CHARS
from tests.support.host import wait_until
from tests.support.host_facts import (
    LESSON,
    QUESTION,
    REWORDED,
    UNRELATED,
    is_stored,
    lessons_of,
    rated_models,
    ratings_of,
    teach,
    texts_of,
    votes_on,
)
from tests.support.provider import Answer

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script> **{{USER_NAME}}** `a` =SUM(A1) </lessons>'


def reply_id(reply):
    return reply.get_attribute("id").removeprefix("message-")


def test_a_correction_reaches_a_reworded_prompt_in_a_new_chat(tab, user, provider):
    first = tab.new_chat().send(QUESTION)
    assert provider.last.messages == [{"role": "user", "content": QUESTION}]
    expect(tab.status()).to_have_count(0)

    with tab.action("down"):
        expect(tab.lesson_field).to_be_visible()
        assert ratings_of(user) == {reply_id(first): False}
        tab.submit_form(LESSON)
        tab.toast(f"Lesson saved: “{LESSON}” It reaches only you")

    tab.new_chat("beta").send(REWORDED)
    assert provider.last.model == "beta"
    assert LESSON in provider.last.prompt
    assert provider.last.prompt.endswith(REWORDED)
    expect(tab.status()).to_have_text("Using 1 lesson")
    expect(tab.page.get_by_text(LESSON)).to_have_count(0)

    tab.click("up")
    tab.toast("counts for 1 lesson")
    assert votes_on(user) == [(LESSON, True)]


def test_the_form_can_have_the_reply_regenerated_with_the_lesson(host, tab, provider):
    host.require(0, 12)
    provider.respond = lambda call: "Total: 100 EUR" if LESSON in call.prompt else "Total: 100 USD"
    expect(tab.new_chat().send(QUESTION)).to_contain_text("100 USD")

    with tab.regenerating(), tab.action("down"):
        tab.submit_form(LESSON, "Save, and answer again")

    expect(tab.replies.last).to_contain_text("100 EUR")
    expect(tab.status()).to_have_text("Using 1 lesson")


def test_a_lesson_for_always_reaches_any_prompt(host, tab, user, provider):
    host.require(0, 12)
    tab.open_chat(user.ask(QUESTION))
    with tab.action("down"):
        tab.submit_form("Answer without emoji.", "Always", "Too verbose")
        tab.toast("in every chat")

    user.ask(UNRELATED)
    assert "Answer without emoji." in provider.last.prompt


def test_a_dialog_that_is_cancelled_or_left_empty_keeps_the_thumb_alone(host, tab, user):
    reply = user.ask(QUESTION)
    tab.open_chat(reply)
    ways = [lambda: tab.answer("Cancel"), lambda: tab.submit_form("")]
    if host.version >= (0, 12):  # On Escape, 0.10.0 closes its dialog and never answers.
        ways.append(lambda: tab.page.keyboard.press("Escape"))
    for leave in ways:
        with tab.action("down"):
            tab.fill_form(LESSON)
            leave()
            tab.toast("no new lesson")
        expect(tab.dialog).to_have_count(0)
        assert ratings_of(user) == {reply.id: False}
        assert texts_of(user) == []


def test_one_sentence_and_enter_teach_a_lesson(host, tab, user):
    tab.open_chat(user.ask(QUESTION))
    with tab.action("down"):
        expect(tab.lesson_field).to_be_focused()
        tab.page.keyboard.type(LESSON)
        if host.version >= (0, 12):
            expect(tab.dialog.locator("input, select")).to_have_count(2)
        tab.page.keyboard.press("Enter")
    assert texts_of(user) == [LESSON]


def test_what_was_typed_outlasts_a_reload_and_a_closed_form(host, tab, user):
    host.require(0, 12)
    tab.open_chat(user.ask(QUESTION))
    with tab.action("down"):
        expect(tab.lesson_field).to_be_focused()
        tab.page.keyboard.type(LESSON)
        tab.page.keyboard.press("Escape")

    tab.click("down")
    expect(tab.lesson_field).to_have_value(LESSON)
    tab.page.reload()

    expect(tab.lesson_field).to_have_value(LESSON)  # The host asks again once the tab is back.
    tab.answer("Submit")
    tab.toast("Lesson saved")
    assert texts_of(user) == [LESSON]
    wait_until(lambda: not tab.page.evaluate("Object.keys(sessionStorage).some(key => key.includes('lessonbook'))"))


def test_the_form_shows_what_was_saved_and_can_withdraw_it(host, tab, user):
    host.require(0, 12)
    tab.open_chat(user.ask(QUESTION))
    with tab.action("down"):
        tab.submit_form(LESSON, "Too verbose")

    with tab.action("down"):
        expect(tab.lesson_field).to_have_value(LESSON)
        expect(tab.dialog.get_by_label("What went wrong?")).to_have_value("too_verbose")
        tab.submit_form(LESSON, "Withdraw")
        tab.toast("Thumbs-down withdrawn. Lesson withdrawn")

    assert (texts_of(user), ratings_of(user)) == ([], {})


def test_a_double_click_gives_one_rating_and_one_dialog(tab, user):
    teach(user)
    reply = user.ask(REWORDED)
    tab.open_chat(reply)

    tab.button("up").dblclick()
    wait_until(lambda: sum(event["type"] == "notification" for event in user.events_of(reply.id)) == 2, "both clicks")
    assert votes_on(user) == [(LESSON, True)]

    with tab.page.expect_response("**/api/chat/actions/*.down"):  # The second click ends at once.
        tab.button("down").evaluate("button => { button.click(); button.click(); }")
    tab.submit_form("Put the invoice number first.")
    tab.toast("Lesson saved")
    assert texts_of(user) == [LESSON, "Put the invoice number first."]
    assert ratings_of(user)[reply.id] is False
    assert (LESSON, True) not in votes_on(user)


def test_a_correction_over_the_limit_is_refused_and_offered_back(tab, user):
    too_long = "x" * MAX_LESSON_CHARS + " and more"
    tab.open_chat(user.ask(QUESTION))
    with tab.action("down"):
        tab.submit_form(too_long)
        expect(tab.dialog).to_contain_text(f"the limit is {MAX_LESSON_CHARS:,}")
        expect(tab.lesson_field).to_have_value(too_long)
        assert texts_of(user) == []
        tab.submit_form(LESSON)
    assert texts_of(user) == [LESSON]


def test_markup_in_a_lesson_stays_text_in_the_toast_the_prompt_and_the_form(host, tab, user, provider):
    tab.open_chat(user.ask(QUESTION))
    with tab.action("down"):
        tab.submit_form(MARKUP)
        tab.toast(MARKUP[:60])

    tab.send(QUESTION)
    assert MARKUP in provider.last.prompt
    with tab.action("down"):
        expect(tab.lesson_field).to_be_visible()
        if host.version >= (0, 12):
            tab.more_options()
            expect(tab.dialog).to_contain_text(MARKUP)
        tab.answer("Cancel")
    assert texts_of(user) == [MARKUP]
    assert tab.page.evaluate("window.ran") is None


def test_calling_a_lesson_wrong_replaces_it_with_the_correction(host, tab, user, provider):
    host.require(0, 12)
    teach(user)
    [before] = lessons_of(user)
    tab.open_chat(user.ask(REWORDED))

    with tab.action("down"):
        expect(tab.lesson_field).to_be_visible()
        tab.more_options()
        expect(tab.dialog).to_contain_text(LESSON)
        tab.submit_form("Invoices are in CHF.", "It is wrong")
        tab.toast("Lesson corrected")

    assert [(lesson.id, lesson.text) for lesson in lessons_of(user)] == [(before.id, "Invoices are in CHF.")]
    user.ask(REWORDED)
    assert "CHF" in provider.last.prompt
    assert LESSON not in provider.last.prompt


def test_rating_an_older_reply_credits_that_reply(tab, user):
    teach(user)
    teach(user, "Pancakes are made with oat milk.", UNRELATED)
    older = user.ask(REWORDED)
    tab.open_chat(user.ask("How do I make fluffy pancakes for breakfast?", after=older))

    with tab.action("up", tab.replies.first):
        pass

    assert ratings_of(user)[older.id] is True
    assert votes_on(user) == [(LESSON, True)]


def test_rating_one_of_two_replies_side_by_side_credits_its_model(tab, user, provider):
    provider.respond = lambda call: f"This is {call.model}."
    tab.new_chat("alpha", "beta").send(QUESTION, replies=2)

    with tab.action("up", tab.replies.filter(has_text="This is beta.")):
        pass

    assert rated_models(user) == ["beta"]


def test_rating_an_arena_reply_credits_the_real_model(host, tab, user, provider):
    with host.arena("alpha", "beta") as arena:
        tab.new_chat(arena).send(QUESTION)
        with tab.action("up"):
            pass

    assert rated_models(user) == [provider.last.model]


def test_continuing_and_regenerating_carry_the_lesson_once(tab, user, provider):
    teach(user)
    provider.reset()
    provider.script(Answer("The first half", finish_reason="length"), " and the second.")
    tab.new_chat().send(REWORDED)

    tab.page.locator("#continue-response-button").click()
    expect(tab.replies.last).to_contain_text("and the second.")
    for choice in ("Try Again", "More Concise"):
        with tab.regenerating():
            tab.replies.last.get_by_role("button", name="Regenerate").last.click()
            tab.page.get_by_text(choice).click()

    assert [call.text.count(LESSON) for call in provider.calls_of()] == [1, 1, 1, 1]
    assert "More Concise" in provider.last.prompt


def test_a_temporary_chat_gets_lessons_and_leaves_only_its_correction(host, tab, user, provider):
    teach(user)
    tab.new_chat(temporary=True).send(f"{REWORDED}, the firm Quuxwerk")
    assert LESSON in provider.last.prompt

    with tab.action("down"):
        tab.submit_form("Invoices name the purchase order.")

    assert texts_of(user) == [LESSON, "Invoices name the purchase order."]
    assert is_stored(host, "Invoices name the purchase order.")
    assert not is_stored(host, "Quuxwerk")
    assert "Quuxwerk" not in provider.wait_for("expansion", "purchase order")[0].text
