"""Retakes screenshots/page-*.png on a real Open WebUI in Chromium.

    .venv/bin/python scripts/page_screenshots.py

The lessons are model-written, and the ratings and verdicts drawn at random: the pictures show the page, and measure
nothing.
"""

import random
import sys
import tempfile
import time
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any, cast

from lessonbook.app.checks.check import store_findings
from lessonbook.store.checks import put_repeat

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from lessonbook.app.context import Context
from lessonbook.app.ratings.rules import rate
from lessonbook.records.actors import User
from lessonbook.records.lessons import Occasion, new_id
from lessonbook.records.ratings import Given, Reply
from lessonbook.store.database import Store
from lessonbook.store.lessons import active_lesson_ids
from lessonbook.store.pairs import save_pair, set_comparisons
from lessonbook.store.replies import record_reply
from scripts.bootstrap import ROOT
from scripts.screenshots import LESSON, Studio

REWORDED = "Write the invoice for a two-day workshop at 1,200 a day."
EXPANSION = {
    "when": "writing an invoice or a bill",
    "examples": ["Bill a customer for last week", "What do we charge for five days?", "Write up the March invoice"],
    "near_misses": ["Summarise the new tax bill"],
}
UP_RATES = {
    "Assistant": {"writing": 0.88, "summary": 0.8, "code": 0.5},
    "Coder": {"code": 0.86, "writing": 0.55},
}
FOLLOW_RATES = {"Assistant": 0.95, "Coder": 0.7}
REPLAYED = {
    "Customers have 30 days for returns.": ("How long do customers have for a return?", "How long is a probation?"),
    "Parcels to Norway need form 27.": ("What goes with a parcel to Oslo?", "What goes with a parcel to Munich?"),
    "Our VAT rate is 19%.": ("Which VAT rate do we charge?", "What is the VAT rate in Ireland?"),
}
# Each model's answers on each of those: without the lesson, with it, and to the near miss.
REPLAY_ANSWERS = {
    "Assistant": [("14 days.", "30 days.", "6 months."), ("Form 1.", "Form 27.", "Nothing."), ("19%.", "19%.", "23%.")],
    "Coder": [("14 days.", "14 days.", "6 months."), ("Form 1.", "Form 27.", "Form 27."), ("20%.", "19%.", "23%.")],
}
OWN_LESSONS = {
    "Write dates as 2026-03-31, never 03/31/26.": "a date appears in the answer",
    "Use pytest, not unittest, and name each test for the behaviour that it shows.": "writing Python tests",
    "Put the decision first in meeting notes, then who does what by when.": "summarising a meeting",
}
PROPOSAL = {
    "text": "Refunds over €500 need the finance lead's sign-off before we promise them.",
    "when": "answering a customer about a refund",
    "examples": ["A customer wants their €900 back", "Draft a reply that confirms the refund"],
    "near_misses": ["How do I claim a tax refund?"],
}


def rate_a_month(target: str, lesson_ids: list[str]) -> None:
    draw, now = random.Random(1), time.time()
    with closing(Store(target)) as store, Context(store).writing() as tx:
        for number in range(420):
            model = draw.choice(list(UP_RATES))
            domain = draw.choice(list(UP_RATES[model]))
            at, up = now - 30 * 86_400 * (1 - number / 420) ** 1.3, draw.random() < UP_RATES[model][domain]
            given = (Given(draw.choice(lesson_ids), 0.8, "shared words"),) if draw.random() < 0.3 else ()
            reply = Reply(new_id(), f"rater {number % 12}", model, domain, "", at, given)
            record_reply(tx.connection, reply)
            reason = "too_verbose" if UP_RATES[model][domain] < 0.6 else None
            tx.now = at
            rate(tx, User(reply.user), Occasion(reply_id=reply.id), up, reason=reason)
            for lesson in given:
                followed = draw.random() < FOLLOW_RATES[model]
                store_findings(tx, reply, {lesson.lesson_id: "followed" if followed else "broken"})
                if draw.random() < (0.03 if followed else 0.4):
                    put_repeat(tx.connection, reply, lesson.lesson_id, "missed" if followed else "ignored")


