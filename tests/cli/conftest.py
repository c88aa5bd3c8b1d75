import json
from typing import NamedTuple

import pytest

from lessonbook.cli.main import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """`run("lessons", "list")` in an empty directory. `run.json(...)` must succeed, and gives what --json printed."""
    monkeypatch.chdir(tmp_path)
    for name in ("LESSONBOOK_DATABASE_URL", "LESSONBOOK_EMBEDDER", "LESSONBOOK_EMBEDDER_KEY", "OPENWEBUI_TOKEN"):
        monkeypatch.delenv(name, raising=False)

    def command(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Ran(ended.value.code, *capsys.readouterr())

    def as_json(*arguments):
        ran = command(*arguments, "--json")
        assert (ran.code, ran.err) == (0, "")
        return json.loads(ran.out)

    command.json = as_json
    return command
