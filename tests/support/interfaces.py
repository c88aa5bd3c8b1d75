"""One store behind every interface, so that a rule can be tested through each one that reaches it.

Each interface has those of `add`, `edit`, `pause`, `restore`, `delete`, `share` and `approve` that it offers. They act
as Ann, or as the store's owner where the interface names no user, and a refusal raises `Refused`.
"""

import io
import json
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from dataclasses import replace
from types import SimpleNamespace

from anyio.from_thread import start_blocking_portal
from mcp import Client
from sqlalchemy import select
from starlette.testclient import TestClient

from lessonbook import Lessonbook, LessonbookError
from lessonbook.app.context import open_context
from lessonbook.app.host_state import publish_policy
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.jobs.runner import JobRunner
from lessonbook.app.lessons.browse import list_lessons, open_lesson
from lessonbook.app.lessons.curate import edit_lesson
from lessonbook.app.lessons.teach import add_lesson
from lessonbook.app.sharing.review import approve_proposals, share_lesson
from lessonbook.app.sharing.reviewers import with_reviews
from lessonbook.app.sources.exporting import export_data
from lessonbook.cli.main import main
from lessonbook.mcp.server import mcp_server
from lessonbook.openwebui.page.routes import READING_ROUTES, page_api
from lessonbook.openwebui.page.visit import VISIT_KEY, Visit
from lessonbook.records.actors import OWNER, User
from lessonbook.records.lessons import SharingPolicy
from lessonbook.records.wording import lesson_fields
from lessonbook.store.notices import take_notices
from lessonbook.store.tables import ALL_TABLES
from tests.support.aptitude import apt_answer
from tests.support.comparing import is_comparing
from tests.support.functions import Worker, form, toasts

ANN, BOB = User("ann", ("sales",)), User("bob")
ADMIN, OTHER_ADMIN = User("root", admin=True), User("second", admin=True)
EUR, CHF, ASK = "Invoices are in EUR.", "Invoices are in CHF.", "Make an invoice"
EXAMPLES = ("Bill the client for May", "Draft a receipt for the order", "Charge them for the repair", "Send a quote")


class Refused(Exception):
    pass


def expansion(when="billing a customer", examples=EXAMPLES):
    return json.dumps({"instruction": True, "when": when, "examples": examples, "near_misses": ["Who invented money?"]})


class _OneProvider(dict):
    """Has whatever model a test chats with."""

    def get(self, model, default=None):
        return self["default"] if model else default


class ScriptedModels:
    """Stands in for the host's task models. `answer(question)` is asked for all but the aptitude cases.

    It fails the test of comparing lessons, unless it is given `compare(prompt)`.
    """

    def __init__(self, answer=lambda question: expansion(), compare=None):
        self.compare = compare
        self.answer, self.aptitude, self.asked = answer, lambda question: apt_answer(question.prompt), []

    def candidates(self, queue, named_model):
        return [name for name in (named_model, queue.chat_model, "default") if name]

    def providers(self, owner):
        return _OneProvider(default="the one provider")

    def has_opted_out(self, user):
        return False

    def groups_of(self, user):
        return ANN.groups * (user == ANN.id)

    def reason_not_to_test(self, owner, model):
        return ""

    def may_use(self, owner, model):
        return model != "forbidden"

    def ask(self, owner, model, question):
        testing = apt_answer(question.prompt) is not None
        self.asked.append(SimpleNamespace(owner=owner, model=model, question=question, testing=testing))
        if is_comparing(question.prompt) and not (testing and self.compare):
            return self.compare(question.prompt) if self.compare else "No idea."
        return (self.aptitude if testing else self.answer)(question)

    @property
    def prompts(self):
        return [call.question.prompt for call in self.asked if not call.testing]


def run_jobs(context, models=None):
    """One pass of the runner, which is returned."""
    runner = JobRunner(context, models or ScriptedModels())
    while runner.run_next():
        pass
    return runner


