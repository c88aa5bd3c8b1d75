"""Typed corrections on a real host: what is read, what is offered, and what a card does."""

import json

import pytest
from sqlalchemy import select

from lessonbook.store.tables import COMMENTS, OFFERS
from tests.support.capture import NOTHING_NOTICED, apt_noticing, drafted, noticed, number_of
from tests.support.host import FILTER, wait_until
from tests.support.host_facts import lessons_of, ratings_of, texts_of
from tests.support.page import api, open_page

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

ASK, REWORDED = "How long do customers have to return an item?", "What is our returns window?"
RULE, NEWER = "Customers have 30 days for returns.", "Customers have 45 days for returns."
TERSE = "no, it's 30 days"

EXPANSION = {
    "instruction": True,
    "when": "asking about returning goods",
    "examples": [
        "Can a buyer still send back shoes?",
        "Write the refunds part of our FAQ",
        "How long is the return period?",
    ],
    "near_misses": ["How long does delivery take?"],
}


def notice_returns(call):
    message = call.prompt.rpartition("Last message: ")[2]
    if "45" in message:
        return noticed("it's 45 now", NEWER, contradicts=number_of(RULE, call.prompt))
    return noticed(TERSE, RULE) if TERSE in message else NOTHING_NOTICED


@pytest.fixture(scope="module")
def running_host(own_host):
    return own_host


@pytest.fixture
def capable(provider):
    """The model that passes the test of noticing. Alpha fails it."""
    usual = provider.aptitude
    provider.aptitude = lambda call: (call.model == "beta" and apt_noticing(call.prompt)) or usual(call)
    provider.notice = notice_returns
    provider.expand = lambda call: json.dumps(EXPANSION) if "returns" in call.prompt else ""
    return "beta"


@pytest.fixture
def unshare(host):
    yield
    for lesson in api(host.admin, "lessons", view="shared", q="days")["lessons"]:
        api(host.admin, "delete", id=lesson["id"])


def offers_of(user, count=1):
    wait_until(lambda: len(api(user, "offers")["offers"]) >= count, "the offer")
    return [offer["text"] for offer in api(user, "offers")["offers"]]


def approve(tab, button):
    wait_until(
        lambda: not any(one["expanding"] for one in api(tab.user, "lessons", view="review", q="days")["lessons"])
    )
    tab.page.goto("about:blank")  # Going to the address that it is on would not load it again.
    open_page(tab, "#review").locator("article").filter(has_text="days").get_by_role(
        "button", name=button, exact=True
    ).click()
    expect(tab.page.locator("#toast")).to_contain_text("It reaches everyone")


def test_a_typed_correction_is_saved_shared_and_later_replaced_for_all(
    host, provider, capable, unshare, open_tab, tab, user
):
    host.require(0, 11, 1)
    colleague, admin = host.add_user(), open_tab(host.admin)
    tab.new_chat(capable).send(ASK)
    tab.send(TERSE)
    expect(tab.card).to_contain_text(RULE)
    expect(tab.page.locator("#chat-input")).to_be_focused()
    assert texts_of(user) == []
    tab.choose("Save and share")
    tab.toast("Once it is approved, it reaches everyone")
    approve(admin, "Approve")
    colleague.ask(REWORDED)
    assert RULE in provider.last.prompt
    colleague.ask("How many days of holiday do I get?")
    assert RULE not in provider.last.prompt

    tab.new_chat(capable).send(REWORDED)
    tab.send("it's 45 now")
    expect(tab.card).to_contain_text(f"The older one says “{RULE}”")
    tab.choose("Replace it for everyone")
    tab.toast("It replaces")
    user.ask(REWORDED)
    assert (NEWER in provider.last.prompt, RULE in provider.last.prompt) == (True, False)
    approve(admin, "Approve and replace")

    for reader in (user, colleague):
        reader.ask(REWORDED)
        assert (NEWER in provider.last.prompt, RULE in provider.last.prompt) == (True, False)
    assert len(provider.calls_of("noticing")) == 2


