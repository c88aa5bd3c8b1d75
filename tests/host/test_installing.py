"""Getting the functions onto a host, by hand and with the installer. This host has no embedder."""

import copy
import json
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lessonbook.cli.installer import HostError, function_source, inspect_host, install
from lessonbook.errors import InvalidInputError, NotAllowedError, NotFoundError
from lessonbook.version import __version__
from scripts.webui import free_port
from tests.support.host import ACTION, EVENT, FILTER, PATIENT, Host, wait_until
from tests.support.host_facts import LESSON, QUESTION, REWORDED, UNRELATED, teach
from tests.support.nginx import nginx_before

FUNCTIONS = "/api/v1/functions"


@pytest.fixture(scope="module")
def bare_host(tmp_path_factory, running_provider, host_python):
    with Host(tmp_path_factory.mktemp("bare"), running_provider, embedder=None, python=host_python) as host:
        yield host


@pytest.fixture
def host(bare_host, provider):
    """A host without any function."""
    for function in functions_on(bare_host):
        bare_host.admin.delete(f"{FUNCTIONS}/id/{function}/delete")
    return bare_host


def functions_on(host):
    return {function["id"]: function for function in host.admin.get(f"{FUNCTIONS}/")}


def save_function(host, path, function_id, content):
    form = {"id": function_id, "name": "Our lessons", "content": content, "meta": {"description": "Pasted."}}
    host.admin.post(f"{FUNCTIONS}/{path}", form)


def filter_of_version(version):
    return function_source(FILTER).replace(f"version: {__version__}", f"version: {version}", 1)


def be_patient(host):
    host.admin.post(f"{FUNCTIONS}/id/{FILTER}/valves/update", PATIENT)


@pytest.mark.slow
def test_both_files_can_be_pasted_through_the_editor(host, open_tab, provider):
    tab = open_tab(host.admin, permissions=["clipboard-read", "clipboard-write"])
    page = tab.page
    for function in (FILTER, ACTION):
        page.goto(f"{host.url}/admin/functions/create")
        page.locator(".cm-content").click()
        page.evaluate("text => navigator.clipboard.writeText(text)", function_source(function))
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.press("ControlOrMeta+V")
        page.locator("button[type=submit]").click()
        tab.answer("Confirm")
        page.wait_for_url("**/admin/functions", timeout=240_000)  # The host reformats the file first.
        host.admin.post(f"{FUNCTIONS}/id/{function}/toggle")
        host.admin.post(f"{FUNCTIONS}/id/{function}/toggle/global")
    assert {name: function["type"] for name, function in functions_on(host).items()} == {
        FILTER: "filter",
        ACTION: "action",
    }
    be_patient(host)

    tab = open_tab(host.add_user())
    tab.new_chat().send(QUESTION)
    with tab.action("down"):
        tab.submit_form(LESSON)
    tab.new_chat().send(REWORDED)
    assert LESSON in provider.last.prompt


def test_without_an_embedder_lessons_match_on_words(host, user, provider):
    host.install()
    be_patient(host)
    teach(user)

    assert user.ask(REWORDED).statuses == ["Using 1 lesson"]
    user.ask(UNRELATED)
    assert provider.last.prompt == UNRELATED
    assert inspect_host(host.url, host.admin.token).embedding_model == ""
    assert provider.embedded == []


def test_installing_turns_all_three_on_and_a_repeat_changes_nothing(host):
    assert not any(function.installed for function in inspect_host(host.url, host.admin.token).functions)

    done = install(f" {host.url}/ ", f"{host.admin.token}\n")

    assert [line for line in done if "Created" in line] == [
        f"Created {name} {__version__}." for name in (EVENT, ACTION, FILTER)
    ]
    report = inspect_host(host.url, host.admin.token)
    assert report.version == ".".join(map(str, host.version))
    assert [(function.id, function.problem) for function in report.functions] == [
        (FILTER, ""),
        (ACTION, ""),
        (EVENT, ""),
    ]
    before = functions_on(host)
    assert host.install() == []
    assert functions_on(host) == before


def test_an_update_keeps_the_valves_the_name_and_an_id_of_the_admins_choice(host, user):
    save_function(host, "create", "mine", filter_of_version("0.0.1"))
    host.admin.post(f"{FUNCTIONS}/id/mine/toggle")
    host.admin.post(f"{FUNCTIONS}/id/mine/valves/update", {"top_k": 7})
    user.set_valves("mine", enabled=False)
    assert "neither global nor" in inspect_host(host.url, host.admin.token).functions[0].problem

    assert f"Updated mine to {__version__}, keeping its valves." in host.install()

    assert set(functions_on(host)) == {"mine", ACTION, EVENT}
    saved = host.admin.get(f"{FUNCTIONS}/id/mine")
    assert (saved["name"], saved["content"]) == ("Our lessons", function_source(FILTER))
    assert host.admin.get(f"{FUNCTIONS}/id/mine/valves")["top_k"] == 7
    assert user.get(f"{FUNCTIONS}/id/mine/valves/user") == {"enabled": False}


def test_installing_for_one_model_keeps_its_settings_and_leaves_the_others(host, user, provider):
    settings = {"description": "Does the books.", "filterIds": ["another"], "tags": [{"name": "finance"}]}
    model = host.add_model("org/clerk", base="alpha", params={"system": "You are a clerk."}, **settings)
    host.admin.post("/api/v1/models/model/delete", {"id": "one-system"})  # Now a model without a record.
    before = host.admin.get(f"/api/v1/models/model?id={model}")

    host.install(models=[model, "one-system"])

    after = host.admin.get(f"/api/v1/models/model?id={model}")
    assert after["meta"] == {**before["meta"], "filterIds": ["another", FILTER], "actionIds": [ACTION]}
    assert all(after[key] == before[key] for key in ("name", "params", "base_model_id", "is_active", "user_id"))
    assert set(inspect_host(host.url, host.admin.token).functions[0].models) == {model, "one-system"}
    assert host.install(models=[model]) == host.install() == []
    be_patient(host)
    user.teach(user.ask(QUESTION, model), LESSON)
    assert user.ask(REWORDED, model).statuses == ["Using 1 lesson"]
    user.ask(REWORDED, "beta")
    assert provider.last.prompt == REWORDED


