"""A team runs its own book in Chromium: every way of correcting, a lead who is no admin, and other languages."""

import json
import os
import subprocess
import sys
import tempfile
from itertools import count
from types import SimpleNamespace

import pytest

from tests.support.capture import NOTHING_NOTICED, apt_noticing, drafted, noticed
from tests.support.functions import ROOT
from tests.support.host import wait_until
from tests.support.host_facts import texts_of
from tests.support.page import add, api, listed, open_page, press, row

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

ASK, WRONG = "How large is the deposit for a flat?", "The deposit is 2 months of rent."
RULE = "Our deposit for a flat is 3 months of rent."


@pytest.fixture(scope="module")
def running_host(own_host):
    return own_host


@pytest.fixture
def capable(host, provider):
    """A model that passes the test of noticing, and takes "3 months" for a correction."""
    host.require(0, 12)
    usual = provider.aptitude
    provider.aptitude = lambda call: apt_noticing(call.prompt) or usual(call)
    provider.respond = lambda call: WRONG
    provider.notice = lambda call: noticed("3 months", RULE) if "3 months" in last_message(call) else NOTHING_NOTICED
    return "beta"


@pytest.fixture
def team(host, user):
    lead, colleague = host.add_user(), host.add_user()
    audience = f"group:{host.add_group('Lettings', lead, user, colleague)}"
    api(host.admin, "name-reviewer", email=lead.email, audience=audience)
    return SimpleNamespace(lead=lead, colleague=colleague, audience=audience)


def last_message(call):
    return call.prompt.rpartition("Last message: ")[2]


def options_of(tab):
    return [text.split("\n")[0].strip() for text in tab.card.locator("button").all_inner_texts()]


def test_a_members_edit_reaches_a_german_colleague_through_their_lead(host, provider, capable, open_tab, tab, user):
    lead, colleague, outsider = (host.add_user() for _ in range(3))
    audience = f"group:{host.add_group('Lettings', lead, user, colleague)}"
    page = open_page(open_tab(host.admin), "#review")
    press(page, "Name a reviewer")
    page.get_by_label("Their e-mail address").fill(lead.email)
    page.get_by_label("Reviews the lessons for").select_option(audience)
    press(page, "Save")
    expect(page.locator("#toast")).to_contain_text("now reviews for Lettings")

    tab.edit_reply(tab.new_chat(capable).send(ASK), "The deposit is 3 months of rent.")
    expect(tab.card).to_contain_text(f"“{RULE}”")
    expect(tab.card).to_contain_text("Reviewers see these words now")
    assert options_of(tab).index("Save for the group Lettings") < options_of(tab).index("Only me")
    tab.choose("Save for the group Lettings")
    tab.toast("Once it is approved, it reaches the group Lettings")
    [call] = provider.calls_of("noticing")
    assert f"“{WRONG}” → “The deposit is 3" in last_message(call)

    page = open_page(open_tab(lead, permissions=["clipboard-read", "clipboard-write"]), "#review")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Lessons", "Suggestions", "Review1", "Insights"]
    )
    press(row(page, RULE), "Approve")
    expect(page.locator("#toast")).to_contain_text("It reaches the group Lettings")

    outsider.ask(ASK)
    assert RULE not in provider.last.text
    german = open_tab(colleague, locale="de-DE").new_chat(capable)
    reply = german.send(ASK)
    assert RULE in provider.calls_of("chat")[-1].text
    expect(german.status()).to_have_text("Verwendete Lektionen: 1")
    reply.get_by_role("button", name="Schlechte Antwort: Lektion beibringen").click()
    german.dialog.get_by_label("Was soll nächstes Mal anders sein?").fill("Kautionen für Wohnungen sind verzinst.")
    german.dialog.get_by_label("Dann").select_option(label="Nur ich")
    german.lesson_field.press("Enter")
    german.toast("Sie gilt für Sie allein, bei ähnlichen Anfragen.")
    assert api(colleague, "offers")["offers"] == listed(lead, view="review") == []

    page.get_by_role("link", name="Insights").click()
    press(page, "Copy")
    summary = page.evaluate("navigator.clipboard.readText()")
    assert "our team gained 1 shared lesson. In 1 chat, someone got a lesson from a colleague." in summary


