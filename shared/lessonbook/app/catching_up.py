"""Works off the backlog of counting, in steps that each hold the write lock for a short time."""

from lessonbook.app.context import Context
from lessonbook.app.pausing import is_open_to_ratings, reason_to_pause, set_rating_reason
from lessonbook.app.steps import short_step
from lessonbook.store.backlog import BacklogKind, backlog_of, clear_if_unchanged, has_backlog
from lessonbook.store.evidence import put_evidence, summed_evidence
from lessonbook.store.lessons import get_lessons
from lessonbook.store.rating_totals import LESSON_TOPIC, read_rating_totals, summed_by_model
from lessonbook.store.recounting import counted_half_life, put_domain_totals, recount_step

# Someone who has pressed a thumb waits for no more steps than its own lessons can need.
_STEPS_WHILE_ATTENDED = 8


def catch_up(context: Context) -> None:
    """All of it. Several workers can share the work."""
    while _take_step(context):
        pass


def catch_up_after_rating(context: Context) -> None:
    """The Action does in the background what is left."""
    if not context.attended:
        catch_up(context)
        return
    for _ in range(_STEPS_WHILE_ATTENDED):
        if not _take_step(context):
            return


def _take_step(context: Context) -> bool:
    """False if there was nothing to do."""
    kinds: tuple[BacklogKind, ...] = ("rater", "lesson")
    with context.reading() as tx:
        if not has_backlog(tx.connection):
            return False
        recounting = any(backlog_of(tx.connection, kind, 1) for kind in kinds)
    if not recounting:
        return _sum_domain(context) or _sum_popular(context) or _weigh(context, "harm") or _weigh(context, "relief")
    with short_step(context) as tx:
        recount_step(tx.connection)
    return True


def _sum_domain(context: Context) -> bool:
    with context.snapshot() as tx:
        if not (owed := next(iter(backlog_of(tx.connection, "domain", 1)), None)):
            return False
        totals = summed_by_model(tx.connection, counted_half_life(tx.connection), owed.subject)
    with short_step(context) as tx:
        if not clear_if_unchanged(tx.connection, owed):  # A busy domain might overtake every such sum.
            totals = summed_by_model(tx.connection, counted_half_life(tx.connection), owed.subject)
        put_domain_totals(tx.connection, owed.subject, totals)
    return True


def _sum_popular(context: Context) -> bool:
    with context.snapshot() as tx:
        if not (owed := next(iter(backlog_of(tx.connection, "popular", 1)), None)):
            return False
        totals = read_rating_totals(tx.connection, LESSON_TOPIC + owed.subject)
        evidence = summed_evidence(totals, counted_half_life(tx.connection))
    with context.writing(durable=False) as tx:
        if clear_if_unchanged(tx.connection, owed):
            put_evidence(tx.connection, {owed.subject: evidence})
    return True


def _weigh(context: Context, kind: BacklogKind) -> bool:
    with context.snapshot() as tx:
        if not (owed := next(iter(backlog_of(tx.connection, kind, 1)), None)):
            return False
        lesson = get_lessons(tx.connection, [owed.subject]).get(owed.subject)
        reason = reason_to_pause(tx, lesson) if lesson and is_open_to_ratings(lesson, kind == "relief") else None
    with context.writing(durable=False) as tx:
        unchanged = get_lessons(tx.connection, [owed.subject]).get(owed.subject) == lesson
        if unchanged and clear_if_unchanged(tx.connection, owed) and lesson and reason is not None:
            set_rating_reason(tx, lesson, reason)
    return True
