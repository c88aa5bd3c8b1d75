"""Our background calls beside people's chats on a real Ollama. The model's words are scripted."""

import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lessonbook.app.jobs.model_calls import day_of
from lessonbook.store.database import Store
from lessonbook.store.task_models import model_calls_on
from tests.support.host import FILTER, wait_until
from tests.support.ollama import OllamaProxy, connected
from tests.support.page import api, settled
from tests.support.provider import Answer

EXAMPLES = ["Bill the client for May", "Draft a receipt for the order", "Charge them for the repair"]
EXPANSION = json.dumps({"when": "billing a customer", "examples": EXAMPLES, "near_misses": []})


@pytest.fixture(scope="module")
def running_proxy(running_host, running_ollama):
    with OllamaProxy(running_ollama.url, render=False) as proxy, connected(running_host, proxy.url):
        with running_host.valves(FILTER, whole_book="off"):
            yield proxy
        running_host.admin.ask("Hello")  # The Filter writes its valves at the next chat.


@pytest.fixture
def proxy(running_proxy):
    running_proxy.reset()
    running_proxy.expand = lambda call: EXPANSION
    return running_proxy


@pytest.fixture
def new_model(host, proxy):
    """A workspace model that is trusted to write examples."""

    def add(**params):
        model = host.add_model(f"local-{uuid.uuid4().hex[:6]}", base="smol:latest", params=params)
        api(host.admin, "overrule", model=model, task="expansion", overrule="on")
        for task in ("capture", "checking", "comparing"):
            api(host.admin, "overrule", model=model, task=task, overrule="off")
        return model

    return add


@pytest.fixture
def released():
    event = threading.Event()
    yield event
    event.set()


def calls_counted(host, *users):
    """The shared host's total also has other tests' calls."""
    with closing(Store(host.store_target)) as store, store.read() as connection:
        spent = model_calls_on(connection, day_of(store.now()))
    return sum(spent.get(user.id, 0) for user in users)


def lesson_of(user):
    [lesson] = api(user, "lessons", view="mine")["lessons"]
    return settled(user, lesson)


def test_a_call_gives_way_to_a_chat_and_is_made_again_with_that_chats_window(host, user, proxy, new_model, released):
    model = new_model()
    proxy.expand = lambda call: Answer(EXPANSION, hold=released if len(proxy.calls_of("expansion")) == 1 else None)
    user.teach(user.ask("Make an invoice", model, params={"num_ctx": 8_192}), "Invoices are in EUR.")
    proxy.wait_for("expansion")

    host.add_user().ask("Name a river", model, params={"num_ctx": 16_384})

    assert lesson_of(user)["examples"] == EXAMPLES
    assert [call.body["options"]["num_ctx"] for call in proxy.calls_of("expansion")] == [8_192, 16_384]
    health = api(host.admin, "health")
    [state] = [one for one in health["task_models"] if one["model"] == model]
    assert (state["failures"], calls_counted(host, user)) == (0, 1)


@pytest.mark.parametrize("ending", ["failed", "stopped"])
def test_calls_wait_for_a_chat_that_has_no_outlet_and_then_go_one_at_a_time(host, proxy, new_model, released, ending):
    teachers, chatter, models = [host.add_user(), host.add_user()], host.add_user(), [new_model(), new_model()]
    replies = [teacher.ask("Make an invoice", model) for teacher, model in zip(teachers, models, strict=True)]
    both_at_once, overlaps = threading.Barrier(2), []

    def expand(call):
        try:
            overlaps.append(both_at_once.wait(0.5))
        except threading.BrokenBarrierError:
            both_at_once.reset()
        return EXPANSION

    proxy.expand = expand
    proxy.script(Answer("Out of memory.", hold=released, status=500))
    with ThreadPoolExecutor(1) as pool:
        chat = pool.submit(chatter.ask, "Write an essay", models[0])
        proxy.wait_for("chat", "essay")
        for teacher, reply in zip(teachers, replies, strict=True):
            teacher.teach(reply, "Invoices are in EUR.")
        wait_until(lambda: calls_counted(host, *teachers) == 2, "both calls to be ready")
        chatter.ask("Meanwhile, elsewhere", "alpha")
        assert proxy.calls_of("expansion") == []
        if ending == "stopped":
            [essay] = [
                one for one in chatter.get("/api/v1/chats/") if chatter.get(f"/api/tasks/chat/{one['id']}")["task_ids"]
            ]
            chatter.post(f"/api/tasks/chat/{essay['id']}/stop")
        else:
            released.set()
        chat.result()

    assert [lesson_of(teacher)["examples"] for teacher in teachers] == [EXAMPLES] * 2
    assert overlaps == []


def test_after_our_calls_ollama_reads_what_the_chats_next_turn_begins_with(host, user, proxy, new_model, monkeypatch):
    host.require(0, 11, 2)
    model = new_model(system="You are the assistant of {{USER_NAME}}.")
    first = user.ask("Make an invoice", model)
    monkeypatch.setattr(proxy, "render", True)
    user.teach(first, "Letters are signed by Ann.")
    [again] = proxy.wait_for("cache", "Make an invoice")

    user.ask("Name a river", model, after=first)

    assert "assistant of User" in again.rendered and first.text in again.rendered
    assert proxy.last.rendered.startswith(again.rendered.rpartition(first.text)[0] + first.text)