class Office:
    """The store as a host would have it, with ways to set a scene and to look at the result."""

    def __init__(self, target, clock=None):
        self.target, self.exits = str(target), ExitStack()
        self.book = self.exits.enter_context(Lessonbook(target, clock=clock))
        self.context = replace(open_context(target, clock=clock), attended=True)
        self.exits.callback(self.context.store.close)
        self.set_policy()

    def set_policy(self, mode="review", groups=("sales",)):
        self.policy = SharingPolicy(mode, groups)
        publish_policy(self.context, self.policy)

    def teach(self, text=EUR, trigger=ASK, by=ANN, **fields):
        return add_lesson(self.context, by, lesson_fields(text=text, **fields), "page", trigger).lesson

    def propose(self, lesson, audience="everyone", by=ANN):
        return share_lesson(self.context, by, lesson.id, audience)

    def approve(self, proposal):
        return approve_proposals(self.context, ADMIN, [proposal.id])[0]

    def shared(self, text=EUR, **fields):
        return self.approve(self.propose(self.teach(text, **fields)))

    def edit(self, lesson, by=ANN, **changes):
        return edit_lesson(self.context, by, lesson.id, lesson_fields(**changes))

    def rate_down_until_paused(self, lesson):
        users = ["bob", "cat", "dan"] if self.now(lesson).shared else [lesson.user]
        for turn in range(60):
            injection = self.book.inject_for(f"{ASK}. {self.now(lesson).text}", "alpha", user=users[turn % len(users)])
            self.book.report_outcome(injection, False)
            if self.now(lesson).status == "paused":
                return self.now(lesson)
        raise AssertionError("The ratings did not pause it.")

    def now(self, lesson):
        return open_lesson(self.context, OWNER, lesson.id)[0].lesson

    def view(self, lesson, by):
        return open_lesson(self.context, by, lesson.id)[0]

    def history(self, lesson, by=ANN):
        return open_lesson(self.context, by, lesson.id)[1]

    def queue(self):
        return list_lessons(self.context, ADMIN, "proposed")

    def gets(self, user, prompt=ASK):
        return [lesson.text for lesson in self.book.inject_for(prompt, "alpha", user=user.id, record=False).lessons]

    def notices(self, user):
        with self.context.writing() as tx:
            return " ".join(take_notices(tx.connection, user))

    def export(self, by, format="jsonl"):
        return "".join(export_data(self.context, by, format))

    def everything(self):
        with self.context.reading() as tx:
            return str([tx.connection.execute(select(table)).all() for table in ALL_TABLES])

    def through(self, name, by=ANN):
        return {"library": Library, "command": Command, "mcp": Mcp, "page": Page, "form": Form}[name](self, by)


class Library:
    def __init__(self, office, by):
        self.book, self.user = office.book, by.id

    def call(self, method, *arguments, **options):
        try:
            return getattr(self.book, method)(*arguments, **options)
        except LessonbookError as error:
            raise Refused(str(error)) from None

    def add(self, text, **fields):
        return str(self.call("add_lesson", text, user=self.user, **fields))

    def edit(self, lesson, **changes):
        self.call("edit_lesson", lesson, **changes)

    def pause(self, lesson):
        self.call("pause_lesson", lesson)

    def restore(self, lesson):
        self.call("restore_lesson", lesson)

    def delete(self, lesson):
        self.call("delete_lesson", lesson)

    def share(self, lesson):
        self.call("propose_lesson", lesson, user=self.user)


