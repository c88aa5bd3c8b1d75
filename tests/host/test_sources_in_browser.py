"""A team's corrections, an older handbook and then a revised one, in Chromium."""

import pytest

from tests.support.aptitude import apt_answer
from tests.support.comparing import finding
from tests.support.host import wait_until
from tests.support.page import api, open_page, press, row

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

FACTS = {
    "What does a dugong plate cost?": ("Dugong plates cost 22 euros.", "Dugong plates are ordered by us and cost 18."),
    "When is the manatee desk open?": ("The manatee desk closes at 16:00.", "The manatee desk closes at 17:00."),
    "What is the narwhal mileage rate?": ("Narwhal mileage is 38 cents.", "Narwhal-Kilometergeld: 30 Cent."),
}
OLDER = "# Sirenia handbook\n## Facts\n" + "".join(f"- {old}\n" for _, old in FACTS.values())
OLDER += "- Beluga keys are free.\n## Never\n- Lend the orca van\n## Calls\nSay your name.\n\nNote the time."
REVISED = OLDER.replace("closes at 17:00", "closes at 15:00").replace("keys are free", "keys are 5 euros")
REVISED = REVISED.replace("- Lend the orca van", "- Park by the walrus gate")


def choose(page, name, text):
    page.get_by_label("File to import").set_input_files({"name": name, "mimeType": "", "buffer": text.encode()})


@pytest.fixture
def leaves_no_lessons(host):
    yield
    for words in ("Sirenia", "dugong", "manatee", "narwhal"):
        api(host.admin, "many", action="delete", view="all", q=words, seen_at=2e9)


@pytest.mark.slow
@pytest.mark.usefixtures("leaves_no_lessons", "task_model")
def test_corrections_outlast_an_older_handbook_and_the_book_follows_a_revised_one(host, user, provider, open_tab):
    provider.aptitude = lambda call: apt_answer(call.prompt) if "contradict" in call.prompt[:80] else "No idea."
    provider.compare = lambda call: finding(FACTS.values())(call.prompt)
    colleague, tab = host.add_user(), open_tab(user)
    for question, (new, _) in FACTS.items():
        tab.open_chat(user.ask(question))
        with tab.action("down"):
            tab.submit_form(new, "Everyone")
    for proposal in api(host.admin, "lessons", view="review")["lessons"]:
        if proposal["user"] == user.id:
            api(host.admin, "approve", id=proposal["id"], seen_at=proposal["updated_at"])

    page = open_page(open_tab(host.admin), "#files")
    page.get_by_label("Share without review").check()
    choose(page, "handbook-2025.md", OLDER)
    press(row(page, "Say your name"), "Split")
    press(page.get_by_role("dialog"), "Split")
    expect(page.get_by_text("Would import 7 lessons")).to_be_visible()
    press(row(page, "Beluga keys"), "Join to previous")
    press(row(page, "Beluga keys"), "Part again")
    expect(row(page, "Beluga keys")).not_to_contain_text("Narwhal")
    press(page, "Import")
    expect(page.get_by_text("Imported 7 lessons")).to_be_visible()
    for question, (new, old) in FACTS.items():
        colleague.ask(question)
        assert provider.last.text.rindex(new) > provider.last.text.rfind(old)

    wait_until(lambda: api(host.admin, "conflicts")["conflicts"] == 3, "the comparison")
    page.reload()
    page.get_by_role("link", name="Conflicts").click()
    expect(row(page, "ordered by us").locator("mark").first).to_have_text("are ordered by us and ")
    press(row(page, "cost 22 euros"), "Replace the other")
    expect(page.get_by_role("status").first).to_contain_text("2 conflicts to settle")
    colleague.ask("What does a dugong plate cost?")
    assert "22 euros" in provider.last.text and "cost 18" not in provider.last.text

    page.get_by_role("navigation").get_by_role("link", name="Lessons").click()
    page.get_by_role("link", name="Import and export").click()
    choose(page, "handbook-2026.md", REVISED)
    expect(page.get_by_text("resembles one that was imported before")).to_be_visible()
    [source] = (one["id"] for one in api(host.admin, "sources")["sources"] if one["name"] == "handbook-2025.md")
    page.locator("select[name=source]").select_option(source)
    expect(page.get_by_text("Would import 1 lesson; 1 shared; 2 changed; 1 removed")).to_be_visible()
    press(page, "Import")
    expect(page.get_by_text("Imported 1 lesson")).to_be_visible()
    page.get_by_role("link", name="7 lessons").click()
    expect(page.get_by_role("heading", level=2)).to_have_text(
        [f"Sirenia handbook / {title}" for title in ("Facts", "Calls", "Never")]
    )
    wanted = {line.removeprefix("- ") for line in REVISED.splitlines() if line and not line.startswith("#")}
    assert set(page.locator("article a.words").all_inner_texts()) == wanted
