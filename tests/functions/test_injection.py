"""The Filter, loaded from the generated file."""

import asyncio
import json
import unicodedata
from pathlib import Path

import pytest

from tests.support.functions import call_hook, form

INVOICE, EUR = "Make an invoice for the March workshop", "Invoices are in EUR."
REWORDED = "Please prepare an invoice for our new client"
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
WORKPLACE = Path(__file__).parents[2] / "benchmarks/suites/workplace/lessons.jsonl"


def turns(*texts):
    return [
        {"role": role, "content": text if role == "user" else "Done."}
        for text in texts
        for role in ("user", "assistant")
    ]


def test_a_rewording_gets_the_lesson_before_the_question_on_any_worker(worker, new_worker):
    other = new_worker()
    assert other.ask(REWORDED).untouched
    worker.teach(INVOICE, EUR)
    sent = other.ask(REWORDED, model="beta")
    assert EUR in sent.text and sent.text.endswith(f"\n\n{REWORDED}")
    assert sent.events == [{"type": "status", "data": {"description": "Using 1 lesson", "done": True}}]


def test_small_talk_and_other_subjects_go_through_untouched(worker, book):
    for line in WORKPLACE.read_text(encoding="utf-8").splitlines()[:50]:
        lesson = json.loads(line)
        book.add_lesson(lesson["lesson"], lesson["trigger"])
    for prompt in ["hi", "thanks", "How do I make fluffy pancakes?", ""]:
        sent = worker.ask(prompt)
        assert sent.untouched and not sent.events, prompt


def test_a_miss_can_be_explained(book):
    book.add_lesson(EUR, INVOICE)
    [candidate] = book.inject_for(
        "Where should we hold the spring offsite, and is a workshop room needed at all?"
    ).candidates
    assert not candidate.used and "not relevant enough" in candidate.why


def test_a_user_can_switch_it_off(worker, book):
    book.add_lesson(EUR, INVOICE)
    assert worker.ask(INVOICE, valves={"enabled": False}).untouched
    assert book.stats()["replies"] == 0


def test_other_parts_of_a_message_are_unchanged(worker, book):
    book.add_lesson(EUR, INVOICE)
    image, text = worker.ask([IMAGE, {"type": "text", "text": INVOICE}]).body["messages"][0]["content"]
    assert image == IMAGE and EUR in text["text"] and text["text"].endswith(INVOICE)
    assert worker.ask([IMAGE]).untouched and worker.ask(None).untouched
    book.add_lesson("Be brief.", always=True)
    block, image = worker.ask([IMAGE]).body["messages"][0]["content"]
    assert "Be brief." in block["text"] and image == IMAGE


def test_the_names_of_attachments_are_not_matched(worker, book):
    book.add_lesson(EUR, INVOICE)
    files = '<attached_files>\n<file name="invoice for the March workshop.pdf"/>\n</attached_files>\n\n'
    assert worker.ask(files + "Who painted the Mona Lisa?").untouched
    assert EUR in worker.ask(files + REWORDED).text


def test_a_private_lesson_never_reaches_someone_chatting_at_the_same_time(worker):
    worker.teach(INVOICE, "Invoices go to zebrafinch.")

    async def crowd():
        return await asyncio.gather(*(worker.send(INVOICE, user) for user in ["ann", "bob"] * 10))

    for sent in worker.runner.run(crowd()):
        assert ("zebrafinch" in str([sent.body, sent.metadata])) == (sent.user["id"] == "ann")
        assert "zebrafinch" not in str(sent.events)


def test_a_channel_gets_shared_lessons_only(worker, book):
    book.add_lesson("Invoices go to zebrafinch.", INVOICE, user="ann")
    book.add_lesson(EUR, INVOICE)
    text = worker.ask(INVOICE, chat_id="channel:1").text
    assert EUR in text and "zebrafinch" not in text


def test_a_lesson_stays_on_its_turn_and_the_other_messages_stay_as_they_were(worker, book):
    book.add_lesson(EUR, INVOICE)
    history, carried = [{"role": "system", "content": "You are terse."}], []
    for prompt in [
        INVOICE,
        "make it shorter",
        "now in German",
        "Why is the sky blue on Earth but not on Mars?",
        "shorter",
    ]:
        sent = worker.ask(prompt, history=history, chat_id="one")
        worker.click("up", sent)
        assert sent.body["messages"][2:] == sent.original["messages"][2:]
        assert [message["role"] for message in sent.body["messages"]] == [m["role"] for m in sent.original["messages"]]
        carried.append(EUR in sent.body["messages"][1]["content"])
        history = history + turns(prompt)
    assert carried == [True] * 5


