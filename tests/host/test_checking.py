"""Checking, fixing and replaying on a real host."""

import json
import threading

import pytest

from lessonbook.matching.rendering import STRESS_HEADING
from lessonbook.openwebui.dialogs.capturing import MAX_CALLS_FOR_CHECKS
from tests.support.aptitude import apt_answer
from tests.support.capture import noticed
from tests.support.host import wait_until
from tests.support.page import add, api, call, listed, open_page, press
from tests.support.provider import Answer

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

ASK, RULE = "How long do customers have to return an item?", "Customers have 30 days for returns."
RIGHT, WRONG = "They have 30 days.", "They have 14 days."

pytestmark = pytest.mark.slow  # These tests boot a host of their own.


@pytest.fixture(scope="module")
def running_host(own_host):
    return own_host


@pytest.fixture
def careless(provider, user):
    """A model that passes its tests, and follows its lesson only when that is stressed."""
    provider.aptitude = lambda call: apt_answer(call.prompt)
    provider.respond = lambda call: RIGHT if STRESS_HEADING in call.prompt else WRONG
    add(user, RULE, ASK)
    return "beta"


def test_a_broken_reply_is_flagged_fixed_and_counted_and_models_are_compared(host, provider, careless, tab, user):
    host.require(0, 11, 1)
    tab.new_chat(careless).send(ASK)
    expect(tab.card).to_contain_text(f"beta had been told: “{RULE}”")
    expect(tab.status()).to_have_text("This reply seems to break 1 lesson")
    with tab.regenerating():
        tab.choose("Answer again")
    expect(tab.replies.last).to_contain_text(RIGHT)
    expect(tab.replies.last).to_contain_text("2/2")
    wait_until(lambda: api(user, "proof")["following"]["models"]["beta"]["count"] == 2, "the second check")
    assert (len(provider.calls_of("chat")), len(provider.calls_of("checking"))) == (2, 2)

    page = open_page(tab, "#insights")
    expect(page.get_by_text("followed 1 of 2").first).to_be_visible()
    provider.respond = lambda call: RIGHT if call.model == "alpha" and RULE in call.prompt else WRONG
    page.get_by_text("Details: models, trust and lift").click()
    page.get_by_role("button", name="Replay", exact=True).click()
    for model in ("alpha", "beta"):
        page.get_by_role("checkbox", name=model, exact=True).check()
    expect(page.get_by_text("This takes 8 model calls")).to_be_visible()
    page.get_by_role("button", name="Start").click()
    expect(page.locator("tbody td")).to_have_text([RULE, "Follows it", "Ignores it"])
    page.get_by_text("Ignores it").click()
    expect(page.locator("dialog pre")).to_have_text([WRONG, RIGHT, WRONG, WRONG])


def test_it_was_fine_takes_the_flag_back(host, careless, tab, user):
    host.require(0, 11, 1)
    tab.new_chat(careless).send("Summarise this:\n" + "A line of a pasted mail.\n" * 12)
    tab.send(ASK)
    expect(tab.card).to_be_visible()

    def reply_is_above_the_card():
        reply = tab.replies.last.get_by_text(WRONG).bounding_box()
        return reply["y"] + reply["height"] <= tab.card.bounding_box()["y"]

    wait_until(reply_is_above_the_card)
    tab.choose("It was fine")
    expect(tab.status()).to_have_text("Checked, and marked as fine")
    assert api(user, "proof")["following"]["overruled"] == 1


def test_side_by_side_the_chat_goes_on_from_the_new_answer(host, provider, careless, tab):
    host.require(0, 12)
    provider.respond = lambda call: RIGHT if STRESS_HEADING in call.prompt or call.model == "alpha" else WRONG
    tab.new_chat("alpha", careless).send(ASK, replies=2)
    with tab.regenerating():
        tab.choose("Answer again")
    tab.page.locator("#chat-input").fill("Put that in a mail")
    tab.page.locator("#send-message-button").click()

    assert WRONG not in provider.wait_for("chat", "in a mail")[-1].text


