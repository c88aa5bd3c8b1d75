"""Brings the store's account of the functions' health up to date with what one worker has seen."""

from dataclasses import asdict, replace
from typing import Any

from lessonbook.app.context import Context, Transaction
from lessonbook.app.model_calls import day_of
from lessonbook.records.health import EmbedderState, Observations
from lessonbook.records.privacy import redact
from lessonbook.store.meta import read_meta, write_meta

SHORTFALL_DAYS = 7


def recent_shortfalls(tx: Transaction) -> dict[str, dict[str, int]]:
    """Chats by their day and then by the reason."""
    first = day_of(tx.now) - SHORTFALL_DAYS + 1
    return {day: counts for day, counts in read_meta(tx.connection, "shortfalls", {}).items() if int(day) >= first}


def _embedder_note(tx: Transaction, stored: dict[str, Any], seen: EmbedderState) -> dict[str, Any]:
    still_late = stored.get("late") and not (seen.hurried or seen.problem)
    if stored.get("name") == seen.name and (still_late or stored.get("problem") == seen.problem):
        return stored
    return {"name": seen.name, "problem": seen.problem, "late": seen.late, "at": tx.now}


def _changed_notes(tx: Transaction, seen: Observations) -> tuple[dict[str, object], bool]:
    changed: dict[str, object] = {f"version:{name}": version for name, version in seen.versions.items()}
    error = stored = read_meta(tx.connection, "last_error")
    # An error that waited for the store must not replace another worker's later one. A clock may have been ahead.
    if seen.error and not (error and seen.error.at < error["at"] <= tx.now):
        error = asdict(seen.error)
    if error and (error["at"] < seen.good_chat_at or (seen.good_chat_at and error["at"] > tx.now)):
        error = {**error, "over": True}
    if error != stored:
        changed["last_error"] = error
    embedder = read_meta(tx.connection, "embedder", {})
    if seen.embedder and (note := _embedder_note(tx, embedder, seen.embedder)) != embedder:
        changed["embedder"] = embedder = note
    if seen.shortfalls:
        changed["shortfalls"] = days = recent_shortfalls(tx)
        for (day, reason), chats in seen.shortfalls.items():
            counts = days.setdefault(str(day), {})
            counts[reason] = counts.get(reason, 0) + chats
    return changed, bool(embedder.get("problem"))


def publish_observations(context: Context, seen: Observations) -> bool:
    """Returns whether the embedder is now known to have a problem. Takes the write lock only if something changed."""
    with context.reading() as tx:
        if seen.embedder and seen.embedder.problem:
            problem = redact(seen.embedder.problem, tx.settings) or "The embedder failed."
            seen = replace(seen, embedder=replace(seen.embedder, problem=problem))
        changed, embedder_troubled = _changed_notes(tx, seen)
    if changed:
        with context.writing(durable=False) as tx:
            changed, embedder_troubled = _changed_notes(tx, seen)
            for key, value in changed.items():
                write_meta(tx.connection, key, value)
    return embedder_troubled