def test_an_edited_request_a_wish_and_an_edited_copy_are_each_read_once(provider, capable, tab, user):
    def offered_after(words):
        expect(tab.card).to_contain_text(RULE)
        assert words in provider.calls_of("noticing")[-1].prompt
        tab.card.get_by_role("button", name="Cancel").click()

    tab.new_chat(capable).send(ASK)
    with tab.regenerating():
        tab.edit_request(f"{ASK} We take 3 months.")
    offered_after("“” → “We take 3 months.”")

    with tab.regenerating():
        tab.suggest_a_change("say 3 months, as always here")
    offered_after("had the reply written again")

    tab.edit_reply(tab.replies.last, "It is 3 months.", "Save As Copy")
    offered_after("→ “It is 3 months.”")

    assert len(provider.calls_of("noticing")) == 3
    page = open_page(tab, "#suggestions")
    page.get_by_label("Tick all").check()
    press(page, "Save ticked")
    wait_until(lambda: texts_of(user) == [RULE])


FOOTER = """
class Filter:
    def outlet(self, body):
        body["messages"][-1]["content"] += " Not legal advice for 3 months."
        return body
"""


def test_neither_a_filters_footer_nor_words_kept_from_another_model_are_read(host, provider, capable, tab, user):
    form = {"id": "zz_footer", "name": "Footer", "content": FOOTER, "meta": {"description": "Adds a footer"}}
    host.admin.post("/api/v1/functions/create", form)
    try:
        for switch in ("toggle", "toggle/global"):
            host.admin.post(f"/api/v1/functions/id/zz_footer/{switch}")
        first = user.ask("A sick note. My colleague has measles.", "alpha")
    finally:
        host.admin.delete("/api/v1/functions/id/zz_footer/delete")
    assert "Not legal advice" in str(user.get(f"/api/v1/chats/{first.chat_id}"))
    tab.page.goto(f"{tab.url}/c/{user.ask('A sick note.', capable, chat_id=first.chat_id).chat_id}")

    tab.edit_reply(tab.finished(tab.replies.last), "It is 3 months.")

    expect(tab.card).to_contain_text(RULE)
    assert ["measles" in call.prompt for call in provider.calls_of("noticing")] == [False]


def test_a_personal_rule_leads_with_only_me_and_a_pasted_one_says_where_it_is_from(provider, capable, team, tab, user):
    provider.notice = lambda call: noticed("no see this", RULE, personal=True, pasted=True)
    tab.new_chat(capable).send(ASK)
    tab.send("no see this. From: landlord. The deposit is 3 months.")
    expect(tab.card).to_contain_text("This comes from text that you pasted")
    assert options_of(tab).index("Only me") < options_of(tab).index("Save for the group Lettings")

    tab.choose("Edit")
    tab.submit_form("The deposit for our flats is 3 months.")
    tab.choose("Save for the group Lettings")

    wait_until(lambda: listed(team.lead, view="review") == ["The deposit for our flats is 3 months."])


def test_the_form_saves_for_the_team_unless_the_lesson_is_personal(provider, capable, team, user):
    taste, fact = "Answer in short bullet points.", "Viewings of flats last 20 minutes."
    provider.draft = lambda call: (
        drafted(stands_alone=True, personal=True)
        if taste in call.prompt.rpartition("Correction")[2]
        else drafted(stands_alone=True, personal=False)
    )

    dialog = user.teach(user.ask("Explain a lease", capable), taste).dialogs[0]
    wait_until(lambda: any(offer["personal"] for offer in api(user, "offers")["offers"]))
    user.teach(user.ask("Book a viewing", capable), "My desk is by the window.", then="mine")
    user.teach(user.ask("How long is a viewing?", capable), fact)

    assert dialog["data"]["requestedSchema"]["properties"]["then"]["enumNames"][0] == "Save for the group Lettings"
    wait_until(lambda: listed(team.lead, view="review"))
    assert listed(team.lead, view="review") == [fact]


def test_where_no_model_has_judged_a_lesson_its_author_is_asked_before_the_team_gets_it(provider, team, open_tab):
    tab = open_tab(team.lead)
    tab.open_chat(team.lead.ask("Plan the shifts"))
    with tab.action("down"):
        tab.lesson_field.fill("Pregnant, so no shifts near solvents.")
        tab.more_options()
        tab.answer("Submit")

    expect(tab.card).to_contain_text("Who is it for?")
    assert listed(team.colleague) == []
    tab.choose("Save for the group Lettings")
    wait_until(lambda: listed(team.colleague))


