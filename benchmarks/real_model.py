"""Does a real model stop repeating a mistake? Teaches twelve conventions once each, and asks in other words.

    python scripts/model_server.py --port 8001 &
    python benchmarks/real_model.py --base-url http://127.0.0.1:8001/v1

Any OpenAI-compatible endpoint will do; OPENAI_API_KEY is sent if it is set. Answers are kept in results/, and a request
that is already there is not sent again.
"""

import argparse
import asyncio
import hashlib
import importlib.util
import json
import math
import os
import re
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import requests
from fastapi import FastAPI
from matching_suites import MODELS, CachedEmbedder, read_lines
from real_model_tasks import CONVENTIONS, UNRELATED, follows

from lessonbook.app.aptitude import overrule_aptitude
from lessonbook.app.context import Context
from lessonbook.app.embedding import embed_lessons
from lessonbook.app.jobs import JobRunner
from lessonbook.records.actors import OWNER
from lessonbook.records.models import ChatFunction
from lessonbook.store.database import Store
from lessonbook.store.lessons import find_lessons

ROOT = Path(__file__).parent.parent
SYSTEM = {"role": "system", "content": "Answer in one short sentence, or with code only."}
USER = {"id": "teacher", "role": "user"}
ANSWER_TOKENS, FACT_TOKENS, EXPANSION_TOKENS = 40, 20, 300
QUESTIONS = [question for convention in CONVENTIONS for question in convention.questions]
ARMS = ("none", "lessonbook", "errlore", "errlore-embeddings")


class Endpoint:
    """Greedy completions, each kept with its request in a JSON Lines file."""

    def __init__(self, base_url: str, model: str) -> None:
        self.url, self.model = base_url.rstrip("/") + "/chat/completions", model
        self.path = ROOT / "benchmarks" / "results" / f"real_model_{re.sub(r'[^A-Za-z0-9.]+', '-', model)}.jsonl"
        self._writing = threading.Lock()
        lines = self.path.read_text("utf-8").splitlines() if self.path.exists() else []
        self.known = {row["key"]: row["answer"] for row in map(json.loads, lines)}

    def ask(self, messages: list[dict], max_tokens: int) -> str:
        request = {"model": self.model, "messages": messages, "max_tokens": max_tokens, "temperature": 0}
        key = hashlib.sha256(json.dumps(request).encode()).hexdigest()[:16]
        if key not in self.known:
            token = os.environ.get("OPENAI_API_KEY")
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            response = requests.post(self.url, json=request, headers=headers, timeout=900)
            response.raise_for_status()
            self.known[key] = response.json()["choices"][0]["message"]["content"] or ""
            with self._writing, self.path.open("a", encoding="utf-8") as file:
                print(json.dumps({"key": key, **request, "answer": self.known[key]}, ensure_ascii=False), file=file)
        return self.known[key]


def chat_of(prompt: str) -> list[dict]:
    return [dict(SYSTEM), {"role": "user", "content": prompt}]


def errlore_requests(folder: Path, embedder: CachedEmbedder | None) -> dict[str, list[dict]]:
    """Taught through its library, and asked as its Filter asks. The host joins the two system messages."""
    from errlore import AgentMemory
    from errlore.retrieval.backend import CallableBackend
    from errlore.retrieval.index import VectorIndex

    class Memory(AgentMemory):
        @staticmethod
        def _build_retriever(data_dir: Path) -> VectorIndex:
            size = len(embedder.embed(["size"])[0])
            return VectorIndex(data_dir, CallableBackend(lambda texts: embedder.embed(texts).tolist(), size, "shared"))

    memory = Memory(folder, embeddings=embedder is not None, decay_every=10**9)
    for convention in CONVENTIONS:
        if not memory.add_lesson(convention.trigger, convention.lesson, task_type="chat"):
            raise SystemExit(f"errlore refused the lesson {convention.lesson!r}.")
    chats = {prompt: chat_of(prompt) for prompt in (*QUESTIONS, *UNRELATED)}
    for prompt, messages in chats.items():
        if block := memory.inject_for(prompt, "model", task_type="chat").text:
            messages[0]["content"] = f"{block}\n{messages[0]['content']}"
    return chats


