"""What the hooks of one session remember for each other: ids, and no words."""

import hashlib
import json
import os
import stat
import tempfile
import time
from pathlib import Path
from typing import NamedTuple, Self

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


class Failure(NamedTuple):
    """A failed call for which a working variant may yet come."""

    error_id: str
    agent: str  # blank for the main one
    calls_left: int


class SessionNotes:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.failures: list[Failure] = []
        self.drafts: list[str] = []  # that the user was shown, the latest last
        self.just_offered = False  # the user has typed nothing since the latest

    @classmethod
    def read(cls, store: str, user: str, session_id: str) -> Self:
        notes = cls(private_folder() / f"{short_hash(store, user, session_id)}.json")
        if notes._path.exists():
            failures, notes.drafts, notes.just_offered = json.loads(notes._path.read_bytes())
            notes.failures = [Failure(*failure) for failure in failures]
        return notes

    def save(self) -> None:
        if not (self.failures or self.drafts):
            self._path.unlink(missing_ok=True)
            return
        partial = self._path.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps([self.failures, self.drafts, self.just_offered]))
        partial.replace(self._path)


def remove_old_notes() -> None:
    for path in private_folder().glob("*.json"):
        if path.stat().st_mtime < time.time() - _KEEP_NOTES_SECONDS:
            path.unlink(missing_ok=True)
