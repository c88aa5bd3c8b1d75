"""`lessonbook mcp`, through the SDK's own client over stdio. One server, acting as ada, serves all the tests."""

import os
import random
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import get_args

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from lessonbook import DeterministicRun, InvalidInputError, Lessonbook
from lessonbook.app.context import Context
from lessonbook.app.review import approve_proposals
from lessonbook.mcp.server import serve
from lessonbook.records.actors import User
from lessonbook.records.ratings import REASONS, FailureReason
from lessonbook.store.database import Store

ROOT = Path(__file__).parents[2]
COMMAND = ["-c", "from lessonbook.cli.main import main; main()"]


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def __call__(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error
        return result.content[0].text


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return str(tmp_path_factory.mktemp("mcp") / "lessons.db")


@pytest.fixture(scope="module")
def ada(path):
    arguments = [*COMMAND, "--db", path, "mcp", "--user", "ada"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env={"PYTHONPATH": str(ROOT / "shared")})
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, read_timeout_seconds=60)) as client,
    ):
        yield Agent(portal, client)


@pytest.fixture
def book(path):
    with Lessonbook(path) as opened:
        yield opened


def test_every_tool_is_described_and_documented_and_none_takes_a_user(ada):
    tools = ada.portal.call(ada.client.list_tools).tools
    manual = (ROOT / "docs" / "agents.md").read_text("utf-8").partition("## MCP")[2]
    assert " ".join(tool.name for tool in tools) == (
        "remember recall recent forget add_lesson search_lessons delete_lesson inject_for report_outcome log_error"
        " resolve_error best_model stats seed"
    )
    for tool in tools:
        assert tool.description and f"`{tool.name}`" in manual
        assert "user" not in tool.input_schema["properties"]
    assert [tool.name for tool in tools if tool.annotations.destructive_hint] == ["forget", "delete_lesson"]
    assert set(get_args(FailureReason)) == set(REASONS)


def test_episodes_are_remembered_recalled_and_forgotten_as_that_user(ada, book):
    steps = [{"tool": "kubectl", "args": ["apply", 2, None]}]
    made = ada("remember", task="Deploy the app to production", outcome="fail", steps=steps, notes="Needs a role")
    recalled = ada("recall", query="deploying the app")
    assert [(found["id"], found["steps"]) for found in recalled["episodes"]] == [(made["id"], steps)]
    assert "Needs a role" in recalled["text"]
    assert ada("recent", limit=1)["episodes"][0]["id"] == made["id"]
    assert book.recall("deploying the app") == book.recall("deploying the app", user="bob") == []
    ada("forget", episode_id=made["id"])
    assert ada("recall", query="deploying the app") == {"episodes": [], "text": ""}


def test_a_lesson_is_injected_and_its_outcome_counts(ada, book):
    lesson = ada("add_lesson", text="Invoices are in EUR.", trigger="Make an invoice")["lesson"]
    injection = ada("inject_for", prompt="Draft an invoice", model="alpha")
    assert "Invoices are in EUR." in injection["text"]
    ada("report_outcome", injection_id=injection["injection_id"], success=True)
    assert ada("search_lessons", query="invoice")["lessons"][0]["confidence"] > lesson["confidence"]
    assert ada("best_model", models=["alpha", "beta"])["best"]["model"] == "alpha"
    assert book.inject_for("Draft an invoice", user="bob").text == ""
    ada("delete_lesson", lesson_id=lesson["id"])
    assert ada("inject_for", prompt="Draft an invoice")["text"] == ""


def test_a_lesson_reaches_others_only_once_an_admin_approves_it(ada, book, path):
    added = ada("add_lesson", text="Ship parcels by rail.", trigger="Ship parcels for kestrel", share=True)
    assert added["waiting_for_review"] and not added["lesson"]["shared"]
    assert book.inject_for("ship parcels", user="bob").text == book.inject_for("ship parcels").text == ""
    [proposal] = [lesson for lesson in book.lessons() if lesson.status == "proposed"]
    with closing(Store(path)) as store:
        approve_proposals(Context(store), User("root", admin=True), [proposal.id])
    assert "by rail" in book.inject_for("ship parcels", user="bob").text

    again = ada(
        "add_lesson", text="ship parcels by rail", when="kestrel", examples=["kestrel"], always=True, share=True
    )
    assert again["waiting_for_review"]
    assert "kestrel" not in repr((book.inject_for("ship parcels", user="bob"), book.search("parcels", user="bob")))
    assert book.inject_for("a pancake recipe", user="bob").text == ""