def load_function(path: Path):
    spec = importlib.util.spec_from_file_location(f"function_{path.stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def expander_of(options: argparse.Namespace) -> ChatFunction | None:
    if options.expansions:
        rows = read_lines(options.expansions)
        return lambda messages: next(row["answer"] for row in rows if row["lesson"] in messages[-1]["content"])
    if options.expansion_model:
        endpoint = Endpoint(options.expansion_base_url or options.base_url, options.expansion_model)
        return lambda messages: endpoint.ask(messages, EXPANSION_TOKENS)
    return None


def run_expansions(context: Context, expander: ChatFunction) -> None:
    """The Action asks the host's task model. With no host, the same jobs are run from here."""
    models = SimpleNamespace(
        choose=lambda _queue, _chosen: "expander",
        ask=lambda _owner, _model, question: expander([{"role": "user", "content": question.prompt}]),
    )
    overrule_aptitude(context, OWNER, "expander", "expansion", "on")  # A weak model's expansions are measured too.
    runner = JobRunner(context, models)
    while runner.run_next():
        pass


async def lessonbook_requests(
    folder: Path, functions: Path, embedder: CachedEmbedder | None, expander: ChatFunction | None
) -> dict[str, list[dict]]:
    """Taught by thumbs-down through the generated Action, and asked through the generated Filter."""
    target = os.environ["LESSONBOOK_DATABASE_URL"] = str(folder / "lessons.db")
    lessons_filter = load_function(functions / "filter_lessons.py").Filter()
    action = load_function(functions / "action_feedback.py").Action()
    lessons_filter.valves.time_budget_ms = 30_000  # A busy machine must not change the result.

    async def embed(texts, prefix=None, user=None):
        return embedder.embed(texts).tolist()

    request = SimpleNamespace(app=FastAPI())
    request.app.state.EMBEDDING_FUNCTION = embed if embedder else None

    async def through_filter(prompt: str, reply_id: str) -> list[dict]:
        metadata = {"message_id": reply_id, "chat_id": reply_id}
        body = {"model": "model", "messages": chat_of(prompt)}
        return (await lessons_filter.inlet(body, __user__=USER, __metadata__=metadata, __request__=request))["messages"]

    for number, convention in enumerate(CONVENTIONS):
        reply_id = f"taught-{number}"

        async def fill_in(_dialog, lesson=convention.lesson):
            return lesson

        await through_filter(convention.trigger, reply_id)
        turns = [{"role": "user", "content": convention.trigger}, {"id": reply_id, "role": "assistant", "content": "…"}]
        click = {"model": "model", "messages": turns, "chat_id": reply_id, "id": reply_id}
        await action.action(click, __id__="down", __user__=USER, __request__=request, __event_call__=fill_in)
    store = Store(target)
    if expander:
        run_expansions(Context(store), expander)
    if embedder:  # What the Filter would do in the background.
        await asyncio.to_thread(
            embed_lessons, store, await sys.modules["function_action_feedback"].host_embedder(request.app)
        )
    with store.read() as connection:
        lessons = find_lessons(connection)
    store.close()
    if len(lessons) != len(CONVENTIONS):
        raise SystemExit(f"The Action saved {len(lessons)} of {len(CONVENTIONS)} lessons.")
    print(f"Lessons with a usable expansion: {sum(bool(lesson.examples) for lesson in lessons)} of {len(lessons)}")
    return {prompt: await through_filter(prompt, f"asked-{n}") for n, prompt in enumerate((*QUESTIONS, *UNRELATED))}


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p of McNemar's test."""
    return min(1.0, 2 * sum(math.comb(wins + losses, k) for k in range(min(wins, losses) + 1)) / 2 ** (wins + losses))


def mark(endpoint: Endpoint, chats: dict[str, list[dict]], parallel: int) -> list[dict]:
    limits = [ANSWER_TOKENS if prompt in QUESTIONS else FACT_TOKENS for prompt in chats]
    with ThreadPoolExecutor(parallel) as pool:
        answers = dict(zip(chats, pool.map(endpoint.ask, chats.values(), limits), strict=True))
    rows = []
    for convention in CONVENTIONS:
        for question in convention.questions:
            answer = answers[question]
            had = any(convention.lesson in message["content"] for message in chats[question])
            rows.append({"question": question, "had_lesson": had, "answer": answer, "ok": follows(convention, answer)})
    for question, right in UNRELATED.items():
        answer, touched = answers[question], chats[question] != chat_of(question)
        rows.append(
            {"question": question, "had_lesson": touched, "answer": answer, "ok": bool(re.search(right, answer, re.I))}
        )
    return rows


def report(marks: dict[str, list[dict]]) -> None:
    asked = len(QUESTIONS)
    easy = [number for number, row in enumerate(marks["none"]) if number >= asked and row["ok"]]
    mistakes = {arm: sum(not row["ok"] for row in rows[:asked]) for arm, rows in marks.items()}
    print(
        f"\n| Arm | Had the right lesson | Mistakes in {asked} | Fewer than with no plugin"
        f" | Unrelated prompts changed, of {len(UNRELATED)} | Right answers broken, of {len(easy)} |"
        "\n|---|---|---|---|---|---|"
    )
    for arm, rows in marks.items():
        had, touched = (sum(row["had_lesson"] for row in part) for part in (rows[:asked], rows[asked:]))
        fewer = 1 - mistakes[arm] / mistakes["none"] if mistakes["none"] else 0
        print(f"| {arm} | {had} | {mistakes[arm]} | {fewer:.0%} | {touched} | {sum(not rows[n]['ok'] for n in easy)} |")
    print()
    for arm in [name for name in marks if name != "lessonbook"] if "lessonbook" in marks else ():
        gains = [ours["ok"] - theirs["ok"] for ours, theirs in zip(marks["lessonbook"], marks[arm], strict=True)][
            :asked
        ]
        # A convention's four questions are not independent, so the conventions are tested too.
        by_convention = [sum(gains[start : start + 4]) for start in range(0, asked, 4)]
        for unit, values in (("questions", gains), ("conventions", by_convention)):
            wins, losses = sum(value > 0 for value in values), sum(value < 0 for value in values)
            print(f"Against {arm}, by {unit}: {wins} better, {losses} worse, p = {sign_test(wins, losses):.2g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--base-url", default="http://127.0.0.1:8001/v1")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--expansion-model", help="the model that writes the expansions (default: no expansions)")
    source.add_argument("--expansions", type=Path, help="a file of a model's answers to the expansion prompt")
    parser.add_argument("--expansion-base-url", help="default: --base-url")
    parser.add_argument("--embedder", choices=[*MODELS, "none"], default="minilm", help="default: the host's own")
    parser.add_argument("--arms", nargs="*", choices=ARMS[1:], default=ARMS[1:])
    parser.add_argument("--functions", type=Path, default=ROOT, help="the folder with the generated files")
    parser.add_argument("--parallel", type=int, default=1, help="requests at once, for an endpoint that batches them")
    options = parser.parse_args()
    if any(follows(convention, convention.lesson) for convention in CONVENTIONS):
        raise SystemExit("A validator passes a parroted lesson.")
    if options.expansions and not options.expansions.is_file():
        parser.error(f"there is no file {options.expansions}")
    endpoint, expander = Endpoint(options.base_url, options.model), expander_of(options)
    embedder = None if options.embedder == "none" else CachedEmbedder(options.embedder)
    expansions = options.expansions or options.expansion_model or "none"
    print(f"Model: {options.model}. Embedder: {options.embedder}. Expansions: {expansions}.")
    marks = {}
    for arm in ("none", *options.arms):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            if arm == "none":
                chats = {prompt: chat_of(prompt) for prompt in (*QUESTIONS, *UNRELATED)}
            elif arm == "lessonbook":
                chats = asyncio.run(lessonbook_requests(Path(folder), options.functions, embedder, expander))
            else:
                chats = errlore_requests(Path(folder), embedder if arm == "errlore-embeddings" else None)
            marks[arm] = mark(endpoint, chats, options.parallel)
    rows = [json.dumps({"arm": arm, **row}, ensure_ascii=False) + "\n" for arm in marks for row in marks[arm]]
    endpoint.path.with_suffix(".marks.jsonl").write_text("".join(rows), "utf-8")
    report(marks)


if __name__ == "__main__":
    main()
