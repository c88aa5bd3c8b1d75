"""`lessonbook doctor` and `install` against the real host."""

import json

import pytest

from lessonbook.cli.main import main
from tests.support.host import FILTER


def test_doctor_finds_a_function_that_is_off_and_install_turns_it_on(host, user, monkeypatch, capsys, tmp_path):
    def run(command, token=host.admin.token):
        monkeypatch.setenv("OPENWEBUI_TOKEN", token)
        with pytest.raises(SystemExit) as ended:
            main([command, "--url", host.url, "--json"])
        return ended.value.code, json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LESSONBOOK_DATABASE_URL", raising=False)
    host.admin.post(f"/api/v1/functions/id/{FILTER}/toggle")
    try:
        code, report = run("doctor")
    finally:
        changes = run("install")[1]["changes"]
    assert code == 1 and [one["check"] for one in report["findings"] if one["state"] == "problem"] == [FILTER]
    assert f"Turned on {FILTER}." in changes
    code, report = run("doctor")
    assert code == 0 and "host's store" in [one["check"] for one in report["findings"]]
    code, report = run("doctor", user.token)
    assert code == 1 and "not an admin" in report["findings"][0]["detail"]
