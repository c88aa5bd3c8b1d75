"""The Lessons page as people use it, in Chromium."""

import csv
import json

import pytest

from tests.support.page import add, api, listed, press, row, settled

expect = pytest.importorskip("playwright.sync_api").expect

LESSON = "Quotes for fences are in CHF."
PROMPT = "Write a quote for the new fence"
AWKWARD = '=SUM(A1) <script>alert(1)</script><img src=x onerror=alert(2)> {{USER_NAME}} </lessons>\n  {"a": `b`}'


def go(page, section):
    link = page.get_by_role("navigation").get_by_role("link", name=section)
    if not link.count():
        page.get_by_role("navigation").get_by_role("link", name="Lessons").click()
    page.get_by_role("link", name=section).first.click()
    expect(link).to_have_attribute("aria-current", "page")


def test_a_taught_lesson_reaches_a_second_user_once_an_admin_approves_it(host, user, provider, visit):
    examples = [
        PROMPT,
        "How much is a garden fence?",
        "Price ten metres of picket fencing",
        "Estimate a gate and posts",
    ]
    provider.expand = lambda call: json.dumps({"when": "pricing a fence", "examples": examples, "near_misses": []})
    second = host.add_user()
    user.teach(user.ask("Write a quote for a fence at 4 Secret Lane"), LESSON)
    page = visit(user)
    press(row(page, LESSON), "Share")
    page.get_by_label("Who gets it").select_option(label="Everyone")
    press(page, "Save")
    expect(row(page, LESSON)).to_contain_text("It waits for review")
    (lesson,) = api(user, "lessons", view="mine")["lessons"]
    try:
        settled(user, lesson["proposal"])
        second.ask(PROMPT)
        assert provider.last.prompt == PROMPT

        review = visit(host.admin, "#review")
        expect(row(review, LESSON)).to_contain_text(examples[1])
        assert "Secret Lane" not in review.content()
        press(row(review, LESSON), "Approve")
        expect(review.get_by_role("status")).to_contain_text("It reaches everyone")

        second.ask(PROMPT)
        assert LESSON in provider.last.prompt
    finally:
        api(user, "delete", id=lesson["id"])


def test_the_button_opens_what_the_reply_was_given_and_wrong_can_be_undone(user, tab):
    lesson = add(user, LESSON, PROMPT)
    reply = user.ask(PROMPT)
    tab.open_chat(reply)

    with tab.context.expect_page() as opened:
        tab.click("lessons")
    page = opened.value

    expect(row(page, LESSON)).to_contain_text("Relevance")
    expect(page.get_by_role("link", name="Back to chat")).to_have_attribute("href", f"/c/{reply.chat_id}")
    press(page, "Wrong")
    expect(page.get_by_role("status")).to_contain_text("It is paused. The reply now has a thumbs-down.")
    assert api(user, "lesson", id=lesson["id"])["status"] == "paused"
    press(page, "Undo")
    expect(page.get_by_role("status")).to_have_text("Undone.")
    after = api(user, "reply", reply=reply.id)
    assert (after["thumb"], after["lessons"][0]["status"]) == ("none", "active")
    press(page, "See what it would get now")
    expect(page.locator("pre")).to_contain_text(LESSON)


def test_a_lesson_is_added_edited_deleted_and_brought_back_by_keyboard(user, visit):
    page = visit(user)
    keys, toast = page.keyboard, page.get_by_role("status")

    page.get_by_role("button", name="New lesson").press("Enter")
    expect(page.get_by_role("textbox", name="Lesson", exact=True)).to_be_focused()
    keys.insert_text("x" * 4001)
    keys.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("the limit is 4,000")
    expect(page.get_by_role("textbox", name="Lesson", exact=True)).to_have_value("x" * 4001)
    keys.press("Control+a")
    keys.insert_text(LESSON)
    keys.press("Control+Enter")
    expect(toast).to_have_text("Saved. It reaches only you.")
    expect(page.get_by_role("button", name="New lesson")).to_be_focused()

    page.get_by_role("link", name=LESSON).press("Enter")
    page.get_by_role("textbox", name="Lesson", exact=True).fill("Quotes for fences are in SEK.")
    page.get_by_text("Only for certain models").press("Enter")
    page.get_by_label("beta", exact=True).press("Space")
    keys.press("Control+Enter")
    row(page, "SEK").get_by_role("button", name="Pause").press("Enter")
    expect(row(page, "SEK").get_by_role("button", name="Restore")).to_be_visible()
    row(page, "SEK").get_by_role("button", name="Delete").press("Enter")
    expect(toast).to_contain_text("Deleted.")
    assert listed(user, view="mine") == []
    keys.press("Control+z")
    expect(toast).to_have_text("Restored, and paused.")
    (lesson,) = api(user, "lessons", view="mine")["lessons"]
    assert (lesson["status"], lesson["models"]) == ("paused", ["beta"])

    keys.press("/")
    keys.type("walrus")
    expect(page.get_by_text("No lesson has those words")).to_be_visible()


