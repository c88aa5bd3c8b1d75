"""What a prompt would be given. The result is plain data, since the Filter hands it to the Action."""

from dataclasses import asdict
from typing import Any, TypedDict

from lessonbook.app.chat import inject_into_chat
from lessonbook.app.context import Context
from lessonbook.app.inject import InjectionRequest
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.app.whole_book import BOOK_REASON_NOTES
from lessonbook.records.blocks import Chat

_WHOLE_RANKING = 1_000_000


class PromptOutcome(TypedDict):
    text: str
    candidates: dict[str, dict[str, Any]]  # `used`, `relevance`, `basis` and `crowded_out` by lesson, best first
    book: list[str]
    book_note: str
    match: dict[str, Any] | None  # the fields of the asked lesson's Match, if it has one


def try_prompt(context: Context, index: LessonIndex, request: InjectionRequest, asked_id: str) -> PromptOutcome:
    """As the first turn of a chat. Nothing is recorded."""
    index.refresh(context.embedder.name if context.embedder else None)
    chosen = inject_into_chat(context, index, request, Chat([request.prompt], [0]), api_client=False, explain=True)
    ranked = index.rank(request.prompt, request.actor, embedder=context.embedder, limit=_WHOLE_RANKING * bool(asked_id))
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
        "match": next((asdict(match) for match in ranked.matches if match.lesson_id == asked_id), None),
    }
