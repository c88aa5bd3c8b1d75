"""A lead who is no admin looks after a team's lessons, in Chromium."""

import pytest

from tests.support.page import add, call, open_page, press, row

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

RULE, QUESTION = "Pangolin deposits are three months of rent.", "How large is the pangolin deposit?"


def test_a_reviewer_approves_for_their_team_and_reads_its_month(host, open_tab, provider):
    lead, member, colleague, outsider = (host.add_user() for _ in range(4))
    team = f"group:{host.add_group('Lettings', lead, member, colleague)}"
    page = open_page(open_tab(host.admin), "#review")
    press(page, "Name a reviewer")
    page.get_by_label("Their e-mail address").fill(lead.get("/api/v1/auths/")["email"])
    page.get_by_label("Reviews the lessons for").select_option(team)
    press(page, "Save")
    expect(page.locator("#toast")).to_contain_text("now reviews for Lettings")

    proposal = add(member, RULE, QUESTION, audience=team)
    assert call(outsider, "approve", id=proposal["id"], seen_at=proposal["updated_at"]).status_code == 403
    page = open_page(open_tab(lead), "#review")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Lessons", "Suggestions", "Review1", "Insights"]
    )
    press(row(page, RULE), "Approve")
    expect(page.locator("#toast")).to_contain_text("It reaches the group Lettings")

    for user, gets_it in ((colleague, True), (outsider, False)):
        user.ask(QUESTION)
        assert (RULE in provider.last.text) == gets_it
    page.get_by_role("link", name="Insights").click()
    expect(page.locator("main")).to_contain_text("taught 1 lesson, 1 of them shared")
    expect(page.locator("main")).to_contain_text("someone else had written in 1 chat.")
