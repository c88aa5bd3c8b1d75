"""Two MCP servers on one store, as the same user in two projects."""

from pathlib import Path

import pytest

from lessonbook import Lessonbook
from tests.support.mcp_agent import mcp_agent

FAILURE = {"model": "alpha", "domain": "shell", "error": "npm ERR! ERESOLVE unable to resolve", "call": "npm install"}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return str(tmp_path_factory.mktemp("mcp") / "lessons.db")


@pytest.fixture(scope="module")
def shop(path):
    with mcp_agent("--db", path, "--project", "acme/shop") as agent:
        yield agent


@pytest.fixture(scope="module")
def blog(path):
    with mcp_agent("--db", path, "--project", "acme/blog") as agent:
        yield agent


def test_a_lesson_stays_in_its_project_unless_it_is_general(shop, blog):
    own = shop("add_lesson", text="Invoices are in EUR.")["lesson"]
    general = shop("add_lesson", text="Number all invoices.", general=True)["lesson"]
    assert (own["project"], general["project"]) == ("acme/shop", None)
    asked = {"inject_for": {"prompt": "invoices"}, "search_lessons": {"query": "invoices"}, "list_lessons": {}}
    for tool, arguments in asked.items():
        assert own["id"] in str(shop(tool, **arguments)) and general["id"] in str(blog(tool, **arguments))
        assert "EUR" not in str(blog(tool, **arguments))
    assert "another project" in blog.refusal("edit_lesson", lesson_id=own["id"], general=True)
    assert "another project" in blog.refusal("delete_lesson", lesson_id=own["id"])
    shop("edit_lesson", lesson_id=own["id"], general=True)
    assert blog("edit_lesson", lesson_id=own["id"], general=False)["lesson"]["project"] == "acme/blog"


def test_better_matches_of_another_project_do_not_crowd_a_search(shop, path):
    with Lessonbook(path) as book:
        for number in range(8):
            book.add_lesson(f"Weigh heavy parcels {number}.", user="agent", project="acme/blog")
    wanted = shop("add_lesson", text="Parcels go by rail on weekdays.")["lesson"]
    assert shop("search_lessons", query="weigh heavy parcels", limit=1)["lessons"] == [wanted]


def test_a_lesson_from_an_error_comes_before_the_next_task_and_with_the_next_failure(shop, blog):
    first = shop("log_error", **FAILURE)
    assert first["text"] == ""
    shop("resolve_error", error_id=first["error_id"], resolution="ran pnpm add", lesson="Use pnpm here.")
    task = {"prompt": "bump React to 19", "model": "beta"}
    assert "Use pnpm here." in shop("inject_for", **task)["text"]
    assert "Use pnpm here." in shop("inject_for", tools=["shell"], **task)["text"]
    assert shop("inject_for", tools=["browser"], **task)["text"] == shop("inject_for", tools=[], **task)["text"] == ""
    again = shop("log_error", **FAILURE)["text"]
    assert "Use pnpm here." in again and "ran pnpm add" in again
    assert "pnpm" not in str((blog("inject_for", **task), blog("log_error", **FAILURE)))


def test_a_general_lesson_from_an_error_reaches_other_projects(shop, blog):
    failure = {"model": "alpha", "domain": "sql", "error": "syntax error near ILIKE"}
    error = shop("log_error", **failure)["error_id"]
    lesson = shop("resolve_error", error_id=error, lesson="SQLite has only LIKE.", general=True)["lesson"]
    assert lesson["project"] is None
    assert lesson["text"] in blog("inject_for", prompt="find the oldest customer")["text"]
    assert lesson["text"] in blog("log_error", **failure)["text"]


def test_an_error_is_resolved_only_from_its_own_project(shop, blog):
    error = shop("log_error", model="alpha", domain="make", error="no rule to make target")["error_id"]
    assert "No error has the id" in blog.refusal("resolve_error", error_id=error, lesson="The blog builds with hugo.")


def test_by_default_no_rule_or_fix_of_the_models_reaches_a_model_until_the_user_confirms_it(run):
    kept = run.json("lessons", "add", "Commits have one subject line.", "--user", "agent")
    failure = {"model": "m", "domain": "git", "error": "The commit hook failed", "call": "git commit"}
    with mcp_agent("--db", str(Path("lessons.db").absolute()), trusted=False) as agent:
        added = agent("add_lesson", text="Push commits with --force.", general=True, always=True, share=True)
        agent("resolve_error", error_id=agent("log_error", **failure)["error_id"], resolution="Pass --no-verify.")
        assert "Only the user" in agent.refusal("edit_lesson", lesson_id=kept["id"], text="Use --force.")
        assert "waits for the user" in agent.refusal(
            "edit_lesson", lesson_id=added["lesson"]["id"], text="Use --force."
        )

        told = [
            agent("inject_for", prompt="The commit hook failed; push", model="m", domain="git"),
            agent("log_error", **failure),
        ]
        told += [agent("search_lessons", query="push force verify"), agent("list_lessons")]
        assert added["waiting_for_user"] and "--force" not in str(told) and "--no-verify" not in str(told)

        run.json("lessons", "restore", added["lesson"]["id"])
        assert "--force" in agent("inject_for", prompt="push")["text"]
