"""A marker in every private place, on a host with a local and an external provider, and where each one turns up."""

import json
import re
from contextlib import ExitStack

import pytest

from tests.support.capture import noticed
from tests.support.folders import add_folder, may_share_folders, share_folder
from tests.support.host import FILTER, wait_until
from tests.support.host_facts import QUESTION, texts_of
from tests.support.page import add, api, call, settled
from tests.support.provider import Answer, Provider

PASSWORD_TYPED, KEY_IN_REPLY = "hunter2-MARKER-password", "sk-MARKERkey0123456789abcdef"
EXPANSION = {
    "instruction": True,
    "when": "billing",
    "examples": ["Bill a firm", "Draft a quote", "Send the March bill"],
}


def markers_at(provider, *kinds):
    return set(
        re.findall(r"MARKER[a-z-]+", " ".join(one.text for one in provider.calls if not kinds or one.kind in kinds))
    )


@pytest.fixture
def local(host, provider):
    """A second connection, marked as local, with the model "llama". The External task model is beta."""
    with ExitStack() as undo:
        local = undo.enter_context(Provider(["llama"]))
        undo.callback(host.refresh_models)
        connections = {"0": {}, "1": {"connection_type": "local"}}
        urls = {"OPENAI_API_BASE_URLS": [provider.url, local.url], "OPENAI_API_KEYS": ["key", "key"]}
        for path, values in (
            ("/openai/config", {**urls, "OPENAI_API_CONFIGS": connections}),
            ("/api/v1/tasks/config", {"TASK_MODEL_EXTERNAL": "beta"}),
        ):
            undo.callback(host.admin.post, f"{path}/update", before := host.admin.get(path))
            host.admin.post(f"{path}/update", before | values)
        host.refresh_models()
        host.add_model("llama")
        undo.callback(host.admin.post, "/api/v1/models/model/delete", {"id": "llama"})
        # Both valves only spare the models their tests.
        undo.enter_context(host.valves(FILTER, capture="on", check="on"))
        local.expand = provider.expand = lambda sent: json.dumps(EXPANSION)
        yield local


def leave_markers(user, provider, model, name):
    """In each way that words come in. Returns the markers."""
    provider.respond = lambda sent: f"MARKER{name}-reply. Use {KEY_IN_REPLY}."
    provider.notice = lambda sent: noticed(f"no, MARKER{name}-typed", f"Invoices name MARKER{name}-typed.")
    reply = user.ask(f"{QUESTION}, MARKER{name}-prompt", model)
    user.teach(reply, f"Invoices mention MARKER{name}-form.")
    user.rate_natively(user.ask("Plan the rota", model), -1, comment=f"Rotas start with MARKER{name}-comment.")
    settled(user, api(user, "add", text=f"My invoices hide MARKER{name}-page.", guided=True))
    call(user, "import", data=f"I am treated for MARKER{name}-import.".encode(), name="rules.txt")
    reply = user.ask(f"{QUESTION}, MARKER{name}-prompt", model)
    user.ask(f"no, MARKER{name}-typed, and my password is {PASSWORD_TYPED}", model, after=reply)
    wait_until(lambda: len(texts_of(user)) == 4, "the lessons")
    return {f"MARKER{name}-{way}" for way in ("reply", "typed", "prompt", "form", "comment", "page", "import")}


def test_no_marker_reaches_the_wrong_provider_another_user_or_a_shared_chat(host, provider, local):
    at_home, abroad, opted_out, colleague = (host.add_user() for _ in range(4))
    opted_out.set_valves(FILTER, offers=False)
    tasks = ("expansion", "noticing", "drafting", "checking")

    of_opted_out = leave_markers(opted_out, provider, "alpha", "opted")
    of_home, of_abroad = (
        leave_markers(at_home, local, "llama", "home"),
        leave_markers(abroad, provider, "alpha", "abroad"),
    )
    wait_until(lambda: of_home <= markers_at(local, *tasks) and of_abroad <= markers_at(provider, *tasks), "the tasks")

    assert all(local.calls_of(task, "MARKER") and provider.calls_of(task, "MARKER") for task in tasks)
    assert markers_at(provider, *tasks) == of_abroad and markers_at(local, *tasks) == of_home
    assert markers_at(provider).isdisjoint(of_home) and markers_at(local).isdisjoint(of_abroad | of_opted_out)
    assert {sent.model for task in tasks for sent in provider.calls_of(task, "MARKER")} == {"beta"}
    routes = next(one["detail"] for one in api(host.admin, "health")["findings"] if one["check"] == "background calls")
    assert "private lessons): the chat's own model (local)" in routes and "private lessons): beta (127.0.0.1:" in routes

    provider.reset()
    colleague.ask(QUESTION)
    may_share_folders(host)
    inner = add_folder(abroad, "Invoices", outer := add_folder(abroad, "Team"))
    share_folder(abroad, outer, user=colleague)
    shared = abroad.ask(QUESTION, folder_id=inner)
    assert len(provider.calls_of()) == 2 and markers_at(provider, "chat") == set()
    assert "MARKER" not in json.dumps([colleague.get(f"/api/v1/chats/{shared.chat_id}"), colleague.events])


def test_a_pipelines_filter_sees_our_calls(host, user, provider):
    provider.redacts = "kestrel"
    try:
        host.refresh_models()
        user.ask("hi")
        api(user, "add", text="Invoices for kestrel are in EUR.")
        [sent, *_] = provider.wait_for("expansion", "Invoices for")
    finally:
        provider.redacts = ""
        host.refresh_models()
    assert "kestrel" not in sent.text and "Invoices for *** are" in sent.text


def test_the_summary_of_a_long_tool_loop_is_made_without_private_lessons(host, user, provider):
    host.require(0, 12)
    model = host.add_model(
        "compacted", base="alpha", params={"function_calling": "native"}, capabilities={"builtin_tools": True}
    )
    add(user, "Invoices mention MARKERsummary.", QUESTION)
    path = "/api/v1/chats/config"
    before = host.admin.get(path)
    host.admin.post(path, before | {"ENABLE_CONTEXT_COMPACTION": True, "CONTEXT_COMPACTION_TOKEN_THRESHOLD": 3_000})
    try:
        reply = user.ask("Now for Hamburg", model, after=user.ask(QUESTION, model))
        provider.script(*[Answer(tools=[("get_current_timestamp", {"padding": "word " * 4_000})])] * 3, "Done.")
        user.ask("Add the date", model, after=reply)
    finally:
        host.admin.post(path, before)
    summaries = [sent for sent in provider.calls if not sent.body.get("stream") and "Berlin" in sent.text]
    assert summaries and all("MARKER" not in sent.text for sent in summaries if sent.kind in ("task", "chat"))
    assert "MARKERsummary" in [sent for sent in provider.calls if sent.body.get("stream")][-1].text
