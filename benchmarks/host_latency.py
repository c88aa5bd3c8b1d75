"""What a user feels: the time from sending a prompt to a real Open WebUI until its provider gets the request.

    python -m benchmarks.host_latency

Four models get the same prompts in turns: one with no filter, one with a filter that does nothing, one with a filter
that only embeds the prompt, and one with ours. The differences are the host's cost of any filter, the embedder, and us.
"""

import argparse
import json
import statistics
import tempfile
import time

from lessonbook import Lessonbook
from tests.support.functions import ROOT
from tests.support.host import FILTER, Host, wait_until
from tests.support.provider import Provider

BARE_FILTER = '''"""
title: A filter to compare with
description: It has the same hooks as ours.
"""
from pydantic import BaseModel

class Filter:
    class Valves(BaseModel):
        priority: int = 0

    class UserValves(BaseModel):
        enabled: bool = True

    async def inlet(self, body, __user__=None, __request__=None):
        if {embeds}:
            await __request__.app.state.EMBEDDING_FUNCTION([body["messages"][-1]["content"]])
        return body

    async def request(self, body):
        return body
'''
ARMS = {"no filter": [], "an empty filter": ["empty"], "a filter that embeds": ["embeds"], "Lessonbook": [FILTER]}


def suite_rows(name: str) -> list[dict]:
    return [
        json.loads(line) for line in (ROOT / f"benchmarks/suites/work/{name}.jsonl").read_text("utf-8").splitlines()
    ]


def prepare(host: Host) -> dict[str, str]:
    """Returns each arm's model."""
    codes = {name: BARE_FILTER.format(embeds=name == "embeds") for name in ("empty", "embeds")}
    for name, code in codes.items():
        host.admin.post("/api/v1/functions/create", {"id": name, "name": name, "content": code, "meta": {}})
        host.admin.post(f"/api/v1/functions/id/{name}/toggle")
    models = {arm: host.add_model(f"arm-{at}", "alpha", filterIds=ids) for at, (arm, ids) in enumerate(ARMS.items())}
    host.install(models=[models["Lessonbook"]])
    # Their calls would run during the next model's chat.
    host.admin.post(f"/api/v1/functions/id/{FILTER}/valves/update", {"check": "off", "whole_book": "off"})
    return models


def measure(host: Host, provider: Provider, models: dict[str, str], rounds: int) -> dict[str, list[float]]:
    user, lessons, arrivals = host.add_user(), suite_rows("lessons"), []
    with Lessonbook(host.store_target) as book:
        for row, found in zip(lessons, suite_rows("expansions"), strict=True):
            book.add_lesson(row["lesson"], row["trigger"], user=user.id, when=found["when"], examples=found["examples"])
    provider.respond = lambda call: arrivals.append(time.perf_counter()) or "Done."
    # A chat starts the embedding of the lessons, which must not be timed.
    wait_until(lambda: user.ask(lessons[0]["trigger"], models["Lessonbook"]).statuses, "the first lesson")
    time.sleep(30)
    times: dict[str, list[float]] = {arm: [] for arm in models}
    for row in lessons * rounds:
        for arm, model in models.items():
            time.sleep(0.1)
            start = time.perf_counter()
            user.ask(row["trigger"], model)
            times[arm].append(1000 * (arrivals[-1] - start))
            if (row["lesson"] in provider.last.text) != (arm == "Lessonbook"):
                raise SystemExit(f"With {arm}, the model was sent: {provider.last.text}")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=2, help="how often each of the 30 prompts is sent")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Provider() as provider, Host(folder, provider) as host:
        times = measure(host, provider, prepare(host), options.rounds)
    print("| With | Median ms | Added to the row above |\n|---|---|---|")
    above = None
    for arm, spent in times.items():
        added = f"{statistics.median(a - b for a, b in zip(spent, above, strict=True)):.1f}" if above else ""
        print(f"| {arm} | {statistics.median(spent):.0f} | {added} |")
        above = spent


if __name__ == "__main__":
    main()
