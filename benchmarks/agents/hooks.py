"""Each library's hooks, installed by its own command into a temporary home, and run as Claude Code runs them."""

import fcntl
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from errlore import AgentMemory

from benchmarks.agents.world import Taught, teach_errlore
from benchmarks.matching_suites import DEFAULT_CACHE

_WAIT_SECONDS = 120
_NOT_INHERITED = ("CLAUDE_", "LESSONBOOK_", "ERRLORE_", "PYTHONDONTWRITEBYTECODE")


class Answer(NamedTuple):
    for_model: str
    for_user: str
    seconds: float


def start_event() -> dict:
    return {"hook_event_name": "SessionStart", "source": "startup"}


def prompt_event(prompt: str) -> dict:
    return {"hook_event_name": "UserPromptSubmit", "prompt": prompt}


def call_event(call: dict) -> dict:
    event = {"tool_name": call["tool"], "tool_input": call["input"], "tool_use_id": "toolu_1"}
    if "error" in call:
        return {**event, "hook_event_name": "PostToolUseFailure", "error": call["error"], "is_interrupt": False}
    return {**event, "hook_event_name": "PostToolUse", "tool_response": {"stdout": "", "stderr": ""}}


class Hooks:
    def __init__(self, home: Path, program: str) -> None:
        self.home, self._program = home, program
        self._environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)},
            "HOME": str(home),
            "XDG_RUNTIME_DIR": str(home),
            # Both run from compiled files, as an installed program does, and write none beside their source.
            "PYTHONPYCACHEPREFIX": str(DEFAULT_CACHE / "bytecode"),
        }
        self.init()
        self._groups = json.loads((home / ".claude/settings.json").read_text())["hooks"]

    def _run(self, command: list, given: str = "", folder: Path | None = None) -> str:
        place = {"cwd": folder or self.home, "env": self._environment}
        done = subprocess.run(command, input=given, capture_output=True, text=True, timeout=_WAIT_SECONDS, **place)
        # A hook that gives up exits with 0, and would otherwise be counted as quick and silent.
        if done.returncode or done.stderr:
            raise SystemExit(f"{command} failed: {done.stderr}")
        return done.stdout

    def init(self, *options: str) -> None:
        self._run([Path(sys.executable).with_name(self._program), "init", "claude-code", *options])

    def _repository(self, project: str) -> Path:
        if not (folder := self.home / project).exists():
            self._run(["git", "init", "-q", "-b", "main", folder])
            self._run(["git", "remote", "add", "origin", f"git@example.com:{project}.git"], folder=folder)
        return folder

    def send(self, project: str, session: str, event: dict) -> Answer:
        """Blank if no hook is installed for the event."""
        folder = self._repository(project)
        given = json.dumps({"session_id": session, "transcript_path": os.devnull, "cwd": str(folder), **event})
        commands = [
            hook["command"]
            for group in self._groups.get(event["hook_event_name"], [])
            if group.get("matcher") in (None, event.get("tool_name"))
            for hook in group["hooks"]
        ]
        start = time.perf_counter()
        output = "".join(self._run(["sh", "-c", command], given, folder) for command in commands)
        seconds = time.perf_counter() - start
        if not output.startswith("{"):
            return Answer(output, "", seconds)
        answer = json.loads(output)
        for_model = answer.get("hookSpecificOutput", {}).get("additionalContext", "")
        return Answer(for_model, answer.get("systemMessage", ""), seconds)


class OurHooks(Hooks):
    def __init__(self, home: Path, store: bytes) -> None:
        (home / ".lessonbook").mkdir()
        (home / ".lessonbook/lessons.db").write_bytes(store)
        super().__init__(home, "lessonbook")

    def end_resident(self) -> None:
        """The commands that were read from the settings still run afterwards."""
        self.init("--undo")
        for path in self.home.glob("lessonbook-*/*.lock"):
            with path.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)  # The process holds it until it has ended.


@contextmanager
def our_hooks(store: Path | None = None) -> Iterator[OurHooks]:
    """On a copy of the store, or on a blank one."""
    with tempfile.TemporaryDirectory() as home:
        hooks = OurHooks(Path(home), store.read_bytes() if store else b"")
        try:
            yield hooks
        finally:
            hooks.end_resident()


@contextmanager
def errlore_hooks(history: list[Taught]) -> Iterator[Hooks]:
    """Its hooks know only Bash and resolve nothing, so its library files every error's lesson where they look."""
    with tempfile.TemporaryDirectory() as home:
        teach_errlore(AgentMemory(Path(home, ".errlore/claude-code")), history, "claude-code", lambda tool: "bash")
        yield Hooks(Path(home), "errlore")
