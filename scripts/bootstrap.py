"""Builds the virtual environments that the demo and the tests run in. Needs only the standard library."""

# An unsupported Python must get as far as our message about it.
from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
SUPPORTED_PYTHONS = ((3, 11), (3, 12))  # Open WebUI's range
TORCH = "torch==2.13.0"
UV = "uv==0.13.15"


def say(message: str) -> None:
    print(f"==> {message}", flush=True)


def require_supported_python() -> None:
    if sys.version_info[:2] not in SUPPORTED_PYTHONS:
        found = ".".join(map(str, sys.version_info[:3]))
        sys.exit(f"Open WebUI needs Python 3.11 or 3.12, and this is {found}. Try: python3.12 {sys.argv[0]}")


def project_python() -> Path:
    """The interpreter of .venv, which is made, or brought up to date with the requirements, if need be."""
    recipe = b"".join((ROOT / name).read_bytes() for name in ("requirements-dev.txt", "pyproject.toml"))
    return _environment(ROOT / ".venv", ["-r", "requirements-dev.txt"], recipe)


def host_python(version: str) -> Path:
    """An interpreter that has this version of Open WebUI and nothing of ours."""
    return _environment(ROOT / f".venv-host-{version}", [f"open-webui=={version}"], b"")


def hand_over(python: Path, *arguments: str) -> NoReturn:
    """Become that interpreter, so that it gets our signals and gives our exit status."""
    os.chdir(ROOT)
    if sys.platform == "win32":  # There exec returns to the shell at once.
        sys.exit(subprocess.call([str(python), *arguments]))
    os.execv(python, [str(python), *arguments])


def _environment(directory: Path, requirements: list[str], recipe: bytes) -> Path:
    require_supported_python()
    python = directory / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    stamp = directory / "installed.sha256"
    wanted = hashlib.sha256(repr((str(ROOT), TORCH, requirements, recipe)).encode()).hexdigest()
    if python.exists() and stamp.exists() and stamp.read_text() == wanted:
        return python
    if not (python.exists() and _succeeds(python, "-c", "import pip")):
        say(f"Making {directory.name}. The first run downloads several GB and takes some minutes.")
        if not _succeeds(sys.executable, "-m", "venv", "--clear", directory):
            sys.exit(f"Could not make {directory}. On Debian and Ubuntu, install the package python3-venv.")
    # PyTorch goes through pip, whose configuration may offer a small CPU build. uv then keeps what it finds.
    say("Installing PyTorch")
    pip = (python, "-m", "pip", "install", "--disable-pip-version-check")
    if not _succeeds(*pip, "--no-compile", TORCH, UV):
        sys.exit("Could not install PyTorch: pip gives the cause above. Run this command again to resume.")
    say("Installing Open WebUI and the rest")
    if not _succeeds(python, "-m", "uv", "pip", "install", "--python", python, TORCH, *requirements):
        say("uv failed, so trying pip, which is slower but follows your pip configuration")
        if not _succeeds(*pip, TORCH, *requirements):
            sys.exit("Could not install the requirements: pip gives the cause above. Run this command again to resume.")
    stamp.write_text(wanted)
    return python


def _succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.call([str(part) for part in command], cwd=ROOT) == 0
    except KeyboardInterrupt:
        sys.exit("Stopped. Run this command again to resume.")


if __name__ == "__main__":
    project_python()
