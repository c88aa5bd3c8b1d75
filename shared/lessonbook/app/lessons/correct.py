"""Teaching from a bad reply through the thumbs-down form, and changing or withdrawing what was answered."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from lessonbook.app.context import Context, Transaction
from lessonbook.app.lessons.curate import discard, edit
from lessonbook.app.lessons.replacing import undo_replacement
from lessonbook.app.lessons.revising import revise
from lessonbook.app.lessons.saving import refuse_new_credential, renew_expansion, same_lesson
from lessonbook.app.lessons.teach import Taught, in_place_of, reteach, share_taught, teach, tie_to_occasion
from lessonbook.app.ratings.rate import occasion_of
from lessonbook.app.ratings.rules import rate, unrate
from lessonbook.app.sharing.access import visible_lesson
from lessonbook.app.sharing.proposals import waiting_proposal
from lessonbook.app.sharing.review import share
from lessonbook.app.suggestions.offers import hold_sharing, lacks_subject, offer_views
from lessonbook.records.actors import User
from lessonbook.records.lessons import PRIVATE, Lesson, Occasion, with_status
from lessonbook.records.ratings import Conversation, Verdict
from lessonbook.records.scope import scope_in_words
from lessonbook.records.wording import LessonFields, lesson_fields, with_changes
from lessonbook.scoring.votes import judged_lessons
from lessonbook.store.chat_states import taught_on
from lessonbook.store.cues import triggered_by
from lessonbook.store.history import lesson_history
from lessonbook.store.lessons import get_lessons
from lessonbook.store.offers import close_offer
from lessonbook.store.ratings import get_rating
from lessonbook.store.replies import get_reply

# "auto": as the wording says, and otherwise for similar requests.
FormScope = Literal["auto", "similar", "always", "folder"]


def words_at(tx: Transaction, actor: User, lesson: Lesson, at: float) -> str:
    """Today's words, where the earlier ones are not for this reader. A proposal's wordings were never given."""
    if lesson.taught_at <= at:
        return lesson.text
    history = lesson_history(tx.connection, lesson.id, None if lesson.shared else actor.id)
    given = [entry for entry in history if entry.at <= at and entry.event not in ("proposed", "withdrawn", "declined")]
    return given[-1].text if given else lesson.text


def lessons_from_reply(tx: Transaction, actor: User, reply_id: str) -> list[Lesson]:
    """Those that began there or got their words there, the latest first. One that was merely taught again did not."""
    reply = get_reply(tx.connection, reply_id, actor.id)
    ids = [*triggered_by(tx.connection, actor.id, reply_id), *(taught_on(tx.connection, reply) if reply else ())]
    rating = get_rating(tx.connection, reply_id, actor.id)
    had = {given.lesson_id for given in reply.given} if reply else set()

    def is_from_there(lesson: Lesson) -> bool:
        if reply is None:
            return rating is not None and lesson.created_at >= rating.at
        return (
            words_at(tx, actor, lesson, reply.at) != lesson.text if lesson.id in had else lesson.created_at >= reply.at
        )

    own = (
        one
        for one in get_lessons(tx.connection, ids).values()
        if actor.wrote(one) and one.status in ("active", "draft")
    )
    return sorted(filter(is_from_there, own), key=lambda lesson: -lesson.taught_at)


@dataclass(frozen=True)
class Correction:
    """The answers on the thumbs-down form. What it did not ask about stays as it was."""

    text: str = ""
    reason: str | None = None
    scope: FormScope = "auto"
    audience: str | None = None
    verdicts: Mapping[str, Verdict | None] = field(default_factory=dict)  # None: nothing is wrong with it
    amends: bool = False  # the text takes the place of the one that was taught on this reply before
    unless_personal: bool = False  # the audience is only the form's default


@dataclass(frozen=True)
class Corrected:
    taught: Taught | None = None
    replaced: bool = False  # the text took the place of a lesson's earlier words
    paused: tuple[Lesson, ...] = ()
    held: bool = False  # it is not shared until it has been read
    withdrawn: Lesson | None = None


@dataclass(frozen=True)
class FormState:
    """What the form shows of a reply."""

    given: list[tuple[Lesson, str]]  # its lessons, each with the words that it had then
    saved: Correction | None  # if more than a bare thumb has been saved
    offered: str  # a rule that waits for an answer, unless it needs a card's warning


def open_form(context: Context, actor: User, reply_id: str) -> FormState:
    """The rest of a whole book would make the form too long, and is on the page."""
    with context.reading() as tx:
        reply, rating = get_reply(tx.connection, reply_id, actor.id), get_rating(tx.connection, reply_id, actor.id)
        ids = [one.lesson_id for one in (reply.given if reply else ()) if not one.withheld and one.placement != "book"]
        rows = get_lessons(tx.connection, ids)
        used = [rows[name] for name in ids if name in rows and rows[name].status != "deleted"]
        given = [(one, words_at(tx, actor, one, reply.at)) for one in used if reply and actor.receives(one)]
        saved = Correction("", rating.reason, verdicts=rating.verdicts) if rating else Correction()
        for lesson in lessons_from_reply(tx, actor, reply_id)[:1]:
            asked = waiting_proposal(tx, lesson) or lesson
            scope: FormScope = "always" if asked.always else "folder" if asked.project else "auto"
            saved = replace(saved, text=asked.text, scope=scope, audience=asked.audience, amends=True)
        offers = [view.offer for view in offer_views(tx, actor) if view.offer.reply_id == reply_id]
    offered = next((offer.draft.text for offer in offers if not (offer.lesson_id or offer.draft.pasted)), "")
    return FormState(given, saved if saved.text or saved.reason or saved.verdicts else None, offered)


def _scope_of_words(text: str, before: Lesson | None, now: float, zone: str, project: str | None) -> dict[str, Any]:
    """The same words are not read again, since "tomorrow" has moved. An end that earlier words gave goes with them."""
    if before and before.text == text.strip():
        return {}
    had_end = before and "until" in scope_in_words(before.text, before.taught_at, before.zone, None)
    return ({"until": None} if had_end else {}) | scope_in_words(text, now, zone, project)


def fields_in_words(
    tx: Transaction, actor: User, text: str, before: Lesson | None, where: Conversation
) -> dict[str, Any]:
    """With the scope that they ask for. They are typed now, in place of those of `before`."""
    return {"text": text, **_scope_of_words(text, before, tx.now, actor.zone, where.place.project)}


def _form_fields_given(
    tx: Transaction, actor: User, correction: Correction, before: Lesson | None, where: Conversation
) -> LessonFields:
    chosen: dict[FormScope, dict[str, Any]] = {
        "auto": {},
        "similar": {"always": False, "project": None},
        "always": {"always": True},
        "folder": {"project": where.place.project} if where.place.project else {},
    }
    return lesson_fields(**fields_in_words(tx, actor, correction.text, before, where) | chosen[correction.scope])


def _called_wrong_now(tx: Transaction, actor: User, reply_id: str, correction: Correction) -> list[Lesson]:
    """Those that are still as the reply had them."""
    reply = get_reply(tx.connection, reply_id, actor.id)
    wrong = get_lessons(tx.connection, [name for name, verdict in correction.verdicts.items() if verdict == "wrong"])
    unchanged = judged_lessons(reply, {name: lesson.judged_since for name, lesson in wrong.items()}) if reply else []
    lessons = (wrong[name] for name in unchanged if name in wrong)
    return [lesson for lesson in lessons if lesson.reason in ("", "marked_wrong") and actor.receives(lesson)]


def _replace_words(
    tx: Transaction, actor: User, lesson_id: str, fields: LessonFields, occasion: Occasion
) -> Taught | None:
    """None if another lesson has these words already."""
    before = visible_lesson(tx, actor, lesson_id)
    after = with_changes(before, {**fields.in_zone(actor.zone), "zone": actor.zone})
    refuse_new_credential(tx, after, before)
    if same_lesson(tx, after):
        return None
    after = revise(tx, actor, before, with_status(after, "active"), "edited", afresh=True)
    tie_to_occasion(tx, actor, after, occasion)
    renew_expansion(tx, actor.id, after, before, occasion.model)
    return Taught(after, new=False)


def _teach_correction(
    tx: Transaction, actor: User, correction: Correction, fields: LessonFields, wrong: list[Lesson], occasion: Occasion
) -> tuple[Taught, bool]:
    """A private lesson that is called wrong gets the new words. A shared one keeps its own, and is overridden."""
    own = next((lesson for lesson in wrong if not lesson.shared), None)
    if own and (taught := _replace_words(tx, actor, own.id, fields, occasion)):
        return taught, True
    beside_the_point = [name for name, verdict in correction.verdicts.items() if verdict == "did_not_apply"]
    taught = teach(tx, actor, fields, "form", occasion, beside_the_point)
    if correction.scope == "similar" and taught.lesson.always and not taught.lesson.shared:
        taught = reteach(tx, actor, taught.lesson, LessonFields(always=False), occasion)
    return taught, False


def _withdraw_lesson(tx: Transaction, actor: User, lesson: Lesson, reply_id: str) -> Lesson:
    """One that the reply already had gets back the words that it had then."""
    reply = get_reply(tx.connection, reply_id, actor.id)
    if reply and any(given.lesson_id == lesson.id for given in reply.given):
        words = words_at(tx, actor, lesson, reply.at)
        scope = _scope_of_words(words, lesson, lesson.created_at, lesson.zone, None)
        edit(tx, actor, lesson.id, LessonFields(text=words, **scope))
    else:
        discard(tx, actor, lesson, "deleted_by_author")
        undo_replacement(tx, actor, lesson)
    return lesson


def correct_reply(context: Context, actor: User, conversation: Conversation, correction: Correction) -> Corrected:
    """Rate the reply down with the form's reason and verdicts, and teach its text if there is any."""
    occasion = occasion_of(context, actor, conversation, up=False)
    with context.writing() as tx:
        reply_id = occasion.reply_id
        wrong, earlier = (
            _called_wrong_now(tx, actor, reply_id, correction),
            get_rating(tx.connection, reply_id, actor.id),
        )
        said = {**(earlier.verdicts if earlier and not earlier.up else {}), **correction.verdicts}
        verdicts = {name: verdict for name, verdict in said.items() if verdict}
        rated = rate(tx, actor, occasion, False, reason=correction.reason, verdicts=verdicts)
        saved = next(iter(lessons_from_reply(tx, actor, reply_id)), None) if correction.amends else None
        if not correction.text.strip():
            return Corrected(paused=rated.paused, withdrawn=saved and _withdraw_lesson(tx, actor, saved, reply_id))
        before = saved or next((lesson for lesson in wrong if not lesson.shared), None)
        fields = _form_fields_given(tx, actor, correction, before, conversation)
        for view in offer_views(tx, actor):
            if view.offer.reply_id == reply_id:
                close_offer(tx.connection, view.offer)
        if saved:
            taught, replaced = reteach(tx, actor, saved, fields, occasion), saved.text != fields.text
        else:
            taught, replaced = _teach_correction(tx, actor, correction, fields, wrong, occasion)
        if not replaced and (older := next((one for one in wrong if one.shared), None)):
            taught = in_place_of(tx, actor, taught, older.id)
        lesson, audience = taught.lesson, correction.audience or PRIVATE
        in_doubt = correction.unless_personal or lacks_subject(lesson)
        held = audience != PRIVATE and lesson.status == "active" and not lesson.shared and in_doubt
        if held:
            hold_sharing(tx, actor, lesson, audience, conversation, chosen=not correction.unless_personal)
        elif saved and correction.audience == PRIVATE:
            taught = replace(taught, lesson=share(tx, actor, lesson.id, PRIVATE), proposal=None)
        else:
            taught = share_taught(tx, actor, taught, audience, {}, occasion.model)
        taught = taught.on_prompt(conversation.prompt, occasion)
        return Corrected(taught, replaced, tuple(one for one in rated.paused if one.id != lesson.id), held)


def withdraw_answers(context: Context, actor: User, reply_id: str) -> list[Lesson]:
    """Take back the thumb with its reason and verdicts, and the lessons that were taught on the reply."""
    with context.writing() as tx:
        lessons = lessons_from_reply(tx, actor, reply_id)
        unrate(tx, actor, reply_id)
        for lesson in lessons:
            _withdraw_lesson(tx, actor, visible_lesson(tx, actor, lesson.id), reply_id)
        return lessons
