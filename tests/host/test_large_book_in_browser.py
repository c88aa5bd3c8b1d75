"""Bringing rules in, and keeping many in order, in Chromium."""

from pathlib import Path

import pytest

from lessonbook.cli.installer import install
from tests.support.host import FILTER, wait_until
from tests.support.page import add, api, call, listed, press, row

expect = pytest.importorskip("playwright.sync_api").expect

SAMPLES = Path(__file__).parents[1] / "samples"


def choose(page, name):
    page.get_by_label("File to import").set_input_files(SAMPLES / name)


def test_a_style_guide_goes_from_file_to_working_lessons_and_is_undone_in_one_step(provider, user, visit):
    page = visit(user)
    page.get_by_role("link", name="Import the rules that you have").click()
    choose(page, "style-guide.md")
    expect(row(page, "valued customer")).to_contain_text("Keep replies under 120 words.")
    page.get_by_label("Import: Version 4").click()
    expect(page.get_by_text("Would import 15 lessons")).to_be_visible()
    expect(page.get_by_label("Import: Version 4")).to_be_focused()
    press(row(page, "Swiss"), "Edit")
    page.get_by_role("textbox", name="Lesson", exact=True).fill("Swiss customers are quoted in francs.")
    press(page, "Done")
    expect(row(page, "francs")).to_contain_text("Only me")
    press(page, "Import")
    expect(page.get_by_text("Imported 15 lessons")).to_be_visible()

    user.ask("Quote a Swiss customer for two tents")
    assert "Swiss customers are quoted in francs." in provider.last.prompt
    page.reload()
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Undo this import")
    expect(page.locator("#toast")).to_contain_text("Undone: 15 lessons removed.")
    assert listed(user, view="mine") == []


PREVIEWS = {
    "rules.mdc": ("Would import 4 lessons", "Terraform / Never do these"),
    "glossary.csv": ("Would import 2 lessons", "Do not use: FieldApp."),
    "host-memories.json": ("Would import 1 lesson", "Danish kroner"),
    "memories.txt": ("Would import 6 lessons", "Is vegetarian."),
    "numbered-header.csv": ("Would import 2 lessons", "Use ISO dates."),
    "models-commas.csv": ("gpt-x, llama3", "No model is known as “llama3”"),
    "two-tables.csv": ("Would import 2 lessons", "Use ISO.When: dates"),
    "singular.csv": ("Only its reviewers can import lessons for a group", "Only megpt-x"),
    "private-no-owner.csv": ("My salary is 90k.", "Only me"),
    "trigger-and-triggers.jsonl": ("Would import 1 lesson", "Use EUR."),
    "cp1250-pl.csv": ("read as cp1250", "złotych"),
    "shift-jis.csv": ("Would import 1 lesson", "金額"),
}


def test_each_sample_is_previewed_as_it_should_be(user, visit):
    page = visit(user, "#files")
    for name, parts in PREVIEWS.items():
        choose(page, name)
        for part in parts:
            expect(page.locator("main")).to_contain_text(part)


def test_a_file_can_be_read_another_way_and_the_hosts_memory_is_copied(user, visit):
    page = visit(user, "#files")
    choose(page, "macroman.csv")
    expect(page.get_by_label("Encoding")).to_have_value("Windows-1252")
    page.get_by_label("Encoding").fill("mac-roman")
    page.keyboard.press("Enter")
    expect(row(page, "Grüße")).to_be_visible()
    choose(page, "wrapped.txt")
    expect(page.get_by_text("seems to run on")).to_be_visible()
    page.get_by_label("Read as").select_option("paragraphs")
    expect(page.get_by_text("Would import 2 lessons")).to_be_visible()
    choose(page, "headerless.csv")
    page.get_by_label("The first row is a lesson").click()
    page.get_by_label("Import: lesson").click()
    expect(page.get_by_text("Would import 3 lessons")).to_be_visible()
    page.get_by_label("Column “2”").select_option("when")
    expect(page.get_by_role("article").filter(has_text="When:")).to_have_count(4)
    expect(page.get_by_label("Import: lesson")).not_to_be_checked()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360

    user.post("/api/v1/memories/add", {"content": "My invoices are in kroner."})
    press(page, "Copy my Memory")
    expect(page.get_by_text("Imported 1 lesson")).to_be_visible()
    assert listed(user, view="mine") == ["My invoices are in kroner."]


