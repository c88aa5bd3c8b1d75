"""Which provider gets whose words."""

from dataclasses import replace

import pytest

from lessonbook import Lessonbook
from lessonbook.app.checks.replay import plan_replay
from lessonbook.app.checks.replay_runs import within_own_providers
from lessonbook.app.jobs.model_calls import ask_model
from lessonbook.app.jobs.providers import choose_task_model, routes_finding
from lessonbook.errors import ModelError
from lessonbook.records.jobs import JobQueue
from lessonbook.records.models import ModelRequest
from lessonbook.settings import Settings
from tests.support.interfaces import ADMIN, ANN, ASK, BOB, EUR, ScriptedModels, run_jobs

PROVIDERS = {
    "llama": "local",
    "qwen": "local",
    "gpt": "openai.example",
    "mini": "openai.example",
    "claude": "other.example",
}


class ThreeProviders(ScriptedModels):
    """The host's task model is "mini"."""

    def candidates(self, queue, named_model):
        return [
            name for name in (named_model, "mini", *([queue.chat_model] if queue.chat_model else PROVIDERS)) if name
        ]

    def providers(self, owner):
        return PROVIDERS


def chats(office, user, *models):
    for model in models:
        office.book.inject_for("Hello", model, user=user.id)


@pytest.mark.parametrize(
    ("used", "chat_model", "private", "valves", "chosen"),
    [
        (["llama"], "", True, {}, "llama"),
        (["llama"], "", True, {"expansion_model": "gpt"}, "llama"),
        (["llama", "gpt"], "llama", True, {"expansion_model": "gpt"}, "llama"),
        (["claude"], "claude", True, {}, "claude"),
        (["claude", "gpt"], "claude", True, {}, "mini"),
        (["gpt"], "gpt", True, {"expansion_model": "qwen"}, "qwen"),
        (["gpt"], "gpt", True, {"task_providers": "local"}, None),
        (["llama"], "llama", True, {"task_providers": "any"}, "mini"),
        ([], "", True, {}, None),
        (["llama"], "", False, {}, "llama"),
        (["llama"], "", False, {"expansion_model": "gpt"}, "gpt"),
    ],
)
def test_a_task_goes_to_the_best_model_that_may_have_it(office, used, chat_model, private, valves, chosen):
    chats(office, ANN, *used)
    chats(office, BOB, *(["gpt"] if private else []))
    context, queue = (
        replace(office.context, settings=Settings(**valves)),
        JobQueue("capture", ANN.id, chat_model, True, private),
    )

    if chosen:
        assert choose_task_model(context, ThreeProviders(), queue) == chosen
    else:
        with pytest.raises(ModelError):
            choose_task_model(context, ThreeProviders(), queue)


def test_the_door_refuses_a_provider_that_the_user_does_not_chat_with(office):
    chats(office, ANN, "llama")
    with pytest.raises(ModelError, match="may not be sent"):
        ask_model(
            office.context, models := ThreeProviders(), JobQueue("capture", ANN.id), "gpt", ModelRequest("t", EUR, 9)
        )
    assert models.asked == []


def test_a_private_lesson_that_a_script_edits_still_follows_its_authors_chats(office):
    chats(office, ANN, "llama")
    chats(office, BOB, "gpt")
    office.book.edit_lesson(office.teach(), text="Invoices are in CHF.")
    run_jobs(office.context, models := ThreeProviders())
    assert {call.model for call in models.asked} == {"llama"} and len(models.prompts) == 1


def test_nothing_private_is_sent_for_a_user_who_has_opted_out(office):
    models = ScriptedModels()
    models.has_opted_out = lambda user: user == ANN.id
    office.teach("Ask kestrel first.")
    office.teach(EUR, by=BOB)
    run_jobs(office.context, models)
    assert [EUR in prompt for prompt in models.prompts] == [True]


def test_a_replay_keeps_private_lessons_and_prompts_from_a_new_provider(office):
    chats(office, ANN, "llama")
    office.teach("I take insulin at noon.", examples=["Plan my day"])
    office.shared("Quotes hold for a month.", trigger="Quote for kestrel")
    with_examples = office.book.add_lesson(EUR, examples=[ASK])
    plan = plan_replay(office.context, ANN, ["claude", "qwen"], "qwen", None, resume=False)

    allowed = within_own_providers(office.context, ThreeProviders(), ANN, plan)

    assert [one.lesson_id for one in allowed.replays if one.model == "claude"] == [with_examples.id]
    assert (len(allowed.replays), allowed.kept_private) == (4, 2)


def test_health_says_which_provider_gets_which_task(office):
    chats(office, ANN, "llama")
    assert routes_finding(office.context, ThreeProviders(), ADMIN).detail.splitlines() == [
        "Local chats (noticing, checking, private lessons): the chat's own model (local).",
        "Chats with openai.example (noticing, checking, private lessons): mini (openai.example).",
        "Chats with other.example (noticing, checking, private lessons): the chat's own model (other.example).",
        "Shared lessons (examples, comparing): llama (local).",
    ]


@pytest.mark.parametrize(
    ("typed", "secret"),
    [
        ("no, my password is hunter2blue", "hunter2blue"),
        ('no, use {"api_key": "plain words here"}', "plain words"),
        ("no, it is\nsk-abcdefghijklmnop0123", "abcdefghijklmnop"),
        ("no, run\nmysql -u root -pswordfish shop", "swordfish"),
    ],
)
def test_a_programs_own_model_gets_redacted_words_too(typed, secret):
    sent = []
    messages = [
        {"role": "user", "content": ASK},
        {"role": "assistant", "content": typed},
        {"role": "user", "content": typed},
    ]
    with Lessonbook(":memory:", chat=lambda messages: sent.append(messages[0]["content"]) or "{}") as book:
        book.learn_from(messages)
    assert ASK in sent[0] and "[redacted]" in sent[0] and secret not in sent[0]


@pytest.mark.parametrize("chat_model", ["llama", ""])
def test_local_words_wait_while_the_local_server_is_down(office, chat_model):
    class LocalServerDown(ThreeProviders):
        def providers(self, owner):
            return {"mini": "openai.example"}

    chats(office, ANN, "llama")

    with pytest.raises(ModelError, match="waits"):
        choose_task_model(office.context, LocalServerDown(), JobQueue("capture", ANN.id, chat_model))


def test_a_proposal_is_its_authors_until_it_is_approved(office):
    chats(office, ANN, "llama")
    chats(office, BOB, "gpt")
    office.propose(office.teach())
    models = ThreeProviders()

    run_jobs(office.context, models)

    assert {call.model for call in models.asked if not call.testing} == {"llama"}
