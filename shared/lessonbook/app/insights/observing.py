"""Brings the store's account of the functions' health up to date with what one worker has seen."""

from dataclasses import asdict

from lessonbook.app.context import Context, Transaction
from lessonbook.app.jobs.model_calls import day_of
from lessonbook.records.health import Observations
from lessonbook.store.meta import read_meta, write_meta

SHORTFALL_DAYS = 7


def recent_shortfalls(tx: Transaction) -> dict[str, dict[str, int]]:
    """Chats by their day and then by the reason."""
    first = day_of(tx.now) - SHORTFALL_DAYS + 1
    return {day: counts for day, counts in read_meta(tx.connection, "shortfalls", {}).items() if int(day) >= first}


def _changed_notes(tx: Transaction, seen: Observations) -> dict[str, object]:
    changed: dict[str, object] = {f"version:{name}": version for name, version in seen.versions.items()}
    error = stored = read_meta(tx.connection, "last_error")
    # An error that waited for the store must not replace another worker's later one. A clock may have been ahead.
    if seen.error and not (error and seen.error.at < error["at"] <= tx.now):
        error = asdict(seen.error)
    if error and (error["at"] < seen.good_chat_at or (seen.good_chat_at and error["at"] > tx.now)):
        error = {**error, "over": True}
    if error != stored:
        changed["last_error"] = error
    if seen.shortfalls:
        changed["shortfalls"] = days = recent_shortfalls(tx)
        for (day, reason), chats in seen.shortfalls.items():
            counts = days.setdefault(str(day), {})
            counts[reason] = counts.get(reason, 0) + chats
    return changed


def publish_observations(context: Context, seen: Observations) -> None:
    """Takes the write lock only if something changed."""
    with context.reading() as tx:
        if not _changed_notes(tx, seen):
            return
    with context.writing(durable=False) as tx:
        for key, value in _changed_notes(tx, seen).items():
            write_meta(tx.connection, key, value)
