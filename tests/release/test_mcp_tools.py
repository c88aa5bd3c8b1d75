"""The MCP tools of 1.0.0, through the SDK's own client over stdio."""

import sys

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from lessonbook import Lessonbook
from tests.release.recorded import EUR, INVOICE, PACKAGE_PATH
from tests.release.shapes import EPISODE, MANIFEST, NUMBER, TRUST, USER_COUNTS, assert_holds, assert_shape

# The required arguments, and the optional ones with their defaults.
TOOLS = {
    "remember": (["task", "outcome"], {"steps": None, "notes": "", "tags": None}),
    "recall": (["query"], {"limit": 5, "outcome": None}),
    "recent": ([], {"limit": 10, "outcome": None}),
    "forget": (["episode_id"], {}),
    "add_lesson": (["text"], {"trigger": "", "when": "", "examples": None, "always": False, "share": False}),
    "search_lessons": (["query"], {"limit": 5}),
    "delete_lesson": (["lesson_id"], {}),
    "inject_for": (["prompt"], {"model": None, "domain": None, "previous": None}),
    "report_outcome": (["injection_id", "success"], {"reason": None, "verdicts": None}),
    "log_error": (["model", "domain", "error"], {}),
    "resolve_error": (["error_id"], {"resolution": "", "lesson": ""}),
    "best_model": (["models"], {"domain": None}),
    "stats": ([], {}),
    "seed": ([], {"seed": None}),
}
LESSON = {"id": str, "text": str, "when": str, "always": bool, "shared": bool, "confidence": NUMBER}
EPISODES = [{**EPISODE, "shared": bool}]


class Agent:
    def __init__(self, portal, client, path):
        self.portal, self.client, self.path = portal, client, path
        self.schemas = {tool.name: tool.input_schema for tool in portal.call(client.list_tools).tools}

    def result(self, tool, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def __call__(self, tool, shape, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content
        assert_shape(result.structured_content, shape)
        return result.structured_content


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("mcp") / "lessons.db")
    arguments = [
        "-m",
        "lessonbook",
        "--db",
        path,
        "mcp",
        "--user",
        "ada",
        "--allow-unconfirmed",
    ]  # The changelog's step.
    server = StdioServerParameters(command=sys.executable, args=arguments, env=PACKAGE_PATH)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, read_timeout_seconds=120)) as client,
    ):
        yield Agent(portal, client, path)


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_keeps_its_arguments_and_defaults_and_requires_no_new_one(agent, tool):
    (required, defaults), schema = TOOLS[tool], agent.schemas[tool]
    arguments = schema.get("properties", {})
    assert {*required, *defaults} <= set(arguments)
    assert set(schema.get("required", ())) <= set(required)
    assert {name: arguments[name].get("default") for name in defaults} == defaults


def test_episodes_are_remembered_recalled_and_forgotten(agent):
    details = {"task": "Deploy the app", "outcome": "fail", "steps": [{"exit": 1}], "notes": "No role", "tags": ["ops"]}
    made = agent("remember", {"id": str}, **details)["id"]
    recalled = agent("recall", {"episodes": EPISODES, "text": str}, query="deploying the app", limit=1, outcome="fail")
    assert_holds(recalled["episodes"][0], id=made, shared=False, **details)
    assert "No role" in recalled["text"]
    assert agent("recent", {"episodes": EPISODES}, limit=1, outcome="fail")["episodes"][0]["id"] == made
    assert agent("stats", USER_COUNTS)["episodes_fail"] == 1
    assert_holds(agent("forget", {}, episode_id=made), forgotten=made)


def test_a_lesson_is_added_injected_rated_and_deleted(agent):
    details = {"text": EUR, "trigger": INVOICE, "when": "billing", "examples": ["Bill the client"], "always": False}
    added = agent("add_lesson", {"lesson": LESSON, "waiting_for_review": bool}, share=True, **details)
    lesson = added["lesson"]["id"]
    assert (added["waiting_for_review"], added["lesson"]["shared"]) == (True, False)
    with Lessonbook(agent.path) as book:
        assert {one.user for one in book.lessons()} == {"ada"}
    assert agent("search_lessons", {"lessons": [LESSON]}, query=INVOICE, limit=1)["lessons"][0]["id"] == lesson

    shape = {"injection_id": str, "text": str, "lessons": [LESSON]}
    given = agent("inject_for", shape, prompt="shorter", model="alpha", domain="billing", previous=[INVOICE])
    assert EUR in given["text"]
    outcome = {"success": False, "reason": "too_verbose", "verdicts": {lesson: "ignored"}}
    reported = agent("report_outcome", {}, injection_id=given["injection_id"], **outcome)
    assert_holds(reported, reported=given["injection_id"])
    assert agent("best_model", {"best": TRUST}, models=["alpha", "beta"], domain="billing")["best"]["model"] == "alpha"
    assert_holds(agent("best_model", {}, models=["beta"]), best=None)
    assert_holds(agent("delete_lesson", {}, lesson_id=lesson), deleted=lesson)


def test_an_error_is_logged_and_resolved(agent):
    error = agent("log_error", {"error_id": str}, model="gamma", domain="extraction", error="wrong dates")["error_id"]
    assert_holds(agent("resolve_error", {}, error_id=error), resolved=error, lesson=None)
    resolved = agent("resolve_error", {"lesson": LESSON}, error_id=error, resolution="checked", lesson="Dates are ISO.")
    assert resolved["lesson"]["text"] == "Dates are ISO."


def test_a_seed_gives_a_manifest(agent):
    assert agent("seed", MANIFEST, seed=7)["seed"] == 7


def test_a_refusal_is_a_tool_error_with_a_cause(agent):
    refused = agent.result("remember", task=" ", outcome="fail")
    assert refused.is_error and "task" in refused.content[0].text
