"""The names of the repository that a directory is in. An agent's project is its repository."""

import re
import subprocess
from pathlib import Path

_GIT_SECONDS = 2
_LONGEST_NAME = 400
# The path of an address, without its host and credentials. An origin on this machine names no project.
_REMOTE_ORIGIN = re.compile(r"(?:(?!file:)[\w+]+://[^/]+/|[^/:]{2,}:(?!//))/?(.+?)(?:\.git)?/*")


def _git(directory: Path, *arguments: str) -> str:
    """Blank if there is no repository, or no git."""
    try:
        done = subprocess.run(["git", "-C", directory, *arguments], capture_output=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""


def repository_root(directory: Path) -> Path | None:
    """The main checkout, also from one of its worktrees."""
    if common := _git(directory, "rev-parse", "--git-common-dir"):  # Git before 2.31 lacks --path-format.
        found = (directory / common).resolve()
        return found.parent if found.name == ".git" else found
    return None


def project_names(directory: Path, outside: Path | None = None) -> list[str]:
    """The origin's `owner/name`, which every clone shares, if there is one. Then the path of the repository.

    Where there is no repository, the name is the path of `outside`, or of the directory.
    """
    root = repository_root(directory)
    origin = _REMOTE_ORIGIN.fullmatch(_git(directory, "remote", "get-url", "origin")) if root else None
    names = (*(origin.groups() if origin else ()), str(root or (outside or directory).resolve()))
    return [name[-_LONGEST_NAME:] for name in names]


def project_of(directory: Path) -> str:
    return project_names(directory)[0]
