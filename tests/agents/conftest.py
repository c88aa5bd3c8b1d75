"""A Claude Code session, as far as its hooks see it. The events have the fields that version 2.1.358 sends."""

import io
import json
import subprocess
import sys
import tempfile

import pytest

from lessonbook import Lessonbook
from lessonbook.claude_code import hook
from lessonbook.claude_code.answering import Answerer
from lessonbook.claude_code.events import ASK_FOR_LESSONS
from lessonbook.claude_code.resident import dismiss_residents


@pytest.fixture
def home(tmp_path, monkeypatch):
    """No hook touches the real account's files, or leaves a process behind."""
    with tempfile.TemporaryDirectory() as runtime:  # A socket's path must be short.
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "LESSONBOOK_DATABASE_URL"):
            monkeypatch.delenv(name, raising=False)
        yield tmp_path
        dismiss_residents()


class Agent:
    def __init__(self, run, folder, session):
        self.run, self.folder, self.session = run, folder, session

    def send(self, name, **fields):
        """What the model is told, and what the user is shown."""
        common = {"session_id": self.session, "transcript_path": "/none.jsonl", "cwd": str(self.folder)}
        output = self.run(json.dumps({**common, "hook_event_name": name, **fields}))
        answer = json.loads(output or "{}")
        assert answer.keys() <= {"systemMessage", "hookSpecificOutput"}
        specific = answer.get("hookSpecificOutput", {"hookEventName": name, "additionalContext": ""})
        assert specific.keys() == {"hookEventName", "additionalContext"} and specific["hookEventName"] == name
        return specific["additionalContext"], answer.get("systemMessage", "")

    def starts(self, source="startup"):
        """The lessons that the model is given."""
        told = self.send("SessionStart", source=source)[0]
        assert told.endswith(ASK_FOR_LESSONS)
        return told.removesuffix(ASK_FOR_LESSONS).strip()

    def hears(self, prompt, **fields):
        return self.send("UserPromptSubmit", prompt=prompt, **fields)

    def fails(self, call, error, tool="Bash", **fields):
        call = {"command": call} if isinstance(call, str) else call
        fields = {"tool_use_id": "t1", "is_interrupt": False, **fields}
        return self.send("PostToolUseFailure", tool_name=tool, tool_input=call, error=error, **fields)[0]

    def says(self, reply):
        """What the user is shown once the model has ended its turn."""
        return self.send("Stop", last_assistant_message=reply, stop_hook_active=False)[1]


@pytest.fixture
def agent_in(home, monkeypatch, capsys):
    """Hooks run in this process, on the default store."""
    monkeypatch.setattr(hook, "ask_resident", Answerer().answer)

    def run(event):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(event.encode())))
        hook.run_hook(["hook"])
        printed = capsys.readouterr()
        assert printed.err == ""
        return printed.out

    def start(repository="shop", session="s1", run=run):
        if not (folder := home / repository).exists():
            subprocess.run(["git", "init", "-q", folder], check=True)
            subprocess.run(["git", "-C", folder, "remote", "add", "origin", f"git@example.com:acme/{repository}"])
        return Agent(run, folder, session)

    return start


@pytest.fixture
def home_book(home):
    with Lessonbook(home / ".lessonbook" / "lessons.db") as book:
        yield book
