"""Making a lesson, and teaching the same words again."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from lessonbook.app.checks.violations import note_repeat
from lessonbook.app.context import Context, Transaction, current_settings
from lessonbook.app.lessons.curate import edit
from lessonbook.app.lessons.describing import handed_out
from lessonbook.app.lessons.replacing import link_to_same_question, replace_older
from lessonbook.app.lessons.revising import revise
from lessonbook.app.lessons.saving import (
    check_lesson_room,
    check_teaching_rate,
    refuse_new_credential,
    renew_expansion,
    same_lesson,
    save_new,
)
from lessonbook.app.sharing.access import action_obstacle, role_of, visible_lesson
from lessonbook.app.sharing.proposals import waiting_proposal
from lessonbook.app.sharing.review import share
from lessonbook.errors import InvalidInputError
from lessonbook.records.actors import Actor
from lessonbook.records.checks import AnyText, Name, checks_arguments
from lessonbook.records.language import say
from lessonbook.records.lessons import (
    DECIDERS,
    EVERYONE,
    PRIVATE,
    HistoryEntry,
    Lesson,
    Occasion,
    Origin,
    new_id,
    with_status,
)
from lessonbook.records.limits import MAX_EXAMPLES, MAX_MODELS_PER_LESSON
from lessonbook.records.privacy import TRIGGER_DROPPED, redact
from lessonbook.records.scope import has_expired
from lessonbook.records.wording import LessonFields, replaced_details, with_changes
from lessonbook.store.chat_states import note_taught_on
from lessonbook.store.cues import add_cue, set_muted
from lessonbook.store.history import add_history, lesson_history
from lessonbook.store.lessons import get_lesson
from lessonbook.store.replies import get_reply


@dataclass(frozen=True)
class Taught:
    lesson: Lesson
    new: bool  # False: the same text was there already
    proposal: Lesson | None = None  # waits for an admin
    unused: tuple[str, ...] = ()  # the fields that were given, but for which the lesson keeps its own
    older: Lesson | None = None  # that it takes the place of
    trigger_dropped: bool = False  # redacting the prompt took too long

    @property
    def remark(self) -> str:
        """What the teacher would not expect of the lesson. Blank if there is nothing."""
        lesson, parts = self.lesson, []
        if lesson.status == "paused":
            parts += [say("This lesson is there already, and stays paused until it is restored."), say(lesson.note)]
        if self.unused:
            fields = " and ".join(name.replace("_", " ").replace("when", "when phrase") for name in self.unused)
            parts.append(say("It keeps its own {fields}; edit it to change that.", fields=fields))
        if lesson.models and not self.new:
            parts.append(say("It is only for {models}.", models=", ".join(lesson.models)))
        if self.trigger_dropped:
            parts.append(TRIGGER_DROPPED)
        return " ".join(parts).strip()

    def on_prompt(self, prompt: str, occasion: Occasion) -> "Taught":
        """`occasion` holds what redaction left of `prompt`."""
        return replace(self, trigger_dropped=bool(prompt.strip()) and not occasion.prompt)


def teach(
    tx: Transaction,
    actor: Actor,
    fields: LessonFields,
    origin: Origin,
    occasion: Occasion,
    beside_the_point: Collection[str] = (),
) -> Taught:
    """Store a lesson, private to a user or else shared, or add to the one that already says the same.

    It is not linked to the lessons that the user has called `beside_the_point`.
    """
    if not fields.text:
        raise InvalidInputError("The lesson is blank.")
    audience = PRIVATE if actor.person else EVERYONE
    draft = Lesson(
        new_id(), user=actor.person, audience=audience, origin=origin, zone=actor.zone, **fields.in_zone(actor.zone)
    )
    known = same_lesson(tx, draft)
    refuse_new_credential(tx, draft, known)
    if known:
        note_repeat(tx, actor, occasion.reply_id, known)
        taught = _teach_again(tx, actor, known, draft)
    else:
        check_teaching_rate(tx, actor.account, origin)
        check_lesson_room(tx, actor.person)
        saved = save_new(tx, draft, "taught", role_of(actor, draft))
        taught = Taught(link_to_same_question(tx, actor, saved, occasion, beside_the_point), new=True)
    lesson = taught.lesson
    tie_to_occasion(tx, actor, lesson, occasion)
    if lesson.audience == audience and lesson.status == "active":
        renew_expansion(tx, actor.account, lesson, chat_model=occasion.model)
    return taught


def reteach(tx: Transaction, actor: Actor, lesson: Lesson, fields: LessonFields, occasion: Occasion) -> Taught:
    """An edit that is made in a chat. That of a shared lesson may have to wait for an admin."""
    edited = edit(tx, actor, lesson.id, fields)
    if edited.is_proposal:
        return Taught(lesson, False, edited)
    if edited != lesson and not edited.shared:
        renew_expansion(tx, actor.account, edited, lesson, occasion.model)
    return Taught(edited, False)


def own_lesson(context: Context, actor: Actor, lesson_id: str) -> Lesson | None:
    """If the actor wrote it, and it is in use."""
    with context.reading() as tx:
        lesson = get_lesson(tx.connection, lesson_id)
    return lesson if lesson and actor.wrote(lesson) and lesson.status == "active" else None


def in_place_of(tx: Transaction, actor: Actor, taught: Taught, older_id: str) -> Taught:
    if (older := visible_lesson(tx, actor, older_id)).id == taught.lesson.id:
        return taught
    return replace(taught, lesson=replace_older(tx, actor, taught.lesson, older), older=older)


def tie_to_occasion(tx: Transaction, actor: Actor, lesson: Lesson, occasion: Occasion) -> None:
    """The prompt becomes a trigger, and the chat has the lesson from here on."""
    add_cue(tx.connection, lesson.id, actor.account, "trigger", occasion.prompt, occasion.chat_id, occasion.reply_id)
    if occasion.reply_id and (reply := get_reply(tx.connection, occasion.reply_id, actor.account)):
        note_taught_on(tx.connection, reply, lesson.id)


def _spelling(tx: Transaction, known: Lesson, draft: Lesson) -> str:
    """The newer one, unless the older is an admin's edit."""
    if known.text == draft.text:
        return known.text
    history = lesson_history(tx.connection, known.id, known.user)
    edited = any((entry.event, entry.text) == ("edited", known.text) and entry.made_by in DECIDERS for entry in history)
    return known.text if edited else draft.text


