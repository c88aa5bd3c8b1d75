"""`inject_into` in a tool loop, with the messages as the OpenAI and Anthropic SDKs have them."""

import json
from itertools import pairwise

import httpx
from anthropic import Anthropic
from anthropic.types import TextBlock
from anthropic.types.parsed_message import ParsedTextBlock
from openai import OpenAI

from lessonbook import Lessonbook
from tests.support.provider import Answer, Provider

EUROS, PEERS = "Invoices are in EUR.", "Pass --legacy-peer-deps."
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
TOOL_USE = {"type": "tool_use", "id": "use-1", "name": "npm", "input": {}}
TOOL_RESULT = {"type": "tool_result", "tool_use_id": "use-1", "content": "Plan a meeting"}


def teach(book):
    book.add_lesson(EUROS, "Make an invoice")
    book.add_lesson("Meetings start at ten.", "Plan a meeting")
    book.resolve(book.log_error("alpha", "npm", "ERESOLVE"), lesson=PEERS)


def test_anthropics_tool_results_are_not_turns_of_the_user(book):
    teach(book)
    sent, tools = [], [{"name": "npm", "input_schema": {"type": "object"}}]

    def answer(request):
        sent.append(json.loads(request.content)["messages"])
        content = [{"type": "text", "text": "On it."}, TOOL_USE]
        return httpx.Response(200, json={"type": "message", "role": "assistant", "content": content})

    messages = [{"role": "user", "content": [IMAGE, {"type": "text", "text": "Draft an invoice"}]}]
    with Anthropic(api_key="none", http_client=httpx.Client(transport=httpx.MockTransport(answer))) as client:
        for results in ([TOOL_RESULT], [TOOL_RESULT, {"type": "text", "text": "Now plan a meeting"}], []):
            injection = book.inject_into(messages, "alpha", tools=tools)
            reply = client.messages.create(model="alpha", max_tokens=9, tools=tools, messages=injection.messages)
            messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
            assert {EUROS, PEERS} <= {lesson.text for lesson in injection.lessons}

    assert all(later[: len(one)] == one for one, later in pairwise(sent))
    (image, request), assistant, results, _, (result, follow_up) = (message["content"] for message in sent[-1])
    assert (image, assistant[1], results, result) == (IMAGE, TOOL_USE, [TOOL_RESULT], TOOL_RESULT)
    assert EUROS in request["text"] and PEERS in request["text"] and "Meetings" not in request["text"]
    assert "Meetings start at ten." in follow_up["text"]


def test_openais_own_message_objects_may_be_in_the_history(book):
    teach(book)
    messages = [{"role": "user", "content": "Draft an invoice"}]
    tools = [{"type": "function", "function": {"name": "npm"}}]
    with Provider() as provider, OpenAI(base_url=provider.url, api_key="none") as client:
        provider.respond = lambda call: Answer(tools=[("npm", {})])
        for _ in range(2):
            injection = book.inject_into(messages, "alpha", tools=tools)
            reply = client.chat.completions.create(model="alpha", messages=injection.messages).choices[0].message
            messages += [reply, {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "Installed."}]
    first, second = provider.calls
    assert EUROS in first.prompt and PEERS in first.prompt and second.messages[0] == first.messages[0]
    assert second.messages[1]["tool_calls"][0]["id"] == second.messages[2]["tool_call_id"]


def test_what_an_sdk_keeps_from_its_api_is_left_out(book):
    reply = {"role": "assistant", "content": [ParsedTextBlock(type="text", text="800", parsed_output=None)]}
    injection = book.inject_into([{"role": "user", "content": "Draft an invoice"}, reply])
    assert injection.messages[1]["content"] == [{"type": "text", "text": "800"}]


def test_a_correction_is_read_with_the_reply_in_anthropics_blocks():
    reply, asked = [TextBlock(type="text", text="That is 800 USD.")], []
    messages = [("user", "Make an invoice"), ("assistant", reply), ("user", "No, invoices are always in EUR.")]
    with Lessonbook(":memory:", chat=lambda question: asked.append(question) or "") as book:
        book.learn_from([{"role": role, "content": content} for role, content in messages])
    assert "That is 800 USD." in asked[0][0]["content"]


def test_the_responses_apis_items_get_lessons_in_its_own_parts(book):
    teach(book)
    sent, picture = [], {"type": "input_image", "image_url": "data:image/png;base64,AA=="}
    call = {"type": "function_call", "call_id": "c1", "name": "npm", "arguments": "{}"}

    def answer(request):
        sent.append(json.loads(request.content)["input"])
        return httpx.Response(200, json={"object": "response", "output": [call]})

    items = [
        {"role": "user", "content": [picture]},
        {"role": "user", "content": [{"type": "input_text", "text": "Draft an invoice"}]},
    ]
    with OpenAI(api_key="none", http_client=httpx.Client(transport=httpx.MockTransport(answer))) as client:
        for _ in range(2):
            injection = book.inject_into(items, "alpha", tools=[{"type": "function", "name": "npm"}])
            items += client.responses.create(model="alpha", input=injection.messages).output
            items.append({"type": "function_call_output", "call_id": "c1", "output": "Plan a meeting"})

    parts = [part for item in sent[1][:2] for part in item["content"]]
    assert sent[1][:2] == sent[0] and sent[1][2] == call
    assert {part["type"] for part in parts} == {"input_text", "input_image"}
    assert EUROS in str(parts) and PEERS in str(parts) and "Meetings" not in str(sent)
