"""The record of what each reply was given."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, TextClause, bindparam, false, func, select

from lessonbook.records.ratings import Given, Reply, background_lesson
from lessonbook.store.tables import REPLIES

_LATEST_REPLIES = 1_000
# Both databases spell these alike, where SQLAlchemy's constructs are one per dialect.
_INSERT_REPLY = TextClause(
    "INSERT INTO lessonbook_replies (id, user_id, model, domain, chat_id, at, given, background, rated)"
    " VALUES (:id, :user, :model, :domain, :chat_id, :at, :given, :background, FALSE) ON CONFLICT DO NOTHING"
).execution_options(preserve_rowcount=True)
_COUNT_USE = TextClause(
    "INSERT INTO lessonbook_uses (lesson_id, uses) VALUES (:lesson, 1)"
    " ON CONFLICT (lesson_id) DO UPDATE SET uses = lessonbook_uses.uses + 1"
)
_THIS_REPLY = (REPLIES.c.id == bindparam("reply")) & (REPLIES.c.user_id == bindparam("user"))
_REPLY_OF_USER = select(REPLIES).where(_THIS_REPLY)
_UPDATE_REPLY = REPLIES.update().where(_THIS_REPLY)


def given_as_json(given: tuple[Given, ...]) -> str:
    return json.dumps(
        [[g.lesson_id, float(g.relevance), g.basis, g.withheld, g.outdated] for g in given if g.placement == "match"]
    )


def _background_as_json(reply: Reply) -> str:
    ids = {place: [one.lesson_id for one in reply.given if one.placement == place] for place in ("earlier", "book")}
    return json.dumps({place: listed for place, listed in {**ids, "left_out": reply.left_out}.items() if listed})


def given_from_json(stored: str) -> tuple[Given, ...]:
    return tuple(Given(*fields) for fields in json.loads(stored))


def reply_from_row(row: Row[Any]) -> Reply:
    given = given_from_json(row.given)
    matched = {one.lesson_id for one in given}
    places = json.loads(row.background)
    left_out = tuple(name for name in places.pop("left_out", ()) if name not in matched)
    given += tuple(background_lesson(name, place) for place in places for name in places[place] if name not in matched)
    return Reply(row.id, row.user_id, row.model, row.domain, row.chat_id, row.at, given, left_out)


def record_reply(connection: Connection, reply: Reply) -> None:
    """A continued reply comes again with the same id. It gains any new lessons, unless it has been rated."""
    new = tuple(given for given in reply.given if given.placement == "match")
    stored = {"given": given_as_json(new), "background": _background_as_json(reply)}
    if not connection.execute(_INSERT_REPLY, {**vars(reply), **stored}).rowcount:
        key = {"reply": reply.id, "user": reply.user}
        row = connection.execute(_REPLY_OF_USER, key).one()
        known = given_from_json(row.given)
        new = tuple(given for given in new if not row.rated and all(given.lesson_id != k.lesson_id for k in known))
        if new:
            connection.execute(_UPDATE_REPLY, {**key, "given": given_as_json(known + new)})
    if used := [{"lesson": given.lesson_id} for given in new if not given.withheld]:
        connection.execute(_COUNT_USE, used)


def get_reply(connection: Connection, reply_id: str, user: str | None) -> Reply | None:
    """With no `user`, the first reply that had this id, whoever got it."""
    if user is None:
        row = connection.execute(select(REPLIES).where(REPLIES.c.id == reply_id).order_by(REPLIES.c.at)).first()
    else:
        row = connection.execute(_REPLY_OF_USER, {"reply": reply_id, "user": user}).first()
    return reply_from_row(row) if row else None


def outdate_replies(connection: Connection, lesson_id: str, at: float) -> None:
    """Mark the replies so far that had this lesson and are dated `at` or later, since their time passes them as new."""
    dated = REPLIES.c.rated.in_([False, True]), REPLIES.c.at >= at
    had_it = REPLIES.c.given.contains(json.dumps(lesson_id), autoescape=True)
    for row in connection.execute(select(REPLIES).where(*dated, had_it)).all():
        before = given_from_json(row.given)
        after = tuple(replace(given, outdated=True) if given.lesson_id == lesson_id else given for given in before)
        if after != before:
            connection.execute(_UPDATE_REPLY, {"reply": row.id, "user": row.user_id, "given": given_as_json(after)})


def mark_rated(connection: Connection, keys: Sequence[tuple[str, str]], rated: bool = True) -> None:
    """`keys` are replies' ids with their users. A rated reply does not expire."""
    connection.execute(_UPDATE_REPLY, [{"reply": reply_id, "user": user, "rated": rated} for reply_id, user in keys])


def unrated_per_rating(connection: Connection, lesson_id: str, users: Collection[str], since: float) -> float:
    """Of these users' replies that had the lesson as a match, how many got no thumb for each that got one."""
    theirs = REPLIES.c.at >= since, REPLIES.c.user_id.in_(users)
    had_it = REPLIES.c.given.contains(json.dumps(lesson_id), autoescape=True)
    unrated, rated = (
        connection.scalar(select(func.count()).where(REPLIES.c.rated == state, *theirs, had_it)) or 0
        for state in (False, True)
    )
    return unrated / max(rated, 1)


def models_chatted_with(connection: Connection, user: str | None) -> Sequence[str]:
    """In that user's latest replies or, with no user, in anyone's."""
    whose = REPLIES.c.rated == false() if user is None else REPLIES.c.user_id == user
    latest = select(REPLIES.c.model).where(whose).order_by(REPLIES.c.at.desc()).limit(_LATEST_REPLIES).subquery()
    return connection.scalars(select(latest.c.model).distinct()).all()
