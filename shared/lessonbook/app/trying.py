"""What a prompt would be given. The result is plain data, since the Filter hands it to the Action."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, TypedDict

from lessonbook.app.chat import inject_into_chat
from lessonbook.app.context import Context
from lessonbook.app.inject import InjectionRequest
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.app.whole_book import BOOK_REASON_NOTES
from lessonbook.app.windows import latest_use
from lessonbook.errors import EmbedderError
from lessonbook.matching.messages import chat_in
from lessonbook.matching.terms import Floats
from lessonbook.matching.vectors import EVERYDAY_PROMPTS, embed_texts, has_zero_row
from lessonbook.records.models import Embedder

_WHOLE_RANKING = 1_000_000


class PromptOutcome(TypedDict):
    text: str
    candidates: dict[str, dict[str, Any]]  # `used`, `relevance`, `basis` and `crowded_out` by lesson, best first
    book: list[str]
    book_note: str
    words_only: bool  # because the embedder failed
    match: dict[str, Any] | None  # the fields of the asked lesson's Match, if it has one


class _WatchedEmbedder:
    """The matcher passes over a failure, and goes on with words."""

    def __init__(self, embedder: Embedder) -> None:
        self.name, self._embedder = embedder.name, embedder
        self._failed: bool | None = None  # until it is asked

    def embed(self, texts: list[str]) -> Floats:
        if self._failed:
            raise EmbedderError("The embedder has just failed.")
        self._failed = True
        rows = embed_texts(self._embedder, texts)
        self._failed = has_zero_row(rows)
        return rows

    def fails(self) -> bool:
        """The matcher does not ask one that has never worked, since no lesson then has a vector."""
        if self._failed is None:
            with suppress(EmbedderError):
                self.embed([EVERYDAY_PROMPTS[0]])
        return bool(self._failed)


def try_prompt(context: Context, index: LessonIndex, request: InjectionRequest, asked_id: str) -> PromptOutcome:
    """As the first turn of a chat. Nothing is recorded."""
    embedder = _WatchedEmbedder(context.embedder) if context.embedder else None
    context = replace(context, embedder=embedder)
    index.refresh(embedder.name if embedder else None)
    use = latest_use(context, request.model)
    chat = chat_in([{"role": "user", "content": request.prompt}], more_tokens=use.fixed_tokens)
    chosen = inject_into_chat(context, index, replace(request, window=use.window), chat, api_client=False, explain=True)
    ranked = index.embed_and_rank(
        context.embedder, request.prompt, request.actor, limit=_WHOLE_RANKING * bool(asked_id)
    )
    return {
        "text": chosen.injection.text,
        "candidates": {
            one.lesson.id: {
                "used": one.used,
                "relevance": one.relevance,
                "basis": one.why,
                "crowded_out": one.crowded_out,
            }
            for one in chosen.injection.candidates
        },
        "book": [lesson.id for lesson in chosen.new_book],
        "book_note": BOOK_REASON_NOTES[chosen.book_reason],
        "words_only": bool(embedder and embedder.fails()),
        "match": next((asdict(match) for match in ranked.matches if match.lesson_id == asked_id), None),
    }
