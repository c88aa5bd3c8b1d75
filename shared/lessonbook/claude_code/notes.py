"""What the hooks of one session remember for each other: ids, and no words."""

import hashlib
import json
import os
import stat
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from lessonbook.errors import LessonbookError

_KEEP_NOTES_SECONDS = 7 * 24 * 3600


def private_folder() -> Path:
    """For this account's notes and socket. Nobody else may have made it, or be able to enter it."""
    account = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir(), f"lessonbook-{account}")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    found = folder.lstat()
    if account is not None and (found.st_uid != account or found.st_mode & 0o077 or not stat.S_ISDIR(found.st_mode)):
        raise LessonbookError(f"{folder} is not private to you. Remove it, or set XDG_RUNTIME_DIR.")
    return folder


def short_hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


@dataclass
class SessionNotes:
    path: Path
    said: dict[str, list[str]] = field(default_factory=dict)  # each lesson in its wording, by the agent that has it
    failures: list[str] = field(default_factory=list)  # the ids of this turn's errors
    drafts: list[str] = field(default_factory=list)  # that the user was shown, the latest last
    just_offered: bool = False  # the user has typed nothing since the latest
    turn_began: float | None = None

    @classmethod
    def read(cls, store: str, user: str, session_id: str) -> Self:
        path = private_folder() / f"{short_hash(store, user, session_id)}.notes.json"
        return cls(path, **json.loads(path.read_bytes())) if path.exists() else cls(path)

    def save(self) -> None:
        partial = self.path.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps({name: value for name, value in vars(self).items() if name != "path"}))
        partial.replace(self.path)


def remove_old_notes() -> None:
    for path in private_folder().glob("*.json"):
        if path.stat().st_mtime < time.time() - _KEEP_NOTES_SECONDS:
            path.unlink(missing_ok=True)
