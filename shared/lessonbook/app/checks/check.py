"""Checking a reply against its lessons, and its user's word on what was found."""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from lessonbook.app.checks.violations import mark_for_stress
from lessonbook.app.context import Context, Transaction
from lessonbook.app.jobs.model_calls import OutOfCallsError, day_of, share_to_check
from lessonbook.errors import ModelError, NotFoundError
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import Lesson
from lessonbook.records.models import AskModel
from lessonbook.records.ratings import Reply
from lessonbook.records.verdicts import HABIT_REPLIES, Answered, Check, Finding
from lessonbook.scoring.votes import judged_lessons
from lessonbook.store.chat_states import states_of_note
from lessonbook.store.checks import checks_of, habits_among, latest_checks, put_check
from lessonbook.store.lessons import get_lessons
from lessonbook.store.replies import get_reply
from lessonbook.store.task_models import model_calls_on
from lessonbook.tasks.checking import MAX_CHECKED_LESSONS, check_lessons

# Once a model has followed a lesson so often in a row, each further time halves the chance of a check, down to a floor.
_FOLLOWED_BEFORE_SAMPLING = 2
_LEAST_CHANCE_OF_CHECK = 1 / 8


@dataclass(frozen=True)
class Flagged:
    """The lessons that a reply seems to break."""

    reply: Reply
    lessons: Sequence[Lesson]
    again: bool  # this model's earlier answer to the same turn broke them all too


def _lot_of(name: str) -> float:
    return zlib.crc32(name.encode()) / 2**32


def _as_given(tx: Transaction, reply: Reply) -> dict[str, Lesson]:
    """The lessons that are in use, and still as the reply had them."""
    found = get_lessons(tx.connection, [given.lesson_id for given in reply.given])
    in_use = {name: lesson.judged_since for name, lesson in found.items() if lesson.status == "active"}
    return {name: found[name] for name in judged_lessons(reply, in_use)}


def _checkable_lessons(tx: Transaction, actor: Actor, reply: Reply) -> list[Lesson]:
    """Its matches first, and `always` lessons by lot if not all fit."""
    lessons = _as_given(tx, reply)
    # The model was told that the newer of two conflicting lessons wins.
    outdone = {lesson.older_id for lesson in lessons.values() if lesson.relation != "same_question"}
    ids = [one.lesson_id for one in reply.given if one.placement == "match" and one.lesson_id not in outdone]
    chosen = [lessons[name] for name in ids if name in lessons and actor.receives(lessons[name])]
    chosen.sort(key=lambda lesson: lesson.always and 1 + _lot_of(reply.id + lesson.id))
    return chosen[:MAX_CHECKED_LESSONS]


def _chance_of_check(tx: Transaction, model: str, lesson: Lesson) -> float:
    """A habit is always checked, since only checks end it. A reply that the lesson had no bearing on counts half."""
    if habits_among(tx.connection, model, [lesson.id], tx.settings.known_issue_threshold):
        return 1
    unbroken = takewhile(lambda check: not check.flagged, latest_checks(tx.connection, model, lesson, HABIT_REPLIES))
    followed = sum(0.5 if check.finding == "not_relevant" else 1 for check in unbroken)
    return max(math.pow(0.5, max(followed - _FOLLOWED_BEFORE_SAMPLING, 0)), _LEAST_CHANCE_OF_CHECK)


def lessons_to_check(context: Context, actor: Actor, reply_id: str) -> tuple[Reply, list[Lesson]] | None:
    """None if the reply has none, or is not in the sample. Its least proven lesson decides that for all."""
    with context.reading() as tx:
        reply = get_reply(tx.connection, reply_id, actor.account)
        if reply is None or not (lessons := _checkable_lessons(tx, actor, reply)):
            return None
        spent = model_calls_on(tx.connection, day_of(tx.now))
        chance = max(_chance_of_check(tx, reply.model, lesson) for lesson in lessons)
        chance *= share_to_check(tx.settings.daily_model_calls, spent, actor.account)
    return (reply, lessons) if _lot_of(reply_id) < chance else None


def store_findings(tx: Transaction, reply: Reply, findings: Mapping[str, Finding]) -> list[Lesson]:
    """Returns the lessons that are flagged. One that has changed meanwhile is left out, and an overruling stays."""
    if get_reply(tx.connection, reply.id, reply.user) is None:  # Its user has been erased.
        return []
    lessons, earlier, flagged = _as_given(tx, reply), checks_of(tx.connection, reply), []
    for name in filter(lessons.__contains__, findings):
        overruled = name in earlier and earlier[name].overruled
        check = Check(reply.user, reply.id, name, reply.model, findings[name], reply.at, overruled)
        put_check(tx.connection, check, lessons[name])
        flagged += [lessons[name]] if check.flagged else []
    mark_for_stress(tx, reply)
    return flagged


def _broken_before(tx: Transaction, reply: Reply) -> set[str]:
    states = states_of_note(tx.connection, reply.chat_id, reply.id)
    turns = {state.turn_key for state in states if state.reply_id == reply.id}
    others = (one for one in states if one.turn_key in turns and one.model == reply.model and one.reply_id != reply.id)
    return {name for state in others for name in state.broken}


def check_chat_reply(
    context: Context, reply: Reply, lessons: Sequence[Lesson], answered: Answered, ask: AskModel
) -> Flagged | None:
    """A model that fails is "unsure"."""
    try:
        findings = check_lessons(answered, lessons, ask)
    except ModelError:
        findings = {lesson.id: "unsure" for lesson in lessons}
    except OutOfCallsError:
        return None
    with context.writing(durable=False) as tx:
        broken = store_findings(tx, reply, findings)
        return Flagged(reply, broken, {one.id for one in broken} <= _broken_before(tx, reply)) if broken else None


def overrule_checks(
    context: Context, actor: Actor, reply_id: str, lesson_ids: Sequence[str], fine: bool = True
) -> list[Check]:
    """Say that the reply did not break these lessons, or take that back. Returns all of its checks."""
    with context.writing() as tx:
        reply = get_reply(tx.connection, reply_id, actor.account)
        checks, lessons = checks_of(tx.connection, reply) if reply else {}, get_lessons(tx.connection, lesson_ids)
        broken = [name for name in lessons if name in checks and checks[name].finding == "broken"]
        if reply is None or not broken:
            raise NotFoundError("No check has found that this reply breaks that lesson.")
        for name in broken:
            checks[name] = replace(checks[name], overruled=fine)
            put_check(tx.connection, checks[name], lessons[name])
        mark_for_stress(tx, reply)
    return list(checks.values())
