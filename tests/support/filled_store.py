"""A store with a row in every table that holds facts, and ways to compare stores."""

import json

from sqlalchemy import select

from lessonbook import Lessonbook
from lessonbook.app.context import Context
from lessonbook.app.lessons.comments import teach_comment
from lessonbook.app.lessons.curate import mute_lesson
from lessonbook.app.sharing.review import approve_proposals, decline_proposal, share_lesson
from lessonbook.app.sources.exporting import export_data
from lessonbook.app.sources.importing import import_data
from lessonbook.records.actors import OWNER, User
from lessonbook.records.lessons import EVERYONE
from lessonbook.records.ratings import Conversation
from lessonbook.store.lessons import find_lessons

ADA, BO, ADMIN = User("ada"), User("bo"), User("root", admin=True)


def fill(target, store, clock):
    """All that is private to Ada holds the word ADA-ONLY."""
    with Lessonbook(target, clock=clock) as book:
        house = book.add_lesson("Invoices are in EUR.", "Make an invoice", examples=["Bill the client"], models=["m"])
        book.add_lesson("Sign as ADA-ONLY.", "Write an email ADA-ONLY", user="ada", when="writing emails")
        dates = book.add_lesson("Dates ADA-ONLY.", "Format this date ADA-ONLY", user="ada")
        book.edit_lesson(dates, text="Dates are ISO 8601.")
        asked = [book.add_lesson(text, user="bo") for text in ("Use tabs.", "Use British spelling.")]
        book.pause_lesson(book.add_lesson("Answer in verse.", user="bo", always=True))
        book.delete_lesson(book.add_lesson("Use tabs!!!!", user="ada"))
        book.add_lesson("Use tabs", user="ada")
        context = Context(store)
        approve_proposals(context, ADMIN, [share_lesson(context, ADA, dates.id, EVERYONE).id])
        proposals = [share_lesson(context, BO, lesson.id, EVERYONE) for lesson in asked]
        decline_proposal(context, ADMIN, proposals[0].id, "We use spaces.")
        mute_lesson(context, BO, house.id)
        teach_comment(context, BO, Conversation("reply", "chat", "", "Sum it up"), "Keep summaries short.")
        clock.advance(hours=1)
        for up in (True, False):
            injection = book.inject_for("Make an invoice", "m", user="ada")
            book.report_outcome(injection, up, reason=None if up else "too_verbose", prompt="Make an invoice ADA-ONLY")
        book.inject_for("Make an invoice", "m")
        book.resolve(book.log_error("m", "code", "no answer for ADA-ONLY", user="ada"), "tried again")
        book.remember("Deploy the app", "fail", [{"tool": "sh", "args": [1.0, None]}], "Needs a role", ["ops"])
        book.remember("Renew the ADA-ONLY visa", "success", user="ada")


def rows_of(store, table):
    with store.read() as connection:
        return sorted((dict(row) for row in connection.execute(select(table)).mappings()), key=repr)


def lessons_of(store):
    with store.read() as connection:
        return find_lessons(connection)


def exported(store, viewer=OWNER, format="jsonl"):
    return "".join(export_data(Context(store), viewer, format)).encode()


def import_into(store, *arguments, **options):
    return import_data(Context(store), *arguments, **options)


def json_lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values).encode()