def test_behind_nginx_it_installs_and_no_request_stays_open_while_a_person_types(host, user, provider, tmp_path):
    with nginx_before(host.url, tmp_path) as url:
        install(url, host.admin.token)
        be_patient(host)
        reply, ended = user.ask(QUESTION), threading.Event()
        proxied = copy.copy(host)
        proxied.url = url
        remote = proxied.as_user(user)
        post = remote.post
        remote.post = lambda *arguments: (post(*arguments), ended.set())[0]

        def type_once_the_request_has_ended(dialog):
            return ended.wait(30) and {"action": "accept", "content": {"lesson": LESSON}}

        assert remote.press("down", reply, type_once_the_request_has_ended).toasts[0].startswith("Lesson saved")
        remote.ask(REWORDED)
    assert LESSON in provider.last.prompt


def test_a_proxy_with_a_lower_limit_is_named_and_nothing_is_installed(host, tmp_path):
    limit = "client_max_body_size 500k;"
    with nginx_before(host.url, tmp_path, limit) as url, pytest.raises(HostError, match="client_max_body_size"):
        install(url, host.admin.token)
    assert functions_on(host) == {}


def test_the_filter_needs_the_action_but_not_its_buttons(host, user, provider):
    host.install()
    be_patient(host)
    teach(user)
    host.admin.post(f"{FUNCTIONS}/id/{ACTION}/toggle")
    assert user.ask(REWORDED).statuses == ["Using 1 lesson"]

    host.admin.delete(f"{FUNCTIONS}/id/{ACTION}/delete")
    assert user.ask(REWORDED).text and provider.last.prompt == REWORDED
    [told] = [event["data"]["content"] for event in host.admin.ask(REWORDED).events if event["type"] == "notification"]
    assert "paste action_feedback.py" in told


def test_an_action_that_was_saved_through_another_worker_takes_over_here(host, user):
    host.install()
    be_patient(host)
    teach(user)
    changed = function_source(ACTION).replace("Using {", "Applying {")
    with closing(sqlite3.connect(host.data_dir / "webui.db", timeout=60)) as database, database:
        database.execute(
            "UPDATE function SET content = ?, updated_at = ? WHERE id = ?", (changed, int(time.time()), ACTION)
        )

    def has_changed():
        [status] = user.ask(REWORDED).statuses
        return status == "Applying 1 lesson"

    wait_until(has_changed, "the new engine")


def test_an_action_whose_copy_is_deleted_works_again(host, user, provider):
    host.install()
    be_patient(host)
    time.sleep(1)  # Of two Actions, the one that was saved in a later second is used.
    save_function(host, "create", "copy", function_source(ACTION).replace("Using {", "Applying {"))
    host.admin.post(f"{FUNCTIONS}/id/copy/toggle")
    teach(user)
    wait_until(lambda: user.ask(REWORDED).statuses == ["Applying 1 lesson"], "the copy")
    host.admin.delete(f"{FUNCTIONS}/id/copy/delete")

    assert user.ask(REWORDED).statuses == ["Using 1 lesson"]
    host.admin.post("/lessonbook/api/retest", {"model": "beta", "task": "expansion"})
    wait_until(lambda: any(call.model == "beta" for call in provider.calls), "a job to run")


def test_a_newer_version_on_the_host_is_not_replaced(host):
    save_function(host, "create", FILTER, filter_of_version("99.0.0"))

    with pytest.raises(HostError, match="newer than this Lessonbook"):
        host.install()
    assert set(functions_on(host)) == {FILTER}


def test_a_mistake_is_named_before_anything_is_installed(host, user):
    mistakes = [
        ((host.url, "not-a-token"), NotAllowedError, "refused the token"),
        ((host.url, " "), InvalidInputError, "token is empty"),
        ((host.url, user.token), NotAllowedError, "not an admin"),
        ((host.url, host.admin.token, ["alpha", "gamma"]), NotFoundError, "no model 'gamma'. It has: alpha"),
        ((f"{host.url}/admin/functions", host.admin.token), HostError, "does not answer as Open WebUI"),
        ((host.url.removeprefix("http://"), host.admin.token), InvalidInputError, "must be like https://"),
        ((f"http://127.0.0.1:{free_port()}", host.admin.token), HostError, "Cannot reach"),
    ]
    for arguments, error, message in mistakes:
        with pytest.raises(error, match=message):
            install(*arguments)
    assert functions_on(host) == {}


@contextmanager
def server_that_answers(status, body, **headers):
    """Yields its URL and the Authorization headers that it was sent."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("status", "body", "headers", "message"),
    [
        (200, {"version": "0.9.6"}, {}, r"is Open WebUI 0\.9\.6\. Lessonbook needs 0\.10\.0"),
        (200, ["something else"], {}, "does not answer as Open WebUI"),
        (302, "", {"Location": "/sign-in"}, "redirects to /sign-in"),
    ],
)
def test_the_token_is_not_sent_to_a_server_that_will_not_do(status, body, headers, message):
    with server_that_answers(status, body, **headers) as (url, seen), pytest.raises(HostError, match=message):
        install(url, "secret")
    assert seen == [None]
