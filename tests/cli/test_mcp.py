"""`lessonbook mcp`, through the SDK's own client over stdio. One server, acting as ada, serves all the tests."""

import json
import os
import random
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import get_args

import pytest

from lessonbook import DeterministicRun, InvalidInputError, Lessonbook
from lessonbook.app.context import Context
from lessonbook.app.sharing.review import approve_proposals
from lessonbook.mcp.results import MAX_RESULT_CHARS
from lessonbook.mcp.server import mcp_server
from lessonbook.records.actors import User
from lessonbook.records.ratings import REASONS, FailureReason
from lessonbook.store.database import Store
from tests.support.mcp_agent import mcp_agent
from tests.support.stored_rows import stored_rows

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return str(tmp_path_factory.mktemp("mcp") / "lessons.db")


@pytest.fixture(scope="module")
def ada(path):
    with mcp_agent("--db", path, "--user", "ada") as agent:
        yield agent


@pytest.fixture
def book(path):
    with Lessonbook(path) as opened:
        yield opened


def test_every_tool_is_described_and_documented_and_none_takes_a_user(ada):
    tools = ada.tools.values()
    manual = (ROOT / "docs" / "developers.md").read_text("utf-8").partition("## MCP")[2]
    assert " ".join(tool.name for tool in tools) == (
        "remember recall recent forget add_lesson search_lessons list_lessons edit_lesson delete_lesson inject_for"
        " report_outcome log_error resolve_error best_model stats seed read_more"
    )
    for tool in tools:
        assert tool.description and f"`{tool.name}`" in manual
        assert "user" not in tool.input_schema["properties"]
        assert tool.input_schema["additionalProperties"] is False and tool.annotations.open_world_hint is False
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
    assert "no lesson" in ada.refusal("edit_lesson", lesson_id=lesson.id, text="Mine now.")
    assert "Only its author" in ada.refusal("edit_lesson", lesson_id=shared[1].id, text="Mine now.")
    assert not {lesson.id, shared[1].id} & {one["id"] for one in ada("list_lessons", limit=50)["lessons"]}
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


def test_a_lesson_is_edited_and_what_is_left_out_stays(ada):
    made = ada("add_lesson", text="Plovers nest in May.", when="birds", examples=["plover"], until="2999-03-31")
    lesson_id = made["lesson"]["id"]
    lesson = ada("edit_lesson", lesson_id=lesson_id, text='["June"]', always=True)["lesson"]
    assert (lesson["text"], lesson["always"], lesson["when"]) == ('["June"]', True, "birds")
    assert (lesson["examples"], lesson["until"]) == (["plover"], "2999-03-31")
    lesson = ada("edit_lesson", lesson_id=lesson_id, when="", examples=[], until="", always=False)["lesson"]
    assert (lesson["when"], lesson["examples"], lesson["until"], lesson["always"]) == ("", [], None, False)
    assert ada("list_lessons", limit=1)["lessons"] == [lesson]
    ada("delete_lesson", lesson_id=lesson_id)
    assert ada("list_lessons", status="deleted")["lessons"][0]["id"] == lesson_id


def test_an_edit_of_a_shared_lesson_waits_for_an_admin(ada, book, path):
    lesson = ada("add_lesson", text="Curlew reports are weekly.", share=True)["lesson"]
    [proposal] = [one for one in book.lessons() if one.source_id == lesson["id"]]
    with closing(Store(path)) as store:
        approve_proposals(Context(store), User("root", admin=True), [proposal.id])
    assert ada("edit_lesson", lesson_id=lesson["id"], text="Curlew reports are daily.")["waiting_for_review"]
    assert "weekly" in book.inject_for("curlew reports", user="bob").text


def test_pages_hold_every_lesson_once_and_shrink_to_fit(ada, book):
    added = [book.add_lesson(f"{number} " + "z" * 3_900, user="ada") for number in range(12)]
    pages = [ada("list_lessons")]
    while pages[-1]["next_offset"] is not None:
        pages.append(ada("list_lessons", offset=pages[-1]["next_offset"]))
    listed = [lesson["text"] for page in pages for lesson in page["lessons"]]
    assert listed[:12] == [lesson.text for lesson in reversed(added)] and len(listed) == pages[0]["total"]
    assert len(pages) == 3 and not any("cut" in page for page in pages)
    for lesson in added:
        book.delete_lesson(lesson)


def read_whole(agent, result, part):
    text, offset = "", 0
    while offset is not None:
        piece = agent("read_more", result_id=result["cut"]["result_id"], part=part, offset=offset)
        text, offset = text + piece["text"], piece["next_offset"]
    return text


