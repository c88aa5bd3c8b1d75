"""A lesson's confidence: the estimated chance that a reply which has it is rated up."""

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

# A little under the usual rate, so that a lesson that helps passes an untried one even where raters are strict.
UNRATED_CONFIDENCE = 0.6
# In ratings. With this many, one person's thumbs leave a shared lesson above one half.
_CONFIDENCE_PRIOR = 6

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
            confidence = (_CONFIDENCE_PRIOR * confidence + up * kept) / (_CONFIDENCE_PRIOR + (up + down) * kept)
        filled.append(replace(lesson, confidence=confidence, uses=row.uses if row else 0, ups=ups, downs=downs))
    return filled


def rejudge(connection: Connection, lesson: Lesson) -> None:
    """Call after saving a lesson whose `judged_since` has moved: the replies until now no longer count for it."""
    outdate_replies(connection, lesson.id, lesson.judged_since)
    rebuild_totals(connection, counted_half_life(connection), lesson.id)
