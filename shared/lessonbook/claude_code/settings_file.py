"""Puts our hooks into one of Claude Code's settings files, or takes them out. All else in the file stays."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from lessonbook.claude_code.request import EVENTS
from lessonbook.claude_code.resident import ANSWER_SECONDS, FIRST_ANSWER_SECONDS
from lessonbook.errors import InvalidInputError
from lessonbook.formats.files import replacing

_SHELL_WORD = r"""(?:[^\s'";&|<>]|'[^']*'|"[^"]*")+"""
# The whole of it. A command that only mentions ours, or does more besides, is the user's.
_OUR_COMMAND = re.compile(
    rf"(?:{_SHELL_WORD} (?:-P )?-m |{_SHELL_WORD}/)?lessonbook hook(?: --(?:db|user)[ =]{_SHELL_WORD})*"
)


def settings_path(project: Path | None) -> Path:
    """A project's is the one that is not committed, since our command holds paths of this machine."""
    if project:
        return project.absolute() / ".claude" / "settings.local.json"
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser() / "settings.json"


def hook_command(store: str | None, user: str) -> str:
    """With -P, no module of the repository that the agent is in can stand in for one of ours."""
    return shlex.join(
        [sys.executable, "-P", "-m", "lessonbook", "hook", *(["--db", store] if store else []), "--user", user]
    )


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes()) if path.exists() and path.read_bytes().strip() else {}
    except ValueError as error:
        raise InvalidInputError(f"{path} is not valid JSON, and was left as it is: {error}.") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in EVENTS):
        raise InvalidInputError(
            f'{path} was left as it is. It must be an object whose "hooks" has a list for each event.'
        )
    return dict(settings)


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_OUR_COMMAND.fullmatch(str(handler.get("command"))))


def _without_ours(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        handlers = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(handlers, list) or not any(map(_is_ours, handlers)):
            kept.append(group)
        elif others := [handler for handler in handlers if not _is_ours(handler)]:
            kept.append({**group, "hooks": others})
    return kept


def set_hooks(path: Path, command: str | None) -> bool:
    """With no command, ours are removed. Returns whether the file has changed."""
    before = _read_settings(path)
    hooks = dict(before.get("hooks", {}))
    handler = {"type": "command", "command": command, "timeout": ANSWER_SECONDS + FIRST_ANSWER_SECONDS + 1}
    for event in dict.fromkeys([*EVENTS, *(name for name in hooks if isinstance(hooks[name], list))]):
        groups, ours = hooks.get(event, []), [{"hooks": [handler]}] if command and event in EVENTS else []
        others = _without_ours(groups)
        if [group for group in groups if group not in others] != ours:
            hooks[event] = others + ours
            if not hooks[event]:
                del hooks[event]
    if hooks == before.get("hooks", {}):
        return False
    after = {**before, "hooks": hooks} if hooks else {name: before[name] for name in before if name != "hooks"}
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path.resolve()) as partial:
        partial.write_text(json.dumps(after, indent=2, ensure_ascii=False) + "\n", "utf-8", "backslashreplace")
        if path.exists():
            shutil.copymode(path, partial)
    return True
