"""One replaceable rating per person and reply, and all that follows from it."""

from collections.abc import Mapping
from dataclasses import replace

from lessonbook.app.checks.violations import follow_rating
from lessonbook.app.context import Transaction
from lessonbook.app.ratings.pausing import follow_ratings, mute_as_wrong, unmute_unless_wrong
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import CueKind, Lesson, Occasion
from lessonbook.records.ratings import REASONS, Rated, Rating, Reply, Sign, Verdict
from lessonbook.scoring.known_issues import failure_in
from lessonbook.scoring.lift import trial_arm
from lessonbook.scoring.votes import judged_lessons
from lessonbook.store.cues import add_cue, drop_rating_cues, rating_cues
from lessonbook.store.evidence import refresh_evidence
from lessonbook.store.lessons import get_lessons
from lessonbook.store.model_outcomes import add_sign, drop_sign
from lessonbook.store.ratings import get_rating, put_rating
from lessonbook.store.recounting import add_to_totals, prepare_totals, take_from_totals
from lessonbook.store.replies import get_reply, mark_rated


def rate(
    tx: Transaction,
    actor: Actor,
    occasion: Occasion,
    up: bool,
    *,
    reason: str | None = None,
    verdicts: Mapping[str, Verdict] | None = None,
    feedback_id: str = "",
    guessed: bool = False,
) -> Rated:
    """Store a rating in place of this person's earlier one. What is left out carries over if the thumb is the same.

    Only a reply that this person got is credited. Without a `feedback_id`, the rating no longer goes with the host's.
    """
    connection, reply_id, user = tx.connection, occasion.reply_id, actor.account
    reply, earlier = get_reply(connection, reply_id, user), get_rating(connection, reply_id, user)
    kept = earlier if earlier and earlier.up == up else Rating(reply_id, user, up, at=tx.now)
    reason = kept.reason if reason is None else reason
    seen = [given.lesson_id for given in reply.given if not given.withheld] if reply else []
    lessons = get_lessons(connection, seen)
    arm = trial_arm(tx.settings, reply, _matched(reply, lessons).values()) if reply else ""
    rating = replace(
        kept,
        reason="" if up or not reason else reason if reason in REASONS else "other",
        verdicts={
            name: said for name, said in (kept.verdicts if verdicts is None else verdicts).items() if name in seen
        },
        chat_id=(reply.chat_id if reply else "") or occasion.chat_id or kept.chat_id,
        feedback_id=feedback_id,
        guessed=guessed,
        counted=reply is not None,
        arm=earlier.arm if earlier and earlier.counted else arm,
    )
    if reply is None:
        put_rating(connection, reply_id, user, rating)
        return Rated(None)
    # A clone keeps its replies' ids. The prompt is filed under the chat that it was read in, and goes with that one.
    filed = replace(rating, chat_id=occasion.chat_id or rating.chat_id)
    _tie_prompt(tx, filed, earlier, reply, lessons, occasion.prompt)
    return Rated(reply, () if rating == earlier else _replace_rating(tx, actor, reply, lessons, earlier, rating))


def unrate(tx: Transaction, actor: Actor, reply_id: str) -> bool:
    """Remove a rating and undo what it did. False if there was none."""
    connection, user = tx.connection, actor.account
    earlier = get_rating(connection, reply_id, user)
    if earlier is None:
        return False
    if earlier.counted and (reply := get_reply(connection, reply_id, user)):
        drop_rating_cues(connection, user, reply_id)
        lessons = get_lessons(connection, [given.lesson_id for given in reply.given])
        _replace_rating(tx, actor, reply, lessons, earlier, None)
    else:
        put_rating(connection, reply_id, user, None)
    return True


def _matched(reply: Reply, lessons: Mapping[str, Lesson]) -> dict[str, Lesson]:
    """Those that were pointed out for the reply's subject."""
    ids = {given.lesson_id for given in reply.given if given.placement == "match"}
    return {name: lesson for name, lesson in lessons.items() if name in ids}


def _called_wrong(rating: Rating | None) -> set[str]:
    return {name for name, verdict in rating.verdicts.items() if verdict == "wrong"} if rating else set()


def _replace_rating(
    tx: Transaction,
    actor: Actor,
    reply: Reply,
    lessons: Mapping[str, Lesson],
    earlier: Rating | None,
    rating: Rating | None,
) -> tuple[Lesson, ...]:
    """Go from one state of a reply's rating to another, and return the lessons that this paused."""
    connection, user, sign_id = tx.connection, reply.user, f"rating:{reply.id}"
    half_life = prepare_totals(connection, tx.settings)
    before: dict[str, bool] = {}
    after: dict[str, bool] = {}
    if earlier and earlier.counted:
        before = take_from_totals(connection, half_life, earlier, reply)
        drop_sign(connection, sign_id, user)
    objections: set[str] = set()
    if rating:
        judged_since = {name: lesson.judged_since for name, lesson in lessons.items()}
        after = add_to_totals(connection, half_life, rating, reply, judged_since)
        if (kind := failure_in(rating)) or rating.up:
            add_sign(connection, sign_id, reply.model, reply.domain, reply.at, Sign(kind, "reporters", user))
        # Only a new verdict acts, so that a repeated one does not undo an unmute.
        wrong = (_called_wrong(rating) - _called_wrong(earlier)) & after.keys()
        objections = {name for name in wrong if actor.wrote(lessons[name])}
        # A script that names no user has nobody to mute it for. Its verdict counts against the lesson all the same.
        muted = {name for name in wrong - objections if actor.person and mute_as_wrong(tx, name, user)}
        muted |= _called_wrong(rating).intersection(earlier.muted if earlier else ())
        rating = replace(rating, muted=tuple(sorted(muted)))
    put_rating(connection, reply.id, user, rating)
    mark_rated(connection, [(reply.id, user)], rating is not None)
    follow_rating(tx, reply, earlier, rating)
    refresh_evidence(connection, half_life, before | after)
    withdrawn = _called_wrong(earlier) - _called_wrong(rating)
    for name in withdrawn.intersection(earlier.muted if earlier else ()):
        unmute_unless_wrong(tx, name, user)
    paused = []
    for name in before | after:
        relieved = before.get(name) is False and (after.get(name) is not False or name in withdrawn)
        if relieved or after.get(name) is False:
            paused.append(follow_ratings(tx, lessons[name], actor if name in objections else None, relieved=relieved))
    return tuple(lesson for lesson in paused if lesson)


def _tie_prompt(
    tx: Transaction, rating: Rating, earlier: Rating | None, reply: Reply, lessons: Mapping[str, Lesson], prompt: str
) -> None:
    """Tie the prompt to the lessons that it was rated up with, and against those that did not apply."""
    wanted: dict[str, CueKind] = {}
    matched = _matched(reply, lessons)
    for name in judged_lessons(reply, {name: lesson.judged_since for name, lesson in lessons.items()}):
        if rating.verdicts.get(name) == "did_not_apply":
            wanted[name] = "narrow"
        elif rating.up and name in matched and name not in rating.verdicts and not lessons[name].always:
            wanted[name] = "widen"
    if known := rating_cues(tx.connection, rating.user, reply.id) if earlier else []:
        if wanted == {cue.lesson_id: cue.kind for cue in known}:
            return
        prompt = prompt or known[0].text
        drop_rating_cues(tx.connection, rating.user, reply.id)
    for name, kind in wanted.items() if prompt else ():
        add_cue(tx.connection, name, rating.user, kind, prompt, rating.chat_id, reply.id)