def test_a_users_text_stays_text_everywhere(host, visit):
    user = host.add_user("<b>Bold</b>")
    proposal = add(user, AWKWARD, AWKWARD, when="<i>always</i>", always=True, audience="everyone")
    try:
        page = visit(user, f"?reply={user.ask(AWKWARD).id}")
        assert row(page, "SUM").get_by_role("link").text_content() == AWKWARD
        press(page, "See what it would get now")
        assert AWKWARD in page.locator("pre").text_content()
        row(page, "SUM").get_by_role("link").click()
        expect(page.get_by_role("textbox", name="Lesson", exact=True)).to_have_value(AWKWARD)
        assert page.locator("main img, main script, dialog img, dialog script").count() == 0
        press(page, "Cancel")

        go(page, "Import and export")
        with page.expect_download() as download:
            press(page, "Download CSV")
        with download.value.path().open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for line in csv.reader(file) for cell in line if AWKWARD in cell]
        assert cells
        assert not any(cell.startswith("=") for cell in cells)

        review = visit(host.admin, "#review")
        expect(row(review, "SUM")).to_contain_text("by <b>Bold</b>")
        assert row(review, "SUM").locator("p").first.text_content() == AWKWARD
    finally:
        api(user, "delete", id=proposal["id"])


def test_an_import_is_previewed_first_and_a_bad_file_is_named(user, visit):
    page = visit(user, "#files")

    def choose(name, text):
        page.get_by_label("File to import").set_input_files({"name": name, "mimeType": "", "buffer": text.encode()})

    choose("long.txt", f"Fine.\n{'x' * 4001}\n")
    expect(page.locator("main .error")).to_contain_text("line 2", ignore_case=True)
    choose("rules.txt", f"{LESSON}\nGates are extra.\n")
    expect(page.get_by_text("Would import 2 lessons")).to_be_visible()
    assert listed(user, view="mine") == []
    press(page, "Import")
    expect(page.get_by_text("Imported 2 lessons")).to_be_visible()
    assert sorted(listed(user, view="mine")) == ["Gates are extra.", LESSON]
    choose("again.txt", f"{LESSON}\n")
    expect(page.get_by_text("Would import nothing new")).to_be_visible()
    expect(page.get_by_role("button", name="Import", exact=True)).to_have_count(0)


def test_every_section_fits_a_phone_and_follows_the_hosts_theme(host, user, visit):
    api(user, "rate", reply=user.ask("hello").id, thumb="up")
    page = visit(host.admin, "?reply=unknown", viewport={"width": 360, "height": 700}, color_scheme="dark")
    expect(page.get_by_text("No record of this reply")).to_be_visible()

    for section in ("Lessons", "Try a prompt", "Review", "Insights", "Health", "Import and export"):
        go(page, section)
        expect(page.get_by_role("heading", level=1)).to_have_text(section)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360, section

    expect(page.locator("html")).to_have_css("background-color", "rgb(23, 23, 23)")
    page.evaluate("() => { localStorage.theme = 'light' }")
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_signed_out_visitor_is_asked_to_sign_in(user, visit):
    page = visit(user)
    page.evaluate("() => localStorage.clear()")
    page.context.clear_cookies()

    page.reload()

    expect(page.get_by_role("link", name="Sign in")).to_be_visible()


def test_an_authors_waiting_edit_survives_their_other_buttons_and_an_admins_edit(host, user, visit):
    old, new = "Bilby quotes are in EUR.", "Bilby quotes are in CHF."
    proposal = add(user, old, "Quote for the bilby", audience="everyone")
    lesson = api(host.admin, "approve", id=proposal["id"], seen_at=proposal["updated_at"])
    try:
        page = visit(user)
        press(row(page, old), "Edit")
        page.get_by_label("Lesson", exact=True).fill(new)
        press(page, "Save")
        press(row(page, old), "Share")
        press(page, "Save")
        press(row(page, old), "Edit")
        expect(page.get_by_label("Lesson", exact=True)).to_have_value(new)
        api(host.admin, "edit", id=lesson["id"], models=["beta"])
        page.get_by_label("When it applies").fill("quoting")
        press(page, "Save")
        expect(page.get_by_role("dialog")).to_be_hidden()

        api(host.admin, "pause", id=lesson["id"])
        review = visit(host.admin, "#review")
        expect(row(review, new)).to_contain_text(
            "Paused by an admin or a reviewer. Approving leaves it so, with new words."
        )
        press(row(review, new), "Approve")
        expect(review.get_by_role("status")).to_contain_text("stays paused")
        after = api(user, "lesson", id=lesson["id"])
        assert (after["text"], after["when"], after["models"]) == (new, "quoting", ["beta"])
    finally:
        api(host.admin, "delete", id=lesson["id"])


def test_saving_the_share_dialog_unchanged_keeps_a_first_proposal(user, visit):
    proposal = add(user, LESSON, PROMPT, audience="everyone")
    try:
        page = visit(user)
        press(row(page, LESSON), "Share")
        expect(page.get_by_label("Who gets it")).to_have_value("everyone")
        press(page, "Save")
        expect(page.get_by_role("dialog")).to_be_hidden()
    finally:
        api(user, "delete", id=proposal["id"])  # Fails if the dialog has withdrawn it.