def fill_store(host: Any) -> tuple[Any, Any]:
    """Returns a user who has lessons, and one of their replies."""
    api, user = import_module("tests.support.page").api, host.add_user("A user")
    group = f"group:{host.add_group('Finance', user)}"
    for text, when in OWN_LESSONS.items():
        last = api(user, "add", text=text, when=when, examples=[when])
    api(user, "pause", id=last["id"])
    api(host.admin, "add", text="Answer in British English.", always=True, audience="everyone")
    api(host.admin, "add", text="Payment terms are 14 days net.", audience=group, **EXPANSION)
    api(user, "add", text=LESSON, **EXPANSION)
    api(user, "add", **PROPOSAL, audience="everyone")
    with closing(Store(host.store_target)) as store, store.write() as connection:
        connection.exec_driver_sql("UPDATE lessonbook_lessons SET judged_since = 0")  # As if taught before the month.
    rate_a_month(host.store_target, [lesson["id"] for lesson in api(user, "lessons")["lessons"][1:]])
    return user, user.ask(REWORDED, "Assistant")


def replay_three_lessons(studio: Studio) -> Any:
    """Returns the user whose they are."""
    api, user = import_module("tests.support.page").api, studio.host.add_user("Another user")

    def respond(call: Any) -> str:
        for (text, (example, near)), answers in zip(REPLAYED.items(), REPLAY_ANSWERS[call.model], strict=True):
            if example in call.prompt or near in call.prompt:
                return answers[(text in call.prompt) + (near in call.prompt)]
        return "Hello."

    studio.provider.respond = respond
    studio.provider.aptitude = lambda call: import_module("tests.support.aptitude").apt_answer(call.prompt)
    for text, (example, near) in REPLAYED.items():
        lesson = api(user, "add", text=text, examples=[example], near_misses=[near])
        api(user, "start-replay", models=list(REPLAY_ANSWERS), id=lesson["id"], calls=100)
        import_module("tests.support.host").wait_until(lambda: not api(user, "replays")["progress"]["total"])
    return user


def plant_conflict(host: Any) -> None:
    """As the task model would have found it."""
    page = import_module("tests.support.page")
    new = page.api(host.admin, "add", text="Door plates cost 22 euros.", audience="everyone")
    handbook = b"# Handbook\n## Fees\n- Door plates are ordered by us and cost 18 euros."
    page.call(host.admin, "import", data=handbook, name="handbook.md", shared="true")
    [old] = page.api(host.admin, "lessons", q="ordered by us")["lessons"]
    with closing(Store(host.store_target)) as store, store.write() as connection:
        save_pair(connection, new["id"], old["id"], "contradicts")
        set_comparisons(connection, dict.fromkeys(active_lesson_ids(connection), ""))


def take_pictures(studio: Studio, user: Any, reply: Any) -> None:
    open_page, admin = import_module("tests.support.page").open_page, studio.host.admin
    for name, who, place, options in [
        ("reply", user, f"?reply={reply.id}", {}),
        ("lessons", user, "#lessons", {}),
        ("try", user, "#try", {}),
        ("review", admin, "#review", {}),
        ("insights", admin, "#insights", {"color_scheme": "dark"}),
        ("replay", replay_three_lessons(studio), "#replay", {}),
        ("import", user, "#files", {"viewport": {"width": 1000, "height": 900}}),
        ("conflicts", admin, "#conflicts", {}),
    ]:
        window: dict[str, Any] = {"viewport": {"width": 1000, "height": 420}, **cast(dict[str, Any], options)}
        if name == "conflicts":
            plant_conflict(studio.host)
        with closing(studio.tab(who, **window)) as tab:
            page = open_page(tab, place)
            if name == "try":
                page.get_by_label("Prompt", exact=True).fill("What should I charge for five days of training?")
                page.get_by_role("button", name="Try it").click()
                page.get_by_text("Would be given").wait_for()
                page.mouse.move(0, 0)
            if name == "import":
                page.get_by_label("File to import").set_input_files(ROOT / "tests/samples/style-guide.md")
                page.get_by_text("Would import").wait_for()
            page.evaluate("() => document.fonts.ready.then(() => scrollTo(0, 0))")
            studio.take(page, f"page-{name}", full_page=name != "import")


def main() -> None:
    browsers, hosts, providers = (import_module(f"tests.support.{name}") for name in ("browser", "host", "provider"))
    if not browsers.find_chromium():
        sys.exit("Chromium is not on the PATH, and LESSONBOOK_CHROMIUM does not name it.")
    with (
        tempfile.TemporaryDirectory() as directory,
        providers.Provider(list(UP_RATES)) as provider,
        hosts.Host(directory, provider) as host,
        browsers.launch_chromium() as browser,
    ):
        host.install()
        with host.valves(hosts.FILTER, **hosts.PATIENT, expansion=False):
            take_pictures(Studio(host, provider, browser), *fill_store(host))


if __name__ == "__main__":
    main()
