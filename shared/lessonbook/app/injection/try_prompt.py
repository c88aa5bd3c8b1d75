"""What a prompt would be given, why it does not get some lesson, and the change that would mend that."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, TypedDict

from lessonbook.app.context import Context, Transaction, current_settings
from lessonbook.app.injection.candidates import InjectionRequest
from lessonbook.app.injection.chat import begin_turn, finish_turn
from lessonbook.app.injection.embedding import prompt_vectors
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.injection.whole_book import BOOK_REASON_NOTES
from lessonbook.app.injection.windows import latest_use
from lessonbook.app.lessons.curate import edit, mute_lesson, restore_lesson
from lessonbook.app.sharing.access import action_obstacle, changes_by_proposal, visible_lesson
from lessonbook.matching.messages import chat_in
from lessonbook.matching.passages import texts_to_embed
from lessonbook.matching.selection import Reader
from lessonbook.records.actors import Actor, User
from lessonbook.records.lessons import Lesson
from lessonbook.records.limits import MAX_EXAMPLE_CHARS, MAX_EXAMPLES
from lessonbook.records.places import project_in_words
from lessonbook.records.privacy import REDACTED, redact
from lessonbook.records.scope import date_of, day_in_words, has_expired, holds_in
from lessonbook.records.text import quoted
from lessonbook.records.wording import lesson_fields
from lessonbook.store.cues import add_cue, drop_narrowing_cues, muted_lessons
from lessonbook.store.lessons import lessons_linked_to

_WHOLE_RANKING = 1_000_000
LessonRemedy = Literal["restore", "unmute", "no_end", "add_model", "any_folder", "does_apply", "add_example", "add_cue"]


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
    settings = current_settings(context)
    texts = [redact(text, settings) or REDACTED for text in texts_to_embed(request.prompt)]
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


@dataclass(frozen=True)
class Hindrance:
    cause: str
    remedy: LessonRemedy | Literal["", "turn_on"] = ""  # blank if there is none that this person can apply
    given: bool = False  # nothing hinders it


def _scope_hindrance(tx: Transaction, user: User, request: InjectionRequest, lesson: Lesson) -> Hindrance | None:
    actor = request.actor
    if lesson.status != "active":
        state = {"proposed": "waiting for review", "draft": "a draft"}.get(lesson.status, lesson.status)
        return Hindrance(f"It is {state}. {lesson.note}".strip(), "restore")
    if not user.receives(lesson):
        return Hindrance("It is shared with a group that you are not in.")
    if not actor.receives(lesson):
        return Hindrance("Others can read the chats in this folder, and it is not shared with all of them.")
    if lesson.id in (muted := muted_lessons(tx.connection, actor.person) if actor.person else set()):
        return Hindrance("You muted it.", "unmute")
    if lesson.until is not None and has_expired(lesson, tx.now):
        return Hindrance(f"It expired after {day_in_words(date_of(lesson.until, lesson.zone))}.", "no_end")
    if lesson.models and not {request.model, request.base_model} & set(lesson.models):
        return Hindrance(f"It is only for other models: {', '.join(lesson.models)}.", "add_model")
    if lesson.project and not holds_in(lesson, request.projects):
        return Hindrance(f"It is only for {project_in_words(lesson.project, {})}.", "any_folder")
    linked = [one for one in lessons_linked_to(tx.connection, lesson.id) if one.status == "active" and one.replaces]
    models = request.model, request.base_model
    reader = Reader(actor, models, muted, tx.settings, False, tx.now, request.projects, lambda _: linked)
    if reader.is_replaced(lesson):
        return Hindrance(f"A newer lesson replaces it: {quoted(reader.successors(lesson.id)[-1].text, 200)}")
    return None


def _match_hindrance(tx: Transaction, request: InjectionRequest, lesson: Lesson, outcome: PromptOutcome) -> Hindrance:
    candidate, match = outcome["candidates"].get(lesson.id, {}), outcome["match"] or {}
    if candidate.get("used"):
        return Hindrance("This prompt does get it.", given=True)
    if match.get("vetoed"):
        return Hindrance("You said that it does not apply to prompts like this.", "does_apply")
    direct = request.actor.wrote(lesson) and not changes_by_proposal(request.actor, lesson)
    fits = len(request.prompt) <= MAX_EXAMPLE_CHARS and len(lesson.examples) < MAX_EXAMPLES
    # A user's own prompts find a lesson only in chats that nobody else reads.
    teach: Literal["", "add_example", "add_cue"] = "add_example" if direct and fits else "add_cue"
    teach = teach if request.actor.person else ""
    book = " The model does read it, with the whole book." if lesson.id in outcome["book"] else ""
    relevance, needed = match.get("relevance", 0), tx.settings.min_relevance
    if match.get("displaced"):
        return Hindrance(f"The prompt has the name or code of a lesson much like it.{book}", teach)
    if relevance < needed and not lesson.always:
        return Hindrance(f"It is too far from this prompt: {relevance:.0%}, where {needed:.0%} is needed.{book}", teach)
    why = candidate.get("basis", "better matches filled all places")
    outranked = not lesson.always and candidate.get("crowded_out", True)
    return Hindrance(f"It matches, but {why}.{book}", teach if outranked else "")


def hindrance_of(
    context: Context, user: User, request: InjectionRequest, lesson_id: str, outcome: PromptOutcome
) -> Hindrance:
    """The first of them. `outcome` is what the prompt gets."""
    with context.reading() as tx:
        lesson = visible_lesson(tx, user, lesson_id)
        if (found := _scope_hindrance(tx, user, request, lesson)) is None:
            return _match_hindrance(tx, request, lesson, outcome)
        if found.remedy in ("", "unmute"):
            return found
        refused = action_obstacle("restore" if found.remedy == "restore" else "edit", user, lesson, tx.policy)
    return Hindrance(f"{found.cause} Its author or a reviewer can change that.") if refused else found


def apply_remedy(
    context: Context, actor: Actor, lesson_id: str, remedy: LessonRemedy, prompt: str, model: str
) -> Lesson:
    """Returns the lesson, or a proposal for an admin."""
    if remedy == "restore":
        return restore_lesson(context, actor, lesson_id)
    if remedy == "unmute":
        return mute_lesson(context, actor, lesson_id, False)
    kept = redact(prompt, current_settings(context))
    with context.writing() as tx:
        lesson = visible_lesson(tx, actor, lesson_id)
        changes: dict[str, dict[str, object]] = {
            "no_end": {"until": None},
            "any_folder": {"project": None},
            "add_model": {"models": (*lesson.models, model)},
            "add_example": {"examples": (*lesson.examples, kept)},
        }
        if remedy in changes:
            return edit(tx, actor, lesson_id, lesson_fields(**changes[remedy]))
        if remedy == "does_apply":
            drop_narrowing_cues(tx.connection, lesson.id, actor.account)
        else:
            add_cue(tx.connection, lesson.id, actor.account, "trigger", kept)
        return lesson
