"""How many background calls 100 turns of the `work` suite cause, on a real Open WebUI.

    python -m benchmarks.background_calls [--release DIR] [--passes 3]

One user has the suite's 30 lessons, and types its chats, once in each pass. The models' words are scripted: the task
model notices no correction, and finds that each reply follows the lessons which the suite lists for that chat, and
that the others are not relevant. With --broken, that share of replies breaks them. --release is an unpacked release
whose functions are measured first.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

from benchmarks.host_latency import suite_rows
from lessonbook import Lessonbook
from tests.support.checking import checked, material_of
from tests.support.functions import ROOT
from tests.support.host import ACTION, FILTER, PATIENT, Host
from tests.support.provider import Provider

QUIET_SECONDS = 0.1


def install_functions(host: Host, folder: Path, **valves: object) -> None:
    """The Filter and the Action from that folder, in place of any others."""
    present = {function["id"] for function in host.admin.get("/api/v1/functions/")}
    for name, file in ((FILTER, "filter_lessons.py"), (ACTION, "action_feedback.py")):
        form = {"id": name, "name": name, "content": (folder / file).read_text("utf-8"), "meta": {}}
        host.admin.post(f"/api/v1/functions/{f'id/{name}/update' if name in present else 'create'}", form)
        for switch in () if name in present else ("toggle", "toggle/global"):
            host.admin.post(f"/api/v1/functions/id/{name}/{switch}")
    host.admin.post(f"/api/v1/functions/id/{FILTER}/valves/update", {**PATIENT, **valves})
    host.refresh_models()


def user_with_the_suites_lessons(host: Host):
    user = host.add_user()
    with Lessonbook(host.store_target) as book:
        for row, found in zip(suite_rows("lessons"), suite_rows("expansions"), strict=True):
            details = {name: found[name] for name in ("when", "examples", "near_misses")}
            book.add_lesson(row["lesson"], row["trigger"], user=user.id, **details)
    return user


def wait_for_quiet(provider: Provider, seconds: float) -> None:
    seen = -1
    while seen != len(provider.calls):
        seen = len(provider.calls)
        time.sleep(seconds)


def one_pass(user, provider: Provider, broken: float, lots: random.Random) -> list[float]:
    """Noticing calls and checks, for each 100 turns."""
    texts, chats = {row["id"]: row["lesson"] for row in suite_rows("lessons")}, suite_rows("queries")

    def check(call) -> str:
        material = material_of(call.prompt)
        chat = chats[int(material["Reply"].split()[-1])]
        verdict = "broken" if lots.random() < broken else "followed"
        bearing = [texts[name] for name in (*chat["need"], *chat["ok"])]
        rules = [text for label, text in material.items() if label.startswith("Rule")]
        return checked(*(verdict if any(text in rule for text in bearing) else "not_relevant" for rule in rules))

    provider.reset()
    provider.check = check
    for number, chat in enumerate(chats):
        provider.respond, reply = lambda call, number=number: f"The reply in chat {number}", None
        for turn in chat["turns"]:
            reply = user.ask(turn, after=reply)
            wait_for_quiet(provider, QUIET_SECONDS)
    wait_for_quiet(provider, 2)
    turns = sum(len(chat["turns"]) for chat in chats)
    return [100 * len(provider.calls_of(kind)) / turns for kind in ("noticing", "checking")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--broken", type=float, default=0)
    options = parser.parse_args()
    print("| Functions | Pass | Noticing | Checks | All |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory, Provider() as provider, Host(directory, provider) as host:
        # A release checks alike in each pass.
        for name, folder, passes in (("release", options.release, 1), ("these", ROOT, options.passes)):
            if folder is None:
                continue
            install_functions(host, folder, capture="on", check="on", whole_book="off")
            user, lots = user_with_the_suites_lessons(host), random.Random(0)
            user.ask("Hello")  # A chat starts the embedding of the lessons.
            time.sleep(20)
            for number in range(1, passes + 1):
                calls = one_pass(user, provider, options.broken, lots)
                print(f"| {name} | {number} | {calls[0]:.0f} | {calls[1]:.0f} | {sum(calls):.0f} |", flush=True)


if __name__ == "__main__":
    main()
