"""`lessonbook hook`: one event on standard input, and its answer on standard output.

It runs for every prompt, so it imports nothing of the store. It always exits with 0, since Claude Code
takes 2 for an order to block.
"""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from lessonbook.claude_code.request import AGENT_USER, EVENTS, TOKEN_VARIABLE, HookRequest, store_named
from lessonbook.claude_code.resident import ask_resident
from lessonbook.errors import InvalidInputError, describe_error
from lessonbook.repository import project_names


class _Options(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InvalidInputError(message)


def _read_event() -> dict[str, object]:
    try:
        event = json.loads(sys.stdin.buffer.read())
    except ValueError as error:
        raise InvalidInputError(f"standard input is not JSON ({describe_error(error)})") from None
    if not isinstance(event, dict) or not isinstance(event.get("hook_event_name"), str):
        raise InvalidInputError("standard input must be a JSON object with a hook_event_name")
    return event


def _answer(arguments: Sequence[str]) -> str:
    parser = _Options(add_help=False)
    parser.add_argument("command")
    parser.add_argument("--db")
    parser.add_argument("--user", default=AGENT_USER)
    options, event = parser.parse_args(arguments), _read_event()
    store, name = store_named(options.db), event["hook_event_name"]
    if name not in EVENTS:
        return ""
    directory = Path(str(event.get("cwd") or "."))
    projects = project_names(directory, Path(os.environ.get("CLAUDE_PROJECT_DIR") or directory))
    token = os.environ.get(TOKEN_VARIABLE, "") if name == "SessionStart" else ""
    return ask_resident(HookRequest(store, options.user, projects, event, token))


def run_hook(arguments: Sequence[str]) -> None:
    try:
        if answer := _answer(arguments):
            print(answer)
    except Exception as error:
        print(f"lessonbook hook: {' '.join(describe_error(error).split())}", file=sys.stderr)
