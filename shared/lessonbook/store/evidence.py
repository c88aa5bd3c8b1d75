"""Reads what the cached totals say about lessons and models."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, bindparam, select

from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Lesson
from lessonbook.records.ratings import Reply, Vote
from lessonbook.scoring.confidence import UNRATED_CONFIDENCE, confidence_of
from lessonbook.scoring.rating_totals import RatingTotal, fading, summed_totals
from lessonbook.scoring.trust import ModelRecord
from lessonbook.settings import Settings
from lessonbook.store.rating_totals import DOMAIN_TOPIC
from lessonbook.store.replies import reply_from_row
from lessonbook.store.tables import EVIDENCE, RATING_TOTALS, REPLIES, USES, VOTES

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
    """Each rated model's totals by domain, faded to now."""
    found: dict[str, dict[str, list[RatingTotal]]] = defaultdict(lambda: defaultdict(list))
    query = select(RATING_TOTALS).where(RATING_TOTALS.c.topic.startswith(DOMAIN_TOPIC), RATING_TOTALS.c.model != "")
    for row in connection.execute(query):
        thumbs = RatingTotal(*row[3:]).faded(now, settings.half_life_days)
        found[row.model][row.topic.removeprefix(DOMAIN_TOPIC)].append(thumbs)
    return {model: {name: summed_totals(found[model][name]) for name in found[model]} for model in sorted(found)}