def test_a_huge_episode_is_cut_says_so_and_can_be_read_in_full(ada):
    steps = ["start", {"output": 'a "line" of 日志\n' * 20_000}, "end"]
    small = ada("remember", task="Index the godwit files", outcome="success", steps=["done"])["id"]
    huge = ada("remember", task="Index the godwit logs", outcome="fail", steps=steps)["id"]
    for result in (ada("recall", query="index the godwit logs"), ada("recent", limit=2)):
        cut, whole = result["episodes"]
        assert (cut["id"], cut["steps"][0], cut["steps"][-1][-1], whole["steps"]) == (huge, "start", "…", ["done"])
        assert (result["cut"]["shortened"], result["cut"]["left_out"]) == (["episodes.0.steps"], [])
    assert json.loads(read_whole(ada, result, "episodes.0.steps")) == steps
    assert ada("recent", limit=1, offset=1)["episodes"][0]["id"] == small
    kept = {"result_id": result["cut"]["result_id"]}
    assert "no part" in ada.refusal("read_more", part="episodes.9", **kept)
    assert "offset must be" in ada.refusal("read_more", part="episodes.0", offset=-1, **kept)
    ada("forget", episode_id=huge)
    assert "no longer kept" in ada.refusal("read_more", part="episodes.0", **kept)


def test_lessons_are_capped_too_and_those_left_out_are_named(ada, book):
    added = [book.add_lesson(f"Dunlin rule {number}: " + "y " * 1_900, user="ada") for number in range(50)]
    result = ada("search_lessons", query="dunlin rule", limit=50)
    assert result["cut"]["left_out"] == [f"lessons.{number}" for number in range(len(result["lessons"]), 50)]
    assert json.loads(read_whole(ada, result, "lessons.49"))["text"] in {lesson.text for lesson in added}
    assert len(json.dumps(result, indent=2, ensure_ascii=False)) > MAX_RESULT_CHARS * 0.9
    for lesson in added:
        book.delete_lesson(lesson)


def test_each_tool_does_what_its_hints_say(ada, path):
    lesson = ada("add_lesson", text="Avocets wade.", until="2999-01-01")["lesson"]["id"]
    episode = ada("remember", task="Count avocets", outcome="fail")["id"]
    error = ada("log_error", model="alpha", domain="count", error="too many")["error_id"]
    injection = ada("inject_for", prompt="avocets wade")["injection_id"]
    ada("resolve_error", error_id=error, resolution="count slowly")
    ada("report_outcome", injection_id=injection, success=True)
    ada("remember", task="Count knots", outcome="fail", steps=["knot " * 10_000])
    calls = {
        "read_more": {"result_id": ada("recent")["cut"]["result_id"], "part": "episodes"},
        "remember": {"task": "Count avocets", "outcome": "fail"},
        "recall": {"query": "avocets"},
        "recent": {},
        "forget": {"episode_id": episode},
        "add_lesson": {"text": "Avocets wade.", "until": "2998-01-01"},
        "search_lessons": {"query": "avocets"},
        "list_lessons": {},
        "inject_for": {"prompt": "a pancake recipe", "tools": []},
        "report_outcome": {"injection_id": injection, "success": False},
        "edit_lesson": {"lesson_id": lesson, "text": "Avocets swim."},
        "delete_lesson": {"lesson_id": lesson},
        "log_error": {"model": "alpha", "domain": "count", "error": "too few"},
        "resolve_error": {"error_id": error, "resolution": "count twice", "lesson": "Count twice."},
        "best_model": {"models": ["alpha"]},
        "stats": {},
    }
    assert {*calls, "seed"} == set(ada.tools) and not ada.tools["seed"].annotations.read_only_hint
    for tool, arguments in calls.items():
        hints, before = ada.tools[tool].annotations, stored_rows(path)
        ada(tool, **arguments)
        once = stored_rows(path)
        ada.result(tool, **arguments)
        assert hints.read_only_hint == (once == before), tool
        replaced = {row for row in before - once if "lessonbook_uses" not in row}  # A count that grows loses nothing.
        assert hints.destructive_hint == bool(replaced), (tool, replaced)
        assert hints.idempotent_hint == (stored_rows(path) == once), (tool, stored_rows(path) ^ once)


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
        ("remember", {"task": "Deploy", "outcome": "fail", "note": "x"}, "no argument 'note'. It takes task, outcome"),
        ("stats", {"user": "bob"}, "no argument 'user'. It takes none"),
        ("stats", {"x" * 100_000: 1}, "no argument"),
        ("remember", {"task": "Deploy", "outcome": "fail", "tags": [0] * 10_000}, "valid string"),
        ("add_lesson", {"text": "Use EUR.", "until": "soon"}, "is not a date"),
        ("edit_lesson", {"lesson_id": "x"}, "Say what to change"),
        ("edit_lesson", {"lesson_id": "x", "general": False}, "acts in no project"),
        ("list_lessons", {"offset": -1}, "0 or more"),
        ("read_more", {"result_id": "x", "part": "text"}, "Repeat the call"),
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
        mcp_server(Context(store), user)


def test_the_server_ends_quietly_when_its_client_leaves(path):
    command, variables = (
        [sys.executable, "-m", "lessonbook", "--db", path, "mcp"],
        {**os.environ, "PYTHONPATH": ROOT / "shared"},
    )
    ended = subprocess.run(command, input="", capture_output=True, text=True, env=variables, timeout=60)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "", "")
