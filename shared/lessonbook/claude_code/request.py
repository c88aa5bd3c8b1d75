"""What a hook is asked, and the names on which the hook and its installer agree."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

EVENTS = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PostToolUseFailure", "Stop")
# The same as the MCP server's, so that the two have the same lessons.
AGENT_USER = "agent"
STORE_VARIABLE = "LESSONBOOK_DATABASE_URL"
TOKEN_VARIABLE = "OPENWEBUI_TOKEN"
# Never a file in the current directory, which a cloned repository could bring with it.
HOME_STORE = "~/.lessonbook/lessons.db"


class HookRequest(NamedTuple):
    store: str
    user: str
    projects: list[str]  # the names of one project; what is stored gets the first
    event: dict[str, Any]
    token: str = ""  # for the Open WebUI of a team whose lessons the store follows


def store_named(given: str | None) -> str:
    """PostgreSQL's URL, or an absolute path, since hooks run in other directories."""
    store = (given or os.environ.get(STORE_VARIABLE) or HOME_STORE).strip()
    store = re.sub(r"^sqlite[+\w]*:///([^?]+).*", r"\1", store)
    if store == HOME_STORE:  # It will hold this account's commands, which other accounts must not read.
        Path(store).expanduser().parent.mkdir(0o700, parents=True, exist_ok=True)
    is_path = "://" not in store and store != ":memory:" and not store.startswith(("postgres:", "postgresql:"))
    return str(Path(store).expanduser().absolute()) if is_path else store
