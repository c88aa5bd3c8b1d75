"""Is a corrected mistake repeated on turn 3? A real small model on real Ollama, behind real Open WebUI.

    python -m benchmarks.ollama_answers --release CHECKOUT_OF_1.1.0

A user teaches twelve lessons of the conversations suite with the thumbs-down. The first ones then each get a new chat:
a prompt that needs the lesson, a neighbouring one that does not, and another that needs it. The suite's patterns mark
the third answer. Answers are kept in results/, and what the model has read before is not sent again.
"""

import argparse
import hashlib
import json
import sys
import tempfile
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

import requests

from benchmarks.conversations import (
    ANSWER_TOKENS,
    BENCHMARKS,
    SYSTEM,
    Question,
    Row,
    Trial,
    append_rows,
    is_followed,
    load_books,
    paired,
    read_rows,
)
from benchmarks.ollama_delivery import checkout, host_with
from scripts.ollama_server import Ollama, fetch_model
from scripts.webui import ServerError
from tests.support.host_user import User
from tests.support.ollama import OllamaCall, OllamaProxy
from tests.support.ollama_chat import model_with

WEIGHTS, QUANTIZE, MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct", "q8_0", "smollm2:360m"
ANSWERS = BENCHMARKS / "results" / "ollama_answers_SmolLM2-360M-Q8-0.jsonl"
BOOK = [row for row in load_books()[1] if row["lang"] == "en" and row["follows"]]
# By whether the host's tools are on. With them, each answer takes a core a minute and a half.
ASKED = {False: BOOK[:10], True: BOOK[:5]}
RULES = "\n\nFollow these rules where they apply:" + "".join(f"\n- {row['lesson']}" for row in BOOK)
# With the tools on, Ollama drops every earlier turn, so the model need not write those replies.
UNREAD_REPLY = "That depends on the details. Tell me a little more, and I will help."
SETUPS = {"Tools off": False, "Defaults": True}
NOW, RELEASE, SYSTEM_PROMPT = "Now", "Release", "Rules in the system prompt"


def third_requests(user: User, proxy: OllamaProxy, system: str, tools: bool) -> list[OllamaCall]:
    params = {"system": system, "temperature": 0, "max_tokens": ANSWER_TOKENS, "num_thread": 1}
    model = model_with(user.host, MODEL, tools=tools, **params)
    calls = []
    proxy.respond = lambda call: UNREAD_REPLY if tools else answer_to(call, proxy)["answer"]
    for row in ASKED[tools]:
        reply = None
        for prompt in (row["later"][0], row["near"], row["later"][1]):
            reply = user.ask(prompt, model, after=reply)
            assert reply.text, reply.error
        assert UNREAD_REPLY not in proxy.last.rendered
        calls.append(proxy.last)
    return calls


def collect(source: Path, proxy: OllamaProxy, arm: str) -> Iterator[tuple[tuple[str, str], list[OllamaCall]]]:
    """Each setup's third requests, with the checkout at `source`."""
    proxy.aptitude = lambda call: "No idea."  # This model fails every aptitude test, so none is generated.
    with host_with(source, proxy.url) as host:
        user, untaught = host.add_user(), host.add_user()
        for row in BOOK:
            proxy.script(row["turns"][1]["content"])
            toast = user.teach(user.ask(row["turns"][0]["content"], MODEL), row["lesson"]).toasts[0]
            assert toast.startswith("Lesson saved"), toast
        for setup, tools in SETUPS.items():
            yield (setup, arm), third_requests(user, proxy, SYSTEM, tools)
            if arm == NOW:
                yield (setup, SYSTEM_PROMPT), third_requests(untaught, proxy, SYSTEM + RULES, tools)


def key_of(call: OllamaCall, proxy: OllamaProxy) -> str:
    """A digest of the options and of what the model reads. Two requests may differ only in what Ollama cuts off."""
    read = call.rendered
    if not proxy.fits(call, read):
        read = read[-bisect_left(range(2**15), True, 1, key=lambda size: not proxy.fits(call, read[-size:])) :]
    options = {name: value for name, value in call.body["options"].items() if name != "num_thread"}
    return hashlib.sha256(json.dumps([options, read], sort_keys=True).encode()).hexdigest()[:16]


def answer_to(call: OllamaCall, proxy: OllamaProxy) -> Row:
    key, known = key_of(call, proxy), {row["key"]: row for row in read_rows(ANSWERS)}
    if key not in known:
        response = requests.post(f"{proxy.ollama_url}/api/chat", json={**call.body, "stream": False}, timeout=1800)
        response.raise_for_status()
        reply = response.json()
        known[key] = {"key": key, "answer": reply["message"]["content"], "prompt_tokens": reply["prompt_eval_count"]}
        append_rows(ANSWERS, [known[key]])
    return known[key]


def is_right(row: Row, answer: Row) -> bool:
    question = Question(row, 1, row["later"][1], near=False)
    return is_followed(Trial(question, [], answer["answer"], answer["prompt_tokens"]), BOOK)


def report(asked: dict[tuple[str, str], list[OllamaCall]], proxy: OllamaProxy) -> None:
    print("| Setup | Arm | Chats | Read the lesson on turn 3 | Mistake not repeated | Now, against this |")
    print("|---|---|---|---|---|---|")
    right = {}
    for (setup, arm), calls in sorted(asked.items(), key=lambda item: SETUPS[item[0][0]]):
        pairs = list(zip(ASKED[SETUPS[setup]], calls, strict=True))
        read = sum(proxy.reads(call, row["lesson"]) for row, call in pairs)
        right[arm] = [is_right(row, answer_to(call, proxy)) for row, call in pairs]
        against = "" if arm == NOW else paired(right[NOW], right[arm])
        print(f"| {setup} | {arm} | {len(pairs)} | {read} | {sum(right[arm])} | {against} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--release", type=checkout, help="a checkout of release 1.1.0, to measure beside this one")
    options = parser.parse_args()
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            Ollama(Path(folder), env={"OLLAMA_FLASH_ATTENTION": "0"}) as ollama,  # It is slow on a CPU.
            OllamaProxy(ollama.url) as proxy,
        ):
            ollama.create(MODEL, fetch_model(WEIGHTS), quantize=QUANTIZE)
            asked = dict(collect(BENCHMARKS.parent, proxy, NOW))
            if options.release:
                asked.update(collect(options.release, proxy, RELEASE))
            report(asked, proxy)
    except ServerError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
