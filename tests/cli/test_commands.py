"""Lessons, episodes and the command line as a whole."""

import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.main import get_command

from lessonbook import Lessonbook, __version__
from lessonbook.cli.main import app
from lessonbook.cli.options import chosen_store

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")


def commands(group=None, path=()):
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


@pytest.mark.parametrize(("name", "command"), list(commands()), ids=dict(commands()))
def test_every_command_and_option_is_documented(run, name, command):
    rows = [line for line in MANUAL.splitlines() if re.match(rf"\| `{name}[ `]", line)]
    assert len(rows) == 1 and command.help and run(*name.split(), "--help").code == 0
    for parameter in command.params:
        assert parameter.help
        assert all(
            option in rows[0]
            for option in parameter.opts
            if option.startswith("--") and option not in ("--json", "--db")
        )
    assert name in ("mcp", "init", "hook") or any("--json" in parameter.opts for parameter in command.params)


def test_the_manuals_first_example_runs(run):
    for line in MANUAL.split("```sh\n")[1].split("```")[0].splitlines():
        assert run(*shlex.split(line, comments=True)[1:]).code == 0, line


def test_it_runs_as_a_module_even_on_an_ascii_terminal(run):
    run("lessons", "add", "发票 in EUR")
    environment = {**os.environ, "PYTHONIOENCODING": "ascii", "PYTHONPATH": str(ROOT / "shared")}
    done = subprocess.run([sys.executable, "-m", "lessonbook", "lessons"], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"") and b"in EUR" in done.stdout
    assert run("--version").out == f"lessonbook {__version__}\n"


def test_db_comes_before_the_environment_and_that_before_the_default(run, monkeypatch, tmp_path):
    run("lessons", "add", "default")
    monkeypatch.setenv("LESSONBOOK_DATABASE_URL", "environment.db")
    run("lessons", "add", "environment")
    run("--db", "option.db", "lessons", "add", "option")
    for name, text in (("lessons", "default"), ("environment", "environment"), ("option", "option")):
        assert [lesson["text"] for lesson in run.json("--db", tmp_path / f"{name}.db", "lessons")] == [text]


@pytest.mark.parametrize("name", ["", "lessons", "episodes", *dict(commands())])
def test_db_is_in_every_commands_help_once(run, name):
    assert run(*name.split(), "--help").out.count("--db PATH_OR_URL") == 1


def test_db_stands_anywhere_and_comes_before_the_environment(run, monkeypatch, tmp_path):
    monkeypatch.setenv("LESSONBOOK_DATABASE_URL", "environment.db")
    for line in ("--db a.db lessons add 1", "lessons --db a.db add 2", "--db a.db lessons add 3 --db=a.db"):
        assert run(*line.split()).code == 0
    assert len(run.json("lessons", "--db", "a.db")) == run.json("stats", "--db", "a.db")["lessons"] == 3
    assert not (tmp_path / "environment.db").exists()


@pytest.mark.parametrize("line", ["--db a lessons add x --db b", "lessons --db a add x --db b", "mcp --db a --db b"])
def test_two_different_stores_are_refused(run, tmp_path, line):
    ran = run(*line.split())
    assert ran.code == 2 and "two different stores" in ran.err and not list(tmp_path.iterdir())


def test_a_command_that_is_added_later_takes_db(run, monkeypatch):
    monkeypatch.setattr(app, "registered_commands", list(app.registered_commands))

    @app.command()
    def later(command: typer.Context):
        print(chosen_store(command))

    assert run("later", "--db", "a.db").out == run("--db", "a.db", "later").out == "a.db\n"


def texts(lessons):
    return [lesson["text"] for lesson in lessons]


def test_a_projects_lessons_are_added_listed_tried_and_moved(run):
    shop = run.json("lessons", "add", "Shop invoices are in EUR.", "--project", "shop")
    Path("rules.txt").write_text("Blog invoices are in USD.\n")
    run("import", "rules.txt", "--shared", "--project", "blog")
    run("lessons", "add", "Number all invoices.")
    assert texts(run.json("lessons", "list", "--project", "SHOP")) == [shop["text"]]
    assert texts(run.json("lessons", "list", "--project", "blog")) == ["Blog invoices are in USD."]
    assert texts(run.json("lessons", "list", "--project", "")) == ["Number all invoices."]
    given = run.json("lessons", "try", "invoices", "--project", "shop")["lessons"]
    assert sorted(texts(given)) == ["Number all invoices.", shop["text"]]
    assert texts(run.json("lessons", "try", "invoices")["lessons"]) == ["Number all invoices."]
    assert run.json("lessons", "edit", shop["id"], "--always")["project"] == "shop"
    assert run.json("lessons", "edit", shop["id"], "--project", "")["project"] is None


