"""The link from a newer lesson to an older one that it may contradict, and what becomes of the older.

Until a person decides, the two go into chats together. A lesson that is replaced for all its readers is paused.
"""

from collections.abc import Collection
from dataclasses import replace

from lessonbook.app.context import Context, Transaction
from lessonbook.app.lessons.describing import handed_out
from lessonbook.app.lessons.revising import revise
from lessonbook.app.lessons.saving import same_lesson
from lessonbook.app.sharing.access import lesson_to, may_change, may_relink, may_see, role_of
from lessonbook.app.sharing.proposals import drop_proposal_of, waiting_proposal
from lessonbook.errors import InvalidInputError, NotAllowedError
from lessonbook.matching.typed_words import leans_on_chat
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import NOBODY, Lesson, Occasion, Relation, with_status
from lessonbook.records.scope import covers, has_expired, same_project
from lessonbook.records.text import text_key
from lessonbook.records.wording import with_model_details
from lessonbook.store.cues import add_cue, get_cues, set_muted
from lessonbook.store.lessons import get_lesson, get_lessons, lessons_linked_to, lessons_taught_on, save_lesson
from lessonbook.store.pairs import pairs_of, save_pair
from lessonbook.store.replies import get_reply


def set_link(tx: Transaction, lesson: Lesson, older_id: str | None, relation: Relation = "") -> Lesson:
    """Two lessons never point at each other. A waiting proposal counts as changed, since Review shows the link."""
    older = get_lesson(tx.connection, older_id) if older_id else None
    linked = replace(lesson, older_id=older_id, relation=relation if older_id else "")
    if linked == lesson or (older and older.older_id == lesson.id):
        return lesson
    save_lesson(tx.connection, linked)
    if proposal := waiting_proposal(tx, lesson):
        save_lesson(tx.connection, replace(proposal, updated_at=tx.now))
    return linked


def older_in_use(tx: Transaction, actor: Actor, lesson: Lesson) -> Lesson | None:
    older = get_lesson(tx.connection, lesson.older_id) if lesson.older_id else None
    return older if older and older.status == "active" and may_see(actor, older) else None


def link_to_same_question(
    tx: Transaction, actor: Actor, lesson: Lesson, occasion: Occasion, beside_the_point: Collection[str] = ()
) -> Lesson:
    """Needs no model: to the latest lesson that was taught on this prompt, or else the best match of its reply."""
    reply = get_reply(tx.connection, occasion.reply_id, actor.account) if occasion.reply_id else None
    given = sorted(reply.given if reply else (), key=lambda one: -one.relevance)
    had = [one.lesson_id for one in given if one.placement == "match" and not one.withheld]
    carried = {one.lesson_id for one in given if one.relevance < tx.settings.min_relevance}  # from earlier turns
    rows = get_lessons(tx.connection, had)
    same_prompt = lessons_taught_on(tx.connection, actor.account, occasion.prompt) if occasion.prompt else []
    others = [
        one
        for one in (*reversed(same_prompt), *(rows[name] for name in had if name in rows))
        if one.status == "active" and actor.receives(one) and one.id not in (lesson.id, *beside_the_point)
        if not one.always and not has_expired(one, tx.now)
        if not (one.project and lesson.project) or same_project(one.project, lesson.project)
    ]
    overridden = {
        newer.replaces
        for one in others
        for newer in lessons_linked_to(tx.connection, one.id)
        if newer.status == "active" and actor.wrote(newer)
    }
    others = [one for one in others if one.id not in overridden]
    # "No, it's 45" says nothing by itself, and so answers the lesson that the reply had.
    answers = leans_on_chat(lesson.text)
    related = [one for one in others if one in same_prompt or one.id not in carried or answers]
    return set_link(tx, lesson, related[0].id, "conflict" if answers else "same_question") if related else lesson


def _take_over(tx: Transaction, lesson: Lesson, older: Lesson) -> Lesson:
    """So that it is found wherever the older one was. Nobody's words get a new reader."""
    same_readers = lesson.audience == older.audience
    users = None if lesson.shared else {NOBODY, lesson.user or NOBODY}
    for cue in get_cues(tx.connection, [older.id], users, "trigger").get(older.id, ()):
        if cue.user != NOBODY or (cue.public and same_readers):
            add_cue(tx.connection, lesson.id, cue.user, cue.kind, cue.text, cue.chat_id)
    if not same_readers or lesson.examples or lesson.always:
        return lesson
    filled = with_model_details(lesson, older.when * leans_on_chat(lesson.text), older.examples, older.near_misses)
    return lesson if filled == lesson else revise(tx, "model", lesson, filled, "examples written")


def _pass_on_rivals(tx: Transaction, lesson: Lesson, older: Lesson) -> None:
    """Other corrections of the older lesson now stand against the one that has replaced it."""
    for rival in lessons_linked_to(tx.connection, older.id):
        if rival.id != lesson.id and rival.status == "active" and text_key(rival.text) != text_key(lesson.text):
            outdated = rival.replaces and rival.taught_at < lesson.taught_at
            set_link(tx, rival, lesson.id, "conflict" if outdated else rival.relation)


