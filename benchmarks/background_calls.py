"""How many background calls follow 100 turns of the `work` suite.

python benchmarks/background_calls.py [--passes 4] [--broken 0 0.1] [--filter FILE]

One user has the suite's 30 lessons and types all its chats in each pass, through the generated Filter. The checker is
scripted: a reply follows the lessons that the suite lists for its chat, or with the chance --broken breaks them, and
other lessons are not relevant. No message is a correction. For a release, give its Filter, and its `shared` folder
in PYTHONPATH.
"""

import argparse
import asyncio
import json
import os
import random
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from matching import USER, print_head, print_row
from matching_suites import DEFAULT_CACHE, SHIPPED_SUITES, CachedEmbedder, Suite, load_suite
from speed import FILTER_FILE, load_filter

from lessonbook import Lessonbook
from lessonbook.app.check import check_chat_reply, lessons_to_check
from lessonbook.app.context import Context, open_context
from lessonbook.app.embedding import embed_lessons
from lessonbook.matching.exchanges import last_answered, last_exchange
from lessonbook.records.actors import User


def is_checked(context: Context, reply_id: str, history: list[dict], verdicts: dict[str, str]) -> bool:
    """`verdicts` are by a lesson's text."""
    if (due := lessons_to_check(context, User(USER), reply_id)) is None:
        return False
    found = ({"should": "so", "verdict": verdicts.get(lesson.text, "not_relevant")} for lesson in due[1])
    answer = json.dumps({f"rule_{number}": one for number, one in enumerate(found, 1)})
    check_chat_reply(context, *due, last_answered(history), lambda question: answer)
    return True


async def print_passes(context: Context, suite: Suite, embedder, broken: float, options: argparse.Namespace) -> None:
    async def embed(texts, prefix=None, user=None):
        return embedder.embed(texts).tolist()

    lessons_filter, lots = load_filter(options.filter), random.Random(0)
    lessons_filter.valves.time_budget_ms, lessons_filter.valves.whole_book = 30_000, "off"
    request = SimpleNamespace(app=SimpleNamespace(state=SimpleNamespace(EMBEDDING_FUNCTION=embed)))
    host_embedder = lessons_filter.inlet.__globals__["host_embedder"]
    await asyncio.to_thread(embed_lessons, context.store, await host_embedder(request.app))
    texts = {row["id"]: row["lesson"] for row in suite.lessons}
    for number in range(1, options.passes + 1):
        counts = Counter[str]()
        for line, chat in enumerate(suite.queries):
            history = []
            for turn in chat["turns"]:
                history.append({"role": "user", "content": turn})
                metadata = {"chat_id": f"{number}-{line}", "message_id": f"{lots.getrandbits(128):x}"}
                body = {"model": "model", "messages": [dict(message) for message in history]}
                await lessons_filter.inlet(body, {"id": USER}, metadata, __request__=request)
                history.append({"role": "assistant", "content": "A reply."})
                verdict = "broken" if lots.random() < broken else "followed"
                verdicts = {texts[name]: verdict for name in (*chat["need"], *chat["ok"])}
                checked = is_checked(context, metadata["message_id"], history, verdicts)
                counts.update(turns=1, noticing=last_exchange(history) is not None, checks=checked)
        calls = [100 * counts[kind] / counts["turns"] for kind in ("noticing", "checks")]
        print_row(f"{broken:.0%}", str(number), *(f"{each:.0f}" for each in (*calls, sum(calls))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--filter", type=Path, default=FILTER_FILE)
    parser.add_argument("--passes", type=int, default=4)
    parser.add_argument("--broken", type=float, nargs="+", default=[0, 0.1])
    options = parser.parse_args()
    suite, embedder = load_suite(SHIPPED_SUITES / "work"), CachedEmbedder("minilm", DEFAULT_CACHE)
    print_head("Replies that break a lesson", "Pass", "Noticing", "Checks", "All")
    for broken in options.broken:
        with tempfile.TemporaryDirectory() as folder:
            target = str(Path(folder) / "lessons.db")
            with Lessonbook(target) as book:
                for row in suite.lessons:
                    book.add_lesson(row["lesson"], row["trigger"], user=USER, **suite.expansions[row["id"]])
            context = open_context(target)
            with patch.dict(os.environ, LESSONBOOK_DATABASE_URL=target):
                asyncio.run(print_passes(context, suite, embedder, broken, options))
            context.store.close()


if __name__ == "__main__":
    main()
