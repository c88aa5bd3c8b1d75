"""Background jobs on the real host: a failing provider, the aptitude test, and what the command learns of the host."""

import json
import threading
import uuid
from contextlib import closing

import pytest
import requests

from lessonbook.app.context import open_context
from lessonbook.cli.main import main
from tests.support.aptitude import apt_answer
from tests.support.host import ACTION, wait_until
from tests.support.page import api, open_page, settled
from tests.support.provider import Answer

expect = pytest.importorskip("playwright.sync_api").expect

EXAMPLES = ["Bill the client for May", "Draft a receipt for the order", "Charge them for the repair"]
EXPANSION = json.dumps({"when": "billing a customer", "examples": EXAMPLES, "near_misses": []})


def state_of(host, model):
    return next((one for one in api(host.admin, "health")["task_models"] if one["model"] == model), None)


@pytest.mark.slow
def test_an_import_makes_few_calls_to_a_model_that_refuses_and_goes_on_when_an_admin_retries(
    host, user, provider, task_model, open_tab
):
    provider.expand = lambda call: Answer("Rate limit reached: wait 20 s.", status=429)
    rules = "\n".join(f"Wombat rule {number}." for number in range(30))
    requests.post(
        f"{host.url}/lessonbook/api/import?name=a.txt",
        rules,
        headers={"Authorization": f"Bearer {user.token}"},
        timeout=60,
    )
    wait_until(lambda: (state_of(host, task_model) or {}).get("failures"), "the model's pause")

    page = open_page(open_tab(host.admin), "#health")
    expect(page.get_by_text("Rate limit reached: wait 20 s.").first).to_be_visible()
    assert len(provider.calls_of("expansion")) <= 3
    provider.expand = lambda call: EXPANSION
    page.get_by_role("button", name="Retry now").click()
    provider.wait_for("expansion", "Wombat", count=30)
    wait_until(
        lambda: all(lesson["examples"] for lesson in api(user, "lessons", view="mine")["lessons"]), "all examples"
    )
    assert state_of(host, task_model)["failures"] == 0


def test_a_failing_model_that_no_job_waits_for_is_a_warning_until_it_answers(host, user, provider, task_model):
    def warning(route):
        findings = api(host.admin, route)["findings"]
        return next((one["detail"] for one in findings if task_model in one["detail"] and one["state"] != "ok"), "")

    def fail_a_test():
        provider.aptitude = lambda call: Answer("Wrong key.", status=401)
        api(host.admin, "retest", model=task_model, task="expansion")
        wait_until(lambda: "Wrong key." in warning("health"), "the warning")

    fail_a_test()
    provider.respond = lambda call: Answer("Still the wrong key.", status=401)
    assert "Still the wrong key." in warning("retry")
    provider.reset()
    assert warning("retry") == ""

    user.ask("Hello", task_model)
    fail_a_test()
    user.ask("Hello again", task_model)
    wait_until(lambda: not warning("health"), "the warning to go", timeout=10)


@pytest.mark.slow
def test_a_paused_model_resumes_by_itself_with_nobody_chatting(host, user, provider, task_model):
    provider.expand = lambda call: Answer("Overloaded.", status=503)
    lesson = api(user, "add", text="Numbat invoices are in EUR.")
    wait_until(lambda: (state_of(host, task_model) or {}).get("failures"), "the model's pause")
    provider.expand = lambda call: EXPANSION
    assert settled(user, lesson)["when"] == "billing a customer"


def test_a_model_that_fails_its_test_sees_no_lesson_until_an_admin_overrules(
    host, user, provider, task_model, open_tab
):
    provider.aptitude, provider.expand = lambda call: "Sure, happy to help!", lambda call: EXPANSION
    lesson = api(user, "add", text="Dingo invoices are in EUR.")
    wait_until(lambda: (state := state_of(host, task_model)) and state["aptitudes"][0]["result"], "the test's result")
    assert provider.calls_of("expansion", "Dingo") == []

    page = open_page(open_tab(host.admin), "#health")
    expect(page.get_by_text(f"{task_model} failed the aptitude test")).to_be_visible()
    page.get_by_label(f"Writing examples with {task_model}").select_option(label="Always")
    assert settled(user, lesson)["examples"] == EXAMPLES


@pytest.mark.parametrize(
    "to_a_limit", [Answer("Unsupported parameter: 'max_tokens'", status=400), Answer("", finish_reason="length")]
)
def test_a_reasoning_model_passes_its_test_and_does_its_work(user, provider, task_model, to_a_limit):
    provider.aptitude = lambda call: to_a_limit if "max_tokens" in call.body else apt_answer(call.prompt)
    provider.expand = lambda call: to_a_limit if "max_tokens" in call.body else EXPANSION
    assert settled(user, api(user, "add", text="Quoll invoices are in EUR."))["examples"] == EXAMPLES
    assert ["response_format" in call.body for call in provider.calls_of("expansion", "Quoll")] == [True]


def test_a_dropped_connection_is_tried_again_with_the_schema(user, provider, task_model):
    answers = [Answer(drop=True)]
    provider.expand = lambda call: answers.pop() if answers and "Bilby" in call.prompt else EXPANSION
    assert settled(user, api(user, "add", text="Bilby invoices are in EUR."))["examples"] == EXAMPLES
    assert ["response_format" in call.body for call in provider.calls_of("expansion", "Bilby")] == [True, True]


def test_a_model_that_hangs_holds_up_no_other(host, user, provider):
    released = threading.Event()
    provider.expand = lambda call: Answer(EXPANSION, hold=released if call.model == "beta" else None)
    try:
        user.teach(user.ask("Make an invoice", "beta"), "Wallaby invoices are in EUR.")
        provider.wait_for("expansion", "Wallaby")
        user.teach(user.ask("Write a letter", "alpha"), "Sign letters as Possum.")
        assert [call.model for call in provider.wait_for("expansion", "Possum", timeout=30)] == ["alpha"]
    finally:
        released.set()


def refusal_of_command(host, capsys, proposal):
    with pytest.raises(SystemExit) as ended:
        main(["--db", host.store_target, "lessons", "approve", proposal["id"]])
    assert ended.value.code == 1
    return capsys.readouterr().err


def policy_of(host):
    context = open_context(host.store_target)
    with closing(context.store), context.reading() as tx:
        return tx.policy


def test_the_command_follows_the_sharing_valve_and_knows_of_a_deleted_group(host, user, capsys):
    group = host.add_group(f"Team {uuid.uuid4().hex}", user)
    proposal = api(user, "add", text="Emu invoices are in EUR.", examples=["Bill the emu"], audience=f"group:{group}")
    try:
        with host.valves(ACTION, sharing="off"):
            wait_until(lambda: policy_of(host).mode == "off", "the valve to reach the store")
            assert "Sharing is turned off" in refusal_of_command(host, capsys, proposal)
        host.admin.delete(f"/api/v1/groups/id/{group}/delete")
        wait_until(lambda: group not in (policy := policy_of(host)).groups and policy.mode == "review", "the deletion")
        assert "no longer exists" in refusal_of_command(host, capsys, proposal)
        assert "approve" not in api(host.admin, "lesson", id=proposal["id"])["actions"]
    finally:
        api(user, "delete", id=proposal["id"])
