"""Writes a small store with every kind of row, as the fixture of the current format.

    python -m tests.production.make_fixture

Run it when a format is final. The fixture of a released format is never written again.
"""

import json
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from lessonbook import Lessonbook
from lessonbook.app.context import Context
from lessonbook.app.jobs.aptitude import repeat_aptitude_test
from lessonbook.app.jobs.runner import JobRunner
from lessonbook.app.lessons.comments import teach_comment
from lessonbook.app.lessons.languages import note_language
from lessonbook.app.sharing.review import approve_proposals, decline_proposal, share_lesson
from lessonbook.app.sources.importing import import_data
from lessonbook.app.suggestions.capture import claim_message, offer_for_message
from lessonbook.records.actors import User
from lessonbook.records.lessons import EVERYONE
from lessonbook.records.offers import Exchange, Said
from lessonbook.records.ratings import Conversation
from lessonbook.store.database import Store
from lessonbook.store.lessons import find_lessons
from lessonbook.store.migrations import latest_format
from lessonbook.store.notices import take_notices
from lessonbook.store.pairs import save_pair
from lessonbook.store.reviewers import set_reviewer
from tests.production.support import EUR, INVOICE, METRIC, PARCEL, PATIENT_MS, settle
from tests.support.checking import checked
from tests.support.functions import Worker
from tests.support.interfaces import ScriptedModels
from tests.support.provider import hashed_words

FIXTURES = Path(__file__).parent / "fixtures"
DATES = "发票日期用ISO格式"
STEPS = ["ran deploy.sh", {"exit": 1}]


class Words:
    name = "words"

    def embed(self, texts):
        return [hashed_words(self.name, text, 64) for text in texts]


def expansion(_messages):
    examples = ["Label this parcel", "How heavy is the shipment?", "Fill in the freight form", "Weigh the pallet"]
    return json.dumps({"when": "stating what a shipment weighs", "examples": examples, "near_misses": ["My diet"]})


def use_the_functions(path):
    os.environ["LESSONBOOK_DATABASE_URL"] = str(path)
    worker = Worker()
    worker.set_valves(time_budget_ms=PATIENT_MS, top_k=4)
    worker.teach(INVOICE, EUR)
    for button in ("up", "up", "down", None):
        chat = worker.ask(f"{INVOICE} in March")
        settle(worker)
        if button:
            worker.click(button, chat)
    settle(worker)
    worker.close()


def use_the_library(path):
    with Lessonbook(path, embedder=Words()) as book:
        book.add_lesson(DATES, "提取发票日期", user="bob")
        book.edit_lesson(book.add_lesson("Be brief.", always=True, models=["beta"]), text="Be very brief.")
        book.pause_lesson(book.add_lesson("Sign letters with the team's name.", user="ann"))
        book.delete_lesson(book.add_lesson("Use tabs.", user="ann"))
        error = book.log_error("alpha", "extraction", error=TimeoutError("no answer in 30 s"))
        book.resolve(error, "Split the document.", lesson="Extract from one page at a time.")
        book.remember("Deploy the app", "fail", STEPS, "Needs a role", ["ops"])
        book.forget(book.remember("Tidy the logs", "success", user="ann"))
        book.recall("Deploy the app")
    with Lessonbook(path, embedder=Words(), chat=expansion) as book:
        shared = book.add_lesson(METRIC, PARCEL)
        for user, verdict in (("bob", "wrong"), ("cat", "did_not_apply")):
            injection = book.inject_for(PARCEL, "alpha", user=user)
            book.report_outcome(injection, False, reason="too_verbose", verdicts={shared.id: verdict}, prompt=PARCEL)


def use_sharing_and_comments(path):
    with Lessonbook(path) as book:
        ids = [book.add_lesson(f"Meetings start at {hour}.", user="bob").id for hour in ("nine", "ten", "noon")]
    bob, admin = User("bob", ("sales",)), User("root", admin=True)
    with closing(Store(path)) as store:
        context = Context(store)
        first, second, _ = (
            share_lesson(context, bob, lesson, audience)
            for lesson, audience in zip(ids, ("group:sales", EVERYONE, EVERYONE), strict=True)
        )
        approve_proposals(context, admin, [first.id])
        decline_proposal(context, admin, second.id, "Only some teams do.")
        teach_comment(context, User("cat"), Conversation("reply", "chat", "", "Name the release"), "Use no codenames.")
        with store.write() as connection:
            take_notices(connection, admin)


def use_a_task_model(path):
    """Only its aptitude test is run, so that the expansions stay queued."""
    with closing(Store(path)) as store:
        repeat_aptitude_test(Context(store), User("root", admin=True), "alpha", "expansion")
        assert JobRunner(Context(store), ScriptedModels()).run_next().queue.kind == "aptitude"


def leave_an_offer(path):
    with closing(Store(path)) as store:
        said = Said("message", User("ann"), Exchange("Remember that the depot closes at 5"), "chat", "alpha")
        assert claim_message(Context(store), said)
        assert offer_for_message(Context(store), said, None)


def check_and_replay(path):
    with Lessonbook(path, chat=lambda messages: checked("broken")) as book:
        lesson = book.add_lesson("Receipts are kept for 75 days.", examples=["How long do we keep receipts?"])
        injection = book.inject_for(lesson.examples[0], "alpha", user="ann")
        book.check_reply(injection, lesson.examples[0], "For 30 days.")
        book.report_outcome(injection, False, verdicts={lesson.id: "ignored"})
        book.replay(lambda messages: "For 30 days.", "alpha", lesson=lesson)


def main():
    fixture = FIXTURES / f"format-{latest_format()}.sqlite"
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "lessons.db")
        for use in (use_the_library, use_the_functions, use_sharing_and_comments, use_a_task_model, leave_an_offer):
            use(path)
        check_and_replay(path)
        with closing(Store(path)) as store:
            import_data(Context(store), b"Quotes hold for a month.", "rules.txt", User("ann"))
            with store.write() as connection:
                set_reviewer(connection, "bob", "group:sales", True)
                save_pair(connection, *(one.id for one in find_lessons(connection, ["active"])[:2]), "kept")
            note_language(Context(store), "bob", "de")
        FIXTURES.mkdir(exist_ok=True)
        fixture.unlink(missing_ok=True)
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("VACUUM INTO ?", [str(fixture)])
    print(f"Wrote {fixture.name}: {fixture.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
