"""The names of the repository that a directory is in. An agent's project is its repository."""

import re
import subprocess
from contextlib import suppress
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


def _git_folder(directory: Path) -> Path | None:
    """That of the main checkout, also from one of its worktrees."""
    common = _git(directory, "rev-parse", "--git-common-dir")  # Git before 2.31 lacks --path-format.
    return (directory / common).resolve() if common else None


def _with_earlier_origins(git_folder: Path, origins: list[str]) -> list[str]:
    """A checkout keeps its lessons when its origin is renamed. The list lives and dies with the checkout."""
    path, earlier = git_folder / "lessonbook-origins", []
    with suppress(OSError):
        earlier = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
        if not {*origins} <= {*earlier}:
            path.write_text("\n".join([*origins, *earlier]), "utf-8")
    return list(dict.fromkeys([*origins, *earlier]))


def keep_out_of_git(file: Path) -> None:
    """By the checkout's own list of what to ignore, which is not committed either."""
    if (git_folder := _git_folder(file.parent)) and not _git(file.parent, "check-ignore", file.name):
        (git_folder / "info").mkdir(exist_ok=True)
        with (git_folder / "info" / "exclude").open("a", encoding="utf-8") as ignored:
            ignored.write(f"\n**/{file.parent.name}/{file.name}\n")


def project_names(directory: Path, outside: Path | None = None) -> list[str]:
    """The origin's `owner/name`, which every clone shares, and those that it has had. Then the repository's path.

    Where there is no repository, the name is the path of `outside`, or of the directory.
    """
    names = [str((outside or directory).resolve())]
    if git_folder := _git_folder(directory):
        origin = _REMOTE_ORIGIN.fullmatch(_git(directory, "remote", "get-url", "origin"))
        root = git_folder.parent if git_folder.name == ".git" else git_folder
        names = [*_with_earlier_origins(git_folder, [origin[1]] if origin else []), str(root)]
    return [name[-_LONGEST_NAME:] for name in names]


def project_of(directory: Path) -> str:
    return project_names(directory)[0]
