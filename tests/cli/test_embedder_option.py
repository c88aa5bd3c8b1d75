"""`--embedder`, against an endpoint on loopback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from lessonbook import Lessonbook
from lessonbook.embedders import OpenAIEmbedder
from tests.support.mcp_agent import mcp_agent
from tests.support.provider import Provider, hashed_words
from tests.support.stored_rows import stored_rows


@pytest.fixture
def provider():
    """Knows that an automobile is a car, and no other meanings."""
    with Provider() as serving:
        serving.embed = lambda model, texts: [hashed_words(model, text.replace("automobile", "car")) for text in texts]
        yield serving


def test_lessons_and_episodes_are_embedded_when_stored_and_matched_on_meaning(run, provider, monkeypatch):
    named = ["--embedder", f"words@{provider.url}"]
    lesson = run.json("lessons", "add", "Book it through Fleet.", "--trigger", "car", *named)
    run("lessons", "edit", lesson["id"], "--text", "Book it through Travel.", *named)
    run("episodes", "remember", "car", "--outcome", "fail", "--notes", "a car", *named)
    Path("rules.txt").write_text("Use tabs.\n")
    run("import", "rules.txt", "--shared", *named)
    assert all(text in str(provider.embedded) for text in ("Fleet", "Travel", "a car", "Use tabs"))
    assert not run.json("lessons", "try", "automobile")["lessons"] and not run.json("episodes", "recall", "automobile")
    monkeypatch.setenv("LESSONBOOK_EMBEDDER", named[1])
    assert run.json("lessons", "try", "automobile")["lessons"] and run.json("episodes", "recall", "automobile")


def test_mcp_matches_on_meaning_and_its_hints_say_what_reaches_the_embedder(provider, tmp_path):
    with mcp_agent("--db", str(tmp_path / "lessons.db"), "--embedder", f"words@{provider.url}") as agent:
        agent("add_lesson", text="Book it through Fleet.", trigger="car")
        agent("remember", task="car", outcome="fail")
        assert agent("inject_for", prompt="automobile")["lessons"] and agent("recall", query="automobile")["episodes"]
        recall, recent = (agent.tools[name].annotations for name in ("recall", "recent"))
        assert (recall.open_world_hint, recall.read_only_hint) == (True, False)
        assert (recent.open_world_hint, recent.read_only_hint) == (False, True)


def test_open_webuis_vectors_survive_another_model_of_the_same_name(run, provider):
    host = OpenAIEmbedder("words", base_url=provider.url)
    host.name = "openai:words"  # As the Filter names it: the host's engine and model.
    with Lessonbook(embedder=host) as book:
        book.add_lesson("Book it through Fleet.", "car")
    before = stored_rows("lessons.db", "'openai:words'")
    for size in (64, 32):  # Then the command's own model changes too, and its vectors are dropped.
        provider.embed = lambda model, texts, size=size: [hashed_words(model, text, size) for text in texts]
        assert run.json("lessons", "try", "car", "--embedder", f"openai:words@{provider.url}")["lessons"]
    assert before and stored_rows("lessons.db", "'openai:words'") == before


def test_only_the_embedders_own_key_goes_to_an_endpoint(run, provider, monkeypatch):
    sent, send = set(), requests.Session.send

    def watched(session, request, **options):
        sent.add(request.headers.get("Authorization"))
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", watched)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    run("lessons", "add", "Use tabs.", "--embedder", f"words@{provider.url}")
    monkeypatch.setenv("LESSONBOOK_EMBEDDER_KEY", "invented")
    run("lessons", "add", "Use EUR.", "--embedder", f"words@{provider.url}")
    assert sent == {None, "Bearer invented"}


def test_a_failing_embedder_is_named_and_the_command_goes_on_with_words(run, provider):
    provider.embed = lambda model, texts: []
    assert run("lessons", "add", "Invoices are in EUR.", "--embedder", f"words@{provider.url}").code == 0
    command = [sys.executable, "-m", "lessonbook", "lessons", "try", "invoices", "--embedder", f"words@{provider.url}"]
    variables = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2] / "shared")}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "<lessons>" in done.stdout
    assert done.stderr.count("\n") == 1 and "Matching on words" in done.stderr and "one embedding per" in done.stderr


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("minilm", "must be local, local:MODEL, openai:MODEL or MODEL@URL"),
        ("openai:", "must be local"),
        ("openai:words@nowhere/v1", "starts with http://"),
        ("words@http://ada:sesame@{address}", "LESSONBOOK_EMBEDDER_KEY"),
        ("words@http://{address}?key=sesame", "LESSONBOOK_EMBEDDER_KEY"),
        ("local", "[embeddings] extra"),
    ],
)
def test_an_embedder_that_cannot_be_made_is_an_error_and_creates_no_store(run, provider, monkeypatch, name, cause):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    ran = run("lessons", "add", "Use EUR.", "--embedder", name.format(address=provider.url.removeprefix("http://")))
    assert ran.code == 1 and cause in ran.err and "sesame" not in ran.err and not list(Path().iterdir())
