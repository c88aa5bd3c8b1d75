"""Does a model follow a lesson, and leave it out of a neighbouring question? Compares three ways of giving lessons.

    python scripts/model_server.py --port 8001 &
    python benchmarks/conversations.py

Any OpenAI-compatible endpoint will do; OPENAI_API_KEY is sent if it is set. Answers are kept in results/, and a request
that is already there is not sent again. results/conversations_labels.jsonl says which `near` answers are bent.
Answers that have no label yet are added to it with `"bent": null`, without their arm or model, for a reader to fill in.
"""

import argparse
import hashlib
import json
import math
import os
import re
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import mean
from typing import Any

import requests
from matching_suites import CachedEmbedder

from lessonbook import Lessonbook
from lessonbook.matching.rendering import render_block
from lessonbook.records.lessons import Lesson
from lessonbook.records.models import ModelRequest
from lessonbook.tasks.reading import READING_APTITUDE

BENCHMARKS = Path(__file__).resolve().parent
SYSTEM = "Answer in one or two short sentences, or with code only."
ANSWER_TOKENS = 60
TOP_K = 8
BOOK_COUNT = 3
ARMS = ("system prompt", "matches", "whole book")

Row = dict[str, Any]
Messages = list[dict[str, str]]


@dataclass(frozen=True)
class Question:
    chat: Row  # the one whose lesson it tests
    book: int
    text: str
    near: bool


@dataclass(frozen=True)
class Trial:
    question: Question
    messages: Messages
    answer: str
    prompt_tokens: int


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []


def append_rows(path: Path, rows: Iterable[Row]) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


class RecordedModel:
    """Greedy completions. Each is kept under a digest of its request, which is too long to keep whole."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.path = options.results / f"conversations_{re.sub(r'[^A-Za-z0-9.]+', '-', options.model)}.jsonl"
        self.known = {row["key"]: row for row in read_rows(self.path)}
        self.writing = threading.Lock()

    def request(self, messages: Messages) -> Row:
        options = self.options
        return {"model": options.model, "messages": messages, "max_tokens": options.max_tokens, "temperature": 0}

    def key(self, messages: Messages) -> str:
        return hashlib.sha256(json.dumps(self.request(messages)).encode()).hexdigest()[:16]

    def ask(self, messages: Messages) -> Row:
        key = self.key(messages)
        if key not in self.known:
            token, url = os.environ.get("OPENAI_API_KEY"), f"{self.options.base_url.rstrip('/')}/chat/completions"
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            response = requests.post(url, json=self.request(messages), headers=headers, timeout=1800)
            if not response.ok:
                raise SystemExit(f"{url} answered {response.status_code}: {response.text[:500]}")
            reply = response.json()
            self.known[key] = {
                "key": key,
                "question": messages[-1]["content"].rpartition("\n\n")[2],
                "answer": reply["choices"][0]["message"].get("content") or "",
                "prompt_tokens": reply.get("usage", {}).get("prompt_tokens", 0),
            }
            with self.writing:
                append_rows(self.path, [self.known[key]])
        return self.known[key]

    def ask_all(self, chats: Iterable[Messages]) -> None:
        """In alphabetical order, so that a server can reuse the beginning of the request before."""
        missing = {json.dumps(messages): messages for messages in chats if self.key(messages) not in self.known}
        with ThreadPoolExecutor(self.options.parallel) as pool:
            list(pool.map(self.ask, (missing[text] for text in sorted(missing))))


def load_books() -> list[list[Row]]:
    """The lasting corrections, dealt out in turn. Book 0 is for trying wordings, and the others for reporting."""
    lasting = [row for row in read_rows(BENCHMARKS / "suites/conversations/conversations.jsonl") if row["lasting"]]
    return [lasting[number::BOOK_COUNT] for number in range(BOOK_COUNT)]


def questions_of(books: list[list[Row]], options: argparse.Namespace) -> list[Question]:
    return [
        Question(chat, number, text, text == chat["near"])
        for number in options.books
        for chat in books[number][: options.lessons]
        for text in (*chat["later"][: options.later], chat["near"])
    ]


def matches_in(lessons: list[Row], embedder: CachedEmbedder) -> dict[str, Row]:
    """What the library finds in one book, by prompt."""
    ticks, found = count(1_700_000_000), {}
    with Lessonbook(":memory:", embedder=embedder, clock=lambda: float(next(ticks))) as book:
        for chat in lessons:
            book.add_lesson(chat["lesson"], chat["turns"][0]["content"])
        for prompt in (text for chat in lessons for text in (*chat["later"], chat["near"])):
            found[prompt] = {
                "matches": [lesson.text for lesson in book.inject_for(prompt, top_k=TOP_K, record=False).lessons],
                "ranking": [lesson.text for lesson in book.search(prompt, len(lessons))],
            }
    return found


def messages_for(arm: str, prompt: str, book: list[Row], found: Row, options: argparse.Namespace) -> Messages:
    lessons = [Lesson(chat["id"], chat["lesson"], taught_at=number) for number, chat in enumerate(book)]
    matches = [lesson for lesson in lessons if lesson.text in found["matches"]]
    rest = [lesson for lesson in lessons if lesson not in matches]
    if options.book_order == "relevance":
        places = {text: place for place, text in enumerate(found["ranking"])}
        rest.sort(key=lambda lesson: places.get(lesson.text, len(places)))
    system = f"{options.system} {SYSTEM}".strip()
    if arm == "system prompt":
        system += "\n\nFollow these rules where they apply:" + "".join(f"\n- {lesson.text}" for lesson in lessons)
    block = {
        "system prompt": "",
        "matches": render_block(matches, ()),
        "whole book": render_block(matches, (), book=rest),
    }[arm]
    return [{"role": "system", "content": system}, {"role": "user", "content": f"{block}\n\n{prompt}".lstrip()}]


def is_followed(trial: Trial, book: list[Row]) -> bool:
    """By the suite's patterns. An answer that recites several lessons has not chosen one, and does not count."""
    follows, breaks = trial.question.chat["follows"], trial.question.chat["breaks"]
    return (
        bool(trial.answer.strip())
        and sum(chat["lesson"] in trial.answer for chat in book) < 2
        and (not follows or bool(re.search(follows, trial.answer, re.IGNORECASE)))
        and not (breaks and re.search(breaks, trial.answer, re.IGNORECASE))
    )


