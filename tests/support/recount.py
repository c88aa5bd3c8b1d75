"""Adds up every cached total from the facts alone, in one transaction."""

from sqlalchemy import select

from lessonbook.store.backlog import backlog_of
from lessonbook.store.evidence import put_evidence, summed_evidence
from lessonbook.store.rating_totals import LESSON_TOPIC, read_rating_totals, summed_by_model
from lessonbook.store.recounting import counted_half_life, put_domain_totals, recount_raters, recount_step
from lessonbook.store.tables import CACHE_TABLES, RATINGS


def finish_recount(connection):
    while any(backlog_of(connection, kind, 1) for kind in ("rater", "lesson", "domain")):
        recount_step(connection)
        if not backlog_of(connection, "rater", 1):
            for owed in backlog_of(connection, "domain"):
                totals = summed_by_model(connection, counted_half_life(connection), owed.subject)
                put_domain_totals(connection, owed.subject, totals)
    for owed in backlog_of(connection, "popular"):
        totals = read_rating_totals(connection, LESSON_TOPIC + owed.subject)
        put_evidence(connection, {owed.subject: summed_evidence(totals, counted_half_life(connection))})


def recount(connection):
    for table in CACHE_TABLES:
        connection.execute(table.delete())
    recount_raters(connection, connection.scalars(select(RATINGS.c.user_id).distinct()).all())
    finish_recount(connection)