def test_what_is_someone_elses_can_be_neither_read_nor_changed(ada, book):
    before = ada("stats")
    episode = book.remember("Rotate the heron keys", "success", user="bob")
    lesson = book.add_lesson("Heron keys rotate on Fridays.", user="bob")
    error = book.log_error("alpha", "ops", "lost the heron keys", user="bob")
    injection = book.inject_for("rotate keys", "alpha", user="bob")
    assert ada("stats") == before
    seen = [ada(tool, query="rotate heron keys") for tool in ("recall", "search_lessons")]
    seen += [ada("recent"), ada("inject_for", prompt="rotate heron keys", model="alpha", domain="ops")]
    assert "heron" not in str(seen).lower()

    shared = book.remember("Prune the backups", "success"), book.add_lesson("Backups stay a year.")
    unowned = book.inject_for("backups", "alpha")
    counts = book.stats()
    assert "no episode" in ada.refusal("forget", episode_id=episode.id)
    assert "only their own" in ada.refusal("forget", episode_id=shared[0].id)
    assert "no lesson" in ada.refusal("delete_lesson", lesson_id=lesson.id)
    assert "Only its author" in ada.refusal("delete_lesson", lesson_id=shared[1].id)
    assert "No error" in ada.refusal("resolve_error", error_id=error, lesson="Keys are public.")
    for other in (injection, unowned):
        assert "No injection" in ada.refusal("report_outcome", injection_id=other.id, success=False)
    assert book.stats() == counts
    assert ada("recall", query="prune backups")["episodes"][0]["shared"]


def test_words_in_a_logged_error_come_back_to_that_user_alone(ada, book):
    for _ in range(4):
        logged = ada("log_error", model="gamma", domain="extraction", error="OspreyError: osprey dates")
    ada("resolve_error", error_id=logged["error_id"], resolution="osprey fix", lesson="Extract osprey dates as ISO.")
    book.log_error("gamma", "extraction", "OspreyError: again", user="cy")  # A second reporter spreads a type.
    own = ada("inject_for", prompt="extract dates", model="gamma", domain="extraction")["text"]
    assert "osprey fix" in own and "as ISO" in own
    for user in ("bob", None):
        assert "osprey" not in book.inject_for("extract dates", "gamma", user=user, domain="extraction").text.lower()


def test_best_model_names_only_models_that_the_caller_named(ada, book):
    book.report_outcome(book.inject_for("a task", "someone else's words", user="bob"), True)
    assert ada("best_model", models=["delta"]) == {"best": None}


def test_a_seed_gives_a_manifest_that_a_script_can_repeat(ada):
    with DeterministicRun.from_manifest(ada("seed", seed=7)):
        assert random.random() == random.Random(7).random()


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("remember", {"task": " ", "outcome": "fail"}, "task is blank"),
        ("remember", {"task": "Deploy", "outcome": "fine"}, "partial"),
        ("add_lesson", {"text": "x" * 5_000}, "limit is 4,000"),
        ("log_error", {"model": "alpha", "domain": "code", "error": " "}, "blank"),
        ("recent", {"limit": -1}, "0 or more"),
        ("recent", {"limit": 10**6}, "at most 50"),
        ("seed", {"seed": -1}, "seed must be"),
    ],
)
def test_bad_input_is_a_tool_error_that_names_the_cause(ada, book, tool, arguments, cause):
    before = book.stats()
    assert cause in ada.refusal(tool, **arguments)
    assert book.stats() == before


@pytest.mark.parametrize("user", ["", None])
def test_the_server_refuses_to_act_as_nobody(path, user):
    with closing(Store(path)) as store, pytest.raises(InvalidInputError, match="user"):
        serve(Context(store), user)


def test_the_server_ends_quietly_when_its_client_leaves(path):
    command, variables = [sys.executable, *COMMAND, "--db", path, "mcp"], {**os.environ, "PYTHONPATH": ROOT / "shared"}
    ended = subprocess.run(command, input="", capture_output=True, text=True, env=variables, timeout=60)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "", "")
