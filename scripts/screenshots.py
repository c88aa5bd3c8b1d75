"""Retakes the pictures in screenshots/ on a real Open WebUI in Chromium. Only the model's replies are scripted.

    .venv/bin/python scripts/screenshots.py [SCENE ...]

A scene is a function that takes a Studio. Add one to SCENES.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from playwright.sync_api import expect

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.bootstrap import ROOT

MODEL = "Assistant"
QUESTION = "Draft an invoice line for three days of consulting at 900 a day."
LESSON = "Our invoices are in EUR and add 19% VAT."
WITHOUT_LESSON = "Consulting, 3 days at $900.00\n\n**Total due: $2,700.00**"
RETURNS_QUESTION = "How long do customers have to return an item?"
RETURNS_RULE = "Customers have 30 days to return an item."
# The README shows four pictures side by side.
STORY_HEIGHT = 760


@dataclass
class Studio:
    """The tests' Host, Provider and Chromium (tests/support), which carry no types."""

    host: Any
    provider: Any
    browser: Any

    def tab(self, user: Any, height: int = 480, **options: Any) -> Any:
        size = {"viewport": {"width": 900, "height": height}, "device_scale_factor": 2}
        return import_module("tests.support.browser").Tab(self.browser, user, **{**size, **options})

    @staticmethod
    def take(page: Any, name: str, **options: Any) -> None:
        path = ROOT / "screenshots" / f"{name}.png"
        page.mouse.move(0, 0)
        page.screenshot(path=path, animations="disabled", **options)
        print(path.relative_to(ROOT))


def teaching(studio: Studio) -> None:
    studio.provider.script(WITHOUT_LESSON)
    tab = studio.tab(studio.host.add_user())
    tab.new_chat(MODEL).send(QUESTION)
    with tab.action("down"):
        tab.fill_form(LESSON)
        studio.take(tab.page, "form")
        tab.answer("Submit")
    tab.close()


def offering(studio: Studio) -> None:
    noticed = import_module("tests.support.capture").noticed("30 days", RETURNS_RULE)
    studio.provider.script(
        "Usually **14 days** from delivery.",
        "Thanks. It is **30 days**, then.",
        "Yes. She has **30 days** to return it, so there are nine left.",
    )
    studio.provider.aptitude = lambda call: import_module("tests.support.aptitude").apt_answer(call.prompt)
    studio.provider.notice = lambda call: noticed
    member, lead = studio.host.add_user(), studio.host.add_user()
    team = f"group:{studio.host.add_group('Support', member, lead)}"
    import_module("tests.support.page").api(studio.host.admin, "name-reviewer", email=lead.email, audience=team)
    tab = studio.tab(member, height=STORY_HEIGHT)
    with studio.host.valves(import_module("tests.support.host").FILTER, check="off"):
        tab.new_chat(MODEL).send(RETURNS_QUESTION)
        tab.send("no, it's 30 days")
        expect(tab.card).to_be_visible()
        studio.take(tab.page, "offer")

        tab.choose("Save for the group Support")
        tab.toast("saved")

        tab.new_chat(MODEL).send("A customer got her kettle three weeks ago. Can she still return it?")
        expect(tab.status()).to_contain_text("1 lesson")
        studio.take(tab.page, "next-chat")
    tab.close()


def flagging(studio: Studio) -> None:
    studio.provider.script("Customers can return an item within **14 days** of delivery.")
    studio.provider.aptitude = lambda call: import_module("tests.support.aptitude").apt_answer(call.prompt)
    user = studio.host.add_user()
    import_module("tests.support.page").add(user, RETURNS_RULE, RETURNS_QUESTION)
    tab = studio.tab(user, height=STORY_HEIGHT)
    tab.new_chat(MODEL).send(RETURNS_QUESTION)
    expect(tab.card).to_be_visible()
    studio.take(tab.page, "flag")
    tab.close()


SCENES: dict[str, Callable[[Studio], None]] = {"offering": offering, "flagging": flagging, "teaching": teaching}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", nargs="*", metavar="SCENE", help=f"of {', '.join(SCENES)} (default: all)")
    names = parser.parse_args().scenes or list(SCENES)
    if unknown := set(names) - set(SCENES):
        parser.error(f"there is no scene named {', '.join(sorted(unknown))}")
    browsers, hosts, providers = (import_module(f"tests.support.{name}") for name in ("browser", "host", "provider"))
    if not browsers.find_chromium():
        sys.exit("Chromium is not on the PATH, and LESSONBOOK_CHROMIUM does not name it.")
    with (
        tempfile.TemporaryDirectory() as directory,
        providers.Provider([MODEL]) as provider,
        hosts.Host(directory, provider) as host,
        browsers.launch_chromium() as browser,
    ):
        host.install()
        with host.valves(hosts.FILTER, **hosts.PATIENT):
            for name in names:
                provider.reset()
                SCENES[name](Studio(host, provider, browser))


if __name__ == "__main__":
    main()
