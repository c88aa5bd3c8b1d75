"""From a user's words to an offer: noticing a typed correction, and drafting a rule for words that were taught."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from lessonbook.app.checks.violations import note_repeat
from lessonbook.app.context import Context, JobOutcome, Transaction, current_settings
from lessonbook.app.jobs.model_calls import OutOfCallsError
from lessonbook.app.jobs.tools import JobTools
from lessonbook.app.lessons.neighbours import lessons_to_compare
from lessonbook.app.lessons.replacing import set_link
from lessonbook.app.sharing.access import may_relink
from lessonbook.app.suggestions.offers import draft_of_lesson
from lessonbook.errors import ModelError
from lessonbook.matching.exchanges import trigger_of
from lessonbook.matching.typed_words import speaks_of_oneself, words_to_remember
from lessonbook.records.actors import User
from lessonbook.records.jobs import Job
from lessonbook.records.lessons import PRIVATE, Lesson
from lessonbook.records.models import AskModel
from lessonbook.records.offers import Draft, Exchange, Offer, Said
from lessonbook.records.privacy import REDACTED, redact
from lessonbook.records.ratings import Conversation
from lessonbook.records.scope import has_expired, holds_in, scope_in_words
from lessonbook.records.text import clipped, text_key
from lessonbook.store.lessons import get_lesson, lessons_saying
from lessonbook.store.offers import (
    mark_message_read,
    mark_message_unread,
    open_offers,
    put_offer,
    read_messages,
    was_refused,
)
from lessonbook.tasks.drafting import draft_rule
from lessonbook.tasks.noticing import Reading, notice


def said_key(exchange: Exchange) -> str:
    """Stands for a correction however a model words it."""
    return text_key(clipped(f"{exchange.request}\n{exchange.message}", 4_000))


def claim_message(context: Context, said: Said) -> bool:
    """True once for each message, so that a second reply to it costs no second call. False if it was refused before."""
    with context.writing(durable=False) as tx:
        return (
            tx.settings.capture != "off"
            and mark_message_read(tx.connection, tx.now, said.speaker.id, said.id, said.chat_id)
            and not was_refused(tx.connection, said.speaker.id, said_key(said.exchange))
        )


def _may_keep(context: Context, draft: Draft) -> bool:
    """An offer is stored before its user has agreed, so it must hold nothing that redaction would remove."""
    settings = current_settings(context)
    return all(redact(text, settings) == text and REDACTED not in text for text in (draft.text, draft.question))


def _noting_repeat(context: Context, actor: User, reply_id: str, reading: Reading) -> Draft | None:
    if reading.repeated:
        with context.writing(durable=False) as tx:
            if lesson := get_lesson(tx.connection, reading.repeated.id):
                note_repeat(tx, actor, reply_id, lesson)
    return reading.draft


def _fit_to_send(lessons: Sequence[Lesson], chat_model: str) -> list[Lesson]:
    """A private lesson that is kept to certain models goes along only with their chats."""
    return [one for one in lessons if one.shared or not one.models or chat_model in one.models]


def _draft_from(context: Context, said: Said, ask: AskModel | None) -> tuple[Draft | None, str]:
    """With the id of the reply that it corrects, if any. With no model, the draft is only what follows "remember"."""
    exchange, words = said.exchange, words_to_remember(said.exchange.message)
    reply_id, draft = said.reply_id if trigger_of(exchange) else "", None
    if ask:
        with context.reading() as tx:
            lessons = lessons_to_compare(tx, said.speaker, exchange, (said.reply_id, said.answer_id), said.project)
        reading = notice(exchange, ask, _fit_to_send(lessons, said.chat_model), said.project)
        reply_id = reading.corrected.reply_id if reading.corrected else reply_id
        draft = _noting_repeat(context, said.speaker, reply_id or said.reply_id, reading)
    elif words:
        scope = scope_in_words(words, said.at, exchange.zone, said.project)
        draft = Draft(clipped(words), **scope, personal=speaks_of_oneself(exchange.message) or None)
    return draft if draft and _may_keep(context, draft) else None, reply_id


def _make_offer(tx: Transaction, said: Said, draft: Draft, reply_id: str, by_model: bool) -> Offer | None:
    user = said.speaker.id
    twins = (
        one
        for one in lessons_saying(tx.connection, draft.text)
        if said.speaker.receives(one) and one.reason != "replaced"
    )
    known = [
        one
        for one in twins
        if holds_in(one, [draft.project or ""]) and not has_expired(one, tx.now) and one.always >= draft.always
    ]
    if known:
        note_repeat(tx, said.speaker, reply_id, known[0])
    if known or was_refused(tx.connection, user, text_key(draft.text)) or (draft.until or tx.now) < tx.now:
        return None
    offer = Offer(said.id, user, draft, said.chat_id, reply_id, stands_alone=by_model, said_at=said.at, at=tx.now)
    put_offer(tx.connection, offer, said_key(said.exchange))
    return offer


def offer_for_message(context: Context, said: Said, ask: AskModel | None) -> Offer | None:
    """Of a message that has been claimed. A model that fails counts as none."""
    try:
        draft, reply_id = _draft_from(context, said, ask)
    except (ModelError, OutOfCallsError):
        (draft, reply_id), ask = _draft_from(context, said, None), None
    if draft is None and ask:
        return None
    with context.writing(durable=draft is not None) as tx:
        if draft is None:  # No model has read it, so "Learn from my past chats" still can.
            mark_message_unread(tx.connection, said.speaker.id, said.id)
        elif read_messages(tx.connection, said.speaker.id, [said.id]):  # The claim goes with a deleted chat.
            return _make_offer(tx, said, draft, reply_id, ask is not None)
    return None


def notice_past_message(context: Context, job: Job, tools: JobTools) -> JobOutcome:
    said = context.read_said and context.read_said(job.queue.owner, job.payload["chat"], job.payload["message"])
    draft, reply_id = _draft_from(context, said, tools.ask) if said else (None, "")

    def store_offer(tx: Transaction) -> None:
        if said and mark_message_read(tx.connection, tx.now, said.speaker.id, said.id, said.chat_id) and draft:
            _make_offer(tx, said, draft, reply_id, by_model=True)

    return store_offer


def _with_lessons_scope(draft: Draft, lesson: Lesson) -> Draft:
    """What its author chose stays. Only where words were corrected may a model find that `always` is too wide."""
    corrected = lesson.taught_at > lesson.created_at and not draft.question
    always = draft.always if corrected else lesson.always or draft.always
    return replace(draft, always=always, until=lesson.until or draft.until, project=lesson.project or draft.project)


def offer_for_lesson(
    context: Context, actor: User, lesson: Lesson, exchange: Exchange, where: Conversation, ask: AskModel
) -> Offer | None:
    """Fuller words, a scope or a question, for a lesson that was just taught. A conflict is noted on the lesson."""
    with context.reading() as tx:
        lessons = lessons_to_compare(
            tx, actor, exchange, [where.reply_id], where.place.project or lesson.project, lesson.id
        )
    lessons, draft = _fit_to_send(lessons, where.model), None
    with suppress(ModelError, OutOfCallsError):
        if lessons or exchange.request:
            draft = _noting_repeat(
                context, actor, where.reply_id, draft_rule(exchange, ask, lessons, where.place.project)
            )
    if draft is None or (draft.text != lesson.text and not _may_keep(context, draft)):
        return None
    with context.writing() as tx:
        current = get_lesson(tx.connection, lesson.id)
        if current is None or (current.status, current.text) != ("active", lesson.text):
            return None
        judged = draft.replaces or (not draft.question and any(one.id == current.older_id for one in lessons))
        if judged and not current.replaces and may_relink(tx, actor, current):
            current = set_link(tx, current, draft.replaces, "conflict")
        held = next(iter(open_offers(tx.connection, tx.now, actor.id, lesson.id)), None)
        draft = replace(_with_lessons_scope(draft, current), replaces=None)
        if held and draft.personal is None:
            draft = replace(draft, personal=held.draft.personal)
        unchanged = draft == draft_of_lesson(current)
        refused = was_refused(tx.connection, actor.id, text_key(draft.text))
        if not held and (unchanged or refused or not exchange.request):
            return None
        offer = Offer(lesson.id, actor.id, draft, where.chat_id, where.reply_id, lesson.id, said_at=tx.now, at=tx.now)
        offer = replace(offer, audience=held.audience if held else PRIVATE, stands_alone=not draft.question)
        put_offer(tx.connection, offer)
        return offer
