"""`lessonbook replay`, against a provider on loopback."""

import io
import json

import pytest

from tests.support.provider import Answer, Provider

RULE, ASK = "Returns are accepted for 30 days.", "How long do we accept returns?"


@pytest.fixture
def endpoint(run):
    run("lessons", "add", RULE, "--example", ASK)
    with Provider() as provider:
        provider.respond = lambda call: "30 days" if call.model == "beta" and RULE in call.prompt else "14 days\x1b"
        yield provider


def test_two_models_stand_side_by_side(run, endpoint):
    ran = run("replay", "--url", endpoint.url, "--model", "alpha", "--model", "beta", "--yes", "--answers")

    assert (ran.code, len(endpoint.calls)) == (0, 8) and "This takes 8 model calls" in ran.err
    assert "alpha: ignores it 1" in ran.out and "beta: follows it 1" in ran.out
    assert "14 days\\x1b" in ran.out


def test_nothing_is_asked_before_the_user_agrees(run, endpoint, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert (run("replay", "--url", endpoint.url, "--model", "beta").code, endpoint.calls) == (1, [])


def test_a_failure_names_its_cause_and_the_run_is_resumed(run, endpoint, monkeypatch):
    monkeypatch.setenv("LESSONBOOK_CHAT_KEY", "sk-secret")
    endpoint.script("14 days", Answer("sk-secret is over its quota", status=402))
    command = ("replay", "--url", endpoint.url, "--model", "beta", "--yes")
    failed = run(*command)
    assert failed.code == 1 and "402" in failed.err and "--resume" in failed.err and "sk-secret" not in failed.err

    assert [row["result"] for row in json.loads(run(*command, "--resume", "--json").out)] == ["follows"]
    assert len(endpoint.calls) == 5


def test_openais_key_goes_to_no_other_endpoint(run, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    run("replay", "--url", endpoint.url, "--model", "beta", "--yes")
    assert endpoint.calls and endpoint.keys == {None}
