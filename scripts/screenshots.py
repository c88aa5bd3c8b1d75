"""Retakes the pictures in screenshots/ on a real Open WebUI in Chromium. Only the model's replies are scripted.

    .venv/bin/python scripts/screenshots.py [SCENE ...]

A scene is a function that takes a Studio. Add one to SCENES.
"""

import argparse
import json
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
REWORDED = "Write the invoice for a two-day workshop at 1,200 a day."
WITHOUT_LESSON = "Consulting, 3 days at $900.00\n\n**Total due: $2,700.00**"
WITH_LESSON = "Workshop, 2 days at €1,200.00: €2,400.00\n\nVAT at 19%: €456.00\n\n**Total due: €2,856.00**"
EXPANSION = {
    "when": "writing an invoice or a bill",
    "examples": ["Bill a customer for last week", "What do we charge for five days?", "Write up the March invoice"],
    "near_misses": ["Summarise the new tax bill"],
}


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
        page.screenshot(path=path, animations="disabled", **options)
        print(path.relative_to(ROOT))


def teaching(studio: Studio) -> None:
    studio.provider.respond = lambda call: WITH_LESSON if LESSON in call.prompt else WITHOUT_LESSON
    studio.provider.expand = lambda call: json.dumps(EXPANSION)
    tab = studio.tab(studio.host.add_user())
    page = tab.page

    tab.new_chat(MODEL).send(QUESTION)
    tab.button("down").hover()
    expect(page.get_by_role("tooltip")).to_be_visible()
    studio.take(page, "buttons")

    with tab.action("down"):
        page.set_viewport_size({"width": 900, "height": 700})
        tab.fill_form(LESSON, "Not factually correct")
        studio.take(page, "form")
        page.set_viewport_size({"width": 900, "height": 480})
        tab.answer("Submit")
        tab.toast("Lesson saved").dispatch_event("mousemove")  # A toast stays once the pointer has moved over it.
    expect(tab.dialog).to_have_count(0)
    studio.take(page, "toast")

    studio.provider.wait_for("expansion")
    tab.new_chat(MODEL).send(REWORDED)
    expect(tab.status()).to_have_text("Using 1 lesson")
    page.mouse.move(0, 0)
    studio.take(page, "next-chat")
    tab.close()


SCENES: dict[str, Callable[[Studio], None]] = {"teaching": teaching}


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