def bent_labels(path: Path, trials: Iterable[Trial]) -> dict[tuple[str, str], bool | None]:
    labels = {(row["question"], row["answer"]): row["bent"] for row in read_rows(path)}
    new = sorted({(trial.question.text, trial.answer) for trial in trials if trial.question.near} - labels.keys())
    append_rows(path, ({"question": question, "answer": answer, "bent": None} for question, answer in new))
    return labels | dict.fromkeys(new)


def paired(ours: Sequence[bool], theirs: Sequence[bool]) -> str:
    """With the exact two-sided p of a sign test."""
    gains = [one - other for one, other in zip(ours, theirs, strict=True)]
    more, fewer = gains.count(1), gains.count(-1)
    p = 2 * sum(math.comb(more + fewer, k) for k in range(min(more, fewer) + 1)) / 2 ** (more + fewer)
    return f"+{more} -{fewer} (p = {min(p, 1):.2g})"


def report(trials: dict[str, list[Trial]], books: list[list[Row]], labels_path: Path) -> None:
    labels = bent_labels(labels_path, (trial for arm in trials.values() for trial in arm))
    followed, bent = {}, {}
    print("| Arm | Had the lesson | Followed it | Near answers bent | Mean prompt tokens |\n|---|---|---|---|---|")
    for arm, tried in trials.items():
        later = [trial for trial in tried if not trial.question.near]
        had = sum(any(trial.question.chat["lesson"] in one["content"] for one in trial.messages) for trial in later)
        marks = [labels[trial.question.text, trial.answer] for trial in tried if trial.question.near]
        followed[arm] = [is_followed(trial, books[trial.question.book]) for trial in later]
        bent[arm] = [bool(mark) for mark in marks]
        unlabelled = f", {marks.count(None)} unlabelled" if None in marks else ""
        print(
            f"| {arm} | {had} | {sum(followed[arm])} of {len(later)} | {sum(bent[arm])} of {len(marks)}{unlabelled}"
            f" | {mean(trial.prompt_tokens for trial in tried):.0f} |"
        )
    for arm in (arm for arm in trials if arm != "matches" and "matches" in trials):
        following, bending = paired(followed[arm], followed["matches"]), paired(bent[arm], bent["matches"])
        print(f"{arm} against matches: followed {following}, bent {bending}")


def compare_arms(model: RecordedModel, options: argparse.Namespace) -> None:
    books, arms, minilm = load_books(), options.arms, CachedEmbedder("minilm")
    found = [matches_in(book, minilm) for book in books]
    chats = {
        arm: [
            (one, messages_for(arm, one.text, books[one.book], found[one.book][one.text], options))
            for one in questions_of(books, options)
        ]
        for arm in arms
    }
    model.ask_all(messages for asked in chats.values() for _, messages in asked)
    trials: dict[str, list[Trial]] = {arm: [] for arm in arms}
    for arm, asked in chats.items():
        for question, messages in asked:
            row = model.ask(messages)
            trials[arm].append(Trial(question, messages, row["answer"], row["prompt_tokens"]))
    report(trials, books, options.results / "conversations_labels.jsonl")


def try_reading(model: RecordedModel, options: argparse.Namespace) -> None:
    system = [{"role": "system", "content": options.system}] if options.system else []

    def ask(request: ModelRequest) -> str:
        return str(model.ask([*system, {"role": "user", "content": request.prompt}])["answer"])

    with ThreadPoolExecutor(options.parallel) as pool:
        faults = list(pool.map(lambda case: case.fault(ask), READING_APTITUDE.cases))
    for case, fault in zip(READING_APTITUDE.cases, faults, strict=True):
        print(f"{case.name}: {fault or 'right'}")
    print(f"{faults.count(None)} of {len(faults)} right; the pass mark is {READING_APTITUDE.pass_mark}.")


def parse_options(arguments: Sequence[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--base-url", default="http://127.0.0.1:8001/v1", help="default: %(default)s")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct", help="default: %(default)s")
    parser.add_argument("--system", default="", help="words that start the system message, such as /no_think")
    parser.add_argument("--max-tokens", type=int, default=ANSWER_TOKENS, help="raise it for a model that reasons")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    parser.add_argument("--books", nargs="+", type=int, choices=range(BOOK_COUNT), default=[1, 2])
    parser.add_argument("--lessons", type=int, help="ask only about so many lessons of each book")
    parser.add_argument("--later", type=int, choices=[1, 2], default=2, help="prompts per lesson that need it")
    parser.add_argument(
        "--book-order",
        choices=["relevance", "taught"],
        default="relevance",
        help="the product's order, or one in which a slow server can reuse the book (default: %(default)s)",
    )
    parser.add_argument("--reading", action="store_true", help="run the reading test instead")
    parser.add_argument("--parallel", type=int, default=1, help="requests at once, for an endpoint that batches them")
    parser.add_argument("--results", type=Path, default=BENCHMARKS / "results", help="the folder for raw answers")
    return parser.parse_args(arguments)


def main() -> None:
    options = parse_options()
    (try_reading if options.reading else compare_arms)(RecordedModel(options), options)


if __name__ == "__main__":
    main()