def test_an_addition_to_an_older_reply_is_offered_until_it_is_taken_back(capable, tab, user):
    first = user.ask(ASK, capable)
    tab.open_chat(user.ask("thanks", capable, after=first))

    tab.edit_reply(tab.replies.first, f"{WRONG} For flats it is 3 months.")
    expect(tab.card).to_contain_text(RULE)
    tab.edit_reply(tab.replies.first, WRONG)

    expect(tab.card).to_have_count(0)
    assert api(user, "offers")["offers"] == []


def test_a_notice_comes_in_the_language_of_the_chat_that_delivers_it(team, user):
    proposal = add(user, "Keys are collected at noon.", "When do I get the keys?", audience=team.audience)
    api(team.lead, "decline", id=proposal["id"], reason="Save")

    reply = user.ask("Bonjour", variables={"{{USER_LANGUAGE}}": "fr-FR"})

    notice = user.wait_for_event(reply.id, lambda event: event["type"] == "notification")["data"]["content"]
    assert notice == "Un relecteur a refusé de partager “Keys are collected at noon.” Save"


TRANSLATABLE = """() => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
  while (texts.nextNode()) if (texts.currentNode.parentElement.translate) found.push(texts.currentNode.data);
  return found.join(" ");
}"""


def test_a_browsers_translation_would_leave_lessons_alone(team, visit):
    older = add(team.lead, "Quokka keys are blue.", "quokka keys", when="quokka doors", audience=team.audience)
    add(team.colleague, "Quokka keys are red.", "quokka colours", audience=team.audience, when="quokka locks")
    page = visit(team.lead)

    def check(shown):
        expect(page.get_by_text(shown).first).to_be_visible()
        words = page.evaluate(TRANSLATABLE).lower()
        assert "lessons" in words and "quokka" not in words

    check(older["text"])
    page.get_by_text(older["text"]).click()
    check("History")
    press(page, "Cancel")
    page.get_by_role("link", name="Review").click()
    check("are red")
    press(row(page, "are red"), "Approve")
    check("It reaches")


def test_an_approved_correction_is_in_a_coding_agents_next_session_until_it_is_deleted(
    host, capable, team, tab, tmp_path
):
    runtime = tempfile.TemporaryDirectory()  # A socket's path must be short.
    home = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": runtime.name, "PYTHONPATH": str(ROOT / "shared")}
    sessions = map(str, count())

    def lessonbook(*words, token=team.colleague.token, given=None):
        variables = {**home, "PATH": os.environ["PATH"], "OPENWEBUI_TOKEN": token}
        command = [sys.executable, "-m", "lessonbook", *words]
        return subprocess.run(command, input=given, env=variables, cwd=tmp_path, capture_output=True, text=True)

    def session(**options):
        event = {"hook_event_name": "SessionStart", "source": "startup", "session_id": next(sessions)}
        return lessonbook("hook", given=json.dumps(event), **options).stdout

    add(team.lead, "My own zebrafinch note.", "A note")
    add(team.colleague, "Sign as Lettings.", "Write a mail")
    lessonbook("init", "claude-code")
    try:
        assert "refused the token" in lessonbook("import", "--url", host.url, token="wrong").stderr
        assert lessonbook("import", "--url", host.url).returncode == 0
        tab.new_chat(capable).send(ASK)
        tab.send("no, 3 months")
        tab.choose("Save for the group Lettings")
        wait_until(lambda: any(not one["expanding"] for one in api(team.lead, "lessons", view="review")["lessons"]))
        assert RULE not in (before := session()) and "Sign as Lettings." in before
        [proposal] = api(team.lead, "lessons", view="review")["lessons"]
        lesson = api(team.lead, "approve", id=proposal["id"], seen_at=proposal["updated_at"])

        assert "zebrafinch" not in session(token=team.lead.token), "Another account's token is not used."
        wait_until(lambda: RULE in session(), "the refresh, which on a busy machine may outlast a start")
        api(team.lead, "delete", id=lesson["id"])
        assert RULE in session(token="")
        wait_until(lambda: RULE not in session())
    finally:
        lessonbook("init", "claude-code", "--undo")
        runtime.cleanup()
    assert not any(team.colleague.token.encode() in file.read_bytes() for file in (tmp_path / ".lessonbook").iterdir())
