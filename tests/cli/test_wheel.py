"""The package works away from the checkout and without Open WebUI, from a wheel and from a git URL."""

import json
import subprocess
from pathlib import Path

import pytest

from lessonbook.cli.installer import FUNCTION_FILES
from tests.support.installed import built_wheel, committed_source, install_into, run_outside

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


@pytest.fixture(scope="module", params=["wheel", "git"])
def programs(request, source, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return install_into(folder, built_wheel(source, folder) if request.param == "wheel" else f"git+{source.as_uri()}")


def test_it_carries_its_types_and_the_pasteable_files_and_needs_no_host(programs, source, tmp_path):
    found = json.loads(run_outside(tmp_path, programs / "python", "-c", WHAT_IS_INSTALLED))
    package = Path(found["package"])
    assert package.resolve().is_relative_to(programs.parent.resolve())
    assert (package / "py.typed").is_file()
    assert found["others"] == []
    assert found["functions"] == {name: (source / name).read_text("utf-8") for name in FUNCTION_FILES.values()}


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
