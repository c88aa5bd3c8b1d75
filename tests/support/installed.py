"""The last commit, installed as a user would install it: outside the checkout, in a new environment."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
UV = (sys.executable, "-m", "uv", "--quiet")


def run_outside(folder, *command, **variables):
    """Run in `folder`, with nothing that could lead Python or git back to the checkout. Returns the output."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_", "LESSONBOOK"))}
    done = subprocess.run(command, cwd=folder, env=clean | variables, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def committed_source(folder):
    """A repository of its own with the files of HEAD, so that a shallow or detached checkout serves as well as any."""
    archive = subprocess.run(["git", "archive", "HEAD"], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        for member in files:
            if member.isfile():
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(files.extractfile(member).read())
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for step in (["init"], ["add", "--force", "."], ["commit", "--no-verify", "--message", "Copy"]):
        run_outside(folder, *git, *step)
    return folder


def built_wheel(source, folder):
    """By way of the source distribution, which must therefore hold all that the wheel needs."""
    run_outside(folder, *UV, "build", "--python", sys.executable, "--out-dir", folder, source)
    [wheel] = folder.glob("*.whl")
    return wheel


def install_into(folder, requirement):
    """Returns the new environment's folder of programs."""
    run_outside(folder, *UV, "venv", "--python", sys.executable, "environment")
    programs = folder / "environment" / "bin"
    run_outside(folder, *UV, "pip", "install", "--python", programs / "python", requirement)
    return programs
