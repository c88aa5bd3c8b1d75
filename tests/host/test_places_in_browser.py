"""Lessons in renamed, same-named and shared folders, and for users far from UTC, in Chromium."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.folders import add_folder, may_share_folders, share_folder
from tests.support.host import wait_until
from tests.support.host_facts import LESSON, QUESTION, lessons_of
from tests.support.page import add, api, open_page, press, row

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect


def gets(user, provider, text, folder):
    user.ask(QUESTION, folder_id=folder)
    return text in provider.last.text


def test_a_lesson_stays_with_its_folder_and_no_namesake_gets_it(user, tab, provider):
    acme, bolt = add_folder(user, "Acme"), add_folder(user, "Bolt")
    invoices, namesake = add_folder(user, "Invoices", acme), add_folder(user, "Invoices", bolt)
    tab.open_chat(user.ask(QUESTION, folder_id=invoices))
    with tab.action("down"):
        tab.submit_form(LESSON, "Only in the folder")
        tab.toast("on similar requests in the folder “Invoices”")

    user.post(f"/api/v1/folders/{invoices}/update", {"name": "Bills"})
    user.post(f"/api/v1/folders/{invoices}/update/parent", {"parent_id": None})
    inside = add_folder(user, "2027", invoices)
    assert [gets(user, provider, LESSON, one) for one in (invoices, inside, namesake, acme)] == [
        True,
        True,
        False,
        False,
    ]

    named = add(user, "Invoices carry a PO number.", QUESTION, project="Invoices")
    page = open_page(tab)
    expect(row(page, LESSON)).to_contain_text("Folder: Bills")
    assert not gets(user, provider, named["text"], namesake)
    press(row(page, "no chat gets this lesson"), "Choose a folder")
    page.get_by_label("Folder").select_option(label="Bolt / Invoices")
    press(page, "Save")
    expect(page.locator("#toast")).to_contain_text("in the folder “Bolt / Invoices”")
    assert gets(user, provider, named["text"], namesake)


def test_a_shared_folder_gets_what_all_its_readers_may_have(host, open_tab, provider):
    host.require(0, 12)
    owner, member, outsider = (host.add_user() for _ in range(3))
    group, own = host.add_group("Billing", owner, member), "Invoices mention my divorce."
    may_share_folders(host)
    share_folder(owner, folder := add_folder(owner, "Team"), group=group, permission="write")
    add(owner, own, QUESTION)
    tab = open_tab(owner)
    tab.open_chat(owner.ask(QUESTION, folder_id=folder))
    assert own not in provider.last.text

    with tab.action("down"):
        expect(tab.dialog).to_contain_text("Others can read this chat")
        tab.dialog.get_by_label("Who is it for?").select_option(
            label="The group Billing, once it is approved (holds here)"
        )
        tab.submit_form(LESSON)
        tab.toast(
            "It is not used in this chat, which others can read. Once it is approved, it reaches the group Billing."
        )
    [proposal] = [one for one in api(host.admin, "lessons", view="review")["lessons"] if one["user"] == owner.id]
    wait_until(lambda: not api(host.admin, "lesson", id=proposal["id"])["expanding"], "its examples")
    api(host.admin, "approve", id=proposal["id"], seen_at=api(host.admin, "lesson", id=proposal["id"])["updated_at"])
    try:
        assert gets(member, provider, LESSON, folder) and gets(owner, provider, LESSON, folder)

        page = open_page(tab, "#try")
        page.get_by_label("Prompt").fill(QUESTION)
        page.get_by_label("Folder").select_option(label="Team")
        press(page, "Try it")
        expect(row(page, LESSON)).to_be_visible()
        page.get_by_label("Expected another lesson?").fill("divorce")
        press(page, "Why not this lesson?")
        expect(page.get_by_role("dialog")).to_contain_text("it is not shared with all of them")

        share_folder(owner, folder, user=outsider)
        assert not gets(owner, provider, LESSON, folder)
    finally:
        api(host.admin, "delete", id=proposal["source_id"])


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
def test_a_last_day_is_its_authors(user, open_tab, provider, zone):
    tab = open_tab(user, timezone_id=zone).new_chat()
    wait_until(lambda: user.get("/api/v1/users/user/status").get("timezone") == zone, "the host to learn the zone")
    tab.send("Is the warehouse open?")
    tomorrow = datetime.now(ZoneInfo(zone)).date() + timedelta(1)
    with tab.action("down"):
        tab.submit_form("The warehouse is closed until tomorrow.")
        tab.toast(f"until {tomorrow:%A %F}")

    page = open_page(tab)
    page.get_by_text("The warehouse is closed").click()
    expect(page.get_by_label("Last day")).to_have_value(f"{tomorrow}")
    page.get_by_label("Last day").fill(f"{(later := tomorrow + timedelta(3))}")
    press(page, "Save")
    expect(row(page, "warehouse")).to_contain_text(f"Until {later:%b} {later.day}, {later.year}")
    user.ask("Is the warehouse open?")
    assert f"(written on {tomorrow - timedelta(1):%A %F}; holds until {later:%A %F})" in provider.last.text
    assert datetime.fromtimestamp(lessons_of(user)[0].until, ZoneInfo(zone)).isoformat()[:19] == f"{later}T23:59:59"
