"""What a model with a small, a large or an unknown context window gets to read, through the generated Filter."""

import copy
from contextlib import closing
from dataclasses import replace

import pytest

from lessonbook import Lessonbook
from lessonbook.app.context import open_context
from lessonbook.app.insights.health_checks import book_findings
from lessonbook.app.insights.health_report import store_report
from lessonbook.app.sources.importing import import_data
from lessonbook.errors import InvalidInputError, ModelError
from lessonbook.matching.tokens import message_tokens, text_tokens
from lessonbook.records.actors import OWNER
from lessonbook.settings import Settings
from tests.production.support import settle
from tests.support.functions import Conversation, call_hook, status, whole
from tests.support.interfaces import ScriptedModels, expansion, run_jobs

EUR, BRIEF, RETURNS = "Invoices are in EUR.", "Keep it brief.", "Goods can be sent back for 45 days."
INVOICE, BREAD = "Draft an invoice for the florist", "How do I bake bread?"
PAGE = "The river was calm that morning and the light was good. " * 60  # about 1,000 tokens
TOOLS = [{"type": "function", "function": {"name": f"tool_{n}", "description": PAGE[:600]}} for n in range(28)]
OLLAMA = {"owned_by": "ollama"}
LARGE = {"context_length": 128_000}


def rule(number):
    return f"Parcels for depot D{number:04} go by the night van, and need a blue label with their weight."


@pytest.fixture
def lesson(book):
    return book.add_lesson(EUR, "Make an invoice", user="ann")


def add_rules(path, count, heading=""):
    text = heading + "".join(f"- {rule(number)}\n" for number in range(count))
    with closing((context := open_context(path)).store):
        import_data(context, text.encode(), "rules.md", OWNER, shared=True)


def rules_in(text):
    return text.count("go by the night van")


def size(sent):
    return sum(map(message_tokens, sent.body["messages"]))


def findings(path, worker):
    settle(worker)
    context = open_context(path)
    with closing(context.store):
        found = book_findings(store_report(context, OWNER))
        return {one.check: f"{one.detail} {one.fix}" for one in found if one.check in ("context window", "whole book")}


@pytest.mark.parametrize("listed", [OLLAMA, {"openai": {"owned_by": "library"}}], ids=["native", "as OpenAI"])
def test_where_tools_fill_ollamas_window_the_chats_lessons_come_with_every_last_message(book, lesson, worker, listed):
    book.add_lesson(BRIEF, always=True)
    chat = Conversation(worker, listed=listed, extra={"tools": TOOLS})
    for text in (INVOICE, "The work was a new logo", BREAD, "Thanks", "Now an invoice for the baker"):
        sent = chat.say(text)
        assert EUR in sent.text and BRIEF in sent.text and sent.text.endswith(text)
        assert whole(sent).count(EUR) == 1


def test_a_lesson_that_is_only_carried_along_is_neither_counted_as_used_nor_credited(book, lesson, worker):
    chat = Conversation(worker, listed=OLLAMA, extra={"tools": TOOLS})
    chat.say(INVOICE)
    sent = chat.say(BREAD)
    worker.click("up", sent)
    assert EUR in sent.text and status(sent) == "Keeping 1 earlier lesson" and book.lessons()[0].ups == 0


def test_a_block_moves_only_when_its_turn_may_leave_the_window(lesson, worker):
    chat = Conversation(worker, reply=PAGE, listed=OLLAMA)
    sent = [chat.say(text) for text in [INVOICE, *(f"{BREAD} Step {number}" for number in range(8))]]
    assert [EUR in one.text for one in sent] == [True, False, False, False] * 2 + [True]
    assert all(whole(one).count(EUR) == 1 for one in sent)