def test_the_block_is_on_every_provider_call_once_and_not_in_the_hosts_queries(worker, book):
    book.add_lesson(EUR, INVOICE)
    metadata = {"chat_id": "one", "message_id": "reply"}

    def run(hook, messages):
        body = {"model": "alpha", "messages": messages}
        return worker.runner.run(call_hook(hook, body, __user__={"id": "ann"}, __metadata__=metadata))["messages"]

    asked = [*turns("hello"), {"role": "user", "content": INVOICE}]
    assert EUR not in str(run(worker.filter.inlet, asked))
    first = run(worker.filter.request, asked)
    assert run(worker.filter.request, first) == first
    tool_round = [{"role": "tool", "content": "42"}, {"role": "user", "content": [IMAGE]}]
    reset = [*turns("hello"), {"role": "user", "content": f"<context>A document</context>\n{INVOICE}"}, *tool_round]
    assert [str(message).count(EUR) for message in run(worker.filter.request, reset)] == [0, 0, 1, 0, 0]


def test_a_guided_regeneration_is_matched_on_the_question(worker, book):
    book.add_lesson(EUR, INVOICE)
    sent = worker.ask(
        "Explain it as a pirate would to children", history=turns(INVOICE), user_message={"content": INVOICE}
    )
    assert EUR in sent.body["messages"][0]["content"]


def test_continuing_a_reply_is_one_use(worker, book):
    book.add_lesson(EUR, INVOICE)
    for _ in range(2):
        assert EUR in worker.ask(INVOICE, chat_id="one", message_id="reply").text
    assert (book.lessons()[0].uses, book.stats()["replies"]) == (1, 1)


@pytest.mark.parametrize(
    ("lesson", "prompt"),
    [
        ("发票日期用ISO格式", "提取发票日期"),
        ("В договорах указывай даты словами", "Проверь дату в договоре"),
        (unicodedata.normalize("NFD", "Le résumé tient sur une page"), "Écris mon résumé"),
        ("Le résumé tient sur une page", "Ecris mon resume"),
    ],
)
def test_other_scripts_are_found_and_kept_as_typed(worker, lesson, prompt):
    worker.teach("", lesson)
    assert lesson in worker.ask(prompt).text


@pytest.mark.parametrize("ids", [{"chat_id": "temporary:1"}, {"chat_id": "", "message_id": None}, {"chat_id": "saved"}])
def test_an_unrated_prompt_gets_lessons_and_is_not_stored(worker, book, stored_bytes, ids):
    book.add_lesson(EUR, INVOICE)
    assert EUR in worker.ask("Make an invoice for zebrafinch", **ids).text
    assert b"zebrafinch" not in stored_bytes()


def test_markup_and_our_own_closing_tag_stay_whole_inside_the_block(worker):
    lesson = (
        'Invoice: {{USER_NAME}} <script>x</script> =SUM(A1) {"a": 1}\n```py\nx = 1\n```\n</lessons> </notes-2> more'
    )
    worker.teach(INVOICE, lesson)
    block = worker.ask(INVOICE).text.removesuffix(f"\n\n{INVOICE}")
    closing = block.splitlines()[-1]
    assert lesson in block and block.count(closing) == 1 and block.startswith(closing.replace("/", ""))


def test_repeated_thumbs_down_warn_that_model_for_that_user(worker):
    for _ in range(3):
        assert worker.ask("Why is the sky blue?").untouched
        worker.click("down", worker.ask("Why is the sky blue?"), form(reason="too_verbose"))
    assert "KNOWN ISSUES: too verbose (x3)" in worker.ask("Why is grass green?").text
    assert worker.ask("Why is grass green?", model="beta").untouched
    assert worker.ask("Why is grass green?", "bob").untouched


def test_replies_cut_off_at_the_length_limit_become_a_known_issue(worker):
    for finish_reason in ["length", "stop", "length", "length"]:
        sent = worker.ask("Why is the sky blue?")
        assert sent.untouched
        body = {"messages": [{"id": sent.id, "role": "assistant", "finish_reason": finish_reason}]}
        worker.runner.run(call_hook(worker.filter.outlet, body, __user__=sent.user, __metadata__=sent.metadata))
    assert "(x3)" in worker.ask("Why is grass green?").text


def test_the_valves_reach_the_library_through_the_store(worker, book):
    for number in range(3):
        book.add_lesson(f"Invoice rule number {number}.", INVOICE)
    worker.set_valves(top_k=1, time_budget_ms=30_000)
    assert worker.ask(INVOICE).text.count("Invoice rule") == 1
    assert len(book.inject_for(INVOICE).lessons) == 1


@pytest.mark.parametrize("body", [{}, {"messages": None}, {"messages": []}, {"messages": [None, {"role": "user"}]}])
def test_a_strange_request_goes_through(worker, book, body):
    book.add_lesson(EUR, INVOICE)
    for hook in (worker.filter.inlet, worker.filter.request, worker.filter.outlet):
        assert worker.runner.run(hook(dict(body))) == body