def test_a_card_goes_at_the_next_message_or_thumb_and_waits_on_the_page(host, capable, tab, user):
    host.require(0, 12)
    tab.new_chat(capable).send(ASK)
    tab.send(TERSE)
    expect(tab.card).to_be_visible()
    tab.send("thanks")
    expect(tab.card).to_have_count(0)

    tab.send("it's 45 now")
    expect(tab.card).to_contain_text(NEWER)
    with tab.action("down", tab.replies.first):
        expect(tab.lesson_field).to_have_value(RULE)
        tab.answer("Cancel")
    expect(tab.card).to_have_count(0)

    page = open_page(tab, "#suggestions")
    page.get_by_label("The rule").first.fill("Returns: 30 days.")
    page.get_by_role("button", name="Save ticked").click()
    expect(page.locator("#toast")).to_contain_text("1 lesson saved")
    page.get_by_label("Tick all").check()
    page.get_by_role("button", name="Dismiss ticked").click()
    expect(page.get_by_text("No suggestions")).to_be_visible()
    assert api(user, "lessons", view="mine")["lessons"][0]["triggers"] == [ASK]
    assert texts_of(user) == ["Returns: 30 days."]


def test_markup_in_an_offer_stays_text_and_it_can_be_edited(host, provider, capable, tab, user):
    host.require(0, 11, 1)
    markup = '<img src=x onerror="window.ran=1"> **30** days'
    provider.notice = lambda call: noticed(TERSE, markup)
    tab.new_chat(capable).send(ASK)
    tab.send(TERSE)
    expect(tab.card).to_contain_text(markup)

    tab.choose("Edit")
    expect(tab.lesson_field).to_have_value(markup)
    tab.submit_form(RULE)

    tab.toast("Lesson saved")
    assert (texts_of(user), tab.page.evaluate("window.ran")) == ([RULE], None)


def test_the_form_asks_for_what_is_missing_and_offers_the_full_rule(host, provider, capable, tab, user):
    host.require(0, 12)
    rule = "Invoices for Zurich are in CHF."
    provider.draft = lambda call: drafted(rule) if "CHF" in call.prompt else drafted(missing="Which currency?")
    tab.open_chat(user.ask("Make an invoice for Zurich", capable))
    with tab.action("down"):
        tab.submit_form("wrong currency")

    expect(tab.card).to_contain_text("Which currency?")
    tab.card.locator("input").fill("CHF")
    tab.page.keyboard.press("Enter")
    expect(tab.card).to_contain_text(rule)
    tab.choose("Save")

    wait_until(lambda: texts_of(user) == [rule])


def test_without_a_model_the_form_is_filled_in_and_the_author_names_the_subject(host, provider, unshare, tab, user):
    host.require(0, 12)
    tab.open_chat(user.ask(TERSE, after=user.ask(ASK)))
    with tab.action("down", tab.replies.first):
        expect(tab.lesson_field).to_have_value(TERSE)
        tab.submit_form(TERSE, "Everyone")

    expect(tab.card).to_contain_text("What is this lesson about?")
    tab.card.locator("input").fill("returns")
    tab.page.keyboard.press("Enter")
    tab.toast("Once it is approved")

    [proposal] = api(host.admin, "lessons", view="review", q="30 days")["lessons"]
    api(host.admin, "approve", id=proposal["id"], seen_at=proposal["updated_at"])
    host.add_user().ask(REWORDED)
    assert f"For returns: {TERSE}" in provider.last.prompt
    host.add_user().ask("How many days of holiday do I get?")
    assert TERSE not in provider.last.prompt
    assert provider.calls_of("noticing") == provider.calls_of("drafting") == []


