"""`--help` and `--version` answer without loading the commands."""

import subprocess
import sys

import pytest

from lessonbook.__main__ import HELP_FILE
from scripts.help_pages import help_text


def test_the_help_pages_are_those_of_the_commands():
    assert HELP_FILE.read_text("utf-8") == help_text(), "Run: python scripts/help_pages.py"


@pytest.mark.parametrize(
    ("words", "answer"),
    [("--version", "lessonbook 2."), ("--help", "Commands:"), ("lessons add --help", "--always")],
)
def test_nothing_slow_is_imported(words, answer):
    command = [sys.executable, "-X", "importtime", "-m", "lessonbook", *words.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=HELP_FILE.parents[2])
    assert answer in done.stdout and "typer" not in done.stderr and "sqlalchemy" not in done.stderr