@pytest.mark.parametrize(
    "options",
    [
        {"listed": OLLAMA, "extra": {"tools": TOOLS, "options": {"num_ctx": "32768"}}},
        {"listed": LARGE, "extra": {"tools": TOOLS}},
        {"listed": {"openai": {"max_model_len": 32_768}}},
        {"listed": {"meta": {"n_ctx": 32_768, "n_ctx_train": 2_048}}},
    ],
)
def test_in_a_large_window_each_request_begins_with_the_one_before(lesson, worker, options):
    chat = Conversation(worker, reply=PAGE, **options)
    for text in [INVOICE, *(f"{BREAD} Step {number}" for number in range(9))]:
        assert whole(chat.say(text)).count(EUR) == 1
    assert chat.is_one_growing_request()


@pytest.mark.parametrize("listed", [{}, {"context_length": None}, {"context_length": "large"}, {"meta": 7}])
def test_an_unknown_window_keeps_its_blocks_and_gets_the_lessons_again(lesson, worker, listed):
    chat = Conversation(worker, reply=PAGE * 2, listed=listed, extra={"tools": TOOLS})
    assert [EUR in chat.say(text).text for text in (INVOICE, BREAD, "And rolls?")] == [True, False, True]
    assert chat.is_one_growing_request()


def test_the_block_follows_a_message_that_is_longer_than_the_window(lesson, worker):
    sent = worker.ask(f"{INVOICE}:\n\n{PAGE * 5}", listed=OLLAMA)
    assert sent.text.startswith(INVOICE) and EUR in sent.text[-300:] and "request above" in sent.text


def test_a_tool_result_that_pushes_the_question_out_of_the_window_brings_the_block(lesson, worker):
    sent = worker.ask(INVOICE, listed=OLLAMA)

    def next_round(result):
        body = copy.deepcopy(sent.body)
        body["messages"] += [{"role": "assistant", "content": ""}, {"role": "tool", "content": result}]
        offered = {"__metadata__": sent.metadata, "__user__": sent.user, "__model__": OLLAMA}
        sent.body = worker.runner.run(call_hook(worker.filter.request, body, **offered))
        return [at for at, message in enumerate(sent.body["messages"]) if EUR in message["content"]]

    assert [next_round(result) for result in ("Twelve hours.", PAGE * 5, "Done.")] == [[0], [4], [6]]