def test_a_weak_model_is_not_asked_and_words_to_remember_are_still_offered(provider, user):
    provider.notice = notice_returns
    user.ask("Remember that our VAT rate is 19%", after=user.ask(TERSE, after=user.ask(ASK)))

    assert offers_of(user) == ["our VAT rate is 19%"]
    assert provider.calls_of("noticing") == []


def test_only_a_person_in_their_own_saved_chat_is_read(host, provider, capable, user):
    def correct(who, **options):
        who.ask(TERSE, capable, after=who.ask(ASK, capable, **options), **options)

    opted_out = host.add_user()
    opted_out.set_valves(FILTER, offers=False)
    correct(opted_out)
    correct(user, temporary=True)
    correct(user, automation_id="nightly")
    user.complete(
        [{"role": role, "content": text} for role, text in (("user", ASK), ("assistant", "14."), ("user", TERSE))],
        capable,
    )
    with host.valves(FILTER, capture="off"):
        correct(user)

    correct(user)

    assert offers_of(user) == [RULE]
    assert len(provider.calls_of("noticing")) == 1
    assert len(host.rows(select(OFFERS).where(OFFERS.c.user_id.in_([user.id, opted_out.id])))) == 1


def test_past_chats_end_in_a_list_to_tick(provider, capable, tab, user):
    user.set_valves(FILTER, offers=False)
    user.ask("thanks", capable, after=user.ask(TERSE, capable, after=user.ask(ASK, capable)))
    user.ask("make it rhyme", capable, after=user.ask("Write a poem", capable))
    page = open_page(tab, "#suggestions")

    page.get_by_role("button", name="Learn from my past chats").click()
    expect(page.locator("dialog")).to_contain_text("This takes 2 model calls")
    assert provider.calls_of("noticing") == []
    page.get_by_role("button", name="Start").click()
    page.get_by_label(f"Tick: {RULE}").check()
    page.get_by_role("button", name="Save ticked").click()

    expect(page.locator("#toast")).to_contain_text("1 lesson saved")
    assert (texts_of(user), len(provider.calls_of("noticing"))) == ([RULE], 2)
    assert api(user, "plan-reading")["calls"] == 0


def test_a_lesson_for_this_client_stays_in_its_folder_and_those_below(host, provider, user):
    folder = user.post("/api/v1/folders/", {"name": "Helvetia"})["id"]
    below = user.post("/api/v1/folders/", {"name": "March", "parent_id": folder})["id"]
    lesson = "Invoices for this client are in CHF."

    toast = user.teach(user.ask("Make an invoice", folder_id=folder), lesson).toasts[0]

    assert "in the folder “Helvetia”" in toast
    for place, given in ((folder, True), (below, True), (None, False)):
        user.ask("Make an invoice", folder_id=place)
        assert (lesson in provider.last.prompt) == given


def test_the_form_says_when_lessons_are_off_and_a_comment_teaches_without_a_record(user):
    user.set_valves(FILTER, enabled=False)
    reply = user.ask(ASK)

    assert "You have lessons turned off" in user.press("down", reply).dialogs[0]["data"]["message"]
    user.rate_natively(reply, -1, comment=RULE)
    wait_until(lambda: texts_of(user) == [RULE])


def test_praise_does_not_become_a_lesson_when_the_thumb_is_flipped(host, user):
    reply = user.ask(ASK)
    feedback = user.rate_natively(reply, 1, comment="Lovely answer, very clear")
    wait_until(lambda: host.rows(select(COMMENTS).filter_by(reply_id=reply.id)))

    def flip(comment):
        data = {**feedback["data"], "rating": -1, "comment": comment}
        user.post(
            f"/api/v1/evaluations/feedback/{feedback['id']}", {"type": "rating", "data": data, "meta": feedback["meta"]}
        )

    flip("Lovely answer, very clear")
    wait_until(lambda: ratings_of(user) == {reply.id: False})
    flip(RULE)

    wait_until(lambda: RULE in texts_of(user))
    assert api(user, "lessons", view="deleted")["lessons"] == []
    assert len(lessons_of(user)) == 1
