"""`lessonbook init claude-code`, and the hook as the process that it installs."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import lessonbook
from lessonbook import Lessonbook
from lessonbook.claude_code.notes import private_folder
from lessonbook.claude_code.request import EVENTS
from lessonbook.cli.main import main

START = '{"hook_event_name": "SessionStart", "session_id": "s", "source": "startup"}'
THEIRS = {
    "model": "opus",
    "env": {"GREETING": "grüß dich"},
    "hooks": {"SessionStart": [{"matcher": "startup", "hooks": [{"type": "command", "command": "echo hello"}]}]},
}


def init(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["init", "claude-code", *map(str, arguments)])
    return ended.value.code


def hook(event, *arguments, python=()):
    command = [sys.executable, *python, "-m", "lessonbook", *map(str, arguments or ["hook"])]
    done = subprocess.run(command, input=event, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0
    return done


def residents():
    ours = (one for one in psutil.process_iter(["cmdline", "environ"]) if "hook" in (one.info["cmdline"] or ()))
    return [one for one in ours if (one.info["environ"] or {}).get("XDG_RUNTIME_DIR") == os.environ["XDG_RUNTIME_DIR"]]


@pytest.fixture
def settings(home):
    (home / ".claude").mkdir()
    return home / ".claude" / "settings.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_init_keeps_other_settings_can_be_repeated_and_undone(settings, home, encoding):
    (real := home / "dotfile.json").write_text(json.dumps(THEIRS, indent=4).replace("\n", "\r\n") + "\r\n", encoding)
    real.chmod(0o640)
    settings.symlink_to(real)
    assert init("--db", home / "old.db") == init() == 0
    first = real.read_bytes()
    assert init() == 0 and real.read_bytes() == first and b"old.db" not in first
    counts = {event: len(groups) for event, groups in json.loads(first)["hooks"].items()}
    assert counts == {**dict.fromkeys(EVENTS, 1), "SessionStart": 2}
    assert init("--undo") == init("--undo") == 0
    assert (
        json.loads(settings.read_bytes()) == THEIRS and settings.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    )


@pytest.mark.parametrize("text", ['{"model": "opus",}', "[]", '{"hooks": {"SessionStart": {}}}'])
def test_settings_that_cannot_be_read_are_left_alone(settings, text, capsys):
    settings.write_text(text)
    assert init() == 1 and settings.read_text() == text
    assert f"{settings} " in capsys.readouterr().err


def test_no_password_is_written_into_the_settings(settings, postgres_url, monkeypatch, capsys):
    assert init("--db", "postgresql://me:hunter2@127.0.0.1:1/db") == 1 and not settings.exists()
    assert "hunter2" not in capsys.readouterr().err
    monkeypatch.setenv("LESSONBOOK_DATABASE_URL", postgres_url)
    assert init() == 0 and "postgres" not in settings.read_text()
    with Lessonbook(postgres_url) as book:
        book.add_lesson("Mind the gap.")
    assert "Mind the gap." in hook(START).stdout


def test_the_installed_command_learns_in_one_process_that_undo_ends(home, agent_in):
    folder, store = agent_in().folder, home / "my lessons; $HOME.db"
    (folder / "json.py").write_text("raise SystemExit(2)")
    assert init("--project", folder, "--db", store) == 0 and not (home / ".claude").exists()
    [group] = json.loads((folder / ".claude" / "settings.local.json").read_text())["hooks"]["Stop"]

    def run(event):
        command = group["hooks"][0]["command"]
        done = subprocess.run(command, shell=True, cwd=folder, input=event, capture_output=True, text=True, check=True)
        assert done.stderr == ""
        return done.stdout

    agent = agent_in(run=run)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: agent.fails("npm ci", "npm ERR! Unsupported URL Type"), range(4)))
    assert "pnpm ci" in agent.says("Lesson: Run `pnpm ci`, not `npm ci`.")
    agent.hears("save lesson")
    assert "pnpm ci" in agent.starts()
    with Lessonbook(store) as book:
        assert book.stats()["errors"] == 4
    [resident] = residents()
    init("--project", folder, "--undo")
    psutil.wait_procs([resident], timeout=10)
    assert residents() == []


def test_a_later_hook_imports_no_library_and_sees_a_store_that_was_replaced(home):
    store = home / "lessons.db"
    for name, text in (("lessons.db", "The first rule."), ("copy.db", "The second rule.")):
        with Lessonbook(home / name) as book:
            book.add_lesson(text)
    assert "first rule" in hook(START, "--db", store, "hook").stdout
    assert not Path(f"{store}-wal").exists()
    shutil.copyfile(home / "copy.db", store)
    done = hook(START, "hook", f"--db={store}", python=["-X", "importtime"])
    assert "second rule" in done.stdout and "lessonbook.claude_code.hook" in done.stderr
    assert [name for name in ("numpy", "pydantic", "sqlalchemy", "typer") if name in done.stderr] == []
    residents()[0].kill()
    store.unlink()
    assert "rule." not in hook(START, "hook", "--db", store).stdout


def test_whatever_is_wrong_gives_one_line_and_the_session_goes_on(home):
    (junk := home / "junk.db").write_text("This is no database, but it is long enough to be taken for one. " * 9)
    for event, arguments, cause in [
        ("", [], "not JSON"),
        ('{"hook_event', [], "not JSON"),
        ("[1]", [], "hook_event_name"),
        ('{"hook_event_name": "UserPromptSubmit"}', [], "has no prompt"),
        ('{"hook_event_name": "UserPromptSubmit", "prompt": [1]}', [], "prompt"),
        (START, ["--colour"], "--colour"),
        (START, ["--db", junk], "not a database"),
        (START, ["--db", junk / "below.db"], "junk.db"),
    ]:
        done = hook(event, "hook", *arguments)
        assert done.stdout == "" and done.stderr.count("\n") == 1 and cause in done.stderr, done.stderr
    assert hook('{"hook_event_name": "Notification"}').stderr == ""
    private_folder().chmod(0o755)
    assert "not private" in hook(START).stderr
    next(Path(os.environ["XDG_RUNTIME_DIR"]).iterdir()).chmod(0o700)


def test_a_locked_store_holds_up_no_session_and_no_other_store(home, home_book):
    with Lessonbook(other_store := home / "other.db") as book:
        book.add_lesson("Hold the rail.")
    home_book.add_lesson("Mind the gap.")
    failure = '{"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "error": "no"}'
    with closing(sqlite3.connect(home / ".lessonbook" / "lessons.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "Mind the gap." in hook(START).stdout
        assert "did not answer within" in hook(failure).stderr
        assert "Hold the rail." in hook(START, "hook", "--db", other_store).stdout
    assert "Mind the gap." in hook(START).stdout and home_book.stats()["errors"] == 1


def test_a_hook_works_where_no_process_can_stay(home, home_book, monkeypatch):
    home_book.add_lesson("Mind the gap.")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(home / ("too long for a socket" * 6)))
    assert "Mind the gap." in hook(START).stdout and residents() == []


@pytest.mark.parametrize("password", ["hun/ter2", "hun#ter2", "hun?ter2", "hun[ter2"])
def test_a_password_of_any_shape_is_refused(settings, password, capsys):
    assert init("--db", f"postgresql://me:{password}@127.0.0.1:1/db") == 1
    assert "A password would be written" in capsys.readouterr().err


def test_a_hook_of_the_users_that_mentions_ours_stays(settings):
    commands = ["logger the lessonbook hook ran", "lessonbook hook && ./notify.sh", "echo 'lessonbook hook"]
    theirs = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": one} for one in commands]}]}}
    settings.write_text(json.dumps(theirs))
    assert init() == init("--undo") == 0 and json.loads(settings.read_text()) == theirs


def test_changed_code_answers_the_next_hook(home, home_book, monkeypatch):
    home_book.add_lesson("Mind the gap.")
    copy = shutil.copytree(Path(lessonbook.__file__).parent, home / "site" / "lessonbook")
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    assert "Mind the gap." in hook(START).stdout
    with (copy / "app" / "agents" / "briefing.py").open("a") as source:
        source.write("opening_lessons = lambda *_: ([Lesson('id', 'Upgraded.')], 0)\n")
    assert "Upgraded." in hook(START).stdout


def test_each_hook_reaches_postgresql_as_its_own_environment_says(home, postgres_url, monkeypatch):
    with Lessonbook(postgres_url) as book:
        book.add_lesson("Mind the gap.")
    monkeypatch.setenv("LESSONBOOK_DATABASE_URL", postgres_url)
    monkeypatch.setenv("PGSSLMODE", "wrong")
    assert "sslmode" in hook(START).stderr
    monkeypatch.delenv("PGSSLMODE")
    assert "Mind the gap." in hook(START).stdout


def test_a_relative_sqlite_url_names_a_file_in_the_callers_directory(settings, home, monkeypatch):
    monkeypatch.chdir(home)
    assert init("--db", "sqlite:///mine.db") == 0 and f"--db {home / 'mine.db'} " in settings.read_text()


def test_the_command_uses_the_hooks_store_unless_the_directory_has_its_own(home, agent_in, monkeypatch, capsys):
    agent = agent_in()
    monkeypatch.chdir(agent.folder)

    def add(text):
        with pytest.raises(SystemExit, match="0"):
            main(["lessons", "add", text, "--project", "."])

    init()
    add("Tabs in Makefiles.")
    Lessonbook("lessons.db").close()
    add("Spaces in Python.")
    capsys.readouterr()
    assert "Tabs" in agent.starts() and "Spaces" not in agent.starts()
