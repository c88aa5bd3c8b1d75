"""What a prompt would be given."""

from dataclasses import asdict, replace
from typing import Any, TypedDict

from lessonbook.app.chat import begin_turn, finish_turn
from lessonbook.app.context import Context
from lessonbook.app.embedding import prompt_vectors
from lessonbook.app.inject import InjectionRequest
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.app.whole_book import BOOK_REASON_NOTES
from lessonbook.app.windows import latest_use
from lessonbook.matching.messages import chat_in
from lessonbook.matching.passages import texts_to_embed

_WHOLE_RANKING = 1_000_000


class PromptOutcome(TypedDict):
    text: str
    candidates: dict[str, dict[str, Any]]  # `used`, `relevance`, `basis` and `crowded_out` by lesson, best first
    book: list[str]
    book_note: str
    words_only: bool  # because the embedder failed
    match: dict[str, Any] | None  # the fields of the asked lesson's Match, if it has one


def try_prompt(context: Context, index: LessonIndex, request: InjectionRequest, asked_id: str) -> PromptOutcome:
    """As the first turn of a chat. Nothing is recorded."""
    embedder, use = context.embedder, latest_use(context, request.model)
    index.refresh(embedder.name if embedder else None)
    texts = texts_to_embed(request.prompt)
    vectors = prompt_vectors(embedder, texts)
    chat = chat_in([{"role": "user", "content": request.prompt}], more_tokens=use.fixed_tokens)
    turn = begin_turn(context, index, replace(request, window=use.window), chat, api_client=False)
    chosen = finish_turn(context, turn, vectors, explain=True)
    ranked = index.rank(request.prompt, request.actor, vectors=vectors, limit=_WHOLE_RANKING if asked_id else 0)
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
        "words_only": bool(embedder and texts) and vectors is None,
        "match": next((asdict(match) for match in ranked.matches if match.lesson_id == asked_id), None),
    }