def test_a_dot_names_the_repository_of_the_current_directory(run, tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "remote", "add", "origin", "git@example.org:acme/shop.git"], check=True)
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")
    assert "in acme/shop" in run("lessons", "add", "Use pnpm.", "--project", ".").out
    assert texts(run.json("lessons", "list", "--project", ".")) == ["Use pnpm."]


def test_an_end_date_is_set_heeded_and_removed(run):
    lesson = run.json("lessons", "add", "Invoices are in EUR.", "--until", "2020-03-31")
    assert not run.json("lessons", "try", "invoices in EUR")["lessons"]
    assert "until 2999-03-31" in run("lessons", "edit", lesson["id"], "--until", "2999-03-31").out
    assert run.json("lessons", "try", "invoices in EUR")["lessons"]
    assert run.json("lessons", "edit", lesson["id"], "--until", "")["until"] is None


def test_trying_a_prompt_with_a_tool_gives_the_lessons_from_its_errors(run):
    with Lessonbook() as book:
        book.resolve(book.log_error("alpha", "shell", "npm ERR! ERESOLVE", call="npm install"), lesson="Use pnpm.")
    assert not run.json("lessons", "try", "bump React to 19")["lessons"]
    assert texts(run.json("lessons", "try", "bump React to 19", "--tool", "shell")["lessons"]) == ["Use pnpm."]


def test_trying_a_prompt_as_nobody_says_that_private_lessons_were_left_out(run):
    run("lessons", "add", "Parcels are weighed in kilograms.")
    assert "--user" not in run("lessons", "try", "Invoices in EUR").out
    run("lessons", "add", "Invoices are in EUR.", "--user", "u1")
    assert "Private lessons were not tried" in run("lessons", "try", "Invoices in EUR").out
    assert "<lessons>" in run("lessons", "try", "Invoices in EUR", "--user", "u1").out


def test_a_user_is_erased_only_after_a_yes(run, monkeypatch):
    for user in ("u1", "u2"):
        run("lessons", "add", f"Sign as {user}.", "--user", user)
    assert "holds nothing of u3" in run("erase-user", "u3", "--yes").err
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    declined = run("erase-user", "u1")
    assert "lessons 1, ratings 0" in declined.err
    assert declined.code == 1 and len(run.json("lessons")) == 2
    assert run.json("erase-user", "u1", "--yes") == {"erased": "u1"}
    assert [lesson["user"] for lesson in run.json("lessons")] == ["u2"]


def test_a_lesson_is_added_tried_edited_paused_deleted_and_restored(run):
    added = run.json("lessons", "add", "Invoices are in EUR.", "--trigger", "Make an invoice", "--model", "m")
    assert "Invoices are in EUR." in run("lessons", "try", "Make an invoice", "--model", "m").out.split("Id ")[0]
    assert run.json("lessons", "try", "Make an invoice")["candidates"][0]["why"] == "it is only for other models"
    edited = run.json("lessons", "edit", added["id"], "--text", "Use USD.", "--model", "", "--always")
    assert (edited["text"], edited["models"], edited["always"]) == ("Use USD.", [], True)
    assert run.json("lessons", "pause", added["id"])["status"] == "paused"
    assert run("lessons", "delete", added["id"]).code == 0
    assert run.json("lessons") == [] and len(run.json("lessons", "list", "--status", "deleted")) == 1
    assert run.json("lessons", "restore", added["id"])["status"] == "active"
    assert run.json("stats")["replies"] == 0


def test_imported_lessons_reach_prompts_only_once_approved(run):
    Path("rules.txt").write_text("Invoices are in EUR.\nUse tabs.\nBe rude.\n")
    assert "3 waiting for review" in run("import", "rules.txt").out
    euro, _, rude = (lesson["id"] for lesson in run.json("lessons", "list", "--status", "proposed"))
    assert run("lessons", "approve", euro, "unknown").code == 1
    assert not run.json("lessons", "try", "invoices in EUR")["lessons"]
    run("lessons", "approve", euro)
    assert run.json("lessons", "try", "invoices in EUR")["lessons"][0]["id"] == euro
    assert run.json("lessons", "decline", rude, "--reason", "No.")["note"] == "No."
    assert [lesson["text"] for lesson in run.json("lessons", "approve", "--all")] == ["Use tabs."]


