"""Health and `doctor` on the real host: a remote embedder, a security policy, and functions that are switched off."""

import pytest

from lessonbook.cli.doctor import check_host
from lessonbook.cli.installer import HostError
from tests.support.host import ACTION, FILTER, Host, wait_until
from tests.support.page import add, api

expect = pytest.importorskip("playwright.sync_api").expect


def test_the_page_and_doctor_tell_the_same_of_a_remote_embedder_until_an_admin_retries(host, user, provider, visit):
    def problem():
        return api(host.admin, "health")["embedder"]["problem"]

    working = provider.embed
    with host.embedding("openai", "words-health"):
        provider.embed = lambda model, texts: [[0.0] * len(row) for row in working(model, texts)]
        add(user, "Quokka invoices are in EUR.", "Bill the quokka")
        wait_until(lambda: user.ask("Bill the quokka") and problem(), "the embedder's problem")
        page = visit(host.admin, "#health")
        told = {one.check: one for one in check_host(host.url, host.admin.token)}
        for check, words in (("embedder", "nothing but zeros"), ("embedder batches", "one request per text")):
            assert told[check].state == "warning" and words in told[check].detail
            expect(page.get_by_text(words)).to_be_visible()
        expect(page.locator("#blocked")).to_have_count(0)
        provider.embed = working
        page.get_by_role("button", name="Retry now").click()
        expect(page.get_by_text("openai:words-health", exact=True)).to_be_visible()
        assert problem() == ""


@pytest.mark.parametrize(("function", "kind"), [(FILTER, "filter"), (ACTION, "action")])
def test_a_function_that_is_on_for_no_model_is_a_problem(host, function, kind):
    def problems():
        return [one["check"] for one in api(host.admin, "health")["findings"] if one["state"] == "problem"]

    host.admin.ask("Hello")
    host.admin.post(f"/api/v1/functions/id/{function}/toggle/global")
    try:
        assert problems() == [kind]
        model = host.add_model(f"with-our-{kind}", base="alpha", **{f"{kind}Ids": [function]})
        assert problems() == []
        host.admin.post("/api/v1/models/model/delete", {"id": model})
    finally:
        host.admin.post(f"/api/v1/functions/id/{function}/toggle/global")
        host.refresh_models()


def test_doctor_names_an_action_that_is_off_and_blames_nothing_else(host):
    api(host.admin, "health")
    host.admin.post(f"/api/v1/functions/id/{ACTION}/toggle")
    try:
        assert [one.check for one in check_host(host.url, host.admin.token) if one.state != "ok"] == [ACTION]
    finally:
        host.admin.post(f"/api/v1/functions/id/{ACTION}/toggle")


@pytest.mark.slow
def test_doctor_and_install_name_switched_off_functions_and_doctor_a_security_policy(tmp_path, provider, host_python):
    env = {"ENABLE_FUNCTIONS": "false", "CONTENT_SECURITY_POLICY": "script-src 'self' 'unsafe-inline'"}
    host = Host(tmp_path, provider, embedder="provider", env=env, python=host_python)
    host.require(0, 12)
    with host:
        told = {one.check: one for one in check_host(host.url, host.admin.token)}
        assert [check for check, one in told.items() if one.state == "problem"] == ["functions"]
        assert "'unsafe-eval'" in told["security policy"].fix
        with pytest.raises(HostError, match="ENABLE_FUNCTIONS"):
            host.install()