def _additions(known: Lesson, draft: Lesson, now: float) -> dict[str, Any]:
    """What teaching again may change: it fills in, adds and renews, and takes nothing away."""

    def joined(name: str, limit: int) -> tuple[str, ...]:
        return tuple(dict.fromkeys(getattr(known, name) + getattr(draft, name)))[:limit]

    return {
        "when": known.when or draft.when,
        "examples": joined("examples", MAX_EXAMPLES),
        "near_misses": joined("near_misses", MAX_EXAMPLES),
        # "Always, for this model" must not turn into "always, for every model".
        "always": known.always or (draft.always and bool(known.models or not draft.models)),
        "models": joined("models", MAX_MODELS_PER_LESSON) if known.models else (),
        "until": known.until if draft.until is None and not has_expired(known, now) else draft.until,
        "zone": known.zone if known.until and draft.until is None else draft.zone or known.zone,
    }


def _teach_again(tx: Transaction, actor: Actor, known: Lesson, draft: Lesson) -> Taught:
    """A paused lesson stays paused, and its ratings stay."""
    lesson, proposal, text = known, None, _spelling(tx, known, draft)
    if known.audience == draft.audience:
        lesson = replace(with_changes(known, {**_additions(known, draft, tx.now), "text": text}), taught_at=tx.now)
        confirmed = known.status == "draft" and draft.origin != "comment"
        lesson = revise(tx, actor, known, with_status(lesson, "active") if confirmed else lesson, "taught again")
    elif (
        text != known.text and not waiting_proposal(tx, known) and not action_obstacle("edit", actor, known, tx.policy)
    ):
        edited = edit(tx, actor, known.id, LessonFields(text=text))
        lesson, proposal = (known, edited) if edited.is_proposal else (edited, None)
    if unused := replaced_details(draft, lesson):
        entry = HistoryEntry(tx.now, "details not used", lesson.text, role_of(actor, lesson), unused)
        add_history(tx.connection, lesson.id, entry, actor.person)
    if actor.person:
        set_muted(tx.connection, actor.person, lesson.id, False)
    return Taught(lesson, False, proposal, (*unused, *(["models"] if draft.models and not lesson.models else [])))


def share_taught(
    tx: Transaction, actor: Actor, taught: Taught, audience: str, typed: Mapping[str, Any], chat_model: str = ""
) -> Taught:
    """Share what was just taught, unless it turned out to be a lesson that is out of use."""
    if audience == PRIVATE or taught.lesson.status != "active":
        return taught
    twin = same_lesson(tx, replace(taught.lesson, audience=audience))
    if twin and twin.status == "active" and taught.lesson.always and not twin.always:
        # The words are shared already. The author's own copy applies always at once, the shared one once approved.
        edited = edit(tx, actor, twin.id, LessonFields(always=True))
        return replace(taught, proposal=edited if edited.is_proposal else None)
    if not taught.new and taught.lesson.shared:  # Teaching again takes neither readers nor examples away.
        if audience not in (EVERYONE, taught.lesson.audience):
            return replace(taught, unused=(*taught.unused, "audience"))
        typed = {}
    shared = share(tx, actor, taught.lesson.id, audience, typed, chat_model)
    return replace(taught, proposal=shared) if shared.is_proposal else replace(taught, lesson=shared)


@checks_arguments
def add_lesson(
    context: Context,
    actor: Actor,
    fields: LessonFields,
    origin: Origin,
    trigger: AnyText = "",
    audience: Name = PRIVATE,
    replaces: Name | None = None,
) -> Taught:
    """With an `audience`, a user's lesson is shared or proposed at once."""
    occasion = Occasion(trigger and redact(trigger, current_settings(context)))
    # A proposal leaves examples behind, except those that a person has just typed for it.
    typed = {
        name: value for name in ("examples", "near_misses") if context.attended and (value := getattr(fields, name))
    }
    with context.writing() as tx:
        taught = teach(tx, actor, fields, origin, occasion)
        if replaces:
            taught = in_place_of(tx, actor, taught, replaces)
        taught = share_taught(tx, actor, taught, audience, typed)
        return replace(taught, lesson=handed_out(tx, actor, taught.lesson)).on_prompt(trigger, occasion)
