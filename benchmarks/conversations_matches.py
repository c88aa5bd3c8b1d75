"""Teaches a book to whichever Lessonbook is on the path, and says what it finds for each prompt.

conversations.py runs this once per checkout, with JSON on standard input and output.
"""

import json
import sys
from itertools import count

from matching_suites import CachedEmbedder

from lessonbook import Lessonbook


def find_matches(
    lessons: list[tuple[str, str, bool]], prompts: list[str], top_k: int | None, embedder: CachedEmbedder
) -> dict[str, dict[str, object]]:
    ticks = count(1_700_000_000)
    found: dict[str, dict[str, object]] = {}
    with Lessonbook(":memory:", embedder=embedder, clock=lambda: float(next(ticks))) as book:
        for text, trigger, always in lessons:
            book.add_lesson(text, trigger, always=always)
        for prompt in prompts:
            injection = book.inject_for(prompt, top_k=top_k, record=False)
            found[prompt] = {
                "block": injection.text,
                "matches": [lesson.text for lesson in injection.lessons],
                "ranking": [lesson.text for lesson in book.search(prompt, len(lessons))],
            }
    return found


if __name__ == "__main__":
    job, minilm = json.load(sys.stdin), CachedEmbedder("minilm")
    json.dump(
        [find_matches(book["lessons"], book["prompts"], job["top_k"], minilm) for book in job["books"]], sys.stdout
    )
