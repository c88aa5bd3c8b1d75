"""Does a model notice a correction, and write it as a rule that stands alone?

    python benchmarks/noticing.py --model NAME --base-url URL [--part tuning|other_ways] [--aptitude]

Any OpenAI-compatible endpoint will do; OPENAI_API_KEY is sent if it is set. Raw answers are kept in results/, and a
request that is already there is not sent again. For a model with no endpoint, --prompts FILE writes the requests that
have no answer, without their labels; add its answers to the results as lines of {"key": ..., "answer": ...}.
"""

import argparse
import hashlib
import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from typing import Any

import requests
from conversations import BENCHMARKS, Row, append_rows, read_rows

from lessonbook.matching.exchanges import exchange_after, exchange_of_edit, last_exchange
from lessonbook.records.models import ModelRequest
from lessonbook.records.offers import Draft, Exchange
from lessonbook.records.scope import end_of_day
from lessonbook.tasks.capture_cases import CAPTURE_APTITUDE
from lessonbook.tasks.drafting import draft_rule
from lessonbook.tasks.noticing import notice

TODAY = end_of_day(date(2027, 1, 12))


class TaskModel:
    """Greedy answers to the product's own requests."""

    def __init__(self, options: argparse.Namespace, task: str = "noticing") -> None:
        self.options, self.writing = options, threading.Lock()
        self.path = options.results / f"{task}_{re.sub(r'[^A-Za-z0-9.]+', '-', options.model)}.jsonl"
        self.known = {row["key"]: row["answer"] for row in read_rows(self.path)}

    def __call__(self, question: ModelRequest) -> str:
        key = hashlib.sha256(question.prompt.encode()).hexdigest()[:16]
        if key in self.known:
            return str(self.known[key])
        answer = "" if self.options.prompts else self.ask(question)
        with self.writing:
            if self.options.prompts:
                append_rows(self.options.prompts, [{"key": key, "prompt": question.prompt}])
            else:
                append_rows(self.path, [{"key": key, "answer": answer}])
        return self.known.setdefault(key, answer)

    def ask(self, question: ModelRequest) -> str:
        options, token = self.options, os.environ.get("OPENAI_API_KEY")
        system = [{"role": "system", "content": options.system}] if options.system else []
        body = {
            "model": options.model,
            "messages": [*system, {"role": "user", "content": question.prompt}],
            "max_tokens": options.max_tokens or question.max_tokens,
            "temperature": 0,
        }
        if options.schema == "json_object":
            body["response_format"] = {"type": "json_object", "schema": question.schema}
        elif options.schema == "json_schema":
            described = {"name": question.task, "strict": True, "schema": question.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        url, headers = f"{options.base_url}/chat/completions", {"Authorization": f"Bearer {token}"} if token else {}
        response = requests.post(url, json=body, headers=headers, timeout=3600)
        if not response.ok:
            raise SystemExit(f"{url} answered {response.status_code}: {response.text[:500]}")
        return response.json()["choices"][0]["message"].get("content") or ""

    def each(self, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        with ThreadPoolExecutor(self.options.parallel) as pool:
            return list(pool.map(work, items))


def chats_of(part: str) -> list[Row]:
    """The prompt was worded on every third lasting chat and every third other one."""
    if part == "other_ways":
        return read_rows(BENCHMARKS / "suites/conversations/other_ways.jsonl")
    chats = read_rows(BENCHMARKS / "suites/conversations/conversations.jsonl")
    groups = [[chat for chat in chats if chat["lasting"] == lasting] for lasting in (True, False)]
    return [chat for group in groups for at, chat in enumerate(group) if (at % 3 == 0) == (part == "tuning")]


def exchange_of(chat: Row) -> Exchange | None:
    if "edited" in chat:
        return exchange_of_edit(chat["turns"], chat["edited"], chat["kind"].replace("_", " "), TODAY)
    if "wish" in chat:
        return exchange_after(chat["turns"], chat["wish"], TODAY, way="regeneration")
    return last_exchange(chat["turns"], TODAY)


def drafts_of(chats: Sequence[Row], model: TaskModel) -> list[Draft | None]:
    def draft(chat: Row) -> Draft | None:
        exchange = exchange_of(chat)
        return notice(exchange, model).draft if exchange else None

    return model.each(draft, chats)


def is_whole(chat: Row, text: str) -> bool:
    return all(re.search(pattern, text, re.IGNORECASE) for pattern in chat["must"])


def report(chats: Sequence[Row], drafts: Sequence[Draft | None]) -> None:
    offered = [(chat, draft) for chat, draft in zip(chats, drafts, strict=True) if draft]
    lasting, false = (
        sum(chat["lasting"] for chat in chats),
        Counter(one["kind"] for one, _ in offered if not one["lasting"]),
    )
    whole = sum(chat["lasting"] and is_whole(chat, draft.text) for chat, draft in offered)
    others, unasked = len(chats) - lasting, sum(not exchange_of(chat) for chat in chats)
    print(f"Noticed: {len(offered) - false.total()} of {lasting}. Learnt whole: {whole} ({whole / lasting:.2f}).")
    print(f"False offers: {false.total()} of {others} ({false.total() / others:.2f}), by kind {dict(false)}.")
    print(f"Offers that are right: {whole} of {len(offered)}. Chats that needed no call: {unasked}.")
    if labelled := [(chat, draft) for chat, draft in offered if "personal" in chat]:
        missed = Counter(
            chat["kind"] for chat, draft in zip(chats, drafts, strict=True) if chat["lasting"] and not draft
        )
        print(f"Not noticed, by kind: {dict(missed)}.")
        print("(Is personal, taken for it):", dict(Counter((chat["personal"], one.personal) for chat, one in labelled)))
        pasted = Counter((chat["kind"] == "pasted", one.pasted) for chat, one in labelled)
        print("(Is pasted, said to be):", dict(pasted))


def try_drafting(chats: Sequence[Row], model: TaskModel) -> None:
    """As if the correction, or else the suite's own rule, had been typed into the form."""

    def outcomes(chat: Row) -> tuple[bool, bool]:
        typed, rule = (
            exchange_after(chat["turns"][:-1], text, TODAY) for text in (chat["turns"][-1]["content"], chat["lesson"])
        )
        drafted, kept = draft_rule(typed, model).draft, draft_rule(rule, model).draft
        return is_whole(chat, drafted.text if drafted else typed.message), not kept or kept.text == rule.message

    whole, left_alone = map(sum, zip(*model.each(outcomes, chats), strict=True))
    before = sum(is_whole(chat, chat["turns"][-1]["content"]) for chat in chats)
    print(f"Whole as typed: {before} of {len(chats)}. After drafting: {whole}. Full rules left alone: {left_alone}.")


def task_model_options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url", default="http://127.0.0.1:8001/v1", help="default: %(default)s")
    parser.add_argument("--system", default="", help="a system message, such as /no_think")
    parser.add_argument("--max-tokens", type=int, help="in place of the task's limit, for a slow model that rambles")
    parser.add_argument(
        "--schema",
        choices=["json_schema", "json_object", "none"],
        default="json_schema",
        help="how the answer's schema is sent; llama-cpp-python's server takes only json_object (default: %(default)s)",
    )
    parser.add_argument("--parallel", type=int, default=1, help="requests at once, for an endpoint that batches them")
    parser.add_argument("--prompts", type=Path, help="write unanswered requests here, and send none")
    parser.add_argument("--results", type=Path, default=BENCHMARKS / "results", help="the folder for raw answers")
    return parser


def main() -> None:
    parser = task_model_options(__doc__)
    parser.add_argument("--part", choices=["report", "tuning", "other_ways"], default="report")
    parser.add_argument("--aptitude", action="store_true", help="run every case of the aptitude test instead")
    parser.add_argument("--drafting", type=int, nargs="?", const=70, metavar="CHATS", help="try drafting instead")
    options = parser.parse_args()
    model = TaskModel(options)
    if options.aptitude:
        faults = model.each(lambda case: case.fault(model), CAPTURE_APTITUDE.cases)
        print(*filter(None, faults), sep="\n")
        print(f"{faults.count(None)} of {len(faults)} right; the pass mark is {CAPTURE_APTITUDE.pass_mark}.")
    elif options.drafting:
        try_drafting([chat for chat in chats_of(options.part) if chat["lasting"]][: options.drafting], model)
    else:
        chats = chats_of(options.part)
        report(chats, drafts_of(chats, model))


if __name__ == "__main__":
    main()
