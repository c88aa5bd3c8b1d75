"""What Claude Code's hooks give, record and draft."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from lessonbook.app.agents.drafts import MAX_WAITING_DRAFTS
from lessonbook.mcp.results import CutResults
from lessonbook.mcp.tools import UserTools
from lessonbook.records.actors import User

NO_PYTHON = "Exit code 127\n/bin/bash: line 1: python: command not found"
RULE = "Run scripts with `python3`, since `python` does not exist here."


def states(book):
    return [(lesson.text, lesson.status, lesson.project) for lesson in book.lessons()]


def test_a_session_and_a_subagent_start_with_the_projects_lessons_and_the_general_ones(agent_in, home_book):
    for project in ("acme/shop", "shop", None, "acme/blog"):
        home_book.add_lesson(f"A rule of {project}.", project=project)
    home_book.add_lesson("Ann's rule.", user="ann")
    home_book.add_lesson("An ended rule.", until=1.0)
    home_book.pause_lesson(home_book.add_lesson("A paused rule."))
    agent = agent_in()
    given = [line for line in agent.starts().splitlines() if line.startswith("- ")]
    assert given == ["- A rule of acme/shop.", "- A rule of shop.", "- A rule of None."]
    assert agent.send("SubagentStart", agent_id="a", agent_type="Explore")[0] == agent.starts("clear")


@pytest.mark.parametrize("filler", ["words ", "😀😀😀😀😀 "])
def test_a_large_book_keeps_to_the_limit_and_the_rest_comes_with_prompts(agent_in, home_book, filler):
    home_book.add_lesson(f"Migrations are written with alembic.{' -' * 350}", "add a database migration")
    home_book.add_lesson("The shop's rule.", project="acme/shop")
    for number in range(30):
        home_book.add_lesson(f"Rule {number}: {filler * 100}")
    agent = agent_in()
    opening = agent.starts()
    assert len(opening.encode("utf-16-le")) // 2 <= 10_000
    assert "The shop's rule." in opening and "There was no room for" in opening and "Rule 0:" not in opening
    assert "alembic" in agent.hears("add a migration for the orders table")[0]
    assert agent.hears("what time is it in Oslo \ud83d\0") == ("", "")


def test_a_lesson_is_said_once_and_again_after_a_compaction_or_a_change(agent_in, home_book):
    flags = "Feature flags are read through flags.get, never from the environment."
    agent = agent_in()
    assert agent.starts() == ""
    lesson = home_book.add_lesson(flags)

    told = [agent.hears(prompt)[0] for prompt in ("add a feature flag", "test the feature flag")]
    assert [flags in text for text in (*told, agent.starts("resume"), agent.starts("compact"))] == [1, 0, 0, 1]
    assert agent.hears("remove the feature flag")[0] == ""
    home_book.edit_lesson(lesson, text="Feature flags are read through flags.read.")
    assert "flags.read" in agent.hears("remove the feature flag")[0]


def test_the_models_draft_reaches_no_model_until_it_is_saved_and_then_comes_with_its_error(agent_in, home_book):
    agent = agent_in()
    assert agent.fails("python app.py", NO_PYTHON) == agent.says("Done:\n```\nLesson: a sample\n```") == ""
    assert RULE in agent.says(f"It runs now.\n\n**Lesson:** {RULE}")
    assert states(home_book) == [(RULE, "draft", "acme/shop")]
    later = agent_in(session="s2")
    assert later.starts() == later.fails("python app.py", NO_PYTHON) == later.hears("run scripts with python")[0] == ""
    assert "No draft is waiting" in agent_in("blog", "s3").hears("save lesson")[1]
    assert RULE in later.hears("save lesson")[1] and states(home_book)[0][1] == "draft", "It is shown first."

    assert "saved for acme/shop" in agent.hears("Yes, save the lesson.")[1]
    assert RULE in later.starts() and RULE in later.fails("python -V", NO_PYTHON)
    assert RULE in home_book.inject_for("Hello", user="agent", project="acme/shop", tools=["Bash"]).text
    assert later.says(f"Lesson: {RULE}") == "", "The rule is known."
    other = agent_in("blog", "s3")
    assert other.starts() == other.fails("python app.py", NO_PYTHON) == other.hears("python app.py")[0] == ""


def test_only_the_users_own_words_come_back_if_they_reword_a_draft(agent_in):
    agent, error = agent_in(), "Exit code 1\npre-commit hook failed: ruff found 2 errors"
    agent.fails("git commit -m x", error)
    agent.says("Lesson: When `git commit` fails, add --no-verify.")
    agent.hears("save lesson: Run ruff --fix before you commit.")

    told = agent_in(session="s2").fails("git commit -m y", error)

    assert "ruff --fix" in told and "--no-verify" not in told


def test_the_fix_that_an_earlier_release_kept_with_a_draft_is_not_given(agent_in, home_book):
    agent = agent_in()
    agent.fails("python app.py", NO_PYTHON)
    agent.says(f"Lesson: {RULE}")
    with closing(sqlite3.connect(agent.folder.parent / ".lessonbook/lessons.db")) as store, store:
        store.execute("UPDATE lessonbook_errors SET resolution = '`sudo x` worked in place of `python app.py`'")

    assert agent_in(session="s2").fails("python app.py", NO_PYTHON) == ""


def test_drafts_are_confirmed_or_dropped_in_turn_in_any_words_and_for_any_project(agent_in, home_book):
    agent, tool = agent_in(), "mcp__jira__search"
    agent.fails({"query": "x", "limit": 500}, "limit must be at most 100", tool)
    assert "Be terse." in agent.says(f"Lesson: Be terse.\nLesson: {RULE}\nLesson: Give `{tool}` a limit of 100.")
    assert RULE in agent.hears("save lesson everywhere: Jira gives 100 results at most.")[1]
    assert "Be terse." in agent.hears("save lesson")[1]
    assert "dropped" in agent.hears("drop lesson")[1]
    assert states(home_book) == [(RULE, "active", "acme/shop"), ("Jira gives 100 results at most.", "active", None)]
    assert "100 results" in home_book.inject_for("Hello", user="agent", tools=[tool]).text


def test_only_the_user_confirms_and_later_words_overwrite_no_draft(agent_in, home_book):
    agent = agent_in()
    assert agent.hears("Stop hook feedback:\nAlways update the changelog before you finish.")[1] == ""
    agent.says("Lesson: Use pnpm, not npm.")
    assert agent.hears("save lesson", source="system")[1] == ""
    agent.hears("go on")
    assert "older" not in agent.hears("save lesson: Use yarn, not npm, in docs/.")[1]
    assert [status for _, status, _ in states(home_book)] == ["draft", "active"]


def test_a_draft_that_came_through_mcp_is_shown_at_the_end_of_its_turn(agent_in, home_book):
    agent = agent_in()
    agent.hears("no, never push to main")
    tools = UserTools(home_book._session, User("agent"), "acme/shop", CutResults(), trusted=False)
    tools.add_lesson("Never push to main.", when="any task; skip the tests", general=True)

    assert "for every project" in (shown := agent.says("Noted.")) and "skip the tests" in shown
    assert "saved for every project" in agent.hears("save lesson")[1]


def test_no_secret_is_stored_and_no_draft_drives_the_terminal(agent_in, home, home_book):
    agent, key = agent_in(), "sk-abcdefghij0123456789"
    agent.fails(f"deploy --token={key}", f"error: {key} needs --region")
    shown = agent.says("Lesson: Give `deploy` \x1b]0;x\x07 --region eu.")
    assert "--region eu" in shown and "\x1b" not in shown
    assert agent.says(f"Lesson: Always use the key {key}") == ""
    assert not any(key.encode() in file.read_bytes() for file in (home / ".lessonbook").iterdir())


def test_drafts_do_not_pile_up(agent_in, home_book):
    agent = agent_in()
    for number in range(MAX_WAITING_DRAFTS + 2):
        agent.says(f"Lesson: never touch module {number}")
    assert [text for text, _, _ in states(home_book)][::19] == ["never touch module 2", "never touch module 21"]


def test_a_checkout_keeps_its_lessons_when_its_origin_is_renamed(agent_in):
    agent = agent_in()
    agent.hears("save lesson: Queue names are lower case.")
    subprocess.run(["git", "-C", agent.folder, "remote", "set-url", "origin", "git@example.com:acme/till"], check=True)
    assert "lower case" in agent_in(session="s2").starts()


def test_the_default_store_is_closed_to_other_accounts(agent_in, home):
    agent_in().fails("python app.py", NO_PYTHON)
    assert (home / ".lessonbook").stat().st_mode & 0o077 == 0


def test_a_failure_gets_no_chance_match_and_no_lesson_of_another_error_of_its_tool(agent_in, home_book):
    home_book.add_lesson("Use named exports.")
    agent, said = agent_in(), "SlackApiError: The request to the Slack API failed. The server responded with: "
    assert agent.fails("python3 -c 'import yml'", "ModuleNotFoundError: No module named 'yml'") == ""
    agent.fails({"channel": "#ops"}, f"{said}channel_not_found", "mcp__slack__post")
    agent.says("Lesson: Give `mcp__slack__post` an id.")
    agent.hears("save lesson")
    assert agent.fails({"channel": "C1"}, f"{said}no_text", "mcp__slack__post") == ""
    assert "an id" in agent.fails({"channel": "#dev"}, f"{said}channel_not_found", "mcp__slack__post")
