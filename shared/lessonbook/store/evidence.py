"""What the cached totals say about lessons and models."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, bindparam, select

from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Lesson
from lessonbook.records.ratings import Reply, Vote
from lessonbook.scoring.confidence import UNRATED_CONFIDENCE, confidence_of
from lessonbook.scoring.rating_totals import RatingTotal, TotalsByRater, fading, summed_totals
from lessonbook.scoring.trust import ModelRecord
from lessonbook.scoring.votes import reined_in
from lessonbook.settings import Settings
from lessonbook.store.backlog import add_to_backlog, backlog_of, clear_backlog
from lessonbook.store.rating_totals import popular_among, summed_by_model, totals_by_lesson
from lessonbook.store.replies import reply_from_row
from lessonbook.store.tables import EVIDENCE, MODEL_TOTALS, REPLIES, USES, VOTES

_EVIDENCE_BY_LESSON = (
    select(USES, *EVIDENCE.c[1:])
    .outerjoin(EVIDENCE, EVIDENCE.c.lesson_id == USES.c.lesson_id)
    .where(USES.c.lesson_id.in_(bindparam("ids", expanding=True)))
)
_DROP_EVIDENCE = EVIDENCE.delete().where(EVIDENCE.c.lesson_id.in_(bindparam("ids", expanding=True)))


def summed_evidence(totals: TotalsByRater, half_life: float) -> dict[str, float] | None:
    """A lesson's row of evidence, or None if nobody has rated it."""
    if not totals:
        return None
    latest = max(thumbs.as_of for thumbs in totals.values())
    faded = {key: thumbs.faded(latest, half_life) for key, thumbs in totals.items()}
    total, shared = summed_totals(faded.values()), summed_totals(reined_in(faded).values())
    return {**total._asdict(), "shared_up_weight": shared.up_weight, "shared_down_weight": shared.down_weight}


def put_evidence(connection: Connection, by_lesson: Mapping[str, Mapping[str, float] | None]) -> None:
    """A sum that is being made outside the write lock is older than this, and is called off."""
    clear_backlog(connection, "popular", by_lesson)
    connection.execute(_DROP_EVIDENCE, {"ids": list(by_lesson)})
    if rows := [{"lesson_id": name, **row} for name, row in by_lesson.items() if row]:
        connection.execute(EVIDENCE.insert(), rows)


def refresh_evidence(connection: Connection, half_life: float, lesson_ids: Collection[str]) -> int:
    """Popular lessons go into the backlog. Returns how many totals it read for the others."""
    if not lesson_ids:
        return 0
    popular = popular_among(connection, list(lesson_ids))
    add_to_backlog(connection, "popular", popular)
    totals = totals_by_lesson(connection, [name for name in lesson_ids if name not in popular])
    if totals:
        put_evidence(connection, {name: summed_evidence(found, half_life) for name, found in totals.items()})
    return sum(map(len, totals.values()))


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
    half_life, owed = settings.half_life_days, [one.subject for one in backlog_of(connection, "domain")]
    rows = connection.execute(select(MODEL_TOTALS).where(MODEL_TOTALS.c.domain.not_in(owed)))
    totals: dict[tuple[str, ...], RatingTotal] = {(row.domain, row.model): RatingTotal(*row[2:]) for row in rows}
    for domain in owed:
        totals |= summed_by_model(connection, half_life, domain)
    records: dict[str, ModelRecord] = defaultdict(dict)
    for (domain, model), thumbs in totals.items():
        records[model][domain] = thumbs.faded(now, half_life)
    return {model: records[model] for model in sorted(records) if model}