def replace_older(tx: Transaction, actor: Actor, lesson: Lesson, older: Lesson) -> Lesson:
    """For as many readers as the actor may decide for, and the newer lesson reaches."""
    if older.status not in ("active", "paused"):
        raise InvalidInputError(f"The lesson to replace is {'a ' * (older.status == 'draft')}{older.status}.")
    if older.older_id == lesson.id and may_relink(tx, actor, older) and may_relink(tx, actor, lesson):
        older = set_link(tx, older, None)
    if older.older_id == lesson.id or not may_relink(tx, actor, lesson):
        set_muted(tx.connection, actor.account, older.id, True)  # All that can be done for this user alone.
        return lesson
    if not may_change(actor, older) or (older.shared and not lesson.shared):
        if lesson.replaces not in (None, older.id) and actor.person:  # A lesson has one link.
            set_muted(tx.connection, actor.person, older.id, True)
            return lesson
        return set_link(tx, lesson, older.id, "overrides")
    if lesson.status != "active" or not covers(lesson, older):
        return set_link(tx, lesson, older.id, "replaces")
    if older.reason != "replaced":
        drop_proposal_of(tx, older, role_of(actor, older))
        older = revise(tx, actor, older, with_status(older, "paused", "replaced"), "replaced")
        lesson = _take_over(tx, lesson, older)
        _pass_on_rivals(tx, lesson, older)
        save_pair(tx.connection, lesson.id, older.id, "replaced")
    if (eldest := older_in_use(tx, actor, older)) and eldest.id != lesson.id:
        return set_link(tx, lesson, eldest.id, older.relation)
    return set_link(tx, lesson, older.id, "replaces")


def keep_both(tx: Transaction, lesson: Lesson, other: Lesson) -> Lesson:
    """No model raises the question again, until one of the two is reworded."""
    save_pair(tx.connection, lesson.id, other.id, "kept")
    if other.older_id == lesson.id and not other.replaces:
        set_link(tx, other, None)
    return set_link(tx, lesson, None) if lesson.older_id == other.id else lesson


def decide_link(tx: Transaction, actor: Actor, lesson: Lesson, replacing: bool) -> Lesson:
    older = older_in_use(tx, actor, lesson)
    if older is None:
        raise InvalidInputError("This lesson is not linked to an older one that is in use.")
    return replace_older(tx, actor, lesson, older) if replacing else keep_both(tx, lesson, older)


def may_decide_link(tx: Transaction, actor: Actor, lesson: Lesson, older: Lesson | None) -> bool:
    """A reviewer does not decide against another audience's lesson, unless for their own chats."""
    return may_relink(tx, actor, lesson) and (older is None or actor.wrote(lesson) or may_change(actor, older))


def settle_conflict(context: Context, actor: Actor, lesson_id: str, replacing: bool) -> Lesson:
    """Replace the older lesson that this one is linked to, or keep both."""
    with context.writing() as tx:
        lesson = lesson_to("settle", tx, actor, lesson_id)
        if not may_decide_link(tx, actor, lesson, older_in_use(tx, actor, lesson)):
            raise NotAllowedError("This lesson is shared, so a reviewer decides whether it replaces another.")
        return handed_out(tx, actor, decide_link(tx, actor, lesson, replacing))


def reopen_links(tx: Transaction, restored: Lesson) -> None:
    """A replaced lesson is back in use, so the question is open again."""
    direct = [one for one in lessons_linked_to(tx.connection, restored.id) if one.relation == "replaces"]
    # Its replacement has taken over its own link, if it had one.
    beside = lessons_linked_to(tx.connection, restored.older_id) if restored.older_id and not direct else []
    heirs = [one for one in beside if one.audience == restored.audience and one.taught_at > restored.taught_at]
    for newer in direct or [one for one in heirs if one.shared or one.user == restored.user]:
        set_link(tx, newer, restored.id, "conflict")


def undo_replacement(tx: Transaction, actor: Actor, withdrawn: Lesson) -> None:
    """Put back in use the lessons that this one paused, so that their readers are not left with neither."""
    pairs = pairs_of(tx.connection, [withdrawn.id]).get(withdrawn.id, {})
    paired = [name for name, finding in pairs.items() if finding == "replaced"]
    for older in get_lessons(tx.connection, [*paired, withdrawn.replaces or ""]).values():
        # What was shared stood in for a lesson that was in use, whose return needs no new approval.
        allowed = may_change(actor, older) or withdrawn.shared
        if older.reason == "replaced" and withdrawn.reason != "replaced" and allowed and not same_lesson(tx, older):
            revise(tx, actor if may_change(actor, older) else "", older, with_status(older, "active"), "restored")


def bridge_links(tx: Transaction, deleted: Lesson) -> None:
    """Of three lessons on one question, the last still goes with the first when the second is deleted."""
    for newer in lessons_linked_to(tx.connection, deleted.id) if deleted.older_id else ():
        if deleted.older_id != newer.id and not newer.replaces:
            set_link(tx, newer, deleted.older_id, "same_question")
