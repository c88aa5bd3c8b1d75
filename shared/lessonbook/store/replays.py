"""Queries on replays. Each is its user's own, since it may hold their prompts."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, Row, func, select

from lessonbook.records.actors import Actor
from lessonbook.records.lessons import Cue, Lesson
from lessonbook.records.replays import Replay, Trial
from lessonbook.store.lessons import lesson_from_row, shared_with, written_by
from lessonbook.store.tables import LESSONS, REPLAYS, USES


def _replay_from_row(row: Mapping[Any, Any]) -> Replay:
    trials = tuple(Trial(**trial) for trial in row["trials"])
    return Replay(row["lesson_id"], row["model"], trials, row["judge"], row["at"], row["checksum"])


def replays_of(connection: Connection, user: str, **wanted: str) -> list[Replay]:
    """The latest runs, ended or not. `wanted` may name a `lesson_id` and a `model`."""
    return [_replay_from_row(row._mapping) for row in _replay_rows(connection, user, **wanted)]


def _replay_rows(connection: Connection, user: str, **wanted: str) -> Sequence[Row[Any]]:
    return connection.execute(select(REPLAYS).filter_by(user_id=user, **wanted)).all()


def _standing_replay(row: Row[Any]) -> Replay:
    latest = _replay_from_row(row._mapping)
    return _replay_from_row(row.earlier) if row.earlier and latest.calls_left else latest


def standing_replays(connection: Connection, user: str) -> list[Replay]:
    """Until a run has ended, the answers of the one before stand."""
    return list(map(_standing_replay, _replay_rows(connection, user)))


def put_replays(connection: Connection, user: str, replays: Sequence[Replay]) -> None:
    for replay in replays:
        key = {"lesson_id": replay.lesson_id, "model": replay.model}
        before = map(_standing_replay, _replay_rows(connection, user, **key))
        kept = (one for one in before if one.checksum == replay.checksum and one.at != replay.at and one.has_answers)
        earlier = next(kept, None)
        connection.execute(REPLAYS.delete().filter_by(user_id=user, **key))
        connection.execute(
            REPLAYS.insert(), {**asdict(replay), "user_id": user, "earlier": asdict(earlier) if earlier else {}}
        )


def update_trials(connection: Connection, user: str, replay: Replay) -> bool:
    """False if the replay has gone meanwhile, with its lesson or with a prompt that it quotes."""
    row = REPLAYS.update().filter_by(user_id=user, lesson_id=replay.lesson_id, model=replay.model)
    return bool(connection.execute(row, {"trials": asdict(replay)["trials"]}).rowcount)


def drop_replays_quoting(connection: Connection, cues: Sequence[Cue]) -> None:
    """Those that may hold one of these prompts."""
    for user, lesson_id in {(cue.user, cue.lesson_id) for cue in cues if cue.kind == "trigger"}:
        connection.execute(REPLAYS.delete().filter_by(user_id=user, lesson_id=lesson_id))


def lessons_to_replay(connection: Connection, actor: Actor, tried: bool = False) -> list[Lesson]:
    """The active ones that the actor receives, and for an admin all that are shared. The most used come first.

    With `tried`, only those of which the actor has a replay.
    """
    query = select(LESSONS).outerjoin(USES, USES.c.lesson_id == LESSONS.c.id)
    query = query.where(LESSONS.c.status == "active", shared_with(actor) | written_by(actor))
    if tried:
        query = query.where(LESSONS.c.id.in_(select(REPLAYS.c.lesson_id).filter_by(user_id=actor.account)))
    order = func.coalesce(USES.c.uses, 0).desc(), LESSONS.c.created_at, LESSONS.c.id
    return [lesson_from_row(row) for row in connection.execute(query.order_by(*order))]
