"""Do two real Open WebUI instances on one PostgreSQL and one Redis behave as one?

    python -m benchmarks.replicas

It starts all four servers on loopback, with a scripted model provider, and needs `redis-server` on the PATH. It
prints each check, and stops at the first that fails.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

import requests
from sqlalchemy import select

from lessonbook.store.engines import MAX_CONNECTIONS
from lessonbook.store.tables import JOBS
from scripts.webui import free_port
from tests.production.support import EUR, INVOICE, METRIC, PARCEL, PATIENT_MS
from tests.support.functions import ROOT
from tests.support.host import ACTION, FILTER, Host, wait_until
from tests.support.page import api, call, listed
from tests.support.postgres import Postgres
from tests.support.provider import Answer, Provider

WHEN = "writing an invoice or a bill"
EXAMPLES = ["Bill the client for March", "Draft an invoice for ACME", "Prepare a quote", "Invoice the design work"]


@contextmanager
def redis_server(directory):
    program, port = shutil.which("redis-server") or sys.exit("redis-server is not on the PATH."), free_port()
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", str(directory)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            process.terminate()


def check(what, passed):
    print(f"| {what} | {'yes' if passed else 'NO'} |", flush=True)
    if not passed:
        sys.exit(1)


def prompt_sent(user, prompt):
    user.ask(prompt)
    return user.host.provider.last.prompt


def check_teaching(first, second, here, there):
    provider, hold = first.provider, threading.Event()
    expansion = json.dumps({"when": WHEN, "examples": EXAMPLES, "near_misses": ["What is the euro worth?"]})
    provider.expand = lambda call: Answer(expansion, hold=hold)
    check("Before teaching, a prompt is untouched", prompt_sent(there, INVOICE) == INVOICE)
    reply = here.ask(INVOICE)
    here.teach(reply, EUR)
    check("A lesson taught through the first is in the second's next prompt", EUR in prompt_sent(there, INVOICE))
    check("It does not reach another user there", EUR not in prompt_sent(second.admin, INVOICE))

    provider.wait_for("expansion")
    for user in (there, here, there):  # Each click makes that instance look for jobs, while the answer is held back.
        user.press("up", user.ask(INVOICE))
    hold.set()
    wait_until(lambda: not first.rows(select(JOBS)), "the expansion")
    check("Both use the expansion", all(WHEN in prompt_sent(user, INVOICE) for user in (here, there)))
    check("It was expanded once", len(provider.calls_of("expansion", EUR)) == 1)

    told = there.press("up", here.ask(INVOICE)).toasts
    check("A reply from the first can be rated on the second", "counts for 1 lesson" in " ".join(told))
    there.teach(there.ask(PARCEL), METRIC)
    check("A lesson taught through the second is in the first's next prompt", METRIC in prompt_sent(here, PARCEL))


def check_page(here, there):
    for name, user in (("first", here), ("second", there)):
        page = requests.get(f"{user.host.url}/lessonbook", cookies={"token": user.token}, timeout=120)
        served = page.ok and "Content-Security-Policy" in page.headers and "Lesson" in page.text
        check(f"The {name} serves the page, with both lessons", served and sorted(listed(user)) == [METRIC, EUR])
    [lesson] = api(there, "lessons", q="kilograms")["lessons"]
    api(there, "pause", id=lesson["id"])
    check("A pause on the second's page holds in the first's next prompt", METRIC not in prompt_sent(here, PARCEL))


def check_saving_again(server, first, here, there):
    def connections():
        return server.execute("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'lessonbook'")[0][0]

    before = connections()
    for number in range(6):
        for function, file in ((FILTER, "filter_lessons.py"), (ACTION, "action_feedback.py")):
            content = f"{(ROOT / file).read_text(encoding='utf-8')}\n# Saved again: {number}\n"
            form = {"id": function, "name": function, "content": content, "meta": {"description": function}}
            first.admin.post(f"/api/v1/functions/id/{function}/update", form)
        for user in (here, there):
            user.press("up", user.ask(INVOICE))
    working = all(EUR in prompt_sent(user, INVOICE) and call(user, "lessons").ok for user in (here, there))
    check("Both go on working after the functions are saved six times", working)
    time.sleep(2)
    after = connections()
    check(f"Connections stay bounded ({before} before, {after} after)", after <= 2 * MAX_CONNECTIONS)


def main():
    if not find_spec("psycopg2"):
        sys.exit("Open WebUI needs its own driver for PostgreSQL: pip install psycopg2-binary")
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server, provider = stack.enter_context(Postgres()), stack.enter_context(Provider())
        url, redis_url = server.new_database(), stack.enter_context(redis_server(directory))
        shared = {"database_url": url, "redis_url": redis_url, "env": {"LESSONBOOK_DATABASE_URL": url}}
        first, second = (
            stack.enter_context(Host(directory / name, provider, embedder="provider", **shared)) for name in "ab"
        )
        first.install()
        stack.enter_context(first.valves(FILTER, time_budget_ms=PATIENT_MS))
        here = first.add_user()
        there = second.as_user(here)
        print(f"| Two instances of Open WebUI {'.'.join(map(str, first.version))} | |\n|---|---|")
        check_teaching(first, second, here, there)
        check_page(here, there)
        check_saving_again(server, first, here, there)
        trouble = re.findall(r"(?:Lessonbook:|Lessonbook gives no|event_sync\.py:) .*", first.log() + second.log())
        check(" ".join(["Neither logged a failure of ours", *trouble]), not trouble)


if __name__ == "__main__":
    main()
