"""What the provider is sent, once the real host has done all that it does to a request."""

import json

import pytest

from tests.support.host import FILTER, wait_until
from tests.support.host_facts import LESSON, QUESTION, REWORDED, UNRELATED, is_stored, lessons_of, teach, texts_of
from tests.support.page import call as page_call
from tests.support.provider import STRICT_MODELS, Answer

PIXEL = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
IMAGE = {"type": "image_url", "image_url": {"url": PIXEL}}


@pytest.fixture
def taught(user, provider):
    """A user who has taught LESSON."""
    teach(user)
    provider.wait_for("expansion", LESSON)
    provider.reset()
    return user


def test_five_corrections_make_five_lessons_and_a_repeat_makes_none(user):
    corrections = [LESSON, "Dates are ISO 8601.", "Sign as Accounts.", "Terms are net 30.", "Name the VAT id."]
    for text in [*corrections, "our invoices are in eur not usd", "Our invoices are in USD, not EUR."]:
        assert user.teach(user.ask(QUESTION), text).toasts[0].startswith("Lesson saved")

    assert texts_of(user) == ["our invoices are in eur not usd", *corrections[1:], "Our invoices are in USD, not EUR."]


@pytest.mark.parametrize("prompt", ["hi", "thanks", UNRELATED])
def test_an_unrelated_prompt_goes_through_untouched(taught, provider, prompt):
    reply = taught.ask(prompt)

    assert provider.last.body == {"stream": True, "model": "alpha", "messages": [{"role": "user", "content": prompt}]}
    assert reply.statuses == []


@pytest.mark.slow
def test_a_lesson_is_found_by_meaning_also_after_a_restart(host, user, provider):
    teach(user, "Recommend the Honda dealer on Mill Road.", "Where should I buy a car?")
    no_word_shared = "Best place to purchase an automobile?"
    user.ask(no_word_shared)
    assert "Mill Road" in provider.last.prompt

    host.restart()

    wait_until(lambda: "Mill Road" in page_call(user, "lessons").text, "the Lessons page, before any chat")
    assert user.ask(no_word_shared).statuses == ["Using 1 lesson"]
    assert "Mill Road" in provider.last.prompt


@pytest.mark.parametrize(
    ("lesson", "question", "prompt"),
    [
        ("发票日期用ISO格式", "帮我整理发票日期", "提取发票日期"),
        ("Счета выставляем в евро.", "Выставь счёт клиенту", "Помоги выставить счета клиентам"),
        ("Le re\u0301sume\u0301 tient en une page.", "Écris mon re\u0301sume\u0301", "Relis mon résumé"),
    ],
    ids=["Chinese", "Russian", "accents"],
)
def test_a_lesson_in_another_language_is_found_and_stays_as_typed(user, provider, lesson, question, prompt):
    teach(user, lesson, question)
    user.ask(prompt)

    assert lesson in provider.last.prompt


def test_a_lesson_lasts_for_the_chat_and_each_request_begins_with_the_one_before(host, taught, provider):
    model = host.add_model("clerk", base="alpha", params={"system": "You are a clerk."})
    prompts = [REWORDED, "Make it shorter", "Add a line for shipping to that invoice", UNRELATED, "Can I use oat milk?"]
    reply, before = None, [{"role": "system", "content": "You are a clerk."}]
    for prompt in prompts:
        reply = taught.ask(prompt, model, after=reply)
        taught.press("up", reply)
        assert provider.last.messages[: len(before)] == before
        assert provider.last.text.count(LESSON) == 1
        before = provider.last.messages


def test_strict_chat_templates_accept_the_request(taught, provider):
    for model in STRICT_MODELS:
        reply = taught.ask(REWORDED, model, after=taught.ask("hi", model))
        assert reply.error is None
        assert LESSON in provider.last.prompt
    assert taught.ask("hi", "no-system", messages=[{"role": "system", "content": "Be brief."}]).error


def test_an_image_is_passed_on_unchanged(taught, provider):
    taught.complete([{"role": "user", "content": [{"type": "text", "text": REWORDED}, IMAGE]}])
    text, image = provider.last.messages[0]["content"]
    assert LESSON in text["text"]
    assert image == IMAGE

    taught.complete([{"role": "user", "content": [IMAGE]}])
    assert provider.last.messages == [{"role": "user", "content": [IMAGE]}]

    taught.ask(REWORDED, files=[{"type": "image", "url": PIXEL}])
    assert provider.last.text.count(LESSON) == 1
    assert IMAGE in provider.last.messages[0]["content"]


