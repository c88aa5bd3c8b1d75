"""Reads what the cached totals say about lessons and models."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import bindparam, select

from lessonbook.learning.replies import outdate_replies
from lessonbook.learning.totals import counted_half_life, rebuild_totals
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Lesson
from lessonbook.settings import Settings
from lessonbook.store.database import Connection
from lessonbook.store.rating_tables import EVIDENCE, USES
from lessonbook.store.tallies import fading

_EVIDENCE_BY_LESSON = (
    select(USES, *EVIDENCE.c[1:])
    .outerjoin(EVIDENCE, EVIDENCE.c.lesson_id == USES.c.lesson_id)
    .where(USES.c.lesson_id.in_(bindparam("ids", expanding=True)))
)


def with_evidence(connection: Connection, settings: Settings, now: float, lessons: Sequence[Lesson]) -> list[Lesson]:
    """The same lessons with their confidence, uses, ups and downs."""
    batches = in_batches([lesson.id for lesson in lessons])
    rows = {row[0]: row for batch in batches for row in connection.execute(_EVIDENCE_BY_LESSON, {"ids": batch})}
    filled = []
    for lesson in lessons:
        row = rows.get(lesson.id)
        confidence, ups, downs = UNRATED_CONFIDENCE, 0, 0
        if row and row.as_of is not None:
            ups, downs = row.ups, row.downs
            up = row.shared_up_weight if lesson.shared else row.up_weight
            down = row.shared_down_weight if lesson.shared else row.down_weight
            kept = fading(now - row.as_of, settings.half_life_days)
            confidence = confidence_of(up * kept, down * kept)
        filled.append(replace(lesson, confidence=confidence, uses=row.uses if row else 0, ups=ups, downs=downs))
    return filled


def latest_votes(connection: Connection, lesson_id: str, limit: int) -> list[tuple[Vote, Reply]]:
    """A lesson's votes, newest first, each with the reply that was rated."""
    same = (REPLIES.c.id == VOTES.c.reply_id) & (REPLIES.c.user_id == VOTES.c.user_id)
    query = select(REPLIES, VOTES.c.up, VOTES.c.wrong).join(VOTES, same).where(VOTES.c.lesson_id == lesson_id)
    rows = connection.execute(query.order_by(VOTES.c.at.desc()).limit(limit))
    return [(Vote(row.user_id, row.id, lesson_id, row.at, row.up, row.wrong), reply_from_row(row)) for row in rows]


def model_records(connection: Connection, settings: Settings, now: float) -> dict[str, ModelRecord]:
    """Each rated model's tallies by domain, faded to now."""
    found: dict[str, dict[str, list[Tally]]] = defaultdict(lambda: defaultdict(list))
    query = select(TALLIES).where(TALLIES.c.topic.startswith(DOMAIN_TOPIC), TALLIES.c.model != "")
    for row in connection.execute(query):
        tally = Tally(*row[3:]).faded(now, settings.half_life_days)
        found[row.model][row.topic.removeprefix(DOMAIN_TOPIC)].append(tally)
    return {model: {name: summed_tallies(found[model][name]) for name in found[model]} for model in sorted(found)}
