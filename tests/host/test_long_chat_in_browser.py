"""A chat as an office has it, in Chromium: a pasted mail, an attached file and terse follow-ups."""

from itertools import pairwise

import pytest

from tests.support.host import FILTER, wait_until
from tests.support.provider import text_of

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

RETURNS, EUR = "Goods can be sent back for 45 days.", "Invoices are in EUR."
MAIL = (
    "Draft a reply to this:\n\nDear all, I hope that you came through the storm. We were in the mountains for most of "
    "the month, and a neighbour kept the parcel. The jacket is a little tight. Can I still send the goods back? "
    "My husband sends his regards. The road into the village is being dug up for the third time. Yours, a customer"
)
NOTES = "The kitchen is being painted on Monday.\nPlease make an invoice for the florist.\nThe lift is working again.\n"


def taught(user, prompt, lesson):
    user.teach(user.ask(prompt), lesson)


def test_five_turns_with_a_pasted_mail_and_an_attached_file_keep_their_lessons(open_tab, user, provider):
    tab = open_tab(user, viewport={"width": 1100, "height": 2000})  # The host draws only the replies in view.
    taught(user, "Can a customer send the goods back?", RETURNS)
    taught(user, "Make an invoice", EUR)
    requests = []

    def send(prompt):
        reply = tab.send(prompt)
        requests.append(provider.last)
        return reply

    tab.new_chat()
    expect(tab.status(send(MAIL))).to_have_text("Using 1 lesson")
    send("warmer")
    notes = {"name": "notes.txt", "mimeType": "text/plain", "buffer": NOTES.encode()}
    with tab.page.expect_response("**/api/v1/files/*/process/status*"):
        tab.page.locator("input[type=file][multiple]").first.set_input_files(notes)
    wait_until(lambda: not tab.page.locator("form .spinner_ajPY").count(), "the upload")
    send("Please do what this asks")
    send("The work was a new logo")
    last = send("Who won the football in 1954?")

    assert [(RETURNS in call.text, EUR in call.text) for call in requests] == [(True, False)] * 2 + [(True, True)] * 3
    assert requests[-1].text.count(RETURNS) == requests[-1].text.count(EUR) == 1
    turns = [[text_of(message) for message in call.messages if message["role"] == "user"] for call in requests]
    assert all(earlier[0] == later[0] for earlier, later in pairwise(turns))
    expect(last).not_to_contain_text(EUR)


def test_the_whole_book_goes_with_the_first_turn_that_is_more_than_a_greeting(host, tab, user, provider):
    taught(user, "Can a customer send the goods back?", RETURNS)
    taught(user, "Make an invoice", EUR)
    with host.valves(FILTER, whole_book="on"):
        tab.new_chat().send("hi")
        assert "<lessons>" not in provider.last.text
        expect(tab.status(tab.send("Make an invoice"))).to_have_text("Using 1 lesson")
        assert provider.last.prompt.index(RETURNS) < provider.last.prompt.index(EUR)