class TestALargeBook:
    @pytest.fixture(autouse=True)
    def whole_book(self, worker):
        worker.set_valves(time_budget_ms=30_000, whole_book="on")

    def test_of_300_lessons_is_whole_where_the_window_has_room(self, book, worker, path):
        add_rules(path, 300, heading="# Shipping\n\n")
        chat = Conversation(worker, listed=LARGE)
        sent = chat.say(BREAD)
        assert (rules_in(sent.text), sent.text.count("Shipping"), status(sent)) == (300, 1, "Reading 300 lessons")
        assert chat.say("And rolls?").text == "And rolls?" and findings(path, worker) == {}

    def test_keeps_the_when_that_a_model_wrote_since_a_fragment_means_nothing_without_it(self, book, worker, path):
        with Lessonbook(path, chat=lambda _: expansion(when="billing a customer")) as expanding:
            assert "when" in expanding.add_lesson("No, it's 30 days.", "Make an invoice", user="ann").model_written
        sent = worker.ask(BREAD, listed=LARGE)
        assert "For billing a customer: No, it's 30 days." in sent.text and status(sent) == "Reading 1 lesson"

    def test_that_does_not_fit_is_topped_up_with_the_best_of_the_rest(self, book, worker, path):
        add_rules(path, 200)
        worker.set_valves(time_budget_ms=30_000, whole_book="on", max_chars=6000, min_relevance=1)
        chat = Conversation(worker, listed=LARGE)
        first = chat.say(BREAD)
        missing = max(number for number in range(200) if rule(number) not in first.text)
        second = chat.say(f"What about D{missing:04}?")
        worker.click("up", second)
        assert rule(missing) in second.text and rules_in(second.text) == rules_in(first.text) < 100
        assert all(whole(second).count(rule(number)) <= 1 for number in range(200)) and chat.is_one_growing_request()
        assert not any(one.ups for one in book.lessons())
        assert "Raise the Filter's max_chars to 18000" in findings(path, worker)["whole book"]
        worker.set_valves(time_budget_ms=30_000, whole_book="on", max_chars=18_000)
        assert rules_in(worker.ask(BREAD, listed=LARGE).text) == 200 and findings(path, worker) == {}

    def test_never_makes_a_request_too_long_for_a_back_end_that_would_refuse_it(self, book, worker, path):
        add_rules(path, 300)
        chat = Conversation(worker, reply=PAGE, listed={"max_model_len": 9_000}, extra={"max_tokens": 1_000})
        for number in range(8):
            sent = chat.say(f"Which van goes to D{number:04}?")
            assert size(sent) < 8_000 and rule(number) in whole(sent)

    def test_leaves_the_chat_when_a_model_with_an_unknown_window_takes_over(self, book, worker, path):
        add_rules(path, 300)
        chat = Conversation(worker)
        assert size(chat.say(BREAD, listed=LARGE)) > 8_000 and size(chat.say("And rolls?", model="beta")) < 4_096

    def test_is_rated_only_as_far_as_the_model_could_read_it(self, book, worker, path):
        add_rules(path, 300)
        chat = Conversation(worker, reply=PAGE * 4)
        first, second = chat.say("Which van goes to D0007?"), chat.say(BREAD)
        unread = next(one for one in book.lessons() if one.text in first.text and one.text not in second.text)
        settle(worker)
        book.report_outcome(first.id, False, verdicts={unread.id: "did_not_apply"})
        with pytest.raises(InvalidInputError):
            book.report_outcome(second.id, False, verdicts={unread.id: "wrong"})

    @pytest.mark.parametrize("reads", ["all", "the end", "refuses"])
    def test_is_whole_in_an_unknown_window_only_after_a_test_of_its_size(self, book, worker, path, reads):
        def answer(question):
            if reads == "refuses":
                raise ModelError("The request is too long.", 400)
            return question.prompt if reads == "all" else question.prompt[-16_000:]

        add_rules(path, 300)
        assert 30 < rules_in((first := worker.ask(BREAD)).text) < 300 and size(first) < 4_096
        assert "Reading long requests" in findings(path, worker)["whole book"]
        models, context = ScriptedModels(), open_context(path)
        models.ask = lambda owner, model, question: answer(question)
        with closing(context.store):
            run_jobs(replace(context, settings=Settings(expansion=False)), models)
        assert (rules_in(worker.ask(BREAD).text) == 300) == (reads == "all")


def test_health_says_what_to_set_for_a_window_that_is_too_small_until_it_is_set(book, worker, path):
    add_rules(path, 300)
    worker.set_valves(time_budget_ms=30_000, whole_book="on")

    def health_at(num_ctx):
        worker.ask(BREAD, listed=OLLAMA, extra={"tools": TOOLS, "options": {"num_ctx": num_ctx}})
        return findings(path, worker)

    small = health_at(4096)
    assert "num_ctx to 16,384" in small["context window"] and "num_ctx to 32,768" in small["whole book"]
    assert list(health_at(16_384)) == ["whole book"]
    assert health_at(32_768) == {}


class TestTheLibrary:
    def test_keeps_its_blocks_inside_the_window_that_it_is_told(self, book, lesson, path):
        add_rules(path, 300)
        history = []
        for text in (INVOICE, BREAD, "And rolls?", "And buns?"):
            history.append({"role": "user", "content": text})
            options = {"user": "ann", "whole_book": True, "tools": TOOLS[:5], "context_window": 6_000}
            injection = book.inject_into(history, "alpha", **options)
            assert text_tokens(str(injection.messages) + str(TOOLS[:5])) < 6_000
            assert {one.text for one in injection.lessons} >= {EUR}
            assert all(one.text in str(injection.messages) for one in injection.lessons)
            history = [*injection.messages, {"role": "assistant", "content": PAGE}]

    @pytest.mark.parametrize("window", [0, -1, "8k", 4096.5])
    def test_refuses_a_window_that_is_no_number_of_tokens(self, path, window):
        with Lessonbook(path) as book, pytest.raises(InvalidInputError, match="context_window"):
            book.inject_into([{"role": "user", "content": BREAD}], context_window=window)
