"""Compares a store with what its users were told, and its parts with one another."""

import math
from collections import Counter
from contextlib import closing, suppress

from sqlalchemy import select

from lessonbook.store.database import Store
from lessonbook.store.recounting import recount_everyone
from lessonbook.store.replies import given_from_json
from lessonbook.store.tables import CACHE_TABLES, CHANGES, CUES, HISTORY, JOBS, LESSONS, RATINGS, REPLIES, USES


class UndoError(Exception):
    pass


def totals(connection):
    return {
        (table.name, *(row[column.name] for column in table.primary_key)): tuple(row.values())
        for table in CACHE_TABLES
        for row in connection.execute(select(table)).mappings()
    }


def same_total(kept, counted):
    return len(kept) == len(counted) and all(
        math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9) if isinstance(a, float) else a == b
        for a, b in zip(kept, counted, strict=True)
    )


def miscounted(store):
    """The cached totals that differ from a recount, which is rolled back."""
    with suppress(UndoError), store.write() as connection:
        kept = totals(connection)
        recount_everyone(connection)
        counted = totals(connection)
        raise UndoError
    return [key for key in kept | counted if not same_total(kept.get(key, ()), counted.get(key, ()))]


def audit(target, acknowledged, *, exact):
    """The problems in a store that was filled through the buttons, with no model to expand its lessons.

    `acknowledged` has a dict for each saved rating: user, reply, up, and the lesson's text or None. Unless `exact`, the
    store may hold more: a worker can die between its commit and its toast.
    """
    with closing(Store(target, create=False)) as store:
        with store.snapshot() as connection:
            tables = (RATINGS, REPLIES, USES, LESSONS, CUES, HISTORY, CHANGES, JOBS)
            rows = {table: connection.execute(select(table)).all() for table in tables}
            damage = connection.exec_driver_sql("PRAGMA integrity_check").scalars().all() if store.sqlite else []
        wrong_totals = miscounted(store)
    ratings = Counter((row.user_id, row.reply_id, row.up) for row in rows[RATINGS])
    lessons = Counter(row.text for row in rows[LESSONS])
    told_ratings = Counter((entry["user"], entry["reply"], entry["up"]) for entry in acknowledged)
    told_lessons = Counter(entry["lesson"] for entry in acknowledged if entry["lesson"])
    ids = {row.id for row in rows[LESSONS]}
    triggers = [row for row in rows[CUES] if row.kind == "trigger"]
    given = Counter(given.lesson_id for row in rows[REPLIES] for given in given_from_json(row.given))
    credited = {(row.user_id, row.reply_id) for row in rows[RATINGS] if row.counted}
    found = {
        "damaged pages": [line for line in damage if line != "ok"],
        "lost ratings": told_ratings - ratings,
        "lost lessons": told_lessons - lessons,
        "doubled lessons": [text for text, times in lessons.items() if times > 1],
        "ratings that no one was told of": ratings - told_ratings if exact else [],
        "lessons that no one was told of": lessons - told_lessons if exact else [],
        "totals that differ from a recount": wrong_totals,
        "wrong counts of uses": set(given.items()) ^ {tuple(row) for row in rows[USES]},
        "replies at odds with their rating": credited ^ {(row.user_id, row.id) for row in rows[REPLIES] if row.rated},
        "ratings that count for nothing": [row.reply_id for row in rows[RATINGS] if exact and not row.counted],
        "lessons without a trigger, or the reverse": ids ^ {row.lesson_id for row in triggers},
        "triggers without a thumbs-down": [row.id for row in triggers if not ratings[row.user_id, row.reply_id, False]],
        f"lessons at odds with {JOBS.name}": ids ^ {row.subject for row in rows[JOBS] if row.kind == "expansion"},
        **{
            f"lessons at odds with {table.name}": ids ^ {row.lesson_id for row in rows[table]}
            for table in (HISTORY, CHANGES)
        },
    }
    return [f"{len(cases)} {what}, such as {next(iter(cases))}" for what, cases in found.items() if cases]
