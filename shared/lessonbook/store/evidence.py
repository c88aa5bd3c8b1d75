"""What the cached totals say about lessons and models."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, bindparam, select

from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Lesson
from lessonbook.records.ratings import Reply, Vote
from lessonbook.scoring.confidence import UNRATED_CONFIDENCE, confidence_of
from lessonbook.scoring.rating_totals import RatingTotal, TotalsByRater, fading, summed_totals
from lessonbook.scoring.trust import ModelRecord
from lessonbook.scoring.votes import reined_in
from lessonbook.settings import Settings
from lessonbook.store.rating_totals import totals_by_lesson
from lessonbook.store.replies import reply_from_row
from lessonbook.store.tables import EVIDENCE, MODEL_TOTALS, REPLIES, USES, VOTES

_EVIDENCE_BY_LESSON = (
    select(USES, *EVIDENCE.c[1:])
    .outerjoin(EVIDENCE, EVIDENCE.c.lesson_id == USES.c.lesson_id)
    .where(USES.c.lesson_id.in_(bindparam("ids", expanding=True)))
)
_DROP_EVIDENCE = EVIDENCE.delete().where(EVIDENCE.c.lesson_id.in_(bindparam("ids", expanding=True)))


def _summed_evidence(totals: TotalsByRater, half_life: float) -> dict[str, float]:
    latest = max(thumbs.as_of for thumbs in totals.values())
    faded = {key: thumbs.faded(latest, half_life) for key, thumbs in totals.items()}
    total, shared = summed_totals(faded.values()), summed_totals(reined_in(faded).values())
    return {**total._asdict(), "shared_up_weight": shared.up_weight, "shared_down_weight": shared.down_weight}


def refresh_evidence(connection: Connection, half_life: float, lesson_ids: Collection[str]) -> None:
    """Add up each lesson's totals into its one row. A lesson that nobody has rated has none."""
    for batch in in_batches(list(lesson_ids)):
        totals = totals_by_lesson(connection, batch)
        connection.execute(_DROP_EVIDENCE, {"ids": batch})
        if rows := [{"lesson_id": name, **_summed_evidence(found, half_life)} for name, found in totals.items()]:
            connection.execute(EVIDENCE.insert(), rows)


def _with_fields(lesson: Lesson, **fields: float) -> Lesson:
    """As `dataclasses.replace`, which takes five times as long on a frozen class of this size."""
    copy = object.__new__(Lesson)
    vars(copy).update(vars(lesson), **fields)
    return copy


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
        filled.append(_with_fields(lesson, confidence=confidence, uses=row.uses if row else 0, ups=ups, downs=downs))
    return filled


def latest_votes(connection: Connection, lesson_id: str, limit: int) -> list[tuple[Vote, Reply]]:
    """A lesson's votes, newest first, each with the reply that was rated."""
    same = (REPLIES.c.id == VOTES.c.reply_id) & (REPLIES.c.user_id == VOTES.c.user_id)
    query = select(REPLIES, VOTES.c.up, VOTES.c.wrong).join(VOTES, same).where(VOTES.c.lesson_id == lesson_id)
    rows = connection.execute(query.order_by(VOTES.c.at.desc()).limit(limit))
    return [(Vote(row.user_id, row.id, lesson_id, row.at, row.up, row.wrong), reply_from_row(row)) for row in rows]


def model_records(connection: Connection, settings: Settings, now: float) -> dict[str, ModelRecord]:
    """Each rated model's totals by domain, faded to now."""
    records: dict[str, ModelRecord] = defaultdict(dict)
    for row in connection.execute(select(MODEL_TOTALS)):
        records[row.model][row.domain] = RatingTotal(*row[2:]).faded(now, settings.half_life_days)
    return {model: records[model] for model in sorted(records) if model}