class Command:
    def __init__(self, office, by):
        self.target, self.user = office.target, by.id

    def call(self, *arguments, **fields):
        for name, value in fields.items():
            values = [value] if isinstance(value, str) else value
            arguments += tuple(f"--{name.removesuffix('s')}={one}" for one in values)
        code = None
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
            try:
                main(["--db", self.target, "lessons", *arguments])
            except SystemExit as ended:
                code = ended.code
        if code:
            raise Refused(errors.getvalue())
        return out.getvalue()

    def add(self, text, **fields):
        return self.call("add", text, user=self.user, **fields)

    def edit(self, lesson, **changes):
        self.call("edit", lesson.id, **changes)

    def pause(self, lesson):
        self.call("pause", lesson.id)

    def restore(self, lesson):
        self.call("restore", lesson.id)

    def delete(self, lesson):
        self.call("delete", lesson.id)

    def approve(self, proposal):
        self.call("approve", proposal.id)


class Mcp:
    """The real server, through the SDK's own client. tests/cli runs it as a process."""

    def __init__(self, office, by):
        self.portal = office.exits.enter_context(start_blocking_portal())
        server = mcp_server(replace(office.context, attended=False), by.id, trusted=True)
        self.client = office.exits.enter_context(self.portal.wrap_async_context_manager(Client(server)))

    def call(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        if result.is_error:
            raise Refused(result.content[0].text)
        return result.structured_content

    def add(self, text, **fields):
        return str(self.call("add_lesson", text=text, **fields))

    def share(self, lesson):
        self.call("add_lesson", text=lesson.text, share=True)


class Page:
    """The page's own routes, for a user whom the host has signed in. Edits send every field, as its form does."""

    def __init__(self, office, by):
        api, request = page_api(), SimpleNamespace(app=None, query_params={})

        async def call(use_case, **given):
            return use_case(replace(office.context, **given))

        async def signed_in(scope, receive, send):
            runtime = SimpleNamespace(call=call, report_error=repr)
            chooser = SimpleNamespace(index_of=lambda context: LessonIndex(context.store))
            visit = Visit(request, runtime, chooser, with_reviews(office.context, by), office.policy, {}, lambda: None)
            await api({**scope, VISIT_KEY: visit}, receive, send)

        self.client = TestClient(signed_in)

    def call(self, route, **fields):
        url = f"/lessonbook/api/{route}"
        response = (
            self.client.get(url, params=fields) if route in READING_ROUTES else self.client.post(url, json=fields)
        )
        assert response.status_code < 500, response.text
        if response.is_error:
            raise Refused(response.json()["detail"])
        return response.json()

    def add(self, text, **fields):
        return str(
            self.call("add", **{"when": "", "examples": [""], "models": [], "always": False, **fields}, text=text)
        )

    def open_form(self, lesson):
        """Returns the function that saves it with some changes."""
        seen = self.call("lesson", id=lesson.id)["editable"]
        return lambda **changes: self.call("edit", id=lesson.id, **{**seen, **changes}, seen=seen)

    def edit(self, lesson, **changes):
        self.open_form(lesson)(**changes)

    def pause(self, lesson):
        self.call("pause", id=lesson.id)

    def restore(self, lesson):
        self.call("restore", id=lesson.id)

    def delete(self, lesson):
        self.call("delete", id=lesson.id)

    def share(self, lesson, audience="everyone"):
        self.call("share", id=lesson.id, audience=audience)

    def approve(self, proposal):
        self.call("approve", id=proposal.id, seen_at=self.call("lesson", id=proposal.id)["updated_at"])


class Form:
    """The generated Filter and Action, on a host that has the thumbs-down form."""

    def __init__(self, office, by):
        self.worker, self.user = Worker(), by.id
        office.exits.callback(self.worker.close)
        self.worker.set_valves(time_budget_ms=30_000)
        self.worker.action.valves.sharing = office.policy.mode

    def ask(self, prompt=ASK, **options):
        return self.worker.ask(prompt, self.user, **options)

    def correct(self, reply, text, **answers):
        return " ".join(toasts(self.worker.click("down", reply, form(lesson=text, **answers))))

    def add(self, text):
        return self.correct(self.ask(), text)

    def share(self, lesson):
        self.correct(self.ask(), lesson.text, audience="everyone")
