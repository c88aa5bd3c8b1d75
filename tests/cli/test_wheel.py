"""The package works away from the checkout and without Open WebUI, from a wheel and from a git URL."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from lessonbook.cli.installer import FUNCTION_FILES
from tests.support.installed import UV, built_wheel, committed_source, install_into, run_outside

WHAT_IS_INSTALLED = """
import importlib.util, json, lessonbook
from lessonbook.cli.installer import FUNCTION_FILES, function_source
print(json.dumps({
    "package": lessonbook.__path__[0],
    "others": [name for name in ("open_webui", "mcp", "torch", "psycopg") if importlib.util.find_spec(name)],
    "functions": {name: function_source(key) for key, name in FUNCTION_FILES.items()},
}))
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return committed_source(tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="module")
def programs(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return install_into(folder, built_wheel(source, folder))


def files_in(package):
    files = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(package): path.read_bytes() for path in files}


def test_it_carries_its_types_and_the_pasteable_files_and_needs_no_host(programs, source, tmp_path):
    found = json.loads(run_outside(tmp_path, programs / "python", "-c", WHAT_IS_INSTALLED))
    package = Path(found["package"])
    assert package.resolve().is_relative_to(programs.parent.resolve())
    assert (package / "py.typed").is_file()
    assert found["others"] == []
    assert found["functions"] == {name: (source / name).read_text("utf-8") for name in FUNCTION_FILES.values()}


def test_a_git_url_installs_the_same_files(programs, source, tmp_path):
    here = "--python", sys.executable, "--no-deps", "--target", "."
    run_outside(tmp_path, *UV, "pip", "install", *here, f"git+{source.as_uri()}")
    [from_wheel] = programs.parent.glob("lib/*/site-packages/lessonbook")
    assert files_in(tmp_path / "lessonbook") == files_in(from_wheel)
    assert (tmp_path / "bin" / "lessonbook").is_file()


def test_the_command_reads_what_the_library_wrote(programs, tmp_path):
    script = "import lessonbook; lessonbook.Lessonbook('mine.db').add_lesson('Invoices are in EUR.')"
    run_outside(tmp_path, programs / "python", "-c", script)
    listed = run_outside(tmp_path, programs / "lessonbook", "--db", "mine.db", "lessons", "--json")
    assert [lesson["text"] for lesson in json.loads(listed)] == ["Invoices are in EUR."]


def test_a_missing_extra_is_named_without_a_traceback(programs, tmp_path):
    command = [programs / "lessonbook", "mcp"]
    ended = subprocess.run(command, cwd=tmp_path, env={}, input="", capture_output=True, text=True, timeout=60)
    assert ended.returncode != 0
    assert "[mcp]" in ended.stderr and "Traceback" not in ended.stderr