def test_the_flag_on_a_new_answer_outlasts_the_forms_follow_up(host, provider, careless, tab, user):
    host.require(0, 12)
    provider.respond = lambda call: WRONG
    tab.open_chat(user.ask("Sign a letter for me", careless))
    with tab.action("down"):
        tab.submit_form("Say 30 days in every answer.", "Save, and answer again")
    expect(tab.card).to_contain_text("had been told")
    tab.page.wait_for_timeout(4_000)
    assert tab.card.is_visible()


def test_who_may_not_regenerate_is_not_offered_to_answer_again(host, careless, user):
    host.require(0, 12)
    path = "/api/v1/users/default/permissions"
    before = host.admin.get(path)
    host.admin.post(path, {**before, "chat": {**before["chat"], "regenerate_response": False}})
    try:
        reply = user.ask(ASK, careless)
        card = user.wait_for_event(reply.id, lambda event: event["type"] == "request:user_input")
        form = user.press("down", reply).dialogs[0]
    finally:
        host.admin.post(path, before)

    assert [option["label"] for option in card["data"]["questions"][0]["options"]] == ["Go on", "It was fine"]
    assert form["data"]["requestedSchema"]["properties"]["then"]["enum"] == ["save", "more"]


def test_a_second_failure_offers_no_third_answer(host, provider, careless, tab):
    host.require(0, 11, 1)
    provider.respond = lambda call: WRONG
    tab.new_chat(careless).send(ASK)
    with tab.regenerating():
        tab.choose("Answer again")
    tab.toast("Try another model")
    expect(tab.card).to_have_count(0)


def test_the_reply_to_thanks_is_not_checked(provider, careless, user):
    api(user, "add", text="Answer within 50 words.", always=True)
    first = user.ask("Name a long river in Europe", careless)
    provider.wait_for("checking", "river")
    user.ask("Now name a high mountain", careless, after=user.ask("Thanks!", careless, after=first))
    provider.wait_for("checking", "mountain")
    assert provider.calls_of("checking", ' Request: "Thanks!"') == []


def test_checks_that_hang_on_one_model_stop_none_on_another(provider, careless, user):
    released = threading.Event()
    provider.check = lambda call: Answer("Unsure.", hold=released if call.model == careless else None)
    try:
        for number in range(1, MAX_CALLS_FOR_CHECKS + 1):
            user.ask(ASK, careless)
            provider.wait_for("checking", count=number)
        user.ask(ASK, "alpha")
        assert provider.wait_for("checking", count=MAX_CALLS_FOR_CHECKS + 1, timeout=30)[-1].model == "alpha"
    finally:
        released.set()


def test_a_replay_is_refused_on_a_model_that_the_user_cannot_use(host, careless, user):
    refused = call(user, "plan-replay", models=["gamma"])
    assert (refused.status_code, "gamma is not one of the models" in refused.text) == (403, True)


def test_the_apology_after_a_repeated_correction_is_not_counted_as_following(host, provider, careless, tab, user):
    provider.notice = lambda call: noticed("it's 30 days", RULE)
    provider.script(WRONG, "Sorry, 30 days.")
    tab.new_chat(careless).send(ASK)
    wait_until(lambda: api(user, "proof")["following"]["models"], "the check")
    tab.send("told you, it's 30 days for returns")
    tab.toast("You have a lesson that says this")
    assert api(user, "proof")["repeats"]["lessons"][0]["ignored"] == len(provider.calls_of("checking")) == 1


def test_a_model_that_passed_its_test_turns_prose_into_rules_for_review(provider, careless, user, visit):
    provider.draft = lambda call: json.dumps({"rules": ["Be warm.", "Give the fix first."]})
    page, prose = visit(user, "#files"), b"# Voice\nWe are warm. People come in trouble. So give the fix first."
    page.get_by_label("File to import").set_input_files({"name": "a.md", "mimeType": "", "buffer": prose})
    press(page, "Turn 1 paragraph into short rules (1 model call)")
    expect(page.get_by_text("Written by a model")).to_have_count(2)
    page.get_by_label("Import: Be warm.").click()
    expect(page.get_by_text("Would import 1 lesson")).to_be_visible()
    press(page, "Import")
    expect(page.get_by_text("Imported 1 lesson")).to_be_visible()
    assert listed(user, view="mine") == ["Give the fix first.", RULE]