def test_all_that_a_search_finds_is_paused_and_brought_back_and_the_address_keeps_the_place(user, visit):
    lines = "".join(f"Café rule {number}.,true\n" for number in range(30))
    call(user, "import", data=f"text,always\nUse tabs.,true\n{lines}".encode(), name="a.csv")
    page = visit(user)
    page.get_by_label("Search lessons").fill("cafe")
    expect(page.get_by_text("1–25 of 30")).to_be_visible()
    press(page, "Next")
    expect(page).to_have_url(f"{user.host.url}/lessonbook#lessons?q=cafe&page=2")
    page.reload()
    expect(page.get_by_role("article")).to_have_count(5)

    page.get_by_label("Select all on this page").check()
    press(page, "Select all 30")
    page.get_by_role("article").first.get_by_role("checkbox").uncheck()
    expect(page.get_by_text("29 selected")).to_be_visible()
    press(page.locator(".selection"), "Pause")
    expect(page.locator("#toast")).to_contain_text("Paused 29 lessons.")
    assert api(user, "lessons", view="paused")["total"] == 29
    press(page, "Undo")
    expect(page.locator("#toast")).to_contain_text("Undone for 29 lessons.")
    assert api(user, "lessons", view="paused")["total"] == 0


def test_going_back_asks_before_typing_is_lost(user, visit):
    page, answers = visit(user, "#insights"), ["dismiss", "accept"]
    page.on("dialog", lambda question: getattr(question, answers.pop(0))())
    page.get_by_role("navigation").get_by_role("link", name="Lessons").click()
    page.get_by_role("button", name="New lesson").first.click()
    page.get_by_label("Lesson", exact=True).fill("Half a thought")

    page.evaluate("history.back()")
    wait_until(lambda: page.wait_for_timeout(10) or answers == ["accept"])
    expect(page.get_by_label("Lesson", exact=True)).to_have_value("Half a thought")

    page.evaluate("history.back()")
    expect(page).to_have_title("Insights · Lessonbook")


def test_why_not_names_each_cause_in_turn_and_mends_it(provider, user, visit):
    api(user, "pause", id=add(user, "Quotes are in CHF.", "Quote a fence")["id"])
    user.post(f"/api/v1/functions/id/{FILTER}/valves/user/update", {"enabled": False})
    page, prompt = visit(user), "How far away is the moon?"
    page.get_by_role("link", name="Quotes are in CHF.").click()
    press(page, "Why not this lesson?")
    page.get_by_label("Prompt", exact=True).fill(prompt)
    press(page, "Ask")
    for remedy in ("Turn lessons on", "Restore it", "Add this prompt to its examples"):
        press(page, remedy)
    expect(page.get_by_text("This prompt does get it.")).to_be_visible()
    user.ask(prompt)
    assert "Quotes are in CHF." in provider.last.prompt


def test_focus_stays_escape_asks_fields_follow_their_text_and_targets_suit_a_thumb(user, visit):
    add(user, "Quotes are in CHF.", "Quote a fence")
    page = visit(user, viewport={"width": 360, "height": 700})
    page.get_by_role("button", name="Pause", exact=True).press("Enter")
    expect(page.get_by_role("button", name="Restore")).to_be_focused()
    boxes = [one.bounding_box() for one in page.locator("main button, main select, nav a, .tick").all()]
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44

    press(page, "New lesson")
    page.get_by_label("When it applies").fill("عند كتابة فاتورة")
    expect(page.get_by_label("When it applies")).to_have_css("direction", "rtl")
    page.once("dialog", lambda question: question.dismiss())
    page.keyboard.press("Escape")
    expect(page.get_by_label("When it applies")).to_be_visible()
    page.once("dialog", lambda question: question.accept())
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()


def test_the_installers_banner_leads_to_the_page_and_the_editor_leaves_our_files_alone(host, tab):
    try:
        assert [len(install(host.url, host.admin.token, banner=True)) for _ in range(2)] == [1, 0]
        expect(tab.new_chat().page.get_by_role("link", name="Lessons page")).to_have_attribute("href", "/lessonbook")
    finally:
        host.admin.post("/api/v1/configs/banners", {"banners": []})
    code = (SAMPLES.parents[1] / "event_sync.py").read_text("utf-8")
    assert host.admin.post("/api/v1/utils/code/format", {"code": code})["code"] == code