def test_a_list_can_be_narrowed_and_says_when_it_is_cut(run):
    for text, user in (("First", "ada"), ("Second", "bo"), ("Third", "ada")):
        run("lessons", "add", text, "--user", user)
    assert [lesson["text"] for lesson in run.json("lessons", "list", "--user", "ada")] == ["First", "Third"]
    shown = run("lessons", "list", "--limit", "1").out
    assert "Third" in shown and "First" not in shown and "newest 1 of 3" in shown


def test_an_episode_is_remembered_recalled_and_forgotten(run):
    saved = run.json("episodes", "remember", "Deploy the app", "--outcome", "fail", "--steps-json", '[{"tool": "sh"}]')
    run("episodes", "remember", "Bake bread", "--outcome", "success", "--step", "knead", "--tag", "home")
    (found,) = run.json("episodes", "recall", "deploying the app")
    assert (
        found["steps"] == [{"tool": "sh"}]
        and f"{found['score']:.2f}" in run("episodes", "recall", "deploying the app").out
    )
    run("episodes", "forget", saved["id"])
    assert [(one["task"], one["steps"]) for one in run.json("episodes", "recent")] == [("Bake bread", ["knead"])]


def test_trust_and_stats_show_the_ratings(run):
    with Lessonbook() as book:
        book.report_outcome(book.inject_for("Hello", "small", domain="code"), True)
    assert [(row["model"], row["count"]) for row in run.json("trust", "--domain", "code")] == [("small", 1)]
    assert re.search(r"small +code +0\.67", run("trust").out) and re.search(r"ratings +1", run("stats").out)


def test_users_text_is_neither_markup_nor_a_terminal_command(run):
    text = "[bold]a[/red] :smile: \x1b]0;title\x07 \x9b2J \u202e"
    run("lessons", "add", text, "--always")
    run("episodes", "remember", text, "--outcome", "fail")
    for arguments in (["lessons"], ["lessons", "try", "x"], ["episodes", "recent"], ["import", text]):
        shown = "".join(run(*arguments)[1:])
        assert "[bold]a[/red] :smile:" in shown and not re.search("[\x1b\x07\x9b\u202e]", shown)
    assert run.json("lessons")[0]["text"] == text


@pytest.mark.parametrize(
    "line",
    [
        "lessons",
        "lessons try x",
        "lessons delete x",
        "episodes recent",
        "episodes recall x",
        "trust",
        "stats",
        "export a.csv",
        "backup b.db",
        "move c.db",
        "doctor",
    ],
)
def test_reading_a_missing_store_says_so_and_creates_nothing(run, tmp_path, line):
    ran = run("--db", "folder/absent.db", *line.split())
    assert ran.code == 1 and "There is no store at" in ran.out + ran.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lessons add ' '", "blank"),
        ("lessons add x --until soon", "'soon' is not a date"),
        (f"lessons list --project {'x' * 401}", "The project has 401 characters"),
        ("lessons edit x", "Say what to change"),
        ("lessons restore x", "no lesson with the id 'x'"),
        ("lessons approve", "either ids or --all"),
        ("episodes remember x --outcome maybe", "'success', 'fail' or 'partial'"),
        ("episodes remember x --outcome fail --steps-json {", "not valid JSON"),
        ("episodes forget x", "'x'"),
        ("import absent.csv", "absent.csv: No such file"),
        ("import .", "no Markdown or Word file"),
        ("export lessons.db", "is a database"),
        ("export absent/a.csv", "no directory"),
        ("backup lessons.db", "exists already"),
        ("move lessons.db", "the store itself"),
        ("--db mysql://localhost/a stats", "SQLite or PostgreSQL"),
        ("install --url nowhere", "OPENWEBUI_TOKEN"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(run, line, cause):
    run("lessons", "add", "Use EUR.")
    ran = run(*shlex.split(line))
    assert (ran.code, ran.out, ran.err.count("\n")) == (1, "", 1) and cause in ran.err
    assert len(run.json("lessons")) == 1


def test_mcp_without_its_extra_names_it(run, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "[mcp] extra" in run("mcp").err and not list(tmp_path.iterdir())
