"""One replaceable rating per person and reply, and all that follows from it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import get_args

from sqlalchemy import bindparam, select

from lessonbook.errors import InvalidInputError
from lessonbook.learning.known_issues import failure_in
from lessonbook.learning.lift import trial_arm
from lessonbook.learning.pausing import mute_as_wrong, review_lesson, unmute_unless_wrong
from lessonbook.learning.replies import THIS_RATING, UPDATE_REPLY, get_rating, get_reply
from lessonbook.learning.totals import (
    add_to_totals,
    adopt_half_life,
    judged_lessons,
    refresh_evidence,
    take_from_totals,
)
from lessonbook.records.actors import actor_for
from lessonbook.records.lessons import CueKind, Lesson
from lessonbook.records.ratings import REASONS, Rated, Rating, Reply, Verdict
from lessonbook.settings import Settings
from lessonbook.store.cues import add_cue, drop_reach_cues
from lessonbook.store.database import Connection
from lessonbook.store.lessons import get_lessons
from lessonbook.store.rating_tables import RATINGS
from lessonbook.store.schema import CUES
from lessonbook.store.signs import add_sign, drop_sign

_CUES_OF_RATING = select(CUES).where(
    CUES.c.user_id == bindparam("user"), CUES.c.reply_id == bindparam("reply"), CUES.c.kind != "trigger"
)


def rate(
    connection: Connection,
    settings: Settings,
    now: float,
    reply_id: str,
    user: str,
    up: bool,
    *,
    reason: str | None = None,
    verdicts: Mapping[str, Verdict] | None = None,
    prompt: str = "",
    chat_id: str = "",
    feedback_id: str = "",
) -> Rated:
    """Store a rating in place of this person's earlier one. What is left out carries over if the thumb is the same.

    `prompt` must be clipped and redacted already. Only a reply that this person got is credited.
    """
    if not isinstance(up, bool):
        raise InvalidInputError(f"A rating must be True or False, not {up!r}.")
    if not isinstance(verdicts, Mapping | None):
        raise InvalidInputError(f"Verdicts must be a mapping from lesson ids, not {type(verdicts).__name__}.")
    for verdict in (verdicts or {}).values():
        if verdict not in get_args(Verdict):
            raise InvalidInputError(f"A verdict must be one of {', '.join(get_args(Verdict))}, not {verdict!r}.")
    reply, earlier = get_reply(connection, reply_id, user), get_rating(connection, reply_id, user)
    kept = earlier if earlier and earlier.up == up else Rating(reply_id, user, up, at=now)
    reason = kept.reason if reason is None else reason
    seen = [given.lesson_id for given in reply.given if not given.withheld] if reply else []
    lessons = get_lessons(connection, seen)
    arm = trial_arm(settings, reply, lessons.values()) if reply else ""
    rating = replace(
        kept,
        reason="" if up or not reason else reason if reason in REASONS else "other",
        verdicts={
            name: said for name, said in (kept.verdicts if verdicts is None else verdicts).items() if name in seen
        },
        chat_id=(reply.chat_id if reply else "") or chat_id or kept.chat_id,
        feedback_id=feedback_id or kept.feedback_id,
        counted=reply is not None,
        arm=earlier.arm if earlier and earlier.counted else arm,
    )
    if reply is None:
        _put_rating(connection, reply_id, user, rating)
        return Rated(False, None)
    # A clone keeps its replies' ids. The prompt is filed under the chat that it was read in, and goes with that one.
    _teach_reach(connection, replace(rating, chat_id=chat_id or rating.chat_id), earlier, reply, lessons, prompt)
    if rating == earlier:
        return Rated(True, reply)
    return Rated(True, reply, _replace_rating(connection, settings, now, reply, lessons, earlier, rating))


def unrate(connection: Connection, settings: Settings, now: float, reply_id: str, user: str) -> bool:
    """Remove a rating and undo what it did. False if there was none."""
    earlier = get_rating(connection, reply_id, user)
    if earlier is None:
        return False
    if earlier.counted and (reply := get_reply(connection, reply_id, user)):
        drop_reach_cues(connection, user, reply_id)
        lessons = get_lessons(connection, [given.lesson_id for given in reply.given])
        _replace_rating(connection, settings, now, reply, lessons, earlier, None)
    else:
        _put_rating(connection, reply_id, user, None)
    return True


def unrate_feedback(
    connection: Connection, settings: Settings, now: float, *, feedback_id: str | None = None, user: str | None = None
) -> int:
    """Remove the ratings that came from the host's own thumbs: one by its id, all of one user's, or all."""
    query = select(RATINGS.c.reply_id, RATINGS.c.user_id).where(RATINGS.c.feedback_id != "")
    if feedback_id is not None:
        query = query.where(RATINGS.c.feedback_id == feedback_id)
    if user is not None:
        query = query.where(RATINGS.c.user_id == user)
    return sum(unrate(connection, settings, now, *key) for key in connection.execute(query).all())


def _put_rating(connection: Connection, reply_id: str, user: str, rating: Rating | None) -> None:
    connection.execute(RATINGS.delete().where(THIS_RATING), {"reply": reply_id, "user": user})
    if rating:
        fields = {name: value for name, value in vars(rating).items() if name != "user"}
        connection.execute(RATINGS.insert(), {**fields, "user_id": user})


def _called_wrong(rating: Rating | None) -> set[str]:
    return {name for name, verdict in rating.verdicts.items() if verdict == "wrong"} if rating else set()


def _replace_rating(
    connection: Connection,
    settings: Settings,
    now: float,
    reply: Reply,
    lessons: Mapping[str, Lesson],
    earlier: Rating | None,
    rating: Rating | None,
) -> tuple[Lesson, ...]:
    """Go from one state of a reply's rating to another, and return the lessons that this paused."""
    adopt_half_life(connection, settings)
    half_life, user, sign_id = settings.half_life_days, reply.user, f"rating:{reply.id}"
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
            add_sign(connection, sign_id, user, reply.model, reply.domain, reply.at, kind, "reporters")
        # Only a new verdict acts, so that a repeated one does not undo an unmute.
        wrong = (_called_wrong(rating) - _called_wrong(earlier)) & after.keys()
        objections = {name for name in wrong if actor_for(user).wrote(lessons[name])}
        muted = {name for name in wrong - objections if mute_as_wrong(connection, name, user)}
        muted |= _called_wrong(rating).intersection(earlier.muted if earlier else ())
        rating = replace(rating, muted=tuple(sorted(muted)))
    _put_rating(connection, reply.id, user, rating)
    connection.execute(UPDATE_REPLY, {"reply": reply.id, "user": user, "rated": rating is not None})
    refresh_evidence(connection, half_life, before | after)
    withdrawn = _called_wrong(earlier) - _called_wrong(rating)
    for name in withdrawn.intersection(earlier.muted if earlier else ()):
        unmute_unless_wrong(connection, name, user)
    paused = []
    for name in before | after:
        relieved = before.get(name) is False and (after.get(name) is not False or name in withdrawn)
        if relieved or after.get(name) is False:
            objects = name in objections
            paused.append(
                review_lesson(connection, settings, now, lessons[name], author_objects=objects, relieved=relieved)
            )
    return tuple(lesson for lesson in paused if lesson)


def _teach_reach(
    connection: Connection,
    rating: Rating,
    earlier: Rating | None,
    reply: Reply,
    lessons: Mapping[str, Lesson],
    prompt: str,
) -> None:
    """Tie the prompt to the lessons that it was rated up with, and against those that did not apply."""
    wanted: dict[str, CueKind] = {}
    for name in judged_lessons(reply, {name: lesson.judged_since for name, lesson in lessons.items()}):
        if rating.verdicts.get(name) == "did_not_apply":
            wanted[name] = "narrow"
        elif rating.up and name not in rating.verdicts and not lessons[name].always:
            wanted[name] = "widen"
    known = connection.execute(_CUES_OF_RATING, {"user": rating.user, "reply": reply.id}).all() if earlier else []
    if known:
        if wanted == {cue.lesson_id: cue.kind for cue in known}:
            return
        prompt = prompt or known[0].text
        drop_reach_cues(connection, rating.user, reply.id)
    for name, kind in wanted.items() if prompt else ():
        add_cue(connection, name, rating.user, kind, prompt, rating.chat_id, reply.id)