def test_an_attached_document_keeps_the_block_out_of_the_hosts_search(host, taught, provider):
    document = taught.upload("rates.txt", "The day rate for Hamburg is 900.")
    taught.ask(REWORDED, files=[document])

    assert "The day rate for Hamburg is 900." in provider.last.text
    assert provider.last.text.count(LESSON) == 1
    [search] = provider.calls_of("task", REWORDED)
    assert (LESSON in search.text) == (host.version < (0, 11, 2))  # An older host has no later hook than `inlet`.


def test_the_words_of_an_attached_document_bring_their_lesson(taught, provider):
    taught.ask(UNRELATED, files=[taught.upload("invoice.txt", QUESTION)])

    assert QUESTION in provider.last.text
    assert provider.last.text.count(LESSON) == 1


def test_each_round_of_a_tool_loop_has_the_block_once(host, taught, provider):
    document = taught.upload("rates.txt", "The day rate for Hamburg is 900.")
    knowledge = [{**document, "file": None}]
    model = host.add_model("agent", base="alpha", capabilities={"builtin_tools": True}, knowledge=knowledge)
    citing, plain = ("view_file", {"file_id": document["id"]}), ("get_current_timestamp", {})
    provider.script(Answer(tools=[plain]), Answer(tools=[citing]), Answer(tools=[plain]), "Done.")

    assert taught.ask(REWORDED, model).text == "Done."

    assert "The day rate for Hamburg is 900." in provider.last.text
    assert [call.text.count(LESSON) for call in provider.calls_of()] == [1, 1, 1, 1]


def test_an_api_client_gets_lessons_and_its_prompt_is_not_stored(host, taught, provider):
    answer = taught.complete(f"{REWORDED}, the firm Zorbwerk")

    assert answer["choices"][0]["message"]["content"] == "A scripted reply."
    assert LESSON in provider.last.prompt
    assert not is_stored(host, "Zorbwerk")


def test_a_user_can_switch_lessons_off_for_themselves(taught, provider):
    taught.set_valves(FILTER, enabled=False)
    assert taught.ask(REWORDED).statuses == []
    assert provider.last.prompt == REWORDED

    taught.set_valves(FILTER, enabled=True)
    taught.ask(REWORDED)
    assert LESSON in provider.last.prompt


def test_the_valve_top_k_caps_the_lessons_in_a_prompt(host, taught):
    teach(taught, "Invoices name the purchase order.")
    assert taught.ask(QUESTION).statuses == ["Using 2 lessons"]
    with host.valves(FILTER, top_k=1):
        assert taught.ask(QUESTION).statuses == ["Using 1 of 2 lessons"]


def test_the_task_model_widens_a_lesson_to_other_wordings(user, provider):
    far = "How much do they owe us for March?"
    examples = ["How much do they owe us for April?", "Bill the client for last month", "What should we charge them?"]
    provider.expand = lambda call: json.dumps({"when": "billing a customer", "examples": examples, "near_misses": []})
    user.teach(user.ask(QUESTION, "beta"), "State amounts in Danish kroner.")

    [call] = provider.wait_for("expansion", "Danish kroner")
    assert call.model == "beta"
    assert QUESTION in call.prompt
    wait_until(lambda: lessons_of(user)[0].applies_when, "the expansion to be stored")
    user.ask(far)
    assert "For billing a customer: State amounts in Danish kroner." in provider.last.prompt


def test_a_lesson_works_although_its_expansion_fails(user, provider):
    usual = provider.expand  # for earlier tests' lessons, which may still wait ahead of this one
    provider.expand = lambda call: Answer("Out of credit.", status=402) if "on Mondays" in call.prompt else usual(call)
    teach(user, "Invoices go out on Mondays.")
    provider.wait_for("expansion", "on Mondays")

    user.ask(REWORDED)
    assert "Invoices go out on Mondays." in provider.last.prompt


def test_matching_carries_on_while_the_embedding_model_changes(host, taught, provider):
    with host.embedding("openai", "words-b"):
        assert taught.ask(QUESTION).statuses == ["Using 1 lesson"]

        def rebuilt():
            assert taught.ask(QUESTION).statuses == ["Using 1 lesson"]
            return any(model == "words-b" and LESSON in "".join(texts) for model, texts in provider.embedded)

        wait_until(rebuilt, "the lesson to be embedded by the new model")
        assert taught.ask(QUESTION).statuses == ["Using 1 lesson"]
    assert taught.ask(QUESTION).statuses == ["Using 1 lesson"]
